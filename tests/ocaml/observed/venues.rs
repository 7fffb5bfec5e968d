//! The places where code can run: a thread, a domain, a fiber or a signal handler.

use super::writer::{Library, Writer};

impl Writer {
    /// Computes a closed integer, perhaps on another stack, and waits for it.
    pub(super) fn somewhere(&mut self, closed: String) -> String {
        match self.rng.u32(..8) {
            0 | 1 if self.link(Library::Threads) => format!(
                "(let r = ref 0 in Thread.join (Thread.create (fun () -> r := {closed}) ()); !r)"
            ),
            2 | 3 if self.link(Library::Unix) => format!(
                "(let r = ref None in\n  \
                 Sys.set_signal Sys.sigusr1 (Sys.Signal_handle (fun _ -> r := Some {closed}));\n  \
                 Unix.kill (Unix.getpid ()) Sys.sigusr1;\n  \
                 while !r == None do Unix.sleepf 1e-4 done; get !r)"
            ),
            4 if self.is_ocaml5() => format!("(Domain.join (Domain.spawn (fun () -> {closed})))"),
            5 if self.is_ocaml5() => format!(
                "(Effect.Deep.try_with (fun () -> {closed}) () {{ Effect.Deep.effc = (fun _ -> None) }})"
            ),
            _ => self.perhaps_called("visit", closed),
        }
    }

    /// Computes the integer that `around` makes of a closed one. That stands for `closed`, which an
    /// effect handler computes while the rest is suspended.
    pub(super) fn suspended(
        &mut self,
        closed: &str,
        around: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        let ask = self.name("Ask");
        self.declare(&format!("type _ Effect.t += {ask} : int Effect.t"));
        let fiber = around(self, &format!("(Effect.perform {ask})"));
        format!(
            "(Effect.Deep.try_with (fun () -> {fiber}) ()\n  \
             {{ Effect.Deep.effc = fun (type a) (e : a Effect.t) -> match e with\n  \
             | {ask} -> Some (fun (k : (a, int) Effect.Deep.continuation) -> Effect.Deep.continue k {closed})\n  \
             | _ -> None }})"
        )
    }
}
