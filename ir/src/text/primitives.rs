//! How each primitive is spelled, for the printer and the parser alike: `name[parameters]`.

use super::lexer::Parsed;
use super::parse::Parser;
use super::print::Printer;
use super::words::Word;
use crate::{
    AtomicOp, BigarrayOp, Comparison, FlatOp, Float32Op, FloatOp, FloatUnaryOp, FunctionSlot,
    IntOp, Local, Marker, Prim, RawOp, RuntimeOp, SetId, ShiftOp, Symbol, ValueSlot, Width,
};

/// Each row's right side is used both as a pattern and as an expression.
macro_rules! spellings {
    ($($name:literal $([$($parameter:ident),+])? => $variant:ident $(($($field:tt)*))?,)*) => {
        impl Printer<'_> {
            pub(super) fn primitive(&mut self, prim: Prim) {
                match prim {$(
                    Prim::$variant $(($($field)*))? => {
                        self.put($name);
                        $(self.parameters(&[$(&$parameter),+]);)?
                    }
                )*}
            }
        }

        /// Every primitive and its spelling, with each choice of its parameters. A position is one of
        /// two small numbers, and the names are `@global`, `cell`, `member` and `held`.
        #[cfg(feature = "generate")]
        pub fn primitives() -> Vec<(Prim, String)> {
            [$(super::table::row($name, |_picker| {
                $($(let $parameter = _picker.pick();)+)?
                Prim::$variant $(($($field)*))?
            })),*].concat()
        }

        impl Parser<'_> {
            /// Takes nothing unless a primitive comes next.
            pub(super) fn primitive(&mut self) -> Parsed<Option<Prim>> {
                match self.cursor.text() {
                    $($name => {
                        self.cursor.advance();
                        $(
                            let bracketed = self.cursor.eat("[");
                            $(let $parameter = self.parameter(bracketed)?;)+
                            if bracketed {
                                self.cursor.expect("]")?;
                            }
                        )?
                        Ok(Some(Prim::$variant $(($($field)*))?))
                    })*
                    _ => Ok(None),
                }
            }
        }
    };
}

spellings! {
    "block" [tag, mutability] => MakeBlock(tag, mutability),
    "load" [index, field, mutability] => BlockLoad(index, field, mutability),
    "store" [index, field] => BlockSet(index, field),
    "array_load" [array] => ArrayLoad(array),
    "array_store" [array] => ArraySet(array),
    "array_length" => ArrayLength,
    "is_int" => IsInt,
    "tag" => GetTag,
    "obj_tag" => ObjTag,
    "phys_equal" => PhysEqual,
    "buffer_length" [buffer] => BufferLength(buffer),
    "load8" [buffer] => BufferLoad(buffer, Width::W8),
    "load16" [buffer] => BufferLoad(buffer, Width::W16),
    "load32" [buffer] => BufferLoad(buffer, Width::W32),
    "load64" [buffer] => BufferLoad(buffer, Width::W64),
    "store8" [buffer] => BufferSet(buffer, Width::W8),
    "store16" [buffer] => BufferSet(buffer, Width::W16),
    "store32" [buffer] => BufferSet(buffer, Width::W32),
    "store64" [buffer] => BufferSet(buffer, Width::W64),
    "add" [int] => IntArith(int, IntOp::Add),
    "sub" [int] => IntArith(int, IntOp::Sub),
    "mul" [int] => IntArith(int, IntOp::Mul),
    "div" [int] => IntArith(int, IntOp::Div),
    "mod" [int] => IntArith(int, IntOp::Mod),
    "and" [int] => IntArith(int, IntOp::And),
    "or" [int] => IntArith(int, IntOp::Or),
    "xor" [int] => IntArith(int, IntOp::Xor),
    "lsl" [int] => IntShift(int, ShiftOp::Lsl),
    "lsr" [int] => IntShift(int, ShiftOp::Lsr),
    "asr" [int] => IntShift(int, ShiftOp::Asr),
    "eq" [int, sign] => IntTest(int, Comparison::Eq, sign),
    "ne" [int, sign] => IntTest(int, Comparison::Ne, sign),
    "lt" [int, sign] => IntTest(int, Comparison::Lt, sign),
    "le" [int, sign] => IntTest(int, Comparison::Le, sign),
    "gt" [int, sign] => IntTest(int, Comparison::Gt, sign),
    "ge" [int, sign] => IntTest(int, Comparison::Ge, sign),
    "compare" [int] => IntCompare(int),
    "byte_swap" [int] => ByteSwap(int),
    "not" => BooleanNot,
    "fadd" => FloatArith(FloatOp::Add),
    "fsub" => FloatArith(FloatOp::Sub),
    "fmul" => FloatArith(FloatOp::Mul),
    "fdiv" => FloatArith(FloatOp::Div),
    "fneg" => FloatUnary(FloatUnaryOp::Neg),
    "fabs" => FloatUnary(FloatUnaryOp::Abs),
    "fsqrt" => FloatUnary(FloatUnaryOp::Sqrt),
    "feq" => FloatTest(Comparison::Eq),
    "fne" => FloatTest(Comparison::Ne),
    "flt" => FloatTest(Comparison::Lt),
    "fle" => FloatTest(Comparison::Le),
    "fgt" => FloatTest(Comparison::Gt),
    "fge" => FloatTest(Comparison::Ge),
    "fcompare" => FloatCompare,
    "convert" [from, to] => Convert(from, to),
    "bits_of_float" => BitsOfFloat,
    "float_of_bits" => FloatOfBits,
    "box" [number] => Box(number),
    "unbox" [number] => Unbox(number),
    "closures" [set] => MakeClosures(set),
    "sibling" [from, to] => ProjectFunction(from, to),
    "captured" [from, slot] => ProjectValue(from, slot),
    "global_load" [global] => GlobalLoad(global),
    "global_init" [global] => GlobalInit(global),
    "local_load" [local] => LocalLoad(local),
    "local_store" [local] => LocalSet(local),
    "atomic_load" => AtomicLoad,
    "dls_get" => DlsGet,
    "poll" => Poll,
    "bigarray_dim" [dimension] => Bigarray(BigarrayOp::Dimension(dimension)),
    "bigarray_kind" => Bigarray(BigarrayOp::Kind),
    "bigarray_layout" => Bigarray(BigarrayOp::Layout),
    "bigarray_load" [element] => Bigarray(BigarrayOp::Load(element)),
    "bigarray_store" [element] => Bigarray(BigarrayOp::Set(element)),
    "bigarray_alignment" [bytes] => Bigarray(BigarrayOp::Alignment(bytes)),
    "load_unboxed" [number, buffer] => BufferLoad(buffer, Width::Unboxed(number)),
    "store_unboxed" [number, buffer] => BufferSet(buffer, Width::Unboxed(number)),
    "bits_of_int" => BitsOfInt,
    "int_of_bits" => IntOfBits,
    "fadd32" => Float32(Float32Op::Arith(FloatOp::Add)),
    "fsub32" => Float32(Float32Op::Arith(FloatOp::Sub)),
    "fmul32" => Float32(Float32Op::Arith(FloatOp::Mul)),
    "fdiv32" => Float32(Float32Op::Arith(FloatOp::Div)),
    "fneg32" => Float32(Float32Op::Unary(FloatUnaryOp::Neg)),
    "fabs32" => Float32(Float32Op::Unary(FloatUnaryOp::Abs)),
    "fsqrt32" => Float32(Float32Op::Unary(FloatUnaryOp::Sqrt)),
    "feq32" => Float32(Float32Op::Test(Comparison::Eq)),
    "fne32" => Float32(Float32Op::Test(Comparison::Ne)),
    "flt32" => Float32(Float32Op::Test(Comparison::Lt)),
    "fle32" => Float32(Float32Op::Test(Comparison::Le)),
    "fgt32" => Float32(Float32Op::Test(Comparison::Gt)),
    "fge32" => Float32(Float32Op::Test(Comparison::Ge)),
    "fcompare32" => Float32(Float32Op::Compare),
    "bits_of_float32" => Float32(Float32Op::Bits),
    "float32_of_bits" => Float32(Float32Op::OfBits),
    "mixed_block" [tag, mutability] => Flat(FlatOp::MakeMixed(tag, mutability)),
    "flat_load" [word, number, mutability] => Flat(FlatOp::Load(word, number, mutability)),
    "flat_store" [word, number] => Flat(FlatOp::Set(word, number)),
    "packed_array" [element] => Flat(FlatOp::MakePacked(element)),
    "packed_length" [element] => Flat(FlatOp::PackedLength(element)),
    "packed_load" [element, kind] => Flat(FlatOp::PackedLoad(element, kind)),
    "packed_store" [element, kind] => Flat(FlatOp::PackedSet(element, kind)),
    "peek" [kind] => Raw(RawOp::Peek(kind)),
    "poke" [kind] => Raw(RawOp::Poke(kind)),
    "read_offset" [kind, mutability] => Raw(RawOp::ReadOffset(kind, mutability)),
    "write_offset" [kind] => Raw(RawOp::WriteOffset(kind)),
    "int_as_pointer" => Raw(RawOp::IntAsPointer),
    "header" => Raw(RawOp::Header),
    "atomic_get" => Atomic(AtomicOp::Load),
    "atomic_set" => Atomic(AtomicOp::Set),
    "atomic_exchange" => Atomic(AtomicOp::Exchange),
    "atomic_compare_and_set" => Atomic(AtomicOp::CompareAndSet),
    "atomic_compare_exchange" => Atomic(AtomicOp::CompareExchange),
    "atomic_fetch_add" => Atomic(AtomicOp::FetchAdd),
    "atomic_update" [op] => Atomic(AtomicOp::Arith(op)),
    "duplicate" => Runtime(RuntimeOp::Duplicate),
    "null" => Runtime(RuntimeOp::Null),
    "is_null" => Runtime(RuntimeOp::IsNull),
    "is_boxed_float" => Runtime(RuntimeOp::IsBoxedFloat),
    "is_flat_float_array" => Runtime(RuntimeOp::IsFlatFloatArray),
    "tls_get" => Runtime(RuntimeOp::TlsGet),
    "tls_set" => Runtime(RuntimeOp::TlsSet),
    "cpu_relax" => Runtime(RuntimeOp::CpuRelax),
    "probe_is_enabled" => Runtime(RuntimeOp::ProbeIsEnabled),
    "opaque" [kind] => Marker(Marker::Opaque(kind)),
    "invalid_result" [kind] => Marker(Marker::Invalid(kind)),
    "optimised_out" [kind] => Marker(Marker::OptimisedOut(kind)),
    "enter_inlined" => Marker(Marker::EnterInlined),
    "begin_region" [region] => Marker(Marker::BeginRegion(region)),
    "end_region" [region] => Marker(Marker::EndRegion(region)),
    "in_region" => Marker(Marker::InRegion),
}

/// Something between a primitive's brackets.
pub(super) trait Parameter {
    /// What it is when it is left out here, if it can be.
    fn implied(_next_token: Option<&str>) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }

    fn is_default(&self) -> bool {
        false
    }

    fn print(&self, printer: &mut Printer);

    fn parse(parser: &mut Parser) -> Parsed<Self>
    where
        Self: Sized;
}

impl<W: Word> Parameter for W {
    fn implied(next_token: Option<&str>) -> Option<Self> {
        W::DEFAULT.filter(|_| next_token.and_then(W::from_word).is_none())
    }

    fn is_default(&self) -> bool {
        W::DEFAULT == Some(*self)
    }

    fn print(&self, printer: &mut Printer) {
        printer.put(self.word());
    }

    fn parse(parser: &mut Parser) -> Parsed<Self> {
        parser.cursor.word()
    }
}

macro_rules! parameters {
    ($($type:ty => $print:ident, $($parse:ident).+;)*) => {$(
        impl Parameter for $type {
            fn print(&self, printer: &mut Printer) {
                printer.$print(*self);
            }

            fn parse(parser: &mut Parser) -> Parsed<Self> {
                parser.$($parse).+()
            }
        }
    )*};
}

parameters! {
    u8 => show, cursor.integer;
    u32 => show, cursor.integer;
    Symbol => symbol, symbol;
    Local => show, local;
    FunctionSlot => function_slot, function_slot;
    ValueSlot => value_slot, value_slot;
    SetId => closure_set, closure_set;
}

impl Printer<'_> {
    pub(super) fn parameters(&mut self, parameters: &[&dyn Parameter]) {
        let mut shown = parameters.iter().filter(|p| !p.is_default()).peekable();
        if shown.peek().is_some() {
            self.put("[");
            self.list(shown, |printer, parameter| parameter.print(printer));
            self.put("]");
        }
    }
}

impl Parser<'_> {
    pub(super) fn parameter<P: Parameter>(&mut self, bracketed: bool) -> Parsed<P> {
        if let Some(implied) = P::implied(bracketed.then(|| self.cursor.text())) {
            return Ok(implied);
        }
        if !bracketed {
            return Err(self.cursor.expected("`[`"));
        }
        let parameter = P::parse(self)?;
        if !self.cursor.is("]") {
            self.cursor.expect(",")?;
        }
        Ok(parameter)
    }
}
