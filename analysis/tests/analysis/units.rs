//! Units alone, and joined.

use windrow_analysis::{JoinError, JointSolution, UnitGraph, World};
use windrow_rules::{SolveOptions, saved};

use crate::{Solved, parse};

const LIBRARY: &str = "unit Library
    export @Library = global
    export function_slot holder
    export value_slot public
    fn used(x) { return x }
    fn unused(x) { return x }
    fn in_public_slot(x) { return x }
    fn in_private_slot(x) { return x }
    init {
      let used = closures[used]()
      let unused = closures[unused]()
      let a = closures[in_public_slot]()
      let b = closures[in_private_slot]()
      let holder = closures[holder = _; public, private](a, b)
      let module = block[0, immutable](used, unused, holder)
      global_init[@Library](module)
      return
    }";

const MAIN: &str = "unit Main
    static @Library = import
    value_slot own
    import value_slot public
    import function_slot holder
    init {
      let library = global_load[@Library]()
      let used = load[0](library)
      apply used(0)
      let holder = load[2](library)
      let f = captured[holder, public](holder)
      apply f(0)
      return
    }";

fn join(units: &[&str], world: World, roots: &[&str]) -> Result<JointSolution, JoinError> {
    let stored = |text: &&str| saved::to_bytes(&UnitGraph::of(&parse(text)));
    let graphs: Vec<UnitGraph> = units
        .iter()
        .map(|unit| saved::from_bytes(&stored(unit)).unwrap())
        .collect();
    let roots: Vec<_> = roots.iter().map(|&root| root.into()).collect();
    JointSolution::solve(
        &graphs.iter().collect::<Vec<_>>(),
        world,
        &roots,
        SolveOptions::default(),
    )
}

#[test]
fn alone_a_unit_keeps_its_exports_and_exported_slots() {
    assert_eq!(Solved::new(parse(LIBRARY)).dead(), ["in_private_slot"]);
    assert_eq!(Solved::new(parse(MAIN)).sources("f"), None);
}

#[test]
fn joined_units_keep_what_the_world_can_use() {
    let live = |world, roots| {
        join(&[LIBRARY, MAIN], world, roots).unwrap().units()[0]
            .live_functions()
            .to_vec()
    };
    assert_eq!(live(World::Closed, &[]), [true, false, true, false]);
    assert_eq!(live(World::Open, &[]), [true, true, true, false]);
    assert_eq!(live(World::Closed, &["Library"]), [true, true, true, false]);
    assert_eq!(
        live(World::Closed, &["in_private_slot"]),
        [true, false, true, true]
    );
}

#[test]
fn joining_reports_names_that_do_not_resolve() {
    let error = |units, roots| join(units, World::Closed, roots).unwrap_err().to_string();
    assert_eq!(
        error(&[MAIN], &[]),
        "Main imports Library, which no unit exports"
    );
    assert_eq!(
        error(&[LIBRARY, LIBRARY], &[]),
        "Library and Library both export Library"
    );
    assert_eq!(
        error(&[LIBRARY], &["nothing"]),
        "the root nothing names no export and no function"
    );
    assert!(join(&[MAIN], World::Open, &[]).is_ok());
}

#[test]
fn a_solution_serves_only_the_units_that_were_solved() {
    let solution = join(&[LIBRARY, MAIN], World::Closed, &[]).unwrap();
    let program = parse(LIBRARY);
    let analysis = solution.analysis(&program).unwrap();
    assert_eq!(
        Solved { program, analysis }.dead(),
        ["unused", "in_private_slot"]
    );
    let edited = parse(&LIBRARY.replace("(used, unused,", "(unused, used,"));
    assert_eq!(
        solution.analysis(&edited).unwrap_err(),
        JoinError::Stale("Library".into())
    );
}

#[test]
fn a_forged_graph_is_refused_or_solved() {
    let bytes = saved::to_bytes(&UnitGraph::of(&parse(&format!(
        "{LIBRARY}\n{}",
        MAIN.replace("static @Library = import", "")
            .replace("import", "//")
    ))));
    let payload = saved::MAGIC.len() + 1 + "unit graph".len() + 16;
    for (place, byte) in
        (payload..bytes.len()).flat_map(|place| [0, 1, 9, 250].map(|byte| (place, byte)))
    {
        let mut forged = bytes.clone();
        forged[place] = byte;
        let checksum = crc32fast::hash(&forged[payload..]).to_le_bytes();
        forged[payload - 4..payload].copy_from_slice(&checksum);
        if let Ok(graph) = saved::from_bytes::<UnitGraph>(&forged) {
            let solution =
                JointSolution::solve(&[&graph], World::Open, &[], SolveOptions::default());
            assert_eq!(solution.unwrap().units().len(), 1);
        }
    }
}
