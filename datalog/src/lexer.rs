//! The words of the language.

use logos::{FilterResult, Lexer, Logos};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"([ \t\r\n\f\u{feff}]+|//[^\n]*)")]
pub(crate) enum Token {
    #[regex(r"[A-Za-z_?][A-Za-z0-9_?]*")]
    Name,
    #[regex(r"[0-9]+|0x[0-9a-fA-F]+|0b[01]+")]
    Integer,
    #[regex(r"([0-9]+|0x[0-9a-fA-F]+|0b[01]+)u")]
    Unsigned,
    #[regex(r"[0-9]+\.[0-9]+([eE][-+]?[0-9]+)?")]
    Float,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    Text,
    #[regex(r"#[ \t]*[a-z]+")]
    Preprocessor,
    #[regex(r":-|<:|<=|>=|!=|[-+*/%^<>=!,;:.(){}\[\]|$@]")]
    Sign,
    #[token("/*", comment)]
    Comment,
    End,
}

fn comment(lexer: &mut Lexer<Token>) -> FilterResult<(), ()> {
    match lexer.remainder().find("*/") {
        Some(end) => {
            lexer.bump(end + 2);
            FilterResult::Skip
        }
        None => FilterResult::Error(()),
    }
}

/// What a quoted token says. An unknown escape stays as it is, for regular expressions.
pub(crate) fn unquote(quoted: &str) -> String {
    let (mut text, mut rest) = (String::new(), quoted[1..quoted.len() - 1].chars());
    while let Some(character) = rest.next() {
        match (character == '\\').then(|| rest.next()).flatten() {
            None => text.push(character),
            Some(escaped) => match "abtnvfr".find(escaped) {
                Some(index) => text.push((7 + index as u8).into()),
                None if "\"'\\".contains(escaped) => text.push(escaped),
                None => text.extend(['\\', escaped]),
            },
        }
    }
    text
}
