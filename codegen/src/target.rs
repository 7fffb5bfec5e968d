//! What code and data can refer to.

use std::fmt;

use windrow_ir::{CodeId, ExternId, Program, Symbol};
use windrow_runtime::Routine;

use crate::machine::{Machine, Reg};

/// Something with an address in the finished executable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Target {
    Code(CodeId),
    Stub(Stub),
    Symbol(Symbol),
    /// A method cache private to the function that names it.
    OwnCache(u32),
    Foreign(Foreign),
    Table(Table),
}

/// A symbol that the linker resolves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Foreign {
    Extern(ExternId),
    Runtime(RuntimeSymbol),
}

/// Code that supports the program's own, generated only if something refers to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Stub {
    /// Initialises each unit.
    Program,
    /// Applies any closure to so many arguments.
    Apply(u32),
    /// Gives one argument to a closure that takes so many.
    Curry(u32),
    /// Completes a partial application that lacks so many arguments.
    Partial(u32),
    /// Spreads a tuple of so many fields over a function's parameters.
    Tuplify(u32),
    /// Finds a method by its label and applies it to so many arguments.
    Send(u32),
    /// Does the usual case of a function of the runtime.
    Routine(Routine),
    /// Likewise for `compare`, or if it is not total for `=` and `<`.
    Compare {
        is_total: bool,
    },
    /// Calls a C function that may allocate.
    CallC(Foreign),
    /// Calls one that does not, once the system stack is in use and has room.
    CallNoAlloc(Foreign),
    /// Reserves so many words of the minor heap.
    Allocate(u32),
    /// Enters the collector of a runtime with frame pointers.
    Collect,
    /// Stores this register at the address in a scratch register, with the write barrier.
    Modify(Reg),
    /// Marks the value about to be overwritten.
    Darken,
    /// Adds an address to the remembered set.
    Remember,
    Raise,
    /// Raises, and starts or extends a backtrace if those are being recorded.
    RaiseTraced {
        extends: bool,
    },
    /// Makes room on the stack for a small frame, if there is none.
    CheckStack,
    /// Makes room for as many words as a scratch register says.
    GrowStack,
    /// The first frame of every fiber.
    FiberStart,
    Invalid,
    /// Makes a stack overflow keep what has been allocated, on OCaml 4.
    GuardOverflow,
    /// Makes the next safe point collect.
    Stress,
    /// Expands the packed data before `main` runs.
    Unpack,
}

/// Data that the code generator makes for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Table {
    /// The start of the code.
    Text,
    /// The start of the data that is stored as it is used.
    Plain,
    /// The start of the data that is expanded at start-up.
    Unpacked,
    /// What that is expanded from.
    Packed,
    /// The distinct frame descriptors, without their addresses.
    Shapes,
    /// Thread-local: the address of the thread's root, then the arguments and results that
    /// registers cannot hold.
    Overflow,
    /// A closure for [`Stub::FiberStart`].
    FiberClosure,
    /// A word that holds the runtime's empty array, once the program has started.
    Atom,
}

macro_rules! runtime_symbols {
    ($($variant:ident $name:literal,)*) => {
        /// A function or variable of OCaml's runtime.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) enum RuntimeSymbol {
            $($variant,)*
        }

        impl RuntimeSymbol {
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

runtime_symbols! {
    AdjustGcSpeed "caml_adjust_gc_speed",
    Alloc "caml_alloc",
    ArrayFill "caml_array_fill",
    AtomicCasField "caml_atomic_cas_field",
    CCall "caml_c_call",
    CCallStackArgs "caml_c_call_stack_args",
    CallGc "caml_call_gc",
    CallReallocStack "caml_call_realloc_stack",
    Darken "caml_darken",
    FatalError "caml_fatal_error",
    GcPhase "caml_gc_phase",
    GlobalHeapState "caml_global_heap_state",
    ImageEnd "_end",
    Int32Ops "caml_int32_ops",
    Int64Ops "caml_int64_ops",
    MinorHeapsEnd "caml_minor_heaps_end",
    MinorHeapsStart "caml_minor_heaps_start",
    ModifyRoot "caml_modify_generational_global_root",
    NativeintOps "caml_nativeint_ops",
    ObjDup "caml_obj_dup",
    ObjTag "caml_obj_tag",
    Perform "caml_perform",
    RaiseExn "caml_raise_exn",
    ReallocRefTable "caml_realloc_ref_table",
    RegisterRoot "caml_register_generational_global_root",
    Reperform "caml_reperform",
    RequestMinorGc "caml_request_minor_gc",
    ReraiseExn "caml_reraise_exn",
    Resume "caml_resume",
    Runstack "caml_runstack",
    StatAlloc "caml_stat_alloc_noexc",
    Sigaction "sigaction",
}

impl From<RuntimeSymbol> for Target {
    fn from(symbol: RuntimeSymbol) -> Self {
        Self::Foreign(Foreign::Runtime(symbol))
    }
}

impl From<Stub> for Target {
    fn from(stub: Stub) -> Self {
        Self::Stub(stub)
    }
}

/// What names targets and registers.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub(crate) program: &'a Program,
    pub(crate) machine: &'a Machine,
}

impl Names<'_> {
    pub(crate) fn register(self, reg: Reg) -> String {
        (self.machine.registers.name)(reg)
    }
}

/// The name that debuggers know a function by. Its copies share it, so that one breakpoint stops in all.
pub(crate) fn symbol_name(target: Target, names: Names<'_>) -> String {
    let program = names.program;
    match target {
        Target::Code(id) if !program.codes[id].name.is_empty() => {
            program.codes[id].name.to_string()
        }
        _ => Named(target, names).to_string(),
    }
}

/// A target's name in listings, where no two are alike.
pub(crate) struct Named<'a>(pub(crate) Target, pub(crate) Names<'a>);

impl fmt::Display for Named<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (names, program) = (self.1, self.1.program);
        match self.0 {
            Target::Code(id) => {
                let code = &program.codes[id];
                match program.units.get(code.unit) {
                    _ if !code.name.is_empty() => write!(f, "{}_{}", code.name, id.as_u32()),
                    Some(unit) if unit.init == id => write!(f, "{}.entry", unit.name),
                    Some(unit) => write!(f, "{}.fun_{}", unit.name, id.as_u32()),
                    None => write!(f, "{id}"),
                }
            }
            Target::Symbol(id) if program.symbols[id].name.is_empty() => write!(f, "{id}"),
            Target::Symbol(id) => write!(f, "{}", program.symbols[id].name),
            Target::OwnCache(index) => write!(f, "cache{index}"),
            Target::Foreign(Foreign::Extern(id)) => write!(f, "{}", program.externs[id].name),
            Target::Foreign(Foreign::Runtime(symbol)) => f.write_str(symbol.name()),
            Target::Table(table) => write!(f, "windrow_{}", format!("{table:?}").to_lowercase()),
            Target::Stub(stub) => match stub {
                Stub::Program => f.write_str("caml_program"),
                Stub::Apply(count) => write!(f, "caml_apply{count}"),
                Stub::Curry(count) => write!(f, "caml_curry{count}"),
                Stub::Partial(count) => write!(f, "caml_partial{count}"),
                Stub::Tuplify(count) => write!(f, "caml_tuplify{count}"),
                Stub::Send(count) => write!(f, "caml_send{count}"),
                Stub::CallC(callee) | Stub::CallNoAlloc(callee) => {
                    write!(f, "windrow_call_{}", Named(Target::Foreign(callee), names))
                }
                Stub::Routine(routine) => {
                    write!(f, "windrow_{}", format!("{routine:?}").to_lowercase())
                }
                Stub::Compare { is_total: true } => f.write_str("windrow_compare"),
                Stub::Compare { is_total: false } => f.write_str("windrow_compare_partial"),
                Stub::Allocate(words) => write!(f, "windrow_allocate{words}"),
                Stub::Modify(reg) => write!(f, "windrow_modify_{}", names.register(reg)),
                Stub::Collect => f.write_str("windrow_collect"),
                Stub::Darken => f.write_str("windrow_darken"),
                Stub::Remember => f.write_str("windrow_remember"),
                Stub::Raise => f.write_str("windrow_raise"),
                Stub::RaiseTraced { extends: false } => f.write_str("windrow_raise_traced"),
                Stub::RaiseTraced { extends: true } => f.write_str("windrow_reraise_traced"),
                Stub::CheckStack => f.write_str("windrow_check_stack"),
                Stub::GrowStack => f.write_str("windrow_grow_stack"),
                Stub::FiberStart => f.write_str("windrow_fiber_start"),
                Stub::Invalid => f.write_str("windrow_invalid"),
                Stub::GuardOverflow => f.write_str("windrow_guard_overflow"),
                Stub::Stress => f.write_str("windrow_stress"),
                Stub::Unpack => f.write_str("windrow_unpack"),
            },
        }
    }
}
