(* Format strings: lines of a log, written to a buffer and to strings. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

let levels = [| "debug"; "info"; "warning"; "error" |]

let line buffer n =
  Printf.bprintf buffer "[%s] request %d from %s took %d ms\n" levels.(n land 3) n
    (Printf.sprintf "10.%d.%d.%d" (n land 255) (n mod 200) (n mod 7))
    (n * 7 mod 1000);
  if n mod 8 = 0 then Printf.bprintf buffer "  retry=%B code=%04x %c\n" (n mod 16 = 0) (n land 0xFFFF) (Char.chr (65 + (n mod 26)))

let () =
  let buffer = Buffer.create 65536 and checksum = ref 0 in
  for round = 1 to max 1 (450 / divisor) do
    Buffer.clear buffer;
    for n = 1 to 1000 do line buffer ((round * 1000) + n) done;
    checksum := ((!checksum * 31) + Buffer.length buffer + Char.code (Buffer.nth buffer round)) land 0xFFFFFFFF
  done;
  Printf.printf "%d\n" !checksum
