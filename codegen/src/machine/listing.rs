//! Compares machine code with its listing, for tests. A disassembler reads each instruction.
//!
//! The root package's tests share this file and the disassemblers, which know nothing of the code generator.

use std::collections::HashMap;

/// Four bytes that name something outside their function.
#[derive(Debug)]
pub(crate) struct Outside<'a> {
    pub(crate) at: usize,
    pub(crate) name: &'a str,
    /// Those of the relocation that such an instruction takes.
    pub(crate) r_type: u32,
    pub(crate) addend: i64,
    /// Where the name would be, if the linker changed nothing.
    pub(crate) target: i64,
}

#[derive(Debug, Default)]
pub(crate) struct Decoded<'a> {
    pub(crate) outside: Vec<Outside<'a>>,
    /// The size of each instruction that names a label.
    pub(crate) local_sizes: Vec<usize>,
}

pub(crate) enum Mention<'a> {
    Nothing,
    /// With the address that the bytes give.
    Label(&'a str, i64),
    Outside(Outside<'a>),
}

/// The size of an instruction and what it names, or else how it reads.
pub(crate) type Reading<'a> = Result<(usize, Mention<'a>), String>;

pub(crate) fn is_label(name: &str) -> bool {
    (name.strip_prefix('L')).is_some_and(|number| number.parse::<u32>().is_ok())
}

/// A name, and the offset that follows it.
pub(crate) fn split_place(place: &str) -> (&str, i64) {
    let sign = place.rfind(['+', '-']);
    let split = sign.and_then(|at| Some((&place[..at], place[at..].parse().ok()?)));
    split.unwrap_or((place, 0))
}

/// Checks that `text[start..]` is just what one function's listing says, or names the first line
/// at which it is not. What the function names outside itself is left to the caller.
pub(crate) fn compare<'a>(
    listing: &'a str,
    text: &[u8],
    start: usize,
    read: impl Fn(&'a str, usize) -> Reading<'a>,
) -> Result<Decoded<'a>, String> {
    let (mut decoded, mut at) = (Decoded::default(), start);
    let mut labels = HashMap::new();
    // Each line that names a label, and the address that its bytes give, counted from a base.
    let mut local: Vec<(&str, &str, Option<&str>, i64)> = Vec::new();
    for line in listing.lines().map(str::trim) {
        let rest = text.get(at..).ok_or(format!("`{line}` is past the end"))?;
        let wrong = move |found: String| format!("at {at:#x}, `{line}` reads as `{found}`");
        let data = |bytes: &[u8]| match rest.starts_with(bytes) {
            true => Ok(bytes.len()),
            false => Err(wrong("other data".into())),
        };
        match line.split_once(' ').unwrap_or((line, "")) {
            ("#" | "", _) => {}
            (label, "") if label.ends_with(':') => {
                labels.insert(label.trim_end_matches(':'), at as i64);
            }
            (".balign", bytes) => {
                let end = at.next_multiple_of(bytes.parse().unwrap());
                while at < end {
                    at += read("nop", at).map_err(wrong)?.0;
                }
                if at > end {
                    return Err(wrong("too much padding".into()));
                }
            }
            (".long", difference) => {
                let (to, from) = difference.split_once(" - ").unwrap();
                let distance = i32::from_le_bytes(*rest.first_chunk().unwrap());
                local.push((line, to, Some(from), distance.into()));
                at += 4;
            }
            (".quad", bits) => {
                at += data(&u64::from_str_radix(&bits[2..], 16).unwrap().to_le_bytes())?
            }
            (".asciz", quoted) => {
                at += data((quoted.trim_matches('"').replace("\\n", "\n") + "\0").as_bytes())?
            }
            _ => {
                let (size, mention) = read(line, at).map_err(wrong)?;
                match mention {
                    Mention::Nothing => {}
                    Mention::Label(label, address) => {
                        local.push((line, label, None, address));
                        decoded.local_sizes.push(size);
                    }
                    Mention::Outside(outside) => decoded.outside.push(outside),
                }
                at += size;
            }
        }
    }
    for (line, label, base, found) in local {
        let found = found + base.map_or(0, |base| labels[base]);
        if labels.get(label) != Some(&found) {
            return Err(format!("`{line}` names {found:#x}, where {label} is not"));
        }
    }
    match at == text.len() {
        true => Ok(decoded),
        false => Err(format!("the bytes from {at:#x} are not listed")),
    }
}
