//! The frame table, and the source positions that `Printexc` reads from it.
//!
//! A descriptor ends with the distance to its position's record, and a record holds the distance
//! to its names. Both distances are unsigned, so the three come in that order. The record of a
//! position in inlined code is followed by that of the call.

use hashbrown::HashMap;
use smallvec::SmallVec;
use windrow_ir::{Location, LocationId, Name};
use windrow_runtime::Feature;

use super::Image;
use super::pack::{Packer, Word};
use crate::machine::Site;
use crate::target::Target;

/// Records reach their names with 26 bits.
const FARTHEST_NAME: usize = 1 << 26;

/// The lines that one return address adds to a backtrace, innermost first.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Lines {
    locations: SmallVec<[LocationId; 4]>,
    is_raise: bool,
}

impl Lines {
    fn new(image: &Image<'_>, function: Target, site: Site) -> Self {
        let Target::Code(id) = function else {
            unreachable!("a stub has no source")
        };
        let calls = image.plan.program.codes[id].body.inlined_calls();
        let frames = calls.chain(site.stamp).filter(|it| !it.note.is_tail_call);
        let mut locations: SmallVec<_> = frames.filter_map(|it| it.location).collect();
        if locations.is_empty() {
            locations.extend(calls.chain(site.stamp).find_map(|it| it.location));
        }
        let is_raise = site.is_raise && site.stamp.location.is_some();
        Self {
            locations,
            is_raise,
        }
    }
}

pub(super) fn frame_table(image: &Image<'_>, packer: &mut Packer) {
    let (mut bare, mut located) = (Vec::new(), Vec::new());
    for function in &image.functions {
        for frame in &function.code.frames {
            let entry = (
                function.start + frame.offset,
                &function.code.shapes[frame.shape.range()],
            );
            match frame.site {
                Some(site) => located.push((entry, Lines::new(image, function.target, site))),
                None => bare.push(entry),
            }
        }
    }
    packer.word(Word::Literal((bare.len() + located.len()) as i64));
    packer.frames(&bare);

    let link_offset = |shape: &[u8]| shape.len().next_multiple_of(4);
    let size = |shape: &[u8]| 8 + (link_offset(shape) + 4).next_multiple_of(8);
    let mut to_records: usize = located.iter().map(|((_, shape), _)| size(shape)).sum();
    let (mut sites, mut numbers, mut count) = (Vec::new(), HashMap::new(), 0);
    let mut number = |lines| {
        *numbers.entry(lines).or_insert_with(|| {
            let lines: &Lines = lines;
            sites.push(lines);
            count += lines.locations.len();
            count - lines.locations.len()
        })
    };
    let numbers: Vec<usize> = located.iter().map(|it| number(&it.1)).collect();
    let describe = || {
        let mut bytes = Vec::new();
        for (&((address, shape), _), number) in located.iter().zip(numbers) {
            shape.clone_into(&mut bytes);
            bytes.resize(link_offset(shape), 0);
            bytes.extend(((to_records + 8 * number - 8 - bytes.len()) as u32).to_le_bytes());
            to_records -= size(shape);
            packer.word(Word::Text(address));
            packer.bytes(&bytes);
        }
    };
    let ((), records) = rayon::join(describe, || records(image, &sites, count));
    packer.bytes(&records);
}

/// The bits of a record above its distance, and what stands between a file's link and a name.
fn encode(location: &Location, has_end_lines: bool) -> (u64, Vec<u8>) {
    let cap = |n: u32, bits: u32| u64::from(n).min((1 << bits) - 1);
    if !has_end_lines {
        let bits = cap(location.line, 20) << 18 | cap(location.column, 8) << 10;
        return (bits | cap(location.end_offset, 10), Vec::new());
    }
    let lines = location.end_line.saturating_sub(location.line);
    let beyond = location.end_offset.wrapping_sub(location.end_column);
    let fields = [
        (location.line, 12),
        (lines, 3),
        (location.column, 6),
        (location.end_column, 7),
        (beyond, 9),
    ];
    if fields.iter().all(|&(n, bits)| n < 1 << bits) {
        return (
            fields
                .iter()
                .fold(0, |all, &(n, bits)| all << bits | u64::from(n)),
            Vec::new(),
        );
    }
    let columns = [location.column, location.end_column].map(|n| (cap(n, 16) as u16).to_le_bytes());
    let extra = [columns.as_flattened(), &location.end_offset.to_le_bytes()].concat();
    (
        1 << 37 | cap(location.line, 19) << 18 | cap(lines, 18),
        extra,
    )
}

fn records(image: &Image<'_>, sites: &[&Lines], count: usize) -> Vec<u8> {
    let mut bytes = vec![0; 8 * count];
    let mut files: HashMap<&Name, usize> = HashMap::new();
    let mut definitions = HashMap::new();
    let append_name = |bytes: &mut Vec<u8>, name: &Name| {
        bytes.extend_from_slice(name.as_bytes());
        bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    };
    let all = sites
        .iter()
        .flat_map(|site| (0..site.locations.len()).map(move |depth| (site, depth)));
    for (index, (site, depth)) in all.enumerate() {
        let location = &image.plan.program.locations[site.locations[depth]];
        let (bits, extra) = encode(location, image.plan.runtime.release.has(Feature::EndLines));
        let file = *files.entry(&location.file).or_insert_with(|| {
            let start = bytes.len();
            append_name(&mut bytes, &location.file);
            start
        });
        let key = (file, &location.definition, extra.clone());
        let names = *definitions.entry(key).or_insert_with(|| {
            let start = bytes.len();
            bytes.extend(
                (file as i32 - start as i32)
                    .to_le_bytes()
                    .into_iter()
                    .chain(extra),
            );
            append_name(&mut bytes, &location.definition);
            start
        });
        let distance = (names - 8 * index) % FARTHEST_NAME;
        let (is_raise, has_next) = (
            site.is_raise && depth == 0,
            depth + 1 < site.locations.len(),
        );
        let record = bits << 26 | distance as u64 | u64::from(is_raise) << 1 | u64::from(has_next);
        bytes[8 * index..][..8].copy_from_slice(&record.to_le_bytes());
    }
    bytes
}
