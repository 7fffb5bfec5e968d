(* Promises, mailboxes, cancellation, a pipe, files and a system thread, under Lwt's main loop. *)
open Lwt.Syntax

let rec repeat first last step =
  if first > last then Lwt.return_unit
  else
    let* () = step first in
    repeat (first + 1) last step

let sum_of_squares count =
  let mailbox = Lwt_mvar.create_empty () and total = ref 0 in
  let+ () = repeat 1 count (fun i -> Lwt_mvar.put mailbox (i * i))
  and+ () = repeat 1 count (fun _ -> Lwt.map (fun n -> total := !total + n) (Lwt_mvar.take mailbox)) in
  !total

let echo_through_pipe count =
  let source, sink = Lwt_io.pipe () in
  let+ () = Lwt.finalize (fun () -> repeat 1 count (Lwt_io.fprintlf sink "line %d")) (fun () -> Lwt_io.close sink)
  and+ length = Lwt_stream.fold (fun line length -> length + String.length line) (Lwt_io.read_lines source) 0 in
  length

let main () =
  let* () = Lwt.bind (sum_of_squares 1_000_000) (Lwt_io.printlf "squares: %d") in
  let* () = Lwt.bind (echo_through_pipe 200_000) (Lwt_io.printlf "pipe: %d") in
  let loser, _ = Lwt.task () in
  Lwt.on_cancel loser (fun () -> prerr_endline "cancelled");
  let* winner = Lwt.pick [ loser; Lwt.map (fun () -> "timer") (Lwt_unix.sleep 0.01) ] in
  let* () = Lwt_io.printlf "race: %s" winner in
  let read name =
    Lwt.catch
      (fun () -> Lwt_io.with_file ~mode:Input name (fun channel -> Lwt_io.read channel))
      (function Unix.Unix_error (ENOENT, _, _) -> Lwt.return "absent" | other -> Lwt.fail other)
  in
  let* () = Lwt_io.with_file ~mode:Output "note.txt" (fun channel -> Lwt_io.write channel "saved") in
  let* () = Lwt_list.iter_s (fun name -> Lwt.bind (read name) (Lwt_io.printlf "file: %s")) [ "note.txt"; "absent" ] in
  Lwt.bind (Lwt_preemptive.detach String.uppercase_ascii "thread") Lwt_io.printl

let () = Lwt_main.run (main ())
