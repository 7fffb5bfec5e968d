//! Tests that need no OCaml. Those that run code are in the root package.

use std::fmt::Write;

use windrow_ir::{CodeId, Program};

use crate::cfg::{Cfg, Flaw, Label, Op, Terminator};
use crate::machine::Architecture;
use crate::plan::Plan;
use crate::runtime::{Barrier, DomainState, Fibers};
use crate::target::Target;
use crate::{
    Options, Runtime, RuntimeFacts, asm_text, cfg_dot, cfg_text, compile, function, select,
};

/// OCaml 5.3 with frame pointers.
pub(crate) fn runtime() -> Runtime {
    Runtime {
        architecture: Architecture::Amd64,
        release: release(5, 3),
        barrier: Barrier::assumed(release(5, 3)),
        frame_pointers: true,
        far_calls: false,
        state: DomainState {
            young_limit: 0,
            young_ptr: 8,
            young_start: 16,
            young_end: 24,
            exception_handler: 48,
            backtrace_active: 192,
            backtrace_pos: 184,
            ref_table: 96,
        },
        fibers: Some(Fibers {
            current_stack: 40,
            c_stack: 64,
            dls_root: 304,
            threshold_words: 32,
            context_words: 7,
        }),
        max_young_words: 256,
        system_frametable: "caml_system.frametable".into(),
    }
}

pub(crate) fn arm64() -> Runtime {
    Runtime {
        architecture: Architecture::Arm64,
        ..runtime()
    }
}

/// A program whose first function is `f`, which must take one value.
pub(crate) fn program(functions: &str) -> Program {
    let text = format!(
        "wir 1\nunit Main\n{functions}\nstatic @f = closure f\ninit {{\n  ccall keep(@f)\n  return\n}}"
    );
    windrow_ir::parse_verified(&text).unwrap_or_else(|error| panic!("{error}"))
}

fn text_of_f(functions: &str) -> String {
    let text = cfg_text(&program(functions), &runtime(), &Options::default()).unwrap();
    text.split("\n\n")
        .find(|it| it.starts_with("function f_"))
        .unwrap()
        .to_owned()
}

const GUARDED: &str = "fn f(x) {
  let small = is_int(x)
  if small then quick else slow
quick:
  return x
slow:
  jump guarded push caught
guarded:
  let y = apply x(x)
  jump out(y) pop
out(z):
  tail call f(z)
caught(_) handler:
  let pair = block[0](x, x)
  raise pair
}";

#[test]
fn graphs_show_handlers_roots_and_offsets() {
    let registers = &runtime().machine().registers;
    let [first, second] = [0, 1].map(|at| (registers.name)(registers.roots[at]));
    let text = text_of_f(GUARDED)
        .replace(&first, "FIRST")
        .replace(&second, "SECOND");
    for part in [
        "parity_test FIRST -> even: ",
        "stack_check 24\n    prologue",
        "push_trap L",
        " stack_offset=16 exn=L",
        "call [SECOND+0](FIRST, SECOND) roots(slot0) -> L",
        "pop_trap",
        "alloc roots(slot0)",
        "epilogue\n    return FIRST",
    ] {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
}

pub(crate) const PROBED: &str = r#"static @traced = "\x00\x00"
fn f(x) {
  let on = probe_is_enabled(@traced)
  if on then handle else rest
handle:
  ccall trace(x)
  jump rest
rest:
  return x
}"#;

#[test]
fn the_handler_of_a_probe_is_cold() {
    let text = text_of_f(PROBED);
    let (_, enabled) = text.split_once(" -> enabled: ").expect(&text);
    let (handler, _) = enabled.split_once(", disabled: ").expect(&text);
    assert!(text.contains("    probe traced"), "{text}");
    assert!(text.contains(&format!("\n{handler}: cold")), "{text}");
}

#[test]
fn names_stay_text_in_drawings() {
    let functions = format!("{GUARDED}\nfn `a\\\"];\\\\`(x) {{\n  return x\n}}");
    let dot = cfg_dot(&program(&functions), &runtime(), &Options::default()).unwrap();
    assert!(
        dot.contains(r#"label="a\"];\\_"#) && dot.contains("[style=dashed]"),
        "{dot}"
    );
}

#[test]
fn the_verifier_finds_broken_graphs() {
    let (program, runtime, options) = (program(GUARDED), runtime(), Options::default());
    let plan = Plan::new(&program, &runtime, &options).unwrap();
    let id: CodeId = program
        .codes
        .iter()
        .find(|code| code.1.name == "f".into())
        .unwrap()
        .0;
    let good = function::allocate(&plan, Target::Code(id), || select::select(&plan, id))
        .unwrap()
        .cfg;
    let find = |test: &dyn Fn(Label) -> bool| *good.layout.iter().find(|&&it| test(it)).unwrap();
    let call = find(&|label| good[label].exit.terminator.is_call());
    let exit = find(&|label| good[label].exit.terminator == Terminator::Return);
    let handler = good[call].handler.unwrap();
    let flaw = |damage: &dyn Fn(&mut Cfg)| {
        let mut cfg = good.clone();
        damage(&mut cfg);
        cfg.verify().err().map(|error| error.1)
    };
    assert_eq!(flaw(&|_| {}), None);
    assert_eq!(
        flaw(&|cfg| cfg[call].stack_offset = 0),
        Some(Flaw::OffsetDiffers(call))
    );
    assert_eq!(
        flaw(&|cfg| cfg[call].handler = None),
        Some(Flaw::HandlerDiffers(call))
    );
    assert_eq!(
        flaw(&|cfg| cfg[handler].is_handler = false),
        Some(Flaw::NotHandler(handler))
    );
    assert_eq!(
        flaw(&|cfg| cfg[call].successors[0] = handler),
        Some(Flaw::BadSuccessor(handler))
    );
    assert_eq!(
        flaw(&|cfg| cfg[exit].successors.push(call)),
        Some(Flaw::SuccessorCount(1))
    );
    assert_eq!(
        flaw(&|cfg| cfg[exit].exit.terminator = Terminator::Never),
        Some(Flaw::Unfinished)
    );
    assert_eq!(flaw(&|cfg| cfg.layout.swap(0, 1)), Some(Flaw::Layout));
    let orphan = |cfg: &mut Cfg| {
        let copy = cfg.blocks.push(cfg[exit].clone());
        cfg.layout.push(copy);
    };
    assert_eq!(flaw(&orphan), Some(Flaw::Unreachable));
    let leak = |cfg: &mut Cfg| {
        let epilogues = cfg
            .instructions
            .iter_mut()
            .filter(|it| it.op == Op::Epilogue);
        epilogues.for_each(|it| it.op = Op::Poll);
    };
    assert_eq!(flaw(&leak), Some(Flaw::StackNotEmpty));
}

#[test]
fn a_loop_without_calls_has_no_frame_and_polls() {
    let text = text_of_f(
        "fn f(n) {
  jump loop(n, 0.0)
loop(i, sum: float):
  let more = gt(i, 0)
  if more then step else done
step:
  let third = div(i, 3)
  let x = convert[value, float](third)
  let total = fadd(sum, x)
  let j = sub(i, 1)
  jump loop(j, total)
done:
  let boxed = box[float](sum)
  return boxed
}",
    );
    assert!(
        text.contains("slots=0") && text.contains("poll") && text.contains("mulhigh"),
        "{text}"
    );
    assert!(
        !text.contains("prologue") && !text.contains("set "),
        "{text}"
    );
}

#[test]
fn dense_switches_use_tables_and_orderings_select() {
    let cases: String = (0..8).map(|n| format!("{n} -> arm{n}, ")).collect();
    let arms: String = (0..8).map(|n| format!("arm{n}:\n  return {n}\n")).collect();
    let functions = format!(
        "fn f(x) {{\n  switch x {{ {cases}_ -> other }}\n{arms}other:
  let less = lt(x, 100)
  if less then low else high
low:
  jump least(x)
high:
  jump least(100)
least(y):
  return y
}}"
    );
    let text = asm_text(&program(&functions), &runtime(), &Options::default()).unwrap();
    assert!(
        text.matches(".long").count() == 8 && text_of_f(&functions).contains("select"),
        "{text}"
    );
}

/// Functions that are long in each way, with values that live from their start to their end.
fn huge(size: usize) -> Program {
    let mut text = String::from("fn f(x0) {\n");
    for n in 0..size {
        let next = n + 1;
        writeln!(
            text,
            "  let y{n} = mul(x{n}, x0)\n  let z{n} = block[0](y{n}, x0)"
        )
        .unwrap();
        writeln!(
            text,
            "  let t{n} = lt(y{n}, {n})\n  if t{n} then a{n} else b{n}"
        )
        .unwrap();
        writeln!(
            text,
            "a{n}:\n  call f(z{n}) -> c{n}\nb{n}:\n  if x{n} then d{n} else out"
        )
        .unwrap();
        writeln!(text, "d{n}:\n  jump c{n}(y{n})\nc{n}(x{next}):").unwrap();
    }
    let cases: String = (0..size)
        .map(|n| format!("{} -> arm{n}, ", n + n * n / 999))
        .collect();
    writeln!(text, "  switch x{size} {{ {cases}_ -> out }}").unwrap();
    (0..size).for_each(|n| writeln!(text, "arm{n}:\n  jump last({n})").unwrap());
    text += "last(n):\n  tail call f(n)\nout:\n  return x0\n}\nunit Long\ninit {\n";
    (0..size).for_each(|n| writeln!(text, "  let r{n} = call f({n})").unwrap());
    let fields: Vec<_> = (0..size).map(|n| format!("r{n}")).collect();
    writeln!(
        text,
        "  let all = block[0]({})\n  ccall keep(all)\n  return\n}}\nin Main",
        fields.join(", ")
    )
    .unwrap();
    program(&text)
}

#[test]
fn huge_functions_compile_alike_on_small_stacks_at_any_thread_count() {
    let program = huge(20_000);
    let objects = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(512 << 10);
        pool.build().unwrap().install(|| {
            [runtime(), arm64()].map(|it| compile(&program, &it, &Options::default()).unwrap())
        })
    });
    assert!(objects[0] == objects[1]);
}

#[test]
fn what_cannot_be_compiled_is_named() {
    let error = |functions: &str, runtime: &Runtime| {
        compile(&program(functions), runtime, &Options::default())
            .unwrap_err()
            .to_string()
    };
    let imports =
        "static @Other = import\nfn f(x) {\n  let y = global_load[@Other]()\n  return y\n}";
    assert!(error(imports, &runtime()).contains("the global Other"));
    let four = Runtime {
        release: release(4, 14),
        barrier: Barrier::assumed(release(4, 14)),
        fibers: None,
        ..runtime()
    };
    assert!(
        error("fn f(x) {\n  tail perform(x)\n}", &four).ends_with("effect handlers need OCaml 5")
    );
}

#[test]
fn other_processors_and_their_old_versions_are_refused() {
    let refusal = |version, architecture| {
        let facts = RuntimeFacts {
            version,
            frame_pointers: false,
            domain_state_tbl: "",
            config_h: "",
            m_h: "",
            archive: &[],
        };
        Runtime::read(&facts, architecture, |_| None)
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        refusal("5.2.1", "arm64"),
        "cannot build for OCaml 5.2.1 on arm64, which needs 5.3 or later"
    );
    assert_eq!(
        refusal("5.3.0", "riscv"),
        "cannot build for riscv: only amd64 and arm64 are supported"
    );
}

pub(crate) fn release(major: u32, minor: u32) -> windrow_runtime::Release {
    windrow_runtime::Release::of(major, minor).expect("it is known")
}
