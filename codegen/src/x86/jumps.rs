//! Jumps and calls.

use std::fmt;

use super::{Assembler, Condition, fixup};
use crate::machine::{Flexible, Mark};
use crate::target::{Named, Target};

const SHORT: u8 = 2;

/// A jump within a function.
#[derive(Clone, Copy)]
pub(super) struct Jump(Option<Condition>);

impl Flexible for Jump {
    type Condition = Condition;
    const ALIGNMENT: usize = 1;

    fn jump(condition: Option<Condition>) -> Self {
        Self(condition)
    }

    fn size(self, distance: i32) -> u8 {
        match i8::try_from(distance - i32::from(SHORT)) {
            Ok(_) => SHORT,
            Err(_) => 5 + u8::from(self.0.is_some()),
        }
    }

    fn write(self, size: u8, distance: i32, bytes: &mut Vec<u8>) {
        match (size, self.0) {
            (SHORT, None) => bytes.push(0xeb),
            (SHORT, Some(condition)) => bytes.push(0x70 | condition as u8),
            (_, None) => bytes.push(0xe9),
            (_, Some(condition)) => bytes.extend([0x0f, 0x80 | condition as u8]),
        }
        let beyond = (distance - i32::from(size)).to_le_bytes();
        bytes.extend_from_slice(&beyond[..if size == SHORT { 1 } else { 4 }]);
    }

    /// With as few no-ops as there can be.
    fn pad(mut count: usize, bytes: &mut Vec<u8>) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while count > 0 {
            let nop = NOPS[count.min(NOPS.len()) - 1];
            bytes.extend_from_slice(nop);
            count -= nop.len();
        }
    }

    fn show(self, to: Mark) -> String {
        match self.0 {
            None => format!("jmp {to}"),
            Some(condition) => format!("j{condition} {to}"),
        }
    }
}

impl Assembler<'_> {
    pub(super) fn call(&mut self, target: impl Into<Target>) {
        self.transfer(format_args!("call"), &[0xe8], target.into());
    }

    pub(super) fn leave_for(&mut self, target: impl Into<Target>) {
        self.transfer(format_args!("jmp"), &[0xe9], target.into());
    }

    pub(super) fn leave_if(&mut self, condition: Condition, target: impl Into<Target>) {
        let code = [0x0f, 0x80 | condition as u8];
        self.transfer(format_args!("j{condition}"), &code, target.into());
    }

    fn transfer(&mut self, name: fmt::Arguments<'_>, code: &[u8], target: Target) {
        self.note(|names| format!("{name} {}", Named(target, names)));
        self.bytes.extend_from_slice(code);
        self.refer(target, -4, fixup::BRANCH, 0);
    }
}
