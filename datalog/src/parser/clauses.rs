//! From text to rules and facts.

use super::{Parsed, Parser};
use crate::functions::{Aggregator, Comparison, Function};
use crate::lexer::{Token, unquote};
use crate::syntax::{Atom, Formula, Item, Literal, Term, TermKind};
use crate::{Problem, Type};

/// How deep terms and formulas may go, which bounds every recursion over them.
const DEEPEST: usize = 100;
const PREFIX_STRENGTH: usize = 9;

/// How tightly an infix operator binds.
fn strength(operator: &str) -> Option<usize> {
    Some(match operator {
        "lor" => 0,
        "lxor" => 1,
        "land" => 2,
        "bor" => 3,
        "bxor" => 4,
        "band" => 5,
        "bshl" | "bshr" | "bshru" => 6,
        "+" | "-" => 7,
        "*" | "/" | "%" => 8,
        "^" => PREFIX_STRENGTH + 1,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn clause(&mut self) -> Parsed<Item> {
        let heads = self.separated(",", Self::atom)?;
        if self.peek() == "<=" {
            return self.refuse("subsumption (`<=`)");
        }
        let body = match self.eat(":-") {
            true => (self.alternatives()?, self.expect("`.`, `,` or `;`")?).0,
            false => (Formula::All(Vec::new()), self.expect("`.` or `:-`")?).0,
        };
        Ok(Item::Clause(heads, body))
    }

    pub(super) fn atom(&mut self) -> Parsed<Atom> {
        let relation = self.name("a relation's name")?;
        if self.peek() == "." && self.ahead(2).1 == "(" {
            return self.refuse("a component's relation");
        }
        Ok(Atom {
            relation,
            arguments: self.bracketed(Self::term)?,
        })
    }

    fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        match self.depth > DEEPEST {
            true => Err((self.at(), Problem::TooLarge)),
            false => Ok(()),
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        self.descend()?;
        let parsed = parse(self);
        self.depth = depth;
        parsed
    }

    fn alternatives(&mut self) -> Parsed<Formula> {
        let all = |it: &mut Self| {
            Ok(Formula::All(
                it.separated(",", |it| it.nested(Self::formula))?,
            ))
        };
        Ok(Formula::Any(self.separated(";", all)?))
    }

    /// The token after the bracket that closes the one so far ahead.
    fn after_brackets(&self, mut ahead: usize) -> &str {
        let mut depth = 0;
        loop {
            match self.ahead(ahead) {
                (_, "(") => depth += 1,
                (_, ")") if depth > 1 => depth -= 1,
                (Token::End, _) | (_, ")") => return self.ahead(ahead + 1).1,
                _ => {}
            }
            ahead += 1;
        }
    }

    fn formula(&mut self) -> Parsed<Formula> {
        let continues_term = |sign| strength(sign).is_some() || Comparison::of(sign).is_some();
        match (self.ahead(0), self.ahead(1).1) {
            ((_, "!"), _) => {
                self.advance();
                Ok(Formula::Not(self.nested(Self::formula)?.into()))
            }
            ((_, "("), _) if !continues_term(self.after_brackets(0)) => {
                self.advance();
                Ok((self.alternatives()?, self.expect("`)`, `,` or `;`")?).0)
            }
            ((_, "true" | "false"), next) if next != "(" => Ok(match self.advance() {
                "true" => Formula::All(Vec::new()),
                _ => Formula::Any(Vec::new()),
            }),
            ((_, word @ ("match" | "contains")), "(") => {
                let Atom {
                    relation,
                    arguments,
                } = self.atom()?;
                let Ok([left, right]) = <[_; 2]>::try_from(arguments) else {
                    return Err((relation.at, Problem::Arguments(word.into(), "2")));
                };
                let test = if word == "match" {
                    Comparison::Matches
                } else {
                    Comparison::Within
                };
                Ok(Formula::Literal(Literal::Compare(test, left, right)))
            }
            ((Token::Name, word), "(")
                if Aggregator::of(word).is_none() && !continues_term(self.after_brackets(1)) =>
            {
                Ok(Formula::Literal(Literal::Atom(self.atom()?)))
            }
            _ => {
                let left = self.term()?;
                let Some(test) = Comparison::of(self.peek()) else {
                    return self.expected("a comparison");
                };
                self.advance();
                Ok(Formula::Literal(Literal::Compare(test, left, self.term()?)))
            }
        }
    }

    fn term(&mut self) -> Parsed<Term> {
        self.operation(0)
    }

    fn operation(&mut self, weakest: usize) -> Parsed<Term> {
        self.nested(|it| {
            let mut left = it.operand()?;
            while let Some(strength) = strength(it.peek()).filter(|&it| it >= weakest) {
                it.descend()?;
                let (at, operator) = (it.at(), it.advance());
                let right = it.operation(strength + usize::from(operator != "^"))?;
                left = Term {
                    at,
                    kind: TermKind::Apply(operator.into(), vec![left, right]),
                };
            }
            Ok(left)
        })
    }

    fn operand(&mut self) -> Parsed<Term> {
        let (at, (token, text), next) = (self.at(), self.ahead(0), self.ahead(1));
        let mut constant = |ty, text: String| {
            self.advance();
            Ok(Term {
                at,
                kind: TermKind::Constant(ty, text),
            })
        };
        let kind = match (token, text) {
            (Token::Integer, _) => return constant(None, text.into()),
            (Token::Unsigned, _) => {
                return constant(Some(Type::Unsigned), text[..text.len() - 1].into());
            }
            (Token::Float, _) => return constant(Some(Type::Float), text.into()),
            (Token::Text, _) => return constant(Some(Type::Symbol), unquote(text)),
            (_, "[") | (_, "nil") => return self.refuse("a record"),
            (_, "$") if next.0 == Token::Name => return self.refuse("an algebraic data type"),
            (_, "$") => return self.refuse("the counter `$`"),
            (_, "@") => return self.refuse("a user-defined functor"),
            (_, "ord" | "autoinc" | "recursive_iteration_cnt") if next.1 == "(" => {
                return self.refuse(format!("`{text}`"));
            }
            (_, "(") => {
                self.advance();
                return Ok((self.term()?, self.expect("`)`")?).0);
            }
            (_, "-" | "bnot" | "lnot") => {
                self.advance();
                match self.operation(PREFIX_STRENGTH)? {
                    // The least number has no positive twin.
                    Term {
                        kind: TermKind::Constant(None, digits),
                        ..
                    } if text == "-" && digits.bytes().all(|it| it.is_ascii_digit()) => {
                        TermKind::Constant(None, format!("-{digits}"))
                    }
                    operand => TermKind::Apply(text.into(), vec![operand]),
                }
            }
            (_, "as") if next.1 == "(" => {
                self.next += 2;
                let (term, (), ty) = (self.term()?, self.expect("`,`")?, self.name("a type")?);
                self.expect("`)`")?;
                TermKind::Cast(term.into(), ty)
            }
            (Token::Name, _) => self.named()?,
            _ => return self.expected("a value"),
        };
        Ok(Term { at, kind })
    }

    fn named(&mut self) -> Parsed<TermKind> {
        let is_call = self.ahead(1).1 == "(";
        let is_function =
            is_call && Function::named(self.peek(), 2).is_some() && self.has_comma_in_brackets();
        let word = self.advance();
        let Some(aggregator) = Aggregator::of(word).filter(|_| !is_function) else {
            return Ok(match word {
                _ if is_call => TermKind::Apply(word.into(), self.bracketed(Self::term)?),
                "_" => TermKind::Wildcard,
                _ => TermKind::Variable(word.into()),
            });
        };
        let target = (aggregator != Aggregator::Count)
            .then(|| self.term())
            .transpose()?;
        self.expect("`:` and what to aggregate over")?;
        let body = match self.eat("{") {
            true => (self.alternatives()?, self.expect("`}` or `,`")?).0,
            false => Formula::Literal(Literal::Atom(self.atom()?)),
        };
        Ok(TermKind::Aggregate(
            aggregator,
            target.map(Box::new),
            body.into(),
        ))
    }

    /// `min(a, b)` is a function, and `min (a + b) : ...` an aggregate.
    fn has_comma_in_brackets(&self) -> bool {
        let mut depth = 0;
        for ahead in 1.. {
            match self.ahead(ahead) {
                (_, "(" | "{") => depth += 1,
                (_, ",") if depth == 1 => return true,
                (_, ")" | "}") if depth > 1 => depth -= 1,
                (Token::End, _) | (_, ")" | "}") => break,
                _ => {}
            }
        }
        false
    }
}
