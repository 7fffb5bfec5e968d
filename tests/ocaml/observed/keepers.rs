//! Code that keeps a variable live while something else runs.

use super::sizes;
use super::writer::{Template, Writer, series};

/// How many helpers stand between a variable and what keeps it.
const DEPTHS: [u32; 7] = [0, 0, 1, 1, 1, 2, 3];

impl Writer {
    /// An integer that computes the closed `body` while `h` is live under ocamlrun and ocamlopt,
    /// and leaves `h` nowhere afterwards.
    pub(super) fn keeping(&mut self, h: &str, touch: &Template, body: &str) -> String {
        let depth = self.pick(&DEPTHS);
        self.keeping_within(depth, h, touch, body)
    }

    fn keeping_within(&mut self, depth: u32, h: &str, touch: &Template, body: &str) -> String {
        if depth == 0 {
            return self.used_after(h, touch, body);
        }
        let [f, g, p] = ["helper", "helper", "p"].map(|stem| self.name(stem));
        let way = self.rng.u32(..12);
        let inner = self.keeping_within(depth - 1, if way < 3 { &p } else { h }, touch, body);
        match way {
            0 | 1 => {
                let (params, arguments) = self.among_others(&p, h);
                format!("({} {arguments})", self.function("pass", &params, &inner))
            }
            2 => format!("(List.fold_left (fun sum {p} -> sum + {inner}) 0 [ {h} ])"),
            3 => format!("(let {f} k = k + {inner} in {f} 1 + {f} 2)"),
            4 | 5 => {
                format!("(let rec {f} k = if k = 0 then {inner} else 1 + {f} (k - 1) in {f} 2)")
            }
            6 => format!(
                "(let rec {f} k sum = if k = 0 then sum + {inner} else {g} (k - 1) (sum + 1)\n  \
                 and {g} k sum = {f} k (sum + 2) in {f} 2 0)"
            ),
            7 => format!("(List.fold_left (fun sum k -> sum + k + {inner}) 0 [ one ])"),
            8 => format!("(Lazy.force (lazy {inner}))"),
            9 => format!("(let module M = struct let run () = {inner} end in M.run ())"),
            10 => format!(
                "(let module F (X : sig val k : int end) = struct let run () = X.k + {inner} end in\n  \
                 let module M = F (struct let k = one end) in M.run ())"
            ),
            _ => {
                let count = self.size(&sizes::LIVE_VALUES);
                let values = series(count, "", |k| {
                    format!("let {f}_{k} = hide (Some (one + {k})) in ")
                });
                let uses = series(count, "", |k| format!(" + get {f}_{k}"));
                format!("({values}let {g} = {inner} in {g}{uses})")
            }
        }
    }

    fn used_after(&mut self, h: &str, touch: &Template, body: &str) -> String {
        let (r, used) = (self.name("result"), touch.on(h));
        let first = format!("let {r} = {body} in");
        match self.rng.u32(..14) {
            0 | 1 => format!("({first} ignore (Sys.opaque_identity {h}); {r})"),
            2 => format!("({first} let _ = Sys.opaque_identity {h} in {r})"),
            3 => format!("({first} {r} + sink {h})"),
            4 => format!("({first} if {r} < 0 then {used} else {r})"),
            5 => format!("(try {first} if {r} >= 0 then raise Exit else {r} with Exit -> {used})"),
            6 => format!("(try {body} with Not_found -> {used})"),
            7 => format!(
                "(let {r} = ref 0 in for _ = 1 to 1 + one do {r} := !{r} + {used}; {r} := {body} + !{r} done; !{r})"
            ),
            8 | 9 => self.passed_on(h, body),
            _ => format!("({first} {r} + {used})"),
        }
    }

    /// A recursion that does nothing with `h` but give it to itself.
    fn passed_on(&mut self, h: &str, body: &str) -> String {
        let (f, (params, arguments)) = (self.name("again"), self.among_others("p", h));
        let next = match self.rng.bool() {
            true => format!("{f} (k - 1) (sum + r) {params}"),
            false => format!("r + {f} (k - 1) sum {params}"),
        };
        self.item(&format!(
            "let rec {f} k sum {params} = if k = 0 then sum else let r = {body} in {next}"
        ));
        format!("({f} (one + 1) 0 {arguments})")
    }

    /// Parameters and their arguments: `param` and `argument`, and some integers.
    fn among_others(&mut self, param: &str, argument: &str) -> (String, String) {
        let count = self.size(&sizes::ARGUMENTS);
        let place = self.rng.usize(..count);
        let list = |it: &str, other: fn(usize) -> String| {
            series(
                count,
                " ",
                |k| if k == place { it.into() } else { other(k) },
            )
        };
        (
            list(param, |k| format!("a{k}")),
            list(argument, |k| format!("(one + {k})")),
        )
    }

    /// Once in `odds`, statements that make many calls and do nothing.
    pub(super) fn long_code(&mut self, odds: u32) -> String {
        match self.one_in(odds) {
            true => "flush stdout; ".repeat(self.size(&sizes::CALLS)),
            false => String::new(),
        }
    }
}
