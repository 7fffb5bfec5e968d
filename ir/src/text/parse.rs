//! Reads `.wir` text. The same code goes over it twice: first to learn every label, with dummy ids
//! for what is referred to, and then to build the program.

mod body;
mod items;
mod operands;

use super::label::{Label, Labelled, Namespace};
use super::lexer::{Cursor, Parsed, Token};
use super::{ParseCause, ParseError, VERSION};
use crate::{
    Body, CodeId, Cont, ExternId, FunctionSlot, Kind, Local, LocationId, Place, PrimaryMap,
    Program, SecondaryMap, Slot, Symbol, UnitId, ValueSlot, Var, verify,
};

/// Reads a program from `.wir` text, without verifying it.
///
/// Text from [`print`](crate::print()) gives back the same program, ids included, except that each
/// body's sets of closures and pools are in the order of the text.
///
/// ```
/// let program = windrow_ir::parse(
///     "wir 1
///      unit Main
///      fn double(x) {
///        let y = add(x, x)
///        return y
///      }
///      init {
///        call double(21)
///        return
///      }",
/// )?;
/// assert_eq!(program.codes.len(), 2);
/// # Ok::<(), windrow_ir::ParseError>(())
/// ```
pub fn parse(text: &str) -> Result<Program, ParseError> {
    Parser::read(text).map(|parser| parser.program)
}

/// Like [`parse`], and also reports the first error that [`verify()`] finds, at its line.
pub fn parse_verified(text: &str) -> Result<Program, ParseError> {
    let parser = Parser::read(text)?;
    let Err(mut errors) = verify(&parser.program) else {
        return Ok(parser.program);
    };
    let error = errors.0.swap_remove(0);
    let found = parser.places.iter().find(|entry| entry.0 == error.place);
    let offset = found.map_or(0, |entry| entry.1);
    Err(parser.error_at(offset, ParseCause::Invalid(error.violation)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Declare,
    Build,
}

impl Pass {
    /// Reads a reference.
    fn refer<'a, K: Labelled>(
        self,
        cursor: &mut Cursor<'a>,
        names: &Namespace<'a, K>,
    ) -> Parsed<K> {
        let label = cursor.label::<K>()?;
        match self {
            Self::Declare => Ok(K::new(0)),
            Self::Build => names.resolve(cursor, &label),
        }
    }

    /// Gives the id of what `label` defines, which is `next` when it is first met.
    fn define<'a, K: Labelled>(
        self,
        cursor: &Cursor,
        names: &mut Namespace<'a, K>,
        label: &Label<'a>,
        next: K,
    ) -> Parsed<K> {
        match self {
            Self::Declare => names.define(cursor, label, next),
            Self::Build => names.resolve(cursor, label),
        }
    }
}

/// Adds an entry to a table in the first pass, and replaces it in the second.
fn store<K: Labelled, V>(table: &mut PrimaryMap<K, V>, id: K, value: V) {
    match table.get_mut(id) {
        Some(entry) => *entry = value,
        None => drop(table.push(value)),
    }
}

/// The labels of one body.
#[derive(Default)]
struct Scope<'a> {
    vars: Namespace<'a, Var>,
    conts: Namespace<'a, Cont>,
    locals: Namespace<'a, Local>,
    local_kinds: PrimaryMap<Local, Kind>,
}

pub(super) struct Parser<'a> {
    pub(super) cursor: Cursor<'a>,
    pass: Pass,
    program: Program,
    /// Where each part of the program starts in the text.
    places: Vec<(Place, usize)>,

    units: Namespace<'a, UnitId>,
    codes: Namespace<'a, CodeId>,
    symbols: Namespace<'a, Symbol>,
    externs: Namespace<'a, ExternId>,
    function_slots: Namespace<'a, FunctionSlot>,
    value_slots: Namespace<'a, ValueSlot>,
    locations: Namespace<'a, LocationId>,
    /// The slots that sets of closures hold, which need no declaration.
    built_function_slots: Vec<Label<'a>>,
    built_value_slots: Vec<Label<'a>>,
    /// For each unit still without an initialiser, where it is declared.
    awaiting_init: SecondaryMap<UnitId, Option<usize>>,
    scopes: PrimaryMap<CodeId, Scope<'a>>,

    unit: Option<UnitId>,
    /// The function being read, or else the next.
    code: CodeId,
    scope: Scope<'a>,
    body: Body,
}

impl<'a> Parser<'a> {
    fn read(text: &'a str) -> Parsed<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut parser = Self {
            cursor: Cursor::new(text),
            pass: Pass::Declare,
            program: Program::default(),
            places: Vec::new(),
            units: Namespace::default(),
            codes: Namespace::default(),
            symbols: Namespace::default(),
            externs: Namespace::default(),
            function_slots: Namespace::default(),
            value_slots: Namespace::default(),
            locations: Namespace::default(),
            built_function_slots: Vec::new(),
            built_value_slots: Vec::new(),
            awaiting_init: SecondaryMap::new(),
            scopes: PrimaryMap::new(),
            unit: None,
            code: CodeId::from_u32(0),
            scope: Scope::default(),
            body: Body::default(),
        };
        parser.file()?;
        parser.declare_built_slots()?;
        parser.cursor = Cursor::new(text);
        parser.pass = Pass::Build;
        parser.file()?;
        Ok(parser)
    }

    fn file(&mut self) -> Parsed {
        (self.unit, self.code) = (None, CodeId::from_u32(0));
        if !self.cursor.eat("wir") {
            return Err(self.error_at(self.cursor.offset(), ParseCause::NoHeader));
        }
        let offset = self.cursor.offset();
        match self.cursor.integer()? {
            VERSION => {}
            other => return Err(self.error_at(offset, ParseCause::Version(other))),
        }
        while self.cursor.token != Token::End {
            self.item()?;
        }
        match self.awaiting_init.values().find_map(|&offset| offset) {
            Some(offset) => Err(self.error_at(offset, ParseCause::NoInit)),
            None => Ok(()),
        }
    }

    fn declare_built_slots(&mut self) -> Parsed {
        for label in &self.built_function_slots {
            if self.function_slots.get(label).is_none() {
                let id = self.program.function_slots.push(label.name());
                self.function_slots.define(&self.cursor, label, id)?;
            }
        }
        for label in &self.built_value_slots {
            if self.value_slots.get(label).is_none() {
                let (name, kind) = (label.name(), Kind::Value);
                let id = self.program.value_slots.push(Slot { name, kind });
                self.value_slots.define(&self.cursor, label, id)?;
            }
        }
        Ok(())
    }

    fn error_at(&self, offset: usize, cause: ParseCause) -> ParseError {
        self.cursor.error_at(offset, cause)
    }

    fn mark(&mut self, place: Place, offset: usize) {
        if self.pass == Pass::Build {
            self.places.push((place, offset));
        }
    }

    /// Reads items between commas, up to and with `close`.
    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.cursor.eat(close) {
            items.push(item(self)?);
            if !self.cursor.eat(",") && !self.cursor.is(close) {
                return Err(self.cursor.expected(format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// Reads one or more items between commas.
    fn series<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.cursor.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Reads `: kind`, if it is there.
    fn annotation(&mut self) -> Parsed<Option<Kind>> {
        self.cursor.eat(":").then(|| self.cursor.word()).transpose()
    }
}
