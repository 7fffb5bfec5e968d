//! The collectors must find the heap well formed, wherever they start.

use super::writer::Writer;

/// More elements than frames fit on the stack that the programs are run with.
const DEEPER_THAN_THE_STACK: usize = 70_000;

const COLLECTIONS: [&str; 4] = [
    "Gc.minor ()",
    "ignore (Gc.major_slice 0)",
    "ignore (Gc.major_slice 300)",
    "Gc.minor (); ignore (Gc.major_slice 50)",
];

impl Writer {
    pub(super) fn well_formed_heap(&mut self) {
        // OCaml 4 overflows at any instruction that touches the stack, and 5 only at a check.
        let odds = if self.is_ocaml5() { 10 } else { 4 };
        if !self.settings.is_stressed && self.one_in(odds) {
            self.overflow();
        } else {
            self.churn();
        }
    }

    /// Keeps the last few of many values in an old array, and reads each back later.
    fn churn(&mut self) {
        let shape = self.shape();
        let make = self.function("make", "i", &shape.make);
        let sum = self.function("sum", "it", &shape.sum.on("it"));
        let collect = self.pick(&COLLECTIONS);
        let between = match self.rng.u32(..4) {
            0 => format!("if i mod {} = 0 then ({collect});", self.rng.u32(3..40)),
            1 => "if i mod 150 = 3 then Gc.compact ();".into(),
            _ => String::new(),
        };
        let rounds = if self.settings.is_stressed { 5 } else { 600 };
        let churn = format!(
            "(let ring = Array.make 16 ({make} 0) in\n  \
             let sums = Array.make 16 ({sum} ring.(0)) and total = ref 0 in\n  \
             for i = 1 to {rounds} do\n    \
             ring.(i land 15) <- {make} i; sums.(i land 15) <- {sum} ring.(i land 15); {between}\n    \
             let old = i * 7 land 15 in\n    \
             total := if !total >= 0 && {sum} ring.(old) = sums.(old) then !total + sums.(old) else -1\n  \
             done; !total)"
        );
        let mut total = self.somewhere(churn);
        if self.one_in(3) {
            let it = self.interrupter(collect);
            total = format!("({}; let total = {total} in {}; total)", it.start, it.stop);
        }
        let report = self.report("heap", "total >= 0", "total");
        self.run(&format!("let total = {total} in\n  {report}"));
    }

    /// Stores young values in an old array until the stack overflows, then collects and reads them.
    fn overflow(&mut self) {
        let (value, read) = self.pick(&[
            ("Some n", "get it"),
            ("[ n ]", "List.hd it"),
            ("(0, n)", "snd it"),
            ("ref n", "!it"),
        ]);
        let cells = self.global("cells", "ref [||]");
        let step = self.global("step", "ref (fun n -> n + 1)");
        self.item(&format!(
            "let () = if one > 1 then {step} := fun n -> n + 2"
        ));
        let (fill, live) = (self.name("fill"), self.rng.usize(..4));
        let loads: String = (0..live)
            .map(|k| format!("let w{k} = !{step} n in "))
            .collect();
        let uses: String = (0..live).map(|k| format!("w{k} + ")).collect();
        let descend = format!("let r = {fill} cells (n + 1) in {uses}r + 1");
        self.item(&format!(
            "let rec {fill} cells n = {loads}cells.(n) <- {value}; {descend}"
        ));
        let report = self.report("heap", "!wrong = 0", "0");
        // ocamlopt's write barrier is in C, where an overflow is fatal on OCaml 4.
        self.run(&format!(
            "{cells} := Array.make {DEEPER_THAN_THE_STACK} (let n = -one in {value}); Gc.minor ();\n  \
             if not is_ocamlopt then (try exit ({fill} !{cells} 0) with Stack_overflow -> ());\n  \
             Gc.minor (); ignore (inspect (Array.init 250 (fun _ -> Array.make 250 (-2))));\n  \
             let wrong = ref 0 in\n  \
             Array.iteri (fun n it -> if {read} <> n && {read} <> -1 then incr wrong) !{cells};\n  \
             {report}"
        ));
    }
}
