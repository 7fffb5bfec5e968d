//! The syntax of dune files.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Sexp {
    Atom(String),
    List(Vec<Sexp>),
}

/// No dune file nests further, so what reads one may recurse.
const DEEPEST: usize = 200;

impl Sexp {
    pub(super) fn atom(&self) -> Option<&str> {
        match self {
            Self::Atom(text) => Some(text),
            Self::List(_) => None,
        }
    }

    /// The word that starts a list, and the rest.
    pub(super) fn form(&self) -> Option<(&str, &[Self])> {
        let Self::List(items) = self else { return None };
        let (head, rest) = items.split_first()?;
        Some((head.atom()?, rest))
    }
}

pub(super) fn field<'a>(fields: &'a [Sexp], name: &str) -> Option<&'a [Sexp]> {
    fields
        .iter()
        .filter_map(Sexp::form)
        .find(|it| it.0 == name)
        .map(|it| it.1)
}

/// Whether a set such as `:standard \ a b` has a member, unless only dune can work that out.
pub(super) fn contains(set: &[Sexp], is_it: &dyn Fn(&str) -> bool) -> Option<bool> {
    let (kept, removed) = match set.iter().position(|it| it.atom() == Some("\\")) {
        Some(at) => (&set[..at], &set[at + 1..]),
        None => (set, &[][..]),
    };
    let mut is_kept = false;
    for part in kept {
        is_kept |= match part {
            Sexp::Atom(word) if word == ":include" || word.contains("%{") => return None,
            Sexp::Atom(word) => word == ":standard" || is_it(word),
            Sexp::List(inner) => contains(inner, is_it)?,
        };
    }
    let mut removed = removed
        .split(|it| it.atom() == Some("\\"))
        .filter(|it| !it.is_empty());
    removed.try_fold(is_kept, |is_kept, part| {
        Some(is_kept && !contains(part, is_it)?)
    })
}

fn quoted(rest: &mut Peekable<Chars>) -> Option<String> {
    let mut text = String::new();
    loop {
        match rest.next()? {
            '"' => return Some(text),
            // Such a string runs to the end of its line.
            '\\' if text.is_empty() && rest.next_if(|it| matches!(it, '|' | '>')).is_some() => {
                return Some(rest.take_while(|&it| it != '\n').collect());
            }
            '\\' => text.push(rest.next()?),
            other => text.push(other),
        }
    }
}

/// None if the text is not well formed, as one in OCaml's syntax is not.
pub(super) fn parse(text: &str) -> Option<Vec<Sexp>> {
    let (mut rest, mut open, mut items) = (
        text.trim_start_matches('\u{feff}').chars().peekable(),
        Vec::new(),
        Vec::new(),
    );
    while let Some(next) = rest.next() {
        match next {
            '(' if open.len() < DEEPEST => open.push(std::mem::take(&mut items)),
            '(' => return None,
            ')' => {
                let inner = std::mem::replace(&mut items, open.pop()?);
                items.push(Sexp::List(inner));
            }
            ';' => _ = rest.find(|&it| it == '\n'),
            '"' => items.push(Sexp::Atom(quoted(&mut rest)?)),
            _ if next.is_whitespace() => {}
            first => {
                let others = std::iter::from_fn(|| {
                    rest.next_if(|&it| !it.is_whitespace() && !"();\"".contains(it))
                });
                items.push(Sexp::Atom([first].into_iter().chain(others).collect()));
            }
        }
    }
    open.is_empty().then_some(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_are_read_as_dune_reads_them() {
        let has_a = |text| contains(&parse(text).unwrap(), &|it| it == "a");
        assert!(
            [
                ":standard",
                "b \"a\"",
                "(:standard \\ b) ; a)\r\n",
                "(b \\ a) a"
            ]
            .iter()
            .all(|it| has_a(it) == Some(true))
        );
        assert!(
            ["", "b ; a", ":standard \\ a", "(:standard \\ (b a))"]
                .iter()
                .all(|it| has_a(it) == Some(false))
        );
        assert_eq!(has_a("(:include list)"), None);
        assert_eq!(
            (parse("(a"), parse("a)"), parse(&"(".repeat(100_000))),
            (None, None, None)
        );
    }
}
