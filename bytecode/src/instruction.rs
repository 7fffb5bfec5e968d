//! Decodes instructions, folding the many short forms into one each.

use windrow_ir::{Comparison, Effect, IntOp, MethodKind, RaiseKind, ShiftOp, Sign, tag};
use windrow_runtime::{Feature, Release};

use crate::{Damage, Error, MAX_ARGUMENTS, MAX_FIELDS, Part};

/// A position in the code, in words.
pub(crate) type Pc = u32;

/// What an instruction does. Its first operand is the accumulator and the rest are on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Nothing,
    Access(u32),
    Assign(u32),
    Pop(u32),
    Captured(u32),
    Sibling(i32),
    PushReturn,
    /// With `framed`, a `PushReturn` lies under the arguments.
    Apply {
        arguments: u32,
        framed: bool,
    },
    TailApply {
        arguments: u32,
        frame: u32,
    },
    Return {
        frame: u32,
    },
    Restart,
    Grab(u32),
    /// `entries` is a table of offsets from itself. Recursive closures are left on the stack.
    Closures {
        functions: u32,
        captured: u32,
        entries: Pc,
        recursive: bool,
    },
    GetGlobal {
        global: u32,
        field: Option<u32>,
    },
    SetGlobal(u32),
    Atom(u8),
    MakeBlock {
        size: u32,
        tag: u8,
    },
    GetField(u32),
    GetFloatField(u32),
    SetField(u32),
    SetFloatField(u32),
    Length,
    GetItem,
    SetItem,
    GetByte,
    SetByte,
    Branch(Pc),
    BranchIf(bool, Pc),
    /// Branches if `constant comparison accumulator`.
    BranchTest(i32, Comparison, Sign, Pc),
    /// `table` has offsets from itself, for integers and then for tags.
    Switch {
        ints: u32,
        tags: u32,
        table: Pc,
    },
    PushTrap(Pc),
    PopTrap,
    Raise(RaiseKind),
    CallC {
        primitive: u32,
        arguments: u32,
    },
    Constant(i32),
    Not,
    Negate,
    Arith(IntOp),
    Shift(ShiftOp),
    Test(Comparison, Sign),
    OffsetInt(i32),
    OffsetRef(i32),
    IsInt,
    /// Names the method that the next instruction applies, by this label or by the accumulator.
    Method(MethodKind, Option<i32>),
    /// A tail call if it has a `frame`.
    Effect {
        effect: Effect,
        arguments: u32,
        frame: Option<u32>,
    },
    Stop,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub(crate) pc: Pc,
    pub(crate) next: Pc,
    /// Whether it first pushes the accumulator.
    pub(crate) pushes: bool,
    pub(crate) op: Op,
}

impl Op {
    pub(crate) fn reads_accumulator(self) -> bool {
        use Op::*;
        !matches!(
            self,
            Nothing
                | Access(_)
                | Pop(_)
                | Captured(_)
                | Sibling(_)
                | PushReturn
                | Restart
                | Grab(_)
                | Closures { captured: 0, .. }
                | GetGlobal { .. }
                | Atom(_)
                | Branch(_)
                | PushTrap(_)
                | PopTrap
                | Constant(_)
                | Method(_, Some(_))
                | Stop
        )
    }

    pub(crate) fn writes_accumulator(self) -> bool {
        use Op::*;
        !matches!(
            self,
            Nothing
                | Pop(_)
                | PushReturn
                | Grab(_)
                | Branch(_)
                | BranchIf(..)
                | BranchTest(..)
                | Switch { .. }
                | PushTrap(_)
                | PopTrap
                | Method(_, None)
        )
    }

    /// How many operands it takes off the stack.
    pub(crate) fn popped(self) -> u32 {
        use Op::*;
        match self {
            Apply { arguments, .. } | TailApply { arguments, .. } => arguments,
            Closures {
                captured: count, ..
            }
            | MakeBlock { size: count, .. }
            | CallC {
                arguments: count, ..
            }
            | Effect {
                arguments: count, ..
            } => count.saturating_sub(1),
            SetField(_) | SetFloatField(_) | GetItem | GetByte | Arith(_) | Shift(_) | Test(..) => {
                1
            }
            SetItem | SetByte => 2,
            _ => 0,
        }
    }

    /// If it leaves the function, how deep the stack is before it.
    pub(crate) fn frame(self) -> Option<u32> {
        match self {
            Self::TailApply { frame, .. } | Self::Return { frame } => Some(frame),
            Self::Effect { frame, .. } => frame,
            _ => None,
        }
    }

    pub(crate) fn falls_through(self) -> bool {
        use Op::*;
        self.frame().is_none()
            && !matches!(
                self,
                Branch(_) | Switch { .. } | Raise(_) | SetGlobal(_) | Stop
            )
    }

    pub(crate) fn ends_block(self) -> bool {
        use Op::*;
        !self.falls_through()
            || matches!(self, BranchIf(..) | BranchTest(..) | PushTrap(_) | PopTrap)
    }
}

/// The instructions of an executable or of a unit.
#[derive(Clone, Copy)]
pub(crate) struct CodeSection<'a> {
    pub(crate) words: &'a [[u8; 4]],
    /// Where it starts in its file.
    pub(crate) offset: usize,
    pub(crate) release: Release,
}

const COMPARISONS: [Comparison; 6] = {
    use Comparison::*;
    [Eq, Ne, Lt, Le, Gt, Ge]
};

impl<'a> CodeSection<'a> {
    pub(crate) fn damaged(&self, pc: Pc, damage: Damage) -> Error {
        Part::Code.damaged(self.offset + 4 * pc as usize, damage)
    }

    #[inline]
    pub(crate) fn decode(&self, pc: Pc) -> Result<Instruction, Error> {
        let mut reader = Reader { code: self, pc };
        match reader.instruction() {
            Ok((pushes, op)) => Ok(Instruction {
                pc,
                next: reader.pc,
                pushes,
                op,
            }),
            Err(damage) => Err(self.damaged(pc, damage)),
        }
    }

    /// The targets in a table that an instruction holds.
    pub(crate) fn table(&self, table: Pc, length: u32) -> impl Iterator<Item = Pc> + use<'a> {
        let offsets = &self.words[table as usize..][..length as usize];
        offsets
            .iter()
            .map(move |&offset| table.wrapping_add(u32::from_le_bytes(offset)))
    }

    /// Where an instruction may jump.
    pub(crate) fn targets(&self, op: Op) -> impl Iterator<Item = Pc> + use<'a> {
        let (single, table) = match op {
            Op::Branch(to) | Op::BranchIf(_, to) | Op::BranchTest(.., to) | Op::PushTrap(to) => {
                (Some(to), self.table(0, 0))
            }
            Op::Switch { ints, tags, table } => (None, self.table(table, ints + tags)),
            _ => (None, self.table(0, 0)),
        };
        table.chain(single)
    }
}

struct Reader<'a> {
    code: &'a CodeSection<'a>,
    pc: Pc,
}

impl Reader<'_> {
    #[inline]
    fn word(&mut self) -> Result<u32, Damage> {
        let word = self
            .code
            .words
            .get(self.pc as usize)
            .ok_or(Damage::Truncated)?;
        self.pc += 1;
        Ok(u32::from_le_bytes(*word))
    }

    fn signed(&mut self) -> Result<i32, Damage> {
        Ok(self.word()? as i32)
    }

    fn target(&mut self) -> Result<Pc, Damage> {
        Ok(self.pc.wrapping_add(self.word()?))
    }

    fn table(&mut self, length: u32) -> Result<Pc, Damage> {
        let start = self.pc;
        if start as usize + length as usize > self.code.words.len() {
            return Err(Damage::Truncated);
        }
        self.pc += length;
        Ok(start)
    }

    fn bounded(&mut self, what: &'static str, limit: usize) -> Result<u32, Damage> {
        let number = self.word()?;
        if number as usize > limit {
            Err(Damage::Limit(what, limit))
        } else {
            Ok(number)
        }
    }

    fn field(&mut self) -> Result<u32, Damage> {
        self.bounded("the size of a block", MAX_FIELDS)
    }

    fn arguments(&mut self) -> Result<u32, Damage> {
        positive(self.bounded("a number of arguments", MAX_ARGUMENTS)?)
    }

    fn tag(&mut self) -> Result<u8, Damage> {
        self.word()?.try_into().or(Err(Damage::Operand("tag")))
    }

    fn make_block(&mut self, size: u32) -> Result<Op, Damage> {
        match self.tag()? {
            tag::CLOSURE | tag::INFIX | tag::STRING.. => Err(Damage::Operand("tag")),
            tag => Ok(Op::MakeBlock {
                size: positive(size)?,
                tag,
            }),
        }
    }

    #[inline(always)]
    fn instruction(&mut self) -> Result<(bool, Op), Damage> {
        let opcode = self.word()?;
        let pushes =
            matches!(opcode, 9..=18 | 26..=30 | 49..=52 | 54 | 56 | 60 | 61 | 104..=108 | 141);
        let op = match opcode {
            0..=7 => Op::Access(opcode),
            10..=17 => Op::Access(opcode - 10),
            8 | 18 => Op::Access(self.word()?),
            // Every loop polls without being asked, so CHECK_SIGNALS (92) does nothing.
            9 | 92 => Op::Nothing,
            19 => Op::Pop(self.word()?),
            20 => Op::Assign(self.word()?),
            21..=24 => Op::Captured(opcode - 20),
            26..=29 => Op::Captured(opcode - 25),
            25 | 30 => Op::Captured(self.word()?),
            // The return address is that of the next instruction, or of where that one jumps.
            31 => self.word().and(Ok(Op::PushReturn))?,
            32 => Op::Apply {
                arguments: self.arguments()?,
                framed: true,
            },
            33..=35 => Op::Apply {
                arguments: opcode - 32,
                framed: false,
            },
            36 => Op::TailApply {
                arguments: self.arguments()?,
                frame: self.word()?,
            },
            37..=39 => Op::TailApply {
                arguments: opcode - 36,
                frame: self.word()?,
            },
            40 => Op::Return {
                frame: self.word()?,
            },
            41 => Op::Restart,
            42 => Op::Grab(self.arguments()?),
            43 | 44 => {
                let recursive = opcode == 44;
                let functions = if recursive {
                    positive(self.field()?)?
                } else {
                    1
                };
                let (captured, entries) = (self.field()?, self.table(functions)?);
                Op::Closures {
                    functions,
                    captured,
                    entries,
                    recursive,
                }
            }
            45..=47 => Op::Sibling(3 * (opcode as i32 - 46)),
            49..=51 => Op::Sibling(3 * (opcode as i32 - 50)),
            48 | 52 => Op::Sibling(self.signed()?),
            53 | 54 => Op::GetGlobal {
                global: self.word()?,
                field: None,
            },
            55 | 56 => Op::GetGlobal {
                global: self.word()?,
                field: Some(self.field()?),
            },
            57 => Op::SetGlobal(self.word()?),
            58 | 60 => Op::Atom(0),
            59 | 61 => Op::Atom(self.tag()?),
            62 => self.field().and_then(|size| self.make_block(size))?,
            63..=65 => self.make_block(opcode - 62)?,
            66 => Op::MakeBlock {
                size: positive(self.field()?)?,
                tag: tag::DOUBLE_ARRAY,
            },
            67..=70 => Op::GetField(opcode - 67),
            71 => Op::GetField(self.field()?),
            72 => Op::GetFloatField(self.field()?),
            73..=76 => Op::SetField(opcode - 73),
            77 => Op::SetField(self.field()?),
            78 => Op::SetFloatField(self.field()?),
            79 => Op::Length,
            80 => Op::GetItem,
            81 => Op::SetItem,
            82 | 148 => Op::GetByte,
            83 => Op::SetByte,
            84 => Op::Branch(self.target()?),
            85 | 86 => Op::BranchIf(opcode == 85, self.target()?),
            87 => {
                let sizes = self.word()?;
                let (ints, tags) = (sizes & 0xFFFF, sizes >> 16);
                Op::Switch {
                    ints,
                    tags,
                    table: self.table(ints + tags)?,
                }
            }
            88 => Op::Not,
            89 => Op::PushTrap(self.target()?),
            90 => Op::PopTrap,
            91 => Op::Raise(RaiseKind::Regular),
            146 => Op::Raise(RaiseKind::Reraise),
            147 => Op::Raise(RaiseKind::NoTrace),
            93..=97 => Op::CallC {
                arguments: opcode - 92,
                primitive: self.word()?,
            },
            98 => Op::CallC {
                arguments: self.arguments()?,
                primitive: self.word()?,
            },
            99..=102 => Op::Constant(opcode as i32 - 99),
            104..=107 => Op::Constant(opcode as i32 - 104),
            103 | 108 => Op::Constant(self.signed()?),
            109 => Op::Negate,
            110..=117 => {
                use IntOp::*;
                Op::Arith([Add, Sub, Mul, Div, Mod, And, Or, Xor][opcode as usize - 110])
            }
            118 => Op::Shift(ShiftOp::Lsl),
            119 => Op::Shift(ShiftOp::Lsr),
            120 => Op::Shift(ShiftOp::Asr),
            121..=126 => Op::Test(COMPARISONS[opcode as usize - 121], Sign::Signed),
            137 => Op::Test(Comparison::Lt, Sign::Unsigned),
            138 => Op::Test(Comparison::Ge, Sign::Unsigned),
            127 => Op::OffsetInt(self.signed()?),
            128 => Op::OffsetRef(self.signed()?),
            129 => Op::IsInt,
            130 => Op::Method(MethodKind::Index, None),
            141 => {
                let (label, _cache) = (self.signed()?, self.word()?);
                Op::Method(MethodKind::Label, Some(label))
            }
            142 => Op::Method(MethodKind::Label, None),
            131..=136 => self.branch_test(COMPARISONS[opcode as usize - 131], Sign::Signed)?,
            139 => self.branch_test(Comparison::Lt, Sign::Unsigned)?,
            140 => self.branch_test(Comparison::Ge, Sign::Unsigned)?,
            143 => Op::Stop,
            149..=152 if self.code.release.has(Feature::Effects) => self.effect(opcode)?,
            _ => return Err(Damage::Opcode(opcode)),
        };
        Ok((pushes, op))
    }

    fn branch_test(&mut self, comparison: Comparison, sign: Sign) -> Result<Op, Damage> {
        Ok(Op::BranchTest(
            self.signed()?,
            comparison,
            sign,
            self.target()?,
        ))
    }

    fn effect(&mut self, opcode: u32) -> Result<Op, Damage> {
        let (effect, arguments) = match opcode {
            149 => (Effect::Perform, 1),
            152 => (Effect::Reperform, 3),
            _ if !self.code.release.has(Feature::LastFiber) => (Effect::Resume, 3),
            _ => (Effect::Resume, 4),
        };
        let frame = if opcode >= 151 {
            Some(self.word()?)
        } else {
            None
        };
        Ok(Op::Effect {
            effect,
            arguments,
            frame,
        })
    }
}

fn positive(count: u32) -> Result<u32, Damage> {
    if count == 0 {
        Err(Damage::Operand("count"))
    } else {
        Ok(count)
    }
}
