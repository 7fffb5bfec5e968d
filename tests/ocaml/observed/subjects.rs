//! The values whose death a program watches, and the ways to watch them.

use super::holders::Held;
use super::sizes;
use super::writer::{Template, Writer};

/// So many words stand out from all else in the heap.
const BULK: usize = 40_000;

pub(super) struct Watched {
    /// Makes the value and starts to watch it.
    pub(super) held: Held,
    /// A closed test of whether the latest such value is still alive.
    pub(super) is_alive: String,
}

/// A type, a value of it that is made from `n`, and a use of that.
type Subject = (&'static str, &'static str, &'static str);

const BLOCKS: [Subject; 11] = [
    ("bytes", "Bytes.make n 'a'", "Bytes.length $"),
    ("string", "string_of_int n", "String.length $"),
    ("int ref", "ref n", "!($)"),
    ("int * int", "(n, n + 1)", "snd $"),
    ("int option", "Some n", "get $"),
    ("int list", "[ n; n + 1 ]", "List.length $"),
    ("int array", "Array.make (254 + n mod 5) n", "$.(1)"),
    ("float array", "[| float n; 0.5 |]", "truncate $.(0)"),
    ("int -> int", "(fun k -> k + n)", "$ 1"),
    ("int * int", "(one, one)", "fst $"),
    ("Buffer.t", "Buffer.create n", "Buffer.length $"),
];
const INTEGERS: [Subject; 3] = [
    ("int64", "Int64.of_int n", "Int64.to_int $"),
    ("int32", "Int32.of_int n", "Int32.to_int $"),
    ("nativeint", "Nativeint.of_int n", "Nativeint.to_int $"),
];
const FLOAT: Subject = ("float", "float n +. 0.5", "truncate $");

impl Writer {
    pub(super) fn watched(&mut self) -> Watched {
        if !self.settings.has_watchers {
            return self.weighed();
        }
        let subject = match self.rng.u32(..8) {
            0 => FLOAT,
            1 | 2 => self.pick(&INTEGERS),
            _ => self.pick(&BLOCKS),
        };
        let (of, value, touch) = subject;
        let is_number = !BLOCKS.contains(&subject);
        let n = self.int();
        // ocamlopt boxes a number anew for each use, unless it came boxed from a call.
        let fresh = match self.rng.u32(..8) {
            _ if is_number => format!("{} {n}", self.function("fresh", "n", value)),
            0 => self.crowd(value),
            1..4 => format!("{} {n}", self.function("fresh", "n", value)),
            _ => format!("let n = {n} in {value}"),
        };
        let (watch, is_alive) = self.watcher(of, subject != FLOAT);
        let (s, touch) = (self.name("s"), Template(touch.into()));
        let watch = match self.rng.bool() {
            true => format!("{} {s}", self.function("watch", "s", &watch.on("s"))),
            false => watch.on(&s),
        };
        let make = format!("(let {s} : {of} = {fresh} in {watch}; {s})");
        let held = Held {
            make: self.perhaps_called("make", make),
            touch,
            is_number,
        };
        Watched { held, is_alive }
    }

    /// Makes `value` at one of many places.
    fn crowd(&mut self, value: &str) -> String {
        let arm = |n| format!("| {n} -> let n = one + {n} in {value}");
        let arms: String = (1..self.size(&sizes::SOURCES)).map(arm).collect();
        format!("(match one with {arms} | n -> {value})")
    }

    /// A statement that watches a value of type `of`, and the test of whether it is alive.
    fn watcher(&mut self, of: &str, can_finalise: bool) -> (Template, String) {
        let (watch, is_alive) = match self.rng.u32(if can_finalise { 0..9 } else { 3..9 }) {
            way @ 0..3 => {
                let latest = self.global("gone", "ref (ref false)");
                let finalise = if way == 0 {
                    "finalise_last"
                } else {
                    "finalise"
                };
                let flag = format!("let gone = ref false in {latest} := gone");
                (
                    format!("{flag}; Gc.{finalise} (fun _ -> gone := true) $"),
                    format!("not !(!{latest})"),
                )
            }
            3 => {
                let cell = self.global("ephemeron", "Obj.Ephemeron.create 1");
                (
                    format!("Obj.Ephemeron.set_key {cell} 0 (Obj.repr $)"),
                    format!("Obj.Ephemeron.check_key {cell} 0"),
                )
            }
            4 if self.rng.bool() => {
                let (module, table) = self.table("Ephemeron.K1.Make", of);
                (
                    format!("{module}.clear {table}; {module}.add {table} $ one"),
                    format!("({module}.stats_alive {table}).Hashtbl.num_bindings = 1"),
                )
            }
            4 => {
                let (module, table) = self.table("Weak.Make", of);
                (
                    format!("{module}.clear {table}; {module}.add {table} $"),
                    format!("{module}.count {table} = 1"),
                )
            }
            _ => {
                let length = self.size(&[1, 1, 1, 254]);
                let weak = self.global("weak", &format!("Weak.create {length}"));
                let index = self.rng.usize(..length);
                (
                    format!("Weak.set {weak} {index} (Some $)"),
                    format!("Weak.check {weak} {index}"),
                )
            }
        };
        (Template(watch), is_alive)
    }

    /// A module and an empty table of it, which never looks at its keys.
    fn table(&mut self, functor: &str, of: &str) -> (String, String) {
        let module = self.name("Table");
        self.item(&format!(
            "module {module} = {functor} (struct type t = {of} let equal _ _ = true let hash _ = 0 end)"
        ));
        let table = self.global("table", &format!("{module}.create 1"));
        (module, table)
    }

    /// An array so large that the size of the heap shows whether it is there.
    fn weighed(&mut self) -> Watched {
        let (before, n) = (self.global("before", "ref 0"), self.int());
        let make = format!("({before} := live_words (); Array.make {BULK} {n})");
        let held = Held {
            make: self.perhaps_called("make", make),
            touch: Template("$.(1)".into()),
            is_number: false,
        };
        let is_alive = format!("live_words () - !{before} > {}", BULK / 2);
        Watched { held, is_alive }
    }
}
