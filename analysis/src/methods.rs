//! Finds the name under which each method is defined, and the names that are sent.
//!
//! A class is code that asks the standard library for the places of its methods' names, and then
//! hands it a closure for each place. Whatever is not understood here counts as sending every name.

use hashbrown::HashMap;
use windrow_ir::{
    Binding, Callee, CodeId, Cont, Destination, MethodKind, Prim, Program, SecondaryMap, Simple,
    StaticData, Symbol, Terminator, ValueSlot, Var,
};
use windrow_runtime::{CLASS_UNIT, ClassFunction, method_label, shorthand_operands};

use crate::tags::Entries;

/// The hash of a method's name.
pub(crate) type MethodLabel = i32;

/// How many closures a value is followed out of.
const DEPTH: usize = 32;

/// What one function does with methods, beside sending public ones.
#[derive(Default)]
pub(crate) struct MethodUses {
    /// The closures whose only use is to become a method, sorted.
    pub(crate) definitions: Vec<(Var, MethodLabel)>,
    /// The inherited methods that it takes.
    pub(crate) inherited: Vec<(Var, MethodLabel)>,
    /// What it may send. `None` is any name.
    pub(crate) sends: Vec<(Cont, Option<MethodLabel>)>,
}

#[derive(Clone, Copy, Default)]
enum Definition {
    #[default]
    Unknown,
    Binding(Binding),
    Result(Cont),
}

struct Finder<'a> {
    program: &'a Program,
    module: Option<Symbol>,
    /// What fills each slot that is filled in only one place.
    slots: HashMap<ValueSlot, Option<(CodeId, Simple)>>,
    definitions: HashMap<CodeId, SecondaryMap<Var, Definition>>,
}

/// Whether code is the library's own, which only carries out what classes ask.
pub(crate) fn is_library(program: &Program, code: CodeId) -> bool {
    program.units[program.codes[code].unit].name.as_bytes() == CLASS_UNIT
}

pub(crate) fn find(program: &Program) -> HashMap<CodeId, MethodUses> {
    let module = (program.symbols.iter()).find(|it| it.1.name.as_bytes() == CLASS_UNIT);
    let mut finder = Finder {
        program,
        module: module.map(|it| it.0),
        slots: HashMap::new(),
        definitions: HashMap::new(),
    };
    let (mut users, mut is_as_compiled) = (Vec::new(), true);
    for (id, code) in program.codes.iter().filter(|_| module.is_some()) {
        let (body, mut is_user) = (&code.body, false);
        for binding in body.bindings() {
            is_user |= finder.is_module(binding.prim);
            if let Prim::MakeClosures(set) = binding.prim {
                for (&slot, &value) in body.sets[set].values.iter().zip(&body[binding.args]) {
                    (finder.slots.entry(slot))
                        .and_modify(|it| *it = None)
                        .or_insert(Some((id, value)));
                }
            }
        }
        for cont in body.conts.values() {
            match cont.terminator {
                Terminator::Call(Callee::Method(MethodKind::Index), _) => is_user = true,
                Terminator::Call(Callee::Direct(target), _) => {
                    is_as_compiled &= !is_library(program, target)
                }
                _ => {}
            }
        }
        users.extend((is_user && !is_library(program, id)).then_some(id));
    }
    // Once the library's code has been inlined, there is no telling where methods are taken from tables.
    users.retain(|_| is_as_compiled);
    users.into_iter().map(|id| (id, finder.uses(id))).collect()
}

impl<'a> Finder<'a> {
    fn is_module(&self, prim: Prim) -> bool {
        matches!(prim, Prim::GlobalLoad(symbol) if Some(symbol) == self.module)
    }

    fn definition(&mut self, code: CodeId, operand: Simple) -> Definition {
        let body = &self.program.codes[code].body;
        let definitions = self.definitions.entry(code).or_insert_with(|| {
            let mut all = SecondaryMap::with_capacity(body.vars.len());
            (body.bindings().iter()).for_each(|it| all[it.var] = Definition::Binding(*it));
            let order = body.reverse_postorder();
            let entries = Entries::new(body, &order);
            for cont in order {
                if let Terminator::Call(_, Destination::Cont(next)) = body.conts[cont].terminator
                    && let ([result], true) =
                        (&body[body.conts[next].params], entries.is_single(next))
                {
                    all[*result] = Definition::Result(cont);
                }
            }
            all
        });
        operand
            .var()
            .map_or(Definition::Unknown, |var| definitions[var])
    }

    /// The operand that a captured value was first.
    fn uncaptured(&mut self, mut code: CodeId, mut operand: Simple) -> Option<(CodeId, Simple)> {
        for _ in 0..DEPTH {
            match self.definition(code, operand) {
                Definition::Binding(Binding {
                    prim: Prim::ProjectValue(_, slot),
                    ..
                }) => {
                    (code, operand) = (*self.slots.get(&slot)?)?;
                }
                _ => return Some((code, operand)),
            }
        }
        None
    }

    /// The position and the block, if an operand is loaded from one.
    fn load(&mut self, code: CodeId, operand: Simple) -> Option<(u32, Simple)> {
        match self.definition(code, operand) {
            Definition::Binding(Binding {
                prim: Prim::BlockLoad(position, ..),
                args,
                ..
            }) => Some((position, self.program.codes[code].body[args][0])),
            _ => None,
        }
    }

    fn function(&mut self, code: CodeId, operand: Simple) -> Option<(ClassFunction, usize)> {
        let (position, base) = self.load(code, operand)?;
        let is_ours = matches!(self.definition(code, base), Definition::Binding(it) if self.is_module(it.prim));
        ClassFunction::at(position).filter(|_| is_ours)
    }

    /// The library's function that the call ending `cont` runs, with its operands.
    fn call(&mut self, code: CodeId, cont: Cont) -> Option<(ClassFunction, &'a [Simple])> {
        let body = &self.program.codes[code].body;
        let Terminator::Call(Callee::UnknownArity, _) = body.conts[cont].terminator else {
            return None;
        };
        let operands = &body[body.conts[cont].operands];
        let (function, arity) = self.function(code, *operands.last()?)?;
        (operands.len() == arity + 1).then_some((function, operands))
    }

    fn result(&mut self, code: CodeId, operand: Simple) -> Option<(ClassFunction, &'a [Simple])> {
        match self.definition(code, operand) {
            Definition::Result(cont) => self.call(code, cont),
            _ => None,
        }
    }

    fn name(&self, operand: Simple) -> Option<MethodLabel> {
        match operand {
            Simple::Symbol(symbol)
                if let StaticData::String(name) = &self.program.symbols[symbol].data =>
            {
                Some(method_label(name))
            }
            _ => None,
        }
    }

    /// A constant array of names. An empty one is an integer.
    fn names(&mut self, code: CodeId, operand: Simple) -> Option<&'a [Simple]> {
        match self.uncaptured(code, operand)?.1 {
            Simple::Symbol(symbol)
                if let StaticData::Block(.., names) = &self.program.symbols[symbol].data =>
            {
                Some(names)
            }
            Simple::Int(_) => Some(&[]),
            _ => None,
        }
    }

    /// The name whose place an operand is.
    fn place(&mut self, code: CodeId, operand: Simple) -> Option<MethodLabel> {
        let (code, operand) = self.uncaptured(code, operand)?;
        if let Some((ClassFunction::Place, operands)) = self.result(code, operand) {
            return self.name(operands[1]);
        }
        let (position, places) = self.load(code, operand)?;
        let (ClassFunction::Places, operands) = self.result(code, places)? else {
            return None;
        };
        let names = self.names(code, operands[1])?;
        self.name(*names.get(position as usize)?)
    }

    fn uses(&mut self, id: CodeId) -> MethodUses {
        let (body, mut uses) = (&self.program.codes[id].body, MethodUses::default());
        let (mut mentions, keepers) = (SecondaryMap::<Var, u32>::new(), body.keepers());
        let is_keep =
            |it: &Binding| matches!(it.prim, Prim::LocalSet(local) if keepers.contains(local));
        let lists = body
            .bindings()
            .iter()
            .filter(|it| !is_keep(it))
            .map(|it| it.args);
        for list in lists.chain(body.conts.values().map(|cont| cont.operands)) {
            (body[list].iter().filter_map(|it| it.var())).for_each(|var| mentions[var] += 1);
        }
        let mut unexplained = mentions.clone();
        let mut explain = |operand: Simple| {
            operand
                .var()
                .into_iter()
                .for_each(|var| unexplained[var] -= 1)
        };

        let mut defined = Vec::new();
        for (cont, data) in &body.conts {
            if let Terminator::Call(Callee::Method(MethodKind::Index), _) = data.terminator {
                let place = body[data.operands]
                    .last()
                    .and_then(|&it| self.place(id, it));
                uses.sends.push((cont, place));
            }
            let Some((function, operands)) = self.call(id, cont) else {
                continue;
            };
            let is_understood = match function {
                ClassFunction::Get => {
                    uses.sends.push((cont, self.place(id, operands[1])));
                    true
                }
                ClassFunction::Define => {
                    defined.push((operands[2], self.place(id, operands[1])));
                    true
                }
                ClassFunction::DefineAll => {
                    let mut send = |label| uses.sends.push((cont, label));
                    let is_private = operands[1].var().is_some_and(|array| mentions[array] == 1);
                    is_private
                        && self
                            .define_all(id, operands[1], &mut defined, &mut send)
                            .is_some()
                }
                ClassFunction::Inherit => {
                    matches!(data.terminator, Terminator::Call(_, Destination::Cont(next))
                    if body[body.conts[next].params].iter().any(|&it| self.result(id, it.into()).is_some()))
                }
                _ => true,
            };
            if is_understood {
                explain(operands[operands.len() - 1]);
            }
        }
        for binding in body.bindings() {
            let Some((position, base)) = self.load(id, binding.var.into()) else {
                continue;
            };
            if let Some((ClassFunction::Inherit, operands)) = self.result(id, base) {
                let Some(label) = self.inherited(id, operands, position) else {
                    continue;
                };
                uses.inherited
                    .extend(label.map(|label| (binding.var, label)));
            }
            explain(base);
        }
        let is_lost = |(var, &count): (Var, &u32)| count > 0 && self.gives_methods(id, var.into());
        if unexplained.iter().any(is_lost) {
            uses.sends.push((windrow_ir::Body::ENTRY, None));
        }
        for (closure, label) in defined {
            if let Definition::Binding(Binding {
                prim: Prim::MakeClosures(_),
                var,
                ..
            }) = self.definition(id, closure)
                && mentions[var] == 1
            {
                uses.definitions.extend(label.map(|label| (var, label)));
            }
        }
        uses.definitions.sort_unstable();
        uses
    }

    /// Whether methods could be run or taken through an operand.
    fn gives_methods(&mut self, code: CodeId, operand: Simple) -> bool {
        use ClassFunction::{DefineAll, Get, Inherit};
        matches!(self.definition(code, operand), Definition::Binding(it) if self.is_module(it.prim))
            || matches!(
                self.function(code, operand),
                Some((Get | DefineAll | Inherit, _))
            )
            || matches!(self.result(code, operand), Some((Inherit, _)))
    }

    /// The method, if any, at a position of what inheriting gives. `None` if that cannot be told.
    fn inherited(
        &mut self,
        code: CodeId,
        operands: &[Simple],
        position: u32,
    ) -> Option<Option<MethodLabel>> {
        let Some(index) = (position as usize).checked_sub(1 + self.names(code, operands[1])?.len())
        else {
            return Some(None);
        };
        let names = self.names(code, operands[3])?;
        self.name(*names.get(index)?).map(Some)
    }

    fn define_all(
        &mut self,
        code: CodeId,
        array: Simple,
        defined: &mut Vec<(Simple, Option<MethodLabel>)>,
        send: &mut impl FnMut(Option<MethodLabel>),
    ) -> Option<()> {
        let Definition::Binding(Binding {
            prim: Prim::MakeBlock(..),
            args,
            ..
        }) = self.definition(code, array)
        else {
            return None;
        };
        let mut items = self.program.codes[code].body[args].iter().copied();
        while let Some(place) = items.next() {
            let method = items.next()?;
            let Simple::Int(shorthand) = method else {
                let is_closure = matches!(
                    self.definition(code, method),
                    Definition::Binding(Binding {
                        prim: Prim::MakeClosures(_),
                        ..
                    })
                );
                is_closure.then(|| defined.push((method, self.place(code, place))))?;
                continue;
            };
            for letter in shorthand_operands(shorthand)?.chars() {
                match (letter, items.next()?) {
                    ('v', _) => {}
                    ('l', Simple::Int(label)) => send(label.try_into().ok()),
                    (_, place) => send(self.place(code, place)),
                }
            }
        }
        Some(())
    }
}
