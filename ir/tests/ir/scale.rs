use std::fmt::Write;

use windrow_ir::{Exit, parse, print, verify};

use crate::{file, output};

/// Parses, verifies, prints, runs and drops a program that exits with 7, on small stacks.
fn survives(items: String) {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(1);
    let pool = threads.stack_size(256 << 10).build().unwrap();
    pool.install(|| {
        let program = parse(&file(&items)).unwrap();
        verify(&program).unwrap();
        assert!(print(&program).len() > items.len() / 2);
        assert_eq!(output(&program).unwrap().1, Exit::Exited(7));
    });
}

#[test]
fn half_a_million_bindings() {
    let mut text = String::from("init {\nlet v0 = block[0](7)\n");
    for i in 0..500_000 {
        writeln!(text, "let v{} = block[0](v{i})", i + 1).unwrap();
    }
    survives(text + "let n = load[0](v0)\nnoreturn ccall caml_sys_exit(n) }");
}

#[test]
fn a_long_chain_of_calls_that_share_an_exit() {
    let mut text = String::from("fn id(x) { return x }\ninit {\nlet v0 = add(3, 4)\n");
    for i in 1..100_000 {
        let previous = i - 1;
        writeln!(
            text,
            "let v{i} = call id(v{previous})\nif v0 then k{i} else out\nk{i}:"
        )
        .unwrap();
    }
    survives(text + "jump out\nout: noreturn ccall caml_sys_exit(v0) }");
}

#[test]
fn long_list_constants() {
    let mut text = String::new();
    for (list, last) in [("a", 1), ("b", 0)] {
        for i in 0..50_000 {
            writeln!(text, "static @{list}{i} = block[0](0, @{list}{})", i + 1).unwrap();
        }
        writeln!(text, "static @{list}50000 = block[0]({last}, 0)").unwrap();
    }
    text += "init {\nlet order = ccall caml_compare(@a0, @b0)\nlet n = mul(order, 7)\n";
    survives(text + "noreturn ccall caml_sys_exit(n) }");
}
