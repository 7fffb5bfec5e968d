//! The keywords that spell small enums.

use crate::{
    ArgumentUse, ArrayKind, Buffer, Callee, Convention, Effect, Element, FieldKind, IntKind, Kind,
    MethodKind, Mutability, Number, Outcome, RaiseKind, Role, Sign,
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
    }
    Number, None, {
        "float" => Float,
        "int32" => Int32,
        "int64" => Int64,
        "nativeint" => Nativeint,
    }
    IntKind, Some(Self::Tagged), {
        "int" => Tagged,
        "int32" => Int32,
        "int64" => Int64,
        "nativeint" => Nativeint,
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
