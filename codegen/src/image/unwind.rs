//! `.eh_frame`, which lets gdb and perf find each frame's caller.
//!
//! It survives stripping, so many functions share each entry and its 17 bytes of header.

use super::{Image, Placed};
use crate::machine::{Cfa, Unwinding};

/// An entry covers about this much code. An unwinder reads it from the start.
const ENTRY_SPAN: u32 = 4096;

const DEF_CFA: u8 = 0x0c;
const DEF_CFA_OFFSET: u8 = 0x0e;
const ADVANCE: u8 = 0x40;
const ADVANCE_1: u8 = 0x02;
const ADVANCE_4: u8 = 0x04;
const SAVED_AT: u8 = 0x80;
const RESTORE: u8 = 0xc0;
/// Addresses are signed 32-bit distances.
const RELATIVE_32: u8 = 0x1b;

pub(super) struct Tables {
    pub(super) bytes: Vec<u8>,
    /// Where each entry names its code, and where that code starts.
    pub(super) links: Vec<(u32, u32)>,
}

pub(super) fn tables(image: &Image<'_>) -> Tables {
    let machine = &image.plan.runtime.machine().unwinding;
    let mut tables = Tables {
        bytes: Vec::new(),
        links: Vec::new(),
    };
    // Version 1, with a data alignment of -8.
    let mut common = b"\0\0\0\0\x01zR\0".to_vec();
    common.extend([
        machine.code_unit,
        0x78,
        machine.return_address,
        1,
        RELATIVE_32,
    ]);
    common.extend([DEF_CFA, machine.stack_pointer]);
    match machine.calls_push {
        true => common.extend([8, SAVED_AT | machine.return_address, 1]),
        false => common.push(0),
    }
    tables.append(&common);
    for group in image
        .functions
        .chunk_by(|a, b| a.start / ENTRY_SPAN == b.start / ENTRY_SPAN)
    {
        let (start, last) = (group[0].start, &group[group.len() - 1]);
        let here = tables.bytes.len() as u32;
        let head = [
            here + 4,
            0,
            last.start + last.code.bytes.len() as u32 - start,
        ];
        let mut entry: Vec<u8> = head
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .chain([0])
            .collect();
        describe(machine, group, &mut entry);
        tables.links.push((here + 8, start));
        tables.append(&entry);
    }
    tables
}

impl Tables {
    fn append(&mut self, entry: &[u8]) {
        let size = (entry.len() + 4).next_multiple_of(8) - 4;
        self.bytes.extend((size as u32).to_le_bytes());
        self.bytes
            .extend(entry.iter().chain(std::iter::repeat(&0)).take(size));
    }
}

fn describe(machine: &Unwinding, group: &[Placed], out: &mut Vec<u8>) {
    let is_in_stack = |cfa| machine.calls_push || cfa != Cfa::Stack(0);
    let (mut address, mut current) = (group[0].start, Cfa::Stack(0));
    for function in group {
        let changes = &function.code.unwind;
        for (index, &(offset, cfa)) in [(0, Cfa::Stack(0))].iter().chain(changes).enumerate() {
            let is_superseded = changes.get(index).is_some_and(|next| next.0 == offset);
            if cfa == current || is_superseded {
                continue;
            }
            match (function.start + offset - address) / u32::from(machine.code_unit) {
                distance @ ..64 => out.push(ADVANCE | distance as u8),
                distance @ ..256 => out.extend([ADVANCE_1, distance as u8]),
                distance => out.extend([ADVANCE_4].into_iter().chain(distance.to_le_bytes())),
            }
            match (current, cfa) {
                (Cfa::Stack(_), Cfa::Stack(_)) => out.push(DEF_CFA_OFFSET),
                (_, Cfa::Stack(_)) => out.extend([DEF_CFA, machine.stack_pointer]),
                (_, Cfa::Saved(_)) => out.extend([DEF_CFA, machine.saved_stack_pointer]),
            }
            let (Cfa::Stack(depth) | Cfa::Saved(depth)) = cfa;
            let mut rest = if is_in_stack(cfa) { depth + 8 } else { 0 };
            while rest >= 0x80 {
                out.push(rest as u8 | 0x80);
                rest >>= 7;
            }
            out.push(rest as u8);
            match (is_in_stack(current), is_in_stack(cfa)) {
                (false, true) => out.extend([SAVED_AT | machine.return_address, 1]),
                (true, false) => out.push(RESTORE | machine.return_address),
                _ => {}
            }
            (address, current) = (function.start + offset, cfa);
        }
    }
}
