//! `retained` and `diff`.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::{Case, assert_has, column, list, string};
use crate::support::{Verdict, ocaml_test};
use crate::trials;

pub(super) fn trials() -> Vec<Trial> {
    let mut all = trials![Trial::test: retained_is_what_goes, diff_sorts_by_change];
    all.extend(trials![ocaml_test: ranking_never_overstates]);
    all
}

fn retained_is_what_goes() -> Verdict {
    let case = Case::new("sizes.wir")?;
    let render = case.json(&["retained", "render"])?;
    assert_eq!(
        column(&render["functions"], "name"),
        [
            "View.Render.layout",
            "View.Render.render",
            "View.Render.render.(fun)"
        ]
    );
    // Both callbacks go with the one function that calls them.
    for (name, retained) in [
        ("render", 6),
        ("common", 2),
        ("each", 8),
        ("View", 7),
        ("Text.Common", 9),
    ] {
        assert_eq!(
            case.json(&["retained", name])?["retained"],
            retained,
            "{name}"
        );
    }
    let first = &case.json(&["retained"])?["functions"][0];
    assert_eq!(
        *first,
        json!({ "name": "View.Render.render", "size": 2, "retained": 6 })
    );
    assert_has(
        &case.failure(&["retained", "layout:a"])?.stderr,
        "has no code",
    );
    Ok(())
}

fn ranking_never_overstates() -> Verdict {
    let case = Case::new("shop.ml")?;
    let ranking = case.json(&["retained", "--top", "15"])?;
    assert_eq!(list(&ranking["functions"]).len(), 15);
    for entry in ["libraries", "units", "functions"]
        .iter()
        .flat_map(|level| list(&ranking[level]))
    {
        let exact = case.json(&["retained", string(&entry["name"])])?;
        assert!(
            entry["size"].as_u64() <= entry["retained"].as_u64(),
            "{entry}"
        );
        assert!(
            entry["retained"].as_u64() <= exact["retained"].as_u64(),
            "{entry}"
        );
    }
    assert_has(&case.text(&["retained", "discount"])?, "is dead already");
    Ok(())
}

fn diff_sorts_by_change() -> Verdict {
    let case = Case::new("sizes.wir")?;
    let old = case.read("sizes.wir")?;
    let new = old.replace("call View__Render.render()", "call extra()")
        + "fn extra() {\n poll()\n poll()\n poll()\n poll()\n return 0 }";
    case.write("new.wir", &new)?;
    let diff = case.json(&["diff", "new.wir"])?;
    let row = |it: &Value| {
        format!(
            "{} {} {}",
            it["change"],
            string(&it["name"]),
            string(&it["status"])
        )
    };
    let rows: Vec<_> = list(&diff["functions"]).iter().map(row).collect();
    assert_eq!(
        rows,
        [
            "5 extra added",
            "-3 View.Render.layout now dead",
            "-3 View.Render.render now dead"
        ]
    );
    assert_eq!(column(&diff["libraries"], "name"), ["View", "(executable)"]);
    assert_has(
        &case.text(&["diff", "new.wir"])?,
        "from 17 to 16 operations (-1)",
    );
    assert_has(
        &case.text(&["diff", "sizes.wir"])?,
        "No live function has changed",
    );
    Ok(())
}
