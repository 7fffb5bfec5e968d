//! Ways to have code run often at the safe points of other code.

use windrow::bytecode::Version;

use super::writer::{Library, Writer};

/// Closed statements. Once `stop` has run, the action never starts again.
pub(super) struct Interrupter {
    pub(super) start: String,
    pub(super) stop: String,
    /// A test of whether the action has yet to run as often as a few milliseconds allow.
    pub(super) has_more: String,
}

impl Writer {
    pub(super) fn interrupter(&mut self, action: &str) -> Interrupter {
        let version = self.settings.version;
        let has_memprof = version.major == 4 || version >= Version::new(5, 3);
        let left = self.global("left", "ref 0");
        let counted = |action: &str| format!("if !{left} > 0 then (decr {left}; {action})");
        let act = self.function("act", "()", action);
        let fire = self.function("fire", "()", &counted(&format!("{act} ()")));
        let (start, stop, budget) = match self.rng.u32(..6) {
            0..3 if self.link(Library::Unix) => (
                format!("{}; {}", handle("sigalrm", &fire), timer("REAL", "1e-4")),
                timer("REAL", "0."),
                40,
            ),
            0..4 if has_memprof => {
                let rate = self.pick(&["0.01", "0.05", "0.2"]);
                let sample = format!("(fun _ -> {fire} (); None)");
                let start = format!(
                    "ignore (Gc.Memprof.start ~sampling_rate:{rate} ~callstack_size:0\n  \
                     {{ Gc.Memprof.null_tracker with alloc_minor = {sample}; alloc_major = {sample} }})"
                );
                (start, "Gc.Memprof.stop ()".into(), 200)
            }
            _ => {
                // A young value's last finaliser runs after the next minor collection. Releasing it
                // lets another run while this one's thread has yielded.
                let arm = self.name("arm");
                let again = counted(&format!("{arm} (); Gc.finalise_release (); {act} ()"));
                self.item(&format!(
                    "let rec {arm} () = Gc.finalise_last (fun () -> {again}) (ref one)"
                ));
                (format!("{arm} ()"), "()".into(), 30)
            }
        };
        Interrupter {
            start: format!("{left} := {budget}; {start}"),
            stop: format!("{left} := 0; {stop}"),
            has_more: format!("!{left} > 0"),
        }
    }
}

/// Has `function` called with `()` on a signal.
pub(super) fn handle(signal: &str, function: &str) -> String {
    format!("Sys.set_signal Sys.{signal} (Sys.Signal_handle (fun _ -> {function} ()))")
}

/// Sets a repeating timer, or with `0.` stops it.
pub(super) fn timer(clock: &str, seconds: &str) -> String {
    format!(
        "ignore (Unix.setitimer Unix.ITIMER_{clock} {{ Unix.it_interval = {seconds}; it_value = {seconds} }})"
    )
}
