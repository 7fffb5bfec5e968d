//! Tokens, and a cursor over them.

use std::ops::Range;

use logos::Logos;

use super::words::Word;
use super::{ParseCause, ParseError};

pub(super) type Parsed<T = ()> = Result<T, ParseError>;

const INTEGER_SUFFIXES: [char; 6] = ['l', 'L', 'n', 's', 'S', 'm'];

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\u{a0}]+|//[^\n]*")]
pub(super) enum Token {
    #[regex(r"[A-Za-z_][A-Za-z0-9_'.]*")]
    Word,
    #[regex(r"`([^`\\\n]|\\[^\n])*`")]
    QuotedName,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    String,
    #[regex(r"-?([0-9][0-9_]*|0x[0-9a-fA-F][0-9a-fA-F_]*)[lLnsSm]?")]
    Integer,
    #[regex(r"-?[0-9][0-9_]*(\.[0-9_]*([eE][+-]?[0-9]+)?|[eE][+-]?[0-9]+)s?|-inf")]
    Float,
    #[regex(r"[()\[\]{},;:=@#]|->")]
    Punctuation,
    #[token("\n")]
    Newline,
    Unknown,
    End,
}

/// One token of lookahead. Line breaks are not tokens, but the cursor knows where they were.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    lexer: logos::Lexer<'a, Token>,
    pub(super) token: Token,
    span: Range<usize>,
    starts_line: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut cursor = Self {
            lexer: Token::lexer(text),
            token: Token::End,
            span: 0..0,
            starts_line: true,
        };
        cursor.advance();
        cursor
    }

    pub(super) fn text(&self) -> &'a str {
        &self.lexer.source()[self.span.clone()]
    }

    pub(super) fn offset(&self) -> usize {
        self.span.start
    }

    /// Moves on, and gives the text that it leaves behind.
    pub(super) fn advance(&mut self) -> &'a str {
        let text = self.text();
        self.starts_line = false;
        self.token = loop {
            match self.lexer.next() {
                Some(Ok(Token::Newline)) => self.starts_line = true,
                Some(token) => break token.unwrap_or(Token::Unknown),
                None => break Token::End,
            }
        };
        self.span = self.lexer.span();
        text
    }

    /// Whether the line that the last token was on has more.
    pub(super) fn continues(&self) -> bool {
        !self.starts_line && self.token != Token::End && !self.is("}")
    }

    pub(super) fn is(&self, text: &str) -> bool {
        self.text() == text
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.is(text);
        if found {
            self.advance();
        }
        found
    }

    /// Like `eat`, for an optional ending: a word on the next line starts something else.
    pub(super) fn eat_suffix(&mut self, text: &str) -> bool {
        self.continues() && self.eat(text)
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed {
        if self.eat(text) {
            return Ok(());
        }
        Err(self.expected(format!("`{text}`")))
    }

    pub(super) fn error_at(&self, offset: usize, cause: ParseCause) -> ParseError {
        ParseError::new(self.lexer.source(), offset, cause)
    }

    pub(super) fn expected(&self, expected: impl Into<String>) -> ParseError {
        let shown: String = self.text().chars().take(40).collect();
        let found = match self.token {
            Token::End => "the end of the file".into(),
            Token::Unknown if shown.starts_with(['"', '`']) => "an unclosed quotation".into(),
            Token::String => "a string".into(),
            _ => format!("`{}`", shown.escape_debug()),
        };
        let expected = expected.into();
        self.error_at(self.offset(), ParseCause::Expected { expected, found })
    }

    pub(super) fn eat_word<W: Word>(&mut self) -> Option<W> {
        let word = W::from_word(self.text())?;
        self.advance();
        Some(word)
    }

    pub(super) fn word<W: Word>(&mut self) -> Parsed<W> {
        self.eat_word()
            .ok_or_else(|| self.expected(format!("one of `{}`", W::WORDS.join("`, `"))))
    }

    /// An integer with no suffix.
    pub(super) fn integer<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        if self.token != Token::Integer || self.text().ends_with(INTEGER_SUFFIXES) {
            return Err(self.expected("an integer"));
        }
        self.convert(|n| T::try_from(n).ok())
    }

    /// Takes an integer token, whatever its suffix, if `convert` accepts its value.
    pub(super) fn convert<T>(&mut self, convert: impl FnOnce(i128) -> Option<T>) -> Parsed<T> {
        let offset = self.offset();
        let text = self.advance();
        let digits = text.trim_end_matches(INTEGER_SUFFIXES).replace('_', "");
        let value = if digits.contains('x') {
            i128::from_str_radix(&digits.replace("0x", ""), 16)
        } else {
            digits.parse()
        };
        let converted = value.ok().and_then(convert);
        converted.ok_or_else(|| self.error_at(offset, ParseCause::OutOfRange(text.into())))
    }

    pub(super) fn string(&mut self) -> Parsed<Vec<u8>> {
        if self.token != Token::String {
            return Err(self.expected("a string"));
        }
        self.unquote()
    }

    /// Takes a string or a quoted name.
    pub(super) fn unquote(&mut self) -> Parsed<Vec<u8>> {
        let end = self.span.end - 1;
        let text = self.advance();
        let mut rest = &text[1..text.len() - 1];
        let mut bytes = Vec::with_capacity(rest.len());
        while let Some((plain, escape)) = rest.split_once('\\') {
            let hex = || {
                let digits = escape.get(1..3).filter(|digits| !digits.starts_with('+'))?;
                u8::from_str_radix(digits, 16).ok()
            };
            let (byte, length) = match escape.as_bytes()[0] {
                b'n' => (Some(b'\n'), 1),
                b'r' => (Some(b'\r'), 1),
                b't' => (Some(b'\t'), 1),
                b'x' => (hex(), 3),
                byte => (b"\\\"`".contains(&byte).then_some(byte), 1),
            };
            let bad = || self.error_at(end - escape.len() - 1, ParseCause::BadEscape);
            bytes.extend(plain.as_bytes());
            bytes.push(byte.ok_or_else(bad)?);
            rest = &escape[length..];
        }
        bytes.extend(rest.as_bytes());
        Ok(bytes)
    }
}

/// Whether `name` is one [`Token::Word`].
pub(super) fn is_word(name: &[u8]) -> bool {
    let continues = |byte: &u8| byte.is_ascii_alphanumeric() || b"_'.".contains(byte);
    matches!(name, [b'A'..=b'Z' | b'a'..=b'z' | b'_', rest @ ..] if rest.iter().all(continues))
}

/// Appends `bytes` between two `mark`s, in ASCII.
pub(super) fn quote(out: &mut String, mark: char, bytes: &[u8]) {
    out.push(mark);
    for &byte in bytes {
        match char::from(byte) {
            c if c == mark => out.extend(['\\', c]),
            c @ ('"' | '\'') => out.push(c),
            _ => out.extend(byte.escape_ascii().map(char::from)),
        }
    }
    out.push(mark);
}
