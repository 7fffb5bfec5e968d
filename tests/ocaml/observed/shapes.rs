//! Blocks, closures, calls and frames of awkward sizes, full of young values.

use super::sizes;
use super::writer::{Template, Writer, series};

/// A value that is made from an integer `i`, and a sum of all that is in it.
pub(super) struct Shape {
    pub(super) make: String,
    pub(super) sum: Template,
}

/// A type, a small value of it that is made from `$`, and the integer in such a value.
type Leaf = (&'static str, &'static str, &'static str);

const LEAVES: [Leaf; 6] = [
    ("int", "$", "$"),
    ("int option", "Some $", "get $"),
    ("int * int", "(i, $)", "snd $"),
    ("float", "float $", "truncate $"),
    ("int64", "Int64.of_int $", "Int64.to_int $"),
    ("int ref", "ref $", "!($)"),
];

/// The parts of one shape. They take two kinds of leaf in turn.
struct Parts {
    count: usize,
    leaves: [Leaf; 2],
}

impl Parts {
    fn of(&self, k: usize) -> &'static str {
        self.leaves[k % 2].0
    }

    fn value(&self, k: usize) -> String {
        Template(self.leaves[k % 2].1.into()).on(&format!("(i + {k})"))
    }

    fn read(&self, k: usize, part: &str) -> String {
        Template(self.leaves[k % 2].2.into()).on(part)
    }

    /// Binds `c0`, `c1` and so on.
    fn bindings(&self) -> String {
        series(self.count, "", |k| {
            format!("let c{k} = {} in ", self.value(k))
        })
    }

    fn sum(&self, part: impl Fn(usize) -> String) -> String {
        series(self.count, " + ", |k| self.read(k, &part(k)))
    }

    fn sum_of_bindings(&self) -> String {
        self.sum(|k| format!("c{k}"))
    }
}

impl Writer {
    pub(super) fn shape(&mut self) -> Shape {
        let (mut make, mut sum) = match self.rng.u32(..13) {
            0..4 => self.function_set(),
            4..6 => self.wide_closure(),
            6 | 7 => self.wide_record(),
            8 => self.wide_array(),
            9 | 10 => self.long_call(),
            _ => self.wide_frame(),
        };
        for _ in 0..self.rng.u32(..3) {
            let (wrap, unwrap) = self.pick(&[
                ("(Some i, $)", "snd $"),
                ("[ $ ]", "List.hd $"),
                ("lazy $", "Lazy.force $"),
                ("(let it = $ in fun () -> it)", "$ ()"),
                (
                    "(let it = ref None in Gc.minor (); it := Some $; it)",
                    "Option.get !($)",
                ),
                (
                    "(try if i < 0 then raise Exit else $ with Exit -> exit 3)",
                    "$",
                ),
            ]);
            let x = self.name("x");
            make = wrap.replace('$', &format!("({make})"));
            sum = format!("let {x} = {unwrap} in {}", Template(sum).on(&x));
        }
        Shape {
            make,
            sum: Template(sum),
        }
    }

    fn parts(&mut self, count: usize) -> Parts {
        let leaves = [self.pick(&LEAVES), self.pick(&LEAVES)];
        Parts { count, leaves }
    }

    /// One `let rec`, whose functions share a block.
    fn function_set(&mut self) -> (String, String) {
        // A function takes two words of the block, or three if it has several parameters.
        let (param, passed, given, words) =
            self.pick(&[("", "", "", 2), (" a", " (a + 1)", " 0", 3)]);
        let captured = self.rng.usize(1..4);
        let parts = self.parts(captured);
        let count = (self.size(&sizes::WORDS) + self.rng.usize(..8)) / words;
        let functions = series(count, "\n  and ", |k| {
            let (next, part) = ((k + 1) % count, k % captured);
            let part = parts.read(part, &format!("c{part}"));
            format!(
                "f{k} k{param} = if k <= 0 then {part}{} else f{next} (k - 1){passed}",
                param.replace('a', "+ a")
            )
        });
        let entry = self.rng.usize(..count);
        let make = format!("{}let rec {functions} in f{entry}", parts.bindings());
        (make, format!("$ 3{given}"))
    }

    fn wide_closure(&mut self) -> (String, String) {
        let count = self.size(&sizes::WORDS).saturating_sub(self.rng.usize(..3));
        let (parts, params) = (self.parts(count), self.pick(&["()", "() ()"]));
        let make = format!(
            "{}fun {params} -> {}",
            parts.bindings(),
            parts.sum_of_bindings()
        );
        (make, format!("$ {params}"))
    }

    fn wide_record(&mut self) -> (String, String) {
        let (name, count) = (self.name("wide"), self.size(&sizes::WORDS) - 1);
        let parts = self.parts(count);
        let mutable = self.pick(&["", "mutable "]);
        let fields = series(count, "; ", |k| {
            format!("{mutable}{name}_{k} : {}", parts.of(k))
        });
        let values = series(count, "; ", |k| format!("{name}_{k} = {}", parts.value(k)));
        let (last, make) = match self.rng.u32(..3) {
            0 => (
                name.as_str(),
                format!("let rec r = {{ {values}; {name} = r }} in r.{name}"),
            ),
            1 => (
                "int option",
                format!("{{ (hide {{ {values}; {name} = None }}) with {name} = Some i }}"),
            ),
            // With floats for leaves, the record is flat.
            _ => ("float", format!("{{ {values}; {name} = float i }}")),
        };
        self.declare(&format!("type {name} = {{ {fields}; {name} : {last} }}"));
        (make, parts.sum(|k| format!("$.{name}_{k}")))
    }

    fn wide_array(&mut self) -> (String, String) {
        let (count, leaf) = (self.size(&sizes::WORDS), self.pick(&LEAVES));
        let parts = Parts {
            count,
            leaves: [leaf; 2],
        };
        let literal = format!("[| {} |]", series(count, "; ", |k| parts.value(k)));
        let make = match self.rng.u32(..4) {
            0 => format!("Array.make {count} {}", parts.value(0)),
            1 => format!(
                "Array.map (fun i -> {}) (Array.make {count} i)",
                parts.value(0)
            ),
            _ => literal,
        };
        let element = parts.read(0, "element");
        (
            make,
            format!("Array.fold_left (fun sum element -> sum + {element}) 0 $"),
        )
    }

    /// A function of many parameters, applied to some of them.
    fn long_call(&mut self) -> (String, String) {
        let count = self.size(&sizes::ARGUMENTS[5..]);
        let (parts, f) = (self.parts(count), self.name("long"));
        let params = series(count, " ", |k| format!("c{k}"));
        let again = self.pick(&["", "1 + "]);
        self.item(&format!(
            "let rec {f} k {params} () =\n  \
             if k = 0 then (let it = hide (Some k) in get it + {}) else {again}{f} (k - 1) {params} ()",
            parts.sum_of_bindings()
        ));
        let callee = match self.rng.bool() {
            true => format!("(if i < 0 then fun _ -> exit 3 else {f})"),
            false => f,
        };
        let split = self.rng.usize(..=count);
        let [early, late] = [0..split, split..count]
            .map(|range| Vec::from_iter(range.map(|k| parts.value(k))).join(" "));
        (format!("hide ({callee} 2 {early}) {late}"), "$ ()".into())
    }

    /// Many values that are live across collections, in each frame of a recursion.
    fn wide_frame(&mut self) -> (String, String) {
        let count = self.size(&sizes::LIVE_VALUES[5..]);
        let (parts, f) = (self.parts(count), self.name("deep"));
        let inner =
            format!("if k = 0 then (if i land 15 = 0 then Gc.minor (); i) else {f} (k - 1) i");
        let inner = match self.rng.bool() {
            true => format!("try if ({inner}) > 0 then raise Exit else 0 with Exit -> k"),
            false => inner,
        };
        self.item(&format!(
            "let rec {f} k i = {}\n  let r = {inner} in r + {}",
            parts.bindings(),
            parts.sum_of_bindings()
        ));
        (format!("Some ({f} (i land 3) i)"), "get $".into())
    }
}
