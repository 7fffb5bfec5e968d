//! A backtrace may lack frames, but never has those of an earlier exception.

use super::writer::Writer;

/// Integers that raise for a positive `n`, no two the same exception.
const FAILURES: [&str; 7] = [
    "if n > 0 then raise Exit else n",
    "if n > 0 then failwith \"no\" else n",
    "if n > 0 then raise (Carries (Obj.repr n, n)) else n",
    "int_of_string (String.make n 'x')",
    "[| 1 |].(n)",
    "n / (one - 1)",
    "List.assq n []",
];

/// Code that lets the exception of `$` through.
const PASSAGES: [&str; 5] = [
    "1 + $",
    "try $ with Stack_overflow -> 0",
    "try $ with e -> raise e",
    "List.fold_left (fun sum _ -> sum + $) 0 [ n ]",
    "(let r = ref 0 in for _ = 0 to n do r := $ done; !r)",
];

impl Writer {
    pub(super) fn own_backtrace(&mut self) {
        let mut failures = FAILURES;
        self.rng.shuffle(&mut failures);
        let first = self.failing("stale", failures[0]);
        let stale = self.function("stale", "n", &format!("try {first} with _ -> n"));
        // ocamlrun gives an instruction that has no position that of the next function.
        self.function("fence", "n", "sink n + sink n");
        let second = self.failing("fresh", failures[1]);
        let fetch = self.pick(&[
            "Printexc.get_backtrace ()",
            "Printexc.raw_backtrace_to_string (Printexc.get_raw_backtrace ())",
        ]);
        let fetch = self.perhaps_called("fetch", fetch.into());
        let report = self.report("backtrace", "not (mentions trace \"stale\")", "n");
        self.run(&format!(
            "Printexc.record_backtrace true;\n  let n = {stale} one in\n  \
             let trace = match {second} with r -> exit r | exception _ -> {fetch} in\n  \
             Printexc.record_backtrace false;\n  {report}"
        ));
    }

    /// `failure`, behind some handlers and some functions whose names start with `stem`.
    fn failing(&mut self, stem: &str, failure: &str) -> String {
        let mut failing = format!("({failure})");
        for _ in 0..self.rng.u32(..4) {
            failing = match self.rng.bool() {
                true => format!("({} n)", self.function(stem, "n", &failing)),
                false => format!("({})", self.pick(&PASSAGES).replace('$', &failing)),
            };
        }
        failing
    }
}
