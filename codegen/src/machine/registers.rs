//! Registers, and the conventions that use them.

/// A register, by its number in instructions. Those of floats are counted from [`Reg::FIRST_FLOAT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Reg(pub(crate) u8);

/// A bit for each register.
pub(crate) type RegSet = u64;

pub(crate) const WORDS: RegSet = Reg::FIRST_FLOAT.bit() - 1;
pub(crate) const FLOATS: RegSet = !WORDS;

impl Reg {
    pub(crate) const FIRST_FLOAT: Self = Self(32);

    pub(crate) const fn float(number: u8) -> Self {
        Self(Self::FIRST_FLOAT.0 + number)
    }

    pub(crate) fn is_float(self) -> bool {
        self >= Self::FIRST_FLOAT
    }

    /// Its number within its class.
    pub(crate) fn number(self) -> u8 {
        self.0 % Self::FIRST_FLOAT.0
    }

    /// The set that holds only this register.
    pub(crate) const fn bit(self) -> RegSet {
        1 << self.0
    }

    /// The set of so many registers, from this one on.
    pub(crate) const fn run(self, count: u8) -> RegSet {
        ((1 << count) - 1) << self.0
    }

    /// The members of a set.
    pub(crate) fn all_in(mut set: RegSet) -> impl Iterator<Item = Self> + Clone {
        std::iter::from_fn(move || {
            let reg = (set != 0).then(|| Self(set.trailing_zeros() as u8))?;
            set &= set - 1;
            Some(reg)
        })
    }
}

pub(crate) struct Registers {
    pub(crate) name: fn(Reg) -> String,
    pub(crate) ocaml: Convention,
    pub(crate) c: Convention,
    /// Those that a C function which does not allocate leaves as they were.
    pub(crate) preserved_by_c: RegSet,
    /// In the order in which frame descriptors number them.
    pub(crate) roots: &'static [Reg],
    /// For words that no register suits better: those that are seldom arguments come first.
    pub(crate) spare_order: &'static [Reg],
    /// It holds the closure of an indirect call, if that is not an argument.
    pub(crate) holder: Reg,
    /// They break a cycle of moves. That of words need only survive moves between registers.
    pub(crate) spare_word: Reg,
    pub(crate) spare_float: Reg,
}

/// Hands out the registers for a list of arguments or results.
#[derive(Clone, Copy)]
pub(crate) struct Convention {
    words: &'static [Reg],
    next_float: u8,
    floats: u8,
}

impl Convention {
    /// Floats go in the first so many of their registers.
    pub(crate) const fn new(words: &'static [Reg], floats: u8) -> Self {
        Self {
            words,
            next_float: 0,
            floats,
        }
    }

    /// How many values fit in registers, whatever their classes.
    pub(crate) fn least(&self) -> usize {
        self.words.len().min(self.floats.into())
    }

    pub(crate) fn next(&mut self, is_float: bool) -> Option<Reg> {
        if !is_float {
            return self.words.split_off_first().copied();
        }
        let reg = (self.next_float < self.floats).then_some(Reg::float(self.next_float))?;
        self.next_float += 1;
        Some(reg)
    }
}
