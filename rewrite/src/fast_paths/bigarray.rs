//! Bigarray access, for which bytecode keeps neither the kind of the elements nor the layout.
//!
//! The candidates are those that the array is traced to, or else all that the program makes,
//! narrowed by what is done with the element.
//! Each is tested in turn. C takes the rest, unless there can be none.

mod census;
mod clues;
mod rules;
mod steps;

use smallvec::SmallVec;
use windrow_ir::{
    BigarrayOp, Body, BodyBuilder, Callee, Case, CodeId, Comparison, Cont, Destination, Element,
    IntKind, IntOp, Kind, Number, Prim, PrimaryMap, Role, Sign, Simple, Static, Symbol, Terminator,
    tag,
};
use windrow_runtime::{Intrinsic, Intrinsics};

pub(super) use self::census::Census;
use self::census::Shapes;
use self::clues::{Clue, Clues, Sort};
use crate::copy::{Operands, deliver};

type Symbols = PrimaryMap<Symbol, Static>;

const EQUAL: Prim = Prim::IntTest(IntKind::Tagged, Comparison::Eq, Sign::Signed);
/// The most kinds that one access does inline.
const KIND_LIMIT: usize = 5;
const C_LAYOUT: i64 = 0;

/// What an array can have that is not among the candidates.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rest {
    Nothing,
    /// Only elements that the program would load and never use.
    Unused,
    Anything,
}

struct Candidates {
    values: SmallVec<[i64; KIND_LIMIT]>,
    rest: Rest,
}

fn element(kind: i64) -> Element {
    Element::OF_KIND[kind as usize]
}

impl Shapes {
    fn layouts(&self) -> Candidates {
        let mut values: SmallVec<_> = self.layouts.found.iter().copied().collect();
        if values.is_empty() {
            values.push(C_LAYOUT);
        }
        let rest = match self.layouts.is_complete || values.len() == 2 {
            true => Rest::Nothing,
            false => Rest::Anything,
        };
        Candidates { values, rest }
    }

    fn kinds(&self, clue: Option<Clue>) -> Candidates {
        // float64, float32, char, int8_unsigned, int, int32, int64, nativeint and complex64.
        const USUAL: [i64; 9] = [1, 0, 12, 3, 8, 6, 7, 9, 11];
        let fits = |&kind: &i64| clue.is_none_or(|clue| clue.sort == Sort::of(element(kind)));
        let found = &self.kinds.found;
        let mut values: SmallVec<[i64; KIND_LIMIT]> = found.iter().copied().filter(fits).collect();
        let rest = match clue {
            _ if !self.kinds.is_complete || values.len() > KIND_LIMIT => Rest::Anything,
            _ if values.len() == found.len() => Rest::Nothing,
            Some(clue) if clue.is_certain => Rest::Nothing,
            Some(clue) if clue.covers_every_use => Rest::Unused,
            _ => Rest::Anything,
        };
        if values.is_empty() && !self.kinds.is_complete {
            values.extend(USUAL.into_iter().filter(fits).take(3));
        }
        values.truncate(KIND_LIMIT);
        Candidates { values, rest }
    }
}

/// Expands the calls of one body.
pub(super) struct Bigarrays<'a> {
    census: &'a Census,
    intrinsics: &'a Intrinsics,
    symbols: &'a Symbols,
    code: CodeId,
    body: &'a Body,
    clues: Option<Clues>,
}

impl<'a> Bigarrays<'a> {
    pub(super) fn new(
        census: &'a Census,
        intrinsics: &'a Intrinsics,
        symbols: &'a Symbols,
        code: CodeId,
        body: &'a Body,
    ) -> Self {
        Self {
            census,
            intrinsics,
            symbols,
            code,
            body,
            clues: None,
        }
    }

    /// Ends the copy of `cont` in place of its call, if that can be done inline.
    pub(super) fn expand(
        &mut self,
        out: &mut BodyBuilder,
        cont: Cont,
        operands: &[Simple],
        destination: Destination,
    ) -> bool {
        let (body, old) = (self.body, &self.body.conts[cont]);
        let Terminator::Call(callee @ Callee::C(function), old_destination) = old.terminator else {
            return false;
        };
        let is_store = match self.intrinsics[function] {
            Some(Intrinsic::BigarrayAccess { is_store }) => is_store,
            Some(Intrinsic::BigarrayProperty(property)) => {
                let result = out.bind(Prim::Bigarray(property), operands);
                deliver(out, &[result.into()], destination);
                return true;
            }
            _ => return false,
        };
        let clues = self.clues.get_or_insert_with(|| Clues::of(body));
        let clue = match old_destination {
            Destination::Never => return false,
            _ if is_store => clues.operand(self.symbols, body[old.operands][operands.len() - 1]),
            Destination::Cont(next) => clues.result(body, self.intrinsics, next),
            Destination::Tail => None,
        };
        Access {
            callee,
            operands,
            is_store,
            destination,
            clue,
        }
        .expand(self.census.shapes(self.code, body[old.operands][0]), out)
    }
}

/// A call of `caml_ba_get_N` or `caml_ba_set_N`.
struct Access<'a> {
    callee: Callee,
    /// The array, the indices, and what is stored.
    operands: &'a [Simple],
    is_store: bool,
    destination: Destination,
    clue: Option<Clue>,
}

fn arith(out: &mut BodyBuilder, op: IntOp, a: Simple, b: Simple) -> Simple {
    out.bind(Prim::IntArith(IntKind::Tagged, op), &[a, b])
        .into()
}

/// Goes on if the test holds.
fn check(out: &mut BodyBuilder, test: Prim, args: &[Simple], otherwise: Cont) {
    let (holds, next) = (out.bind(test, args), out.declare(Role::Normal, []));
    out.branch(holds.into(), next, otherwise);
    out.start(next);
}

impl Access<'_> {
    /// Ends the current continuation in place of the call, unless there is no candidate.
    fn expand(&self, shapes: &Shapes, out: &mut BodyBuilder) -> bool {
        let (layouts, kinds) = (shapes.layouts(), shapes.kinds(self.clue));
        if kinds.values.is_empty() {
            return false;
        }
        let [other, out_of_bounds] = [(); 2].map(|()| out.declare(Role::Cold, []));
        let indexed = out.declare(Role::Normal, [Kind::Value]);
        let unboxed = match self.clue {
            Some(Clue {
                sort: Sort::Boxed(number),
                is_certain,
                covers_every_use,
            }) if !self.is_store && (is_certain || covers_every_use) => {
                Some((number, out.declare(Role::Normal, [Kind::Naked(number)])))
            }
            _ => None,
        };
        self.dispatch(out, BigarrayOp::Layout, &layouts, other, |out, layout| {
            let index = self.linear_index(out, layout, out_of_bounds);
            out.jump(indexed, &[index], None);
        });
        out.start(indexed);
        let index = out.params(indexed)[0].into();
        self.dispatch(out, BigarrayOp::Kind, &kinds, other, |out, kind| {
            self.inline(out, element(kind), index, unboxed.map(|it| it.1));
        });

        // Any bad index raises the same exception, so the real operands need not be kept for it.
        out.start(out_of_bounds);
        let mut operands = Operands::from_elem(Simple::Int(-1), self.operands.len());
        operands[0] = self.operands[0];
        out.call(self.callee, &operands, Destination::Never);

        out.start(other);
        let is_unused = layouts.rest == Rest::Nothing && kinds.rest == Rest::Unused;
        match unboxed {
            Some((number, join)) if is_unused => out.jump(join, &[Simple::Naked(number, 0)], None),
            None if is_unused => deliver(out, &[Simple::UNIT], self.destination),
            Some((number, join)) => self.call_and_unbox(out, number, join),
            None => out.call(self.callee, self.operands, self.destination),
        }
        // The users' unboxing cancels this box.
        if let Some((number, join)) = unboxed {
            out.start(join);
            self.deliver_boxed(out, number, out.params(join)[0].into());
        }
        true
    }

    fn dispatch(
        &self,
        out: &mut BodyBuilder,
        property: BigarrayOp,
        candidates: &Candidates,
        other: Cont,
        mut arm: impl FnMut(&mut BodyBuilder, i64),
    ) {
        let found = out
            .bind(Prim::Bigarray(property), &self.operands[..1])
            .into();
        let Some((&last, rest)) = candidates.values.split_last() else {
            return out.jump(other, &[], None);
        };
        let expect = |out: &mut BodyBuilder, value, otherwise| {
            let next = out.declare(Role::Normal, []);
            match (property, value) {
                (BigarrayOp::Layout, 1) => out.branch(found, next, otherwise),
                _ => out.switch(
                    found,
                    [Case {
                        value,
                        target: next,
                    }],
                    Some(otherwise),
                ),
            }
            out.start(next);
        };
        for &value in rest {
            let next = out.declare(Role::Normal, []);
            expect(out, value, next);
            arm(out, value);
            out.start(next);
        }
        if candidates.rest != Rest::Nothing {
            expect(out, last, other);
        }
        arm(out, last);
    }

    /// Fortran counts from 1, and its first index varies fastest.
    fn linear_index(&self, out: &mut BodyBuilder, layout: i64, out_of_bounds: Cont) -> Simple {
        const IS_BELOW: Prim = Prim::IntTest(IntKind::Tagged, Comparison::Lt, Sign::Unsigned);
        let rank = self.operands.len() - 1 - usize::from(self.is_store);
        let mut linear = None;
        for step in 0..rank {
            let dimension = if layout == C_LAYOUT {
                step
            } else {
                rank - 1 - step
            };
            let index = arith(
                out,
                IntOp::Sub,
                self.operands[1 + dimension],
                Simple::Int(layout),
            );
            let size = Prim::Bigarray(BigarrayOp::Dimension(dimension as u8));
            let size = out.bind(size, &self.operands[..1]).into();
            check(out, IS_BELOW, &[index, size], out_of_bounds);
            linear = Some(linear.map_or(index, |outer| {
                let start = arith(out, IntOp::Mul, outer, size);
                arith(out, IntOp::Add, start, index)
            }));
        }
        linear.unwrap_or(Simple::Int(0))
    }

    fn inline(&self, out: &mut BodyBuilder, element: Element, index: Simple, join: Option<Cont>) {
        let array = self.operands[0];
        if self.is_store {
            let mut value = self.operands[self.operands.len() - 1];
            if let Kind::Naked(number) = element.kind() {
                value = out.bind(Prim::Unbox(number), &[value]).into();
            }
            out.bind(
                Prim::Bigarray(BigarrayOp::Set(element)),
                &[array, index, value],
            );
            return deliver(out, &[Simple::UNIT], self.destination);
        }
        let load = Prim::Bigarray(BigarrayOp::Load(element));
        let loaded = out.bind(load, &[array, index]).into();
        match (join, element.kind()) {
            (Some(join), _) => out.jump(join, &[loaded], None),
            (_, Kind::Naked(number)) => self.deliver_boxed(out, number, loaded),
            (_, Kind::Value) => deliver(out, &[loaded], self.destination),
        }
    }

    fn deliver_boxed(&self, out: &mut BodyBuilder, number: Number, contents: Simple) {
        let boxed = out.bind(Prim::Box(number), &[contents]);
        deliver(out, &[boxed.into()], self.destination);
    }

    /// What C gives may be of another type, if the users are behind a match that rules them out.
    fn call_and_unbox(&self, out: &mut BodyBuilder, number: Number, join: Cont) {
        let returned = out.declare(Role::Cold, [Kind::Value]);
        out.call(self.callee, self.operands, Destination::Cont(returned));
        out.start(returned);
        let (result, unused) = (out.params(returned)[0].into(), out.declare(Role::Cold, []));
        let tag = out.bind(Prim::ObjTag, &[result]).into();
        let expected = match number {
            Number::Float => tag::DOUBLE,
            _ => tag::CUSTOM,
        };
        check(out, EQUAL, &[tag, Simple::Int(expected.into())], unused);
        let contents = out.bind(Prim::Unbox(number), &[result]);
        out.jump(join, &[contents.into()], None);
        out.start(unused);
        out.jump(join, &[Simple::Naked(number, 0)], None);
    }
}
