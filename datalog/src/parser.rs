//! From text to declarations and directives.

mod clauses;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use logos::Logos;

use crate::lexer::{Token, unquote};
use crate::syntax::{Atom, Fault, Item, Name, Position, Sources, Storage};
use crate::{Error, Problem};

/// Words that only tell Soufflé how to run a relation.
const HINTS: [&str; 8] = [
    "btree",
    "btree_delete",
    "brie",
    "inline",
    "no_inline",
    "magic",
    "no_magic",
    "overridable",
];

type Parsed<T> = Result<T, Fault>;

struct Parser<'a> {
    source: usize,
    text: &'a str,
    tokens: Vec<(Token, Range<usize>)>,
    next: usize,
    depth: usize,
}

impl Sources {
    /// The items of a file, with those of the files that it includes in their place. Each is included once.
    pub(crate) fn parse(&mut self, file: &Path, text: &str) -> Result<Vec<Item>, Error> {
        let mut seen = Vec::from_iter(fs::canonicalize(file));
        let mut open = vec![self.add(file.into(), text, |it| it.items())?.into_iter()];
        let mut items = Vec::new();
        while let Some(rest) = open.last_mut() {
            match rest.next() {
                None => _ = open.pop(),
                Some(Item::Include(Name { text, at })) => {
                    let path = self.0[at.source].0.with_file_name("").join(text);
                    let failure = |cause| self.error((at, Problem::Include(path.clone(), cause)));
                    let identity = fs::canonicalize(&path).map_err(failure)?;
                    if !seen.contains(&identity) {
                        let text = fs::read_to_string(&path).map_err(failure)?;
                        seen.push(identity);
                        open.push(self.add(path, &text, |it| it.items())?.into_iter());
                    }
                }
                Some(item) => items.push(item),
            }
        }
        Ok(items)
    }

    pub(crate) fn parse_fact(&mut self, text: &str) -> Result<Atom, Error> {
        self.add("the fact".into(), text, |parser| {
            let atom = parser.atom()?;
            parser.eat(".");
            parser.token(Token::End, "the end of the fact")?;
            Ok(atom)
        })
    }

    fn add<T>(
        &mut self,
        file: PathBuf,
        text: &str,
        parse: impl for<'a> FnOnce(&mut Parser<'a>) -> Parsed<T>,
    ) -> Result<T, Error> {
        let text = text.trim_start_matches('\u{feff}');
        self.0.push((file, text.into()));
        let parsed = Parser::new(self.0.len() - 1, text).and_then(|mut it| parse(&mut it));
        parsed.map_err(|fault| self.error(fault))
    }
}

impl<'a> Parser<'a> {
    fn new(source: usize, text: &'a str) -> Parsed<Self> {
        let mut tokens = Vec::new();
        for (token, range) in Token::lexer(text).spanned() {
            let offset = range.start;
            let problem = || match text[offset..].chars().next().unwrap_or_default() {
                '"' => Problem::Unclosed("string"),
                '/' => Problem::Unclosed("comment"),
                other => Problem::Expected(
                    "a name, a value or a sign",
                    format!("`{}`", other.escape_debug()),
                ),
            };
            tokens.push((
                token.map_err(|()| (Position { source, offset }, problem()))?,
                range,
            ));
        }
        let end = text.trim_end().len();
        tokens.push((Token::End, end..end));
        Ok(Self {
            source,
            text,
            tokens,
            next: 0,
            depth: 0,
        })
    }

    fn ahead(&self, by: usize) -> (Token, &'a str) {
        let (token, range) = &self.tokens[(self.next + by).min(self.tokens.len() - 1)];
        (*token, &self.text[range.clone()])
    }

    fn peek(&self) -> &'a str {
        self.ahead(0).1
    }

    fn at(&self) -> Position {
        Position {
            source: self.source,
            offset: self.tokens[self.next].1.start,
        }
    }

    fn advance(&mut self) -> &'a str {
        let text = self.peek();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        text
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek() == text;
        self.next += usize::from(is_next);
        is_next
    }

    fn expected<T>(&self, what: &'static str) -> Parsed<T> {
        let found = match self.ahead(0) {
            (Token::End, _) => "the end".into(),
            (_, text) => format!("`{}`", text.replace(char::is_control, " ")),
        };
        Err((self.at(), Problem::Expected(what, found)))
    }

    fn refuse<T>(&self, what: impl Into<String>) -> Parsed<T> {
        Err((self.at(), Problem::Unsupported(what.into())))
    }

    /// The sign is the first that `quoted` has in backquotes.
    fn expect(&mut self, quoted: &'static str) -> Parsed<()> {
        match self.eat(quoted.split('`').nth(1).expect("it quotes a sign")) {
            true => Ok(()),
            false => self.expected(quoted),
        }
    }

    fn token(&mut self, token: Token, what: &'static str) -> Parsed<Name> {
        if self.ahead(0).0 != token {
            return self.expected(what);
        }
        let (at, text) = (self.at(), self.advance());
        Ok(Name {
            text: if token == Token::Text {
                unquote(text)
            } else {
                text.into()
            },
            at,
        })
    }

    fn name(&mut self, what: &'static str) -> Parsed<Name> {
        self.token(Token::Name, what)
    }

    fn separated<T>(
        &mut self,
        sign: &str,
        mut each: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut all = vec![each(self)?];
        while self.eat(sign) {
            all.push(each(self)?);
        }
        Ok(all)
    }

    fn bracketed<T>(&mut self, each: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("`(`")?;
        if self.eat(")") {
            return Ok(Vec::new());
        }
        let all = self.separated(",", each)?;
        self.expect("`)` or `,`")?;
        Ok(all)
    }

    fn relations(&mut self) -> Parsed<Vec<Name>> {
        self.separated(",", |it| it.name("a relation's name"))
    }

    fn items(&mut self) -> Parsed<Vec<Item>> {
        let mut items = Vec::new();
        loop {
            match self.ahead(0) {
                (Token::End, _) => return Ok(items),
                (Token::Preprocessor, word) => match (word[1..].trim(), self.ahead(1).1) {
                    ("include", _) => self.directive("include", &mut items)?,
                    ("pragma", "once") => self.next += 2,
                    (word, _) => return self.refuse(format!("the preprocessor's `#{word}`")),
                },
                (_, "@") => return self.refuse("an annotation"),
                (_, ".") => {
                    self.advance();
                    self.directive(self.peek(), &mut items)?;
                }
                _ => items.push(self.clause()?),
            }
        }
    }

    fn directive(&mut self, word: &str, items: &mut Vec<Item>) -> Parsed<()> {
        const KNOWN: [&str; 9] = [
            "decl",
            "type",
            "input",
            "output",
            "printsize",
            "include",
            "once",
            "plan",
            "pragma",
        ];
        match word {
            "comp" | "init" | "override" => return self.refuse(format!("a component (`.{word}`)")),
            "functor" | "lattice" | "limitsize" | "number_type" | "symbol_type" => {
                return self.refuse(format!("`.{word}`"));
            }
            _ if KNOWN.contains(&word) => _ = self.advance(),
            _ => {
                return Err((
                    self.at(),
                    Problem::unknown("directive", word, KNOWN.into_iter()),
                ));
            }
        }
        match word {
            "decl" => self.declaration(items)?,
            "type" => items.push(self.type_definition()?),
            "include" => items.push(Item::Include(
                self.token(Token::Text, "a file's name in quotes")?,
            )),
            "input" | "output" | "printsize" => {
                let (names, storage) = (self.relations()?, self.storage(word == "input")?);
                items.extend(names.into_iter().map(|name| match word {
                    "input" => Item::Input(name, storage.clone()),
                    "output" => Item::Output(name, storage.clone()),
                    _ => Item::PrintSize(name),
                }));
            }
            // Joins are planned from the sizes of the relations.
            "plan" => {
                _ = self.separated(",", |it| {
                    it.token(Token::Integer, "a version's number")?;
                    it.expect("`:`")?;
                    it.bracketed(|it| it.token(Token::Integer, "an atom's number"))
                })?
            }
            "pragma" if !matches!(self.peek(), "\"magic-transform\"" | "\"suppress-warnings\"") => {
                return self.refuse(format!("`.pragma {}`", self.peek()));
            }
            "pragma" => while self.token(Token::Text, "").is_ok() {},
            _ => {}
        }
        Ok(())
    }

    fn declaration(&mut self, items: &mut Vec<Item>) -> Parsed<()> {
        let names = self.relations()?;
        let columns = self.bracketed(|it| {
            let name = it.name("a column's name")?;
            it.expect("`:` and a type")?;
            Ok((name, it.name("a type")?))
        })?;
        items.extend(
            names
                .into_iter()
                .map(|it| Item::Relation(it, columns.clone())),
        );
        while self.ahead(1).1 != "(" {
            match self.peek() {
                word if HINTS.contains(&word) => _ = self.advance(),
                "choice" => return self.refuse("`choice-domain`"),
                word @ ("eqrel" | "input" | "output" | "printsize") => {
                    return self.refuse(format!("the qualifier `{word}`"));
                }
                _ => break,
            }
        }
        Ok(())
    }

    fn type_definition(&mut self) -> Parsed<Item> {
        let name = self.name("a type's name")?;
        if self.eat("<:") {
            return Ok(Item::Type(name, vec![self.name("a type")?], true));
        }
        self.expect("`=` or `<:`")?;
        let members = self.separated("|", |it| match (it.peek(), it.ahead(1).1) {
            ("[", _) => it.refuse("a record type"),
            (_, "{") => it.refuse("an algebraic data type"),
            _ => it.name("a type"),
        })?;
        Ok(Item::Type(name, members, false))
    }

    fn storage(&mut self, is_input: bool) -> Parsed<Storage> {
        let mut storage = Storage::default();
        if self.peek() != "(" {
            return Ok(storage);
        }
        self.bracketed(|it| {
            let key = it.name("a parameter")?;
            it.expect("`=`")?;
            let value = it
                .token(Token::Text, "")
                .or_else(|_| it.name("a word or a string"))?
                .text;
            match (&*key.text, &*value) {
                ("IO", "file") | ("headers" | "rfc4180", "false") => {}
                ("IO", "stdout") if !is_input => storage.file.is_standard_output = true,
                ("headers", "true") => storage.file.has_header = true,
                ("delimiter", "") => {
                    return Err((key.at, Problem::Unsupported("an empty delimiter".into())));
                }
                ("delimiter", _) => storage.file.delimiter = value,
                ("filename", _) => (storage.file.name, storage.is_named) = (value.into(), true),
                (name, _) => {
                    return Err((
                        key.at,
                        Problem::Unsupported(format!("`{name}={}`", value.escape_debug())),
                    ));
                }
            }
            Ok(())
        })?;
        Ok(storage)
    }
}
