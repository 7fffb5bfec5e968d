//! Expands functor applications in top-level code, each with its own copy of the functor's
//! functions. The analysis then tells the instances apart, and each can be specialised.

use hashbrown::HashMap;
use windrow_ir::graph::Loops;
use windrow_ir::{
    Body, BodyBuilder, Callee, ClosureFunction, CodeId, Cont, Destination, EntitySet, FunctionSlot,
    Prim, Program, SecondaryMap, Simple, Terminator, Var,
};

use crate::copy::{Copier, hides_frame, rough_size};
use crate::mentions::{Mention, body_mentions};
use crate::values::{Known, Object, SetCounts, Values, initialises_global};
use crate::{Counts, Transformation, prune};

/// How deeply applications may nest.
const DEPTH_LIMIT: u32 = 6;

/// The copies may add this many bindings and continuations, and a tenth of the program's.
const BASE_BUDGET: usize = 30_000;

/// Gives each top-level application of a known functor its own code, within a budget.
pub fn instantiate(program: &mut Program) -> Counts {
    let whole: usize = program
        .codes
        .values()
        .map(|code| rough_size(&code.body))
        .sum();
    let sets = SetCounts::new(program);
    let mut expander = Expander {
        exposed: Exposed::new(program),
        budget: BASE_BUDGET + whole / 10,
        values: Values::default(),
        known: SecondaryMap::new(),
        counts: Counts::default(),
        sets,
        program,
    };
    for unit in expander.program.units.keys() {
        let init = expander.program.units[unit].init;
        let old = std::mem::take(&mut expander.program.codes[init].body);
        let (mut copier, mut out) = Copier::whole(&old);
        expander.known.clear();
        expander.expand(&mut copier, &mut out, 0);
        expander.program.codes[init].body = copier.finish(out);
    }
    let counts = expander.counts;
    prune(program);
    counts
}

/// The closures that are called other than through their code pointer, or taken apart other than by
/// their own code or their maker. A copy of any other set may have new slots and new code.
struct Exposed {
    codes: EntitySet<CodeId>,
    slots: EntitySet<FunctionSlot>,
}

impl Exposed {
    fn new(program: &Program) -> Self {
        let (mut codes, mut slots) = (EntitySet::new(), EntitySet::new());
        for cont in program
            .codes
            .values()
            .flat_map(|code| code.body.conts.values())
        {
            if let Terminator::Call(Callee::Direct(target), _) = cont.terminator
                && program.codes[target].takes_closure
            {
                codes.insert(target);
            }
        }
        for (id, code) in &program.codes {
            let (body, mut own) = (&code.body, EntitySet::new());
            // A direct call may pass it the closure of other code.
            let my_closure = code.my_closure().filter(|_| !codes.contains(id));
            my_closure.into_iter().for_each(|var| _ = own.insert(var));
            for binding in body.bindings() {
                let is_own = || body[binding.args][0].var().is_some_and(|v| own.contains(v));
                match binding.prim {
                    Prim::ProjectValue(from, _) | Prim::ProjectFunction(from, _) if !is_own() => {
                        slots.insert(from)
                    }
                    Prim::MakeClosures(_) | Prim::ProjectFunction(..) => own.insert(binding.var),
                    _ => false,
                };
            }
        }
        Self { codes, slots }
    }

    fn contains(&self, function: &ClosureFunction) -> bool {
        self.slots.contains(function.slot)
            || function.code.is_some_and(|code| self.codes.contains(code))
    }
}

/// Whether a body looks like a functor's: it runs straight through, defines functions or repacks
/// the result of a call, and ends in a new block or in another application.
fn is_functor(body: &Body) -> bool {
    let (mut blocks, mut results) = (EntitySet::new(), EntitySet::new());
    for cont in body.conts.values() {
        if let Terminator::Call(_, Destination::Cont(target)) = cont.terminator {
            (body[body.conts[target].params].iter()).for_each(|&var| _ = results.insert(var));
        }
    }
    let is_among = |set: &EntitySet<Var>, operands: &[Simple]| matches!(operands, &[Simple::Var(var)] if set.contains(var));
    let mut repacks = false;
    for binding in body.bindings() {
        match binding.prim {
            Prim::MakeBlock(0, _) => drop(blocks.insert(binding.var)),
            Prim::BlockLoad(..) => repacks |= is_among(&results, &body[binding.args]),
            _ => {}
        }
    }
    let mut exits = body
        .conts
        .values()
        .filter_map(|cont| match cont.terminator {
            Terminator::Return => Some(is_among(&blocks, &body[cont.operands])),
            Terminator::Call(_, Destination::Tail) => Some(
                body[cont.operands]
                    .chunks(1)
                    .any(|arg| is_among(&blocks, arg)),
            ),
            _ => None,
        });
    (repacks || !body.sets.is_empty())
        && (exits.next(), exits.next()) == (Some(true), None)
        && !initialises_global(body)
}

struct Expander<'a> {
    program: &'a mut Program,
    sets: SetCounts,
    exposed: Exposed,
    budget: usize,
    values: Values,
    /// About the variables of the new top-level code.
    known: SecondaryMap<Var, Known>,
    counts: Counts,
}

impl Expander<'_> {
    fn know(&self, operand: Simple) -> Known {
        operand
            .var()
            .map_or(Known::Constant(operand), |var| self.known[var])
    }

    fn expand(&mut self, copier: &mut Copier, out: &mut BodyBuilder, depth: u32) {
        let (old, order) = (copier.old, copier.old.reverse_postorder());
        let loops = Loops::of(old, &order);
        for cont in order {
            let runs_once = loops.as_ref().is_some_and(|loops| !loops.is_inside(cont));
            copier.start(out, cont);
            for binding in &old[old.conts[cont].bindings] {
                let var = copier.binding(out, binding);
                if runs_once {
                    let args = copier.operands(&old[binding.args]);
                    self.known[var] = self.evaluate(old, binding.prim, &args);
                }
            }
            if !(runs_once && depth < DEPTH_LIMIT && self.apply(copier, out, cont, depth)) {
                copier.terminator(out, cont);
            }
        }
    }

    fn evaluate(&mut self, body: &Body, prim: Prim, args: &[Simple]) -> Known {
        let args: Vec<Known> = args.iter().map(|&arg| self.know(arg)).collect();
        match prim {
            Prim::MakeBlock(tag, mutability) => {
                Known::Object(self.values.block(tag, mutability, &args))
            }
            Prim::MakeClosures(set) if self.sets.owns_slots(&body.sets[set]) => {
                let set = &body.sets[set];
                for (&slot, &value) in set.values.iter().zip(&args) {
                    self.values.value_slots[slot] = value;
                }
                for function in &set.functions {
                    let closure = self.values.add(Object::Closure(function.code));
                    self.values.function_slots[function.slot] = Known::Object(closure);
                }
                self.values.function_slots[set.functions[0].slot]
            }
            Prim::GlobalInit(global) => {
                self.values.globals[global] = args[0];
                Known::Nothing
            }
            _ => (self.values).load(
                self.program,
                prim,
                args.first().copied().unwrap_or_default(),
            ),
        }
    }

    /// Expands the call that ends `cont`, if it applies a known functor.
    fn apply(
        &mut self,
        copier: &mut Copier,
        out: &mut BodyBuilder,
        cont: Cont,
        depth: u32,
    ) -> bool {
        let continuation = &copier.old.conts[cont];
        let Terminator::Call(Callee::UnknownArity, destination) = continuation.terminator else {
            return false;
        };
        let operands = copier.operands(&copier.old[continuation.operands]);
        let closure = self.know(operands[operands.len() - 1]);
        let functor = self.values.code(self.program, closure).filter(|&code| {
            let code = &self.program.codes[code];
            code.arguments().len() + 1 == operands.len()
                && !code.is_tupled
                && is_functor(&code.body)
                && !hides_frame(self.program, &code.body)
        });
        let Some(body) = functor.and_then(|functor| self.duplicate(functor)) else {
            return false;
        };
        self.counts.note(Transformation::InstantiatedFunctor);
        let exit = copier.destination(out, destination);
        self.expand(
            &mut Copier::inline(
                &body,
                out,
                &operands,
                exit,
                Some(copier.terminator_stamp(cont)),
            ),
            out,
            depth + 1,
        );
        true
    }

    /// The functions nested in a functor, unless one is shared or exposed, or they are too large.
    fn family(&mut self, functor: CodeId) -> Option<Vec<CodeId>> {
        let (mut family, mut total, mut next) = (vec![functor], 0, 0);
        while let Some(&code) = family.get(next) {
            let body = &self.program.codes[code].body;
            (total, next) = (total + rough_size(body), next + 1);
            if total > self.budget || initialises_global(body) {
                return None;
            }
            for set in body.sets.values() {
                let codes = set.functions.iter().filter_map(|function| function.code);
                if !self.sets.owns_slots(set)
                    || set.functions.iter().any(|it| self.exposed.contains(it))
                    || codes.clone().any(|c| self.sets.codes[c] > 1)
                {
                    return None;
                }
                family.extend(codes);
            }
        }
        self.budget -= total;
        Some(family)
    }

    /// A copy of a functor's body, whose sets have new slots and new code.
    fn duplicate(&mut self, functor: CodeId) -> Option<Body> {
        let family = self.family(functor)?;
        let program = &mut *self.program;
        let (mut function_slots, mut value_slots) = (HashMap::new(), HashMap::new());
        for set in family
            .iter()
            .flat_map(|&code| program.codes[code].body.sets.values())
        {
            for &slot in &set.values {
                value_slots.insert(
                    slot,
                    program.value_slots.push(program.value_slots[slot].clone()),
                );
            }
            for slot in set.functions.iter().map(|function| function.slot) {
                let name = program.function_slots[slot].clone();
                function_slots.insert(slot, program.function_slots.push(name));
            }
        }
        let copy = |&code: &CodeId| (code, program.codes.push(program.codes[code].clone()));
        let codes: HashMap<CodeId, CodeId> = family[1..].iter().map(copy).collect();
        let rename = |mention: Mention| match mention {
            Mention::Code(id) => *id = *codes.get(id).unwrap_or(id),
            Mention::FunctionSlot(id) => *id = *function_slots.get(id).unwrap_or(id),
            Mention::ValueSlot(id) => *id = *value_slots.get(id).unwrap_or(id),
            Mention::Symbol(_) | Mention::Extern(_) => {}
        };
        for &code in codes.values() {
            body_mentions(&mut program.codes[code].body, rename);
        }
        let mut body = program.codes[functor].body.clone();
        body_mentions(&mut body, rename);
        Some(body)
    }
}
