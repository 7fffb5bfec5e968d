//! Lays out static data, the collector's roots and the frame table.

use windrow_ir::{
    EntityRef, Mutability, Number, PredefinedException, Simple, StaticData, Symbol, tag,
};

use super::pack::{Packer, Word};
use super::{Image, backtrace};
use crate::target::{RuntimeSymbol, Stub};
use crate::value::{UNIT, box_layout, closure_info, is_atom, static_header, tagged};

#[derive(Default)]
pub(super) struct Data {
    /// Data with no pointers, but for those in `operations`.
    pub(super) plain: Vec<u8>,
    /// Where `plain` points to the operations of boxed integers.
    pub(super) operations: Vec<(u32, RuntimeSymbol)>,
    pub(super) packed: Vec<u8>,
    /// Where in `packed` the shapes start.
    pub(super) shapes: u32,
    /// The address of each symbol that is referred to.
    pub(super) symbols: Vec<Word>,
    /// How many bytes of the object each of the image's symbols takes.
    pub(super) sizes: Vec<u32>,
    /// The rest are offsets in the unpacked data.
    pub(super) exceptions: [u32; 12],
    pub(super) own_caches: u32,
    pub(super) fiber_closure: u32,
    /// The null-ended list of the blocks that may come to point into the heap.
    pub(super) root_list: u32,
    /// Values end where the frame table starts.
    pub(super) frame_table: u32,
    pub(super) unpacked_size: u32,
}

/// The unpacked data so far, with the fields that wait for a symbol's address.
#[derive(Default)]
struct Pending {
    words: Vec<Word>,
    links: Vec<(usize, Symbol)>,
}

impl Pending {
    fn here(&self) -> u32 {
        8 * self.words.len() as u32
    }

    /// Gives the value's offset.
    fn block(&mut self, tag: u8, fields: impl ExactSizeIterator<Item = Word>) -> u32 {
        self.words
            .push(Word::Literal(static_header(tag, fields.len())));
        let value = self.here();
        self.words.extend(fields);
        value
    }
}

impl Data {
    pub(super) fn new(image: &Image<'_>) -> Self {
        let program = image.plan.program;
        let mut data = Self {
            symbols: vec![Word::Literal(UNIT); program.symbols.len()],
            ..Self::default()
        };
        let mut out = Pending::default();
        // This word is `Table::Atom`.
        out.words.push(Word::Literal(0));
        for exception in PredefinedException::ALL {
            let fields = [
                data.string(exception.name().as_bytes()),
                Word::Literal(tagged(exception.id())),
            ];
            data.exceptions[exception as usize] = out.block(tag::OBJECT, fields.into_iter());
        }
        let (mut roots, mut globals) = (Vec::new(), Vec::new());
        let mut extents = Vec::with_capacity(image.symbols.len());
        for &id in &image.symbols {
            let (definition, plain, first) =
                (&program.symbols[id].data, data.plain.len(), out.words.len());
            data.symbols[id.index()] = data.define(image, definition, &mut out);
            extents.push((data.plain.len() - plain, first..out.words.len()));
            match definition {
                StaticData::Global => globals.push(id),
                StaticData::Block(..tag::ABSTRACT, Mutability::Mutable, fields)
                    if !fields.is_empty() =>
                {
                    roots.push(data.symbols[id.index()]);
                }
                _ => {}
            }
        }
        let first_cell = out.block(0, std::iter::repeat_n(Word::Literal(UNIT), globals.len()));
        roots.push(Word::Unpacked(first_cell));
        for (id, index) in globals.iter().zip(0..) {
            data.symbols[id.index()] = Word::Unpacked(first_cell + 8 * index);
        }
        if image.starts_fibers {
            let fields = [
                Word::Text(image.start_of(Stub::FiberStart.into())),
                Word::Literal(closure_info(1, 2)),
            ];
            data.fiber_closure = out.block(tag::CLOSURE, fields.into_iter());
        }
        data.root_list = out.here();
        out.words
            .extend(roots.into_iter().chain([Word::Literal(0)]));
        data.frame_table = out.here();

        // The words that are to hold the empty array form a chain, which the program starts by filling.
        let mut chain = Word::Literal(0);
        for (index, symbol) in out.links {
            out.words[index] = match is_atom(&program.symbols[symbol].data) {
                true => std::mem::replace(&mut chain, Word::Unpacked(8 * index as u32)),
                false => data.symbols[symbol.index()],
            };
        }
        out.words[0] = chain;
        let mut packer = Packer::default();
        let mut starts = vec![0];
        for word in out.words {
            packer.word(word);
            starts.push(packer.packed_size());
        }
        data.sizes = (extents
            .into_iter()
            .map(|(plain, words)| plain as u32 + starts[words.end] - starts[words.start]))
        .collect();
        backtrace::frame_table(image, &mut packer);
        data.own_caches = packer.size();
        data.unpacked_size = data.own_caches + 8 * image.caches;
        (data.packed, data.shapes) = packer.finish();
        data
    }

    fn define(&mut self, image: &Image<'_>, definition: &StaticData, out: &mut Pending) -> Word {
        let literal = |field: &Simple| match *field {
            Simple::Int(n) => tagged(n),
            Simple::Naked(_, bits) => bits as i64,
            _ => UNIT,
        };
        Word::Unpacked(match *definition {
            StaticData::Block(tag, _, ref fields) => {
                for (field, index) in fields.iter().zip(out.words.len() + 1..) {
                    if let Simple::Symbol(symbol) = *field {
                        out.links.push((index, symbol));
                    }
                }
                out.block(
                    tag,
                    fields.iter().map(|field| Word::Literal(literal(field))),
                )
            }
            StaticData::String(ref bytes) => return self.string(bytes),
            StaticData::Boxed(number, bits) => return self.boxed(number, bits),
            StaticData::Closure(code) => {
                let entries = image.entries(code);
                let address = |code: Option<_>| {
                    code.map_or(Word::Literal(UNIT), |it| Word::Text(image.start_of(it)))
                };
                let info = Word::Literal(closure_info(entries.arity, entries.words()));
                let fields = [address(entries.first), info, address(entries.full)];
                out.block(
                    tag::CLOSURE,
                    fields.into_iter().take(entries.words() as usize),
                )
            }
            StaticData::Exception(exception) => self.exceptions[exception as usize],
            StaticData::Global | StaticData::ImportedGlobal => 0,
        })
    }

    fn plain_header(&mut self, tag: u8, words: usize) -> u32 {
        self.plain.extend(static_header(tag, words).to_le_bytes());
        self.plain.len() as u32
    }

    fn string(&mut self, bytes: &[u8]) -> Word {
        let value = self.plain_header(tag::STRING, bytes.len() / 8 + 1);
        let padding = 7 - bytes.len() % 8;
        self.plain.extend_from_slice(bytes);
        self.plain
            .extend(std::iter::repeat_n(0, padding).chain([padding as u8]));
        Word::Plain(value)
    }

    fn boxed(&mut self, number: Number, bits: u64) -> Word {
        if !number.has_runtime_box() {
            return self.string(&bits.to_le_bytes().repeat(8)[..number.bytes()]);
        }
        let (tag, operations) = box_layout(number);
        let value = self.plain_header(tag, 1 + usize::from(operations.is_some()));
        if let Some(operations) = operations {
            self.operations.push((value, operations));
            self.plain.extend([0; 8]);
        }
        self.plain.extend(bits.to_le_bytes());
        Word::Plain(value)
    }
}
