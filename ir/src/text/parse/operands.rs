//! Operands, references and locations.

use super::{Parser, Pass};
use crate::text::ParseCause;
use crate::text::lexer::{Parsed, Token};
use crate::{
    ClosureFunction, ClosureSet, CodeId, FunctionSlot, IntKind, Kind, Local, Location, LocationId,
    Name, Number, SetId, Simple, Static, StaticData, Symbol, ValueSlot,
};

impl Parser<'_> {
    pub(super) fn arguments(&mut self) -> Parsed<Vec<Simple>> {
        self.cursor.expect("(")?;
        self.list(")", Self::operand)
    }

    pub(super) fn operand(&mut self) -> Parsed<Simple> {
        match (self.cursor.token, self.cursor.text()) {
            (Token::Integer, _) => self.integer_constant(),
            (Token::Float, _) => self.float_constant(),
            (Token::String, _) => self.string_constant(),
            (Token::Punctuation, "@") => self.symbol().map(Simple::Symbol),
            (Token::Punctuation, "(") => {
                self.cursor.advance();
                self.cursor.expect(")").map(|()| Simple::UNIT)
            }
            (Token::Word, "true" | "false" | "inf" | "nan" | "poison")
                if !self.is_followed_by("#") =>
            {
                self.named_constant()
            }
            (Token::Word, "bits") if self.is_followed_by("[") => self.bits_constant(),
            (Token::Word | Token::QuotedName, _) => {
                let var = self.pass.refer(&mut self.cursor, &self.scope.vars)?;
                Ok(Simple::Var(var))
            }
            _ => Err(self.cursor.expected("an operand")),
        }
    }

    fn is_followed_by(&self, text: &str) -> bool {
        let mut ahead = self.cursor.clone();
        ahead.advance();
        ahead.is(text)
    }

    fn bits_constant(&mut self) -> Parsed<Simple> {
        self.cursor.advance();
        self.cursor.expect("[")?;
        let number = self.parameter(true)?;
        let bits = self.cursor.integer()?;
        self.cursor.expect("]")?;
        Ok(Simple::Naked(number, bits))
    }

    fn named_constant(&mut self) -> Parsed<Simple> {
        let word = self.cursor.advance();
        let bracketed = matches!(word, "nan" | "poison") && self.cursor.eat("[");
        let constant = match word {
            "nan" if bracketed => Simple::Naked(Number::Float, self.cursor.integer()?),
            "nan" => Simple::Naked(Number::Float, 0x7ff8_0000_0000_0000),
            "poison" if bracketed => Simple::Poison(self.cursor.word()?),
            "poison" => Simple::Poison(Kind::Value),
            "inf" => Simple::float(f64::INFINITY),
            _ => Simple::boolean(word == "true"),
        };
        if bracketed {
            self.cursor.expect("]")?;
        }
        Ok(constant)
    }

    /// As in OCaml, a hexadecimal constant may use the sign bit.
    fn integer_constant(&mut self) -> Parsed<Simple> {
        let text = self.cursor.text();
        let kind = match text.as_bytes().last() {
            Some(b'l') => IntKind::Int32,
            Some(b'L') => IntKind::Int64,
            Some(b'n') => IntKind::Nativeint,
            Some(b's') => IntKind::Int8,
            Some(b'S') => IntKind::Int16,
            Some(b'm') => IntKind::Untagged,
            _ => IntKind::Tagged,
        };
        let half = 1 << (kind.bits() - 1);
        let range = -half..half << u8::from(text.starts_with("0x"));
        (self.cursor).convert(|n| range.contains(&n).then(|| kind.constant(n as i64)))
    }

    fn float_constant(&mut self) -> Parsed<Simple> {
        let offset = self.cursor.offset();
        let text = self.cursor.advance();
        let digits = text.replace('_', "");
        let parsed = match digits.strip_suffix('s') {
            Some(digits) => digits.parse().map(Simple::float32),
            None => digits.parse().map(Simple::float),
        };
        parsed.map_err(|_| self.error_at(offset, ParseCause::OutOfRange(text.into())))
    }

    fn string_constant(&mut self) -> Parsed<Simple> {
        let string = Static::anonymous(self.unit, StaticData::String(self.cursor.string()?));
        Ok(match self.pass {
            Pass::Declare => Simple::UNIT,
            Pass::Build => self.program.symbols.push(string).into(),
        })
    }

    pub(in crate::text) fn symbol(&mut self) -> Parsed<Symbol> {
        self.cursor.expect("@")?;
        self.pass.refer(&mut self.cursor, &self.symbols)
    }

    pub(in crate::text) fn local(&mut self) -> Parsed<Local> {
        self.pass.refer(&mut self.cursor, &self.scope.locals)
    }

    pub(in crate::text) fn function_slot(&mut self) -> Parsed<FunctionSlot> {
        self.pass.refer(&mut self.cursor, &self.function_slots)
    }

    pub(in crate::text) fn value_slot(&mut self) -> Parsed<ValueSlot> {
        self.pass.refer(&mut self.cursor, &self.value_slots)
    }

    pub(super) fn code(&mut self) -> Parsed<CodeId> {
        self.pass.refer(&mut self.cursor, &self.codes)
    }

    pub(super) fn optional_code(&mut self) -> Parsed<Option<CodeId>> {
        (!self.cursor.eat("_")).then(|| self.code()).transpose()
    }

    pub(in crate::text) fn closure_set(&mut self) -> Parsed<SetId> {
        let mut set = ClosureSet {
            functions: self.series(Self::closure_function)?,
            values: Vec::new(),
        };
        if self.cursor.eat(";") {
            set.values = self.series(|parser| {
                if parser.pass == Pass::Declare {
                    let label = parser.cursor.clone().label::<ValueSlot>()?;
                    parser.built_value_slots.push(label);
                }
                parser.value_slot()
            })?;
        }
        Ok(self.body.sets.push(set))
    }

    /// `slot = code`, or one label for both.
    fn closure_function(&mut self) -> Parsed<ClosureFunction> {
        let start = self.cursor.clone();
        if self.pass == Pass::Declare {
            let label = start.clone().label::<FunctionSlot>()?;
            self.built_function_slots.push(label);
        }
        let slot = self.function_slot()?;
        if !self.cursor.eat("=") {
            self.cursor = start;
        }
        let code = self.optional_code()?;
        Ok(ClosureFunction { slot, code })
    }

    /// Reads `at` and a location or its label, if they are there.
    pub(super) fn at(&mut self) -> Parsed<Option<LocationId>> {
        if !self.cursor.eat_suffix("at") {
            return Ok(None);
        }
        if self.cursor.token != Token::String {
            return self.pass.refer(&mut self.cursor, &self.locations).map(Some);
        }
        let location = self.location()?;
        Ok((self.pass == Pass::Build).then(|| self.program.locations.push(location)))
    }

    pub(super) fn location(&mut self) -> Parsed<Location> {
        let file = Name::from(&self.cursor.string()?[..]);
        let (line, column) = self.position()?;
        let (mut end_line, mut end_column) = (line, column);
        if self.cursor.eat_suffix("to") {
            (end_line, end_column) = self.position()?;
        }
        let mut location = Location {
            file,
            definition: Name::default(),
            line,
            column,
            end_line,
            end_column,
            end_offset: end_column,
        };
        if self.cursor.eat_suffix("offset") {
            location.end_offset = self.cursor.integer()?;
        }
        if self.cursor.eat_suffix("in") {
            location.definition = Name::from(&self.cursor.string()?[..]);
        }
        Ok(location)
    }

    fn position(&mut self) -> Parsed<(u32, u32)> {
        let line = self.cursor.integer()?;
        self.cursor.expect(":")?;
        Ok((line, self.cursor.integer()?))
    }
}
