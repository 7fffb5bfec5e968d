//! Labels, by which the text refers to things: `name`, `name#7`, or an id such as `v7`.

use std::borrow::Cow;
use std::fmt::{self, Write};

use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;

use super::ParseCause;
use super::lexer::{Cursor, Parsed, Token, is_word, quote};
use crate::{
    CodeId, Cont, EntityRef, ExternId, FunctionSlot, Local, LocationId, Name, Symbol, UnitId,
    ValueSlot, Var,
};

/// An id that has labels.
pub(super) trait Labelled: EntityRef + fmt::Display {
    /// What the id displays before its number. Such a label stands for no name.
    const PREFIX: &str;
    const WHAT: &str;
}

macro_rules! labelled {
    ($($id:ty, $prefix:literal, $what:literal;)*) => {$(
        impl Labelled for $id {
            const PREFIX: &str = $prefix;
            const WHAT: &str = $what;
        }
    )*};
}

labelled! {
    Var, "v", "variable";
    Cont, "k", "continuation";
    Local, "local", "local";
    CodeId, "code", "function";
    Symbol, "symbol", "static";
    ExternId, "extern", "C function";
    UnitId, "unit", "unit";
    FunctionSlot, "function", "function slot";
    ValueSlot, "slot", "value slot";
    LocationId, "location", "location";
}

fn bare_number<K: Labelled>(word: &[u8]) -> Option<u32> {
    let digits = word.strip_prefix(K::PREFIX.as_bytes())?;
    str::from_utf8(digits).ok()?.parse().ok()
}

/// Appends a label, with the id's number if the name alone is `ambiguous`.
pub(super) fn write<K: Labelled>(out: &mut String, id: K, name: Option<&Name>, ambiguous: bool) {
    let name = name.map_or(&[][..], Name::as_bytes);
    if name.is_empty() {
        let _ = write!(out, "{id}");
        return;
    }
    if is_word(name) && name != b"_" && bare_number::<K>(name).is_none() {
        out.extend(name.iter().copied().map(char::from));
    } else {
        quote(out, '`', name);
    }
    if ambiguous {
        let _ = write!(out, "#{}", id.index());
    }
}

type Key<'a> = (Cow<'a, [u8]>, Option<u32>);

/// A label as it was read.
#[derive(Clone)]
pub(super) struct Label<'a> {
    key: Key<'a>,
    pub(super) offset: usize,
}

impl Label<'_> {
    pub(super) fn name(&self) -> Name {
        Name::from(&*self.key.0)
    }

    pub(super) fn has_name(&self) -> bool {
        !self.key.0.is_empty()
    }

    fn text<K: Labelled>(&self) -> String {
        match self.key.1 {
            Some(number) if self.has_name() => format!("{}#{number}", self.name()),
            Some(number) => format!("{}{number}", K::PREFIX),
            None => self.name().to_string(),
        }
    }
}

impl<'a> Cursor<'a> {
    pub(super) fn label<K: Labelled>(&mut self) -> Parsed<Label<'a>> {
        let offset = self.offset();
        let (name, bare) = match self.token {
            Token::Word if !self.is("_") => {
                let word = self.advance().as_bytes();
                (Cow::Borrowed(word), bare_number::<K>(word))
            }
            Token::QuotedName => (Cow::Owned(self.unquote()?), None),
            _ => return Err(self.expected(format!("a {}", K::WHAT))),
        };
        let key = match bare {
            _ if self.eat("#") => (name, Some(self.integer()?)),
            Some(_) => (Cow::default(), bare),
            None => (name, None),
        };
        Ok(Label { key, offset })
    }
}

/// The labels of one sort of thing. They lie in the order of the text, as most uses are near.
pub(super) struct Namespace<'a, K>(IndexMap<Key<'a>, K, DefaultHashBuilder>);

impl<K> Default for Namespace<'_, K> {
    fn default() -> Self {
        Self(IndexMap::default())
    }
}

impl<'a, K: Labelled> Namespace<'a, K> {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn get(&self, label: &Label<'a>) -> Option<K> {
        self.0.get(&label.key).copied()
    }

    pub(super) fn define(&mut self, cursor: &Cursor, label: &Label<'a>, id: K) -> Parsed<K> {
        if self.0.insert(label.key.clone(), id).is_some() {
            let cause = ParseCause::Redefined(K::WHAT, label.text::<K>());
            return Err(cursor.error_at(label.offset, cause));
        }
        Ok(id)
    }

    pub(super) fn resolve(&self, cursor: &Cursor, label: &Label<'a>) -> Parsed<K> {
        self.get(label).ok_or_else(|| {
            let cause = ParseCause::Undefined(K::WHAT, label.text::<K>());
            cursor.error_at(label.offset, cause)
        })
    }

    /// Gives ids from `first` on. If every label has a number they follow those, so that a printed
    /// body keeps its ids.
    pub(super) fn renumber(&mut self, first: usize) {
        let all_numbered = self.0.keys().all(|key| key.1.is_some());
        let mut entries: Vec<_> = self.0.iter_mut().collect();
        entries.sort_unstable_by_key(|(key, id)| (key.1.filter(|_| all_numbered), id.index()));
        for (index, (_, id)) in entries.into_iter().enumerate() {
            *id = K::new(first + index);
        }
    }
}
