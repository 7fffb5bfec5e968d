//! How often each transformation was applied.

use std::ops::{AddAssign, Index};

macro_rules! transformations {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// A kind of change to a program.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Transformation {
            $($(#[$doc])* $name,)*
        }

        impl Transformation {
            /// All of them.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

transformations! {
    /// A functor application got its own copy of the functor's code.
    InstantiatedFunctor,
    /// A block or closure became static data.
    LiftedConstant,
    /// A constant was replaced by an equal one.
    SharedConstant,
    /// A captured top-level value moved to a global.
    LiftedGlobal,
    /// A closure lost a slot.
    RemovedSlot,
    /// An unused binding went.
    RemovedBinding,
    /// An unused parameter or result went.
    RemovedParameter,
    /// A primitive's result was known.
    Folded,
    /// A primitive's result had been computed before.
    CommonSubexpression,
    /// A switch became a jump.
    PrunedBranch,
    /// An indirect call became direct.
    DirectCall,
    /// A partial application became a closure.
    PartialApplication,
    /// A call was replaced by the function's body.
    Inlined,
    /// A function was copied for some known arguments.
    Specialised,
    /// A tail call became a loop.
    Looped,
    /// A continuation's parameter always had one value.
    ParameterAlias,
    /// A jump went straight to the arm that its arguments select.
    SpecialisedContinuation,
    /// An exception handler became an ordinary continuation.
    DemotedHandler,
    /// A local mutable block became variables.
    UnboxedMutable,
    /// A number is passed without its box.
    UnboxedNumber,
    /// A block or closure is passed as its fields.
    UnboxedAllocation,
    /// A block lost some fields.
    ShrunkBlock,
    /// A primitive learnt the kind or immutability of what it touches.
    RefinedPrimitive,
    /// A call of the runtime got an inline path.
    FastPath,
    /// A function was simplified again.
    Resimplified,
    /// No value could lead to an arm, so it went.
    RemovedArm,
    /// A loop computes a value on its first turn only.
    HoistedInvariant,
    /// A loop checks an index once, for all its turns.
    RemovedBoundsCheck,
    /// A call was replaced by the part of the function that its arguments select.
    Unfolded,
    /// An indirect call tests for one closure first.
    GuessedCall,
    /// Each turn of a short loop was written out.
    Unrolled,
}

/// How often each transformation was applied: `counts[Transformation::Inlined]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts([usize; Transformation::ALL.len()]);

impl Counts {
    #[inline]
    pub(crate) fn note(&mut self, transformation: Transformation) {
        self.add(transformation, 1);
    }

    #[inline]
    pub(crate) fn add(&mut self, transformation: Transformation, times: usize) {
        self.0[transformation as usize] += times;
    }
}

impl Index<Transformation> for Counts {
    type Output = usize;

    fn index(&self, transformation: Transformation) -> &usize {
        &self.0[transformation as usize]
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        (self.0.iter_mut().zip(other.0)).for_each(|(sum, count)| *sum += count);
    }
}
