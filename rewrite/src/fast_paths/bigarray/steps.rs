//! The inputs of the rules for Bigarrays: where each value comes from, one step back.

use std::cell::OnceCell;

use hashbrown::{HashMap, HashSet};
use windrow_ir::{
    Binding, Body, Callee, CodeId, Cont, Destination, Element, Kind, Prim, Program, SecondaryMap,
    Simple, SlotId, StaticData, Symbol, Terminator, ValueSlot, Var,
};
use windrow_runtime::{Intrinsic, Intrinsics};

/// What a value is to an array.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Array,
    Kind,
    Layout,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Operand(Simple),
    Result(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Item {
    pub(super) code: CodeId,
    place: Place,
    role: Role,
}

impl Item {
    pub(super) fn new(code: CodeId, operand: Simple, role: Role) -> Self {
        Self {
            code,
            place: Place::Operand(operand),
            role,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Kind(i64),
    Layout(i64),
    Unknown(Role),
    /// Whatever its function is given at this position.
    Parameter(usize, Role),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Step {
    Is(Origin),
    /// Something in the same call of the same function.
    Same(Item),
    /// A result of the call that ends this continuation.
    Call(Item, Cont),
    /// What was put in a global or a closure.
    Elsewhere(Item),
}

/// Where the variables of one body come from.
#[derive(Clone, Default)]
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

pub(super) struct Steps<'a> {
    program: &'a Program,
    intrinsics: &'a Intrinsics,
    callers: HashMap<CodeId, Vec<(CodeId, Cont)>>,
    in_closures: HashSet<CodeId>,
    globals: HashMap<Symbol, (CodeId, Simple)>,
    captured: HashMap<ValueSlot, Vec<(CodeId, Simple)>>,
    indices: windrow_ir::PrimaryMap<CodeId, OnceCell<Index<'a>>>,
}

impl<'a> Steps<'a> {
    pub(super) fn new(program: &'a Program, intrinsics: &'a Intrinsics) -> Self {
        let mut steps = Self {
            program,
            intrinsics,
            callers: HashMap::new(),
            in_closures: HashSet::new(),
            globals: HashMap::new(),
            captured: HashMap::new(),
            indices: program.codes.keys().map(|_| OnceCell::new()).collect(),
        };
        for symbol in program.symbols.values() {
            if let StaticData::Closure(code) = symbol.data {
                steps.in_closures.extend(code);
            }
        }
        (program.codes.iter()).for_each(|(id, code)| steps.note(id, &code.body));
        steps
    }

    fn note(&mut self, id: CodeId, body: &Body) {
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
        for (cont, data) in &body.conts {
            if let Terminator::Call(Callee::Direct(callee), _) = data.terminator {
                self.callers.entry(callee).or_default().push((id, cont));
            }
        }
    }

    /// An operand of what ends a continuation. Poison stands for what is not known.
    pub(super) fn argument(&self, code: CodeId, cont: Cont, position: usize, role: Role) -> Item {
        let body = &self.program.codes[code].body;
        let operand = body[body.conts[cont].operands].get(position).copied();
        Item::new(code, operand.unwrap_or(Simple::Poison(Kind::Value)), role)
    }

    /// All that a function is given at a position.
    pub(super) fn arguments(
        &self,
        code: CodeId,
        position: usize,
        role: Role,
    ) -> impl Iterator<Item = Item> {
        let unknown = (self.in_closures.contains(&code))
            .then(|| Item::new(code, Simple::Poison(Kind::Value), role));
        let calls = self.callers.get(&code).into_iter().flatten();
        (calls.map(move |&(caller, cont)| self.argument(caller, cont, position, role)))
            .chain(unknown)
    }

    pub(super) fn of(&self, item @ Item { code, place, role }: Item) -> Vec<Step> {
        let (body, unknown) = (
            &self.program.codes[code].body,
            Step::Is(Origin::Unknown(role)),
        );
        let var = match (place, role) {
            (Place::Operand(Simple::Var(var)), _) => var,
            (Place::Operand(Simple::Int(n)), Role::Kind)
                if (0..Element::OF_KIND.len() as i64).contains(&n) =>
            {
                return vec![Step::Is(Origin::Kind(n))];
            }
            (Place::Operand(Simple::Int(n @ 0..=1)), Role::Layout) => {
                return vec![Step::Is(Origin::Layout(n))];
            }
            (Place::Operand(_), _) => return vec![unknown],
            (Place::Result(position), _) => {
                let is_exit = |it| {
                    matches!(
                        it,
                        Terminator::Return | Terminator::Call(_, Destination::Tail)
                    )
                };
                let exits = body.conts.iter().filter(|it| is_exit(it.1.terminator));
                return exits
                    .flat_map(|exit| self.passed(item, exit.0, position))
                    .collect();
            }
        };
        let index = self.indices[code].get_or_init(|| Index::of(body));
        let elsewhere =
            |&(code, operand): &(CodeId, Simple)| Step::Elsewhere(Item::new(code, operand, role));
        match (index.bindings[var].map(|it| it.prim), index.params[var]) {
            (Some(Prim::GlobalLoad(global)), _) => {
                vec![self.globals.get(&global).map_or(unknown, elsewhere)]
            }
            (Some(Prim::ProjectValue(_, slot)), _)
                if !self.program.is_shared(SlotId::Value(slot)) =>
            {
                self.captured
                    .get(&slot)
                    .into_iter()
                    .flatten()
                    .map(elsewhere)
                    .collect()
            }
            (_, Some((Body::ENTRY, position))) => vec![Step::Is(Origin::Parameter(position, role))],
            (_, Some((cont, position))) if body.conts[cont].role != windrow_ir::Role::Handler => {
                (index.predecessors[cont]
                    .iter()
                    .flat_map(|&from| self.passed(item, from, position)))
                .collect()
            }
            _ => vec![unknown],
        }
    }

    /// One of the values that a continuation passes on.
    fn passed(&self, Item { code, role, .. }: Item, from: Cont, position: usize) -> Vec<Step> {
        let same = |position, role| Step::Same(self.argument(code, from, position, role));
        match (self.program.codes[code].body.conts[from].terminator, role) {
            (Terminator::Jump(..) | Terminator::Return, _) => vec![same(position, role)],
            (Terminator::Call(Callee::Direct(code), _), _) => {
                vec![Step::Call(
                    Item {
                        code,
                        place: Place::Result(position),
                        role,
                    },
                    from,
                )]
            }
            (Terminator::Call(Callee::C(function), _), Role::Array) => match self.intrinsics
                [function]
            {
                Some(Intrinsic::BigarrayCreate) => vec![same(0, Role::Kind), same(1, Role::Layout)],
                Some(Intrinsic::BigarrayView) => vec![same(0, Role::Array)],
                _ => vec![Step::Is(Origin::Unknown(role))],
            },
            _ => vec![Step::Is(Origin::Unknown(role))],
        }
    }
}
