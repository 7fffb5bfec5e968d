(* Iterators as functions that take a consumer, in pipelines. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

let range low high yield = for i = low to high do yield i done
let of_array array yield = Array.iter yield array
let map f source yield = source (fun x -> yield (f x))
let filter keep source yield = source (fun x -> if keep x then yield x)
let flat_map f source yield = source (fun x -> f x yield)

let fold f init source =
  let total = ref init in
  source (fun x -> total := f !total x);
  !total

let triples limit =
  range 1 limit
  |> flat_map (fun c -> range 1 c |> flat_map (fun b -> range 1 b |> map (fun a -> (a, b, c))))
  |> filter (fun (a, b, c) -> (a * a) + (b * b) = c * c)
  |> fold (fun sum (a, b, c) -> sum + a + b + c) 0

let energy samples = of_array samples |> filter (fun x -> x > 0.1) |> map (fun x -> x *. x) |> fold ( +. ) 0.

let () =
  let samples = Array.init 50_000 (fun i -> sin (float i)) and checksum = ref 0 in
  for round = 1 to max 1 (200 / divisor) do
    checksum := ((!checksum * 31) + triples (100 + (round mod 9)) + truncate (energy samples)) land 0xFFFFFFFF
  done;
  Printf.printf "%d\n" !checksum
