//! A function's body: continuations, bindings and terminators, in flat pools.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

use crate::stamp::Notes;
use crate::{
    CodeId, Cont, EntitySet, ExternId, FunctionSlot, Kind, Local, LocationId, Name, Prim,
    PrimaryMap, SetId, Simple, ValueSlot, Var,
};

/// A list in one of a body's pools: `&body[span]` is the slice.
#[derive(Debug, PartialEq, Eq)]
pub struct Span<T> {
    start: u32,
    len: u32,
    pool: PhantomData<T>,
}

impl<T> Clone for Span<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Span<T> {}

impl<T> Default for Span<T> {
    fn default() -> Self {
        Self::new(0..0)
    }
}

impl<T> Span<T> {
    pub(crate) fn new(range: Range<usize>) -> Self {
        Self {
            start: range.start as u32,
            len: range.len() as u32,
            pool: PhantomData,
        }
    }

    pub(crate) fn append(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self::new(start..pool.len())
    }

    /// How many items it has.
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether it has none.
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Its place in the pool, for side tables.
    pub fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// `let var = prim(args)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The result.
    pub var: Var,
    /// The operation.
    pub prim: Prim,
    /// Its arguments.
    pub args: Span<Simple>,
    /// Where it was written.
    pub location: Option<LocationId>,
}

/// How a continuation is entered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// By jumps, switches and returning calls.
    #[default]
    Normal,
    /// Likewise, but rarely.
    Cold,
    /// Only by an exception, its one parameter, while one jump has it pushed. It is popped on
    /// entry, and sees the variables in scope at that jump.
    Handler,
}

/// A run of bindings with parameters and one way out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Continuation {
    /// How it is entered.
    pub role: Role,
    /// What it receives.
    pub params: Span<Var>,
    /// What it computes.
    pub bindings: Span<Binding>,
    /// How it ends.
    pub terminator: Terminator,
    /// The terminator's operands.
    pub operands: Span<Simple>,
    /// Where the terminator was written.
    pub location: Option<LocationId>,
}

/// How a continuation ends. The operands are in [`Continuation::operands`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    /// Passes the operands to a continuation.
    Jump(Cont, Option<Trap>),
    /// Goes to the case that the one operand equals, in increasing order, or else to the default,
    /// which also takes pointers. No default promises that a case matches. Targets take nothing.
    Switch(Span<Case>, Option<Cont>),
    /// Calls a function. An exception goes to the innermost pushed handler, or to the caller.
    Call(Callee, Destination),
    /// Returns the operands, with no handler pushed.
    Return,
    /// Raises the one operand to the innermost pushed handler, or to the caller.
    Raise(RaiseKind),
    /// Is never reached.
    #[default]
    Invalid,
}

/// A change to the stack of handlers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// Installs a handler.
    Push(Cont),
    /// Removes the innermost.
    Pop,
}

/// One arm of a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    /// The tagged integer that selects it.
    pub value: i64,
    /// Where it goes.
    pub target: Cont,
}

/// What a call runs, and so what its operands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// Known code. The operands are its parameters: the closure last, if it takes one.
    Direct(CodeId),
    /// The last operand, a closure whose code has exactly the other operands as parameters.
    KnownArity,
    /// The last operand, any closure, applied to one or more values, perhaps too few or too many.
    UnknownArity,
    /// A C function.
    C(ExternId),
    /// The method of the first operand that the last one names, applied to all but the last.
    Method(MethodKind),
    /// An operation of OCaml 5's effect handlers.
    Effect(Effect),
}

/// How a method is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MethodKind {
    /// By its position in the method table.
    Index,
    /// By the hash of its name.
    Label,
}

/// An operation of effect handlers. Before OCaml 5.2 there is no last fiber, and it is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// `effect`.
    Perform,
    /// `effect, continuation, last fiber`.
    Reperform,
    /// `stack, function, argument, last fiber`: on a suspended stack.
    Resume,
    /// `stack, function, argument`: on a fresh stack.
    RunStack,
}

/// Where a call's results go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// To this continuation's parameters.
    Cont(Cont),
    /// To our caller, in constant stack space and with no handler pushed.
    Tail,
    /// Nowhere: the call does not return.
    Never,
}

/// What a raise does to the backtrace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RaiseKind {
    /// Starts one.
    Regular,
    /// Extends it.
    Reraise,
    /// Leaves it alone.
    NoTrace,
}

/// One closure of a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClosureFunction {
    /// Its place.
    pub slot: FunctionSlot,
    /// What an indirect call runs, or nothing if there is never one.
    pub code: Option<CodeId>,
}

/// Closures that share one block and its captured values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClosureSet {
    /// One or more functions.
    pub functions: Vec<ClosureFunction>,
    /// The slots that [`Prim::MakeClosures`] fills with its arguments.
    pub values: Vec<ValueSlot>,
}

/// A function's body. [`BodyBuilder`](crate::BodyBuilder) makes one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Body {
    /// Each variable's kind.
    pub vars: PrimaryMap<Var, Kind>,
    /// The source names of those that have one, sorted by variable.
    pub var_names: Vec<(Var, Name)>,
    /// Each local's kind.
    pub locals: PrimaryMap<Local, Kind>,
    /// The sets of closures that it builds, each in one place.
    pub sets: PrimaryMap<SetId, ClosureSet>,
    /// The continuations, in any order after [`Body::ENTRY`]. Some may be unreachable.
    pub conts: PrimaryMap<Cont, Continuation>,
    pub(crate) lasting: Vec<Var>,
    pub(crate) notes: Notes,
    pub(crate) params: Vec<Var>,
    pub(crate) bindings: Vec<Binding>,
    pub(crate) operands: Vec<Simple>,
    pub(crate) cases: Vec<Case>,
}

impl Body {
    /// Gives the function other parameters, among its variables.
    #[doc(hidden)]
    pub fn set_params(&mut self, params: impl IntoIterator<Item = Var>) {
        self.conts[Self::ENTRY].params = Span::append(&mut self.params, params);
    }

    /// Where a call starts. Its parameters are the function's, and nothing jumps to it.
    pub const ENTRY: Cont = Cont::FIRST;

    /// The function's parameters, with the closure last if it takes one.
    #[inline]
    pub fn params(&self) -> &[Var] {
        &self[self.conts[Self::ENTRY].params]
    }

    /// Every binding of every continuation.
    pub fn bindings(&self) -> &[Binding] {
        &self.bindings
    }

    /// Every binding, to change in place.
    pub fn bindings_mut(&mut self) -> &mut [Binding] {
        &mut self.bindings
    }

    /// Every operand of every binding and terminator.
    pub fn operands(&self) -> &[Simple] {
        &self.operands
    }

    /// Every operand, to change in place.
    pub fn operands_mut(&mut self) -> &mut [Simple] {
        &mut self.operands
    }

    /// An operand's kind.
    pub fn kind_of(&self, operand: Simple) -> Kind {
        match operand {
            Simple::Var(var) => self.vars[var],
            Simple::Symbol(_) | Simple::Int(_) => Kind::Value,
            Simple::Naked(number, _) => Kind::Naked(number),
            Simple::Poison(kind) => kind,
        }
    }

    /// The variables of top-level code that the source binds for good, and not as temporaries.
    /// Only their values may be given globals. The text form omits this.
    pub fn lasting(&self) -> &[Var] {
        &self.lasting
    }

    /// The locals for values that nothing loads. A store into one is a *keep*: its only effect is
    /// that the value does not die before it.
    pub fn keepers(&self) -> EntitySet<Local> {
        let mut keepers = EntitySet::new();
        if self.locals.is_empty() {
            return keepers;
        }
        let mut loaded = EntitySet::new();
        for binding in &self.bindings {
            if let Prim::LocalLoad(local) = binding.prim {
                loaded.insert(local);
            }
        }
        for (local, &kind) in &self.locals {
            if kind == Kind::Value && !loaded.contains(local) {
                keepers.insert(local);
            }
        }
        keepers
    }

    /// A variable's source name.
    pub fn var_name(&self, var: Var) -> Option<&Name> {
        let index = self
            .var_names
            .binary_search_by_key(&var, |entry| entry.0)
            .ok()?;
        Some(&self.var_names[index].1)
    }
}

macro_rules! pools {
    ($($item:ty => $pool:ident),*) => {$(
        impl Index<Span<$item>> for Body {
            type Output = [$item];
            #[inline]
            fn index(&self, span: Span<$item>) -> &[$item] {
                &self.$pool[span.range()]
            }
        }

        impl IndexMut<Span<$item>> for Body {
            #[inline]
            fn index_mut(&mut self, span: Span<$item>) -> &mut [$item] {
                &mut self.$pool[span.range()]
            }
        }
    )*};
}

pools!(Var => params, Binding => bindings, Simple => operands, Case => cases);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_stay_small() {
        assert!(size_of::<Simple>() <= 16);
        assert!(size_of::<Binding>() <= 32);
        assert!(size_of::<Continuation>() <= 56);
    }
}
