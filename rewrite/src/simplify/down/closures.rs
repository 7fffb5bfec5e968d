//! What is known of closures, and the patterns that carry it into specialised code.

use windrow_ir::{
    ClosureSet, CodeId, EntityRef, FunctionSlot, Kind, Mutability, Prim, Simple, StaticData,
    ValueSlot,
};

use super::Walker;
use crate::Transformation;
use crate::simplify::interest::Holder;
use crate::simplify::shared::{Pattern, Specialisation};
use crate::values::initialises_global;

/// How deeply a pattern describes closures within closures.
const PATTERN_DEPTH: u32 = 3;

impl Walker<'_> {
    /// The set that this body made a closure in, what that captured, and the closure's slot.
    fn made(&self, closure: Simple) -> Option<(&ClosureSet, &[Simple], FunctionSlot)> {
        let (first, slot) = match self.draft.definition(closure)? {
            (Prim::ProjectFunction(_, slot), args) => (args[0], Some(slot)),
            _ => (closure, None),
        };
        let (Prim::MakeClosures(set), captured) = self.draft.definition(first)? else {
            return None;
        };
        let set = &self.draft.sets[set];
        Some((set, captured, slot.unwrap_or(set.functions[0].slot)))
    }

    /// What a closure that this body made has in a slot.
    pub(super) fn captured(&self, closure: Simple, slot: ValueSlot) -> Option<Simple> {
        let (set, captured, _) = self.made(closure)?;
        Some(captured[set.values.iter().position(|&other| other == slot)?])
    }

    /// The code that an indirect call of this operand would run, or an older version of it.
    pub(super) fn code(&self, closure: Simple) -> Option<CodeId> {
        let code = match (self.made(closure), self.data(closure)) {
            (Some((set, _, slot)), _) => {
                set.functions
                    .iter()
                    .find(|function| function.slot == slot)?
                    .code
            }
            (_, Some(&StaticData::Closure(code))) => code,
            _ => match self.patterns.get(&closure.var()?)? {
                Pattern::Closure(code, _) => *code,
                Pattern::Static(_) => None,
            },
        };
        Some(self.shared.existing(self.additions, code?))
    }

    /// The value of an operand that is known to match a pattern.
    pub(super) fn assume(&mut self, operand: Simple, pattern: &Pattern) -> Simple {
        match (pattern, operand) {
            (&Pattern::Static(symbol), _) => return symbol.into(),
            (_, Simple::Var(var)) => drop(self.patterns.insert(var, pattern.clone())),
            _ => {}
        }
        operand
    }

    fn pattern(&self, operand: Simple, depth: u32) -> Option<Pattern> {
        if let Simple::Symbol(symbol) = operand {
            let may_hold_code = matches!(
                self.data(operand)?,
                StaticData::Closure(Some(_)) | StaticData::Block(_, Mutability::Immutable, _)
            );
            return (may_hold_code && symbol.index() < self.shared.program.symbols.len())
                .then_some(Pattern::Static(symbol));
        }
        let slots = match self.made(operand) {
            Some((set, captured, _)) => self.slot_patterns(set, captured, depth),
            None => return self.patterns.get(&operand.var()?)?.limited(depth),
        };
        Pattern::closure(self.code(operand), slots)
    }

    fn slot_patterns(
        &self,
        set: &ClosureSet,
        captured: &[Simple],
        depth: u32,
    ) -> Vec<(ValueSlot, Pattern)> {
        let slots = set.values.iter().zip(captured).filter(|_| depth > 0);
        slots
            .filter(|&(&slot, _)| self.shared.interesting.contains(&Holder::Slot(slot)))
            .filter_map(|(&slot, &value)| Some((slot, self.pattern(value, depth - 1)?)))
            .collect()
    }

    /// The version of some code that knows what is worth knowing of these arguments.
    pub(super) fn specialise(&mut self, generic: CodeId, arguments: &[Simple]) -> CodeId {
        let known = (0..).zip(arguments).filter_map(|(at, &argument)| {
            let is_interesting = self
                .shared
                .interesting
                .contains(&Holder::Parameter(generic, at));
            Some((
                at,
                is_interesting.then(|| self.pattern(argument, PATTERN_DEPTH))??,
            ))
        });
        self.request(generic, known.collect())
    }

    fn request(&mut self, generic: CodeId, mut arguments: Vec<(u32, Pattern)>) -> CodeId {
        // A function learns nothing from its own closure's code.
        let code = &self.shared.program.codes[generic];
        if let Some((at, Pattern::Closure(own, slots))) = arguments.last_mut()
            && *at as usize == code.arguments().len()
        {
            *own = None;
            if slots.is_empty() {
                arguments.pop();
            }
        }
        if arguments.is_empty() || initialises_global(&code.body) {
            return generic;
        }
        self.shared
            .request(self.additions, Specialisation { generic, arguments })
    }

    /// Allocates a set, whose code may know what the set captures.
    pub(super) fn closures(&mut self, mut set: ClosureSet, captured: &[Simple]) -> Simple {
        let slots = self.slot_patterns(&set, captured, PATTERN_DEPTH);
        for code in set
            .functions
            .iter_mut()
            .filter_map(|function| function.code.as_mut())
            .filter(|_| !slots.is_empty())
        {
            let Some(generic) = self.shared.program.codes.get(*code) else {
                continue;
            };
            let my_closure = generic.arguments().len() as u32;
            if self
                .shared
                .interesting
                .contains(&Holder::Parameter(*code, my_closure))
            {
                *code = self.request(
                    *code,
                    vec![(my_closure, Pattern::Closure(None, slots.clone()))],
                );
            }
        }
        let set = self.draft.sets.push(set);
        self.emit(Kind::Value, Prim::MakeClosures(set), captured)
    }

    /// A projection from a closure of which something is known.
    pub(super) fn project(&mut self, kind: Kind, prim: Prim, args: &[Simple]) -> Option<Simple> {
        let closure = match prim {
            Prim::ProjectFunction(from, to) if from == to => return Some(args[0]),
            Prim::ProjectFunction(..) | Prim::ProjectValue(..) => args[0],
            _ => return None,
        };
        if let (Prim::ProjectFunction(_, to), Some((Prim::ProjectFunction(from, _), &[first]))) =
            (prim, self.draft.definition(closure))
        {
            return Some(self.primitive(kind, Prim::ProjectFunction(from, to), &mut [first]));
        }
        if let Prim::ProjectValue(_, slot) = prim
            && let Some(value) = self.captured(closure, slot)
        {
            self.note(Transformation::Folded);
            return Some(value);
        }
        let Pattern::Closure(_, slots) = self.patterns.get(&closure.var()?)? else {
            return None;
        };
        let pattern = match prim {
            Prim::ProjectValue(_, slot) => slots.iter().find(|entry| entry.0 == slot)?.1.clone(),
            _ => Pattern::closure(None, slots.clone())?,
        };
        let projected = self.emit(kind, prim, args);
        Some(self.assume(projected, &pattern))
    }
}

impl Pattern {
    /// There is none if it would say nothing.
    fn closure(code: Option<CodeId>, slots: Vec<(ValueSlot, Self)>) -> Option<Self> {
        (code.is_some() || !slots.is_empty()).then_some(Self::Closure(code, slots))
    }

    fn limited(&self, depth: u32) -> Option<Self> {
        let Self::Closure(code, slots) = self else {
            return Some(self.clone());
        };
        let slots = slots.iter().filter(|_| depth > 0);
        Self::closure(
            *code,
            slots
                .filter_map(|(slot, inner)| Some((*slot, inner.limited(depth - 1)?)))
                .collect(),
        )
    }
}
