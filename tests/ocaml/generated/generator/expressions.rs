//! The forms that a term of each type can take.

use super::{Generator, Term, Type, any};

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

impl Generator {
    pub(super) fn term(&mut self, of: &Type) -> Term {
        let choice = if self.depth == 0 {
            self.rng.u32(..4)
        } else {
            self.rng.u32(2..17)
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
            11..=13 => self.control(of),
            _ => self.detour(of),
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
