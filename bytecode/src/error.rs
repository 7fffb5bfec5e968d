//! Why a file gives no program.

use windrow_ir::Name;

use crate::{FileKind, Version};

/// Why a file gives no program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is another kind of file.
    #[error("this is {found}, not {expected}; {}", found.advice())]
    WrongKind {
        /// What it is.
        found: FileKind,
        /// What was asked for.
        expected: &'static str,
    },
    /// Its magic number is that of a version of OCaml that cannot be read.
    #[error(
        "the magic number {0} is not that of OCaml {oldest} to {newest}; rebuild the program with one of those",
        oldest = Version::OLDEST,
        newest = Version::NEWEST
    )]
    UnsupportedVersion(Name),
    /// It is not as OCaml wrote it.
    #[error("damaged {part} at byte {offset}: {damage}")]
    Damaged {
        /// What was being read.
        part: Part,
        /// Where in the file. Within compressed data, where that starts.
        offset: usize,
        /// What is wrong.
        damage: Damage,
    },
}

/// A part of a bytecode file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Part {
    /// An executable's sections, or the descriptor of a unit or library.
    #[error("table of contents")]
    Contents,
    /// Instructions.
    #[error("code")]
    Code,
    /// Constants.
    #[error("constants")]
    Constants,
    /// The names of globals.
    #[error("symbol table")]
    Symbols,
    /// What `-g` adds.
    #[error("debug information")]
    Debug,
    /// What `-bin-annot` writes.
    #[error("typed tree")]
    Types,
}

impl Part {
    pub(crate) fn damaged(self, offset: usize, damage: Damage) -> Error {
        Error::Damaged {
            part: self,
            offset,
            damage,
        }
    }
}

/// What is wrong with a part of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Damage {
    /// A length or count runs past the end.
    #[error("it ends too early")]
    Truncated,
    /// An executable lacks this section.
    #[error("there is no {0} section")]
    MissingSection(&'static str),
    /// This thing is over this limit.
    #[error("{0} is over the limit of {1}")]
    Limit(&'static str, usize),
    /// There is no header of marshalled data.
    #[error("a marshalled value should start here")]
    NotMarshalled,
    /// Compressed data does not decompress.
    #[error("it cannot be decompressed")]
    Compression,
    /// Marshalled data has an item with this code.
    #[error("marshalled item {0:#04x} has no place in bytecode")]
    Item(u8),
    /// Marshalled data refers to an object that it does not hold.
    #[error("a shared value does not exist")]
    Sharing,
    /// Marshalled data is not of the type that belongs there.
    #[error("a value has the wrong shape")]
    Shape,
    /// There is no such instruction.
    #[error("{0} is not an instruction")]
    Opcode(u32),
    /// An instruction names such a thing that does not exist.
    #[error("an instruction's {0} is out of range")]
    Operand(&'static str),
    /// The compiler never puts this instruction here.
    #[error("an instruction is out of place")]
    Misplaced,
    /// Control leaves its function, or enters an instruction or handler from the side.
    #[error("a jump has no proper target")]
    Jump,
    /// An instruction does not find on the stack what it needs.
    #[error("the stack does not hold what an instruction needs")]
    Stack,
    /// Two paths meet with different stacks.
    #[error("two paths meet with different stacks")]
    Join,
}
