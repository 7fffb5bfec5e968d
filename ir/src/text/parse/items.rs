//! Top-level declarations other than functions.

use super::{Parser, store};
use crate::text::lexer::{Parsed, Token};
use crate::{
    ArgumentUse, CodeId, Extern, ExternId, FunctionSlot, Linkage, LocationId, Offset, Place,
    PredefinedException, Simple, Slot, SlotId, SlotLink, Static, StaticData, Symbol, Unit, UnitId,
    ValueSlot,
};

impl Parser<'_> {
    pub(super) fn item(&mut self) -> Parsed {
        let read: fn(&mut Self) -> Parsed = match self.cursor.text() {
            "unit" => Self::unit_declaration,
            "in" => Self::enter_unit,
            "fn" => Self::function,
            "init" => return self.initialiser(),
            "static" => |parser| parser.static_definition(false),
            "export" => |parser| match parser.cursor.is("@") {
                true => parser.static_definition(true),
                false => parser.shared_slot(Linkage::Exported),
            },
            "import" => |parser| parser.shared_slot(Linkage::Imported),
            "extern" => Self::extern_declaration,
            "function_slot" => |parser| parser.function_slot_declaration(Linkage::Private),
            "value_slot" => |parser| parser.value_slot_declaration(Linkage::Private),
            "location" => Self::location_declaration,
            _ => {
                let expected = "a declaration such as `unit`, `fn`, `init`, `static` or `extern`";
                return Err(self.cursor.expected(expected));
            }
        };
        self.cursor.advance();
        read(self)
    }

    fn unit_declaration(&mut self) -> Parsed {
        let label = self.cursor.label::<UnitId>()?;
        let next = self.program.units.next_key();
        let id = (self.pass).define(&self.cursor, &mut self.units, &label, next)?;
        let init = if self.cursor.eat("=") {
            self.code()?
        } else {
            self.awaiting_init[id] = Some(label.offset);
            CodeId::from_u32(0)
        };
        let name = label.name();
        store(&mut self.program.units, id, Unit { name, init });
        self.mark(Place::Unit(id), label.offset);
        self.unit = Some(id);
        Ok(())
    }

    fn enter_unit(&mut self) -> Parsed {
        self.unit = None;
        if !self.cursor.eat("_") {
            let label = self.cursor.label::<UnitId>()?;
            self.unit = Some(self.units.resolve(&self.cursor, &label)?);
        }
        Ok(())
    }

    fn static_definition(&mut self, exported: bool) -> Parsed {
        self.cursor.expect("@")?;
        let label = self.cursor.label::<Symbol>()?;
        let next = self.program.symbols.next_key();
        let id = (self.pass).define(&self.cursor, &mut self.symbols, &label, next)?;
        self.cursor.expect("=")?;
        let symbol = Static {
            name: label.name(),
            unit: self.unit,
            exported,
            data: self.static_data()?,
        };
        store(&mut self.program.symbols, id, symbol);
        self.mark(Place::Symbol(id), label.offset);
        Ok(())
    }

    fn static_data(&mut self) -> Parsed<StaticData> {
        Ok(if self.cursor.token == Token::String {
            StaticData::String(self.cursor.string()?)
        } else if self.cursor.eat("block") {
            self.cursor.expect("[")?;
            let (tag, mutability) = (self.parameter(true)?, self.parameter(true)?);
            self.cursor.expect("]")?;
            StaticData::Block(tag, mutability, self.arguments()?)
        } else if self.cursor.eat("box") {
            self.cursor.expect("(")?;
            let start = self.cursor.clone();
            let Simple::Naked(number, bits) = self.operand()? else {
                return Err(start.expected("an unboxed number such as 1.0, 1l, 1L or 1n"));
            };
            self.cursor.expect(")")?;
            StaticData::Boxed(number, bits)
        } else if self.cursor.eat("closure") {
            StaticData::Closure(self.optional_code()?)
        } else if self.cursor.eat("exception") {
            let mut all = PredefinedException::ALL.into_iter();
            let found = all.find(|exception| self.cursor.eat(exception.name()));
            let missing = || self.cursor.expected("a predefined exception");
            StaticData::Exception(found.ok_or_else(missing)?)
        } else if self.cursor.eat("global") {
            StaticData::Global
        } else if self.cursor.eat("import") {
            StaticData::ImportedGlobal
        } else {
            let expected = "a string, `block`, `box`, `closure`, `exception`, `global` or `import`";
            return Err(self.cursor.expected(expected));
        })
    }

    fn extern_declaration(&mut self) -> Parsed {
        let label = self.cursor.label::<ExternId>()?;
        let next = self.program.externs.next_key();
        let id = (self.pass).define(&self.cursor, &mut self.externs, &label, next)?;
        let mut function = Extern::unknown(label.name(), 0);
        self.cursor.expect("(")?;
        function.params = self.list(")", |parser| {
            let kind = parser.cursor.word()?;
            let usage = parser.cursor.eat_word();
            Ok((kind, usage.unwrap_or(ArgumentUse::Escapes)))
        })?;
        if self.cursor.eat("->") {
            function.result = self.cursor.word()?;
        }
        while self.cursor.continues() {
            if self.cursor.eat("gives") {
                function.outcome = self.cursor.word()?;
            } else if self.cursor.eat("removable") {
                function.removable = true;
            } else if let Some(convention) = self.cursor.eat_word() {
                function.convention = convention;
            } else {
                let expected = "`gives`, `noalloc`, `argument_array` or `removable`";
                return Err(self.cursor.expected(expected));
            }
        }
        store(&mut self.program.externs, id, function);
        self.mark(Place::Extern(id), label.offset);
        Ok(())
    }

    fn shared_slot(&mut self, linkage: Linkage) -> Parsed {
        if self.cursor.eat("function_slot") {
            self.function_slot_declaration(linkage)
        } else if self.cursor.eat("value_slot") {
            self.value_slot_declaration(linkage)
        } else {
            Err(self.cursor.expected(match linkage {
                Linkage::Exported => "`@`, `function_slot` or `value_slot`",
                _ => "`function_slot` or `value_slot`",
            }))
        }
    }

    /// Reads `offset START size WORDS` or `dead`, if either is there.
    fn slot_link(&mut self, slot: SlotId, linkage: Linkage, position: usize) -> Parsed {
        let offset = if self.cursor.eat("offset") {
            let start = self.cursor.integer()?;
            self.cursor.expect("size")?;
            let words = self.cursor.integer()?;
            Some(Offset::Live { start, words })
        } else {
            self.cursor.eat("dead").then_some(Offset::Dead)
        };
        let link = SlotLink { linkage, offset };
        if link != SlotLink::default() {
            self.program.slot_links.insert(slot, link);
            self.mark(Place::Slot(slot), position);
        }
        Ok(())
    }

    fn function_slot_declaration(&mut self, linkage: Linkage) -> Parsed {
        let label = self.cursor.label::<FunctionSlot>()?;
        let next = self.program.function_slots.next_key();
        let id = (self.pass).define(&self.cursor, &mut self.function_slots, &label, next)?;
        store(&mut self.program.function_slots, id, label.name());
        self.slot_link(SlotId::Function(id), linkage, label.offset)
    }

    fn value_slot_declaration(&mut self, linkage: Linkage) -> Parsed {
        let label = self.cursor.label::<ValueSlot>()?;
        let next = self.program.value_slots.next_key();
        let id = (self.pass).define(&self.cursor, &mut self.value_slots, &label, next)?;
        let (name, kind) = (label.name(), self.annotation()?.unwrap_or_default());
        store(&mut self.program.value_slots, id, Slot { name, kind });
        self.slot_link(SlotId::Value(id), linkage, label.offset)
    }

    fn location_declaration(&mut self) -> Parsed {
        let label = self.cursor.label::<LocationId>()?;
        let next = self.program.locations.next_key();
        let id = (self.pass).define(&self.cursor, &mut self.locations, &label, next)?;
        self.cursor.expect("=")?;
        let location = self.location()?;
        store(&mut self.program.locations, id, location);
        Ok(())
    }
}
