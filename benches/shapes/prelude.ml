(* This goes before each shape. In a shape, what is between double braces is repeated, with a count
   in place of each dollar sign. These functions are never inlined, so each use of one is a call. *)
let hidden f = Sys.opaque_identity (ref f)
let text = hidden string_of_int and real = hidden float_of_int and total = ref 0
let note = hidden (fun s -> total := (!total * 31 + Hashtbl.hash (s : string)) land 0xffffff)
let run f = f (Array.length Sys.argv); f 2; print_int !total
