//! The variables of one rule, and the inference of their types.

use cranelift_entity::PrimaryMap;

use super::Checked;
use super::types::{TypeId, TypeTable};
use crate::functions::Types;
use crate::rules::Var;
use crate::syntax::Position;
use crate::values::{Interner, Word};
use crate::{Problem, Type};

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Named(&'a str),
    Constant(&'a str),
    Computed,
}

pub(super) struct Variable<'a> {
    pub(super) origin: Origin<'a>,
    pub(super) at: Position,
    /// Another of the same type, or itself. The last of that chain has what the type may be.
    same: Var,
    types: Types,
    /// The types of the columns that it is in.
    declared: Vec<TypeId>,
}

#[derive(Default)]
pub(super) struct Variables<'a>(pub(super) PrimaryMap<Var, Variable<'a>>);

impl<'a> Variables<'a> {
    pub(super) fn add(&mut self, origin: Origin<'a>, at: Position, types: Types) -> Var {
        let same = self.0.next_key();
        self.0.push(Variable {
            origin,
            at,
            same,
            types,
            declared: Vec::new(),
        })
    }

    fn last(&self, mut var: Var) -> Var {
        while self.0[var].same != var {
            var = self.0[var].same;
        }
        var
    }

    fn mismatch(&self, var: Var, found: String, wanted: String) -> Problem {
        let what = match self.0[var].origin {
            Origin::Named(text) | Origin::Constant(text) => format!("`{}`", text.escape_debug()),
            Origin::Computed => "this".into(),
        };
        Problem::Type {
            what,
            found,
            wanted,
        }
    }

    pub(super) fn restrict(&mut self, var: Var, wanted: Types, at: Position) -> Checked<()> {
        let last = self.last(var);
        let found = self.0[last].types;
        self.0[last].types = found
            .meet(wanted)
            .ok_or_else(|| (at, self.mismatch(var, found.words(), wanted.words())))?;
        Ok(())
    }

    /// An error is about the second.
    pub(super) fn unify(&mut self, first: Var, second: Var, at: Position) -> Checked<()> {
        let (from, to) = (self.last(first), self.last(second));
        self.restrict(second, self.0[from].types, at)?;
        self.0[from].same = to;
        Ok(())
    }

    pub(super) fn declare(
        &mut self,
        var: Var,
        ty: TypeId,
        table: &TypeTable,
        at: Position,
    ) -> Checked<()> {
        self.restrict(var, Types::of(table.base(ty)), at)?;
        if let Some(&other) = self.0[var]
            .declared
            .iter()
            .find(|&&it| !table.overlap(it, ty))
        {
            let [found, wanted] = [other, ty].map(|it| format!("of type `{}`", table.name(it)));
            return Err((at, self.mismatch(var, found, format!("one {wanted}"))));
        }
        self.0[var].declared.push(ty);
        Ok(())
    }

    pub(super) fn settle(
        &self,
        symbols: &mut Interner,
    ) -> Checked<PrimaryMap<Var, (Type, Option<Word>)>> {
        let settled = self.0.iter().map(|(var, it)| {
            let ty = self.0[self.last(var)].types.first();
            let Origin::Constant(text) = it.origin else {
                return Ok((ty, None));
            };
            let value = ty
                .parse(text)
                .ok_or_else(|| (it.at, Problem::Number(text.into(), ty)))?;
            Ok((ty, Some(symbols.word(value))))
        });
        settled.collect()
    }
}
