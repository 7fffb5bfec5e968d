//! Collects one function's code, and gives each jump its shortest form.

use std::fmt::{self, Write};

use windrow_ir::Program;
use windrow_ir::stamp::{Frequency, Stamp};

use super::Condition;
use crate::cfg::{Cfg, Point, Span};
use crate::target::{Named, Target};

/// After so many rounds of lengthening jumps, all the others are lengthened at once.
const RELAXATION_ROUNDS: usize = 10;

/// A place in the function's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark(pub(crate) u32);

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "L{}", self.0)
    }
}

/// How four bytes of code name a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fixup {
    /// The distance to data.
    Relative,
    /// The distance to code, which may be in a shared library.
    Branch,
    /// The distance to a word that holds the address.
    Indirect,
    /// The offset from the thread pointer.
    ThreadLocal,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reference {
    pub(crate) offset: u32,
    pub(crate) target: Target,
    pub(crate) addend: i32,
    pub(crate) fixup: Fixup,
}

/// Where the return address is, for unwinders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cfa {
    /// So many bytes above `rsp`.
    Stack(i32),
    /// So many bytes above `rbx`, while C code runs on another stack.
    Saved(i32),
}

/// A call or raise that backtraces name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub(crate) stamp: Stamp,
    pub(crate) is_raise: bool,
}

impl Site {
    pub(crate) fn new(stamp: Stamp, is_raise: bool) -> Option<Self> {
        let has_position = stamp.location.is_some() || stamp.note.inlined.is_some();
        has_position.then_some(Self { stamp, is_raise })
    }
}

/// A return address that the runtime may find on the stack.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub(crate) offset: u32,
    /// Its descriptor from the frame size on, in [`MachineCode::shapes`].
    pub(crate) shape: Span,
    pub(crate) site: Option<Site>,
    /// What it describes, for the checker.
    pub(crate) point: Point,
}

/// A finished function.
#[derive(Debug, Default)]
pub(crate) struct MachineCode {
    pub(crate) bytes: Vec<u8>,
    pub(crate) alignment: usize,
    /// Whether it runs so seldom that it is kept away from other code.
    pub(crate) is_cold: bool,
    /// That of its hottest block.
    pub(crate) frequency: Frequency,
    pub(crate) references: Vec<Reference>,
    pub(crate) frames: Vec<Frame>,
    pub(crate) shapes: Vec<u8>,
    pub(crate) unwind: Vec<(u32, Cfa)>,
    /// Where the code from each offset on came from, if a debugger is to be told.
    pub(crate) stamps: Vec<(u32, Stamp)>,
    pub(crate) own_caches: u32,
    pub(crate) listing: String,
}

/// A count of fixed bytes, and of the flexible pieces among them.
#[derive(Clone, Copy, Default)]
struct Position {
    bytes: u32,
    pieces: u32,
}

#[derive(Clone, Copy)]
enum Flexible {
    Jump(Option<Condition>, Mark),
    Align(u8),
}

/// Something whose size is not known until the function is finished.
struct Piece {
    at: u32,
    size: u8,
    kind: Flexible,
}

/// Four bytes that hold the distance to a mark: from another, or from so far beyond themselves.
struct Distance {
    at: Position,
    to: Mark,
    from: Result<Mark, u32>,
}

pub(crate) struct Assembler<'a> {
    pub(super) bytes: Vec<u8>,
    pieces: Vec<Piece>,
    marks: Vec<Position>,
    distances: Vec<Distance>,
    references: Vec<(Position, Reference)>,
    frames: Vec<(Position, Frame)>,
    unwind: Vec<(Position, Cfa)>,
    stamps: Vec<(Position, Stamp)>,
    shapes: Vec<u8>,
    depth: i32,
    /// The point of the graph that is being emitted.
    pub(crate) point: Point,
    alignment: usize,
    /// The program that names targets, if a listing is wanted.
    listed: Option<&'a Program>,
    listing: String,
}

impl<'a> Assembler<'a> {
    /// Starts a function whose first `marks` marks exist already.
    pub(crate) fn new(marks: usize, listed: Option<&'a Program>) -> Self {
        Self {
            bytes: Vec::with_capacity(32 * marks),
            pieces: Vec::with_capacity(marks),
            marks: vec![Position::default(); marks],
            distances: Vec::new(),
            references: Vec::new(),
            frames: Vec::new(),
            unwind: Vec::new(),
            stamps: Vec::new(),
            shapes: Vec::new(),
            depth: 0,
            point: Point::start(Cfg::ENTRY),
            alignment: 1,
            listed,
            listing: String::new(),
        }
    }

    fn here(&self) -> Position {
        Position {
            bytes: self.bytes.len() as u32,
            pieces: self.pieces.len() as u32,
        }
    }

    #[inline]
    pub(super) fn note(&mut self, line: impl FnOnce(&Program) -> String) {
        if let Some(program) = self.listed {
            let _ = writeln!(self.listing, "    {}", line(program));
        }
    }

    pub(crate) fn mark(&mut self) -> Mark {
        self.marks.push(Position::default());
        Mark(self.marks.len() as u32 - 1)
    }

    pub(crate) fn bind(&mut self, mark: Mark) {
        self.marks[mark.0 as usize] = self.here();
        if self.listed.is_some() {
            let _ = writeln!(self.listing, "{mark}:");
        }
    }

    pub(crate) fn mark_here(&mut self) -> Mark {
        let mark = self.mark();
        self.bind(mark);
        mark
    }

    fn piece(&mut self, size: u8, kind: Flexible) {
        let at = self.bytes.len() as u32;
        self.pieces.push(Piece { at, size, kind });
    }

    pub(crate) fn align(&mut self, bytes: u8) {
        self.note(|_| format!(".balign {bytes}"));
        self.alignment = self.alignment.max(bytes.into());
        self.piece(bytes - 1, Flexible::Align(bytes));
    }

    pub(crate) fn jump(&mut self, to: Mark) {
        self.note(|_| format!("jmp {to}"));
        self.piece(2, Flexible::Jump(None, to));
    }

    pub(crate) fn jump_if(&mut self, condition: Condition, to: Mark) {
        self.note(|_| format!("j{condition} {to}"));
        self.piece(2, Flexible::Jump(Some(condition), to));
    }

    pub(crate) fn call(&mut self, target: impl Into<Target>) {
        self.transfer(format_args!("call"), &[0xe8], target.into());
    }

    pub(crate) fn leave_for(&mut self, target: impl Into<Target>) {
        self.transfer(format_args!("jmp"), &[0xe9], target.into());
    }

    pub(crate) fn leave_if(&mut self, condition: Condition, target: impl Into<Target>) {
        let code = [0x0f, 0x80 | condition as u8];
        self.transfer(format_args!("j{condition}"), &code, target.into());
    }

    fn transfer(&mut self, name: fmt::Arguments<'_>, code: &[u8], target: Target) {
        self.note(|program| format!("{name} {}", Named(target, program)));
        self.bytes.extend_from_slice(code);
        self.refer(target, -4, Fixup::Branch);
    }

    pub(super) fn refer(&mut self, target: Target, addend: i32, fixup: Fixup) {
        let reference = Reference {
            offset: 0,
            target,
            addend,
            fixup,
        };
        self.references.push((self.here(), reference));
        self.bytes.extend_from_slice(&[0; 4]);
    }

    pub(super) fn distance(&mut self, to: Mark, from: Result<Mark, u32>) {
        let at = self.here();
        self.distances.push(Distance { at, to, from });
        self.bytes.extend_from_slice(&[0; 4]);
    }

    pub(crate) fn table_entry(&mut self, to: Mark, table: Mark) {
        self.note(|_| format!(".long {to} - {table}"));
        self.distance(to, Ok(table));
    }

    pub(crate) fn word(&mut self, bits: u64) {
        self.note(|_| format!(".quad {bits:#x}"));
        self.bytes.extend_from_slice(&bits.to_le_bytes());
    }

    pub(crate) fn text(&mut self, text: &str) {
        self.note(|_| format!(".asciz {text:?}"));
        self.bytes.extend(text.bytes().chain([0]));
    }

    /// The bytes between the stack pointer and the return address.
    pub(crate) fn depth(&self) -> i32 {
        self.depth
    }

    pub(crate) fn set_depth(&mut self, depth: i32) {
        self.depth = depth;
        self.set_cfa(Cfa::Stack(depth));
    }

    pub(crate) fn set_cfa(&mut self, cfa: Cfa) {
        if self.unwind.last().map_or(Cfa::Stack(0), |last| last.1) != cfa {
            self.unwind.push((self.here(), cfa));
        }
    }

    pub(crate) fn last_stamp(&self) -> Option<Stamp> {
        self.stamps.last().map(|last| last.1)
    }

    /// Says where the next instructions came from. With none they go with those before.
    pub(crate) fn stamp(&mut self, stamp: Option<Stamp>) {
        if let Some(stamp) = stamp.filter(|_| stamp != self.last_stamp()) {
            self.stamps.push((self.here(), stamp));
        }
    }

    /// Describes the frame to the runtime, just after a call. A root is a byte offset from the
    /// stack pointer or an odd register code. At a collection, `blocks` has each new block's
    /// size, less one.
    pub(crate) fn describe_frame(
        &mut self,
        roots: &[u16],
        blocks: Option<&[u8]>,
        site: Option<Site>,
    ) {
        self.note(|_| format!("# roots {roots:?}"));
        let start = self.shapes.len();
        let flags = u16::from(site.is_some()) | u16::from(blocks.is_some()) << 1;
        let head = [(self.depth + 8) as u16 | flags, roots.len() as u16];
        for half in head.iter().chain(roots) {
            self.shapes.extend_from_slice(&half.to_le_bytes());
        }
        if let Some(blocks) = blocks {
            self.shapes.push(blocks.len() as u8);
            self.shapes.extend_from_slice(blocks);
        }
        let frame = Frame {
            offset: 0,
            shape: Span::new(start, self.shapes.len()),
            site,
            point: self.point,
        };
        self.frames.push((self.here(), frame));
    }

    /// The total size of the pieces before each one. Padding counts in full unless it is `exact`.
    fn measure(&mut self, before: &mut Vec<u32>, exact: bool) {
        before.clear();
        let mut total = 0;
        for piece in &mut self.pieces {
            before.push(total);
            if let (true, Flexible::Align(bytes)) = (exact, piece.kind) {
                piece.size = ((piece.at + total).wrapping_neg() % u32::from(bytes)) as u8;
            }
            total += u32::from(piece.size);
        }
        before.push(total);
    }

    fn relax(&mut self) -> Vec<u32> {
        let mut before = Vec::with_capacity(self.pieces.len() + 1);
        for round in 0.. {
            self.measure(&mut before, false);
            let mut grew = false;
            for (piece, &shift) in self.pieces.iter_mut().zip(&before) {
                if let (2, Flexible::Jump(condition, to)) = (piece.size, piece.kind) {
                    let to = self.marks[to.0 as usize];
                    let to = to.bytes + before[to.pieces as usize];
                    let distance = to.wrapping_sub(piece.at + shift + 2) as i32;
                    if i8::try_from(distance).is_err() || round == RELAXATION_ROUNDS {
                        piece.size = 5 + u8::from(condition.is_some());
                        grew = true;
                    }
                }
            }
            if !grew {
                break;
            }
        }
        self.measure(&mut before, true);
        before
    }

    pub(crate) fn finish(mut self, alignment: usize) -> MachineCode {
        let before = self.relax();
        let offset = |at: Position| at.bytes + before[at.pieces as usize];
        let address = |mark: Mark| offset(self.marks[mark.0 as usize]);
        let mut bytes = Vec::with_capacity(offset(self.here()) as usize);
        let mut copied = 0;
        for piece in &self.pieces {
            bytes.extend_from_slice(&self.bytes[copied..piece.at as usize]);
            copied = piece.at as usize;
            let Flexible::Jump(condition, to) = piece.kind else {
                pad(&mut bytes, piece.size.into());
                continue;
            };
            let distance = address(to).wrapping_sub(bytes.len() as u32 + u32::from(piece.size));
            match (piece.size, condition) {
                (2, None) => bytes.push(0xeb),
                (2, Some(condition)) => bytes.push(0x70 | condition as u8),
                (_, None) => bytes.push(0xe9),
                (_, Some(condition)) => bytes.extend([0x0f, 0x80 | condition as u8]),
            }
            bytes.extend_from_slice(&distance.to_le_bytes()[..if piece.size == 2 { 1 } else { 4 }]);
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        for &Distance { at, to, from } in &self.distances {
            let from = from.map_or_else(|beyond| offset(at) + beyond, address);
            let distance = address(to).wrapping_sub(from);
            bytes[offset(at) as usize..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        MachineCode {
            bytes,
            alignment: alignment.max(self.alignment),
            is_cold: false,
            frequency: Frequency::UNKNOWN,
            stamps: (self.stamps.iter().map(|&(at, stamp)| (offset(at), stamp))).collect(),
            references: (self.references.iter())
                .map(|&(at, reference)| Reference {
                    offset: offset(at),
                    ..reference
                })
                .collect(),
            frames: (self.frames.iter())
                .map(|&(at, frame)| Frame {
                    offset: offset(at),
                    ..frame
                })
                .collect(),
            unwind: (self.unwind.iter())
                .map(|&(at, cfa)| (offset(at), cfa))
                .collect(),
            shapes: self.shapes,
            listing: self.listing,
            own_caches: 0,
        }
    }
}

/// Appends no-ops, as few as there can be.
fn pad(bytes: &mut Vec<u8>, mut count: usize) {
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
