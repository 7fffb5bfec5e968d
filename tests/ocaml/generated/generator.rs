//! Makes well-typed OCaml programs that end, from a seed.
//!
//! Recursion is only by counted templates, and code that is stored in something mutable is closed,
//! so that it cannot call itself through the store.

use std::rc::Rc;

use fastrand::Rng;

use super::term::{Term, Type};

const INTS: &[&str] = &[
    "0",
    "1",
    "2",
    "3",
    "7",
    "(-1)",
    "(-12)",
    "64",
    "255",
    "1000003",
    "max_int",
    "min_int",
    "0x7fffffff",
];
const FLOATS: &[&str] = &[
    "0.", "(-0.)", "1.", "0.5", "(-2.25)", "3.14", "1e300", "1e-300", "nan", "infinity",
];
const WIDE: &[&str] = &["0", "1", "-1", "5", "-77", "0x7fffffff", "-0x80000000"];
const COMPARISONS: &[&str] = &["=", "<>", "<", "<=", ">", ">="];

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

    fn term(&mut self, of: &Type) -> Term {
        let choice = if self.depth == 0 {
            self.rng.u32(..4)
        } else {
            self.rng.u32(2..14)
        };
        match choice {
            0..=2
                if *of != Type::Unit
                    && let Some((name, _)) = self.variable(|other| other == of) =>
            {
                self.fill(of, name, &[])
            }
            _ if self.depth == 0 => self.literal(of),
            0..=6 => self.introduce(of),
            7..=10 => self.eliminate(of),
            _ => self.control(of),
        }
    }

    fn literal(&mut self, of: &Type) -> Term {
        let text = match of {
            Type::Bool => self.rng.bool().to_string(),
            Type::Int => self.pick(INTS).into(),
            Type::Float => self.pick(FLOATS).into(),
            Type::Int32 => format!("{}l", self.pick(WIDE)),
            Type::Int64 => format!("{}L", self.pick(WIDE)),
            Type::String => format!("\"text{}\"", self.rng.u32(..4)),
            Type::Unit => format!("say_int {}", self.rng.u32(..100)),
            _ => return self.construct(of),
        };
        self.fill(of, text, &[])
    }

    fn construct(&mut self, of: &Type) -> Term {
        let (v, flip) = (self.name(), self.rng.bool());
        match of {
            Type::Vector => self.fill(of, "{ x = $; y = $ }", &[any(&Type::Float); 2]),
            Type::List(a) => self.fill(of, "[ $; $ ]", &[any(a); 2]),
            Type::Option(a) if flip => self.fill(of, "Some $", &[any(a)]),
            Type::Array(a) if flip => self.fill(of, "[| $; $; $ |]", &[any(a); 3]),
            Type::Array(a) => self.fill(of, "Array.make 4 $", &[any(a)]),
            Type::Ref(a) => self.fill(of, "ref $", &[any(a)]),
            Type::Lazy(a) => self.fill(of, "lazy $", &[any(a)]),
            Type::Table(a) => self.fill(of, "Table.singleton $ $", &[any(&Type::Int), any(a)]),
            Type::Pair(a, b) => self.fill(of, "$, $", &[any(a), any(b)]),
            Type::Record(a, b) => self.fill(
                of,
                "{ fixed = $; varying = $; count = 3 }",
                &[any(a), any(b)],
            ),
            Type::Choice(a, _) if flip => self.fill(of, "One $", &[any(a)]),
            Type::Choice(a, b) => self.fill(of, "Both ($, $)", &[any(a), any(b)]),
            Type::Function(a, b) => {
                self.fill(of, format!("fun ({v} : {a}) -> $"), &[(b, &[(&v, a)])])
            }
            _ => Term::constant(of),
        }
    }

    /// An operation that belongs to the type.
    fn introduce(&mut self, of: &Type) -> Term {
        let (other, v, choice) = (self.some_type(), self.name(), self.rng.u32(..8));
        let (int, float) = (any(&Type::Int), any(&Type::Float));
        match (of, choice) {
            (Type::Unit, _) => self.effect(),
            (Type::Bool, 0) => self.fill(of, "not $", &[any(of)]),
            (Type::Bool, 1 | 2) => self.operator(of, &["&&", "||"], of),
            (Type::Bool, 3) => self.operator(of, &["==", "!="], &Type::Ref(other.into())),
            (Type::Bool, _) => {
                let compared = self.comparable_type();
                self.operator(of, COMPARISONS, &compared)
            }
            (Type::Int, 0) => {
                let compared = self.comparable_type();
                let text = self.pick(&[
                    "compare $ $",
                    "compare (id $) (first $ ())",
                    "Hashtbl.hash ($, $)",
                ]);
                self.fill(of, text, &[any(&compared); 2])
            }
            (Type::Int, 1) => {
                let (text, from) = self.pick(&[
                    ("truncate $", Type::Float),
                    ("Int64.to_int $", Type::Int64),
                    ("Int32.to_int $", Type::Int32),
                    ("String.length $", Type::String),
                    ("Char.code $.[2]", Type::String),
                    ("abs $", Type::Int),
                    ("Array.length $", Type::Array(other.into())),
                    ("$ / 7", Type::Int),
                    ("$ mod 8", Type::Int),
                ]);
                self.fill(of, text, &[any(&from)])
            }
            (Type::Int, 2) => {
                let text = format!("$ {} ($ land 31)", self.pick(&["lsl", "lsr", "asr"]));
                self.fill(of, text, &[int; 2])
            }
            (Type::Int, _) => self.operator(
                of,
                &["+", "+", "-", "*", "/", "mod", "land", "lor", "lxor"],
                of,
            ),
            (Type::Float, 0) => self.fill(of, "float $", &[int]),
            (Type::Float, 1) => {
                let text = self.pick(&["sqrt $", "-. $", "abs_float $", "floor $", "sin $"]);
                self.fill(of, text, &[float])
            }
            (Type::Float, _) => self.operator(of, &["+.", "-.", "*.", "/."], of),
            (Type::Int32 | Type::Int64, 0) => self.fill(of, format!("{of:?}.of_int $"), &[int]),
            (Type::Int32 | Type::Int64, 1) => {
                let shift = self.pick(&["left", "right", "right_logical"]);
                self.fill(
                    of,
                    format!("{of:?}.shift_{shift} $ ($ land 31)"),
                    &[any(of), int],
                )
            }
            (Type::Int32 | Type::Int64, _) => {
                let operation = self.pick(&["add", "sub", "mul", "div", "rem", "logand", "logxor"]);
                self.fill(of, format!("{of:?}.{operation} $ $"), &[any(of); 2])
            }
            (Type::String, 0..=2) => self.fill(of, "string_of_int $", &[int]),
            (Type::String, _) => self.fill(of, "clip ($ ^ $)", &[any(of); 2]),
            (Type::Vector, 0 | 1) => self.fill(of, "{ $ with y = $ }", &[any(of), float]),
            (Type::Record(a, _), 0 | 1) => {
                self.fill(of, "{ $ with fixed = $ }", &[any(of), any(a)])
            }
            (Type::List(a), 0 | 1) => self.fill(of, "take 5 ($ :: $)", &[any(a), any(of)]),
            (Type::List(a), 2 | 3) => self.fill(
                of,
                "List.map $ $",
                &[any(&other.to(a)), any(&Type::List(other.clone().into()))],
            ),
            (Type::List(a), 4) => {
                self.fill(of, "List.filter $ $", &[any(&a.to(&Type::Bool)), any(of)])
            }
            (Type::List(a), 5) if !a.has_code() => self.fill(of, "List.sort compare $", &[any(of)]),
            (Type::Array(a), 0 | 1) => self.fill(
                of,
                format!("Array.init 4 (fun {v} -> $)"),
                &[(a, &[(&v, &Type::Int)])],
            ),
            (Type::Array(a), 2) => self.fill(
                of,
                "Array.map $ $",
                &[any(&other.to(a)), any(&Type::Array(other.clone().into()))],
            ),
            (Type::Array(_), 3) => self.fill(of, "Array.copy $", &[any(of)]),
            (Type::Table(a), 0..=4) => {
                self.fill(of, "Table.add ($ land 7) $ $", &[int, any(a), any(of)])
            }
            (Type::Choice(..), 0) => self.fill(of, format!("Unsure : {of}"), &[]),
            (Type::Function(a, b), 0) => {
                self.fill(of, "compose $ $", &[any(&other.to(b)), any(&a.to(&other))])
            }
            (Type::Function(a, b), 1) => {
                self.fill(of, "flip $ $", &[any(&a.to(&other.to(b))), any(&other)])
            }
            (Type::Function(a, b), 2) if a == b => self.fill(of, "twice $", &[any(of)]),
            _ => self.construct(of),
        }
    }

    fn operator(&mut self, of: &Type, operators: &[&str], operands: &Type) -> Term {
        let text = format!("$ {} $", self.pick(operators));
        self.fill(of, text, &[any(operands); 2])
    }

    fn effect(&mut self) -> Term {
        let unit = &Type::Unit;
        let is_mutable = |of: &Type| {
            matches!(
                of,
                Type::Ref(_) | Type::Array(_) | Type::Record(..) | Type::Vector
            )
        };
        let (v, choice) = (self.name(), self.rng.u32(..10));
        let (place, stored) = match self.variable(is_mutable) {
            Some((name, Type::Ref(a))) if choice < 6 => (format!("{name} :="), a),
            Some((name, Type::Array(a))) if choice < 6 => {
                (format!("{name}.({}) <-", self.rng.u32(..4)), a)
            }
            Some((name, Type::Record(_, b))) if choice < 4 => (format!("{name}.varying <-"), b),
            Some((name, Type::Record(..))) if choice < 6 => {
                (format!("{name}.count <- {name}.count +"), Type::Int.into())
            }
            Some((name, Type::Vector)) if choice < 6 => {
                (format!("{name}.y <-"), Type::Float.into())
            }
            _ if choice == 6 => {
                return self.fill(
                    unit,
                    format!("for {v} = 0 to $ land 3 do $ done"),
                    &[any(&Type::Int), (unit, &[(&v, &Type::Int)])],
                );
            }
            _ if choice == 7 && self.rng.bool() => return self.fill(unit, "Gc.minor ()", &[]),
            _ => {
                let Some((name, of)) = self.variable(|of| !of.has_code()) else {
                    return self.literal(unit);
                };
                return self.show(&name, &of);
            }
        };
        let hidden = if stored.has_code() {
            std::mem::take(&mut self.scope)
        } else {
            Vec::new()
        };
        let store = self.fill(unit, format!("{place} $"), &[any(&stored)]);
        self.scope.extend(hidden);
        store
    }

    /// Takes a value apart, or applies it, on the way to the type.
    fn eliminate(&mut self, of: &Type) -> Term {
        let (from, v, w) = (self.some_type(), self.name(), self.name());
        let (text, a, b) = match &from {
            Type::Vector => (
                format!("let {{ x = {v}; y = {w} }} = $ in $"),
                &Type::Float,
                Some(&Type::Float),
            ),
            Type::Pair(a, b) => (format!("let {v}, {w} = $ in $"), &**a, Some(&**b)),
            Type::Record(a, b) => (
                format!("let {{ fixed = {v}; varying = {w}; _ }} = $ in $"),
                &**a,
                Some(&**b),
            ),
            Type::Ref(a) => (format!("let {v} = !$ in $"), &**a, None),
            Type::Lazy(a) => (format!("let {v} = Lazy.force $ in $"), &**a, None),
            Type::Array(a) => (
                format!("let {v} = $.({}) in $", self.rng.u32(..4)),
                &**a,
                None,
            ),
            Type::Table(a) => {
                let text = format!(
                    "match Table.find ($ land 3) $ with {v} -> $ | exception Not_found -> $"
                );
                return self.fill(
                    of,
                    text,
                    &[any(&Type::Int), any(&from), (of, &[(&v, a)]), any(of)],
                );
            }
            Type::Option(a) => {
                let text = format!("match $ with Some {v} -> $ | None -> $");
                return self.fill(of, text, &[any(&from), (of, &[(&v, a)]), any(of)]);
            }
            Type::List(a) => {
                let text = format!("List.fold_left (fun {v} {w} -> $) $ $");
                return self.fill(of, text, &[(of, &[(&v, of), (&w, a)]), any(of), any(&from)]);
            }
            Type::Choice(a, b) => {
                let text = format!(
                    "match $ with One {v} -> $ | Both ({v}, {w}) -> $ | Neither -> $ | Unsure -> {}",
                    of.constant()
                );
                return self.fill(
                    of,
                    text,
                    &[
                        any(&from),
                        (of, &[(&v, a)]),
                        (of, &[(&v, a), (&w, b)]),
                        any(of),
                    ],
                );
            }
            Type::Function(a, b) => {
                return match &**b {
                    Type::Function(second, result) if self.rng.u32(..4) > 0 => self.fill(
                        of,
                        format!("let {v} = $ $ $ in $"),
                        &[any(&from), any(a), any(second), (of, &[(&v, result)])],
                    ),
                    _ => self.fill(
                        of,
                        format!("let {v} = $ $ in $"),
                        &[any(&from), any(a), (of, &[(&v, b)])],
                    ),
                };
            }
            _ => return self.fill(of, "$ $", &[any(&from.to(of)), any(&from)]),
        };
        let bound: Vec<_> = [(&*v, a)].into_iter().chain(b.map(|b| (&*w, b))).collect();
        self.fill(of, text, &[any(&from), (of, &bound)])
    }

    fn control(&mut self, of: &Type) -> Term {
        let (other, v, w, f) = (self.some_type(), self.name(), self.name(), self.name());
        let (int, boolean, cell) = (&Type::Int, &Type::Bool, &Type::Ref(of.clone().into()));
        match self.rng.u32(..16) {
            0..=2 => self.fill(
                of,
                format!("let {v} : {other} = $ in $"),
                &[any(&other), (of, &[(&v, &other)])],
            ),
            3 | 4 => self.fill(of, "if $ then $ else $", &[any(boolean), any(of), any(of)]),
            5 | 6 => self.fill(of, "$; $", &[any(&Type::Unit), any(of)]),
            7 => self.fill(
                of,
                format!(
                    "try $ with With_int {v} -> $ | Division_by_zero | Invalid_argument _ -> $"
                ),
                &[any(of), (of, &[(&v, int)]), any(of)],
            ),
            8 => {
                let (exception, payload) =
                    self.pick(&[("With_int", Type::Int), ("With_float", Type::Float)]);
                self.fill(
                    of,
                    format!("if $ && $ then raise ({exception} $) else $"),
                    &[any(boolean), any(boolean), any(&payload), any(of)],
                )
            }
            9 => {
                let text = format!(
                    "let exception E{f} of {other} in try (if $ then raise_notrace (E{f} $)); $ with E{f} {v} -> $"
                );
                self.fill(
                    of,
                    text,
                    &[any(boolean), any(&other), any(of), (of, &[(&v, &other)])],
                )
            }
            10 => {
                let text = format!(
                    "let rec {f} {w} {v} = if {w} <= 0 then {v} else {f} ({w} - 1) $ in {f} 3 $"
                );
                self.fill(of, text, &[(of, &[(&w, int), (&v, of)]), any(of)])
            }
            11 => {
                let text = format!(
                    "let rec {f} {w} = if {w} <= 0 then $ else let {v} = {f}' ({w} - 1) in $ and {f}' n = {f} (n - 1) in {f} 4"
                );
                self.fill(of, text, &[any(of), (of, &[(&w, int), (&v, of)])])
            }
            12 | 13 if !of.has_code() => {
                let text = format!(
                    "let {f} = ref $ in (try for {w} = 3 downto 1 do let {v} = !{f} in {f} := $ done with With_float _ -> ()); !{f}"
                );
                let text = if self.rng.bool() {
                    text
                } else {
                    text.replace("(try ", "(")
                        .replace(" with With_float _ -> ()", "")
                };
                self.fill(
                    of,
                    text,
                    &[any(of), (of, &[(&w, int), (&v, of), (&f, cell)])],
                )
            }
            14 => self.fill(
                of,
                "match $ land 7 with 0 -> $ | 1 | 5 -> $ | _ -> $",
                &[any(int), any(of), any(of), any(of)],
            ),
            _ if of.has_code() => self.fill(of, "first (id $) $", &[any(of), any(&other)]),
            _ => {
                let text = self.pick(&["max $ $", "min $ $", "first $ $"]);
                self.fill(of, text, &[any(of); 2])
            }
        }
    }
}
