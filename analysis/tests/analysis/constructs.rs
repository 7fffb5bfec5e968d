//! What each construct keeps alive, and what it lets escape.

use std::fmt::Write;

use windrow_analysis::{fixed_arity_continuations, traverse};

use crate::{Solved, parse};

#[test]
fn dead_code_forces_nothing() {
    let solved = Solved::unit(
        "fn leak(x) closure self {
           let held = captured[leak, secret](self)
           tail ccall unknown(held)
         }
         init {
           let secret = block[0](1)
           let leak = closures[leak; secret](secret)
           return
         }",
    );
    assert_eq!(solved.dead(), ["leak"]);
    assert!(!solved.is_used("secret"));
}

#[test]
fn a_store_reaches_loads_by_position_and_by_index_without_escaping() {
    let solved = Solved::unit(
        "init {
           let first = block[0](1)
           let second = block[0](2)
           let cell = block[0](first, 0)
           store[0](cell, second)
           let by_position = load[0](cell)
           let by_index = array_load(cell, 0)
           let other = load[1](cell)
           return
         }",
    );
    let both = [solved.var("first"), solved.var("second")];
    assert_eq!(solved.sources("by_position"), Some(&both[..]));
    assert!(solved.sources("by_index").unwrap().ends_with(&both));
    assert!(!solved.sources("other").unwrap().contains(&both[1]));
    assert!(!solved.escapes("cell"));
}

#[test]
fn a_test_keeps_a_block_but_not_its_fields() {
    let solved = Solved::unit(
        "init {
           let inner = block[0](1)
           let outer = block[0](inner)
           if outer then done else done
         done:
           return
         }",
    );
    assert!(solved.is_used("outer") && !solved.is_used("inner"));
}

#[test]
fn partial_and_excess_applications_pass_each_argument_to_its_parameter() {
    let solved = Solved::unit(
        "fn pick(a, b) { return b }
         fn same(c) { return c }
         fn twice(f, x) {
           let partial = apply f(x)
           let g = closures[same]()
           tail apply partial(g, x)
         }
         init {
           let value = block[0](1)
           let pick = closures[pick]()
           let result = call twice(pick, value)
           ccall unknown(result)
           return
         }",
    );
    assert_eq!(solved.sources("result"), Some(&[solved.var("value")][..]));
    assert!(!solved.is_used("a") && solved.is_used("b") && solved.escapes("c"));
}

#[test]
fn calls_of_known_arity_and_of_tupled_code_reach_the_parameters() {
    let solved = Solved::unit(
        "fn exact(a, b) { return a }
         fn paired(c, d) tupled { return d }
         fn run(f, g, x) {
           let y = apply_exact f(x, 0)
           let tuple = block[0](0, y)
           tail apply g(tuple)
         }
         init {
           let value = block[0](1)
           let exact = closures[exact]()
           let paired = closures[paired]()
           let result = call run(exact, paired, value)
           return
         }",
    );
    assert_eq!(solved.sources("result"), Some(&[solved.var("value")][..]));
    assert!(solved.is_used("tuple") && !solved.is_used("value"));
}

#[test]
fn an_exception_escapes_only_if_it_can_leave_the_program() {
    let solved = Solved::unit(
        "fn fail(x) { raise x }
         fn abort(x) { raise x }
         init {
           let caught = block[0](1)
           let uncaught = block[0](2)
           jump body push on_error
         body:
           call fail(caught)
           invalid
         on_error(exception) handler:
           call abort(uncaught)
           return
         }",
    );
    assert!(solved.escapes("uncaught") && !solved.escapes("caught"));
    assert_eq!(solved.sources("exception"), None);
}

#[test]
fn an_escaping_closure_is_live_and_its_unread_slots_are_not() {
    let solved = Solved::unit(
        "fn callback(x) closure self {
           let got = captured[callback, read](self)
           if got then done else done
         done:
           return 0
         }
         init {
           let read = block[0](1)
           let unread = block[0](2)
           let callback = closures[callback; read, unread](read, unread)
           ccall register(callback)
           return
         }",
    );
    assert!(solved.dead().is_empty());
    assert_eq!(solved.sources("x"), None);
    assert!(solved.is_used("read") && !solved.escapes("read") && !solved.is_used("unread"));
}

fn popular_module(readers: usize) -> String {
    let mut text =
        "unit Main\nstatic @M = global\nfn used(x) { return x }\nfn unused(x) { return x }\n"
            .to_owned();
    let mut calls = String::new();
    for i in 0..readers {
        let body = "let m = global_load[@M]()\nlet f = load[0](m)\ntail apply f(0)";
        writeln!(text, "fn reader{i}() {{\n{body}\n}}").unwrap();
        writeln!(calls, "call reader{i}()").unwrap();
    }
    format!(
        "{text}init {{
           let used = closures[used]()
           let unused = closures[unused]()
           let module = block[0](used, unused)
           global_init[@M](module)
           {calls}return
         }}"
    )
}

#[test]
fn more_readers_than_the_set_limit_do_not_make_a_module_escape() {
    assert_eq!(Solved::new(parse(&popular_module(1000))).dead(), ["unused"]);
}

#[test]
fn the_graph_is_the_same_at_any_thread_count() {
    let program = parse(&popular_module(2000));
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.unwrap().install(|| traverse(&program))
    };
    assert!(on(1).graph() == on(3).graph());
}

fn variants(prologue: &str) -> Solved {
    Solved::unit(&format!(
        "fn examine(value) {{
           let tag = tag(value)
           switch tag {{ 0 -> zero, 1 -> one }}
         zero:
           let of_zero = load[0](value)
           return of_zero
         one:
           let of_one = load[0](value)
           return 0
         }}
         init {{
           let first = block[0](1)
           let second = block[0](2)
           let a = block[0](first)
           let b = block[1](second)
           {prologue}
           call examine(a)
           call examine(b)
           return
         }}"
    ))
}

#[test]
fn a_switch_on_the_tag_keeps_constructors_apart() {
    let solved = variants("");
    assert_eq!(solved.sources("of_zero"), Some(&[solved.var("first")][..]));
    assert_eq!(solved.sources("of_one"), Some(&[solved.var("second")][..]));
}

#[test]
fn a_block_that_escapes_may_come_back_with_another_tag() {
    assert_eq!(variants("ccall retag(a)").sources("of_one"), None);
}

#[test]
fn code_is_sorted_after_what_it_calls_and_calls_fix_their_continuations() {
    let Solved { program, analysis } = Solved::unit(
        "init {
           let outer = closures[outer]()
           apply outer(0)
           jump free(0)
         free(x):
           return
         }
         fn outer(x) { tail call inner(x) }
         fn inner(x) { return x }",
    );
    let order = analysis.flow().sorted_codes(&program);
    let names: Vec<_> = order
        .iter()
        .map(|&id| program.codes[id].name.to_string())
        .collect();
    assert_eq!(names[..2], ["inner", "outer"]);
    let body = &program.codes[order[2]].body;
    let fixed = fixed_arity_continuations(body);
    assert_eq!(
        (
            body.conts.len(),
            body.conts
                .keys()
                .filter(|&cont| fixed.contains(cont))
                .count()
        ),
        (3, 2)
    );
}
