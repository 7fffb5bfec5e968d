//! Reads instructions with yaxpeax, to compare them with their listing.

use object::elf;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

use super::listing::{self, Decoded, Mention, Outside, Reading, is_label, split_place};

/// Spells each number one way.
fn normal(text: &str) -> String {
    let word = |word: &str| {
        let digits = word.trim_end_matches([',', ']', '!']);
        let number = digits.strip_prefix(['#', '$'])?.trim_start_matches('+');
        let value = match number.split_once("0x") {
            Some((sign, hex)) => {
                let size = u64::from_str_radix(hex, 16).ok()? as i64;
                (if sign == "-" {
                    size.wrapping_neg()
                } else {
                    size
                })
                .to_string()
            }
            None if number.contains('.') => number.parse::<f64>().ok()?.to_string(),
            None => number.to_owned(),
        };
        Some(format!("#{value}{}", &word[digits.len()..]))
    };
    let words = text.split(' ').map(|it| word(it).unwrap_or(it.to_owned()));
    words.collect::<Vec<_>>().join(" ")
}

fn read(text: &[u8], at: usize) -> String {
    let mut reader = U8Reader::new(text.get(at..).unwrap_or_default());
    match InstDecoder::default().decode(&mut reader) {
        Ok(instruction) => normal(&instruction.to_string()),
        Err(error) => format!("({error})"),
    }
}

/// The line as the disassembler spells it, where two spellings are one instruction.
fn alias(line: &str) -> String {
    let line = normal(line);
    let (name, rest) = line.split_once(' ').unwrap_or((&line, ""));
    let operands: Vec<_> = rest.split(", ").collect();
    match (name, &operands[..]) {
        ("sub", [to, "xzr", rest @ ..]) => format!("neg {to}, {}", rest.join(", ")),
        ("add", [to, from, "#0"]) if [to, from].contains(&&"sp") => format!("mov {to}, {from}"),
        ("orr", [to, "xzr", constant]) if constant.starts_with('#') => {
            format!("mov {to}, {constant}")
        }
        ("orr", [to, a, b]) if a == b && a.starts_with('v') => format!("mov {to}, {a}"),
        _ => line,
    }
}

/// An instruction without its last operand, and that operand as a number.
fn split_number(instruction: &str) -> Option<(&str, i64)> {
    let (head, number) = instruction.rsplit_once('#')?;
    Some((head, number.parse().ok()?))
}

/// The address that the instructions at `at` give in place of a label, and their size.
fn reached(head: &str, text: &[u8], at: usize) -> Option<(i64, usize)> {
    let found: Vec<_> = (0..5).map(|index| read(text, at + 4 * index)).collect();
    let (first, distance) = split_number(&found[0])?;
    let start = at as i64;
    if found[0] == "adr x16, #0" {
        let low = split_number(&found[1]).filter(|it| it.0 == "mov w17, ")?.1;
        let high = found[2].strip_suffix(", lsl #16").and_then(split_number);
        let high = high.filter(|it| it.0 == "movk w17, ")?.1;
        let loads = found[4] == format!("{head}[x16]");
        let is_right = found[3] == "add x16, x16, w17, sxtw" && (loads || head == first);
        let distance = i64::from((high << 16 | low) as i32);
        return is_right.then_some((start + distance, if loads { 20 } else { 16 }));
    }
    if first == head {
        return Some((start + distance, 4));
    }
    const OPPOSITES: &str =
        "b.eq b.ne b.hs b.lo b.mi b.pl b.vs b.vc b.hi b.ls b.ge b.lt b.gt b.le cbz cbnz tbz tbnz";
    let names: Vec<_> = OPPOSITES.split(' ').collect();
    let (name, rest) = head.split_once(' ')?;
    let opposite = names[names.iter().position(|&it| it == name)? ^ 1];
    let jump = split_number(&found[1]).filter(|it| it.0 == "b ")?.1;
    (found[0] == format!("{opposite} {rest}#8")).then_some((start + 4 + jump, 8))
}

/// A line that names a symbol: as it reads before linking, the symbol, and its relocation.
fn linked(line: &str) -> Option<(String, &str, u32)> {
    let (name, rest) = line.split_once(' ')?;
    if let "b" | "bl" = name {
        let r_type = [elf::R_AARCH64_JUMP26, elf::R_AARCH64_CALL26][name.len() - 1];
        return Some((format!("{name} #0"), rest, r_type));
    }
    if name == "adrp" {
        let (to, place) = rest.split_once(", ")?;
        let (place, r_type) = match place.strip_prefix(":got:") {
            Some(place) => (place, elf::R_AARCH64_ADR_GOT_PAGE),
            None => (place, elf::R_AARCH64_ADR_PREL_PG_HI21),
        };
        return Some((format!("adrp {to}, #0"), place, r_type));
    }
    let (head, tail) = line.split_once(", #:")?;
    let (part, place) = tail.split_once(':')?;
    let r_type = match (part, name, rest.as_bytes()[0]) {
        ("tprel_hi12", ..) => {
            let (place, r_type) = (
                place.strip_suffix(", lsl #12")?,
                elf::R_AARCH64_TLSLE_ADD_TPREL_HI12,
            );
            return Some((format!("{head}, #0, lsl #12"), place, r_type));
        }
        ("tprel_lo12_nc", ..) => elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC,
        ("got_lo12", ..) => elf::R_AARCH64_LD64_GOT_LO12_NC,
        (_, "add", _) => elf::R_AARCH64_ADD_ABS_LO12_NC,
        (_, "ldrb" | "ldrsb" | "strb", _) => elf::R_AARCH64_LDST8_ABS_LO12_NC,
        (_, "ldrh" | "ldrsh" | "strh", _) => elf::R_AARCH64_LDST16_ABS_LO12_NC,
        (_, "ldrsw", _) | (.., b'w' | b's') => elf::R_AARCH64_LDST32_ABS_LO12_NC,
        _ => elf::R_AARCH64_LDST64_ABS_LO12_NC,
    };
    Some(match name {
        "add" => (format!("{head}, #0"), place, r_type),
        _ => (format!("{head}]"), place.strip_suffix(']')?, r_type),
    })
}

fn instruction<'a>(line: &'a str, text: &[u8], at: usize) -> Reading<'a> {
    let found = read(text, at);
    if let Some((head, label)) = line.rsplit_once(' ').filter(|it| is_label(it.1)) {
        let (address, size) = reached(&format!("{head} "), text, at).ok_or(found)?;
        return Ok((size, Mention::Label(label, address)));
    }
    let Some((unlinked, place, r_type)) = linked(line) else {
        let agrees = found == normal(line) || found == alias(line);
        return agrees.then_some((4, Mention::Nothing)).ok_or(found);
    };
    let (name, addend) = split_place(place);
    let branch = split_number(&found).filter(|it| matches!(it.0, "b " | "bl "));
    let outside = Outside {
        at,
        name,
        r_type,
        addend,
        target: at as i64 + branch.map_or(0, |it| it.1),
    };
    let found = branch.map_or(found.clone(), |it| format!("{}#0", it.0));
    (found == unlinked)
        .then_some((4, Mention::Outside(outside)))
        .ok_or(found)
}

pub(crate) fn compare<'a>(
    listing: &'a str,
    text: &[u8],
    start: usize,
) -> Result<Decoded<'a>, String> {
    listing::compare(listing, text, start, |line, at| instruction(line, text, at))
}
