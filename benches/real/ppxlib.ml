(* A preprocessor of the rewriters that are linked with it. *)
let () = Ppxlib.Driver.standalone ()
