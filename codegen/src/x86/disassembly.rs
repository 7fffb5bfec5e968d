//! Compares machine code, as an independent disassembler reads it, with its listing.
//!
//! The root package's tests share this file, so it knows nothing of the code generator.

use std::collections::HashMap;

use iced_x86::{
    Code, Decoder, DecoderOptions, Instruction, MemorySize, Mnemonic, OpKind, Register,
};

/// Stands for an address while an instruction is matched with its line.
const ADDRESS: &str = "\0";

/// Four bytes of an instruction that name something outside its function.
#[derive(Debug)]
pub(crate) struct Outside<'a> {
    pub(crate) name: &'a str,
    pub(crate) offset: i64,
    pub(crate) how: How,
    /// Where the four bytes are, and where the instruction ends.
    pub(crate) field: usize,
    pub(crate) end: usize,
    /// Where the processor would go or look, if the linker changed nothing.
    pub(crate) target: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum How {
    Branch,
    Relative,
    ThroughTable,
    ThreadLocal,
}

#[derive(Debug, Default)]
pub(crate) struct Decoded<'a> {
    pub(crate) outside: Vec<Outside<'a>>,
    /// The size of each jump within the function.
    pub(crate) jumps: Vec<usize>,
}

fn register(register: Register) -> String {
    let name = format!("{register:?}").to_lowercase();
    match name.strip_suffix('l') {
        Some(numbered) if numbered.starts_with('r') => format!("{numbered}b"),
        _ => name,
    }
}

fn memory(instruction: &Instruction) -> String {
    let size = match instruction.memory_size() {
        MemorySize::UInt8 | MemorySize::Int8 => "byte ",
        MemorySize::UInt16 | MemorySize::Int16 => "word ",
        MemorySize::UInt32 | MemorySize::Int32 => "dword ",
        _ => "",
    };
    let address = match (instruction.memory_base(), instruction.memory_index()) {
        (Register::RIP, _) => return format!("{size}[{ADDRESS}]"),
        (Register::None, Register::None) => {
            return format!(
                "{size}{}:[{ADDRESS}]",
                register(instruction.memory_segment())
            );
        }
        (base, Register::None) => register(base),
        (base, index) => {
            let scaled = format!("{}*{}", register(index), instruction.memory_index_scale());
            match base {
                Register::None => scaled,
                _ => format!("{}+{scaled}", register(base)),
            }
        }
    };
    match instruction.memory_displacement64() as i64 {
        0 => format!("{size}[{address}]"),
        offset => format!("{size}[{address}{offset:+}]"),
    }
}

/// An instruction in the syntax of listings. A constant is spelt as in `line` if the bits agree.
fn show(instruction: &Instruction, line: &str) -> String {
    let constant = |index, bits: u32| {
        let found = instruction.try_immediate(index).unwrap_or(0) as i64;
        let meant = line.rsplit(' ').next().and_then(|it| it.parse().ok());
        let agrees = |meant: &i64| (meant ^ found) << (64 - bits) == 0;
        meant.filter(agrees).unwrap_or(found).to_string()
    };
    // Writing the low half of a register clears the high half.
    let is_widened = instruction.code() == Code::Mov_r32_imm32;
    let operand = |index| match instruction.op_kind(index) {
        OpKind::Register if is_widened => {
            register(Register::RAX + (instruction.op0_register() as u32 - Register::EAX as u32))
        }
        OpKind::Register => register(instruction.op_register(index)),
        OpKind::Memory => memory(instruction),
        OpKind::NearBranch64 => ADDRESS.to_owned(),
        OpKind::Immediate8 => constant(index, 8),
        OpKind::Immediate16 | OpKind::Immediate8to16 => constant(index, 16),
        OpKind::Immediate32 | OpKind::Immediate8to32 if !is_widened => constant(index, 32),
        _ => constant(index, 64),
    };
    let mut operands: Vec<String> = (0..instruction.op_count()).map(operand).collect();
    if instruction.code() == Code::Test_rm64_r64 {
        operands.reverse();
    }
    let mnemonic = format!("{:?}", instruction.mnemonic()).to_lowercase();
    (format!("{mnemonic} {}", operands.join(", ")).trim_end()).to_owned()
}

fn is_label(name: &str) -> bool {
    (name.strip_prefix('L')).is_some_and(|number| number.parse::<u32>().is_ok())
}

fn outside<'a>(text: &'a str, instruction: &Instruction, decoder: &Decoder<'_>) -> Outside<'a> {
    let (start, end) = (instruction.ip() as usize, instruction.next_ip() as usize);
    let fields = decoder.get_constant_offsets(instruction);
    let sign = text.rfind(['+', '-']);
    let split = sign.and_then(|at| Some((&text[..at], text[at..].parse().ok()?)));
    let (name, offset) = split.unwrap_or((text, 0));
    let (how, field, target) = if instruction.op0_kind() == OpKind::NearBranch64 {
        (
            How::Branch,
            end.saturating_sub(4),
            instruction.near_branch_target(),
        )
    } else {
        let how = match instruction.memory_base() {
            Register::RIP if name.ends_with("@got") => How::ThroughTable,
            Register::RIP => How::Relative,
            _ => How::ThreadLocal,
        };
        let field = start + fields.displacement_offset();
        (how, field, instruction.memory_displacement64())
    };
    Outside {
        name: name.trim_end_matches("@got"),
        offset,
        how,
        field,
        end,
        target: target as i64,
    }
}

/// Checks that `text[start..]` is just what one function's listing says, or names the first line
/// at which it is not. What the function names outside itself is left to the caller.
pub(crate) fn compare<'a>(
    listing: &'a str,
    text: &[u8],
    start: usize,
) -> Result<Decoded<'a>, String> {
    let (mut decoded, mut at) = (Decoded::default(), start);
    let mut labels = HashMap::new();
    // Each line that names a label, and the address that its bytes give, counted from a base.
    let mut local: Vec<(&str, &str, Option<&str>, i64)> = Vec::new();
    for line in listing.lines().map(str::trim) {
        let rest = text.get(at..).ok_or(format!("`{line}` is past the end"))?;
        let mut decoder = Decoder::with_ip(64, rest, at as u64, DecoderOptions::NONE);
        let wrong = |found: &str| Err(format!("at {at:#x}, `{line}` reads as `{found}`"));
        let mut data = None;
        match line.split_once(' ').unwrap_or((line, "")) {
            ("#" | "", _) => {}
            (label, "") if label.ends_with(':') => {
                labels.insert(label.trim_end_matches(':'), at as i64);
            }
            (".balign", bytes) => {
                let end = at.next_multiple_of(bytes.parse().unwrap());
                while (decoder.ip() as usize) < end {
                    let instruction = decoder.decode();
                    if instruction.mnemonic() != Mnemonic::Nop || decoder.ip() as usize > end {
                        return wrong(&show(&instruction, line));
                    }
                }
                at = end;
            }
            (".long", difference) => {
                let (to, from) = difference.split_once(" - ").unwrap();
                let distance = i32::from_le_bytes(*rest.first_chunk().unwrap());
                local.push((line, to, Some(from), distance.into()));
                at += 4;
            }
            (".quad", bits) => {
                let bits = u64::from_str_radix(&bits[2..], 16).unwrap();
                data = Some(bits.to_le_bytes().to_vec());
            }
            (".asciz", quoted) => {
                let unquoted = quoted.trim_matches('"').replace("\\n", "\n");
                data = Some((unquoted + "\0").into_bytes());
            }
            _ => {
                let instruction = decoder.decode();
                let found = show(&instruction, line);
                if let Some((before, after)) = found.split_once(ADDRESS) {
                    let inner = line.strip_prefix(before);
                    let Some(name) = inner.and_then(|it| it.strip_suffix(after)) else {
                        return wrong(&found);
                    };
                    let named = outside(name, &instruction, &decoder);
                    if is_label(name) {
                        let size = (named.how == How::Branch).then_some(instruction.len());
                        decoded.jumps.extend(size);
                        local.push((line, name, None, named.target));
                    } else {
                        decoded.outside.push(named);
                    }
                } else if found != line {
                    return wrong(&found);
                }
                at += instruction.len();
            }
        }
        if let Some(data) = data {
            if !rest.starts_with(&data) {
                return Err(format!("at {at:#x}, `{line}` is other data"));
            }
            at += data.len();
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
