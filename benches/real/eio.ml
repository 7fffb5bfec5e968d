(* Fibers, streams, cancellation, a pipe, files and a second domain, under Eio's own main loop. *)
open Eio.Std

let sum_of_squares count =
  let stream = Eio.Stream.create 8 and total = ref 0 in
  Fiber.both
    (fun () -> for i = 1 to count do Eio.Stream.add stream (i * i) done)
    (fun () -> for _ = 1 to count do total := !total + Eio.Stream.take stream done);
  !total

let echo_through_pipe count =
  Switch.run @@ fun sw ->
  let source, sink = Eio_unix.pipe sw in
  Fiber.fork ~sw (fun () ->
      Eio.Buf_write.with_flow sink (fun out ->
          for i = 1 to count do Eio.Buf_write.printf out "line %d\n" i done);
      Eio.Flow.close sink);
  let lines = Eio.Buf_read.(lines (of_flow source ~max_size:4096)) in
  Seq.fold_left (fun length line -> length + String.length line) 0 lines

let () =
  Eio_main.run @@ fun env ->
  let say format = Printf.ksprintf (fun line -> Eio.Flow.copy_string (line ^ "\n") env#stdout) format in
  say "squares: %d" (sum_of_squares 500_000);
  say "pipe: %d" (echo_through_pipe 200_000);
  let loser () = Fun.protect Fiber.await_cancel ~finally:(fun () -> traceln "cancelled") in
  say "race: %s" (Fiber.first loser (fun () -> Eio.Time.sleep env#clock 0.01; "timer"));
  (try Fiber.both (fun () -> Fiber.yield (); say "not reached") (fun () -> failwith "sibling")
   with Failure cause -> say "failed: %s" cause);
  let file = Eio.Path.(env#cwd / "note.txt") in
  Eio.Path.save file "saved" ~create:(`Or_truncate 0o644);
  say "file: %s" (Eio.Path.load file);
  (try say "%s" (Eio.Path.load Eio.Path.(env#cwd / "absent"))
   with Eio.Io (Eio.Fs.E (Not_found _), _) -> say "file: absent");
  say "domain: %d" (Eio.Domain_manager.run env#domain_mgr (fun () -> sum_of_squares 1000))
