//! A watched value must be alive while ocamlrun and ocamlopt both hold it.

use super::holders::Held;
use super::subjects::Watched;
use super::writer::Writer;

const COLLECTIONS: [&str; 6] = [
    "Gc.full_major ()",
    "Gc.full_major ()",
    "settle ()",
    "Gc.compact ()",
    "Gc.major (); Gc.major ()",
    "Gc.minor ()",
];

impl Writer {
    pub(super) fn alive(&mut self) {
        let Watched { held, is_alive } = self.watched();
        let held = self.held(held);
        let deaths = self.global("deaths", "ref 0");
        let before = self.long_code(8);
        let collect = self.pick(&COLLECTIONS);
        let check = format!("({before}{collect}; if not ({is_alive}) then incr {deaths}; one)");
        let check = self.somewhere(check);
        let sum = match self.rng.u32(..10) {
            0 => self.stored(&held, &check),
            1 => self.exported(&held, &check),
            2 if self.is_ocaml5() => self.suspended(&check, |it, check| it.scoped(&held, check)),
            _ => self.scoped(&held, &check),
        };
        let report = self.report("alive", &format!("!{deaths} = 0"), "sum");
        self.run(&format!("let sum = {sum} in\n  {report}"));
    }

    /// Makes the value, and computes `body` while a variable holds it.
    pub(super) fn scoped(&mut self, held: &Held, body: &str) -> String {
        let h = self.name("h");
        let kept = self.keeping(&h, &held.touch, body);
        format!("(let {h} = {} in\n  {kept})", held.make)
    }

    /// The value is put where nothing reads it.
    fn stored(&mut self, held: &Held, check: &str) -> String {
        let (store, _) = self.store();
        format!("({}; {check})", store.on(&held.make))
    }

    /// The unit exports the value, and nothing uses it.
    fn exported(&mut self, held: &Held, check: &str) -> String {
        if self.rng.bool() {
            self.global("export", &held.make);
        } else {
            let module = self.name("Exports");
            self.item(&format!(
                "module {module} = struct let it = {} end",
                held.make
            ));
        }
        check.into()
    }
}
