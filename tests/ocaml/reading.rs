//! What the bytecode reader makes of real files.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;

use libtest_mimic::Trial;
use windrow::bytecode::{Detail, read_executable, read_units};
use windrow::ir::{self, Code, Program, Role, StaticData};

use crate::support::{Verdict, Workspace, ocaml, ocaml_test, succeed};

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![ocaml_test:
        names_and_positions, parameters_only_where_values_differ, unit_has_the_executables_constants,
        standard_libraries_verify, packed_unit, long_list_constant, many_branches,
    ]
}

fn lift(workspace: &Workspace, detail: Detail) -> Verdict<Program> {
    let program = read_executable(&fs::read(workspace.path("app.bc"))?, detail)?.program;
    ir::verify(&program)?;
    Ok(program)
}

fn function<'a>(program: &'a Program, name: &str) -> &'a Code {
    let found = program
        .codes
        .values()
        .find(|code| code.name.as_bytes() == name.as_bytes());
    found.unwrap_or_else(|| panic!("there is no function {name}"))
}

fn names_and_positions() -> Verdict {
    let workspace = Workspace::with_program(
        "let base = read_int ()\nlet scale factor offset =\n  let scaled = base * factor in\n  scaled + offset",
    )?;
    let program = lift(&workspace, Detail::Source)?;
    let scale = function(&program, "App.scale");
    let names: Vec<_> = scale
        .body
        .var_names
        .iter()
        .map(|(_, name)| name.to_string())
        .collect();
    assert_eq!(names, ["factor", "offset", "scaled"]);
    assert_eq!(program.units[scale.unit].name, "App".into());
    assert!(
        program
            .value_slots
            .values()
            .any(|slot| slot.name == "base".into())
    );
    let location = &program.locations[scale.location.ok_or("no location")?];
    assert_eq!(
        (location.file.to_string().as_str(), location.line),
        ("app.ml", 2)
    );

    let named = lift(&workspace, Detail::Names)?;
    assert!(named.locations.is_empty() && function(&named, "App.scale").body.var_names.is_empty());
    assert!(
        lift(&workspace, Detail::Bare)?
            .function_slots
            .values()
            .all(|name| name.is_empty())
    );
    Ok(())
}

fn parameters_only_where_values_differ() -> Verdict {
    let workspace = Workspace::with_program(
        "let sum a n =
           let total = ref 0 and fixed = ref a in
           fixed := a + 1;
           for i = 1 to n do total := !total + i * !fixed done;
           !total
         let guarded f = let seen = ref 0 in try seen := 1; f () with _ -> !seen
         let unguarded f = let seen = ref 0 in seen := 1; try f () with _ -> !seen",
    )?;
    // With -g, the compiler keeps references on the heap.
    succeed(
        workspace
            .command("ocamlc")
            .args(["-w", "-a", "app.ml", "-o", "app.bc"]),
    )?;
    let program = lift(&workspace, Detail::Bare)?;
    let in_app = |code: &&Code| program.units[code.unit].name == "App".into() && code.takes_closure;
    let bodies: Vec<_> = program
        .codes
        .values()
        .filter(in_app)
        .map(|code| &code.body)
        .collect();
    let joins = bodies[0]
        .conts
        .values()
        .skip(1)
        .filter(|cont| cont.role == Role::Normal && !cont.params.is_empty());
    // The loop takes `total` and `i`, and its exit `total`.
    assert_eq!(joins.map(|cont| cont.params.len()).sum::<usize>(), 3);
    assert_eq!(
        bodies
            .iter()
            .map(|body| body.locals.len())
            .collect::<Vec<_>>(),
        [0, 1, 0]
    );
    Ok(())
}

fn unit_has_the_executables_constants() -> Verdict {
    let workspace = Workspace::with_program(
        "type point = { x : float; y : float }
         let all = (\"text\", 'c', [ 1.5; -0x1.8p3; 1_0e-2 ], -7l, 8L, 9n, max_int, Some { x = 1.; y = 2. })
         let fail () = raise Not_found",
    )?;
    let constants = |program: &Program| -> HashSet<_> {
        let is_own =
            |unit: Option<_>| unit.is_some_and(|unit| program.units[unit].name == "App".into());
        let own = program
            .symbols
            .values()
            .filter(|symbol| is_own(symbol.unit));
        own.map(|symbol| match symbol.data.clone() {
            StaticData::Block(tag, mutability, mut fields) => {
                fields.retain(|field| !matches!(field, ir::Simple::Symbol(_)));
                StaticData::Block(tag, mutability, fields)
            }
            data => data,
        })
        .collect()
    };
    let units = read_units(&fs::read(workspace.path("app.cmo"))?, Detail::Source)?;
    let unit = &units[0].program;
    assert_eq!(constants(unit), constants(&lift(&workspace, Detail::Bare)?));
    assert!(constants(unit).contains(&StaticData::Boxed(ir::Number::Float, (-12.0_f64).to_bits())));
    let global = |name: &str| {
        unit.symbols
            .values()
            .find(|symbol| symbol.name == name.into())
    };
    assert_eq!(global("App").map(|symbol| symbol.exported), Some(true));
    assert_eq!(
        global("Stdlib").map(|symbol| &symbol.data),
        Some(&StaticData::ImportedGlobal)
    );
    function(unit, "App.fail");
    Ok(())
}

fn standard_libraries_verify() -> Verdict {
    let library = &ocaml().ok_or("no OCaml")?.library;
    let units = read_units(&fs::read(library.join("stdlib.cma"))?, Detail::Source)?;
    units
        .iter()
        .try_for_each(|unit| ir::verify(&unit.program))?;
    let list = units
        .iter()
        .find(|unit| unit.name == "Stdlib__List".into())
        .ok_or("no List")?;
    assert_eq!(
        function(&list.program, "Stdlib__List.fold_left")
            .arguments()
            .len(),
        3
    );
    Ok(())
}

fn packed_unit() -> Verdict {
    let workspace = Workspace::new()?;
    fs::write(workspace.path("a.ml"), "let greet name = \"hello \" ^ name")?;
    fs::write(
        workspace.path("b.ml"),
        "let () = print_endline (A.greet \"pack\")",
    )?;
    workspace.ocamlc(["-for-pack", "Both", "-c", "a.ml", "b.ml"])?;
    workspace.ocamlc(["-pack", "a.cmo", "b.cmo", "-o", "both.cmo"])?;
    let units = read_units(&fs::read(workspace.path("both.cmo"))?, Detail::Source)?;
    ir::verify(&units[0].program)?;
    assert_eq!(units[0].program.units.len(), 3);
    workspace.ocamlc(["both.cmo", "-o", "app.bc"])?;
    workspace.compare(&[], &[])
}

/// Builds a program that is too large for the compiler's usual stack.
fn prints(source: &str, expected: &str) -> Verdict {
    let workspace = Workspace::new()?;
    fs::write(workspace.path("app.ml"), source)?;
    let compile = "ulimit -s unlimited; OCAMLRUNPARAM=l=1G,s=32M ocamlc -w -a app.ml -o app.bc";
    succeed(workspace.command("sh").args(["-c", compile]))?;
    workspace.build(None::<&str>)?;
    assert_eq!(succeed(&mut workspace.command("./app"))?.text(), expected);
    Ok(())
}

/// The compiler takes minutes over such a literal, so the list replaces a short one in DATA.
fn long_list_constant() -> Verdict {
    let workspace =
        Workspace::with_program("let () = print_int (List.fold_left ( + ) 0 [ 31; 41; 59 ])")?;
    const CONS: u8 = 0xA0;
    let (short, length) = ([CONS, 0x40 + 31, CONS, 0x40 + 41, CONS, 0x40 + 59], 500_000);
    let mut bytes = fs::read(workspace.path("app.bc"))?;
    let find =
        |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).rposition(|window| window == part);
    let list = find(&bytes, &short).ok_or("no list")?;
    let header = find(&bytes[..list], &[0x84, 0x95, 0xA6, 0xBE]).ok_or("no header")?;
    let entry = find(&bytes, b"DATA").ok_or("no section")?;
    for field in [header + 4, entry + 4] {
        let size = u32::from_be_bytes(bytes[field..field + 4].try_into()?) + 2 * length;
        bytes[field..field + 4].copy_from_slice(&size.to_be_bytes());
    }
    bytes.splice(list..list, [CONS, 0x41].repeat(length as usize));
    fs::write(workspace.path("app.bc"), bytes)?;
    workspace.build(None::<&str>)?;
    assert_eq!(succeed(&mut workspace.command("./app"))?.text(), "500131");
    Ok(())
}

fn many_branches() -> Verdict {
    let mut source = "let count n = let total = ref 0 in\n".to_owned();
    for limit in 0..50_000 {
        writeln!(source, "if n > {limit} then incr total;")?;
    }
    source.push_str("!total\nlet () = print_int (count (20_000 * Array.length Sys.argv))");
    prints(&source, "20000")
}
