//! Lists the primitives, for tests that must leave none out.

use super::words::Word;
use crate::{EntityRef, FunctionSlot, Local, SetId, Symbol, ValueSlot};

/// The values that a primitive's parameter takes in the list, and their spellings.
pub(super) trait Sample: Sized {
    fn samples() -> Vec<(Self, &'static str)>;
}

impl<W: Word> Sample for W {
    fn samples() -> Vec<(Self, &'static str)> {
        let words = W::WORDS.iter();
        words
            .filter_map(|&word| Some((W::from_word(word)?, word)))
            .collect()
    }
}

macro_rules! samples {
    ($($type:ty => $($value:expr, $text:literal),+;)*) => {$(
        impl Sample for $type {
            fn samples() -> Vec<(Self, &'static str)> {
                vec![$(($value, $text)),+]
            }
        }
    )*};
}

samples! {
    u8 => 0, "0", 2, "2";
    u32 => 1, "1", 2, "2";
    Symbol => Self::new(0), "@global";
    Local => Self::new(0), "cell";
    FunctionSlot => Self::new(0), "member";
    ValueSlot => Self::new(0), "held";
    SetId => Self::new(0), "member; held";
}

/// Picks one combination of parameters, as the digits of its number.
pub(super) struct Picker {
    rest: usize,
    spellings: Vec<&'static str>,
}

impl Picker {
    pub(super) fn pick<S: Sample>(&mut self) -> S {
        let mut samples = S::samples();
        let count = samples.len();
        let (value, spelling) = samples.swap_remove(self.rest % count);
        self.rest /= count;
        self.spellings.push(spelling);
        value
    }
}

/// Every primitive that `make` gives, with its spelling.
pub(super) fn row<P>(name: &str, make: fn(&mut Picker) -> P) -> Vec<(P, String)> {
    let entry = |number| {
        let mut picker = Picker {
            rest: number,
            spellings: Vec::new(),
        };
        let prim = make(&mut picker);
        let spelling = match picker.spellings.join(", ") {
            list if list.is_empty() => name.to_owned(),
            list => format!("{name}[{list}]"),
        };
        (picker.rest == 0).then_some((prim, spelling))
    };
    (0..).map_while(entry).collect()
}
