//! From words to IR.
//!
//! A program is integers, `+ - * dup drop swap`, `.` to print, `if … else … then`, and definitions
//! `: name … ;`. A defined word takes one number and leaves one.

use std::collections::HashMap;
use std::str::SplitWhitespace;

use windrow::ir::{
    BodyBuilder, Buffer, Callee, Code, CodeId, EntityRef, Extern, IntKind, IntOp, Kind, Prim,
    Program, Role, Simple, Static, StaticData, Unit, UnitId,
};

struct Translator<'a> {
    words: SplitWhitespace<'a>,
    program: Program,
    defined: HashMap<&'a str, CodeId>,
}

/// The stack exists only while compiling: it holds the operands that stand for its numbers.
type Stack = Vec<Simple>;

pub(crate) fn program(source: &str) -> Result<Program, String> {
    let mut translator = Translator {
        words: source.split_whitespace(),
        program: Program::default(),
        defined: HashMap::new(),
    };
    let mut body = BodyBuilder::new([]);
    translator.until(None, &mut body, &mut Stack::new())?;
    body.ret(&[]);
    let init = translator
        .program
        .codes
        .push(code("main", Vec::new(), body));
    translator.program.units.push(Unit {
        name: "Main".into(),
        init,
    });
    Ok(translator.program)
}

fn code(name: &str, results: Vec<Kind>, body: BodyBuilder) -> Code {
    Code {
        name: name.into(),
        unit: UnitId::new(0),
        location: None,
        takes_closure: false,
        is_tupled: false,
        zero_alloc: None,
        results,
        body: body.finish(),
    }
}

impl Translator<'_> {
    /// Translates words up to `end`, or with none to the end of the source.
    fn until(
        &mut self,
        end: Option<&str>,
        body: &mut BodyBuilder,
        stack: &mut Stack,
    ) -> Result<(), String> {
        while let Some(word) = self.words.next() {
            let mut pop = || stack.pop().ok_or(format!("the stack is empty at `{word}`"));
            let pushed = match word {
                _ if Some(word) == end => return Ok(()),
                ":" if end.is_none() => self.definition().map(|()| vec![])?,
                "dup" => vec![pop()?; 2],
                "drop" => pop().map(|_| vec![])?,
                "swap" => vec![pop()?, pop()?],
                "." => pop()
                    .map(|number| self.print(body, number))
                    .map(|()| vec![])?,
                "if" => self.conditional(pop()?, body, std::mem::take(stack))?,
                "+" | "-" | "*" => {
                    let op = match word {
                        "+" => IntOp::Add,
                        "-" => IntOp::Sub,
                        _ => IntOp::Mul,
                    };
                    let (b, a) = (pop()?, pop()?);
                    vec![
                        body.bind(Prim::IntArith(IntKind::Tagged, op), &[a, b])
                            .into(),
                    ]
                }
                _ => vec![match (self.defined.get(word), word.parse::<i32>()) {
                    (Some(&code), _) => body
                        .call_then(Callee::Direct(code), &[pop()?], Kind::Value)
                        .into(),
                    (None, Ok(number)) => Simple::Int(number.into()),
                    (None, Err(_)) => return Err(format!("unknown word `{word}`")),
                }],
            };
            stack.extend(pushed);
        }
        end.map_or(Ok(()), |end| Err(format!("a `{end}` is missing")))
    }

    fn definition(&mut self) -> Result<(), String> {
        let name = self.words.next().ok_or("a name is missing after `:`")?;
        self.defined.insert(name, self.program.codes.next_key());
        let mut body = BodyBuilder::new([Kind::Value]);
        let mut stack = vec![body.body().params()[0].into()];
        self.until(Some(";"), &mut body, &mut stack)?;
        if stack.len() != 1 {
            return Err(format!("`{name}` must leave one number"));
        }
        body.ret(&stack);
        self.program.codes.push(code(name, vec![Kind::Value], body));
        Ok(())
    }

    /// Gives the stack after `then`, which is the parameters of the continuation where the arms join.
    fn conditional(
        &mut self,
        test: Simple,
        body: &mut BodyBuilder,
        before: Stack,
    ) -> Result<Stack, String> {
        let arms = [(); 2].map(|()| body.declare(Role::Normal, []));
        body.branch(test, arms[0], arms[1]);
        let mut join = None;
        for (arm, end) in arms.into_iter().zip(["else", "then"]) {
            let mut stack = before.clone();
            body.start(arm);
            self.until(Some(end), body, &mut stack)?;
            let join = *join
                .get_or_insert_with(|| body.declare(Role::Normal, vec![Kind::Value; stack.len()]));
            if body.params(join).len() != stack.len() {
                return Err("the arms of an `if` must leave as many numbers".into());
            }
            body.jump(join, &stack, None);
        }
        let join = join.expect("there are two arms");
        body.start(join);
        Ok(body
            .params(join)
            .iter()
            .map(|&param| param.into())
            .collect())
    }

    /// Output goes through the channels of OCaml's runtime.
    fn print(&mut self, body: &mut BodyBuilder, number: Simple) {
        let format = Static::anonymous(None, StaticData::String(b"%d".into()));
        let format = self.program.symbols.push(format).into();
        let mut call = |body: &mut BodyBuilder, name: &str, operands: &[Simple]| -> Simple {
            let function = self
                .program
                .externs
                .push(Extern::unknown(name.into(), operands.len()));
            body.call_then(Callee::C(function), operands, Kind::Value)
                .into()
        };
        let text = call(body, "caml_format_int", &[format, number]);
        let length = body.bind(Prim::BufferLength(Buffer::Bytes), &[text]).into();
        let channel = call(body, "caml_ml_open_descriptor_out", &[Simple::Int(1)]);
        call(
            body,
            "caml_ml_output",
            &[channel, text, Simple::Int(0), length],
        );
        call(
            body,
            "caml_ml_output_char",
            &[channel, Simple::Int(b'\n'.into())],
        );
        call(body, "caml_ml_flush", &[channel]);
    }
}
