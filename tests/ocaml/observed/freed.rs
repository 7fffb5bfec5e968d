//! A watched value must be freed once neither ocamlrun nor ocamlopt holds it.
//!
//! ocamlrun holds a variable until its scope ends, so each value here has left its scope.

use super::holders::Held;
use super::subjects::Watched;
use super::writer::{Template, Writer};

/// An empty container, a statement that puts `$` in `@`, and one that empties it.
const STORES: [(&str, &str, &str); 7] = [
    ("ref None", "@ := Some $", "@ := None"),
    ("ref []", "let v = $ in @ := v :: !@", "@ := List.tl !@"),
    ("Array.make 3 None", "@.(one) <- Some $", "@.(one) <- None"),
    (
        "Array.make 300 None",
        "@.(299) <- Some $",
        "Array.fill @ 290 10 None",
    ),
    ("Queue.create ()", "Queue.add $ @", "Queue.clear @"),
    ("Stack.create ()", "Stack.push $ @", "ignore (Stack.pop @)"),
    (
        "Atomic.make None",
        "Atomic.set @ (Some $)",
        "Atomic.set @ None",
    ),
];

impl Writer {
    pub(super) fn freed(&mut self) {
        let Watched { held, is_alive } = self.watched();
        let held = self.held(held);
        let report = self.report("freed", &format!("not ({is_alive})"), "sum");
        let check = format!("settle (); {report}");
        let meanwhile = match self.rng.u32(..4) {
            0 => "one".into(),
            1 => "(Gc.minor (); one)".into(),
            _ => format!("({}one)", self.long_code(2)),
        };
        if !self.one_in(3) {
            let sum = match self.rng.bool() {
                true => self.temporary(&held, &meanwhile),
                false => self.leaving(&held, &meanwhile),
            };
            let sum = self.global("sum", &sum);
            return self.item(&format!("let () = let sum = {sum} in {check}"));
        }
        let statement = match self.rng.u32(..6) {
            0 => {
                // A tail call ends the caller's scope.
                let (next, h) = (self.function("next", "sum", &check), self.name("h"));
                let kept = self.keeping(&h, &held.touch, &meanwhile);
                let body = format!("let {h} = {} in let sum = {kept} in {next} sum", held.make);
                format!("{} ()", self.function("first", "()", &body))
            }
            1 => {
                // What was made beside the value outlives it.
                let h = self.name("h");
                let kept = self.keeping(&h, &held.touch, &meanwhile);
                let (survivor, sum) = self.pick(&[
                    ("(fun () -> r)", "rest ()"),
                    ("Some r", "get rest"),
                    ("lazy (r + 1)", "Lazy.force rest"),
                    ("float r", "truncate rest"),
                ]);
                format!(
                    "let rest = (let {h} = {} in let r = {kept} in {survivor}) in\n  \
                     settle (); let is_alive = {is_alive} in {}",
                    held.make,
                    self.report("freed", "not is_alive", sum)
                )
            }
            _ => format!(
                "let sum = {} in\n  {check}",
                self.leaving(&held, &meanwhile)
            ),
        };
        self.run(&statement);
    }

    /// An integer that reads the value where top-level code is tempted to make a global of it: in a
    /// named function, or long after it was made.
    fn temporary(&mut self, held: &Held, meanwhile: &str) -> String {
        let [h, f] = ["h", "helper"].map(|stem| self.name(stem));
        let touch = match self.rng.bool() {
            true => Template(format!("{} + inspect $", held.touch.on("$"))),
            false => held.touch.clone(),
        };
        let read = touch.on(&h);
        let uses = match self.rng.u32(..4) {
            0 => format!(
                "let rec {f} k = if k = 0 then {meanwhile} else {read} + {f} (k - 1) in {f} 2"
            ),
            1 => format!(
                "let {f} k = k + {read} in List.fold_left (fun r k -> r + {f} k) {meanwhile} [ one; {f} 2 ]"
            ),
            2 => format!("{}let r = {meanwhile} in r + {read}", self.long_code(1)),
            _ => format!(
                "{}{}",
                self.long_code(1),
                self.keeping(&h, &touch, meanwhile)
            ),
        };
        format!("(let {h} = {} in\n  {uses})", held.make)
    }

    /// An integer that makes the value, holds it for `meanwhile`, and lets it go.
    fn leaving(&mut self, held: &Held, meanwhile: &str) -> String {
        match self.rng.u32(..10) {
            0 | 1 => {
                let (store, clear) = self.store();
                let put = store.on(&held.make);
                format!("({put}; let r = {meanwhile} in {clear}; r)")
            }
            2 => {
                let scoped = self.scoped(
                    held,
                    &format!("(if {meanwhile} > 0 then raise Queue.Empty else 0)"),
                );
                format!("(try {scoped} with Queue.Empty -> one)")
            }
            3 => {
                let scoped = self.scoped(held, meanwhile);
                format!("(let r = ref 0 in for _ = 0 to one do r := {scoped} + !r done; !r)")
            }
            4 if self.is_ocaml5() => self.suspended(meanwhile, |it, body| it.scoped(held, body)),
            _ => self.scoped(held, meanwhile),
        }
    }

    /// A top-level container, as the statements that put a value in it and take it out.
    pub(super) fn store(&mut self) -> (Template, String) {
        let (empty, put, clear) = self.pick(&STORES);
        let name = self.global("store", empty);
        (Template(put.replace('@', &name)), clear.replace('@', &name))
    }
}
