(* The optimiser cannot know this, so nothing that is made from it is a constant. *)
let one = Array.length Sys.argv land 1 lor 1

(* An argument turns off the few claims that only ocamlrun and Windrow keep. *)
let is_ocamlopt = Array.length Sys.argv > 1

let report name holds sum =
  print_string name;
  print_string (if holds then ": true " else ": false ");
  print_endline (string_of_int sum)

let[@inline never] sink _ = 0
let[@inline never] hide x = x
let settle () = Gc.full_major (); Gc.full_major ()
let live_words () = settle (); (Gc.stat ()).Gc.live_words
let get = function Some n -> n | None -> 0

let mentions text word =
  let length = String.length word in
  let rec from i =
    i + length <= String.length text && (String.sub text i length = word || from (i + 1))
  in
  from 0

type 'a chain = End | Link of { item : 'a; mutable next : 'a chain }
type hidden = Hidden : 'a * int -> hidden
exception Carries of Obj.t * int
module type HOLDER = sig type t val held : t val n : int end

external hash : int -> int -> int -> 'a -> int = "caml_hash"

(* Reads all of a value, and gives 0. *)
let inspect x = if hash 10 10 0 x < 0 then 1 else 0
