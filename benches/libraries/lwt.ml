(* packages: lwt.unix *)
let say word = Lwt.bind (Lwt.pause ()) (fun () -> Lwt_io.printl word)
let () = Lwt_main.run (Lwt_list.iter_s say [ "one"; "two" ])
