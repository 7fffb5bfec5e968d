(* Exceptions as control flow: queens, subset sums and unification. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

exception Conflict

let queens size =
  let check column placed =
    List.iteri (fun i other -> if other = column || abs (other - column) = i + 1 then raise Conflict) placed
  in
  let rec place row placed =
    if row = size then 1
    else begin
      let solutions = ref 0 in
      for column = 0 to size - 1 do
        match check column placed with
        | () -> solutions := !solutions + place (row + 1) (column :: placed)
        | exception Conflict -> ()
      done;
      !solutions
    end
  in
  place 0 []

let rec subset target = function
  | _ when target = 0 -> []
  | [] -> raise Not_found
  | x :: rest when x > target -> subset target rest
  | x :: rest -> ( try x :: subset (target - x) rest with Not_found -> subset target rest)

type term = Variable of int | Apply of int * term list

exception Clash of int * int
exception Circular of int

let rec resolve bindings = function
  | Variable v as t -> ( try resolve bindings (List.assq v bindings) with Not_found -> t)
  | t -> t

let rec check_absent bindings v t =
  match resolve bindings t with
  | Variable w -> if v = w then raise (Circular v)
  | Apply (_, arguments) -> List.iter (check_absent bindings v) arguments

let rec unify bindings a b =
  match (resolve bindings a, resolve bindings b) with
  | Variable v, Variable w when v = w -> bindings
  | Variable v, t | t, Variable v -> check_absent bindings v t; (v, t) :: bindings
  | Apply (f, xs), Apply (g, ys) -> if f <> g then raise (Clash (f, g)) else List.fold_left2 unify bindings xs ys

let rec term depth n =
  if depth = 0 || n mod 11 = 0 then Variable (n mod 13)
  else Apply ((if n mod 9 = 0 then 1 else 0), [ term (depth - 1) ((n * 7 / 3) + 1); term (depth - 1) ((n * 5 / 2) + 2) ])

let () =
  let terms = List.init 70 (fun n -> term 3 (n + 1)) and coins = List.init 17 (fun i -> 10 + (6 * i)) in
  let outcome a b = try List.length (unify [] a b) with Clash (f, g) -> f - g | Circular v -> 100 + v in
  let checksum = ref 0 in
  let note n = checksum := ((!checksum * 31) + n) land 0xFFFFFFFF in
  for round = 1 to max 1 (120 / divisor) do
    note (queens 8);
    note (try List.length (subset (600 + round) coins) with Not_found -> -1);
    List.iter (fun a -> List.iter (fun b -> note (outcome a b)) terms) terms
  done;
  Printf.printf "%d\n" !checksum
