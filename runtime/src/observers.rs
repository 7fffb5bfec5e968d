//! What can look at a program while it runs, beside its own code. Every pass asks here.

use windrow_ir::{Program, StaticData};

use crate::Intrinsic;

/// Something that can tell when a value dies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Watcher {
    /// `Gc.finalise` or `Gc.finalise_last`.
    Finaliser,
    /// A weak array or an ephemeron.
    Weak,
    /// A C stub, which may make custom blocks with finalisers and keep a Bigarray's address.
    Stub,
    /// `Gc.Memprof`, or code that is not part of the program.
    Outside,
}

/// The ways in which a program can notice what a pass has done. They follow from the C functions
/// that it names, so they shrink as dead code goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Observers {
    /// It has imports or exports, and the code beyond them may do all of the below.
    pub is_open: bool,
    /// It can tell when some value dies, which must then be no sooner than its last use.
    pub sees_deaths: bool,
    /// That may be any block, closure or boxed number, so none may be replaced by a copy.
    pub sees_any_death: bool,
    /// Other OCaml code can run at a safe point, and there read and write the heap.
    pub interrupts: bool,
    /// A signal, a thread or a domain may be waiting for the next safe point.
    pub waits_for_polls: bool,
    /// It can ask for the backtrace of the last exception.
    pub reads_backtraces: bool,
    /// It can change the size or the tag of any mutable block.
    pub changes_headers: bool,
    /// It can marshal a closure, which takes along what it captures but not globals.
    pub marshals_closures: bool,
    /// It calls a stub, which on OCaml 4 may return a pointer outside the heap.
    pub calls_stubs: bool,
}

impl Observers {
    /// Those of a program.
    pub fn of(program: &Program) -> Self {
        let is_open = (program.symbols.values())
            .any(|symbol| symbol.exported || symbol.data == StaticData::ImportedGlobal);
        let mut observers = Self {
            is_open,
            sees_deaths: is_open,
            sees_any_death: is_open,
            interrupts: is_open,
            reads_backtraces: is_open,
            changes_headers: is_open,
            ..Self::default()
        };
        let intrinsics = program.externs.values().filter_map(Intrinsic::of);
        intrinsics.for_each(|intrinsic| observers.add(intrinsic));
        observers
    }

    fn add(&mut self, intrinsic: Intrinsic) {
        match intrinsic {
            Intrinsic::Watch(watcher, _) => {
                self.sees_deaths = true;
                self.sees_any_death |= watcher != Watcher::Stub;
                self.interrupts |= matches!(watcher, Watcher::Finaliser | Watcher::Outside);
                self.calls_stubs |= watcher == Watcher::Stub;
            }
            Intrinsic::Interrupt => (self.interrupts, self.waits_for_polls) = (true, true),
            Intrinsic::ReadBacktrace => self.reads_backtraces = true,
            Intrinsic::ChangeHeader => self.changes_headers = true,
            Intrinsic::MarshalClosures => self.marshals_closures = true,
            _ => {}
        }
    }
}
