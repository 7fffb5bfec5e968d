//! No update is lost between a load and a store that have no allocation, call or loop between them.
//!
//! Workers and a handler each add one to a cell and count that they did. The allocations, and the
//! other loads of the cell, stand just outside the section, where an optimiser would move them in.

use super::writer::{Library, Writer, series};

/// A shared counter.
struct Cell {
    /// A statement that adds one. It sees an integer `i`.
    add: String,
    /// A closed expression for the count.
    count: String,
    /// Whether a section holds a float or boxed integer, which ocamlopt boxes there.
    is_beyond_ocamlopt: bool,
}

/// A value that is made from `$`, and a constant of its type.
const BLOCKS: [(&str, &str); 6] = [
    ("[ $; i ]", "[]"),
    ("Some $", "None"),
    ("($, i, $)", "(0, 0, 0)"),
    ("(let k = $ in fun () -> k + i)", "(fun () -> 0)"),
    ("[| $; i |]", "[||]"),
    ("ref $", "ref 0"),
];
const NUMBERS: [(&str, &str); 3] = [
    ("float $ *. 0.5", "0."),
    ("Int64.of_int $", "0L"),
    ("Int32.of_int $", "0l"),
];

/// A count of nothing, one more than the count `old`, and the count `$` as an integer.
const COUNTS: [(&str, &str, &str); 6] = [
    ("0", "old + 1", "$"),
    ("[]", "i :: old", "List.length $"),
    ("(0, 0)", "(fst old + 1, i)", "fst $"),
    ("None", "Some (get old + 1)", "get $"),
    ("0.", "old +. 1.", "truncate $"),
    ("0L", "Int64.succ old", "Int64.to_int $"),
];

impl Writer {
    pub(super) fn no_lost_update(&mut self) {
        if self.is_ocaml5() && self.one_in(5) {
            return self.among_domains();
        }
        let cell = match self.rng.u32(..10) {
            0..4 => self.plain_cell(),
            4 => self.chain_cell(),
            5 | 6 => self.retried_cell(),
            _ => self.atomic_cell(),
        };
        let added = self.global("added", "ref 0");
        let add = self.function("add", "i", &cell.add);
        let has_threads = !self.one_in(4) && self.link(Library::Threads);
        let mut action = format!("{add} one; incr {added}");
        if has_threads {
            action += "; Thread.yield ()";
        }
        let interrupter = self.interrupter(&action);
        let step = match self.rng.bool() {
            true => format!("{add} i"),
            false => cell.add.clone(),
        };
        // The list varies where in a round the minor heap fills.
        let litter = self.global("litter", "ref []");
        let most = if self.settings.is_stressed {
            60
        } else {
            30_000
        };
        let work = format!(
            "let rounds = ref 0 in\n  \
             while !rounds < {most} && {} do\n    \
             let i = !rounds in\n    ({step});\n    \
             if i mod 7 = 0 then {litter} := [ i ];\n    incr rounds\n  done;\n  \
             {added} := !{added} + !rounds",
            interrupter.has_more
        );
        let work = self.function("work", "()", &work);
        let workers = match has_threads {
            true => format!(
                "List.iter Thread.join (List.init {} (fun _ -> Thread.create {work} ()))",
                self.rng.u32(2..4)
            ),
            false => format!("{work} ()"),
        };
        let excuse = if cell.is_beyond_ocamlopt {
            "is_ocamlopt || "
        } else {
            ""
        };
        let holds = format!(
            "{excuse}{} = !{added} && List.length !{litter} < 2",
            cell.count
        );
        let report = self.report("updates", &holds, "0");
        let (start, stop) = (interrupter.start, interrupter.stop);
        self.run(&format!("{start};\n  {workers};\n  {stop};\n  {report}"));
    }

    /// An integer in a mutable place.
    fn plain_cell(&mut self) -> Cell {
        let (load, store) = match self.rng.u32(..3) {
            0 => {
                let cell = self.global("cell", "ref 0");
                (format!("!{cell}"), format!("{cell} :="))
            }
            1 => {
                let cell = self.global("cell", "Array.make 4 0");
                let index = self.pick(&["2", "one"]);
                (format!("{cell}.({index})"), format!("{cell}.({index}) <-"))
            }
            _ => {
                let name = self.name("counter");
                self.declare(&format!(
                    "type {name} = {{ {name}_id : int; mutable {name} : int }}"
                ));
                let cell = self.global("cell", &format!("{{ {name}_id = one; {name} = 0 }}"));
                (format!("{cell}.{name}"), format!("{cell}.{name} <-"))
            }
        };
        let around = self.surroundings(&load);
        Cell {
            add: format!(
                "{}let old = {load} in {}{store} old + 1{}",
                around.before, around.inside, around.after
            ),
            count: format!("{}{load}", around.reads),
            is_beyond_ocamlopt: around.has_number,
        }
    }

    /// A list, whose new link is made before the section that joins it on.
    fn chain_cell(&mut self) -> Cell {
        let head = self.global("head", "ref End");
        let around = self.surroundings(&format!("(if !{head} == End then 0 else 1)"));
        let length = "let rec length n = function End -> n | Link link -> length (n + 1) link.next in length 0";
        Cell {
            add: format!(
                "let fresh = Link {{ item = i + 0; next = End }} in {}\
                 (match fresh with Link link -> link.next <- !{head} | End -> ()); {}{head} := fresh{}",
                around.before, around.inside, around.after
            ),
            count: format!("{}({length} !{head})", around.reads),
            is_beyond_ocamlopt: around.has_number,
        }
    }

    /// A compare-and-set that is written out.
    fn retried_cell(&mut self) -> Cell {
        let (zero, next, count) = self.pick(&COUNTS[1..4]);
        let cell = self.global("cell", &format!("ref {zero}"));
        let around = self.surroundings("i");
        let pause = self.pause();
        Cell {
            add: format!(
                "let rec retry () = let old = !{cell} in let next = {next} in {pause}{}\
                 if !{cell} == old then ({}{cell} := next{}) else retry () in retry ()",
                around.before, around.inside, around.after
            ),
            count: format!(
                "{}{}",
                around.reads,
                count.replace('$', &format!("!{cell}"))
            ),
            is_beyond_ocamlopt: around.has_number,
        }
    }

    fn atomic_cell(&mut self) -> Cell {
        let (zero, next, count) = self.pick(&COUNTS);
        let cell = self.global("cell", &format!("Atomic.make {zero}"));
        let swap = format!("Atomic.compare_and_set {cell} old");
        let (read, pause) = (format!("let old = Atomic.get {cell} in"), self.pause());
        let add = match self.rng.u32(..3) {
            0 if zero == "0" => {
                let last = self.global("last", "ref []");
                format!(
                    "{read} let seen = [ old; i ] in ignore (Atomic.fetch_and_add {cell} 1); {last} := seen; \
                     if List.length !{last} > 2 then exit 3"
                )
            }
            1 => format!("while {read} not ({swap} ({next})) do () done"),
            _ => format!(
                "let rec retry () = {read} let next = {next} in {pause}if not ({swap} next) then retry () in retry ()"
            ),
        };
        Cell {
            add,
            count: count.replace('$', &format!("(Atomic.get {cell})")),
            is_beyond_ocamlopt: false,
        }
    }

    /// Perhaps a call that stays a call, so that no load is reused across it.
    fn pause(&mut self) -> String {
        if self.rng.bool() {
            return String::new();
        }
        let spin = self.name("spin");
        self.item(&format!(
            "let rec {spin} n = if n > 0 then ({spin} (n - 1); if n = 100 then exit 3)"
        ));
        format!("{spin} one; ")
    }

    /// Allocations before a section, and the stores in and after it that use them.
    fn surroundings(&mut self, load: &str) -> Surroundings {
        let mut around = Surroundings::default();
        for _ in 0..self.rng.u32(1..4) {
            let is_number = self.one_in(4);
            let (value, constant) = self.pick(if is_number { &NUMBERS } else { &BLOCKS[..] });
            let (x, last) = (
                self.name("x"),
                self.global("last", &format!("ref ({constant})")),
            );
            let source = if self.rng.bool() { load } else { "i" };
            around.before += &format!("let {x} = {} in ", value.replace('$', source));
            let condition = self.pick(&["", "", "if i land 1 = 0 then ", "if i >= 0 then "]);
            if self.rng.bool() {
                around.inside += &format!("{condition}{last} := {x}; ");
                around.has_number |= is_number;
            } else {
                around.after += &format!("; {condition}{last} := {x}");
            }
            around.reads += &format!("inspect !{last} + ");
        }
        around
    }

    /// Domains run at once, so only atomics and locks protect a cell.
    fn among_domains(&mut self) {
        let cell = if self.one_in(3) {
            let (cell, lock) = (self.plain_cell(), self.global("lock", "Mutex.create ()"));
            let add = format!("Mutex.lock {lock}; ({}); Mutex.unlock {lock}", cell.add);
            Cell { add, ..cell }
        } else {
            self.atomic_cell()
        };
        let rounds = if self.settings.is_stressed { 10 } else { 400 };
        let work = format!("for i = 1 to {rounds} do {} done", cell.add);
        let (work, domains) = (self.function("work", "()", &work), self.rng.usize(1..3));
        let spawns = series(domains, "; ", |_| format!("Domain.spawn {work}"));
        let holds = format!("{0} - before = {1}", cell.count, (domains + 1) * rounds);
        let report = self.report("updates", &holds, "before");
        self.run(&format!(
            "let before = {} in\n  let others = [ {spawns} ] in\n  \
             {work} (); List.iter Domain.join others;\n  {report}",
            cell.count
        ));
    }
}

#[derive(Default)]
struct Surroundings {
    before: String,
    inside: String,
    after: String,
    /// Terms that add nothing to a sum, and read what was stored so that the stores stay.
    reads: String,
    has_number: bool,
}
