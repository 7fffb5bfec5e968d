//! Instruction selection: from a body of the IR to a control-flow graph.
//!
//! Each primitive is selected on its own, in full. Beside the result, it notes a [`Form`]: how
//! the value was made. A later primitive may use the form and not the result, and whatever ends
//! up unused is pruned. That is how tests fuse with branches and tags cancel.

mod bigarray;
mod call;
mod integer;
mod memory;
mod primitive;
mod runtime;
mod shortcut;
mod sink;
mod start;
mod switch;
mod unboxed;
mod vectorise;

use windrow_ir::graph::Loops;
use windrow_ir::stamp::{Frequency, Stamp};
use windrow_ir::{
    self as ir, Body, CodeId, Cont, EntityRef, Kind, Number, Role, Simple, Trap, Var,
};

use crate::cfg::{Builder, Cfg, Class, Label, Op, Operand, Operands, Span, Terminator, Test, VReg};
use crate::plan::Plan;
use crate::target::{Table, Target};
use crate::value::{UNIT, is_atom, tagged};
use sink::Schedule;

/// Another way to have a tagged integer.
#[derive(Clone, Copy, Debug)]
enum Form {
    Plain,
    /// This, untagged.
    Exact(Operand),
    /// This, untagged, but for its top bit.
    Wrapped(Operand),
    /// This, but for its low bit.
    Loose(Operand),
    /// This plus a constant.
    Offset(Operand, i32),
    /// The truth of this entry of the table of conditions.
    Condition(u32),
    /// The order of this entry of the table of pairs.
    Order(u32),
    /// One minus this tagged integer.
    Negation(Operand),
}

#[derive(Clone, Copy)]
struct Condition {
    test: Test,
    args: [Operand; 2],
    negated: bool,
    /// The semaphore, if it asks whether a probe is enabled.
    probe: Option<ir::Symbol>,
}

/// What is known of a variable of the IR.
#[derive(Clone, Copy)]
struct Known {
    operand: Operand,
    form: Form,
    /// Where the form was computed.
    origin: Cont,
    uses: u32,
}

#[derive(Clone, Copy, Default)]
struct Place {
    label: Option<Label>,
    handler: Option<Cont>,
    is_reached: bool,
    /// The one continuation that leads here, if it does so by a plain jump or a switch.
    from: Option<Cont>,
    is_on_path: bool,
    is_selected: bool,
}

struct Selector<'a> {
    plan: &'a Plan<'a>,
    id: CodeId,
    body: &'a Body,
    out: Builder,
    known: Vec<Known>,
    conditions: Vec<Condition>,
    orders: Vec<[Operand; 2]>,
    places: Vec<Place>,
    schedule: Schedule<'a>,
    /// The continuations that lead to the current one with no call or join. Their forms are usable.
    path: Vec<Cont>,
    /// Where a self tail call goes, and which parameters it can change.
    restart: Option<(Label, Vec<bool>)>,
    keepers: ir::EntitySet<ir::Local>,
    /// Whether the current continuation is cold, or is top-level code outside loops.
    is_rare: bool,
}

fn class(kind: Kind) -> Class {
    match kind {
        Kind::Value => Class::Value,
        Kind::FLOAT | Kind::FLOAT32 => Class::Float,
        Kind::Naked(_) => Class::Int,
    }
}

pub(crate) fn select(plan: &Plan<'_>, id: CodeId) -> Cfg {
    let code = &plan.program.codes[id];
    let body = &code.body;
    let classes: Vec<_> = body
        .params()
        .iter()
        .map(|&var| class(body.vars[var]))
        .collect();
    let (out, params) = Builder::new(&classes, plan.runtime);
    let unknown = Known {
        operand: Operand::None,
        form: Form::Plain,
        origin: Body::ENTRY,
        uses: 0,
    };
    let order = body.reverse_postorder();
    let places = find_places(body, &order);
    let mut selector = Selector {
        plan,
        id,
        body,
        out,
        known: vec![unknown; body.vars.len()],
        conditions: Vec::new(),
        orders: Vec::new(),
        schedule: Schedule::new(body, &order, &places),
        places,
        path: Vec::new(),
        restart: None,
        keepers: body.keepers(),
        is_rare: false,
    };

    if plan
        .program
        .units
        .get(code.unit)
        .is_some_and(|unit| unit.init == id)
    {
        selector.out.cfg.options.reduce_code_size = true;
    }
    selector.prepare(&order);
    selector.start_function(&order, params);
    let runs_once = selector.out.cfg.options.reduce_code_size;
    let loops = runs_once.then(|| Loops::new(&order, |cont| body.successors(cont)));
    for &cont in &order {
        selector.is_rare = selector.out.cfg[selector.label(cont)].cold
            || body.frequency(cont) == Frequency::NEVER
            || loops.as_ref().is_some_and(|loops| !loops.is_inside(cont));
        selector.continuation(cont);
    }
    selector.out.cfg
}

fn find_places(body: &Body, order: &[Cont]) -> Vec<Place> {
    let mut places = vec![Place::default(); body.conts.len()];
    let handlers = body.handlers(order);
    for &cont in order {
        places[cont.index()].handler = handlers[cont];
        let terminator = body.conts[cont].terminator;
        let is_plain = matches!(
            terminator,
            ir::Terminator::Jump(_, None) | ir::Terminator::Switch(..)
        );
        for next in body.successors(cont) {
            let place = &mut places[next.index()];
            let is_only =
                !std::mem::replace(&mut place.is_reached, true) || place.from == Some(cont);
            place.from = (is_plain && is_only).then_some(cont);
        }
    }
    places
}

impl Selector<'_> {
    fn prepare(&mut self, order: &[Cont]) {
        let body = self.body;
        let first_local = self.out.cfg.classes.len();
        for &kind in body.locals.values() {
            self.out.var(class(kind));
        }
        self.out.cfg.locals = Span::new(first_local, self.out.cfg.classes.len());
        for var in body.operands().iter().filter_map(|operand| operand.var()) {
            self.known[var.index()].uses += 1;
        }
        for &cont in order {
            let data = &body.conts[cont];
            if cont != Body::ENTRY {
                let label = self
                    .out
                    .block(body[data.params].iter().map(|&var| class(body.vars[var])));
                self.out.cfg[label].cold = match body.frequency(cont) {
                    Frequency::NEVER => true,
                    frequency => data.role == Role::Cold && !frequency.is_hot(),
                };
                self.out.cfg[label].is_handler = data.role == Role::Handler;
                // Nothing roots a fiber's stack between the call that gives it and the switch.
                self.out.cfg[label].can_collect = !matches!(
                    data.terminator,
                    ir::Terminator::Call(ir::Callee::Effect(_), _)
                );
                self.places[cont.index()].label = Some(label);
            }
        }
    }

    fn label(&self, cont: Cont) -> Label {
        self.places[cont.index()].label.unwrap_or(Cfg::ENTRY)
    }

    fn continuation(&mut self, cont: Cont) {
        let (body, place) = (self.body, self.places[cont.index()]);
        let data = &body.conts[cont];
        while let Some(left) = self.path.pop_if(|last| Some(*last) != place.from) {
            self.places[left.index()].is_on_path = false;
        }
        self.path.push(cont);
        self.places[cont.index()].is_on_path = true;
        self.places[cont.index()].is_selected = true;
        if let Some(label) = place.label {
            self.out.handler = place.handler.map(|handler| self.label(handler));
            self.out.start(label);
            for (&var, param) in body[data.params].iter().zip(self.out.cfg[label].params()) {
                self.bind(var, (Operand::Var(param), Form::Plain));
            }
        }
        self.out.frequency = body.frequency(cont);
        self.compute_bindings(cont);
        self.stamp(body.terminator_stamp(cont));
        let callees = self.plan.options.known_callees.get(self.id, cont);
        let callees = callees.unwrap_or_default().iter().copied();
        self.out.callees = Span::append(&mut self.out.cfg.callees, callees);
        self.terminator(data.terminator, &body[data.operands]);
    }

    fn stamp(&mut self, mut stamp: Stamp) {
        stamp.note.frequency = Frequency::UNKNOWN;
        if self.plan.options.backtraces {
            self.out.exit_stamp = stamp;
        }
        if self.plan.options.debug_info {
            self.out.stamp = Some(self.out.cfg.stamps.push(stamp));
        }
    }

    fn compute_bindings(&mut self, cont: Cont) {
        let body = self.body;
        for binding in self.schedule.bindings(body, cont) {
            self.stamp(body.stamp(binding));
            let result = self.primitive(binding.prim, &body[binding.args]);
            self.bind(binding.var, result);
        }
    }

    fn bind(&mut self, var: Var, (operand, form): (Operand, Form)) {
        self.known[var.index()].operand = operand;
        self.set_form(var, form);
    }

    fn set_form(&mut self, var: Var, form: Form) {
        let known = &mut self.known[var.index()];
        (known.form, known.origin) = (form, self.path.last().copied().unwrap_or(Body::ENTRY));
    }

    fn terminator(&mut self, terminator: ir::Terminator, args: &[Simple]) {
        match terminator {
            ir::Terminator::Jump(target, trap) => {
                match trap {
                    Some(Trap::Push(handler)) => {
                        self.out.effect(Op::PushTrap(self.label(handler)), &[]);
                    }
                    Some(Trap::Pop) => self.out.effect(Op::PopTrap, &[]),
                    None => {}
                }
                let mut args = self.operands(args);
                if let (None, [first], false) =
                    (trap, &mut args[..], self.places[target.index()].is_selected)
                {
                    *first = self.vectorise(target, *first).unwrap_or(*first);
                }
                self.out.jump(self.label(target), &args);
            }
            ir::Terminator::Switch(cases, default) => {
                self.switch(args[0], &self.body[cases], default)
            }
            ir::Terminator::Call(callee, destination) => self.call(callee, args, destination),
            ir::Terminator::Return => self.out.ret(&self.operands(args)),
            ir::Terminator::Raise(kind) => {
                let kind = if self.plan.options.backtraces {
                    kind
                } else {
                    ir::RaiseKind::NoTrace
                };
                self.out
                    .end(Terminator::Raise(kind), &self.operands(args), &[]);
            }
            ir::Terminator::Invalid => self.out.end(Terminator::Invalid, &[], &[]),
        }
    }

    fn operand(&self, simple: Simple) -> Operand {
        match simple {
            Simple::Var(var) => self.known[var.index()].operand,
            Simple::Symbol(symbol) if is_atom(&self.plan.program.symbols[symbol].data) => {
                Operand::Cell(Target::Table(Table::Atom))
            }
            Simple::Symbol(symbol) => Operand::Address(Target::Symbol(symbol)),
            Simple::Int(n) => Operand::Int(tagged(n)),
            Simple::Naked(Number::Float | Number::Float32, bits) => Operand::Float(bits),
            Simple::Naked(_, bits) => Operand::Int(bits as i64),
            Simple::Poison(Kind::FLOAT | Kind::FLOAT32) => Operand::Float(0),
            Simple::Poison(_) => Operand::Int(UNIT),
        }
    }

    fn operands(&self, simples: &[Simple]) -> Operands {
        simples.iter().map(|&simple| self.operand(simple)).collect()
    }

    fn form(&self, simple: Simple) -> Form {
        match simple {
            Simple::Int(n) => Form::Exact(Operand::Int(n)),
            Simple::Var(var) => {
                let known = &self.known[var.index()];
                let is_usable = self.places[known.origin.index()].is_on_path;
                if is_usable { known.form } else { Form::Plain }
            }
            _ => Form::Plain,
        }
    }

    fn local(&self, local: ir::Local) -> Operand {
        Operand::Var(VReg::new(self.out.cfg.locals.range().start + local.index()))
    }

    /// Whether it is surely a tagged integer.
    fn is_integer(&self, operand: Operand) -> bool {
        match operand {
            Operand::Var(var) => self.out.cfg.classes[var] == Class::Int,
            _ => matches!(operand, Operand::Int(_)),
        }
    }
}
