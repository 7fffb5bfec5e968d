//! Reads the typed trees in `.cmt` and `.cmti` files, as what each defines and what it mentions.
//!
//! Where releases differ, a node's size mostly tells which one it is from.

mod classes;
mod effects;
mod expressions;
mod functions;
mod modules;
mod outline;
mod patterns;
mod types;
mod walk;
mod warnings;

use windrow_ir::Name;
use windrow_runtime::Release;

pub use self::outline::*;
use self::walk::Walk;
pub use self::warnings::Warnings;
use crate::cursor::Cursor;
use crate::format::{MAGIC_LENGTH, release_of};
use crate::heap::Heap;
use crate::marshal::Marshalled;
use crate::{Damage, Error, Part, identify};

/// One `.cmt` or `.cmti` file.
#[derive(Debug)]
pub struct Typed {
    /// The unit's name, as the linker knows it.
    pub unit: Name,
    pub is_interface: bool,
    /// The file that the compiler was given.
    pub source: Name,
    /// Its command line.
    pub arguments: Vec<Name>,
    /// None if the source did not compile, or the unit is a pack.
    pub outline: Option<Outline>,
}

/// Reads a file that `-bin-annot` wrote.
pub fn read_typed(bytes: &[u8]) -> Result<Typed, Error> {
    let mut input = Cursor::new(bytes, Part::Types);
    let mut magic = input.read(|it| it.bytes(MAGIC_LENGTH))?;
    // A unit without an interface file has its interface first.
    if magic.starts_with(b"Caml1999I") {
        for _ in 0..3 {
            Marshalled::next(&mut input)?;
        }
        magic = input.read(|it| it.bytes(MAGIC_LENGTH))?;
    }
    if !magic.starts_with(b"Caml1999T") {
        return Err(Error::WrongKind {
            found: identify(bytes),
            expected: "a typed tree",
        });
    }
    let (release, tree) = (release_of(magic)?, Marshalled::next(&mut input)?);
    typed(&tree.read()?, release).map_err(|damage| tree.damaged(damage))
}

fn typed(heap: &Heap, release: Release) -> Result<Typed, Damage> {
    const IMPLEMENTATION: u8 = 1;
    const INTERFACE: u8 = 2;
    let [unit, tree, requirements, _, arguments, source] = heap.fields(heap.root())?;
    let name = |string| heap.string(string).map(Name::from);
    let source = heap
        .fields(source)
        .map_or(Ok(Name::default()), |[it]| name(it))?;
    let (tag, [root]) = (heap.block(tree)?.0, heap.fields(tree)?);
    let is_interface = tag == INTERFACE;
    let outline = matches!(tag, IMPLEMENTATION | INTERFACE).then(|| {
        Walk::new(heap, release).run(&name(unit)?, &source, is_interface, root, requirements)
    });
    Ok(Typed {
        unit: name(unit)?,
        is_interface,
        outline: outline.transpose()?,
        source,
        arguments: (heap.block(arguments)?.1.iter().map(|&it| name(it)))
            .collect::<Result<_, _>>()?,
    })
}
