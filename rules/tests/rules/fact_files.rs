//! Reading and writing fact files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use tempfile::{TempDir, tempdir};
use windrow_rules::fact_files::{self, Names, Writer, escape};
use windrow_rules::{Graph, SolveOptions, solve};

use crate::random;

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempdir().unwrap();
    files
        .iter()
        .for_each(|(name, contents)| fs::write(folder.path().join(name), contents).unwrap());
    folder
}

fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .map(|entry| {
            (
                entry.file_name().into_string().unwrap(),
                fs::read(entry.path()).unwrap(),
            )
        })
        .collect()
}

fn dump(graph: &Graph, names: &Names) -> TempDir {
    let out = tempdir().unwrap();
    fact_files::write_facts(out.path(), graph, names).unwrap();
    fact_files::write_solution(out.path(), &solve(graph, SolveOptions::default()), names).unwrap();
    out
}

fn solved(input: &TempDir) -> BTreeMap<String, Vec<u8>> {
    let (graph, names) = fact_files::read(input.path()).unwrap();
    contents(dump(&graph, &names).path())
}

#[test]
fn names_come_back_as_they_were_read() {
    let files = solved(&folder(&[
        ("alias.facts", b"z \"q\"\ta\\t\xff\n"),
        ("constructor.facts", b"a\\t\xff\tfield 0\tv\n"),
        ("accessor.facts", b"out\tfield 0\tz \"q\""),
        ("any_usage.facts", b"out\nout\n"),
    ]));
    assert_eq!(files["any_usage.csv"], b"out\nv\n");
    assert_eq!(
        files["sources.csv"],
        b"a\\t\xff\ta\\t\xff\nz \"q\"\ta\\t\xff\n"
    );
    assert_eq!(files["any_source.csv"], b"");
    assert_eq!(files.len(), 16 + 7 + 1);
}

#[test]
fn crlf_a_bom_and_blank_lines_change_nothing() {
    let clean = folder(&[
        ("alias.facts", b"a\tb\nb\tc\n"),
        ("any_usage.facts", b"a\n"),
    ]);
    let saved = folder(&[
        ("alias.facts", b"\xef\xbb\xbfa\tb\r\n\r\n \t\nb\tc\r\n"),
        ("any_usage.facts", b"\na\r"),
    ]);
    assert_eq!(solved(&saved), solved(&clean));
}

#[test]
fn dumped_facts_solve_to_the_dumped_solution() {
    let awkward: [&[u8]; 11] = [
        b"",
        b" ",
        b"\t",
        b"\\t",
        b"\n",
        b"a\r",
        b"\xff",
        b"\\xff",
        "\u{feff}é".as_bytes(),
        b"\\&",
        b"</script>\"'",
    ];
    let name = |id: usize| {
        awkward
            .get(id)
            .map_or_else(|| id.to_string().into_bytes(), |name| name.to_vec())
    };
    for seed in 0..10 {
        let graph = random::branching(seed, 40);
        let names = Names::new(
            &graph,
            |it| name(it.index()),
            |it| name(it.index()),
            |it| name(it.index()),
        )
        .unwrap();
        let out = dump(&graph, &names);
        assert_eq!(solved(&out), contents(out.path()));
        assert!(
            contents(out.path())
                .values()
                .all(|bytes| str::from_utf8(bytes).is_ok())
        );
    }
    assert_eq!(escape("é\0\n".as_bytes()), r"é\x00\n");
}

#[test]
fn errors_name_the_file_the_line_and_the_cause() {
    let error = |name, text: &[u8]| {
        let input = folder(&[(name, text)]);
        let message = fact_files::read(input.path()).unwrap_err().to_string();
        message
            .strip_prefix(input.path().join(name).to_str().unwrap())
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        error("use.facts", b"a\tb\n\na b\n"),
        ":3: expected 2 columns separated by tabs (to, from), found 1"
    );
    assert_eq!(
        error("accessor.facts", b"a\t\tb\n"),
        ":1: the column `field` is blank"
    );
    assert_eq!(
        error("windrow-facts.version", b"3\n"),
        ": fact files of version \"3\", but this Windrow reads versions 1 and 2"
    );
    let missing = tempdir().unwrap().path().join("absent");
    assert!(
        fact_files::read(&missing)
            .unwrap_err()
            .to_string()
            .starts_with(missing.to_str().unwrap())
    );
    let clash = Names::new(&Graph::with_nodes(2), |_| "x", |_| "", |_| "");
    assert_eq!(clash.unwrap_err().to_string(), "two ids are both named `x`");
}

#[test]
fn a_failed_batch_leaves_the_folder_alone() {
    let out = folder(&[("alias.facts", b"old\told\n")]);
    let before = contents(out.path());
    let graph = Graph::default();
    let mut writer = Writer::create(out.path()).unwrap();
    writer
        .facts(&graph, &Names::new(&graph, |_| "", |_| "", |_| "").unwrap())
        .unwrap();
    writer
        .file("extra.csv", |_| Err(std::io::ErrorKind::StorageFull.into()))
        .unwrap_err();
    drop(writer);
    assert_eq!(contents(out.path()), before);
}

#[test]
fn the_schema_declares_each_relation_as_the_specification_does() {
    let schema = fact_files::schema();
    let declarations: Vec<_> = schema
        .lines()
        .filter(|line| line.starts_with(".decl"))
        .collect();
    assert_eq!(declarations.len(), 21);
    assert!(
        declarations
            .iter()
            .all(|line| include_str!("../../core.dl").contains(line))
    );
    assert!(schema.contains(".input any_usage(filename=\"any_usage.csv\")"));
}
