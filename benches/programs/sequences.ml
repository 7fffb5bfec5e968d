(* Seq: pipelines of map, filter and flat_map, merged streams and running sums. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

let range low high = Seq.unfold (fun n -> if n > high then None else Some (n, n + 1)) low
let sum = Seq.fold_left ( + ) 0

let rec zip a b () =
  match (a (), b ()) with Seq.Cons (x, a), Seq.Cons (y, b) -> Seq.Cons ((x, y), zip a b) | _ -> Seq.Nil

let rec scan f state items () =
  match items () with
  | Seq.Nil -> Seq.Nil
  | Seq.Cons (x, rest) -> let state = f state x in Seq.Cons (state, scan f state rest)

let rec merge (a : int Seq.t) b () =
  match (a (), b ()) with
  | Seq.Nil, rest | rest, Seq.Nil -> rest
  | (Seq.Cons (x, a') as left), (Seq.Cons (y, b') as right) ->
    if x <= y then Seq.Cons (x, merge a' (fun () -> right)) else Seq.Cons (y, merge (fun () -> left) b')

let triples limit =
  range 1 limit
  |> Seq.flat_map (fun c -> range 1 c |> Seq.flat_map (fun b -> range 1 b |> Seq.map (fun a -> (a, b, c))))
  |> Seq.filter (fun (a, b, c) -> (a * a) + (b * b) = c * c)

let even_squares limit = range 1 limit |> Seq.filter (fun n -> n mod 2 = 0) |> Seq.map (fun n -> n * n) |> sum

let smoothed limit =
  let samples = range 1 limit |> Seq.map (fun n -> float (n * n mod 101)) in
  zip samples (scan (fun mean x -> (0.9 *. mean) +. (0.1 *. x)) 0. samples)
  |> Seq.filter_map (fun (x, mean) -> if x > mean then Some (x -. mean) else None)
  |> Seq.fold_left ( +. ) 0.

let multiples limit =
  List.to_seq [ 3; 5; 7; 11 ]
  |> Seq.map (fun k -> Seq.map (( * ) k) (range 1 (limit / k)))
  |> Seq.fold_left merge Seq.empty |> sum

let () =
  let checksum = ref 0 in
  let note n = checksum := ((!checksum * 31) + n) land 0xFFFFFFFF in
  for round = 1 to max 1 (110 / divisor) do
    note (triples (60 + (round mod 5)) |> Seq.map (fun (a, b, c) -> a + b + c) |> sum);
    note (even_squares (40_000 + round));
    note (truncate (smoothed (15_000 + round)));
    note (multiples (30_000 + round))
  done;
  Printf.printf "%d\n" !checksum
