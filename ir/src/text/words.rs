//! The keywords that spell small enums.

use crate::{
    ArgumentUse, ArrayKind, AtomicArith, Buffer, Callee, Convention, Effect, Element, FieldKind,
    IntKind, Kind, MethodKind, Mutability, Number, Outcome, RaiseKind, Region, Role, Sign,
};

pub(super) trait Word: Copy + PartialEq {
    const WORDS: &[&str];
    /// What is meant where the word can be left out.
    const DEFAULT: Option<Self>;
    fn word(self) -> &'static str;
    fn from_word(word: &str) -> Option<Self>;
}

macro_rules! words {
    ($($type:ident, $default:expr, {
        $($word:literal => $variant:ident $(($($inner:tt)*))?,)*
    })*) => {$(
        impl Word for $type {
            const WORDS: &[&str] = &[$($word),*];
            const DEFAULT: Option<Self> = $default;

            fn word(self) -> &'static str {
                match self {
                    $(Self::$variant $(($($inner)*))? => $word,)*
                }
            }

            fn from_word(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$variant $(($($inner)*))?),)*
                    _ => None,
                }
            }
        }
    )*};
}

words! {
    Kind, None, {
        "value" => Value,
        "float" => Naked(Number::Float),
        "int32" => Naked(Number::Int32),
        "int64" => Naked(Number::Int64),
        "nativeint" => Naked(Number::Nativeint),
        "float32" => Naked(Number::Float32),
        "int8" => Naked(Number::Int8),
        "int16" => Naked(Number::Int16),
        "untagged" => Naked(Number::Untagged),
        "vec128" => Naked(Number::Vec128),
        "vec256" => Naked(Number::Vec256),
        "vec512" => Naked(Number::Vec512),
    }
    Number, None, {
        "float" => Float,
        "int32" => Int32,
        "int64" => Int64,
        "nativeint" => Nativeint,
        "float32" => Float32,
        "int8" => Int8,
        "int16" => Int16,
        "untagged" => Untagged,
        "vec128" => Vec128,
        "vec256" => Vec256,
        "vec512" => Vec512,
    }
    IntKind, Some(Self::Tagged), {
        "int" => Tagged,
        "int32" => Int32,
        "int64" => Int64,
        "nativeint" => Nativeint,
        "int8" => Int8,
        "int16" => Int16,
        "untagged" => Untagged,
    }
    Sign, Some(Self::Signed), {
        "signed" => Signed,
        "unsigned" => Unsigned,
    }
    Mutability, Some(Self::Mutable), {
        "mutable" => Mutable,
        "immutable" => Immutable,
    }
    FieldKind, Some(Self::Value), {
        "value" => Value,
        "immediate" => Immediate,
        "float" => Float,
    }
    ArrayKind, Some(Self::Generic), {
        "generic" => Generic,
        "value" => Of(FieldKind::Value),
        "immediate" => Of(FieldKind::Immediate),
        "float" => Of(FieldKind::Float),
    }
    Buffer, Some(Self::Bytes), {
        "bytes" => Bytes,
        "bigstring" => Bigstring,
    }
    Element, None, {
        "float16" => Float16,
        "float32" => Float32,
        "single" => Single,
        "float64" => Float64,
        "int8" => Int8,
        "uint8" => Uint8,
        "int16" => Int16,
        "uint16" => Uint16,
        "int32" => Int32,
        "int64" => Int64,
        "int" => Int,
        "nativeint" => Nativeint,
        "complex32" => Complex32,
        "complex64" => Complex64,
    }
    AtomicArith, None, {
        "add" => Add,
        "sub" => Sub,
        "and" => And,
        "or" => Or,
        "xor" => Xor,
    }
    Region, Some(Self::Plain), {
        "plain" => Plain,
        "try" => Try,
        "ghost" => Ghost,
        "ghost_try" => GhostTry,
    }
    Role, Some(Self::Normal), {
        "normal" => Normal,
        "cold" => Cold,
        "handler" => Handler,
    }
    RaiseKind, None, {
        "raise" => Regular,
        "reraise" => Reraise,
        "raise_notrace" => NoTrace,
    }
    Convention, Some(Self::Runtime), {
        "runtime" => Runtime,
        "noalloc" => NoAlloc,
        "argument_array" => ArgumentArray,
    }
    ArgumentUse, Some(Self::Escapes), {
        "escapes" => Escapes,
        "shallow" => Shallow,
        "deep" => Deep,
        "element" => Element,
        "elements" => Elements,
        "destination" => Destination,
        "copied" => Copied,
    }
    Outcome, Some(Self::Unknown), {
        "unknown" => Unknown,
        "int" => Int,
        "string" => String,
        "float" => Number(Number::Float),
        "int32" => Number(Number::Int32),
        "int64" => Number(Number::Int64),
        "nativeint" => Number(Number::Nativeint),
        "float32" => Number(Number::Float32),
        "int8" => Number(Number::Int8),
        "int16" => Number(Number::Int16),
        "untagged" => Number(Number::Untagged),
        "vec128" => Number(Number::Vec128),
        "vec256" => Number(Number::Vec256),
        "vec512" => Number(Number::Vec512),
        "array" => Array,
        "copy" => Copy,
        "never" => Never,
    }
}

/// The calls that are a word and all their operands.
pub(super) const PLAIN_CALLS: [(&str, Callee); 6] = [
    ("send_index", Callee::Method(MethodKind::Index)),
    ("send_label", Callee::Method(MethodKind::Label)),
    ("perform", Callee::Effect(Effect::Perform)),
    ("reperform", Callee::Effect(Effect::Reperform)),
    ("resume", Callee::Effect(Effect::Resume)),
    ("run_stack", Callee::Effect(Effect::RunStack)),
];
