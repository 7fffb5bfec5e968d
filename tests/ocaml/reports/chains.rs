//! `why`. Every step of a chain must be an instance of a rule, on tuples of the fact files.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;

use libtest_mimic::Trial;
use rayon::prelude::*;
use serde_json::Value;

use super::{Case, assert_has, list, string};
use crate::support::{Verdict, ocaml_test, repository};
use crate::trials;

pub(super) fn trials() -> Vec<Trial> {
    let mut all = trials![ocaml_test: steps_follow_from_the_facts, steps_follow_under_a_set_limit, read_as_sentences, names_are_found_or_suggested, escapes_are_ranked, holders_are_kept];
    all.extend(trials![Trial::test: steps_follow_in_wir, refusals_have_reasons]);
    all
}

type Tuple = Vec<String>;

/// A tuple of a rule: its relation, then variables.
fn atoms(text: &str) -> Vec<Tuple> {
    let words = |atom: &str| {
        atom.split(['(', ',', ' '])
            .filter(|word| !word.is_empty() && *word != ":-")
            .map(String::from)
            .collect()
    };
    text.split(')')
        .map(words)
        .filter(|atom: &Tuple| atom.len() > 1)
        .collect()
}

/// The rules of the specification, each as its head and then its body, without negated atoms.
fn rules() -> Verdict<Vec<Vec<Tuple>>> {
    let text = fs::read_to_string(repository("rules/core.dl"))?;
    let rules = text
        .lines()
        .filter(|line| line.contains(":-") && !line.starts_with("//"))
        .map(atoms);
    Ok(rules
        .map(|rule| {
            rule.into_iter()
                .filter(|atom| !atom[0].starts_with('!'))
                .collect()
        })
        .collect())
}

fn is_instance(rule: &[Tuple], tuples: &[Tuple]) -> bool {
    let mut values = HashMap::new();
    rule.len() == tuples.len()
        && rule.iter().zip(tuples).all(|(atom, tuple)| {
            let mut columns = atom[1..].iter().zip(&tuple[1..]);
            atom[0] == tuple[0]
                && columns.all(|(variable, value)| {
                    variable == "_" || *values.entry(variable).or_insert(value) == value
                })
        })
}

struct Facts {
    given: HashSet<Tuple>,
    solved: HashSet<Tuple>,
    rules: Vec<Vec<Tuple>>,
    limit: usize,
}

impl Facts {
    fn new(case: &Case, limit: usize) -> Verdict<Self> {
        case.text(&["facts", "-o", "facts", "--set-limit", &limit.to_string()])?;
        let (mut given, mut solved) = (HashSet::new(), HashSet::new());
        for entry in fs::read_dir(case.workspace.path("facts"))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let (relation, set) = match name.split_once('.') {
                Some((relation, "facts")) => (relation, &mut given),
                Some((relation, "csv")) => (relation, &mut solved),
                _ => continue,
            };
            let tuple = |line: &str| {
                [relation]
                    .into_iter()
                    .chain(line.split('\t'))
                    .map(String::from)
                    .collect()
            };
            set.extend(case.read(&format!("facts/{name}"))?.lines().map(tuple));
        }
        Ok(Self {
            given,
            solved,
            rules: rules()?,
            limit,
        })
    }

    fn has(&self, tuple: &[&str]) -> bool {
        let tuple: Tuple = tuple.iter().map(|&column| column.into()).collect();
        self.given.contains(&tuple) || self.solved.contains(&tuple)
    }

    fn given_with<'a>(
        &'a self,
        relation: &'a str,
        at: usize,
        value: &'a str,
    ) -> impl Iterator<Item = &'a Tuple> {
        self.given
            .iter()
            .filter(move |tuple| tuple[0] == relation && tuple[at] == value)
    }

    /// Where both ends are "any", the files no longer show whether they meet.
    fn meet(&self, allocation: &str, reader: &str) -> bool {
        self.has(&["sources", reader, allocation])
            || self.has(&["usages", allocation, reader])
            || (self.has(&["any_source", reader]) && self.has(&["any_usage", allocation]))
    }

    /// Derived aliases are not written out, so this derives one again.
    fn is_derived_alias(&self, to: &str, from: &str) -> bool {
        let by_guard = self
            .given_with("propagate", 2, to)
            .any(|edge| edge[3] == from && self.has(&["any_usage", &edge[1]]));
        let by_field = || {
            self.given_with("accessor", 1, to).any(|read| {
                self.given_with("constructor", 3, from)
                    .any(|built| built[2] == read[2] && self.meet(&built[1], &read[3]))
            })
        };
        let by_cofield = || {
            self.given_with("parameter", 3, to).any(|port| {
                self.given_with("argument", 1, from)
                    .any(|sent| sent[2] == port[2] && self.meet(&port[1], &sent[3]))
            })
        };
        let by_branch = || {
            self.given_with("branch", 1, from).any(|branch| {
                let mut admitted = self.given_with("admits", 1, &branch[4]);
                branch[2] == to
                    && (self.has(&["any_source", &branch[3]])
                        || admitted.any(|it| self.has(&["labels", &branch[3], &it[2]])))
            })
        };
        by_guard || by_field() || by_cofield() || by_branch()
    }

    fn holds(&self, tuple: &Tuple) -> bool {
        self.given.contains(tuple)
            || self.solved.contains(tuple)
            || (tuple[0] == "alias" && self.is_derived_alias(&tuple[1], &tuple[2]))
    }

    /// Checks a chain, and gives the names of its rules.
    fn check(&self, steps: &[&Value]) -> Vec<String> {
        let tuple = |value: &Value| -> Tuple {
            list(value)
                .iter()
                .map(|column| string(column).into())
                .collect()
        };
        let mut last = None;
        for step in steps {
            let (conclusion, premises) = (
                tuple(&step["conclusion"]),
                list(&step["premises"])
                    .iter()
                    .map(tuple)
                    .collect::<Vec<_>>(),
            );
            assert!(self.solved.contains(&conclusion), "{step}");
            match (string(&step["rule"]), last) {
                ("Given", None) => assert!(self.given.contains(&conclusion), "{step}"),
                ("TooManySources" | "TooManyUsages", None) => {
                    let set = if conclusion[0] == "any_source" {
                        "reached_by"
                    } else {
                        "reaches"
                    };
                    let members = premises
                        .iter()
                        .filter(|it| it[0] == set && it[1] == conclusion[1]);
                    assert!(members.collect::<HashSet<_>>().len() > self.limit, "{step}");
                }
                (_, last) => {
                    assert_eq!(
                        premises.first(),
                        last.as_ref(),
                        "{step} does not rest on the step before"
                    );
                    assert!(premises.iter().all(|premise| self.holds(premise)), "{step}");
                    let whole = [vec![conclusion.clone()], premises].concat();
                    assert!(
                        self.rules.iter().any(|rule| is_instance(rule, &whole)),
                        "{step} follows no rule"
                    );
                }
            }
            last = Some(conclusion);
        }
        steps
            .iter()
            .map(|step| string(&step["rule"]).into())
            .collect()
    }
}

/// Checks the chains of the nodes that `condition` picks, and gives the rules that they use.
fn check_chains(case: &Case, limit: usize, condition: &str) -> Verdict<BTreeSet<String>> {
    let facts = Facts::new(case, limit)?;
    let nodes = case.json(&["query", &format!("SELECT name FROM node WHERE {condition}")])?;
    let copies = case.read("facts/copy.tsv")?;
    let check = |row: &Value| -> Verdict<Vec<String>> {
        let name = string(&row[0]);
        let report = case.json(&["why", name, "--steps", "--set-limit", &limit.to_string()])?;
        let answer = &report["answers"][0];
        assert_eq!(answer["name"], name);
        assert_eq!(
            answer["sections"][0]["verdict"] != "dead",
            (copies
                .lines()
                .filter_map(|line| line.strip_suffix(name)?.strip_suffix('\t'))
                .chain([name]))
            .any(|node| facts.has(&["has_usage", node])),
            "{name}"
        );
        let mut rules = Vec::new();
        for (index, section) in list(&answer["sections"]).iter().enumerate() {
            let steps: Vec<_> = list(&section["lines"])
                .iter()
                .flat_map(|line| list(&line["steps"]))
                .collect();
            if index == 0 && section["verdict"] != "dead" {
                let explained = steps
                    .last()
                    .map_or("nothing", |step| string(&step["conclusion"][1]));
                let mut copies = copies
                    .lines()
                    .filter_map(|line| line.strip_prefix(explained)?.strip_prefix('\t'));
                assert!(
                    copies.next().unwrap_or(explained).starts_with(name),
                    "the chain of {name} explains {explained}"
                );
            }
            rules.extend(facts.check(&steps));
        }
        Ok(rules)
    };
    let rules: Verdict<Vec<_>> = list(&nodes["rows"]).par_iter().map(check).collect();
    Ok(rules?.into_iter().flatten().collect())
}

const VISIBLE: &str =
    "kind IN ('function', 'parameter', 'block', 'field', 'slot', 'closure', 'result')";

fn steps_follow_from_the_facts() -> Verdict {
    let rules = check_chains(
        &Case::new("shop.ml")?,
        256,
        &format!("unit = 'Shop' AND {VISIBLE}"),
    )?;
    for rule in [
        "Given",
        "EscapesByUse",
        "EscapesByAlias",
        "EscapesAsField",
        "UnknownAsParameter",
        "UsedByField",
        "UsedByNeed",
    ] {
        assert!(rules.contains(rule), "no chain uses {rule}");
    }
    Ok(())
}

fn steps_follow_under_a_set_limit() -> Verdict {
    let rules = check_chains(
        &Case::new("shop.ml")?,
        1,
        "unit = 'Shop' AND kind IN ('function', 'parameter', 'block')",
    )?;
    assert!(
        rules.iter().any(|rule| rule.starts_with("TooMany")),
        "{rules:?}"
    );
    Ok(())
}

fn steps_follow_in_wir() -> Verdict {
    for fixture in [
        "boxed.wir",
        "names.wir",
        "sizes.wir",
        "../wir/currying.wir",
        "../wir/exceptions.wir",
        "../wir/methods.wir",
    ] {
        assert!(check_chains(&Case::new(fixture)?, 256, "true")?.len() > 2);
    }
    Ok(())
}

/// The text of an answer, without the padding of its columns.
fn answer(case: &Case, name: &str) -> Verdict<String> {
    Ok(case
        .text(&["why", name])?
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" "))
}

fn read_as_sentences() -> Verdict {
    let case = Case::new("shop.ml")?;
    for (name, sentence) in [
        (
            "log",
            "It is live: the top level of `Shop` runs shop.ml:36 the top level of `Shop` calls `Stdlib.Sys.set_signal`",
        ),
        (
            "log",
            "so unknown code can call `Shop.on_signal` shop.ml:24 `Shop.on_signal` calls `Shop.log`",
        ),
        (
            "on_signal",
            "to the C function `caml_install_signal_handler`, where it escapes",
        ),
        (
            "on_signal",
            "Its calling convention is fixed, because it escapes.",
        ),
        (
            "double",
            "It is dead: shop.ml:14 `Shop.discount` uses it, but is dead",
        ),
        ("total:verbose", "It is never used"),
        ("divide", "1 parameter dropped, 1 result unboxed"),
        (
            "make:item",
            "because it is written to: shop.ml:31 `Shop.view` writes field 3",
        ),
        (
            "Stdlib.Sys",
            "shop.ml:36 the top level of `Shop` calls `Stdlib.Sys.set_signal`",
        ),
    ] {
        assert_has(&answer(&case, name)?, sentence);
    }
    Ok(())
}

fn names_are_found_or_suggested() -> Verdict {
    let case = Case::new("shop.ml")?;
    for (typed, meant) in [
        ("discount", "Shop.discount"),
        ("Stdlib__Sys.set_signal", "Stdlib.Sys.set_signal"),
        ("shop.ml:14", "Shop.discount"),
        ("shop.ml:6", "Shop.make:item"),
        ("Shop.tea", "Shop:tea"),
        ("Shop.make:item.2", "Shop.make:item.2"),
    ] {
        assert_eq!(case.json(&["why", typed])?["answers"][0]["name"], meant);
    }
    for (typed, message) in [
        ("dicsount", "did you mean one of these?\n  Shop.discount"),
        ("Store.discount", "\n  Shop.discount"),
        ("total:verbsoe", "\n  Shop.total:verbose"),
        ("", "is named ``"),
        (
            "shop.ml:999",
            "no function or allocation starts at shop.ml:999",
        ),
    ] {
        assert_has(&case.failure(&["why", typed])?.stderr, message);
    }
    let ambiguous = Case::new("sizes.wir")?.failure(&["why", "(fun)"])?.stderr;
    assert_has(
        &ambiguous,
        "choose one of these:\n  Main.parse.(fun)\n  View.Render.render.(fun)",
    );
    Ok(())
}

fn escapes_are_ranked() -> Verdict {
    let report = Case::new("shop.ml")?.json(&["why", "--escapes"])?;
    let escapes = list(&report["escapes"]);
    assert!(escapes.is_sorted_by(|a, b| a["size"].as_u64() >= b["size"].as_u64()));
    let ours = escapes
        .iter()
        .find(|escape| escape["functions"][0] == "Shop.on_signal")
        .ok_or("the handler is not ranked")?;
    assert_eq!(
        list(&ours["functions"])[..3],
        ["Shop.on_signal", "Shop.log", "Stdlib.prerr_endline"]
    );
    assert_has(
        string(&ours["lines"][0]["text"]),
        "`caml_install_signal_handler`",
    );
    Ok(())
}

fn refusals_have_reasons() -> Verdict {
    let case = Case::new("boxed.wir")?;
    for (name, reason) in [
        ("unboxed", "It is unboxed into 1 variable."),
        ("escapes", "to the C function `give_away`, where it escapes"),
        (
            "written",
            "it is written to: the top level of `Main` writes field 0",
        ),
        (
            "shared",
            "stays boxed: parameter `pair` of `first_too` can also be the block `written`",
        ),
        ("indexed", "the top level of `Main` reads it by index"),
        (
            "mixed",
            "other kinds of value: parameter `shape` of `either` can also be the block `other`",
        ),
        ("held", "holds one word: it can be the global `kept`"),
        (
            "indirect",
            "called indirectly: a call in `choose` can run it",
        ),
        (
            "fixed",
            "calling convention is fixed: it can be parameter `pair` of `left`",
        ),
        ("large", "too many of its fields are used."),
    ] {
        assert_has(&answer(&case, &format!("Main:{name}"))?, reason);
    }
    Ok(())
}

fn holders_are_kept() -> Verdict {
    let case = Case::new("owner.ml")?;
    let findings = case.text(&["analyze", "--list", "--no-stdlib"])?;
    assert_has(&findings, "unread-field Owner.make:%block#2.2");
    assert!(!findings.contains("%block#2.1"), "{findings}");
    assert_has(
        &case.text(&["why", "Owner.make:%block#2.1"])?,
        "kept because it holds a value that a finaliser watches",
    );
    Ok(())
}
