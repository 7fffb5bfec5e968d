//! Gathers the top-level items of one scenario, and makes the small pieces that all kinds use.
//!
//! Expressions are text. One is *closed* if it names only top-level values, and can then be moved
//! into a function of its own.

use std::mem;

use fastrand::Rng;
use windrow::bytecode::Version;

use super::sizes;

/// Each includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Library {
    #[default]
    Standard,
    Unix,
    Threads,
}

/// What holds for a whole program.
pub(super) struct Settings {
    pub(super) version: Version,
    /// The most that it may link.
    pub(super) library: Library,
    /// Whether it may have finalisers, weak arrays and ephemerons.
    pub(super) has_watchers: bool,
    /// Whether it will collect at every safe point, and so must be brief.
    pub(super) is_stressed: bool,
}

#[derive(Clone, Default)]
pub(super) struct Scenario {
    /// They come first, since the type of a top-level reference cannot be a later one.
    pub(super) types: String,
    pub(super) items: String,
    pub(super) library: Library,
}

/// An expression with `$` for a variable.
#[derive(Clone)]
pub(super) struct Template(pub(super) String);

impl Template {
    pub(super) fn on(&self, variable: &str) -> String {
        format!("({})", self.0.replace('$', variable))
    }
}

pub(super) struct Writer {
    pub(super) rng: Rng,
    pub(super) settings: Settings,
    scenario: Scenario,
    names: usize,
    finished: usize,
}

/// The texts for `0..count`, with `separator` between them.
pub(super) fn series(count: usize, separator: &str, text: impl FnMut(usize) -> String) -> String {
    Vec::from_iter((0..count).map(text)).join(separator)
}

impl Writer {
    pub(super) fn new(rng: Rng, settings: Settings) -> Self {
        Self {
            rng,
            settings,
            scenario: Scenario::default(),
            names: 0,
            finished: 0,
        }
    }

    pub(super) fn finish(&mut self) -> Scenario {
        self.finished += 1;
        mem::take(&mut self.scenario)
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub(super) fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    pub(super) fn is_ocaml5(&self) -> bool {
        self.settings.version.major >= 5
    }

    /// Links `library`, if this program may.
    pub(super) fn link(&mut self, library: Library) -> bool {
        let is_allowed = library <= self.settings.library;
        if is_allowed {
            self.scenario.library = self.scenario.library.max(library);
        }
        is_allowed
    }

    pub(super) fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub(super) fn declare(&mut self, declaration: &str) {
        self.scenario.types.extend([declaration, "\n"]);
    }

    pub(super) fn item(&mut self, item: &str) {
        self.scenario.items.extend([item, "\n"]);
    }

    /// Binds a top-level name.
    pub(super) fn global(&mut self, stem: &str, value: &str) -> String {
        let name = self.name(stem);
        self.item(&format!("let {name} = {value}"));
        name
    }

    /// Defines a function that ocamlopt does not inline, and that Windrow may or may not.
    pub(super) fn function(&mut self, stem: &str, params: &str, body: &str) -> String {
        let (name, padding) = (self.name(stem), self.padding());
        self.item(&format!(
            "let[@inline never] {name} {params} =\n  {padding}{body}"
        ));
        name
    }

    /// Statements that do nothing but bring a body to about the size where inlining stops.
    pub(super) fn padding(&mut self) -> String {
        if !self.one_in(4) {
            return String::new();
        }
        let steps = self.size(&sizes::BODY) / 2;
        let sum = series(steps, "", |step| format!(" * one + {}", step + 1));
        format!("if one{sum} = 0 then exit 3;\n  ")
    }

    /// A closed integer that is no constant.
    pub(super) fn int(&mut self) -> String {
        format!("(one + {})", self.rng.u32(1..90))
    }

    /// The same closed expression, perhaps computed by a function.
    pub(super) fn perhaps_called(&mut self, stem: &str, closed: String) -> String {
        if self.rng.bool() {
            return closed;
        }
        format!("({} ())", self.function(stem, "()", &closed))
    }

    /// Prints whether the scenario's claim `holds`, and a `sum` of what it computed.
    pub(super) fn report(&self, claim: &str, holds: &str, sum: &str) -> String {
        format!("report \"{claim} {}\" ({holds}) ({sum})", self.finished)
    }

    /// Runs a closed statement from top-level code.
    pub(super) fn run(&mut self, statement: &str) {
        let item = match self.rng.u32(..7) {
            0 | 1 => format!("let () = {} ()", self.function("main", "()", statement)),
            2 => {
                let main = self.function("main", "()", statement);
                format!("let () = {main} (); {main} ()")
            }
            3 => format!("let () = for _ = 1 to 2 do {statement} done"),
            4 => {
                let [functor, instance] = ["Run", "Ran"].map(|stem| self.name(stem));
                format!(
                    "module {functor} () = struct let () = {statement} end\n\
                     module {instance} = {functor} ()"
                )
            }
            _ => format!("let () =\n  {statement}"),
        };
        self.item(&item);
    }
}
