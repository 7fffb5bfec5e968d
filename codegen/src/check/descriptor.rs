//! Reads a frame descriptor as the runtime does.

use smallvec::SmallVec;

use super::{Misstep, require};
use crate::Runtime;
use crate::cfg::{Operand, Operands, Terminator};

pub(super) struct Descriptor {
    /// With the return address.
    frame_bytes: i32,
    codes: SmallVec<[u16; 16]>,
}

impl Descriptor {
    pub(super) fn read(shape: &[u8]) -> Self {
        let half = |index: usize| u16::from_le_bytes([shape[2 * index], shape[2 * index + 1]]);
        Self {
            frame_bytes: (half(0) & !3).into(),
            codes: (0..half(1).into()).map(|index| half(2 + index)).collect(),
        }
    }

    /// The registers and slots that it lists, sorted, given the bytes below the return address.
    pub(super) fn roots(
        &self,
        depth: i32,
        call: Option<Terminator>,
        slots: u32,
        runtime: &Runtime,
    ) -> Result<Operands, Misstep> {
        let machine = runtime.machine();
        let alignment = (machine.frame_alignment)(runtime);
        let size = (depth as u32 + 8).next_multiple_of(alignment) as i32;
        let found = self.frame_bytes;
        require(found == size, Misstep::FrameSize(found, size))?;
        let array = call.and_then(|call| call.external()?.array).unwrap_or(0);
        let mut codes = self.codes.clone();
        codes.sort_unstable();
        if let Some(pair) = codes.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(Misstep::BadRoot(pair[0]));
        }
        let is_argument = |code: &u16| code.is_multiple_of(8) && u32::from(code / 8) < array;
        let arguments = codes.iter().copied().filter(is_argument).count();
        require(arguments == array as usize, Misstep::MissingArgument)?;
        let place = |code: u16| {
            if code % 2 == 1 {
                let reg = machine.effects.saved_register(code / 2, runtime);
                return reg.map(Operand::Reg).filter(|_| call.is_none());
            }
            let slot = u32::try_from((size - 16 - i32::from(code)) / 8).ok()?;
            (code.is_multiple_of(8) && slot < slots && depth > 0).then_some(Operand::Slot(slot))
        };
        let mut roots = (codes.into_iter().filter(|code| !is_argument(code)))
            .map(|code| place(code).ok_or(Misstep::BadRoot(code)))
            .collect::<Result<Operands, _>>()?;
        roots.sort_unstable();
        Ok(roots)
    }
}
