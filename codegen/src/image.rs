//! Joins compiled functions and static data into one object, keeping only what is referred to.
//!
//! Data without pointers is stored as it is used. Data with pointers, and the frame table, would
//! each need a 24-byte relocation per pointer, so they are packed and expanded at start-up.

mod backtrace;
mod data;
mod dwarf;
mod elf;
mod pack;
mod shares;
mod unwind;

use hashbrown::{HashMap, HashSet};
use windrow_ir::stamp::Frequency;
use windrow_ir::{CodeId, EntityRef, PredefinedException, Simple, StaticData, Symbol};

use crate::machine::MachineCode;
use crate::plan::Plan;
use crate::target::{Stub, Table, Target};
use crate::value::Entries;
use crate::{Error, function};
pub(crate) use pack::Kind;
pub use shares::Share;

/// What the runtime calls by name.
const ENTRY_POINTS: [Stub; 3] = [Stub::Program, Stub::Apply(2), Stub::Apply(3)];

/// A function or stub with its place in the code.
pub(crate) struct Placed {
    pub(crate) target: Target,
    pub(crate) code: MachineCode,
    start: u32,
    /// How many private caches the functions before it have.
    first_cache: u32,
}

/// Everything that the program's entry points can reach.
pub(crate) struct Image<'a> {
    pub(crate) plan: &'a Plan<'a>,
    /// In the order of their code.
    pub(crate) functions: Vec<Placed>,
    /// Where each function of the program starts.
    code_starts: Vec<u32>,
    stub_starts: HashMap<Target, u32>,
    symbols: Vec<Symbol>,
    pub(crate) text_size: u32,
    caches: u32,
    overflow_bytes: u32,
    starts_fibers: bool,
}

impl<'a> Image<'a> {
    /// Takes the code of each function of the program.
    pub(crate) fn gather(
        plan: &'a Plan<'a>,
        codes: Vec<MachineCode>,
        listed: bool,
    ) -> Result<Self, Error> {
        let program = plan.program;
        let mut image = Self {
            plan,
            functions: Vec::with_capacity(codes.len()),
            code_starts: vec![0; codes.len()],
            stub_starts: HashMap::new(),
            symbols: Vec::new(),
            text_size: 0,
            caches: 0,
            overflow_bytes: 0,
            starts_fibers: false,
        };
        let mut codes: Vec<Option<MachineCode>> = codes.into_iter().map(Some).collect();
        let (mut seen_symbols, mut seen_stubs) =
            (vec![false; program.symbols.len()], HashSet::new());
        let mut pending: Vec<Target> = ENTRY_POINTS
            .into_iter()
            .chain([Stub::Unpack])
            .map(Target::Stub)
            .collect();
        while let Some(target) = pending.pop() {
            let code = match target {
                Target::Code(id) => codes[id.index()].take(),
                Target::Stub(stub) if seen_stubs.insert(stub) => {
                    Some(function::stub(plan, stub, listed)?)
                }
                Target::Symbol(id) if !std::mem::replace(&mut seen_symbols[id.index()], true) => {
                    image.follow_symbol(id, &mut pending)?;
                    None
                }
                Target::Table(Table::FiberClosure) => {
                    image.starts_fibers = true;
                    pending.push(Stub::FiberStart.into());
                    None
                }
                _ => None,
            };
            let Some(code) = code else { continue };
            for reference in &code.references {
                pending.push(reference.target);
                if reference.target == Target::Table(Table::Overflow) {
                    image.overflow_bytes = image.overflow_bytes.max(reference.addend as u32 + 8);
                }
            }
            image.functions.push(Placed {
                target,
                code,
                start: 0,
                first_cache: 0,
            });
        }
        image.symbols = program
            .symbols
            .keys()
            .filter(|id| seen_symbols[id.index()])
            .collect();
        image.place_functions();
        Ok(image)
    }

    fn follow_symbol(&self, id: Symbol, pending: &mut Vec<Target>) -> Result<(), Error> {
        let symbol = &self.plan.program.symbols[id];
        match symbol.data {
            StaticData::Block(_, _, ref fields) => {
                pending.extend(fields.iter().filter_map(|field| match *field {
                    Simple::Symbol(other) => Some(Target::Symbol(other)),
                    _ => None,
                }));
            }
            StaticData::Closure(code) => {
                let entries = self.entries(code);
                pending.extend(entries.first.into_iter().chain(entries.full));
            }
            StaticData::ImportedGlobal => return Err(Error::UndefinedGlobal(symbol.name.clone())),
            _ => {}
        }
        Ok(())
    }

    fn entries(&self, code: Option<CodeId>) -> Entries {
        code.map(|id| Entries::new(id, &self.plan.program.codes[id]))
            .unwrap_or_default()
    }

    fn place_functions(&mut self) {
        // Within each class, the order of the source keeps callers near their callees.
        self.functions.sort_by_cached_key(|function| {
            let is_hot =
                function.code.frequency.is_hot() || matches!(function.target, Target::Stub(_));
            (
                function.code.is_cold,
                function.code.frequency == Frequency::NEVER,
                is_hot,
                function.target,
            )
        });
        for function in &mut self.functions {
            function.start = self
                .text_size
                .next_multiple_of(function.code.alignment as u32);
            function.first_cache = self.caches;
            self.text_size = function.start + function.code.bytes.len() as u32;
            self.caches += function.code.own_caches;
            if let Target::Code(id) = function.target {
                self.code_starts[id.index()] = function.start;
            } else {
                self.stub_starts.insert(function.target, function.start);
            }
        }
    }

    /// Where a function or stub starts in the code.
    fn start_of(&self, target: Target) -> u32 {
        match target {
            Target::Code(id) => self.code_starts[id.index()],
            _ => self.stub_starts[&target],
        }
    }

    pub(crate) fn write(&self) -> Result<Vec<u8>, Error> {
        let unwind = || self.plan.options.symbols.then(|| unwind::tables(self));
        let dwarf = || self.plan.options.debug_info.then(|| dwarf::sections(self));
        let ((data, unwind), dwarf) =
            rayon::join(|| rayon::join(|| data::Data::new(self), unwind), dwarf);
        let dwarf = (dwarf.transpose())
            .map_err(|_| Error::Limit("the program".into(), "DWARF cannot describe it"))?;
        elf::write(self, data, unwind, dwarf)
    }
}

fn exception_symbol(exception: PredefinedException) -> String {
    format!("caml_exn_{}", exception.name())
}
