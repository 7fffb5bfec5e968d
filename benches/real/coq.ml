(* coqc, with its plugins linked in, since a native executable cannot load bytecode. *)
let () = Coqc.main ()
