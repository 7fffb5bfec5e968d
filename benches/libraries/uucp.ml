(* packages: uucp *)
let describe code =
  let letter = Uchar.of_int code in
  Printf.printf "U+%04X %b %d\n" code (Uucp.Alpha.is_alphabetic letter) (Uucp.Break.tty_width_hint letter)

let () = List.iter describe [ 0x41; 0x301; 0x4E2D ]
