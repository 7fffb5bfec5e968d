//! Values, and the words that stand for them in tuples.

use std::fmt;
use std::sync::{Arc, RwLock};

use indexmap::IndexSet;

/// A value in a tuple: the bits of a number, or the index of a symbol.
pub(crate) type Word = u32;

/// There is one zero, so that equal floats have equal words.
pub(crate) fn float(value: f32) -> Word {
    (value + 0.).to_bits()
}

/// The type that a column's own is based on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A signed integer of 32 bits.
    Number,
    /// An unsigned integer of 32 bits.
    Unsigned,
    /// A float of 32 bits.
    Float,
    /// Text.
    Symbol,
}

/// A value of a column.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "they are those of `Type`")]
pub enum Value<'a> {
    Number(i32),
    Unsigned(u32),
    Float(f32),
    Symbol(&'a str),
}

impl Type {
    pub(crate) const ALL: [Self; 4] = [Self::Number, Self::Unsigned, Self::Float, Self::Symbol];

    pub(crate) fn name(self) -> &'static str {
        ["number", "unsigned", "float", "symbol"][self as usize]
    }

    /// The value that text spells, in a file of facts or in a rule.
    pub(crate) fn parse(self, text: &str) -> Option<Value<'_>> {
        let digits = text.trim();
        let integer = || match digits.split_at_checked(2) {
            Some(("0x", rest)) => i64::from_str_radix(rest, 16).ok(),
            Some(("0b", rest)) => i64::from_str_radix(rest, 2).ok(),
            _ => digits.parse().ok(),
        };
        Some(match self {
            Self::Symbol => Value::Symbol(text),
            // Bits may be written out whatever their sign.
            Self::Number if digits.starts_with("0x") || digits.starts_with("0b") => {
                Value::Number(u32::try_from(integer()?).ok()? as i32)
            }
            Self::Number => Value::Number(integer()?.try_into().ok()?),
            Self::Unsigned => Value::Unsigned(integer()?.try_into().ok()?),
            Self::Float => Value::Float(digits.parse().ok().or_else(|| Some(integer()? as f32))?),
        })
    }

    /// For a number, a word whose order is that of the values.
    pub(crate) fn ordered(self, word: Word) -> Word {
        const SIGN: Word = 1 << 31;
        match self {
            Self::Float if word & SIGN != 0 => !word,
            Self::Number | Self::Float => word ^ SIGN,
            Self::Unsigned | Self::Symbol => word,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl<'a> Value<'a> {
    /// A number's word, or else the text that needs one.
    pub(crate) fn bits(self) -> Result<Word, &'a str> {
        match self {
            Self::Number(it) => Ok(it as Word),
            Self::Unsigned(it) => Ok(it),
            Self::Float(it) => Ok(float(it)),
            Self::Symbol(text) => Err(text),
        }
    }

    pub(crate) fn ty(self) -> Type {
        match self {
            Self::Number(_) => Type::Number,
            Self::Unsigned(_) => Type::Unsigned,
            Self::Float(_) => Type::Float,
            Self::Symbol(_) => Type::Symbol,
        }
    }

    /// As a rule would write it.
    pub(crate) fn quoted(self) -> String {
        match self {
            Self::Symbol(text) => {
                let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
                format!("\"{}\"", escaped.replace('\n', r"\n").replace('\t', r"\t"))
            }
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(it) => it.fmt(f),
            Self::Unsigned(it) => it.fmt(f),
            Self::Float(it) => it.fmt(f),
            Self::Symbol(it) => it.fmt(f),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Interner(pub(crate) IndexSet<Arc<str>, hashbrown::DefaultHashBuilder>);

impl Interner {
    pub(crate) fn word(&mut self, value: Value) -> Word {
        value.bits().unwrap_or_else(|text| {
            (self.0.get_index_of(text)).unwrap_or_else(|| self.0.insert_full(text.into()).0) as Word
        })
    }

    pub(crate) fn value(&self, ty: Type, word: Word) -> Value<'_> {
        match ty {
            Type::Number => Value::Number(word as i32),
            Type::Unsigned => Value::Unsigned(word),
            Type::Float => Value::Float(f32::from_bits(word)),
            Type::Symbol => Value::Symbol(&self.0[word as usize]),
        }
    }
}

/// The given symbols have the same words in every process. Those that rules make do not, and their order is chance.
#[derive(Default)]
pub(crate) struct Symbols {
    pub(crate) given: Interner,
    made: RwLock<Interner>,
}

impl Symbols {
    pub(crate) fn new(given: Interner) -> Self {
        Self {
            given,
            made: RwLock::default(),
        }
    }

    pub(crate) fn is_made(&self, word: Word) -> bool {
        word as usize >= self.given.0.len()
    }

    pub(crate) fn text(&self, word: Word) -> Arc<str> {
        match (word as usize).checked_sub(self.given.0.len()) {
            None => self.given.0[word as usize].clone(),
            Some(index) => self.made.read().expect("no holder panics").0[index].clone(),
        }
    }

    pub(crate) fn intern(&self, text: &str) -> Word {
        let made = || {
            let known = self
                .made
                .read()
                .expect("no holder panics")
                .0
                .get_index_of(text);
            known.unwrap_or_else(|| {
                self.made
                    .write()
                    .expect("no holder panics")
                    .word(Value::Symbol(text)) as usize
            })
        };
        (self.given.0.get_index_of(text)).unwrap_or_else(|| self.given.0.len() + made()) as Word
    }

    /// Makes every symbol a given one, with the word that it had.
    pub(crate) fn settle(&mut self) {
        let made = self.made.get_mut().expect("no holder panics");
        self.given.0.extend(std::mem::take(made).0);
    }
}
