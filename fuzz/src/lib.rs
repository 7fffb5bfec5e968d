//! One function for each parser. What a parser accepts goes on through the passes behind it.

use std::fs;
use std::sync::LazyLock;

use windrow::analysis::{JointSolution, UnitGraph, World};
use windrow::bytecode::{Detail, read_executable, read_units};
use windrow::ir::{self, Program};
use windrow::rules::{self, Graph, Solution, fact_files, saved};
use windrow::toolchain::Toolchain;
use windrow::{Input, Pass, codegen};

static TOOLCHAIN: LazyLock<Toolchain> = LazyLock::new(|| {
    Toolchain::find("ocamlopt".as_ref(), &Input::Text(Program::default())).expect("an ocamlopt")
});

fn compile(mut program: Program) {
    ir::verify(&program).expect("a reader gives a valid program");
    for pass in Pass::ALL {
        pass.run(&mut program, Default::default(), &mut ());
        if let Err(errors) = ir::verify(&program) {
            panic!("after {pass:?}: {errors}");
        }
    }
    // A program may be refused here too, as one with an import is.
    let _ = codegen::compile(&program, TOOLCHAIN.runtime(), &Default::default());
}

pub fn executable(bytes: &[u8]) {
    if let Ok(executable) = read_executable(bytes, Detail::Source) {
        compile(executable.program);
    }
}

/// Spends every mutation on the constants of a program that only stops.
pub fn marshal(bytes: &[u8]) {
    const STOP: &[u8] = &[143, 0, 0, 0];
    const NO_NAMES: &[u8] = b"\x84\x95\xA6\xBE\0\0\0\x03\0\0\0\x01\0\0\0\x03\0\0\0\x03\xA0\x40\x40";
    let sections = [
        (b"CODE", STOP),
        (b"PRIM", &[]),
        (b"SYMB", NO_NAMES),
        (b"DATA", bytes),
    ];
    let mut file = sections.map(|section| section.1).concat();
    for (name, contents) in sections {
        file.extend(name);
        file.extend((contents.len() as u32).to_be_bytes());
    }
    file.extend(b"\0\0\0\x04Caml1999X035");
    executable(&file);
}

pub fn units(bytes: &[u8]) {
    for unit in read_units(bytes, Detail::Source).into_iter().flatten() {
        join(&[&UnitGraph::of(&unit.program)]);
        compile(unit.program);
    }
}

pub fn wir(bytes: &[u8]) {
    if let Ok(program) = ir::parse_verified(&String::from_utf8_lossy(bytes)) {
        ir::parse_verified(&ir::print(&program)).expect("printed text reads back");
        let options = ir::RunOptions {
            fuel: Some(1000),
            ..Default::default()
        };
        let _ = ir::run(&program, &mut std::io::sink(), options);
        compile(program);
    }
}

/// The input is the contents of each relation's file in turn, with a NUL between them.
pub fn facts(bytes: &[u8]) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let relations = [
        "alias",
        "use",
        "constructor",
        "accessor",
        "argument",
        "parameter",
        "propagate",
        "any_usage",
        "any_source",
    ];
    for (relation, text) in relations.iter().zip(bytes.split(|&byte| byte == 0)) {
        fs::write(folder.path().join(format!("{relation}.facts")), text)
            .expect("a writable folder");
    }
    if let Ok((graph, _)) = fact_files::read(folder.path()) {
        rules::solve(&graph, Default::default());
    }
}

/// The input is a payload. It gets the length and checksum that would otherwise stop it.
pub fn saved(payload: &[u8]) {
    fn load<T: saved::Saved>(payload: &[u8]) -> Option<T> {
        let length = (payload.len() as u64).to_le_bytes();
        let checksum = crc32fast::hash(payload).to_le_bytes();
        let kind = [&[T::KIND.len() as u8], T::KIND.as_bytes()].concat();
        let file = [
            saved::MAGIC,
            &kind[..],
            &T::VERSION.to_le_bytes(),
            &length,
            &checksum,
            payload,
        ];
        saved::from_bytes(&file.concat()).ok()
    }
    if let Some(graph) = load::<Graph>(payload) {
        rules::solve(&graph, Default::default());
    }
    if let Some(unit) = load::<UnitGraph>(payload) {
        join(&[&unit]);
    }
    load::<Solution>(payload);
    load::<JointSolution>(payload);
}

fn join(units: &[&UnitGraph]) {
    let _ = JointSolution::solve(units, World::Open, &[], Default::default());
}

/// Rules that are accepted are run too, within small limits.
pub fn datalog(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    // An include would read this machine's files, and a range may take long without making anything.
    if text.contains("include") || text.contains("range") {
        return;
    }
    match windrow_datalog::Rules::parse("fuzz.dl", &text, "") {
        Err(error) => _ = error.to_string(),
        Ok(rules) => {
            let mut options = windrow_datalog::Options::default();
            (options.threads, options.max_tuples, options.max_rounds, options.max_memory) = (std::num::NonZeroUsize::MIN, 200, 12, 700);
            _ = windrow_datalog::Facts::new(&rules).solve(&options);
        }
    }
}
