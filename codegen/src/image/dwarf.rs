//! DWARF: the line of each instruction, and the functions and inlined calls around it.

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, FileId, LineProgram, LineString, Range,
    RangeList, RelocateWriter, Relocation, Sections, UnitEntryId,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian};
use hashbrown::HashMap;
use windrow_ir::stamp::{InlinedCall, Stamp};
use windrow_ir::{Code, Location, Name, Program, SecondaryMap};

use super::{Image, Placed};
use crate::target::{Names, Target, symbol_name};

const ENCODING: Encoding = Encoding {
    address_size: 8,
    format: Format::Dwarf32,
    version: 4,
};

/// One section's bytes. The only symbol that it refers to is the start of the code.
#[derive(Clone)]
pub(super) struct Section {
    pub(super) bytes: EndianVec<LittleEndian>,
    pub(super) relocations: Vec<Relocation>,
}

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

/// What is left of one inlined call.
#[derive(Clone, Default)]
struct Inlined<'a> {
    /// Any place in the callee, which gives its name.
    inside: Option<&'a Location>,
    ranges: Vec<(u32, u32)>,
    entry: Option<UnitEntryId>,
}

struct Describer<'a> {
    program: &'a Program,
    names: Names<'a>,
    dwarf: DwarfUnit,
    files: HashMap<&'a Name, FileId>,
    /// The entry that all the inlined copies of a function refer to.
    origins: HashMap<&'a Name, UnitEntryId>,
}

fn address(offset: u32) -> Address {
    Address::Symbol {
        symbol: 0,
        addend: offset.into(),
    }
}

/// DWARF's strings are not empty, and end at a zero.
fn text(name: &[u8]) -> Vec<u8> {
    let spelling = name.iter().map(|&byte| if byte == 0 { b'?' } else { byte });
    spelling.chain(name.is_empty().then_some(b'?')).collect()
}

pub(super) fn sections(image: &Image<'_>) -> gimli::write::Result<Sections<Section>> {
    let mut dwarf = DwarfUnit::new(ENCODING);
    let [folder, name] = [".", "program"].map(|it| LineString::String(it.into()));
    dwarf.unit.line_program =
        LineProgram::new(ENCODING, LineEncoding::default(), folder, None, name, None);
    let root = dwarf.unit.root();
    let size = image.text_size.into();
    for (attribute, value) in [
        (
            gimli::DW_AT_producer,
            AttributeValue::String("Windrow".into()),
        ),
        (
            gimli::DW_AT_language,
            AttributeValue::Language(gimli::DW_LANG_OCaml),
        ),
        (gimli::DW_AT_name, AttributeValue::String("program".into())),
        (gimli::DW_AT_comp_dir, AttributeValue::String(".".into())),
        (gimli::DW_AT_low_pc, AttributeValue::Address(address(0))),
        (gimli::DW_AT_high_pc, AttributeValue::Udata(size)),
    ] {
        dwarf.unit.get_mut(root).set(attribute, value);
    }
    let mut describer = Describer {
        program: image.plan.program,
        names: image.plan.names(),
        dwarf,
        files: HashMap::new(),
        origins: HashMap::new(),
    };
    for function in &image.functions {
        describer.function(function);
    }
    let mut sections = Sections::new(Section {
        bytes: EndianVec::new(LittleEndian),
        relocations: Vec::new(),
    });
    describer.dwarf.write(&mut sections)?;
    Ok(sections)
}

impl<'a> Describer<'a> {
    fn file(&mut self, location: &'a Location) -> FileId {
        let lines = &mut self.dwarf.unit.line_program;
        *self.files.entry(&location.file).or_insert_with(|| {
            let name = LineString::String(text(location.file.as_bytes()));
            lines.add_file(name, lines.default_directory(), None)
        })
    }

    fn entry(
        &mut self,
        parent: UnitEntryId,
        tag: gimli::DwTag,
        attributes: impl IntoIterator<Item = (gimli::DwAt, AttributeValue)>,
    ) -> UnitEntryId {
        let entry = self.dwarf.unit.add(parent, tag);
        for (attribute, value) in attributes {
            self.dwarf.unit.get_mut(entry).set(attribute, value);
        }
        entry
    }

    fn name(&mut self, name: &[u8]) -> (gimli::DwAt, AttributeValue) {
        let string = self.dwarf.strings.add(text(name));
        (gimli::DW_AT_name, AttributeValue::StringRef(string))
    }

    fn function(&mut self, function: &Placed) {
        let size = function.code.bytes.len() as u32;
        let name = self.name(symbol_name(function.target, self.names).as_bytes());
        let attributes = [
            name,
            (gimli::DW_AT_external, AttributeValue::FlagPresent),
            (
                gimli::DW_AT_low_pc,
                AttributeValue::Address(address(function.start)),
            ),
            (gimli::DW_AT_high_pc, AttributeValue::Udata(size.into())),
        ];
        let entry = self.entry(self.dwarf.unit.root(), gimli::DW_TAG_subprogram, attributes);
        let Target::Code(id) = function.target else {
            return;
        };
        let code = &self.program.codes[id];
        let rows = rows(code, &function.code.stamps, size);
        if !rows.is_empty() {
            self.lines(function.start, &rows, size);
            self.inlined_calls(code, entry, function.start, &rows, size);
        }
    }

    fn lines(&mut self, start: u32, rows: &[(u32, Stamp)], size: u32) {
        (self.dwarf.unit.line_program).begin_sequence(Some(address(start)));
        for (offset, location) in rows.iter().filter_map(|it| Some((it.0, it.1.location?))) {
            let location = &self.program.locations[location];
            let file = self.file(location);
            let row = self.dwarf.unit.line_program.row();
            (row.address_offset, row.file) = (offset.into(), file);
            (row.line, row.column) = (location.line.into(), u64::from(location.column) + 1);
            self.dwarf.unit.line_program.generate_row();
        }
        self.dwarf.unit.line_program.end_sequence(size.into());
    }

    fn inlined_calls(
        &mut self,
        code: &Code,
        function: UnitEntryId,
        start: u32,
        rows: &[(u32, Stamp)],
        size: u32,
    ) {
        let (calls, locations) = (code.body.inlined_calls(), &self.program.locations);
        let mut found = SecondaryMap::<InlinedCall, Inlined>::new();
        let ends = rows[1..].iter().map(|row| row.0).chain([size]);
        for (&(from, stamp), to) in rows.iter().zip(ends) {
            for stamp in calls.chain(stamp) {
                let Some(call) = stamp.note.inlined.expand() else {
                    break;
                };
                found[call].inside = stamp.location.map(|at| &locations[at]);
                match found[call].ranges.last_mut() {
                    Some(last) if last.1 == from => last.1 = to,
                    _ => found[call].ranges.push((from, to)),
                }
            }
        }
        for (call, stamp) in calls.iter() {
            let (Some(inside), Some(at)) = (found[call].inside, stamp.location) else {
                continue;
            };
            let ranges = found[call]
                .ranges
                .iter()
                .map(|&(from, to)| Range::OffsetPair {
                    begin: (start + from).into(),
                    end: (start + to).into(),
                });
            let ranges = self.dwarf.unit.ranges.add(RangeList(ranges.collect()));
            let (origin, file) = (self.origin(inside), self.file(&locations[at]));
            let attributes = [
                (
                    gimli::DW_AT_abstract_origin,
                    AttributeValue::UnitRef(origin),
                ),
                (gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges)),
                (
                    gimli::DW_AT_call_file,
                    AttributeValue::FileIndex(Some(file)),
                ),
                (
                    gimli::DW_AT_call_line,
                    AttributeValue::Udata(locations[at].line.into()),
                ),
            ];
            let outer = stamp.note.inlined.expand().and_then(|it| found[it].entry);
            let tag = gimli::DW_TAG_inlined_subroutine;
            found[call].entry = Some(self.entry(outer.unwrap_or(function), tag, attributes));
        }
    }

    fn origin(&mut self, inside: &'a Location) -> UnitEntryId {
        if let Some(&entry) = self.origins.get(&inside.definition) {
            return entry;
        }
        let attributes = [
            self.name(inside.definition.as_bytes()),
            (gimli::DW_AT_external, AttributeValue::FlagPresent),
            (
                gimli::DW_AT_inline,
                AttributeValue::Inline(gimli::DW_INL_inlined),
            ),
        ];
        let entry = self.entry(self.dwarf.unit.root(), gimli::DW_TAG_subprogram, attributes);
        *self.origins.entry(&inside.definition).or_insert(entry)
    }
}

/// Each offset at which the place changes. Inlined code with no positions counts as its call.
fn rows(code: &Code, stamps: &[(u32, Stamp)], size: u32) -> Vec<(u32, Stamp)> {
    let start = Stamp {
        location: code.location,
        ..Stamp::default()
    };
    let mut rows: Vec<(u32, Stamp)> = Vec::new();
    for &(offset, stamp) in [(0, start)].iter().chain(stamps) {
        let mut chain = code.body.inlined_calls().chain(stamp);
        if let Some(stamp) = chain.find(|it| it.location.is_some() && offset < size) {
            rows.pop_if(|last| last.0 == offset);
            rows.push((offset, stamp));
        }
    }
    rows.dedup_by_key(|row| (row.1.location, row.1.note.inlined));
    rows
}
