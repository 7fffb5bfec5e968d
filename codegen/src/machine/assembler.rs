//! Collects one function's code, and gives each jump its shortest form.

use std::fmt::{self, Write};

use windrow_ir::stamp::{Frequency, Stamp};

use super::{Cfa, Fixup, Frame, MachineCode, Reference, Site};
use crate::cfg::{Cfg, Point, Span};
use crate::target::{Names, Target};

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

/// A count of fixed bytes, and of the flexible pieces among them.
#[derive(Clone, Copy, Default)]
struct Position {
    bytes: u32,
    pieces: u32,
}

/// An instruction that names a mark, and has a longer form for a far one.
pub(crate) trait Flexible: Copy {
    type Condition: Copy + std::ops::Not<Output = Self::Condition>;
    /// What every instruction is aligned to.
    const ALIGNMENT: usize;

    fn jump(condition: Option<Self::Condition>) -> Self;

    /// The size of the shortest form that reaches so far from its own start.
    fn size(self, distance: i32) -> u8;

    /// Appends the form that has this size.
    fn write(self, size: u8, distance: i32, bytes: &mut Vec<u8>);

    /// Appends so many bytes that do nothing.
    fn pad(count: usize, bytes: &mut Vec<u8>);

    fn show(self, to: Mark) -> String;
}

#[derive(Clone, Copy)]
enum Unsized<F> {
    Reach(F, Mark),
    Align(u8),
}

/// Something whose size is not known until the function is finished.
struct Piece<F> {
    at: u32,
    size: u8,
    kind: Unsized<F>,
}

/// Four bytes that hold the distance to a mark: from another, or from so far beyond themselves.
struct Distance {
    at: Position,
    to: Mark,
    from: Result<Mark, u32>,
}

pub(crate) struct Assembler<'a, F> {
    pub(crate) bytes: Vec<u8>,
    pieces: Vec<Piece<F>>,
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
    /// Whether other functions may be beyond the reach of a plain call.
    pub(crate) far_calls: bool,
    /// Present if a listing is wanted.
    listed: Option<Names<'a>>,
    listing: String,
}

impl<'a, F: Flexible> Assembler<'a, F> {
    /// Starts a function whose first `marks` marks exist already.
    pub(crate) fn new(marks: usize, far_calls: bool, listed: Option<Names<'a>>) -> Self {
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
            alignment: F::ALIGNMENT,
            far_calls,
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
    pub(crate) fn note(&mut self, line: impl FnOnce(Names<'a>) -> String) {
        if let Some(names) = self.listed {
            let _ = writeln!(self.listing, "    {}", line(names));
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

    fn piece(&mut self, size: u8, kind: Unsized<F>) {
        let at = self.bytes.len() as u32;
        self.pieces.push(Piece { at, size, kind });
    }

    pub(crate) fn align(&mut self, bytes: u8) {
        self.note(|_| format!(".balign {bytes}"));
        self.alignment = self.alignment.max(bytes.into());
        self.piece(bytes - 1, Unsized::Align(bytes));
    }

    pub(crate) fn reach(&mut self, instruction: F, to: Mark) {
        self.note(|_| instruction.show(to));
        self.piece(instruction.size(0), Unsized::Reach(instruction, to));
    }

    pub(crate) fn jump(&mut self, to: Mark) {
        self.reach(F::jump(None), to);
    }

    pub(crate) fn jump_if(&mut self, condition: F::Condition, to: Mark) {
        self.reach(F::jump(Some(condition)), to);
    }

    /// Appends four bytes that the linker completes.
    pub(crate) fn refer(&mut self, target: Target, addend: i32, fixup: Fixup, bits: u32) {
        let reference = Reference {
            offset: 0,
            target,
            addend,
            fixup,
        };
        self.references.push((self.here(), reference));
        self.bytes.extend_from_slice(&bits.to_le_bytes());
    }

    pub(crate) fn distance(&mut self, to: Mark, from: Result<Mark, u32>) {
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
            if let (true, Unsized::Align(bytes)) = (exact, piece.kind) {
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
                if let Unsized::Reach(instruction, to) = piece.kind {
                    let to = self.marks[to.0 as usize];
                    let to = to.bytes + before[to.pieces as usize];
                    let size = instruction.size(match round {
                        RELAXATION_ROUNDS => i32::MAX,
                        _ => to.wrapping_sub(piece.at + shift) as i32,
                    });
                    grew |= size > piece.size;
                    piece.size = piece.size.max(size);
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
            match piece.kind {
                Unsized::Align(_) => F::pad(piece.size.into(), &mut bytes),
                Unsized::Reach(instruction, to) => {
                    let distance = address(to).wrapping_sub(bytes.len() as u32);
                    instruction.write(piece.size, distance as i32, &mut bytes);
                }
            }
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
