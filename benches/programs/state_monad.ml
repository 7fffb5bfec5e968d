(* A state monad with errors, which numbers and evaluates the nodes of a tree. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

type 'a m = int -> ('a * int, string) result

let return x : 'a m = fun state -> Ok (x, state)
let ( let* ) (m : 'a m) (f : 'a -> 'b m) : 'b m = fun state -> match m state with Ok (x, state) -> f x state | Error e -> Error e
let get : int m = fun state -> Ok (state, state)
let put state : unit m = fun _ -> Ok ((), state)
let fail message : 'a m = fun _ -> Error message

let fresh =
  let* n = get in
  let* () = put (n + 1) in
  return n

type tree = Leaf of int | Sum of tree * tree | Scale of int * tree

let rec grow depth n =
  if depth = 0 then Leaf n else if n mod 5 = 0 then Scale (n mod 7, grow (depth - 1) (n + 1))
  else Sum (grow (depth - 1) (2 * n), grow (depth - 1) ((3 * n) + 1))

let rec weigh = function
  | Leaf n -> if n < 0 then fail "negative" else let* id = fresh in return (n + id)
  | Sum (a, b) -> let* a = weigh a in let* b = weigh b in return ((a + b) land 0xFFFFFF)
  | Scale (k, a) -> let* before = get in let* a = weigh a in let* after = get in return ((k * a) + after - before)

let () =
  let tree = grow 14 1 and checksum = ref 0 in
  for round = 1 to max 1 (400 / divisor) do
    match weigh tree round with
    | Ok (sum, state) -> checksum := ((!checksum * 31) + sum + state) land 0xFFFFFFFF
    | Error message -> failwith message
  done;
  Printf.printf "%d\n" !checksum
