//! `core.dl`, run as it stands, beside the engines.

use std::collections::BTreeSet;
use std::fs;

use windrow_datalog::{Facts, Options, Rules};
use windrow_rules::fact_files::{self, Names};
use windrow_rules::{SolveOptions, solve};

#[test]
fn the_specification_gives_the_engines_answer() -> Result<(), Box<dyn std::error::Error>> {
    let rules = Rules::parse("core.dl", include_str!("../../core.dl"), "")?;
    let mut tuples = 0;
    for seed in 0..150 {
        let (graph, folder) = (crate::random::branching(seed, 60), tempfile::tempdir()?);
        let names = Names::new(
            &graph,
            |it| it.index().to_string(),
            |it| it.index().to_string(),
            |it| it.index().to_string(),
        )?;
        fact_files::write_facts(folder.path(), &graph, &names)?;
        fact_files::write_solution(
            folder.path(),
            &solve(
                &graph,
                SolveOptions {
                    set_limit: 0,
                    ..Default::default()
                },
            ),
            &names,
        )?;
        let (mut facts, mut options) = (Facts::new(&rules), Options::default());
        rules
            .relations()
            .try_for_each(|it| facts.read(&it.name, folder.path()))?;
        options.threads = (1 + seed as usize % 2).try_into()?;
        let answer = facts.solve(&options)?;
        for relation in rules.relations().filter(|it| !it.outputs.is_empty()) {
            let rows = answer.rows(&relation.name)?;
            let found: BTreeSet<_> = rows
                .iter()
                .map(|row| row.map(|it| it.to_string()).collect::<Vec<_>>().join("\t"))
                .collect();
            let expected = fs::read_to_string(folder.path().join(&relation.outputs[0].name))?;
            assert_eq!(
                found,
                expected.lines().map(String::from).collect(),
                "{}, seed {seed}",
                relation.name
            );
            tuples += found.len();
        }
    }
    assert!(tuples > 10_000);
    Ok(())
}
