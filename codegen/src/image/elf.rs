//! Writes the ELF object, with the tables that OCaml's runtime looks up by name.

use gimli::write::{RelocationTarget, Sections};
use hashbrown::HashMap;
use object::write::{Object, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{
    BinaryFormat, Endianness, RelocationFlags, SectionFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};
use windrow_ir::{EntityRef, PredefinedException};

use super::data::Data;
use super::pack::Word;
use super::unwind::Tables;
use super::{ENTRY_POINTS, Image, Placed, dwarf, exception_symbol};
use crate::Error;
use crate::machine::{Fixup, ObjectFormat};
use crate::target::{Foreign, Stub, Table, Target, symbol_name};

/// A symbol and an offset from it.
type Address = (SymbolId, i64);

struct Writer<'a> {
    image: &'a Image<'a>,
    format: &'a ObjectFormat,
    data: Data,
    object: Object<'static>,
    text: SectionId,
    plain: SectionId,
    packed: SectionId,
    unpacked: SectionId,
    overflow: Option<SymbolId>,
    foreign: HashMap<&'a [u8], SymbolId>,
}

pub(super) fn write(
    image: &Image<'_>,
    data: Data,
    unwind: Option<Tables>,
    dwarf: Option<Sections<dwarf::Section>>,
) -> Result<Vec<u8>, Error> {
    let format = &image.plan.runtime.machine().object;
    let mut object = Object::new(BinaryFormat::Elf, format.architecture, Endianness::Little);
    let mut section = |name: &str, kind| object.add_section(Vec::new(), name.into(), kind);
    section(".note.GNU-stack", SectionKind::Other);
    let mut writer = Writer {
        image,
        format,
        data,
        text: section(".text", SectionKind::Text),
        plain: section(".data", SectionKind::Data),
        packed: section(".rodata", SectionKind::ReadOnlyData),
        unpacked: section(".bss", SectionKind::UninitializedData),
        object,
        overflow: None,
        foreign: HashMap::new(),
    };
    writer.data()?;
    writer.code()?;
    writer.runtime_tables()?;
    if let Some(unwind) = unwind {
        writer.unwind(unwind)?;
    }
    if let Some(dwarf) = dwarf {
        writer.dwarf(dwarf)?;
    }
    Ok(writer.object.write()?)
}

impl<'a> Writer<'a> {
    fn within(&mut self, section: SectionId, offset: u32) -> Address {
        (self.object.section_symbol(section), offset.into())
    }

    fn relocate(
        &mut self,
        section: SectionId,
        offset: u64,
        to: Address,
        Fixup(r_type): Fixup,
    ) -> Result<(), Error> {
        let relocation = Relocation {
            offset,
            symbol: to.0,
            addend: to.1,
            flags: RelocationFlags::Elf { r_type },
        };
        Ok(self.object.add_relocation(section, relocation)?)
    }

    fn symbol(
        &mut self,
        name: Vec<u8>,
        kind: SymbolKind,
        section: SymbolSection,
        extent: (u64, u64),
        is_global: bool,
    ) -> SymbolId {
        self.object.add_symbol(Symbol {
            name,
            value: extent.0,
            size: extent.1,
            kind,
            scope: if is_global {
                SymbolScope::Dynamic
            } else {
                SymbolScope::Compilation
            },
            weak: false,
            section,
            flags: SymbolFlags::None,
        })
    }

    fn import(&mut self, name: &'a [u8]) -> Address {
        if let Some(&symbol) = self.foreign.get(name) {
            return (symbol, 0);
        }
        // No C function has a NUL in its name, and the linker will say that this one is missing.
        let spelling = name
            .iter()
            .map(|&byte| if byte == 0 { b'?' } else { byte })
            .collect();
        let symbol = self.symbol(
            spelling,
            SymbolKind::Unknown,
            SymbolSection::Undefined,
            (0, 0),
            true,
        );
        self.foreign.insert(name, symbol);
        (symbol, 0)
    }

    fn data(&mut self) -> Result<(), Error> {
        // OCaml 4 wants each data segment to be followed by a word.
        let plain = [&self.data.plain[..], &[0; 8]].concat();
        self.object.set_section_data(self.plain, plain, 8);
        self.object
            .set_section_data(self.packed, std::mem::take(&mut self.data.packed), 1);
        self.object
            .append_section_bss(self.unpacked, self.data.unpacked_size.into(), 8);
        for (offset, operations) in std::mem::take(&mut self.data.operations) {
            let to = self.import(operations.name().as_bytes());
            self.relocate(self.plain, offset.into(), to, self.format.absolute_64)?;
        }
        for exception in PredefinedException::ALL {
            let extent = (self.data.exceptions[exception as usize].into(), 16);
            let section = SymbolSection::Section(self.unpacked);
            self.symbol(
                exception_symbol(exception).into(),
                SymbolKind::Data,
                section,
                extent,
                true,
            );
        }
        let size = self.image.overflow_bytes.into();
        if size > 0 {
            let section =
                self.object
                    .add_section(Vec::new(), ".tbss".into(), SectionKind::UninitializedTls);
            self.object.append_section_bss(section, size, 8);
            let section = SymbolSection::Section(section);
            self.overflow = Some(self.symbol(
                "windrow_overflow".into(),
                SymbolKind::Tls,
                section,
                (0, size),
                false,
            ));
        }
        Ok(())
    }

    /// The address of anything but our own code.
    fn resolve(&mut self, function: &Placed, target: Target) -> Address {
        let (program, data) = (self.image.plan.program, &self.data);
        let (section, offset) = match target {
            Target::Foreign(Foreign::Extern(id)) => {
                return self.import(program.externs[id].name.as_bytes());
            }
            Target::Foreign(Foreign::Runtime(symbol)) => {
                return self.import(symbol.name().as_bytes());
            }
            Target::Symbol(id) => match data.symbols[id.index()] {
                Word::Plain(offset) => (self.plain, offset),
                Word::Unpacked(offset) => (self.unpacked, offset),
                word => unreachable!("{id} is at {word:?}"),
            },
            Target::OwnCache(index) => (
                self.unpacked,
                data.own_caches + 8 * (function.first_cache + index),
            ),
            Target::Table(Table::Overflow) => {
                return (self.overflow.expect("its size was counted"), 0);
            }
            Target::Table(Table::Text) => (self.text, 0),
            Target::Table(Table::Plain) => (self.plain, 0),
            Target::Table(Table::Unpacked | Table::Atom) => (self.unpacked, 0),
            Target::Table(Table::Packed) => (self.packed, 0),
            Target::Table(Table::Shapes) => (self.packed, data.shapes),
            Target::Table(Table::FiberClosure) => (self.unpacked, data.fiber_closure),
            Target::Code(_) | Target::Stub(_) => (self.text, self.image.start_of(target)),
        };
        self.within(section, offset)
    }

    fn code(&mut self) -> Result<(), Error> {
        let image = self.image;
        let mut text = Vec::with_capacity(image.text_size as usize);
        for function in &image.functions {
            text.resize(function.start as usize, self.format.filler);
            text.extend_from_slice(&function.code.bytes);
            for reference in &function.code.references {
                let at = function.start + reference.offset;
                if let (Target::Code(_) | Target::Stub(_), Some(field)) =
                    (reference.target, text[at as usize..].first_chunk_mut())
                {
                    let distance = image.start_of(reference.target).wrapping_sub(at) as i32;
                    if (self.format.link)(reference.fixup, field, distance + reference.addend) {
                        continue;
                    }
                }
                let (symbol, offset) = self.resolve(function, reference.target);
                self.relocate(
                    self.text,
                    at.into(),
                    (symbol, offset + i64::from(reference.addend)),
                    reference.fixup,
                )?;
            }
            let is_global = ENTRY_POINTS
                .iter()
                .any(|&stub| function.target == stub.into());
            if is_global || image.plan.options.symbols {
                let name = symbol_name(function.target, image.plan.names());
                let extent = (function.start.into(), function.code.bytes.len() as u64);
                self.symbol(
                    name.into(),
                    SymbolKind::Text,
                    SymbolSection::Section(self.text),
                    extent,
                    is_global,
                );
            }
        }
        self.object.set_section_data(self.text, text, 64);

        let kind = SectionKind::Elf(elf::SHT_INIT_ARRAY);
        let start_up = self.allocated_section(".init_array", kind, elf::SHF_WRITE, vec![0; 8]);
        let unpack = self.within(self.text, image.start_of(Stub::Unpack.into()));
        self.relocate(start_up, 0, unpack, self.format.absolute_64)
    }

    fn allocated_section(
        &mut self,
        name: &str,
        kind: SectionKind,
        flags: u32,
        bytes: Vec<u8>,
    ) -> SectionId {
        let section = self.object.add_section(Vec::new(), name.into(), kind);
        let sh_flags = (elf::SHF_ALLOC | flags).into();
        self.object.section_mut(section).flags = SectionFlags::Elf { sh_flags };
        self.object.set_section_data(section, bytes, 8);
        section
    }

    /// Defines a list of addresses that ends with zero.
    fn list(&mut self, name: &str, addresses: &[Address]) -> Result<Address, Error> {
        let zeros = vec![0; 8 * (addresses.len() + 1)];
        let start = self.object.append_section_data(self.plain, &zeros, 8);
        for (&address, index) in addresses.iter().zip(0..) {
            self.relocate(
                self.plain,
                start + 8 * index,
                address,
                self.format.absolute_64,
            )?;
        }
        let (section, extent) = (
            SymbolSection::Section(self.plain),
            (start, zeros.len() as u64),
        );
        Ok((
            self.symbol(name.into(), SymbolKind::Data, section, extent, true),
            0,
        ))
    }

    fn runtime_tables(&mut self) -> Result<(), Error> {
        let values_end = self.within(self.unpacked, self.data.frame_table);
        let system = self.import(self.image.plan.runtime.system_frametable.as_bytes());
        self.list("caml_frametable", &[system, values_end])?;
        // Every minor collection of OCaml 4 scans the first list of roots, so that one is empty.
        let empty = self.list("caml_globals_map", &[])?;
        let roots = self.within(self.unpacked, self.data.root_list);
        self.list("caml_globals", &[empty, roots])?;
        let code = [0, self.image.text_size].map(|offset| self.within(self.text, offset));
        self.list("caml_code_segments", &code)?;
        let plain = [0, self.data.plain.len() as u32].map(|offset| self.within(self.plain, offset));
        let unpacked = [self.within(self.unpacked, 0), values_end];
        self.list("caml_data_segments", &[plain, unpacked].concat())
            .map(drop)
    }

    fn dwarf(&mut self, mut sections: Sections<dwarf::Section>) -> Result<(), Error> {
        let mut ids = HashMap::new();
        sections.for_each_mut(|id, section| {
            let bytes = section.bytes.take();
            if !bytes.is_empty() {
                let new =
                    (self.object).add_section(Vec::new(), id.name().into(), SectionKind::Debug);
                self.object.set_section_data(new, bytes, 1);
                ids.insert(id, new);
            }
            Ok::<_, Error>(())
        })?;
        sections.for_each(|id, section| {
            section.relocations.iter().try_for_each(|it| {
                let target = match it.target {
                    RelocationTarget::Symbol(_) => self.text,
                    RelocationTarget::Section(other) => ids[&other],
                };
                let fixup = if it.size == 8 {
                    self.format.absolute_64
                } else {
                    self.format.absolute_32
                };
                let to = (self.object.section_symbol(target), it.addend);
                self.relocate(ids[&id], it.offset as u64, to, fixup)
            })
        })
    }

    fn unwind(&mut self, tables: Tables) -> Result<(), Error> {
        let kind = SectionKind::Elf(self.format.unwind_section);
        let section = self.allocated_section(".eh_frame", kind, 0, tables.bytes);
        tables.links.into_iter().try_for_each(|(at, start)| {
            let code = self.within(self.text, start);
            self.relocate(section, at.into(), code, self.format.relative_32)
        })
    }
}
