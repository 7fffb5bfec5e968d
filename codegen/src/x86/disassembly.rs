//! Reads instructions with iced-x86, to compare them with their listing.

use iced_x86::{
    Code, Decoder, DecoderOptions, Instruction, MemorySize, Mnemonic, OpKind, Register,
};
use object::elf;

use super::listing::{self, Decoded, Mention, Outside, Reading, is_label, split_place};

/// Stands for an address while an instruction is matched with its line.
const ADDRESS: &str = "\0";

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

fn outside<'a>(place: &'a str, instruction: &Instruction, decoder: &Decoder<'_>) -> Outside<'a> {
    let (start, end) = (instruction.ip() as usize, instruction.next_ip() as usize);
    let (name, offset) = split_place(place);
    let (r_type, at, target) = if instruction.op0_kind() == OpKind::NearBranch64 {
        (
            elf::R_X86_64_PLT32,
            end.saturating_sub(4),
            instruction.near_branch_target(),
        )
    } else {
        let r_type = match instruction.memory_base() {
            Register::RIP if name.ends_with("@got") => elf::R_X86_64_REX_GOTPCRELX,
            Register::RIP => elf::R_X86_64_PC32,
            _ => elf::R_X86_64_TPOFF32,
        };
        let at = start
            + decoder
                .get_constant_offsets(instruction)
                .displacement_offset();
        (r_type, at, instruction.memory_displacement64())
    };
    let beyond = if r_type == elf::R_X86_64_TPOFF32 {
        0
    } else {
        end - at
    };
    Outside {
        at,
        name: name.trim_end_matches("@got"),
        r_type,
        addend: offset - beyond as i64,
        target: target as i64 - offset,
    }
}

fn instruction<'a>(line: &'a str, text: &[u8], at: usize) -> Reading<'a> {
    let mut decoder = Decoder::with_ip(64, &text[at..], at as u64, DecoderOptions::NONE);
    let instruction = decoder.decode();
    let found = show(&instruction, line);
    let Some((before, after)) = found.split_once(ADDRESS) else {
        let agrees = found == line || (line, instruction.mnemonic()) == ("nop", Mnemonic::Nop);
        return agrees
            .then_some((instruction.len(), Mention::Nothing))
            .ok_or(found);
    };
    let place = line
        .strip_prefix(before)
        .and_then(|it| it.strip_suffix(after));
    let named = outside(place.ok_or(found.clone())?, &instruction, &decoder);
    let mention = match is_label(named.name) {
        true => Mention::Label(named.name, named.target),
        false => Mention::Outside(named),
    };
    Ok((instruction.len(), mention))
}

pub(crate) fn compare<'a>(
    listing: &'a str,
    text: &[u8],
    start: usize,
) -> Result<Decoded<'a>, String> {
    listing::compare(listing, text, start, |line, at| instruction(line, text, at))
}
