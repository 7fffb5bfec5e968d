//! Reads `.cmo` and `.cma` files: code with relocations, and a descriptor for each unit.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use windrow_ir::{Name, Program, Static, StaticData};
use windrow_runtime::{Feature, Release};

use crate::constants::{Global, predefined_exception};
use crate::cursor::Cursor;
use crate::debug::DebugInfo;
use crate::format::{MAGIC_LENGTH, release_of};
use crate::heap::{Heap, Value};
use crate::instruction::CodeSection;
use crate::layout::Image;
use crate::marshal::Marshalled;
use crate::{Damage, Detail, Error, FileKind, Part, Version, decompile, identify};

/// A compilation unit that has not been linked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompiledUnit {
    /// Its name, such as `Stdlib__List`.
    pub name: Name,
    /// The unit alone, or with its members if it was made by `-pack`. Its global is exported, and
    /// those of other units are imported by name. It passes [`windrow_ir::verify`].
    pub program: Program,
    /// The OCaml that compiled it.
    pub version: Version,
    /// Whether the linker takes it from a library even if nothing uses it.
    pub is_always_linked: bool,
    /// Whether it was compiled with `-g`.
    pub has_debug_info: bool,
}

/// Reads the one unit of a `.cmo` file, or the units of a `.cma` file in their order.
pub fn read_units(bytes: &[u8], detail: Detail) -> Result<Vec<CompiledUnit>, Error> {
    let found = identify(bytes);
    if !matches!(found, FileKind::Unit | FileKind::Library) {
        return Err(Error::WrongKind {
            found,
            expected: "a .cmo or .cma file",
        });
    }
    let mut header = Cursor::new(bytes, Part::Contents);
    let release = release_of(header.read(|header| header.bytes(MAGIC_LENGTH))?)?;
    let mut contents = header.read(|header| at(bytes, header.number::<4>()?, Part::Contents))?;
    let descriptor = Marshalled::next(&mut contents)?;
    let heap = descriptor.read()?;
    let file = File {
        bytes,
        descriptor,
        heap: &heap,
        release,
        detail,
    };
    let units = match found {
        FileKind::Library => file
            .members()
            .map_err(|damage| descriptor.damaged(damage))?,
        _ => vec![heap.root()],
    };
    let units: Vec<_> = units
        .par_iter()
        .with_max_len(1)
        .map(|&unit| file.unit(unit))
        .collect();
    units.into_iter().collect()
}

fn at(bytes: &[u8], offset: usize, part: Part) -> Result<Cursor<'_>, Damage> {
    let mut cursor = Cursor::new(bytes, part);
    cursor.bytes(offset)?;
    Ok(cursor)
}

struct File<'a> {
    bytes: &'a [u8],
    descriptor: Marshalled<'a>,
    heap: &'a Heap<'a>,
    release: Release,
    detail: Detail,
}

/// A unit whose code has been given numbers for its globals and primitives.
struct Relocated<'a> {
    name: Name,
    words: Vec<[u8; 4]>,
    offset: usize,
    globals: Vec<Global>,
    primitives: Vec<&'a [u8]>,
    is_always_linked: bool,
    /// Units to link with it, for their C functions or as aliases, though its code may not name them.
    required: Vec<Name>,
    events: Option<Cursor<'a>>,
}

impl<'a> File<'a> {
    fn members(&self) -> Result<Vec<Value>, Damage> {
        let [members] = self.heap.fields(self.heap.root())?;
        let members = self.heap.list(members)?;
        // Members that overlap would multiply the work.
        let mut total = 0;
        for &member in &members {
            let [_, _, size] = self.heap.fields(member)?;
            total += size.as_size()? as usize;
        }
        if total > self.bytes.len() {
            Err(Damage::Truncated)
        } else {
            Ok(members)
        }
    }

    fn unit(&self, unit: Value) -> Result<CompiledUnit, Error> {
        let Self { heap, release, .. } = *self;
        let unit = self
            .relocate(unit)
            .map_err(|damage| self.descriptor.damaged(damage))?;
        let mut lists = Vec::new();
        if let Some(mut events) = unit.events.filter(|_| self.detail != Detail::Bare) {
            lists.push((Marshalled::next(&mut events)?, 0));
        }
        let code = CodeSection {
            words: &unit.words,
            offset: unit.offset,
            release,
        };
        let image = Image {
            code,
            heap,
            globals: unit.globals,
            primitives: unit.primitives,
            standard_library: None,
            is_portable: false,
        };
        let detail = self.detail;
        let mut program = decompile::program(&image, || DebugInfo::read(&lists, release, detail))?;
        for symbol in program.symbols.values_mut() {
            symbol.exported = symbol.data == StaticData::Global && symbol.name == unit.name;
        }
        let named: HashSet<_> = program.symbols.values().map(|it| it.name.clone()).collect();
        for name in unit
            .required
            .into_iter()
            .filter(|name| !name.is_empty() && !named.contains(name))
        {
            let import = Static::anonymous(None, StaticData::ImportedGlobal);
            program.symbols.push(Static { name, ..import });
        }
        Ok(CompiledUnit {
            name: unit.name,
            program,
            version: Version::of(release),
            is_always_linked: unit.is_always_linked,
            has_debug_info: unit.events.is_some(),
        })
    }

    fn relocate(&self, unit: Value) -> Result<Relocated<'a>, Damage> {
        let heap = self.heap;
        let [
            name,
            offset,
            size,
            relocations,
            _,
            required,
            _,
            forced,
            events,
        ] = heap.fields(unit)?;
        let (offset, events) = (offset.as_size()? as usize, events.as_size()? as usize);
        let code = at(self.bytes, offset, Part::Code)?.bytes(size.as_size()? as usize)?;
        let mut unit = Relocated {
            name: heap.string(name)?.into(),
            words: code.as_chunks().0.to_vec(),
            offset,
            globals: Vec::new(),
            primitives: Vec::new(),
            required: Vec::new(),
            is_always_linked: forced != Value::int(0),
            events: (events != 0)
                .then(|| at(self.bytes, events, Part::Debug))
                .transpose()?,
        };
        for other in heap.list(required)? {
            let name = match !self.release.has(Feature::UnitNames) {
                true => heap.fields::<1>(other)?[0],
                false => other,
            };
            let name = heap.string(name)?;
            if predefined_exception(name).is_none() {
                unit.required.push(name.into());
            }
        }
        let (mut units, mut primitives) = (HashMap::new(), HashMap::new());
        for relocation in heap.list(relocations)? {
            let [target, position] = heap.fields(relocation)?;
            let number = match self.target(target)? {
                Target::Primitive(name) => *primitives
                    .entry(name)
                    .or_insert_with(|| add(&mut unit.primitives, name)),
                Target::Global(Global::Unit(name)) => {
                    let add = |name: &Name| add(&mut unit.globals, Global::Unit(name.clone()));
                    *units.entry(name).or_insert_with_key(add)
                }
                Target::Global(global) => add(&mut unit.globals, global),
            };
            let word = unit
                .words
                .get_mut(position.as_size()? as usize / 4)
                .ok_or(Damage::Shape)?;
            *word = number.to_le_bytes();
        }
        Ok(unit)
    }

    /// Reads a `Cmo_format.reloc_info`.
    fn target(&self, target: Value) -> Result<Target<'a>, Damage> {
        const PREDEFINED_IDENTIFIER: u8 = 3;
        let heap = self.heap;
        let (tag, &[operand]) = heap.block(target)? else {
            return Err(Damage::Shape);
        };
        let exception = |name| {
            predefined_exception(heap.string(name)?)
                .map(Global::Exception)
                .ok_or(Damage::Shape)
        };
        let has_identifiers = !self.release.has(Feature::UnitNames);
        Ok(Target::Global(match (tag, has_identifiers) {
            (0, _) if !self.release.has(Feature::PlainConstants) => Global::Literal(operand),
            (0, _) => Global::Constant(operand),
            (1 | 2, true) => match heap.block(operand)? {
                (PREDEFINED_IDENTIFIER, &[name, ..]) => exception(name)?,
                (_, &[name, ..]) => Global::unit(heap.string(name)?)?,
                _ => return Err(Damage::Shape),
            },
            (1 | 3, false) => Global::unit(heap.string(operand)?)?,
            (2, false) => exception(operand)?,
            (3, true) | (4, false) => return Ok(Target::Primitive(heap.string(operand)?)),
            _ => return Err(Damage::Shape),
        }))
    }
}

enum Target<'a> {
    Global(Global),
    Primitive(&'a [u8]),
}

fn add<T>(table: &mut Vec<T>, item: T) -> u32 {
    table.push(item);
    table.len() as u32 - 1
}
