//! What only arms, identities, methods and context show to be dead, and the reasons given.

use libtest_mimic::Trial;

use super::{Case, assert_has, column};
use crate::support::{Verdict, ocaml_test, succeed};
use crate::trials;

pub(super) fn trials() -> Vec<Trial> {
    trials![ocaml_test: each_shape_is_dead, dead_code_names_its_test, chains_match_calls, unrelated_tables_add_no_barrier, runs_enter_only_live_code]
}

const SHAPES: &str = "../absent/plainly_dead.ml";

fn each_shape_is_dead() -> Verdict {
    let case = Case::new(SHAPES)?;
    let report = case.json(&["analyze", "--list", "--no-stdlib"])?;
    let (source, found) = (
        case.read("plainly_dead.ml")?,
        column(&report["findings"], "name"),
    );
    let dead: Vec<_> = source
        .lines()
        .filter_map(|line| line.strip_prefix("let dead")?.split(' ').next())
        .collect();
    assert_eq!(dead.len(), 12);
    for name in dead {
        assert!(
            found.contains(&&*format!("Plainly_dead.dead{name}")),
            "dead{name} is not in {found:?}"
        );
    }
    Ok(())
}

fn dead_code_names_its_test() -> Verdict {
    let case = Case::new(SHAPES)?;
    for (name, reason) in [
        (
            "dead_behind_flag",
            "`Plainly_dead.log` uses it, but behind a test of",
        ),
        ("dead_behind_flag", "but all that reaches it is 0"),
        (
            "dead_for_ring",
            "for a block with tag 1, but all that reaches it is 0, or a block with tag 0",
        ),
        ("dead_in_handler", "which is never raised"),
        ("parent#unsent", "no live code sends its name"),
        ("dead_if_partly_applied", "never to all of its arguments"),
    ] {
        assert_has(&case.text(&["why", name])?, reason);
    }
    Ok(())
}

fn chains_match_calls() -> Verdict {
    let case = Case::new("sharing.ml")?;
    let far = case.text(&["why", "Sharing.far"])?;
    assert_has(&far, "`Sharing.outer` calls `Sharing.inner`");
    assert!(
        !far.contains("Sharing.first") && !far.contains("no chain"),
        "{far}"
    );
    assert_has(
        &case.text(&["why", "Sharing.stray"])?,
        "`Sharing.drops` passes `Sharing.stray` to code that returns it to `Sharing.runs`",
    );
    Ok(())
}

fn unrelated_tables_add_no_barrier() -> Verdict {
    let text = Case::new("two_tables.ml")?.text(&["opt"])?;
    let stores: Vec<_> = text
        .lines()
        .filter(|line| line.contains("array_store") && line.contains("(numbers"))
        .collect();
    assert!(
        !stores.is_empty() && stores.iter().all(|line| line.contains("[immediate]")),
        "{stores:?}"
    );
    Ok(())
}

fn runs_enter_only_live_code() -> Verdict {
    let case = Case::new("../ocaml/arms_that_run.ml")?;
    case.text(&["build", "-o", "app", "--no-reaper", "--instrument"])?;
    succeed(&mut case.workspace.command("./app"))?;
    let counts: Vec<usize> = case
        .text(&["precision", "app.profile"])?
        .split_whitespace()
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    assert!(
        counts
            .chunks(2)
            .all(|pair| pair[0] >= pair[1] && pair[1] > 50),
        "{counts:?}"
    );
    case.workspace.scramble_profile(0)?;
    assert_has(
        &case.failure(&["precision", "app.profile"])?.stderr,
        "calls dead what the run entered",
    );
    Ok(())
}
