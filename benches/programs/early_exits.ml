(* Exceptions as control flow: failed lookups, early exits, and unification that backtracks. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

exception Clash
exception Found of int

type term = Variable of int | Apply of int * term list

let rec term depth n =
  if depth = 0 || n mod 5 = 0 then Variable (n mod 6) else Apply (n mod 2, [ term (depth - 1) (n / 2); term (depth - 1) ((n * 7) + 1) ])

let rec matches bindings pattern subject =
  match (pattern, subject) with
  | Variable v, _ -> ( match List.assq v bindings with bound -> if bound == subject then bindings else raise Clash | exception Not_found -> (v, subject) :: bindings)
  | Apply (f, patterns), Apply (g, subjects) when f = g -> List.fold_left2 matches bindings patterns subjects
  | _ -> raise Clash

let first_above limit array = try Array.iteri (fun i x -> if x > limit then raise (Found i)) array; -1 with Found i -> i

let () =
  let rules = List.init 30 (fun n -> term 2 ((3 * n) + 1)) and subjects = Array.init 200 (fun n -> term 4 ((5 * n) + 2)) in
  let levels = Array.init 16 (fun i -> i * i) and checksum = ref 0 in
  for round = 1 to max 1 (700 / divisor) do
    subjects |> Array.iteri (fun i subject ->
        let bound = List.fold_left (fun sum rule -> sum + try List.length (matches [] rule subject) with Clash -> 0) 0 rules in
        checksum := ((!checksum * 31) + bound + first_above ((i + round) land 255) levels) land 0xFFFFFFFF)
  done;
  Printf.printf "%d\n" !checksum
