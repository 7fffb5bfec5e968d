//! Turns a file's globals into symbols, each when the code first names it.

use hashbrown::HashMap;
use windrow_ir::{
    IntKind, Mutability, Name, Number, PredefinedException, PrimaryMap, Simple, Static, StaticData,
    Symbol, UnitId, tag,
};

use crate::Damage;
use crate::heap::{Heap, Value, View};

/// What one of the numbers in GETGLOBAL and SETGLOBAL stands for.
#[derive(Clone, Debug)]
pub(crate) enum Global {
    /// A constant, as it is at run time.
    Constant(Value),
    /// A constant, as the compiler's syntax tree for it.
    Literal(Value),
    Exception(PredefinedException),
    /// A compilation unit's block.
    Unit(Name),
}

impl Global {
    pub(crate) fn unit(name: &[u8]) -> Result<Self, Damage> {
        if name.is_empty() {
            Err(Damage::Shape)
        } else {
            Ok(Self::Unit(name.into()))
        }
    }
}

pub(crate) fn predefined_exception(name: &[u8]) -> Option<PredefinedException> {
    PredefinedException::ALL
        .into_iter()
        .find(|exception| exception.name().as_bytes() == name)
}

/// A program's static data, as it grows.
pub(crate) struct Constants<'a> {
    heap: &'a Heap<'a>,
    pub(crate) symbols: PrimaryMap<Symbol, Static>,
    objects: HashMap<Value, Symbol>,
    /// Atoms and predefined exceptions, of which the runtime has one each.
    unique: HashMap<StaticData, Symbol>,
    /// Blocks that have a symbol, and these fields still to convert.
    unfilled: Vec<(Symbol, Vec<Value>)>,
}

impl<'a> Constants<'a> {
    pub(crate) fn new(heap: &'a Heap<'a>) -> Self {
        Self {
            heap,
            symbols: PrimaryMap::new(),
            objects: HashMap::new(),
            unique: HashMap::new(),
            unfilled: Vec::new(),
        }
    }

    fn unique(&mut self, data: StaticData) -> Symbol {
        let symbols = &mut self.symbols;
        let add = |data: &StaticData| symbols.push(Static::anonymous(None, data.clone()));
        *self.unique.entry(data).or_insert_with_key(add)
    }

    pub(crate) fn atom(&mut self, tag: u8) -> Symbol {
        self.unique(StaticData::Block(tag, Mutability::Immutable, Vec::new()))
    }

    pub(crate) fn exception(&mut self, exception: PredefinedException) -> Symbol {
        self.unique(StaticData::Exception(exception))
    }

    /// `Invalid_argument "index out of bounds"`.
    pub(crate) fn out_of_bounds(&mut self) -> Symbol {
        let constructor = self.exception(PredefinedException::InvalidArgument);
        let message = self.string(b"index out of bounds");
        self.record(&[constructor.into(), message.into()])
    }

    pub(crate) fn string(&mut self, text: &[u8]) -> Symbol {
        self.unique(StaticData::String(text.to_vec()))
    }

    fn record(&mut self, fields: &[Simple]) -> Symbol {
        self.unique(StaticData::Block(0, Mutability::Immutable, fields.to_vec()))
    }

    /// A table of symbols with no entry.
    fn empty_symbols(&mut self) -> Simple {
        self.record(&[Simple::Int(0), Simple::UNIT]).into()
    }

    /// The sections of a program with no units and no primitives, as a list by name.
    pub(crate) fn empty_section_list(&mut self) -> Symbol {
        let [symb, prim, empty] = [&b"SYMB"[..], b"PRIM", b""].map(|text| self.string(text).into());
        let symbols = self.empty_symbols();
        let [first, second] =
            [[symb, symbols], [prim, empty]].map(|pair| self.record(&pair).into());
        let rest = self.record(&[second, Simple::UNIT]).into();
        self.record(&[first, rest])
    }

    /// The same as the record of OCaml 5.2 and later.
    pub(crate) fn empty_section_record(&mut self) -> Symbol {
        let symbols = self.empty_symbols();
        self.record(&[symbols, Simple::UNIT, Simple::UNIT, Simple::UNIT])
    }

    /// The operand for a global that `unit` is the first to name. A unit's is imported until its
    /// definition is met.
    pub(crate) fn global(&mut self, global: &Global, unit: UnitId) -> Result<Simple, Damage> {
        let (root, convert): (_, fn(&mut Self, _, _) -> _) = match *global {
            Global::Constant(value) => (value, Self::value),
            Global::Literal(value) => (value, Self::literal),
            Global::Exception(exception) => return Ok(self.exception(exception).into()),
            Global::Unit(ref name) => {
                let nameless = Static::anonymous(None, StaticData::ImportedGlobal);
                return Ok(self
                    .symbols
                    .push(Static {
                        name: name.clone(),
                        ..nameless
                    })
                    .into());
            }
        };
        let operand = convert(self, root, unit)?;
        while let Some((symbol, values)) = self.unfilled.pop() {
            let converted = values.into_iter().map(|value| convert(self, value, unit));
            let converted = converted.collect::<Result<_, _>>()?;
            if let StaticData::Block(_, _, fields) = &mut self.symbols[symbol].data {
                *fields = converted;
            }
        }
        Ok(operand)
    }

    fn define(&mut self, value: Value, unit: UnitId, data: StaticData) -> Symbol {
        let symbol = self.symbols.push(Static::anonymous(Some(unit), data));
        self.objects.insert(value, symbol);
        symbol
    }

    fn block(
        &mut self,
        value: Value,
        unit: UnitId,
        tag: u8,
        fields: Vec<Value>,
    ) -> Result<Simple, Damage> {
        if fields.is_empty() {
            return Ok(self.atom(tag).into());
        }
        if matches!(tag, tag::CLOSURE | tag::INFIX | tag::STRING..) {
            return Err(Damage::Shape);
        }
        let symbol = self.define(
            value,
            unit,
            StaticData::Block(tag, Mutability::Mutable, Vec::new()),
        );
        self.unfilled.push((symbol, fields));
        Ok(symbol.into())
    }

    fn value(&mut self, value: Value, unit: UnitId) -> Result<Simple, Damage> {
        if let Some(&symbol) = self.objects.get(&value) {
            return Ok(symbol.into());
        }
        let data = match self.heap.view(value) {
            View::Int(n) => return Ok(IntKind::Tagged.constant(n)),
            View::Block(tag, fields) => return self.block(value, unit, tag, fields.to_vec()),
            View::String(bytes) => StaticData::String(bytes.to_vec()),
            View::Boxed(number, bits) => StaticData::Boxed(number, bits),
            View::Floats(words) => floats(words.iter().map(|word| word.0).collect()),
        };
        Ok(self.define(value, unit, data).into())
    }

    /// Reads a `Lambda.structured_constant`.
    fn literal(&mut self, value: Value, unit: UnitId) -> Result<Simple, Damage> {
        if let Some(&symbol) = self.objects.get(&value) {
            return Ok(symbol.into());
        }
        let heap = self.heap;
        let float = |text| {
            parse_float(heap.string(text)?)
                .map(f64::to_bits)
                .ok_or(Damage::Shape)
        };
        let data = match heap.block(value)? {
            (0, &[base]) => match heap.block(base)? {
                (3, &[text]) => StaticData::Boxed(Number::Float, float(text)?),
                (_, &[contents, ..]) => return self.leaf(contents, unit),
                _ => return Err(Damage::Shape),
            },
            (1, &[tag, fields]) => {
                let tag = tag.as_int()?.try_into().or(Err(Damage::Shape))?;
                return self.block(value, unit, tag, heap.list(fields)?);
            }
            (2, &[texts]) => floats(
                heap.list(texts)?
                    .into_iter()
                    .map(float)
                    .collect::<Result<_, _>>()?,
            ),
            (3, &[string]) => return self.leaf(string, unit),
            _ => return Err(Damage::Shape),
        };
        Ok(self.define(value, unit, data).into())
    }

    fn leaf(&mut self, value: Value, unit: UnitId) -> Result<Simple, Damage> {
        match self.heap.view(value) {
            View::Block(..) => Err(Damage::Shape),
            _ => self.value(value, unit),
        }
    }
}

fn floats(bits: Vec<u64>) -> StaticData {
    let fields = bits
        .into_iter()
        .map(|bits| Simple::Naked(Number::Float, bits));
    StaticData::Block(tag::DOUBLE_ARRAY, Mutability::Mutable, fields.collect())
}

/// Reads a float as OCaml source writes it.
fn parse_float(text: &[u8]) -> Option<f64> {
    let text = str::from_utf8(text)
        .ok()?
        .replace('_', "")
        .to_ascii_lowercase();
    let Some((sign, hexadecimal)) = text.split_once("0x") else {
        return text.parse().ok();
    };
    let (digits, exponent) = hexadecimal.split_once('p').unwrap_or((hexadecimal, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut digits = whole.chars().chain(fraction.chars());
    let mantissa = digits.try_fold(0_u128, |n, c| {
        Some(n.checked_mul(16)? + u128::from(c.to_digit(16)?))
    })?;
    let exponent = exponent
        .parse::<i32>()
        .ok()?
        .saturating_sub(4 * fraction.len() as i32)
        .clamp(-2000, 2000);
    // In two steps, since the whole power may be out of range when the product is not.
    let magnitude =
        mantissa as f64 * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2);
    Some(if sign == "-" { -magnitude } else { magnitude })
}

#[cfg(test)]
mod tests {
    use super::parse_float;

    #[test]
    fn floats_read_as_ocaml_writes_them() {
        assert_eq!(parse_float(b"1_000."), Some(1000.0));
        assert_eq!(parse_float(b"-2.5E-3"), Some(-0.0025));
        assert_eq!(parse_float(b"-0x1.8p1"), Some(-3.0));
        assert_eq!(parse_float(b"0x1p-1074"), Some(f64::from_bits(1)));
        assert_eq!(parse_float(b"0x1.fffffffffffffp1023"), Some(f64::MAX));
        assert_eq!(parse_float(b"one"), None);
    }
}
