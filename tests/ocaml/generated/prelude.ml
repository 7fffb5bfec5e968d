type ('a, 'b) record = { fixed : 'a; mutable varying : 'b; mutable count : int }
type vector = { x : float; mutable y : float }
type ('a, 'b) choice = Neither | Unsure | One of 'a | Both of 'a * 'b
type 'a node = Leaf | Node of { mutable item : 'a; next : 'a node }
type 'a hidden = Hidden : 'b * ('b -> 'a) -> 'a hidden
type extensible = ..
type extensible += Plain

exception With_int of int
exception With_float of float

module Table = Map.Make (struct type t = int let compare = compare end)

module type Packed = sig type t type result val made : t val use : t -> result end

let pack (type a r) made use : (module Packed with type result = r) =
  (module struct type t = a type result = r let made = made let use = use end)

let rec last x = function Leaf -> x | Node { item; next } -> last item next
let id x = x
let first a _ = a
let compose f g x = f (g x)
let twice f x = f (f x)
let flip f a b = f b a
let clip s = if String.length s > 40 then String.sub s 0 40 else s
let rec take n = function x :: rest when n > 0 -> x :: take (n - 1) rest | _ -> []
let say s = print_string s; print_char ' '
let say_int n = say (string_of_int n)
let say_float x = say (if x <> x then "nan" else Int64.to_string (Int64.bits_of_float x))

let say_exception = function
  | With_int n -> say_int n
  | With_float x -> say_float x
  | Failure s | Invalid_argument s -> say s
  | Not_found -> say "Not_found"
  | _ -> say "another exception"

