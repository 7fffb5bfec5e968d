//! Prints programs. It looks every id up with care, since broken programs are printed to debug them.

mod body;

use std::fmt::{Display, Write};

use hashbrown::HashSet;
use rayon::prelude::*;

use super::VERSION;
use super::label::{self, Labelled};
use super::lexer::quote;
use super::words::Word;
use crate::{
    Body, CodeId, EntityRef, Extern, ExternId, FunctionSlot, Kind, Linkage, Location, Name, Number,
    Offset, Outcome, Program, Simple, SlotId, Static, StaticData, Symbol, UnitId, ValueSlot,
};

/// The program as `.wir` text, which [`parse`](crate::parse) reads back. Any program can be
/// printed, even one that fails [`verify`](crate::verify).
pub fn print(program: &Program) -> String {
    let repeated = Repeated::new(program);
    let functions: Vec<String> = (0..program.codes.len())
        .into_par_iter()
        .map(|index| function(program, Some(&repeated), CodeId::new(index)))
        .collect();

    let no_body = Body::default();
    let mut printer = Printer::new(program, Some(&repeated), &no_body);
    printer.show(format_args!("wir {VERSION}\n"));
    printer.section(program.externs.iter(), Printer::extern_declaration);
    printer.section(program.units.iter(), |printer, (id, unit)| {
        printer.put("unit ");
        printer.unit(id);
        printer.put(" = ");
        printer.code(unit.init);
        printer.current_unit = Some(id);
    });
    printer.section(program.symbols.iter(), Printer::static_definition);
    for (code, text) in program.codes.values().zip(functions) {
        printer.put("\n");
        printer.enter_unit(Some(code.unit));
        printer.put(&text);
    }
    printer.section(program.function_slots.keys(), |printer, slot| {
        printer.linkage(SlotId::Function(slot));
        printer.put("function_slot ");
        printer.function_slot(slot);
        printer.offset(SlotId::Function(slot));
    });
    printer.section(program.value_slots.iter(), |printer, (id, slot)| {
        printer.linkage(SlotId::Value(id));
        printer.put("value_slot ");
        printer.value_slot(id);
        printer.annotation(slot.kind);
        printer.offset(SlotId::Value(id));
    });
    printer.section(program.locations.iter(), |printer, (id, location)| {
        printer.show(format_args!("location {id} = "));
        printer.location(location);
    });
    printer.out
}

/// One function as [`print`] shows it, but with its id after every name.
pub fn print_code(program: &Program, code: CodeId) -> String {
    function(program, None, code)
}

fn function(program: &Program, repeated: Option<&Repeated>, id: CodeId) -> String {
    let Some(code) = program.codes.get(id) else {
        return format!("// {id} does not exist\n");
    };
    let mut printer = Printer::new(program, repeated, &code.body);
    printer.function(id, code);
    printer.out
}

/// The names that two things of one sort share.
struct Repeated<'a>(HashSet<(&'static str, &'a Name)>);

impl<'a> Repeated<'a> {
    fn new(program: &'a Program) -> Self {
        let mut repeated = Self(HashSet::new());
        repeated.add::<UnitId>(program.units.values().map(|unit| &unit.name));
        repeated.add::<CodeId>(program.codes.values().map(|code| &code.name));
        repeated.add::<Symbol>(program.symbols.values().map(|symbol| &symbol.name));
        repeated.add::<ExternId>(program.externs.values().map(|function| &function.name));
        repeated.add::<FunctionSlot>(program.function_slots.values());
        repeated.add::<ValueSlot>(program.value_slots.values().map(|slot| &slot.name));
        repeated
    }

    fn add<K: Labelled>(&mut self, names: impl Iterator<Item = &'a Name>) {
        let mut seen = HashSet::new();
        let again = names.filter(|&name| !seen.insert(name));
        self.0.extend(again.map(|name| (K::PREFIX, name)));
    }
}

pub(super) struct Printer<'a> {
    program: &'a Program,
    /// Without it, every name counts as repeated.
    repeated: Option<&'a Repeated<'a>>,
    body: &'a Body,
    current_unit: Option<UnitId>,
    out: String,
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program, repeated: Option<&'a Repeated>, body: &'a Body) -> Self {
        Self {
            program,
            repeated,
            body,
            current_unit: None,
            out: String::new(),
        }
    }

    pub(super) fn put(&mut self, text: &str) {
        self.out.push_str(text);
    }

    pub(super) fn show(&mut self, item: impl Display) {
        let _ = write!(self.out, "{item}");
    }

    pub(super) fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            self.put(if index == 0 { "" } else { ", " });
            print(self, item);
        }
    }

    fn section<T>(&mut self, items: impl Iterator<Item = T>, print: impl Fn(&mut Self, T)) {
        for (index, item) in items.enumerate() {
            self.put(if index == 0 { "\n" } else { "" });
            print(self, item);
            self.put("\n");
        }
    }

    fn attribute<W: Word>(&mut self, word: W) {
        if W::DEFAULT != Some(word) {
            self.put(" ");
            self.put(word.word());
        }
    }

    fn annotation(&mut self, kind: Kind) {
        if kind != Kind::Value {
            self.show(format_args!(": {kind}"));
        }
    }

    fn linkage(&mut self, slot: SlotId) {
        match self.program.slot_links.get(&slot).map(|link| link.linkage) {
            Some(Linkage::Exported) => self.put("export "),
            Some(Linkage::Imported) => self.put("import "),
            Some(Linkage::Private) | None => {}
        }
    }

    fn offset(&mut self, slot: SlotId) {
        match self
            .program
            .slot_links
            .get(&slot)
            .and_then(|link| link.offset)
        {
            Some(Offset::Live { start, words }) => {
                self.show(format_args!(" offset {start} size {words}"))
            }
            Some(Offset::Dead) => self.put(" dead"),
            None => {}
        }
    }

    fn label<K: Labelled>(&mut self, id: K, name: Option<&Name>) {
        let ambiguous = (self.repeated.zip(name))
            .is_none_or(|(repeated, name)| repeated.0.contains(&(K::PREFIX, name)));
        label::write(&mut self.out, id, name, ambiguous);
    }

    fn unit(&mut self, id: UnitId) {
        self.label(id, self.program.units.get(id).map(|unit| &unit.name));
    }

    fn code(&mut self, id: CodeId) {
        self.label(id, self.program.codes.get(id).map(|code| &code.name));
    }

    fn optional_code(&mut self, code: Option<CodeId>) {
        match code {
            Some(code) => self.code(code),
            None => self.put("_"),
        }
    }

    fn c_function(&mut self, id: ExternId) {
        self.label(id, self.program.externs.get(id).map(|c| &c.name));
    }

    pub(super) fn symbol(&mut self, id: Symbol) {
        self.put("@");
        self.label(id, self.program.symbols.get(id).map(|data| &data.name));
    }

    pub(super) fn function_slot(&mut self, id: FunctionSlot) {
        self.label(id, self.program.function_slots.get(id));
    }

    pub(super) fn value_slot(&mut self, id: ValueSlot) {
        self.label(id, self.program.value_slots.get(id).map(|slot| &slot.name));
    }

    fn operand(&mut self, operand: Simple) {
        match operand {
            Simple::Var(var) => label::write(&mut self.out, var, self.body.var_name(var), true),
            Simple::Symbol(symbol) => self.symbol(symbol),
            Simple::Int(n) => self.show(n),
            Simple::Naked(Number::Float, bits) => match f64::from_bits(bits) {
                x if x.is_nan() => self.show(format_args!("nan[{bits:#x}]")),
                x => self.show(format_args!("{x:?}")),
            },
            Simple::Naked(Number::Int32, bits) => self.show(format_args!("{}l", bits as i64)),
            Simple::Naked(Number::Int64, bits) => self.show(format_args!("{}L", bits as i64)),
            Simple::Naked(Number::Nativeint, bits) => self.show(format_args!("{}n", bits as i64)),
            Simple::Naked(Number::Int8, bits) => self.show(format_args!("{}s", bits as i64)),
            Simple::Naked(Number::Int16, bits) => self.show(format_args!("{}S", bits as i64)),
            Simple::Naked(Number::Untagged, bits) => self.show(format_args!("{}m", bits as i64)),
            Simple::Naked(number, bits) => match f32::from_bits(bits as u32) {
                x if number == Number::Float32 && x.is_finite() => {
                    self.show(format_args!("{x:?}s"))
                }
                _ => self.show(format_args!("bits[{}, {bits:#x}]", Kind::Naked(number))),
            },
            Simple::Poison(Kind::Value) => self.put("poison"),
            Simple::Poison(kind) => self.show(format_args!("poison[{kind}]")),
        }
    }

    fn arguments(&mut self, operands: &[Simple]) {
        self.put("(");
        self.list(operands.iter().copied(), Self::operand);
        self.put(")");
    }

    fn enter_unit(&mut self, unit: Option<UnitId>) {
        if std::mem::replace(&mut self.current_unit, unit) != unit {
            self.put("in ");
            match unit {
                Some(unit) => self.unit(unit),
                None => self.put("_"),
            }
            self.put("\n");
        }
    }

    fn extern_declaration(&mut self, (id, function): (ExternId, &Extern)) {
        self.put("extern ");
        self.c_function(id);
        self.put("(");
        self.list(&function.params, |printer, &(kind, usage)| {
            printer.show(kind);
            printer.attribute(usage);
        });
        self.put(")");
        if function.result != Kind::Value {
            self.show(format_args!(" -> {}", function.result));
        }
        if function.outcome != Outcome::Unknown {
            self.put(" gives");
            self.attribute(function.outcome);
        }
        self.attribute(function.convention);
        self.put(if function.removable { " removable" } else { "" });
    }

    fn static_definition(&mut self, (id, symbol): (Symbol, &Static)) {
        self.enter_unit(symbol.unit);
        self.put(if symbol.exported {
            "export "
        } else {
            "static "
        });
        self.symbol(id);
        self.put(" = ");
        match &symbol.data {
            StaticData::Block(tag, mutability, fields) => {
                self.put("block");
                self.parameters(&[tag, mutability]);
                self.arguments(fields);
            }
            StaticData::String(bytes) => quote(&mut self.out, '"', bytes),
            &StaticData::Boxed(number, bits) => {
                self.put("box");
                self.arguments(&[Simple::Naked(number, bits)]);
            }
            StaticData::Closure(code) => {
                self.put("closure ");
                self.optional_code(*code);
            }
            StaticData::Exception(exception) => {
                self.put("exception ");
                self.put(exception.name());
            }
            StaticData::Global => self.put("global"),
            StaticData::ImportedGlobal => self.put("import"),
        }
    }

    fn location(&mut self, location: &Location) {
        let Location {
            file,
            definition,
            line,
            column,
            end_line,
            end_column,
            end_offset,
        } = location;
        quote(&mut self.out, '"', file.as_bytes());
        self.show(format_args!(" {line}:{column} to {end_line}:{end_column}"));
        if end_offset != end_column {
            self.show(format_args!(" offset {end_offset}"));
        }
        if !definition.is_empty() {
            self.put(" in ");
            quote(&mut self.out, '"', definition.as_bytes());
        }
    }
}
