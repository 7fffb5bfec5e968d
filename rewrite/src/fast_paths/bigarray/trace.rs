//! Traces a Bigarray back to its creation, and a kind or layout back to constants.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};
use windrow_ir::{
    Binding, Body, Callee, CodeId, Cont, Destination, Element, Prim, Program, SecondaryMap, Simple,
    SlotId, StaticData, Symbol, Terminator, ValueSlot, Var,
};
use windrow_runtime::{Intrinsic, Intrinsics};

/// The most calls that one trace enters, which also bounds its recursion.
const CALL_LIMIT: usize = 32;

/// The values that one operand of `caml_ba_create` takes.
#[derive(Default)]
pub(super) struct Values {
    pub(super) found: BTreeSet<i64>,
    /// Whether there can be no other.
    pub(super) is_complete: bool,
}

/// What some Bigarrays can be.
#[derive(Default)]
pub(super) struct Shapes {
    pub(super) kinds: Values,
    pub(super) layouts: Values,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Array,
    Kind,
    Layout,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Item {
    code: CodeId,
    operand: Simple,
    role: Role,
    /// The call through which the trace came into this function's result.
    call: Option<usize>,
}

impl Item {
    pub(super) fn new(code: CodeId, operand: Simple, role: Role) -> Self {
        Self {
            code,
            operand,
            role,
            call: None,
        }
    }
}

/// Where the variables of one body come from.
#[derive(Default)]
struct Index<'a> {
    bindings: SecondaryMap<Var, Option<&'a Binding>>,
    params: SecondaryMap<Var, Option<(Cont, usize)>>,
    predecessors: SecondaryMap<Cont, Vec<Cont>>,
}

impl<'a> Index<'a> {
    fn of(body: &'a Body) -> Self {
        let mut index = Self::default();
        for (cont, data) in &body.conts {
            for (position, &param) in body[data.params].iter().enumerate() {
                index.params[param] = Some((cont, position));
            }
            body.successors(cont)
                .for_each(|next| index.predecessors[next].push(cont));
        }
        (body.bindings().iter()).for_each(|binding| index.bindings[binding.var] = Some(binding));
        index
    }
}

pub(super) struct Tracer<'a> {
    program: &'a Program,
    intrinsics: &'a Intrinsics,
    /// The operands of each function's direct calls.
    callers: HashMap<CodeId, Vec<(CodeId, &'a [Simple])>>,
    in_closures: HashSet<CodeId>,
    globals: HashMap<Symbol, (CodeId, Simple)>,
    captured: HashMap<ValueSlot, Vec<(CodeId, Simple)>>,
    indices: HashMap<CodeId, Index<'a>>,
    work: Vec<Item>,
    /// Each call that a trace has entered: what was traced in the caller, and the operands.
    calls: Vec<(Item, &'a [Simple])>,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(program: &'a Program, intrinsics: &'a Intrinsics) -> Self {
        let mut tracer = Self {
            program,
            intrinsics,
            callers: HashMap::new(),
            in_closures: HashSet::new(),
            globals: HashMap::new(),
            captured: HashMap::new(),
            indices: HashMap::new(),
            work: Vec::new(),
            calls: Vec::new(),
        };
        for symbol in program.symbols.values() {
            if let StaticData::Closure(code) = symbol.data {
                tracer.in_closures.extend(code);
            }
        }
        (program.codes.iter()).for_each(|(id, code)| tracer.note(id, &code.body));
        tracer
    }

    fn note(&mut self, id: CodeId, body: &'a Body) {
        for binding in body.bindings() {
            let args = &body[binding.args];
            match binding.prim {
                Prim::GlobalInit(global) => _ = self.globals.insert(global, (id, args[0])),
                Prim::MakeClosures(set) => {
                    let set = &body.sets[set];
                    (self.in_closures).extend(set.functions.iter().filter_map(|it| it.code));
                    for (&slot, &value) in set.values.iter().zip(args) {
                        self.captured.entry(slot).or_default().push((id, value));
                    }
                }
                _ => {}
            }
        }
        for cont in body.conts.values() {
            if let Terminator::Call(Callee::Direct(callee), _) = cont.terminator {
                let callers = self.callers.entry(callee).or_default();
                callers.push((id, &body[cont.operands]));
            }
        }
    }

    /// Gives up after `limit` steps.
    pub(super) fn trace(&mut self, start: Vec<Item>, limit: usize) -> Shapes {
        let (mut shapes, mut seen) = (Shapes::default(), HashSet::new());
        (shapes.kinds.is_complete, shapes.layouts.is_complete) = (true, true);
        (self.work, self.calls) = (start, Vec::new());
        while let Some(item) = self.work.pop() {
            let is_known = match (item.operand, item.role) {
                (Simple::Int(n), Role::Kind) if (0..Element::OF_KIND.len() as i64).contains(&n) => {
                    shapes.kinds.found.insert(n);
                    true
                }
                (Simple::Int(n @ 0..=1), Role::Layout) => {
                    shapes.layouts.found.insert(n);
                    true
                }
                (Simple::Var(var), _) if seen.len() < limit => {
                    !seen.insert(item) || self.inputs(item, var)
                }
                _ => false,
            };
            shapes.kinds.is_complete &= is_known || item.role == Role::Layout;
            shapes.layouts.is_complete &= is_known || item.role == Role::Kind;
        }
        for values in [&mut shapes.kinds, &mut shapes.layouts] {
            values.is_complete &= !values.found.is_empty();
        }
        shapes
    }

    /// Adds what a variable is given, and says whether that is all.
    fn inputs(&mut self, item: Item, var: Var) -> bool {
        let body = &self.program.codes[item.code].body;
        let index = self
            .indices
            .entry(item.code)
            .or_insert_with(|| Index::of(body));
        let elsewhere = |&(code, operand): &(CodeId, Simple)| Item::new(code, operand, item.role);
        match (
            index.bindings[var].map(|it| it.prim),
            index.params[var],
            item.call,
        ) {
            (Some(Prim::GlobalLoad(global)), ..) => {
                self.work.extend(self.globals.get(&global).map(elsewhere));
                self.globals.contains_key(&global)
            }
            (Some(Prim::ProjectValue(_, slot)), ..) => {
                (self.work).extend(
                    self.captured
                        .get(&slot)
                        .into_iter()
                        .flatten()
                        .map(elsewhere),
                );
                !self.program.is_shared(SlotId::Value(slot))
            }
            (_, Some((Body::ENTRY, position)), Some(call)) => {
                let (caller, operands) = self.calls[call];
                let given = |&operand| Item {
                    operand,
                    role: item.role,
                    ..caller
                };
                self.work.extend(operands.get(position).map(given));
                true
            }
            (_, Some((Body::ENTRY, position)), None) => {
                let calls = self.callers.get(&item.code).into_iter().flatten();
                let given = calls.filter_map(|&(code, args)| Some((code, *args.get(position)?)));
                self.work.extend(given.map(|it| elsewhere(&it)));
                !self.in_closures.contains(&item.code)
            }
            (_, Some((cont, position)), _) => {
                let predecessors = index.predecessors[cont].clone();
                let unknown = predecessors
                    .into_iter()
                    .filter(|&from| !self.passed(item, from, position));
                unknown.count() == 0 && body.conts[cont].role != windrow_ir::Role::Handler
            }
            _ => false,
        }
    }

    /// Adds one of the values that a continuation passes on, and says whether it is known.
    fn passed(&mut self, item: Item, from: Cont, position: usize) -> bool {
        let body = &self.program.codes[item.code].body;
        let (data, given) = (&body.conts[from], |operand, role| Item {
            operand,
            role,
            ..item
        });
        let operands = &body[data.operands];
        match data.terminator {
            Terminator::Jump(..) | Terminator::Return => {
                self.work
                    .extend(operands.get(position).map(|&it| given(it, item.role)));
            }
            Terminator::Call(Callee::C(function), _) if item.role == Role::Array => match self
                .intrinsics[function]
            {
                Some(Intrinsic::BigarrayCreate) => {
                    (self.work).extend([
                        given(operands[0], Role::Kind),
                        given(operands[1], Role::Layout),
                    ]);
                }
                Some(Intrinsic::BigarrayView) => self.work.push(given(operands[0], Role::Array)),
                _ => return false,
            },
            Terminator::Call(Callee::Direct(code), _)
                if item.role == Role::Array && self.calls.len() < CALL_LIMIT =>
            {
                let inner = Item {
                    code,
                    call: Some(self.calls.len()),
                    ..item
                };
                self.calls.push((item, operands));
                let mut exits = self.program.codes[code]
                    .body
                    .conts
                    .iter()
                    .filter(|(_, it)| {
                        matches!(
                            it.terminator,
                            Terminator::Return | Terminator::Call(_, Destination::Tail)
                        )
                    });
                return exits.all(|(exit, _)| self.passed(inner, exit, position));
            }
            _ => return false,
        }
        true
    }
}
