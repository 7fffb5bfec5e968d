//! The C primitives that are really instructions.

use windrow_ir::{
    ArrayKind, AtomicOp, Buffer, Comparison, FieldKind, FloatOp, FloatUnaryOp, IntKind, IntOp,
    Kind, Prim, ShiftOp, Width,
};

/// What stands in for a call. Arguments are unboxed, and results boxed, as the kinds require.
#[derive(Clone, Copy, Debug)]
pub enum Inline {
    /// An integer.
    Constant(i64),
    /// The argument.
    Identity,
    /// A primitive of the IR.
    Prim(Prim),
    /// Zero less the argument.
    Negate(IntKind),
    /// A division that checks its divisor.
    Divide(IntKind, IntOp),
    /// An access to an array or buffer that checks its index.
    Checked(Prim),
}

/// Looks up a primitive by its name without `caml_`.
pub(crate) fn find(name: &str, arity: usize) -> Option<Inline> {
    let (inline, expected) = (constant(name).map(|n| (Inline::Constant(n), 1)))
        .or_else(|| float(name).map(|(prim, arity)| (Inline::Prim(prim), arity)))
        .or_else(|| boxed_integer(name))
        .or_else(|| buffer(name))
        .or_else(|| other(name))?;
    (arity == expected).then_some(inline)
}

fn constant(name: &str) -> Option<i64> {
    // Answering `Bytecode` keeps a program's behaviour that of ocamlrun.
    const BYTECODE: i64 = 1;
    Some(match name {
        "sys_const_backend_type" => BYTECODE,
        "sys_const_word_size" => 64,
        "sys_const_int_size" => 63,
        "sys_const_max_wosize" => (1 << 54) - 1,
        "sys_const_ostype_unix" => 1,
        "sys_const_big_endian"
        | "sys_const_ostype_win32"
        | "sys_const_ostype_cygwin"
        | "sys_const_naked_pointers_checked"
        | "ensure_stack_capacity" => 0,
        _ => return None,
    })
}

fn float(name: &str) -> Option<(Prim, usize)> {
    Some(match name {
        "add_float" => (Prim::FloatArith(FloatOp::Add), 2),
        "sub_float" => (Prim::FloatArith(FloatOp::Sub), 2),
        "mul_float" => (Prim::FloatArith(FloatOp::Mul), 2),
        "div_float" => (Prim::FloatArith(FloatOp::Div), 2),
        "neg_float" => (Prim::FloatUnary(FloatUnaryOp::Neg), 1),
        "abs_float" => (Prim::FloatUnary(FloatUnaryOp::Abs), 1),
        "sqrt_float" => (Prim::FloatUnary(FloatUnaryOp::Sqrt), 1),
        "eq_float" => (Prim::FloatTest(Comparison::Eq), 2),
        "neq_float" => (Prim::FloatTest(Comparison::Ne), 2),
        "lt_float" => (Prim::FloatTest(Comparison::Lt), 2),
        "le_float" => (Prim::FloatTest(Comparison::Le), 2),
        "gt_float" => (Prim::FloatTest(Comparison::Gt), 2),
        "ge_float" => (Prim::FloatTest(Comparison::Ge), 2),
        "float_compare" => (Prim::FloatCompare, 2),
        "float_of_int" => (Prim::Convert(Kind::Value, Kind::FLOAT), 1),
        "int_of_float" => (Prim::Convert(Kind::FLOAT, Kind::Value), 1),
        "int64_bits_of_float" => (Prim::BitsOfFloat, 1),
        "int64_float_of_bits" => (Prim::FloatOfBits, 1),
        _ => return None,
    })
}

fn integer_kind(name: &str) -> Option<IntKind> {
    Some(match name {
        "int" => IntKind::Tagged,
        "int32" => IntKind::Int32,
        "int64" => IntKind::Int64,
        "nativeint" => IntKind::Nativeint,
        _ => return None,
    })
}

fn boxed_integer(name: &str) -> Option<(Inline, usize)> {
    let (kind, operation) = name.split_once('_')?;
    let int = integer_kind(kind).filter(|&int| int != IntKind::Tagged)?;
    let arith = |op| (Inline::Prim(Prim::IntArith(int, op)), 2);
    let shift = |op| (Inline::Prim(Prim::IntShift(int, op)), 2);
    let convert = |from, to| (Inline::Prim(Prim::Convert(from, to)), 1);
    Some(match operation {
        "add" => arith(IntOp::Add),
        "sub" => arith(IntOp::Sub),
        "mul" => arith(IntOp::Mul),
        "and" => arith(IntOp::And),
        "or" => arith(IntOp::Or),
        "xor" => arith(IntOp::Xor),
        "div" => (Inline::Divide(int, IntOp::Div), 2),
        "mod" => (Inline::Divide(int, IntOp::Mod), 2),
        "neg" => (Inline::Negate(int), 1),
        "shift_left" => shift(ShiftOp::Lsl),
        "shift_right" => shift(ShiftOp::Asr),
        "shift_right_unsigned" => shift(ShiftOp::Lsr),
        "compare" => (Inline::Prim(Prim::IntCompare(int)), 2),
        "bswap" => (Inline::Prim(Prim::ByteSwap(int)), 1),
        "to_float" => convert(int.kind(), Kind::FLOAT),
        // C saturates a float that is too large for 32 bits, where `Convert` wraps.
        "of_float" if int != IntKind::Int32 => convert(Kind::FLOAT, int.kind()),
        _ => match operation.split_once('_')? {
            ("of", other) => convert(integer_kind(other)?.kind(), int.kind()),
            ("to", other) => convert(int.kind(), integer_kind(other)?.kind()),
            _ => return None,
        },
    })
}

fn buffer(name: &str) -> Option<(Inline, usize)> {
    let (buffer, operation) = match name.rsplit_once('_')? {
        ("string" | "bytes", operation) => (Buffer::Bytes, operation),
        ("ba_uint8", operation) => (Buffer::Bigstring, operation),
        _ => return None,
    };
    let (access, bits) = operation.split_at_checked(3)?;
    let width = match bits {
        "" => Width::W8,
        "16" => Width::W16,
        "32" => Width::W32,
        "64" => Width::W64,
        _ => return None,
    };
    match access {
        "get" => Some((Inline::Checked(Prim::BufferLoad(buffer, width)), 2)),
        "set" => Some((Inline::Checked(Prim::BufferSet(buffer, width)), 3)),
        _ => None,
    }
}

fn other(name: &str) -> Option<(Inline, usize)> {
    const VALUES: ArrayKind = ArrayKind::Of(FieldKind::Value);
    const FLOATS: ArrayKind = ArrayKind::Of(FieldKind::Float);
    Some(match name {
        "array_get" => (Inline::Checked(Prim::ArrayLoad(ArrayKind::Generic)), 2),
        "array_get_addr" => (Inline::Checked(Prim::ArrayLoad(VALUES)), 2),
        "floatarray_get" => (Inline::Checked(Prim::ArrayLoad(FLOATS)), 2),
        "array_set" => (Inline::Checked(Prim::ArraySet(ArrayKind::Generic)), 3),
        "array_set_addr" => (Inline::Checked(Prim::ArraySet(VALUES)), 3),
        "floatarray_set" => (Inline::Checked(Prim::ArraySet(FLOATS)), 3),
        "array_unsafe_get" => (Inline::Prim(Prim::ArrayLoad(ArrayKind::Generic)), 2),
        "floatarray_unsafe_get" => (Inline::Prim(Prim::ArrayLoad(FLOATS)), 2),
        "array_unsafe_set" => (Inline::Prim(Prim::ArraySet(ArrayKind::Generic)), 3),
        "floatarray_unsafe_set" => (Inline::Prim(Prim::ArraySet(FLOATS)), 3),
        "ml_string_length" | "ml_bytes_length" => {
            (Inline::Prim(Prim::BufferLength(Buffer::Bytes)), 1)
        }
        "bytes_of_string" | "string_of_bytes" => (Inline::Identity, 1),
        "int_compare" => (Inline::Prim(Prim::IntCompare(IntKind::Tagged)), 2),
        "bswap16" => (Inline::Prim(Prim::ByteSwap(IntKind::Tagged)), 1),
        "obj_tag" => (Inline::Prim(Prim::ObjTag), 1),
        "atomic_load" => (Inline::Prim(Prim::AtomicLoad), 1),
        "atomic_load_field" => (Inline::Prim(Prim::Atomic(AtomicOp::Load)), 2),
        // Dynlink finds no primitive, and its table of globals never has to grow.
        "dynlink_lookup_symbol" => (Inline::Constant(0), 2),
        "realloc_global" => (Inline::Constant(0), 1),
        "domain_dls_get" => (Inline::Prim(Prim::DlsGet), 1),
        _ => return None,
    })
}
