//! What can look at a program while it runs, beside its own code. Every pass asks here.

use crate::distribution::is_distributed;
use crate::{ArgumentUse, Extern, Kind, Outcome, Program, StaticData};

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

impl Extern {
    /// Whether a call lets the program tell when a value dies, and which argument that value is.
    /// With no argument, it is any that the function can make or reach.
    pub fn watches(&self) -> Option<(Watcher, Option<usize>)> {
        let at = |index: usize| Some(index).filter(|&index| index < self.params.len());
        Some(match self.name.as_bytes() {
            b"caml_final_register" | b"caml_final_register_called_without_value" => {
                (Watcher::Finaliser, at(1))
            }
            b"caml_ephe_set_key" => (Watcher::Weak, at(2)),
            b"caml_weak_set" => (Watcher::Weak, None),
            b"caml_memprof_start" => (Watcher::Outside, None),
            _ if self.handles_values() && !is_distributed(self.name.as_bytes()) => {
                (Watcher::Stub, None)
            }
            _ => return None,
        })
    }

    fn handles_values(&self) -> bool {
        let takes_value = self.params.iter().any(|param| param.0 == Kind::Value);
        takes_value || self.result == Kind::Value && self.outcome == Outcome::Unknown
    }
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
        (program.externs.values()).for_each(|function| observers.add(function));
        observers
    }

    fn add(&mut self, function: &Extern) {
        if let Some((watcher, _)) = function.watches() {
            self.sees_deaths = true;
            self.sees_any_death |= watcher != Watcher::Stub;
            self.interrupts |= matches!(watcher, Watcher::Finaliser | Watcher::Outside);
            self.calls_stubs |= watcher == Watcher::Stub;
        }
        match function.name.as_bytes() {
            b"caml_install_signal_handler"
            | b"caml_thread_initialize"
            | b"caml_thread_new"
            | b"caml_domain_spawn" => (self.interrupts, self.waits_for_polls) = (true, true),
            b"caml_get_exception_raw_backtrace" | b"caml_get_exception_backtrace" => {
                self.reads_backtraces = true
            }
            b"caml_obj_truncate" | b"caml_obj_set_tag" => self.changes_headers = true,
            name if name.starts_with(b"caml_output_value") => {
                let value = function.params.iter().nth_back(1);
                self.marshals_closures |= value.is_some_and(|it| it.1 == ArgumentUse::Escapes);
            }
            _ => {}
        }
    }
}
