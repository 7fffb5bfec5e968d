//! Units in batch, linked, and optimised in separate steps.

use std::fs;
use std::path::PathBuf;

use libtest_mimic::Trial;
use serde_json::Value;
use windrow::analysis::{JointSolution, UnitGraph, World};
use windrow::bytecode::Detail;
use windrow::ir::{Name, Program};
use windrow::rules::SolveOptions;

use crate::support::{Outcome, Verdict, Workspace, ocaml, ocaml_test, repository, succeed};
use crate::{UNOPTIMISED, trials};

pub(crate) fn trials() -> Vec<Trial> {
    trials![ocaml_test:
        joined_graphs_find_the_live_functions_of_the_executable,
        the_makefile_builds_the_program_without_its_dead_code,
        units_build_as_the_linker_would_link_them,
        a_batch_analyses_each_unit_alone_and_survives_a_bad_one,
        saved_files_that_do_not_fit_are_refused,
        roots_and_primitives_come_from_files,
        shared_slots_keep_their_offsets,
        engines_agree_on_a_real_program,
    ]
}

const UTIL: &str = r#"
let table = Hashtbl.create 7
let remember key = Hashtbl.replace table key (String.length key)
let unused () = print_endline "text that only dead code holds"
let twice f x = f (f x)
let counter () = let n = ref 0 in fun () -> incr n; !n
type shape = Square of int | Named of string * (int -> int)
let area = function Square n -> n * n | Named (_, f) -> f 2
"#;

const MAIN: &str = r#"
let () =
  List.iter Util.remember ["a"; "bcd"];
  let next = Util.counter () in
  ignore (next ());
  Printf.printf "%d %d %d\n" (Hashtbl.find Util.table "bcd") (Util.twice succ 1) (next ());
  List.iter (fun s -> print_int (Util.area s)) [Square 3; Named ("cube", fun n -> n * n * n)];
  try ignore (Hashtbl.find Util.table "none") with Not_found -> exit 3
"#;

fn project() -> Verdict<Workspace> {
    let workspace = Workspace::new()?;
    fs::write(workspace.path("util.ml"), UTIL)?;
    fs::write(workspace.path("main.ml"), MAIN)?;
    workspace.ocamlc(["util.ml", "main.ml", "-o", "app.bc"])?;
    Ok(workspace)
}

fn library(file: &str) -> PathBuf {
    ocaml()
        .expect("the test is skipped otherwise")
        .library
        .join(file)
}

fn link_order(workspace: &Workspace) -> [PathBuf; 4] {
    let [util, main] = ["util.cmo", "main.cmo"].map(|file| workspace.path(file));
    [library("stdlib.cma"), util, main, library("std_exit.cmo")]
}

fn windrow(workspace: &Workspace, line: &str) -> Verdict<Outcome> {
    Outcome::of(workspace.windrow().args(line.split(' ')))
}

fn run(workspace: &Workspace, line: &str) -> Verdict<String> {
    Ok(succeed(workspace.windrow().args(line.split(' ')))?.text())
}

fn functions(json: &str) -> Verdict<(u64, u64)> {
    let report: Value = serde_json::from_str(json)?;
    let count = |key| {
        report["functions"][key]
            .as_u64()
            .ok_or("no count of functions")
    };
    Ok((count("live")?, count("total")?))
}

fn refuses(workspace: &Workspace, line: &str, message: &str) -> Verdict {
    let outcome = windrow(workspace, line)?;
    assert_eq!(outcome.status, 1, "{line}: {}", outcome.stderr);
    assert!(
        outcome.stderr.contains(message),
        "{line}: {}",
        outcome.stderr
    );
    Ok(())
}

/// Whether each function of a unit can run.
fn live_functions(program: &Program) -> impl Fn(&Name) -> Vec<bool> {
    let analysis = windrow::analyze(program, SolveOptions::default(), &mut ());
    move |name| {
        let is_wanted = |id, unit: &windrow::ir::Unit| unit.name == *name && unit.init != id;
        let codes = program
            .codes
            .iter()
            .filter(|(id, code)| is_wanted(*id, &program.units[code.unit]));
        codes.map(|(id, _)| analysis.is_live(id)).collect()
    }
}

fn joined_graphs_find_the_live_functions_of_the_executable() -> Verdict {
    let workspace = project()?;
    let executable = windrow::load(&workspace.path("app.bc"), Detail::Bare)?;
    let linked = live_functions(executable.program());
    let mut members = Vec::new();
    for file in link_order(&workspace) {
        members.extend(windrow::load_members(&file, Detail::Bare)?);
    }
    let taken: Vec<_> = executable
        .program()
        .units
        .values()
        .map(|unit| &unit.name)
        .collect();
    let mut graphs = Vec::new();
    for member in &members {
        let graph = UnitGraph::of(member.input.program());
        if taken.contains(&&graph.name()) {
            let alone = live_functions(member.input.program())(&graph.name());
            let mut both = linked(&graph.name()).into_iter().zip(alone);
            assert!(
                both.all(|(linked, alone)| alone || !linked),
                "{}",
                graph.name()
            );
            graphs.push(graph);
        }
    }
    assert_eq!(graphs.len(), taken.len());
    let graphs: Vec<_> = graphs.iter().collect();
    for unit in JointSolution::solve(&graphs, World::Closed, &[], SolveOptions::default())?.units()
    {
        assert_eq!(
            unit.live_functions(),
            linked(&unit.name()),
            "{}",
            unit.name()
        );
    }
    Ok(())
}

fn the_makefile_builds_the_program_without_its_dead_code() -> Verdict {
    let workspace = project()?;
    let mut make = workspace.command("make");
    make.arg("-f").arg(repository("docs/link-time/Makefile"));
    succeed(make.args([
        "UNITS=util main",
        concat!("WINDROW=", env!("CARGO_BIN_EXE_windrow")),
    ]))?;
    let expected = Outcome::of(&mut workspace.command("./app.bc"))?;
    Outcome::of(&mut workspace.command("./app"))?.matches(&expected, "as make built it")?;
    assert!(!fs::read_to_string(workspace.path("util.wir"))?.contains("only dead code"));
    let joined = run(
        &workspace,
        "link stdlib.graph util.graph main.graph std_exit.graph --json",
    )?;
    assert_eq!(
        functions(&joined)?,
        functions(&run(&workspace, "analyze app.bc --json --summary")?)?
    );
    Ok(())
}

fn units_build_as_the_linker_would_link_them() -> Verdict {
    let workspace = project()?;
    succeed(
        workspace
            .windrow()
            .args(["build", "--verify", "-o", "app"])
            .args(link_order(&workspace)),
    )?;
    let expected = Outcome::of(&mut workspace.command("./app.bc"))?;
    Outcome::of(&mut workspace.command("./app"))?.matches(&expected, "from units")?;
    let stdlib = library("stdlib.cma").display().to_string();
    refuses(
        &workspace,
        &format!("build {stdlib} main.cmo -o app"),
        "main.cmo: Main imports Util, which no unit exports",
    )?;
    refuses(
        &workspace,
        &format!("build {stdlib} main.cmo util.cmo -o app"),
        "must come after",
    )?;
    refuses(
        &workspace,
        "build app.bc util.cmo -o app",
        "app.bc: this is a linked executable",
    )
}

fn a_batch_analyses_each_unit_alone_and_survives_a_bad_one() -> Verdict {
    let workspace = project()?;
    let alone = |file| {
        functions(&run(
            &workspace,
            &format!("analyze {file} --json --summary"),
        )?)
    };
    let (util, main) = (alone("util.cmo")?, alone("main.cmo")?);
    assert_eq!(util.0, util.1, "exports are live");
    fs::write(
        workspace.path("bad.cmo"),
        &fs::read(workspace.path("main.cmo"))?[..100],
    )?;
    let outcome = windrow(&workspace, "analyze . --json --summary")?;
    assert_eq!(
        functions(&outcome.text())?,
        (util.0 + main.0, util.1 + main.1)
    );
    assert!(
        outcome.status == 1 && outcome.stderr.contains("bad.cmo"),
        "{}",
        outcome.stderr
    );
    assert!(run(&workspace, "why util.cmo Util.unused")?.contains("root"));
    run(&workspace, "facts util.cmo main.cmo -o facts")?;
    assert!(fs::read_to_string(workspace.path("facts/any_usage.facts"))?.contains("@Util"));
    refuses(
        &workspace,
        "analyze facts",
        "there is no .cmo, .cma or .wir file",
    )
}

fn saved_files_that_do_not_fit_are_refused() -> Verdict {
    let workspace = project()?;
    run(&workspace, "graph util.cmo -o util.graph")?;
    refuses(&workspace, "link util.graph", "which no unit exports")?;
    run(&workspace, "link util.graph --open -o solution")?;
    refuses(
        &workspace,
        "rebuild main.cmo --solution solution -o main.wir",
        "this version of Main",
    )?;
    refuses(
        &workspace,
        "link solution",
        "this is a saved joint solution",
    )?;
    let graph = fs::read(workspace.path("util.graph"))?;
    let with = |place: usize| [&graph[..place], &[graph[place] + 1], &graph[place + 1..]].concat();
    let version = 9 + usize::from(graph[8]);
    for (bytes, message) in [
        (
            graph[..graph.len() / 2].to_vec(),
            "bad.graph: the file is truncated",
        ),
        (with(version + 16), "checksum"),
        (with(version), "saved by a newer Windrow"),
    ] {
        fs::write(workspace.path("bad.graph"), bytes)?;
        refuses(&workspace, "link bad.graph --open", message)?;
    }
    assert!(!workspace.path("main.wir").exists());
    Ok(())
}

fn roots_and_primitives_come_from_files() -> Verdict {
    let workspace = Workspace::new()?;
    let source = "external log : (int -> int) -> unit = \"my_log\"\nlet kept x = x\nlet () = log (fun x -> x + 1)";
    fs::write(workspace.path("app.ml"), source)?;
    fs::write(workspace.path("app.mli"), "")?;
    workspace.ocamlc(["-c", "app.mli", "app.ml"])?;
    fs::write(
        workspace.path("roots"),
        "\u{feff}# entry points\r\n\r\nApp.kept\r\n",
    )?;
    fs::write(
        workspace.path("c.wir"),
        "wir 1\nextern my_log(value shallow) gives int\n",
    )?;
    fs::write(
        workspace.path("wrong.wir"),
        "wir 1\nextern my_log(value, value)\n",
    )?;
    let live = |flags| functions(&run(&workspace, &format!("analyze app.cmo --json{flags}"))?);
    assert_eq!(
        [
            live("")?,
            live(" --roots roots")?,
            live(" --primitives c.wir")?
        ],
        [(1, 2), (2, 2), (0, 2)]
    );
    refuses(
        &workspace,
        "analyze app.cmo --root App.absent",
        "the root App.absent names no",
    )?;
    refuses(
        &workspace,
        "analyze app.cmo --primitives wrong.wir",
        "my_log does not fit its calls",
    )
}

fn shared_slots_keep_their_offsets() -> Verdict {
    let workspace = Workspace::new()?;
    workspace.copy(&repository("fixtures/units"))?;
    run(&workspace, "slots units/maker.wir -o maker.wir")?;
    run(
        &workspace,
        "slots units/user.wir --import maker.wir -o user.wir",
    )?;
    let user = fs::read_to_string(workspace.path("user.wir"))?;
    for line in [
        "import value_slot first offset 3 size 1",
        "import value_slot never dead",
    ] {
        assert!(user.contains(line), "{user}");
    }
    for flags in [String::new(), format!(" {}", UNOPTIMISED.join(" "))] {
        run(
            &workspace,
            &format!("build maker.wir user.wir --verify -o app{flags}"),
        )?;
        assert_eq!(Outcome::of(&mut workspace.command("./app"))?.status, 42);
    }
    refuses(
        &workspace,
        "slots units/user.wir",
        "is imported, but no unit",
    )?;
    refuses(
        &workspace,
        "slots units/conflict.wir --import maker.wir",
        "slots second (slot1) and first (slot0) conflict",
    )?;
    fs::write(
        workspace.path("moved.wir"),
        user.replace("first offset 3", "first offset 9"),
    )?;
    refuses(
        &workspace,
        "build maker.wir moved.wir -o app",
        "offset of the slot first",
    )
}

fn engines_agree_on_a_real_program() -> Verdict {
    let workspace = project()?;
    let input = windrow::load(&workspace.path("app.bc"), Detail::Bare)?;
    let flow = windrow::analysis::traverse(input.program());
    let [tuned, ascent] = [
        windrow::rules::Engine::Tuned,
        windrow::rules::Engine::Ascent,
    ]
    .map(|engine| {
        windrow::rules::solve(
            flow.graph(),
            SolveOptions {
                engine,
                set_limit: 32,
            },
        )
    });
    assert!(tuned == ascent);
    Ok(())
}
