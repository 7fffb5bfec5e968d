let () = List.iteri (Printf.printf "%2d: %s\n") [ "alpha"; "beta"; Sys.ocaml_version ]
