//! Takes top-level values out of closures. What is constant becomes static data and the rest moves
//! to globals, so that most functions capture nothing.

mod apply;
mod lifetime;

use hashbrown::HashMap;
use rayon::prelude::*;
use windrow_ir::graph::Loops;
use windrow_ir::{
    Binding, Body, ClosureSet, CodeId, Cont, EntityRef, EntitySet, FunctionSlot, Kind, Mutability,
    Prim, Program, SecondaryMap, Simple, Static, StaticData, Symbol, UnitId, ValueSlot, Var,
    fold_portably, tag,
};
use windrow_runtime::Observers;

use self::lifetime::{adds_nothing, lasting};
use crate::copy::Operands;
use crate::values::{Known, Object, ObjectId, SetCounts, Values, plain_fields};
use crate::{Counts, Transformation, prune};

/// Makes top-level closures and blocks static, and replaces what closures capture from the top
/// level by constants and globals.
pub fn lift(program: &mut Program) -> Counts {
    let mut lifter = Lifter {
        observers: Observers::of(program),
        sets: SetCounts::new(program),
        values: Values::default(),
        known: program.codes.keys().map(|_| Vec::new()).collect(),
        closures: SecondaryMap::new(),
        homes: HashMap::new(),
        globals: HashMap::new(),
        counts: Counts::default(),
    };
    let codes = program.codes.values().as_slice().par_iter();
    let orders: Vec<_> = codes.map(|code| code.body.reverse_postorder()).collect();
    for id in makers_first(program) {
        let body = std::mem::take(&mut program.codes[id].body);
        lifter.scan(program, id, &body, &orders[id.index()]);
        program.codes[id].body = body;
    }
    let codes = program.codes.values_mut().into_slice().par_iter_mut();
    codes.enumerate().for_each(|(index, code)| {
        code.body = lifter.rewrite(CodeId::new(index), &code.body);
    });
    prune(program);
    lifter.counts
}

/// The units' top-level code in order, then each function after the one that makes its closure.
fn makers_first(program: &Program) -> Vec<CodeId> {
    let mut makers = SecondaryMap::<FunctionSlot, Option<CodeId>>::new();
    for (id, code) in program.codes.iter() {
        let functions = code.body.sets.values().flat_map(|set| &set.functions);
        functions.for_each(|function| makers[function.slot] = Some(id));
    }
    let mut order: Vec<CodeId> = program.units.values().map(|unit| unit.init).collect();
    let mut seen = EntitySet::new();
    order.iter().for_each(|&init| _ = seen.insert(init));
    for id in program.codes.keys() {
        let (start, mut next) = (order.len(), Some(id));
        while let Some(id) = next.filter(|&id| seen.insert(id)) {
            order.push(id);
            let code = &program.codes[id];
            next = own_slot(&code.body, code.my_closure()).and_then(|slot| makers[slot]);
        }
        order[start..].reverse();
    }
    order
}

/// The function slot that a body takes its closure to be in.
fn own_slot(body: &Body, my_closure: Option<Var>) -> Option<FunctionSlot> {
    let my_closure = Simple::Var(my_closure?);
    body.bindings()
        .iter()
        .find_map(|binding| match binding.prim {
            Prim::ProjectValue(from, _) | Prim::ProjectFunction(from, _) => {
                (body[binding.args][0] == my_closure).then_some(from)
            }
            _ => None,
        })
}

/// Where an object is computed: by this variable, or as its sibling.
#[derive(Clone, Copy)]
struct Home {
    code: CodeId,
    var: Var,
    sibling: Option<(FunctionSlot, FunctionSlot)>,
    global: Option<Symbol>,
    /// Whether it may be kept for ever.
    lasts: bool,
}

struct Lifter {
    observers: Observers,
    sets: SetCounts,
    values: Values,
    /// By code and variable. An object that is known outside its home has a global.
    known: Vec<Vec<Known>>,
    /// Each code's one closure.
    closures: SecondaryMap<CodeId, Known>,
    homes: HashMap<ObjectId, Home>,
    /// The globals to initialise after each top-level variable.
    globals: HashMap<(CodeId, Var), Vec<(ObjectId, Symbol)>>,
    counts: Counts,
}

/// A body being scanned.
struct Scan<'a> {
    id: CodeId,
    unit: UnitId,
    body: &'a Body,
    known: Vec<Known>,
    /// The top-level variables that may be kept for ever.
    lasting: EntitySet<Var>,
}

impl Scan<'_> {
    fn know(&self, operand: Simple) -> Known {
        operand
            .var()
            .map_or(Known::Constant(operand), |var| self.known[var.index()])
    }

    fn home(&self, var: Var) -> Home {
        Home {
            code: self.id,
            var,
            sibling: None,
            global: None,
            lasts: self.lasting.contains(var),
        }
    }
}

impl Lifter {
    fn global(&self, object: ObjectId) -> Option<Symbol> {
        self.homes[&object].global
    }

    fn lasts(&self, known: Known) -> bool {
        match known {
            Known::Nothing => false,
            Known::Constant(_) => true,
            Known::Object(object) => self.homes[&object].lasts,
        }
    }

    /// Whether nothing could tell if a temporary were kept for ever.
    fn lasts_anyway(&self, scan: &Scan, binding: &Binding) -> bool {
        let arguments_last = scan.body[binding.args]
            .iter()
            .all(|&arg| scan.body.kind_of(arg) != Kind::Value || self.lasts(scan.know(arg)));
        let is_watchable = match binding.prim {
            Prim::MakeClosures(set) => {
                (scan.body.sets[set].functions.iter()).any(|it| it.code.is_some())
            }
            Prim::Box(_) | Prim::MakeBlock(tag::DOUBLE_ARRAY, _) => true,
            prim => return adds_nothing(prim, arguments_last),
        };
        arguments_last && !(is_watchable && self.observers.sees_any_death)
    }

    /// Makes a known value reachable from anywhere.
    fn publish(&mut self, program: &mut Program, known: Known) -> Known {
        if let Known::Object(object) = known
            && self.global(object).is_none()
        {
            let home = self.homes[&object];
            let unit = Some(program.codes[home.code].unit);
            let global = program
                .symbols
                .push(Static::anonymous(unit, StaticData::Global));
            self.homes.insert(
                object,
                Home {
                    global: Some(global),
                    ..home
                },
            );
            self.globals
                .entry((home.code, home.var))
                .or_default()
                .push((object, global));
            self.counts.note(Transformation::LiftedGlobal);
        }
        known
    }

    fn constant(&mut self, program: &mut Program, unit: UnitId, data: StaticData) -> Known {
        self.counts.note(Transformation::LiftedConstant);
        Known::Constant(
            program
                .symbols
                .push(Static::anonymous(Some(unit), data))
                .into(),
        )
    }

    fn object(&mut self, object: ObjectId, home: Home) -> Known {
        self.homes.insert(object, home);
        Known::Object(object)
    }

    fn scan(&mut self, program: &mut Program, id: CodeId, body: &Body, order: &[Cont]) {
        let unit = program.codes[id].unit;
        let loops = (program.units[unit].init == id)
            .then(|| Loops::of(body, order))
            .flatten();
        let mut scan = Scan {
            known: vec![Known::Nothing; body.vars.len()],
            lasting: loops
                .as_ref()
                .map_or_else(EntitySet::new, |_| lasting(body, order)),
            id,
            unit,
            body,
        };
        if let Some(&my_closure) = body
            .params()
            .last()
            .filter(|_| program.codes[id].takes_closure)
        {
            let slot = own_slot(body, Some(my_closure)).filter(|_| self.sets.codes[id] == 0);
            let closure = slot.map_or(self.closures[id], |slot| self.values.function_slots[slot]);
            if let Known::Constant(_) = closure {
                scan.known[my_closure.index()] = closure;
            }
        }
        for &cont in order {
            let runs_once = loops.as_ref().is_some_and(|loops| !loops.is_inside(cont));
            for &param in body[body.conts[cont].params].iter().filter(|_| runs_once) {
                scan.known[param.index()] = self.opaque(&scan, param);
            }
            for binding in &body[body.conts[cont].bindings] {
                if runs_once && self.lasts_anyway(&scan, binding) {
                    scan.lasting.insert(binding.var);
                }
                let known = self.evaluate(program, &scan, binding, runs_once);
                scan.known[binding.var.index()] = match known {
                    Known::Nothing if runs_once => self.opaque(&scan, binding.var),
                    Known::Object(object) if self.homes[&object].code != id => {
                        match self.lasts(known) {
                            true => self.publish(program, known),
                            false if runs_once => self.opaque(&scan, binding.var),
                            false => Known::Nothing,
                        }
                    }
                    _ => known,
                };
            }
        }
        self.known[id.index()] = scan.known;
    }

    fn opaque(&mut self, scan: &Scan, var: Var) -> Known {
        if scan.body.vars[var] != Kind::Value {
            return Known::Nothing;
        }
        let object = self.values.add(Object::Opaque);
        self.object(object, scan.home(var))
    }

    fn evaluate(
        &mut self,
        program: &mut Program,
        scan: &Scan,
        binding: &Binding,
        runs_once: bool,
    ) -> Known {
        let args = &scan.body[binding.args];
        let constant = |&arg: &Simple| match scan.know(arg) {
            Known::Constant(constant) => Some(constant),
            _ => None,
        };
        let constants = || args.iter().map(constant).collect::<Option<Operands>>();
        match binding.prim {
            Prim::MakeClosures(set) => {
                self.closures(program, scan, binding, &scan.body.sets[set], runs_once)
            }
            Prim::MakeBlock(tag, mutability) if runs_once => {
                let may_be_static = scan.lasting.contains(binding.var)
                    && (mutability == Mutability::Immutable || !self.observers.marshals_closures);
                if let Some(fields) =
                    constants().filter(|_| may_be_static && plain_fields(tag).is_some())
                {
                    let data = StaticData::Block(tag, mutability, fields.to_vec());
                    return self.constant(program, scan.unit, data);
                }
                let fields: Vec<Known> = args.iter().map(|&arg| scan.know(arg)).collect();
                let block = self.values.block(tag, mutability, &fields);
                self.object(block, scan.home(binding.var))
            }
            Prim::Box(number) if runs_once && scan.lasting.contains(binding.var) => {
                match constant(&args[0]) {
                    Some(Simple::Naked(_, bits)) => {
                        self.constant(program, scan.unit, StaticData::Boxed(number, bits))
                    }
                    _ => Known::Nothing,
                }
            }
            Prim::Unbox(number) => match constant(&args[0]) {
                Some(Simple::Symbol(symbol))
                    if let StaticData::Boxed(kind, bits) = program.symbols[symbol].data
                        && kind == number =>
                {
                    Known::Constant(Simple::Naked(number, bits))
                }
                _ => Known::Nothing,
            },
            Prim::GlobalInit(global) if runs_once => {
                self.values.globals[global] = scan.know(args[0]);
                Known::Nothing
            }
            prim => match constants().and_then(|args| fold_portably(prim, &args)) {
                Some(constant) => Known::Constant(constant),
                None => {
                    let base = args.first().map_or(Known::Nothing, |&base| scan.know(base));
                    self.values.load(program, prim, base)
                }
            },
        }
    }

    fn closures(
        &mut self,
        program: &mut Program,
        scan: &Scan,
        binding: &Binding,
        set: &ClosureSet,
        runs_once: bool,
    ) -> Known {
        if !self.sets.owns_slots(set) {
            return Known::Nothing;
        }
        for (&slot, &captured) in set.values.iter().zip(&scan.body[binding.args]) {
            self.values.value_slots[slot] = match scan.know(captured) {
                known @ Known::Object(_)
                    if self.observers.marshals_closures || !self.lasts(known) =>
                {
                    Known::Nothing
                }
                known => self.publish(program, known),
            };
            let is_removed = self.is_removed(slot);
            self.counts
                .add(Transformation::RemovedSlot, is_removed.into());
        }
        if !runs_once || !scan.lasting.contains(binding.var) {
            return Known::Nothing;
        }
        let is_static = set.values.iter().all(|&slot| self.is_removed(slot));
        let first = set.functions[0].slot;
        for function in &set.functions {
            let closure = if is_static {
                self.constant(program, scan.unit, StaticData::Closure(function.code))
            } else {
                let sibling = Some((first, function.slot)).filter(|(from, to)| from != to);
                let closure = self.values.add(Object::Closure(function.code));
                self.object(
                    closure,
                    Home {
                        sibling,
                        ..scan.home(binding.var)
                    },
                )
            };
            self.values.function_slots[function.slot] = closure;
            if let Some(code) = function.code.filter(|&code| self.sets.codes[code] == 1) {
                self.closures[code] = closure;
            }
        }
        self.values.function_slots[first]
    }

    fn is_removed(&self, slot: ValueSlot) -> bool {
        self.values.value_slots[slot] != Known::Nothing
    }
}
