//! A signal reaches code that never allocates, however it repeats.

use super::interrupters::{handle, timer};
use super::writer::{Library, Writer, series};

/// The timer counts processor time, and so many steps take hundreds of its ticks.
const STEPS_LOG2: u32 = 31;

impl Writer {
    pub(super) fn delivered(&mut self) {
        if !self.link(Library::Unix) {
            return self.no_lost_update();
        }
        let (armed, arrived) = (
            self.global("armed", "ref false"),
            self.global("arrived", "ref false"),
        );
        // The code either watches for the handler's store, or is thrown out by it.
        let (then, goes_on) = match self.rng.bool() {
            true => ("raise Exit", "true".to_owned()),
            false => ("()", format!("not !{arrived}")),
        };
        let on_signal = format!("if !{armed} then ({armed} := false; {arrived} := true; {then})");
        let on_signal = self.function("on_signal", "()", &on_signal);
        let busy = self.busy(&goes_on);
        let report = self.report("delivered", "is_ocamlopt || in_time", "0");
        // Under ocamlopt nothing need poll.
        self.run(&format!(
            "{arrived} := false; {}; {};\n  \
             let in_time = is_ocamlopt || (try {armed} := true; let r = {busy} in\n  \
             {armed} := false; r <> min_int && !{arrived} with Exit -> true) in\n  {};\n  {report}",
            handle("sigprof", &on_signal),
            timer("PROF", "1e-3"),
            timer("PROF", "0."),
        ));
    }

    /// An integer that takes seconds to compute, unless `goes_on` becomes false.
    fn busy(&mut self, goes_on: &str) -> String {
        let (f, count) = (self.name("busy"), self.rng.usize(1..4));
        let steps = format!("(one lsl {STEPS_LOG2})");
        let is_tree = match self.rng.u32(..4) {
            0 => {
                return format!(
                    "(let k = ref {steps} and r = ref 0 in \
                     while !k > 0 && {goes_on} do r := !r * 3 lxor !k; decr k done; !r land 1)"
                );
            }
            way => way > 1,
        };
        let indirect = self
            .one_in(3)
            .then(|| self.global("callee", "ref (fun _ _ -> 0)"));
        let functions = series(count, "\nand ", |k| {
            let next = match &indirect {
                Some(callee) if k + 1 == count => format!("!{callee}"),
                _ => format!("{f}_{}", (k + 1) % count),
            };
            let step = match is_tree {
                true => format!("{next} (k - 1) (r + 1) + {next} (k - 1) (r * 3)"),
                false => format!("{next} (k - 1) (r * 3 lxor k)"),
            };
            format!("{f}_{k} k r = if k > 0 && {goes_on} then {step} else r land 1")
        });
        self.item(&format!("let rec {functions}"));
        if let Some(callee) = indirect {
            self.item(&format!("let () = {callee} := {f}_0"));
        }
        match is_tree {
            true => format!("{f}_0 (one + {}) 0", STEPS_LOG2 - 2),
            false => format!("{f}_0 {steps} 0"),
        }
    }
}
