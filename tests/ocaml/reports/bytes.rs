//! `--bytes`: sizes in the built executable.

use libtest_mimic::Trial;
use object::{Object, ObjectSection, SectionKind};
use serde_json::Value;

use super::{Case, assert_has, list};
use crate::support::{Verdict, Workspace, ocaml_test};
use crate::trials;

pub(super) fn trials() -> Vec<Trial> {
    trials![ocaml_test: add_up_to_the_sections, go_to_the_function_that_was_written]
}

fn sum(entries: &Value, key: &str) -> u64 {
    list(entries).iter().filter_map(|it| it[key].as_u64()).sum()
}

fn add_up_to_the_sections() -> Verdict {
    let case = Case::new("shop.ml")?;
    for flags in [&[][..], &["--strip"]] {
        let report = case.json(&[&["retained", "--bytes", "--top", "9999"], flags].concat())?;
        case.text(&[&["build", "-o", "shop"], flags].concat())?;
        case.text(&[&["build", "--emit", "obj", "-o", "shop.o"], flags].concat())?;
        for (file, level) in [("shop", "libraries"), ("shop.o", "units")] {
            let bytes = std::fs::read(case.workspace.path(file))?;
            let file = object::File::parse(&*bytes)?;
            let is_loaded = |it: &object::Section| {
                it.address() > 0
                    || matches!(
                        it.kind(),
                        SectionKind::Text | SectionKind::Data | SectionKind::ReadOnlyData
                    )
                    || it.name() == Ok(".eh_frame")
            };
            let size: u64 = file
                .sections()
                .filter(is_loaded)
                .filter_map(|it| Some(it.file_range()?.1))
                .sum();
            let found = sum(&report[level], "code") + sum(&report[level], "data");
            assert_eq!(found, sum(&report[level], "size"));
            // The object also has the stubs that all code shares.
            let slack = if level == "units" { 4000 } else { size / 100 };
            assert!(found.abs_diff(size) < slack, "{level}: {found} of {size}");
        }
    }
    Ok(())
}

fn go_to_the_function_that_was_written() -> Verdict {
    let source = |length| {
        let text = "x".repeat(length);
        format!(
            "let greet n = print_string \"{text}\"; n * n\nlet () = print_int (greet (Array.length Sys.argv))"
        )
    };
    let case = Case {
        workspace: Workspace::with_program(&source(8))?,
        input: "app.bc".into(),
    };
    case.write("new.ml", &source(4008))?;
    std::fs::create_dir(case.workspace.path("new"))?;
    std::fs::rename(
        case.workspace.path("new.ml"),
        case.workspace.path("new/app.ml"),
    )?;
    case.workspace.ocamlc(["new/app.ml", "-o", "new.bc"])?;
    let diff = case.json(&["diff", "new.bc", "--bytes", "--strip"])?;
    assert_eq!(diff["measure"], "bytes");
    assert_eq!(
        (
            &diff["functions"][0]["name"],
            &diff["functions"][0]["change"]
        ),
        (&"App.greet".into(), &4000.into())
    );
    case.text(&["analyze", "--html", "page.html", "--bytes"])?;
    assert_has(&case.read("page.html")?, r#""measure":"bytes""#);
    Ok(())
}
