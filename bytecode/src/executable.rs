//! Reads a linked executable: sections, listed in a table at the end of the file.

use windrow_ir::{Name, Program, StaticData, tag};
use windrow_runtime::Feature;

use crate::constants::{Global, predefined_exception};
use crate::cursor::Cursor;
use crate::debug::{DebugInfo, EventList};
use crate::format::{MAGIC_LENGTH, release_of};
use crate::heap::{Heap, Value};
use crate::instruction::CodeSection;
use crate::layout::Image;
use crate::marshal::Marshalled;
use crate::{Damage, Detail, Error, FileKind, Part, Version, decompile, identify};

/// A linked bytecode program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Executable {
    /// The whole program. It passes [`windrow_ir::verify`].
    pub program: Program,
    /// The OCaml that linked it.
    pub version: Version,
    /// The shared libraries that hold its C stubs, such as `dllunix`.
    pub stub_libraries: Vec<Name>,
    /// The folders in which it was told to look for those.
    pub stub_folders: Vec<Name>,
    /// Whether it was linked with `-custom`, which keeps no record of its stub libraries.
    pub is_custom: bool,
    /// Whether it was linked with `-g`.
    pub has_debug_info: bool,
}

/// Reads a linked bytecode executable, such as `ocamlc` and `dune build ./app.bc` write.
pub fn read_executable(bytes: &[u8], detail: Detail) -> Result<Executable, Error> {
    read(bytes, detail, false)
}

/// Likewise, but nothing is known of the platform: not its system, word size or back end.
pub fn read_portable(bytes: &[u8], detail: Detail) -> Result<Executable, Error> {
    read(bytes, detail, true)
}

fn read(bytes: &[u8], detail: Detail, is_portable: bool) -> Result<Executable, Error> {
    let found = identify(bytes);
    if found != FileKind::Executable {
        return Err(Error::WrongKind {
            found,
            expected: "linked OCaml bytecode",
        });
    }
    let (body, magic) = bytes.split_at(bytes.len() - MAGIC_LENGTH);
    let release = release_of(magic)?;
    let sections =
        Sections::read(body).map_err(|damage| Part::Contents.damaged(body.len(), damage))?;

    let code = sections.require("CODE", Part::Code)?;
    let data = Marshalled::next(&mut sections.require("DATA", Part::Constants)?)?;
    let symbols = Marshalled::next(&mut sections.require("SYMB", Part::Symbols)?)?;
    let heap = data.read()?;
    let (_, values) = heap
        .block(heap.root())
        .map_err(|damage| data.damaged(damage))?;
    let mut globals: Vec<_> = values.iter().map(|&value| constant(&heap, value)).collect();
    name_units(&symbols.read()?, &mut globals).map_err(|damage| symbols.damaged(damage))?;
    let image = Image {
        code: CodeSection {
            words: code.rest.as_chunks().0,
            offset: code.offset(),
            release,
        },
        heap: &heap,
        globals,
        primitives: strings(sections.require("PRIM", Part::Contents)?).collect(),
        standard_library: sections.find("OSLD").map(|section| section.rest),
        is_portable,
    };

    let events = sections.find("DBUG");
    let lists = events
        .filter(|_| detail != Detail::Bare)
        .map(event_lists)
        .transpose()?;
    let debug = || DebugInfo::read(&lists.unwrap_or_default(), release, detail);
    let program = decompile::program(&image, debug)?;
    if program
        .symbols
        .values()
        .any(|symbol| symbol.data == StaticData::ImportedGlobal)
    {
        return Err(symbols.damaged(Damage::Operand("global")));
    }

    let names = |section, marks: usize| {
        let names = sections.find(section).into_iter().flat_map(strings);
        names
            .filter(|name| !name.is_empty())
            .map(|name| Name::from(&name[marks..]))
            .collect()
    };
    Ok(Executable {
        program,
        version: Version::of(release),
        stub_libraries: names("DLLS", release.has(Feature::SuffixedStubs).into()),
        stub_folders: names("DLPT", 0),
        is_custom: sections.find("DLLS").is_none(),
        has_debug_info: events.is_some(),
    })
}

struct Sections<'a> {
    named: Vec<([u8; 4], Cursor<'a>)>,
    table: usize,
}

impl<'a> Sections<'a> {
    fn read(body: &'a [u8]) -> Result<Self, Damage> {
        let (rest, count) = body.split_last_chunk().ok_or(Damage::Truncated)?;
        let size = 8 * u32::from_be_bytes(*count) as usize;
        let table = rest.len().checked_sub(size).ok_or(Damage::Truncated)?;
        let mut named = Vec::new();
        let mut end = table;
        for &[name, length] in rest[table..].as_chunks().0.as_chunks().0.iter().rev() {
            let start = end
                .checked_sub(u32::from_be_bytes(length) as usize)
                .ok_or(Damage::Truncated)?;
            let mut section = Cursor::new(&body[..end], Part::Contents);
            section.bytes(start)?;
            named.push((name, section));
            end = start;
        }
        Ok(Self { named, table })
    }

    fn find(&self, name: &str) -> Option<Cursor<'a>> {
        self.named
            .iter()
            .find(|section| section.0 == name.as_bytes())
            .map(|section| section.1)
    }

    fn require(&self, name: &'static str, part: Part) -> Result<Cursor<'a>, Error> {
        let missing = || Part::Contents.damaged(self.table, Damage::MissingSection(name));
        Ok(self.find(name).ok_or_else(missing)?.within(part))
    }
}

fn strings(section: Cursor<'_>) -> impl Iterator<Item = &[u8]> {
    section.rest.split(|&byte| byte == 0)
}

fn constant(heap: &Heap, value: Value) -> Global {
    let exception = match heap.block(value) {
        Ok((tag::OBJECT, &[name, _])) => heap.string(name).ok().and_then(predefined_exception),
        _ => None,
    };
    exception.map_or(Global::Constant(value), Global::Exception)
}

/// Reads the map from names to globals. Every version keeps a key's name in its first field.
fn name_units(table: &Heap, globals: &mut [Global]) -> Result<(), Damage> {
    let [_, root] = table.fields(table.root())?;
    let (mut nodes, mut marks) = (vec![root], table.marks());
    while let Some(node) = nodes.pop() {
        if !marks.visit(node) {
            continue;
        }
        let [left, key, index, right] = table.fields(node)?;
        nodes.extend([left, right]);
        let [name] = table.fields(key)?;
        let global = globals
            .get_mut(index.as_size()? as usize)
            .ok_or(Damage::Shape)?;
        if matches!(global, Global::Constant(value) if value.as_int().is_ok()) {
            *global = Global::unit(table.string(name)?)?;
        }
    }
    Ok(())
}

fn event_lists(section: Cursor<'_>) -> Result<Vec<EventList<'_>>, Error> {
    let mut section = section.within(Part::Debug);
    let mut lists = Vec::new();
    for _ in 0..section.read(Cursor::number::<4>)? {
        let offset = section.read(Cursor::number::<4>)?;
        lists.push((Marshalled::next(&mut section)?, offset));
        let _source_folders = Marshalled::next(&mut section)?;
    }
    Ok(lists)
}
