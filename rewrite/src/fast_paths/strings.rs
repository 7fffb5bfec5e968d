//! Turns a match on strings, which is a tree of calls of C, into a search by length and then by words.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use windrow_ir::{
    Body, BodyBuilder, Buffer, Callee, Case, Cont, Destination, EntitySet, Kind, Number, Prim,
    Program, Role, SecondaryMap, Simple, StaticData, Symbol, Terminator, Var, Width, fold_portably,
};
use windrow_runtime::{Intrinsic, Routine};

use crate::copy::{Copier, Operands};

const LONGEST: usize = 40;
/// Finding where each literal leads can take the square of this.
const MOST_TESTS: usize = 1024;

#[derive(Clone, Copy)]
enum Question {
    /// It gives this if they are equal.
    Equal(bool),
    Order,
}

/// The short strings that are only ever compared, and so never change.
pub(super) struct Literals {
    questions: Vec<Option<Question>>,
    texts: HashMap<Symbol, Vec<u8>>,
}

impl Literals {
    pub(super) fn of(program: &Program) -> Self {
        let question = |function| match (Intrinsic::of(function), Routine::of(function)) {
            (Some(Intrinsic::StringEqual(if_equal)), _) => Some(Question::Equal(if_equal)),
            (_, Some(Routine::CompareBytes)) => Some(Question::Order),
            _ => None,
        };
        let mut literals = Self {
            questions: program.externs.values().map(question).collect(),
            texts: HashMap::new(),
        };
        let mut other_uses = SecondaryMap::<Symbol, i64>::with_capacity(program.symbols.len());
        let mut count = |operands: &[Simple], by| {
            for operand in operands {
                if let Simple::Symbol(symbol) = *operand {
                    other_uses[symbol] += by;
                }
            }
        };
        let mut compared = Vec::new();
        for body in program.codes.values().map(|code| &code.body) {
            count(body.operands(), 1);
            for cont in body
                .conts
                .values()
                .filter(|it| literals.question(it.terminator).is_some())
            {
                count(&body[cont.operands], -1);
                compared.extend_from_slice(&body[cont.operands]);
            }
        }
        for symbol in program.symbols.values() {
            if let StaticData::Block(_, _, fields) = &symbol.data {
                count(fields, 1);
            }
        }
        for operand in compared {
            if let Simple::Symbol(symbol) = operand
                && let StaticData::String(text) = &program.symbols[symbol].data
                && text.len() <= LONGEST
                && other_uses[symbol] == 0
                && !program.symbols[symbol].exported
            {
                literals.texts.insert(symbol, text.clone());
            }
        }
        literals
    }

    fn question(&self, terminator: Terminator) -> Option<(Question, Cont)> {
        match terminator {
            Terminator::Call(Callee::C(function), Destination::Cont(next)) => {
                Some((self.questions[function.as_u32() as usize]?, next))
            }
            _ => None,
        }
    }

    /// The test that ends a continuation, if it is of a variable against a literal.
    fn test(&self, body: &Body, cont: Cont) -> Option<Test<'_>> {
        let (question, next) = self.question(body.conts[cont].terminator)?;
        let (subject, literal) = match (question, &body[body.conts[cont].operands]) {
            (_, &[Simple::Var(var), Simple::Symbol(it)])
            | (Question::Equal(_), &[Simple::Symbol(it), Simple::Var(var)]) => (var, it),
            _ => return None,
        };
        let literal = self.texts.get(&literal)?;
        Some(Test {
            question,
            subject,
            literal,
            next,
        })
    }
}

struct Test<'a> {
    question: Question,
    subject: Var,
    literal: &'a [u8],
    next: Cont,
}

/// Where a tree of tests leads for each string.
pub(super) struct Match<'a> {
    subject: Var,
    arms: BTreeMap<&'a [u8], Cont>,
    default: Cont,
}

/// The matches of one body.
#[derive(Default)]
pub(super) struct Matches<'a> {
    pub(super) roots: HashMap<Cont, Match<'a>>,
    /// The other continuations of their trees, which go.
    pub(super) inner: EntitySet<Cont>,
}

impl<'a> Matches<'a> {
    pub(super) fn of(literals: &'a Literals, body: &Body) -> Self {
        let mut matches = Self::default();
        if !body
            .conts
            .keys()
            .any(|cont| literals.test(body, cont).is_some())
        {
            return matches;
        }
        let order = body.reverse_postorder();
        let mut finder = Finder {
            literals,
            body,
            entries: SecondaryMap::new(),
            uses: SecondaryMap::new(),
        };
        (order.iter().flat_map(|&cont| body.successors(cont)))
            .for_each(|next| finder.entries[next] += 1);
        (body.operands().iter().filter_map(|it| it.var())).for_each(|var| finder.uses[var] += 1);
        let mut seen = EntitySet::new();
        for root in order {
            let Some(test) = literals.test(body, root).filter(|_| !seen.contains(root)) else {
                continue;
            };
            let tree = finder.tree(root, test.subject);
            tree.iter().for_each(|&cont| _ = seen.insert(cont));
            if let Some(found) = finder.solve(&tree, test.subject) {
                tree[1..]
                    .iter()
                    .for_each(|&cont| _ = matches.inner.insert(cont));
                matches.roots.insert(root, found);
            }
        }
        matches
    }
}

struct Finder<'a, 'b> {
    literals: &'a Literals,
    body: &'b Body,
    entries: SecondaryMap<Cont, u32>,
    uses: SecondaryMap<Var, u32>,
}

impl<'a> Finder<'a, '_> {
    /// The root, and the continuations below it that only test the subject or branch on an answer.
    fn tree(&self, root: Cont, subject: Var) -> Vec<Cont> {
        let body = self.body;
        let (mut tree, mut answers, mut next) = (vec![root], Vec::new(), 0);
        while let Some(&above) = tree.get(next).filter(|_| tree.len() < 3 * MOST_TESTS) {
            next += 1;
            for cont in body.successors(above).filter(|&it| self.entries[it] == 1) {
                let (data, known) = (&body.conts[cont], answers.len());
                answers.extend_from_slice(&body[data.params]);
                let is_known = |answers: &[Var], it: &Simple| {
                    it.var().is_none_or(|var| answers.contains(&var))
                };
                let computes_little = body[data.bindings].iter().all(|binding| {
                    answers.push(binding.var);
                    matches!(binding.prim, Prim::IntTest(..) | Prim::BooleanNot)
                        && body[binding.args].iter().all(|it| is_known(&answers, it))
                });
                let goes_on = match data.terminator {
                    Terminator::Switch(..) => is_known(&answers, &body[data.operands][0]),
                    _ => self.literals.test(body, cont).is_some_and(|test| {
                        test.subject == subject
                            && matches!(body.conts[test.next].terminator, Terminator::Switch(..))
                    }),
                };
                match computes_little && goes_on {
                    true => tree.push(cont),
                    false => answers.truncate(known),
                }
            }
        }
        tree
    }

    fn solve(&self, tree: &[Cont], subject: Var) -> Option<Match<'a>> {
        let body = self.body;
        let (mut members, mut outside) = (EntitySet::new(), HashMap::new());
        for &cont in &tree[1..] {
            let data = &body.conts[cont];
            members.insert(cont);
            let bound = body[data.bindings].iter().map(|it| it.var);
            outside.extend(
                (body[data.params].iter().copied().chain(bound)).map(|var| (var, self.uses[var])),
            );
            let lists = body[data.bindings]
                .iter()
                .map(|it| it.args)
                .chain([data.operands]);
            for var in lists.flat_map(|list| &body[list]).filter_map(|it| it.var()) {
                outside.entry(var).and_modify(|uses| *uses -= 1);
            }
        }
        if outside.values().any(|&uses| uses > 0) {
            return None;
        }
        let literals = tree
            .iter()
            .filter_map(|&cont| self.literals.test(body, cont));
        let leaf = |text: &[u8]| self.leaf(tree[0], &members, text);
        let arms: BTreeMap<_, _> = literals
            .map(|test| Some((test.literal, leaf(test.literal)?)))
            .collect::<Option<_>>()?;
        // The least string of each gap between literals stands for all of it.
        let gaps = arms
            .keys()
            .map(|text| [text, &[0][..]].concat())
            .chain([Vec::new()]);
        let mut others = gaps
            .filter(|text| !arms.contains_key(&text[..]))
            .map(|text| leaf(&text));
        let default = others.next()??;
        others.all(|other| other == Some(default)).then_some(Match {
            subject,
            arms,
            default,
        })
    }

    /// Runs the tree on a string.
    fn leaf(&self, mut cont: Cont, members: &EntitySet<Cont>, text: &[u8]) -> Option<Cont> {
        let (body, mut values) = (self.body, HashMap::new());
        loop {
            let value =
                |values: &HashMap<Var, Simple>, it: Simple| it.var().map_or(it, |var| values[&var]);
            cont = match body.conts[cont].terminator {
                Terminator::Switch(cases, default) => {
                    let found = value(&values, body[body.conts[cont].operands][0]);
                    let case = body[cases]
                        .iter()
                        .find(|case| Simple::Int(case.value) == found);
                    case.map(|case| case.target).or(default)?
                }
                _ => {
                    let test = self
                        .literals
                        .test(body, cont)
                        .filter(|it| members.contains(it.next))?;
                    let answer = match test.question {
                        Question::Equal(if_equal) => {
                            Simple::boolean((text == test.literal) == if_equal)
                        }
                        Question::Order => Simple::Int(text.cmp(test.literal) as i64),
                    };
                    values.insert(body[body.conts[test.next].params][0], answer);
                    test.next
                }
            };
            if !members.contains(cont) {
                return Some(cont);
            }
            for binding in &body[body.conts[cont].bindings] {
                let args: Operands = body[binding.args]
                    .iter()
                    .map(|&it| value(&values, it))
                    .collect();
                values.insert(binding.var, fold_portably(binding.prim, &args)?);
            }
        }
    }
}

impl Match<'_> {
    /// Ends the current continuation with the search.
    pub(super) fn search(&self, copier: &mut Copier, out: &mut BodyBuilder) {
        let subject = copier.operand(self.subject.into());
        let default = copier.target(out, self.default);
        let length = out
            .bind(Prim::BufferLength(Buffer::Bytes), &[subject])
            .into();
        let mut pending = Vec::new();
        let all = self.arms.keys().map(|&text| (text.len() as i64, text));
        split(out, length, all, default, 0, &mut pending);
        while let Some((cont, texts, matched)) = pending.pop() {
            out.start(cont);
            let length = texts[0].len();
            if matched == length {
                let arm = copier.target(out, self.arms[texts[0]]);
                out.jump(arm, &[], None);
                continue;
            }
            let width = match length {
                4.. => Width::W32,
                2.. => Width::W16,
                _ => Width::W8,
            };
            // The last piece may overlap the one before.
            let at = matched.min(length - width.bytes());
            let mut piece = out.bind(
                Prim::BufferLoad(Buffer::Bytes, width),
                &[subject, Simple::Int(at as i64)],
            );
            if width == Width::W32 {
                piece = out.bind(
                    Prim::Convert(Kind::Naked(Number::Int32), Kind::Value),
                    &[piece.into()],
                );
            }
            let key = |text: &[u8]| {
                let bytes = text[at..][..width.bytes()].iter().rev();
                i64::from(bytes.fold(0, |word: i32, &byte| word << 8 | i32::from(byte)))
            };
            let keyed = texts.iter().map(|&text| (key(text), text));
            split(
                out,
                piece.into(),
                keyed,
                default,
                at + width.bytes(),
                &mut pending,
            );
        }
    }
}

/// A continuation to fill, the literals that can reach it, and how many of their bytes have matched.
type Group<'a> = (Cont, Vec<&'a [u8]>, usize);

fn split<'a>(
    out: &mut BodyBuilder,
    scrutinee: Simple,
    keyed: impl Iterator<Item = (i64, &'a [u8])>,
    default: Cont,
    matched: usize,
    pending: &mut Vec<Group<'a>>,
) {
    let mut groups = BTreeMap::<i64, Vec<_>>::new();
    keyed.for_each(|(key, text)| groups.entry(key).or_default().push(text));
    let case = |(value, texts)| {
        let target = out.declare(Role::Normal, []);
        pending.push((target, texts, matched));
        Case { value, target }
    };
    let cases: Vec<_> = groups.into_iter().map(case).collect();
    out.switch(scrutinee, cases, Some(default));
}
