//! Functions with more live values than a frame should hold, and with deeply nested loops.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;

use fastrand::Rng;
use libtest_mimic::Trial;

use crate::support::{TINY_HEAP, Verdict, Workspace, ocaml_test, repository, succeed};

/// Over both the count of live values that stay in the frame and the size of a young block.
const CROWD: usize = 400;
const SHAPES: &str = "benches/shapes";

pub(crate) fn trials() -> Vec<Trial> {
    let mut trials = crate::trials![ocaml_test:
        a_literal_too_large_for_a_frame_is_built,
        threads_have_their_own_parked_values,
    ];
    let files = fs::read_dir(repository(SHAPES)).expect("the folder exists");
    let names = files.filter_map(|file| file.ok()?.file_name().into_string().ok());
    let mut shapes: Vec<_> = names
        .filter_map(|it| Some(it.strip_suffix(".shape")?.to_owned()))
        .collect();
    shapes.sort();
    for shape in shapes {
        let name = format!("large::shapes::{shape}");
        trials.push(ocaml_test(name, move || behaves_and_grows_evenly(&shape)));
    }
    for seed in 0..4 {
        let name = format!("large::values_die_when_they_do_under_ocamlopt::{seed}");
        trials.push(ocaml_test(name, move || compare_deaths(seed)));
    }
    trials
}

fn compile_shape(shape: &str, size: usize) -> Verdict<Workspace> {
    let read = |name: &str| fs::read_to_string(repository(SHAPES).join(name));
    let template = read(&format!("{shape}.shape"))?;
    Workspace::with_program(&(read("prelude.ml")? + &expand(&template, size)))
}

/// Repeats what is between double braces, with a count in place of each dollar sign.
fn expand(template: &str, size: usize) -> String {
    let mut text = String::new();
    for part in template.split("{{") {
        let (repeated, rest) = part.split_once("}}").unwrap_or(("", part));
        for count in (0..size).filter(|_| !repeated.is_empty()) {
            writeln!(text, "{}", repeated.replace('$', &count.to_string())).unwrap();
        }
        text += rest;
    }
    text
}

/// Builds the program and runs it, with a tiny heap, on the debug runtime.
fn run_checked(workspace: &Workspace) -> Verdict<String> {
    workspace.build(["--runtime-variant", "d"])?;
    let parameters = format!("{TINY_HEAP},v=0");
    Ok(succeed(workspace.command("./app").env("OCAMLRUNPARAM", parameters))?.text())
}

fn behaves_as_bytecode(workspace: &Workspace) -> Verdict {
    let expected = succeed(&mut workspace.command("./app.bc"))?.text();
    assert_eq!(run_checked(workspace)?, expected);
    Ok(())
}

fn behaves_and_grows_evenly(shape: &str) -> Verdict {
    let mut sizes = Vec::new();
    // A middling size would have too many values for the registers, and too few to park them.
    for size in [CROWD / 7, CROWD, 3 * CROWD] {
        let workspace = compile_shape(shape, size)?;
        if size == CROWD {
            behaves_as_bytecode(&workspace)?;
        }
        let arguments = ["build", "app.bc", "--emit", "obj", "-o", "app.o"];
        succeed(workspace.windrow().args(arguments))?;
        sizes.push(fs::metadata(workspace.path("app.o"))?.len());
    }
    // The second step is 2.3 times the first if growth is linear, and 8.2 times if it is quadratic.
    assert!(
        2 * (sizes[2] - sizes[1]) < 7 * (sizes[1] - sizes[0]),
        "{sizes:?}"
    );
    Ok(())
}

fn a_literal_too_large_for_a_frame_is_built() -> Verdict {
    behaves_as_bytecode(&compile_shape("array_literal", 9000)?)
}

fn threads_have_their_own_parked_values() -> Verdict {
    let template = r#"
let pause = ref (fun n -> Thread.yield (); string_of_int n)
let work a =
  {{let x$ = !pause (a + $) in}}
  let all = Buffer.create 9 in
  {{Buffer.add_string all x$; Thread.yield ();}}
  Digest.string (Buffer.contents all)
let results = Array.make 4 ""
let start i = Thread.create (fun () -> results.(i) <- work (1000 * i)) ()
let () = List.iter Thread.join (List.init 4 start)
let () = Array.iter (fun it -> print_endline (Digest.to_hex it)) results"#;
    let workspace = Workspace::new()?;
    fs::write(workspace.path("app.ml"), expand(template, CROWD))?;
    workspace.ocamlc("-I +unix -I +threads unix.cma threads.cma app.ml -o app.bc".split(' '))?;
    behaves_as_bytecode(&workspace)
}

/// A census lists the values that the collector can still reach.
const WATCHER: &str = r#"
let watched = Weak.create 4000 and state = ref 1 and hidden f = Sys.opaque_identity (ref f)
let make = hidden (fun i -> let v = Bytes.of_string (string_of_int i) in Weak.set watched i (Some v); v)
let use = hidden (fun v -> state := (!state * 31 + Hashtbl.hash (v : bytes)) land 0xffffff)
let flip = hidden (fun () -> state := Hashtbl.hash (!state + 1); !state land 16 = 0)
let risk = hidden (fun () -> if !flip () && !flip () then raise Exit)
let census = hidden (fun place ->
  Gc.full_major (); Gc.full_major ();
  Printf.printf "%d, %d:" place !state;
  for i = 0 to Weak.length watched - 1 do if Weak.check watched i then Printf.printf " %d" i done;
  print_newline ())
"#;

struct Writer {
    rng: Rng,
    text: String,
    /// How to read each value in scope. Those that start with `!` can be assigned.
    scope: Vec<String>,
    numbers: usize,
}

impl Writer {
    fn number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    fn bind(&mut self, count: usize) {
        for _ in 0..count {
            let (i, is_variable) = (self.number(), self.rng.u32(..4) == 0);
            let (maker, reader) = if is_variable { ("ref", "!") } else { ("", "") };
            writeln!(self.text, "let x{i} = {maker} (!make {i}) in").unwrap();
            self.scope.push(format!("{reader}x{i}"));
        }
    }

    /// Reads or assigns some values, which are neighbours or else scattered.
    fn touch(&mut self, count: usize) {
        let (first, stride) = (self.rng.usize(..self.scope.len()), self.rng.usize(1..4));
        let assigns = self.rng.u32(..3) == 0;
        for step in 0..count {
            let value = self.scope[(first + step * stride) % self.scope.len()].clone();
            match value.strip_prefix('!').filter(|_| assigns) {
                Some(variable) => {
                    let i = self.number();
                    writeln!(self.text, "{variable} := !make {i};").unwrap();
                }
                None => writeln!(self.text, "!use {value};").unwrap(),
            }
        }
    }

    fn statements(&mut self, depth: u32) {
        let outer = self.scope.len();
        self.text += "(";
        for _ in 0..self.rng.u32(2..6) {
            let count = [1, 3, 20, 90][self.rng.usize(..4)];
            match self.rng.u32(..if depth == 0 { 4 } else { 9 }) {
                0 | 1 => self.touch(count),
                2 => self.bind(count.min(20)),
                3 => self.text += "!risk ();",
                4 | 5 => self.nest(depth, &["(if !flip () then", "else", ");"]),
                6 => self.nest(depth, &["while !flip () do", "done;"]),
                _ => self.nest(depth, &["(try", "with Exit ->", ");"]),
            }
            let place = self.number();
            writeln!(self.text, "!census {place};").unwrap();
        }
        self.text += "())";
        self.scope.truncate(outer);
    }

    fn nest(&mut self, depth: u32, words: &[&str]) {
        self.text += words[0];
        for word in &words[1..] {
            self.statements(depth - 1);
            self.text += word;
        }
    }
}

/// Bytecode keeps a value while it is in scope, but ocamlopt only until its last use.
fn compare_deaths(seed: u64) -> Verdict {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        text: WATCHER.to_owned(),
        scope: Vec::new(),
        numbers: 0,
    };
    let is_top_level = seed % 4 == 3;
    writer.text += if is_top_level {
        "let () = for _ = 1 to 6 do try\n"
    } else {
        "let f () =\n"
    };
    writer.bind(CROWD);
    for value in &writer.scope {
        writeln!(writer.text, "!use {value};").unwrap();
    }
    for _ in 0..2 {
        writer.nest(3, &["(try", "with Exit ->", ");"]);
    }
    writer.text += match is_top_level {
        true => "() with Exit -> !census 0 done",
        false => "()\nlet () = for _ = 1 to 6 do try f () with Exit -> !census 0 done",
    };
    let workspace = Workspace::new()?;
    fs::write(workspace.path("app.ml"), writer.text)?;
    // With debug information, bytecode would keep each variable in a block of its own.
    succeed(
        workspace
            .command("ocamlc")
            .args("-w -a app.ml -o app.bc".split(' ')),
    )?;
    succeed(
        workspace
            .command("ocamlopt")
            .args("-w -a -linscan app.ml -o native".split(' ')),
    )?;
    let expected = succeed(&mut workspace.command("./native"))?.text();
    let found = run_checked(&workspace)?;
    for lines in found.lines().zip(expected.lines()) {
        let [ours, theirs] = [lines.0, lines.1].map(|it| BTreeSet::from_iter(it.split(' ')));
        let (late, early) = (&ours - &theirs, &theirs - &ours);
        assert!(
            ours == theirs,
            "at {:.12} {late:?} live on, {early:?} are gone",
            lines.1
        );
    }
    assert_eq!(found.len(), expected.len());
    Ok(())
}
