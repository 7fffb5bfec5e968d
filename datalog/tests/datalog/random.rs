//! Random rules, beside an evaluator that tries every value of every variable.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;

use crate::{options, rows, solve};

const VALUES: i32 = 5;
const VARIABLES: usize = 4;
const RELATIONS: usize = 7;

type Database = Vec<BTreeSet<Vec<i32>>>;

#[derive(Clone, Copy)]
enum Term {
    Any,
    Constant(i32),
    Variable(usize),
    /// The sum of two variables, modulo `VALUES`.
    Sum(usize, usize),
}

struct Atom(usize, Vec<Term>);

enum Literal {
    Present(Atom),
    Absent(Atom),
    Compare(&'static str, Term, Term),
    /// The term, the aggregate over the atom's last column, and the atom without that.
    Fold(Term, &'static str, Atom),
    Either(Box<[Literal; 2]>),
}

impl Term {
    fn value(self, variables: &[i32]) -> Option<i32> {
        match self {
            Self::Any => None,
            Self::Constant(it) => Some(it),
            Self::Variable(it) => Some(variables[it]),
            Self::Sum(a, b) => Some((variables[a] + variables[b]) % VALUES),
        }
    }

    fn text(self) -> String {
        match self {
            Self::Any => "_".into(),
            Self::Constant(it) => it.to_string(),
            Self::Variable(it) => format!("x{it}"),
            Self::Sum(a, b) => format!("(x{a} + x{b}) % {VALUES}"),
        }
    }
}

impl Atom {
    fn rows<'a>(
        &'a self,
        database: &'a Database,
        variables: &'a [i32],
    ) -> impl Iterator<Item = &'a Vec<i32>> {
        database[self.0].iter().filter(|row| {
            self.1
                .iter()
                .zip(*row)
                .all(|(term, &it)| term.value(variables).is_none_or(|value| value == it))
        })
    }

    fn text(&self, last: Option<&str>) -> String {
        format!(
            "r{}({})",
            self.0,
            self.1
                .iter()
                .map(|it| it.text())
                .chain(last.map(String::from))
                .collect::<Vec<_>>()
                .join(", ")
        )
    }
}

impl Literal {
    fn holds(&self, database: &Database, variables: &[i32]) -> bool {
        match self {
            Self::Present(atom) => atom.rows(database, variables).next().is_some(),
            Self::Absent(atom) => atom.rows(database, variables).next().is_none(),
            Self::Compare(sign, a, b) => match (a.value(variables).cmp(&b.value(variables)), *sign)
            {
                (order, "=") => order.is_eq(),
                (order, "!=") => order.is_ne(),
                (order, "<") => order.is_lt(),
                (order, _) => order.is_ge(),
            },
            Self::Fold(term, how, atom) => {
                let values = atom.rows(database, variables).map(|it| it[it.len() - 1]);
                let result = match *how {
                    "count" => Some(values.count() as i32),
                    "sum v" => Some(values.sum()),
                    "min v" => values.min(),
                    _ => values.max(),
                };
                result.map(|it| it % VALUES) == term.value(variables)
            }
            Self::Either(both) => both.iter().any(|it| it.holds(database, variables)),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Present(atom) => atom.text(None),
            Self::Absent(atom) => format!("!{}", atom.text(None)),
            Self::Compare(sign, a, b) => format!("{} {sign} {}", a.text(), b.text()),
            Self::Fold(term, how, atom) => format!(
                "{} = ({how} : {}) % {VALUES}",
                term.text(),
                atom.text(Some("v"))
            ),
            Self::Either(both) => format!("({} ; {})", both[0].text(), both[1].text()),
        }
    }
}

/// Relations come in pairs that may depend on each other.
fn level(relation: usize) -> usize {
    relation.div_ceil(2)
}

struct Generator {
    rng: Rng,
    arities: Vec<usize>,
    bound: Vec<usize>,
}

impl Generator {
    fn known(&mut self) -> Term {
        match (
            self.rng
                .choice(self.bound.clone())
                .zip(self.rng.choice(self.bound.clone())),
            self.rng.u8(..8),
        ) {
            (Some((a, b)), 0) => Term::Sum(a, b),
            (Some((a, _)), 2..) => Term::Variable(a),
            _ => Term::Constant(self.rng.i32(0..VALUES)),
        }
    }

    fn atom(&mut self, relation: usize, binds: bool) -> Atom {
        let arity = self.arities[relation];
        let term = |_| match self.rng.u8(..8) {
            0 => Term::Any,
            2.. if binds => {
                self.bound.push(self.rng.usize(..VARIABLES));
                Term::Variable(self.bound[self.bound.len() - 1])
            }
            _ => self.known(),
        };
        Atom(relation, (0..arity).map(term).collect())
    }

    fn test(&mut self, head: usize, may_nest: bool) -> Literal {
        let lower = self.rng.usize(..2 * level(head) - 1);
        match self.rng.u8(..6) {
            0 => Literal::Absent(self.atom(lower, false)),
            1 if self.arities[lower] > 0 => {
                let mut atom = self.atom(lower, false);
                atom.1.pop();
                Literal::Fold(
                    self.known(),
                    ["count", "sum v", "min v", "max v"][self.rng.usize(..4)],
                    atom,
                )
            }
            2 if may_nest => {
                Literal::Either([self.test(head, false), self.test(head, false)].into())
            }
            3 => Literal::Present(self.atom(head, false)),
            _ => Literal::Compare(
                ["=", "!=", "<", ">="][self.rng.usize(..4)],
                self.known(),
                self.known(),
            ),
        }
    }

    fn rule(&mut self, head: usize) -> (Atom, Vec<Literal>) {
        self.bound.clear();
        let mut body = Vec::new();
        for _ in 0..self.rng.usize(1..5) {
            let relation = self.rng.usize(..=2 * level(head));
            body.push(Literal::Present(self.atom(relation, true)));
        }
        body.extend((0..self.rng.usize(..3)).map(|_| self.test(head, true)));
        self.rng.shuffle(&mut body);
        (
            Atom(
                head,
                (0..self.arities[head]).map(|_| self.known()).collect(),
            ),
            body,
        )
    }
}

fn evaluate(rules: &[(Atom, Vec<Literal>)], database: &mut Database) {
    for stratum in rules.chunk_by(|a, b| level(a.0.0) == level(b.0.0)) {
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for ((head, body), number) in stratum
                .iter()
                .flat_map(|rule| (0..VALUES.pow(VARIABLES as u32)).map(move |it| (rule, it)))
            {
                let variables: [_; VARIABLES] =
                    std::array::from_fn(|it| number / VALUES.pow(it as u32) % VALUES);
                if body.iter().all(|it| it.holds(database, &variables)) {
                    has_grown |= database[head.0].insert(
                        head.1
                            .iter()
                            .filter_map(|it| it.value(&variables))
                            .collect(),
                    );
                }
            }
        }
    }
}

#[test]
fn rules_agree_with_a_naive_evaluator() {
    let (seeds, mut derived) = (
        std::env::var("WINDROW_SEEDS").map_or(300, |it| it.parse().expect("it is a count")),
        0,
    );
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let arities: Vec<_> = (0..RELATIONS)
            .map(|_| [0, 1, 1, 2, 2, 2, 3, 3, 5][rng.usize(..9)])
            .collect();
        let (mut text, mut database) = (String::new(), Database::new());
        for (relation, &arity) in arities.iter().enumerate() {
            let columns: Vec<_> = (0..arity).map(|it| format!("c{it}: number")).collect();
            writeln!(text, ".decl r{relation}({})", columns.join(", ")).unwrap();
            database.push(
                (0..rng.usize(..=4 * arity + 1))
                    .map(|_| (0..arity).map(|_| rng.i32(0..VALUES)).collect())
                    .collect(),
            );
            database[relation].iter().for_each(|row| {
                text += &(Atom(relation, row.iter().map(|&it| Term::Constant(it)).collect())
                    .text(None)
                    + ".\n")
            });
        }
        let mut generator = Generator {
            rng,
            arities,
            bound: Vec::new(),
        };
        let rules: Vec<_> = (1..RELATIONS)
            .flat_map(|it| [it; 3])
            .map(|it| generator.rule(it))
            .collect();
        for (head, body) in &rules {
            writeln!(
                text,
                "{} :- {}.",
                head.text(None),
                body.iter()
                    .map(Literal::text)
                    .collect::<Vec<_>>()
                    .join(", ")
            )
            .unwrap();
        }
        let given = database.clone();
        evaluate(&rules, &mut database);
        let answers = [1, 3]
            .map(|it| solve(&text, &options(it)).unwrap_or_else(|error| panic!("{error}\n{text}")));
        for (relation, expected) in database.iter().enumerate() {
            let line =
                |row: &Vec<i32>| row.iter().map(i32::to_string).collect::<Vec<_>>().join(",");
            for answer in &answers {
                assert_eq!(
                    rows(answer, &format!("r{relation}")),
                    Vec::from_iter(expected.iter().map(line)),
                    "r{relation}, seed {seed}\n{text}"
                );
            }
            for row in expected.difference(&given[relation]).take(2) {
                let [one, other] = answers.each_ref().map(|it| {
                    it.explain_text(&format!("r{relation}({})", line(row)))
                        .unwrap()
                });
                assert_eq!(one.to_string(), other.to_string(), "seed {seed}");
                let is_given = |name: &str, row: Vec<i32>| {
                    given[name[1..].parse::<usize>().unwrap()].contains(&row)
                };
                for it in &one.inferences {
                    let row = it
                        .row
                        .iter()
                        .map(|it| it.to_string().parse().unwrap())
                        .collect();
                    assert_eq!(
                        it.rule.is_none(),
                        is_given(it.relation, row),
                        "{}, seed {seed}\n{text}",
                        it.fact()
                    );
                }
                derived += 1;
            }
        }
    }
    assert!(derived > 2 * seeds);
}
