//! Makes well-typed OCaml programs that end, from a seed.
//!
//! Recursion is only by counted templates, and code that is stored in something mutable is closed,
//! so that it cannot call itself through the store.

mod detours;
mod expressions;

use std::rc::Rc;

use fastrand::Rng;

use super::term::{Term, Type};

pub(super) fn program(seed: u64) -> Term {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        scope: Vec::new(),
        names: 0,
        depth: 0,
    };
    let mut whole = Term {
        of: Type::Unit,
        text: include_str!("prelude.ml").into(),
        parts: Vec::new(),
    };
    for _ in 0..generator.rng.usize(4..24) {
        generator.depth = generator.rng.u32(2..6);
        generator.item(&mut whole);
    }
    whole
}

struct Generator {
    rng: Rng,
    scope: Vec<(String, Type)>,
    names: usize,
    /// How much further terms may nest.
    depth: u32,
}

/// A hole to fill: its type, and the variables that it sees beside those in scope.
type Hole<'a> = (&'a Type, &'a [(&'a str, &'a Type)]);

fn any(of: &Type) -> Hole<'_> {
    (of, &[])
}

impl Generator {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Mostly a type that some variable has, so that variables get used.
    fn some_type(&mut self) -> Type {
        match self.variable(|_| true) {
            Some((_, of)) if self.rng.bool() => of,
            _ => self.new_type(2),
        }
    }

    fn new_type(&mut self, depth: u32) -> Type {
        if depth == 0 || self.rng.u32(..5) < 2 {
            use Type::{Bool, Float, Int, Int32, Int64, String, Unit, Vector};
            return self.pick(&[
                Int, Int, Int, Float, Float, Float, Bool, Int32, Int64, String, Vector, Unit,
            ]);
        }
        let [a, b] = [(); 2].map(|()| Rc::new(self.new_type(depth - 1)));
        match self.rng.u32(..14) {
            0 => Type::List(a),
            1 => Type::Option(a),
            2 => Type::Array(a),
            3 | 4 => Type::Ref(a),
            5 => Type::Lazy(a),
            6 => Type::Table(a),
            7 | 8 => Type::Pair(a, b),
            9 => Type::Record(a, b),
            10 => Type::Choice(a, b),
            11 => a.to(&self.new_type(1).to(&b)),
            _ => Type::Function(a, b),
        }
    }

    fn comparable_type(&mut self) -> Type {
        Some(self.some_type())
            .filter(|of| !of.has_code())
            .unwrap_or(Type::Float)
    }

    /// Later variables are likelier.
    fn variable(&mut self, fits: impl Fn(&Type) -> bool) -> Option<(String, Type)> {
        let found: Vec<_> = self.scope.iter().filter(|entry| fits(&entry.1)).collect();
        let mut index = || self.rng.usize(..found.len().max(1));
        found.get(index().max(index())).copied().cloned()
    }

    fn fill(&mut self, of: &Type, text: impl Into<String>, holes: &[Hole]) -> Term {
        let (depth, scope) = (self.depth, self.scope.len());
        self.depth = depth.saturating_sub(1);
        let fill = |&(of, bound): &Hole| {
            self.scope
                .extend(bound.iter().map(|&(name, of)| (name.into(), of.clone())));
            let part = self.term(of);
            self.scope.truncate(scope);
            part
        };
        let parts = holes.iter().map(fill).collect();
        self.depth = depth;
        Term {
            of: of.clone(),
            text: format!("({})", text.into()),
            parts,
        }
    }

    fn item(&mut self, whole: &mut Term) {
        let (name, of, a, b) = (
            self.name(),
            self.some_type(),
            self.some_type(),
            self.some_type(),
        );
        let guarded = |of: &Type| format!("(try $ with _ -> {} : {of})", of.constant());
        let (p, q) = (self.name(), self.name());
        let item = match self.rng.u32(..8) {
            0 | 1 => {
                let item = self.fill(&of, format!("let {name} = {}", guarded(&of)), &[any(&of)]);
                self.scope.push((name, of));
                item
            }
            2..=4 => {
                let text = format!("let {name} ({p} : {a}) ({q} : {b}) : {of} = $");
                let item = self.fill(&of, text, &[(&of, &[(&p, &a), (&q, &b)])]);
                self.scope.push((name, a.to(&b.to(&of))));
                item
            }
            5 => {
                let instance = |suffix| {
                    format!(
                        "module M{name}{suffix} = F{name} (struct let {p} = {} end)",
                        guarded(&a)
                    )
                };
                let text = format!(
                    "module F{name} (X : sig val {p} : {a} end) = struct open X let state = {} let f ({q} : {b}) : {of} = $ end\n{}\n{}",
                    guarded(&b),
                    instance("a"),
                    instance("b"),
                );
                let inside = [(&*p, &a), ("state", &b), (&*q, &b)];
                let item = self.fill(
                    &of,
                    text,
                    &[(&b, &inside[..1]), (&of, &inside), any(&a), any(&a)],
                );
                self.scope
                    .extend(["a", "b"].map(|suffix| (format!("M{name}{suffix}.f"), b.to(&of))));
                item
            }
            _ => self.fill(
                &Type::Unit,
                "let () = try $ with e -> say_exception e",
                &[any(&Type::Unit)],
            ),
        };
        whole.text += &format!("{}\n", &item.text[1..item.text.len() - 1]);
        whole.parts.extend(item.parts);
        if let Some((name, of)) = self.variable(|_| true) {
            whole.text += "let () = (try $ with e -> say_exception e); print_newline ()\n";
            whole.parts.push(self.show(&name, &of));
        }
    }

    /// Prints most of a value. What it leaves out is there for the analysis to find dead.
    fn show(&mut self, value: &str, of: &Type) -> Term {
        let v = self.name();
        let inner = |this: &mut Self, value: String, of: &Type| match this.rng.u32(..5) {
            0 => Term::constant(&Type::Unit),
            _ => this.show(&value, of),
        };
        let (text, parts) = match of {
            Type::Unit => (value.to_owned(), vec![]),
            Type::Bool => (format!("say (string_of_bool {value})"), vec![]),
            Type::Int => (format!("say_int {value}"), vec![]),
            Type::Float => (format!("say_float {value}"), vec![]),
            Type::Int32 | Type::Int64 => (format!("say ({of:?}.to_string {value})"), vec![]),
            Type::String => (format!("say {value}"), vec![]),
            Type::Vector => (
                format!("say_float {value}.{}", self.pick(&["x", "y"])),
                vec![],
            ),
            Type::List(a) => (
                format!("List.iter (fun {v} -> $) {value}"),
                vec![inner(self, v, a)],
            ),
            Type::Option(a) => (
                format!("Option.iter (fun {v} -> $) {value}"),
                vec![inner(self, v, a)],
            ),
            Type::Array(a) => (
                format!("Array.iter (fun {v} -> $) {value}"),
                vec![inner(self, v, a)],
            ),
            Type::Table(a) => (
                format!("Table.iter (fun k {v} -> say_int k; $) {value}"),
                vec![inner(self, v, a)],
            ),
            Type::Ref(a) => ("$".into(), vec![self.show(&format!("(!({value}))"), a)]),
            Type::Lazy(a) => (
                "$".into(),
                vec![self.show(&format!("(Lazy.force {value})"), a)],
            ),
            Type::Pair(a, b) => (
                format!("let {v} = {value} in $; $"),
                vec![
                    inner(self, format!("(fst {v})"), a),
                    inner(self, format!("(snd {v})"), b),
                ],
            ),
            Type::Record(a, b) => (
                format!("let {v} = {value} in $; $"),
                vec![
                    inner(self, format!("{v}.fixed"), a),
                    inner(self, format!("{v}.varying"), b),
                ],
            ),
            Type::Choice(a, b) => (
                format!(
                    "match {value} with One {v} -> $ | Both (_, {v}) -> $ | Unsure -> say \"?\" | Neither -> ()"
                ),
                vec![inner(self, v.clone(), a), inner(self, v, b)],
            ),
            Type::Function(a, b) => {
                let argument = self.fill(a, "$", &[any(a)]);
                (
                    format!("let {v} = {value} $ in $"),
                    vec![argument, self.show(&v, b)],
                )
            }
        };
        Term {
            of: Type::Unit,
            text: format!("({text})"),
            parts,
        }
    }
}
