//! The language, and its translation to a flat IR in which every value has a variable.
//!
//! ```text
//! e = "text" | x | (let x e e) | (fn (x ...) e) | (record (field e) ...) | (get e field) | (print e) | (e e ...)
//! ```

use std::iter::Peekable;

pub(crate) type Var = usize;

pub(crate) enum Operation {
    Text(String),
    /// The index of a function.
    Closure(usize),
    Record(Vec<(u32, Var)>),
    Get(Var, u32),
    Print(Var),
    Call(Var, Vec<Var>),
}

#[derive(Default)]
pub(crate) struct Function {
    pub(crate) params: Vec<Var>,
    pub(crate) body: Vec<(Var, Operation)>,
    pub(crate) result: Var,
}

#[derive(Default)]
pub(crate) struct Program {
    /// The first is the top level.
    pub(crate) functions: Vec<Function>,
    pub(crate) var_count: usize,
}

type Parsed<T> = Result<T, String>;

pub(crate) fn parse(source: &str) -> Parsed<Program> {
    let mut parser = Parser {
        tokens: tokens(source).into_iter().peekable(),
        program: Program::default(),
        scope: Vec::new(),
        fields: Vec::new(),
    };
    parser.function(&[])?;
    parser.tokens.next().map_or(Ok(parser.program), |extra| {
        Err(format!("unexpected `{extra}`"))
    })
}

fn tokens(mut source: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    loop {
        source = source.trim_start();
        let length = match source.chars().next() {
            None => return tokens,
            Some('(' | ')') => Some(1),
            Some('"') => source[1..].find('"').map(|end| end + 2),
            Some(_) => source.find(|c: char| c.is_whitespace() || "()".contains(c)),
        };
        let (token, rest) = source.split_at(length.unwrap_or(source.len()));
        tokens.push(token);
        source = rest;
    }
}

struct Parser<'a> {
    tokens: Peekable<std::vec::IntoIter<&'a str>>,
    program: Program,
    scope: Vec<(&'a str, Var)>,
    fields: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    fn function(&mut self, params: &[&'a str]) -> Parsed<usize> {
        let (index, outer) = (self.program.functions.len(), self.scope.len());
        let vars: Vec<_> = params.iter().map(|_| self.fresh()).collect();
        self.scope.extend(params.iter().copied().zip(vars.clone()));
        self.program.functions.push(Function {
            params: vars,
            ..Function::default()
        });
        self.program.functions[index].result = self.expression(index)?;
        self.scope.truncate(outer);
        Ok(index)
    }

    fn expression(&mut self, function: usize) -> Parsed<Var> {
        let token = self.token()?;
        let operation = if let Some(text) = token.strip_prefix('"') {
            Operation::Text(text.trim_end_matches('"').to_owned())
        } else if token != "(" {
            let binding = self.scope.iter().rfind(|(name, _)| *name == token);
            return binding
                .map(|&(_, var)| var)
                .ok_or(format!("`{token}` is not bound"));
        } else if self.accept("let") {
            let binding = (self.token()?, self.expression(function)?);
            self.scope.push(binding);
            let result = self.expression(function)?;
            self.scope.pop();
            return self.expect(")").map(|()| result);
        } else {
            let operation = self.operation(function)?;
            self.expect(")")?;
            operation
        };
        let var = self.fresh();
        self.program.functions[function].body.push((var, operation));
        Ok(var)
    }

    fn operation(&mut self, function: usize) -> Parsed<Operation> {
        Ok(if self.accept("fn") {
            self.expect("(")?;
            let params = self.list(Self::token)?;
            self.expect(")")?;
            Operation::Closure(self.function(&params)?)
        } else if self.accept("record") {
            Operation::Record(self.list(|this| {
                this.expect("(")?;
                let entry = (this.field()?, this.expression(function)?);
                this.expect(")").map(|()| entry)
            })?)
        } else if self.accept("get") {
            Operation::Get(self.expression(function)?, self.field()?)
        } else if self.accept("print") {
            Operation::Print(self.expression(function)?)
        } else {
            Operation::Call(
                self.expression(function)?,
                self.list(|this| this.expression(function))?,
            )
        })
    }

    /// Items up to a closing parenthesis, which is left unread.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        std::iter::from_fn(|| (self.tokens.peek() != Some(&")")).then(|| item(self))).collect()
    }

    fn field(&mut self) -> Parsed<u32> {
        let name = self.token()?;
        let number = self
            .fields
            .iter()
            .position(|known| *known == name)
            .unwrap_or_else(|| {
                self.fields.push(name);
                self.fields.len() - 1
            });
        Ok(number as u32)
    }

    fn fresh(&mut self) -> Var {
        self.program.var_count += 1;
        self.program.var_count - 1
    }

    fn token(&mut self) -> Parsed<&'a str> {
        self.tokens
            .next()
            .ok_or("the program ends too early".to_owned())
    }

    fn accept(&mut self, token: &str) -> bool {
        self.tokens.next_if_eq(&token).is_some()
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.accept(token) {
            Ok(())
        } else {
            Err(format!("expected `{token}`"))
        }
    }
}
