//! Wraps a value in others that reach it, though the program may never read it back.

use super::sizes;
use super::writer::{Template, Writer, series};

/// A value that is, or reaches, the one that a scenario watches.
#[derive(Clone)]
pub(super) struct Held {
    /// A closed expression that makes it.
    pub(super) make: String,
    /// An integer that needs it, under ocamlopt too.
    pub(super) touch: Template,
    /// Whether it is a boxed number, which some containers copy.
    pub(super) is_number: bool,
}

/// What makes a holder of `v` and an integer `n`, a use of it that leaves `v` unread, and the way
/// back to `v`.
type Wrapper = (String, String, Option<String>);

/// Wrappers that keep a number's box.
const CONTAINERS: [(&str, &str, Option<&str>); 13] = [
    ("(v, n)", "snd $", Some("fst $")),
    ("(n, v, n + 1)", "let a, _, b = $ in a + b", None),
    (
        "Some v",
        "match hide $ with Some _ -> 1 | None -> 0",
        Some("Option.get $"),
    ),
    ("[ v ]", "List.length $", Some("List.hd $")),
    ("[ (n, v) ]", "fst (List.hd $)", Some("snd (List.hd $)")),
    ("Hidden (v, n)", "let (Hidden (_, n)) = $ in n", None),
    (
        "Carries (Obj.repr v, n)",
        "match $ with Carries (_, n) -> n | _ -> 0",
        None,
    ),
    (
        "Link { item = v; next = End }",
        "match $ with Link { next = End; _ } -> 1 | _ -> 0",
        Some("match $ with Link link -> link.item | End -> exit 3"),
    ),
    (
        "let q = Queue.create () in Queue.add v q; q",
        "Queue.length $",
        Some("Queue.peek $"),
    ),
    (
        "let s = Stack.create () in Stack.push v s; s",
        "Stack.length $",
        Some("Stack.top $"),
    ),
    ("lazy (sink v + n)", "Bool.to_int (Lazy.is_val $)", None),
    (
        "Seq.map (fun _ -> n) (Seq.return v)",
        "Seq.fold_left ( + ) 0 $",
        None,
    ),
    (
        "(fun (type a) (x : a) -> (module struct type t = a let held = x let n = n end : HOLDER)) v",
        "let module M = (val $ : HOLDER) in M.n",
        None,
    ),
];

/// Wrappers that may store a number without its box.
const FLAT_CONTAINERS: [(&str, &str, Option<&str>); 6] = [
    ("[| v |]", "Array.length $", Some("$.(0)")),
    (
        "Array.make (254 + n mod 5) v",
        "Array.length $",
        Some("$.(2)"),
    ),
    (
        "Array.append [||] (Array.init 2 (fun _ -> v))",
        "Array.length $",
        Some("$.(1)"),
    ),
    ("ref v", "sink $", Some("!($)")),
    ("Atomic.make v", "sink $", Some("Atomic.get $")),
    ("hide (lazy v)", "Bool.to_int (Lazy.is_val $)", None),
];

/// These bring in much of the standard library.
const LARGE_CONTAINERS: [(&str, &str, Option<&str>); 2] = [
    (
        "let t = Hashtbl.create 1 in Hashtbl.add t n v; t",
        "Hashtbl.length $",
        None,
    ),
    (
        "object val held = v val n = n method n : int = n end",
        "$#n",
        None,
    ),
];

/// Ways for `v` to come back as itself.
const DETOURS: [&str; 6] = [
    "hide v",
    "fst (hide (v, n))",
    "List.hd (List.rev (List.map (fun x -> x) [ v ]))",
    "(let rec pass k x = if k = 0 then x else pass (k - 1) x in pass (n land 3) v)",
    "(try raise (Carries (Obj.repr v, n)) with Carries (_, _) -> v)",
    "Option.get (hide (if n > 0 then Some v else None))",
];

impl Writer {
    /// Wraps `held` up to three times.
    pub(super) fn held(&mut self, mut held: Held) -> Held {
        for _ in 0..self.pick(&[0, 1, 1, 1, 2, 2, 3]) {
            if self.one_in(4) {
                let detour = self.pick(&DETOURS);
                held.make = self.applied(detour, &held.make, held.is_number);
            }
            held = self.wrapped(&held);
        }
        held
    }

    fn wrapped(&mut self, inner: &Held) -> Held {
        let listed = |writer: &mut Self, list: &[(&str, &str, Option<&str>)]| {
            let (wrap, touch, unwrap) = writer.pick(list);
            (wrap.into(), touch.into(), unwrap.map(String::from))
        };
        let (wrap, mut touch, unwrap) = match self.rng.u32(..32) {
            0..7 => self.record(),
            7..9 => self.constructor(),
            9..14 => self.closure(inner),
            14..16 => self.partial_application(),
            16..18 => self.recursive_functions(),
            18 if self.settings.has_watchers && !inner.is_number => self.ephemeron_key(),
            19 => listed(self, &LARGE_CONTAINERS),
            20..24 if !inner.is_number => listed(self, &FLAT_CONTAINERS),
            _ => listed(self, &CONTAINERS),
        };
        if let Some(unwrap) = unwrap.filter(|_| self.one_in(3)) {
            let x = self.name("x");
            touch = format!("let {x} = {unwrap} in {}", inner.touch.on(&x));
        }
        let make = self.applied(&wrap, &inner.make, false);
        Held {
            make: self.perhaps_called("make", make),
            touch: Template(touch),
            is_number: false,
        }
    }

    /// Computes `body` with `value` for its `v`, in place or in a function.
    fn applied(&mut self, body: &str, value: &str, needs_call: bool) -> String {
        let n = self.int();
        if needs_call || self.rng.bool() {
            format!("({} {value} {n})", self.function("wrap", "v n", body))
        } else {
            format!("(let v = {value} and n = {n} in {body})")
        }
    }

    fn record(&mut self) -> Wrapper {
        let (name, width) = (self.name("r"), self.size(&sizes::FIELDS).max(2));
        let place = self.rng.usize(..width);
        let (is_mutable, is_assigned) = (self.rng.bool(), self.rng.bool());
        let field = |index| format!("{name}_{index}");
        let (of, value, held) = match (is_mutable, is_assigned) {
            (true, true) => (
                "'a option",
                "None",
                format!("Option.get $.{}", field(place)),
            ),
            _ => ("'a", "v", format!("$.{}", field(place))),
        };
        let mutable = if is_mutable { "mutable " } else { "" };
        let types = series(width, "; ", |index| match index == place {
            true => format!("{mutable}{} : {of}", field(index)),
            false => format!("{} : int", field(index)),
        });
        self.declare(&format!("type 'a {name} = {{ {types} }}"));
        let values = series(width, "; ", |index| match index == place {
            true => format!("{} = {value}", field(index)),
            false => format!("{} = n + {index}", field(index)),
        });
        let other = |index| field((place + 1 + index) % width);
        let wrap = match self.rng.u32(..4) {
            _ if is_mutable && is_assigned => {
                format!("let r = {{ {values} }} in r.{} <- Some v; r", field(place))
            }
            0 => format!("{{ (hide {{ {values} }}) with {} = n }}", other(0)),
            _ => format!("{{ {values} }}"),
        };
        let read = self.size(&[1, 6]).min(width - 1);
        let touch = series(read, " + ", |index| format!("$.{}", other(index)));
        (wrap, touch, Some(held))
    }

    fn constructor(&mut self) -> Wrapper {
        let [name, other, holds] = ["t", "Other", "Holds"].map(|stem| self.name(stem));
        self.declare(&format!(
            "type 'a {name} = {other} of int | {holds} of int * 'a"
        ));
        let made = format!("{holds} (n, v)");
        let wrap = match self.rng.bool() {
            true => format!("if n < 0 then {other} n else {made}"),
            false => made,
        };
        (
            wrap,
            format!("match $ with {other} n | {holds} (n, _) -> n"),
            Some(format!("match $ with {holds} (_, v) -> v | _ -> exit 3")),
        )
    }

    fn closure(&mut self, inner: &Held) -> Wrapper {
        let extra = self.size(&sizes::FIELDS) - 1;
        let slots = series(extra, "", |k| format!("let c{k} = n + {k} in "));
        let sum = series(extra, "", |k| format!(" + c{k}"));
        let body = match self.rng.u32(..4) {
            0 => format!("ignore v; n{sum}"),
            1 => format!("sink v + n{sum}"),
            2 => format!("let _ = v in (fun _ k -> k) v n{sum} + sink v"),
            _ => format!("if n < 0 then {} else n{sum}", inner.touch.on("v")),
        };
        let wrap = format!("{slots}(fun [@inline never] () -> {body})");
        (wrap, "$ ()".into(), None)
    }

    fn partial_application(&mut self) -> Wrapper {
        // ocamlopt splits a function of more parameters, and the second half drops the unused.
        const MOST: usize = 122;
        let count = self.size(&sizes::ARGUMENTS).min(MOST);
        let (place, given) = (self.rng.usize(..count), self.rng.usize(..3));
        let params = series(count, " ", |k| format!("a{k}"));
        let function = self.function("takes", &format!("n {params} () () ()"), "n");
        let arguments = series(count, " ", |k| if k == place { "v" } else { "n" }.into());
        (
            format!("{function} n {arguments}{}", " ()".repeat(given)),
            format!("${}", " ()".repeat(3 - given)),
            None,
        )
    }

    /// Only a function that is never called names `v`, but they all share one block.
    fn recursive_functions(&mut self) -> Wrapper {
        let count = self.size(&[2, 2, 2, 2, 3, 85]);
        let ring = series(count, "", |k| {
            let next = (k + 1) % count;
            format!(" and f{k} k = if k <= 0 then n else 1 + f{next} (k - 1)")
        });
        let entry = self.rng.usize(..count);
        let wrap = format!("let rec idle k = sink v + f0 k{ring} in hide f{entry}");
        (wrap, "$ 2".into(), None)
    }

    /// The key of an ephemeron whose data is `v`.
    fn ephemeron_key(&mut self) -> Wrapper {
        let cell = self.global("ephemeron", "Obj.Ephemeron.create 1");
        let wrap = format!(
            "let key = hide (ref n) in Obj.Ephemeron.set_key {cell} 0 (Obj.repr key); \
             Obj.Ephemeron.set_data {cell} (Obj.repr v); key"
        );
        (wrap, "!($)".into(), None)
    }
}
