(* Polymorphic comparison: sets of pairs, sorted records, and association lists. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

module Points = Set.Make (struct
  type t = int * int

  let compare = compare
end)

type colour = Red | Green | Mixed of colour * int
type entry = { name : string; rank : int; colour : colour }

let rec colour n = match n mod 4 with 0 -> Red | 1 -> Green | _ -> Mixed (colour (n / 4), n mod 3)
let names = [| "ash"; "beech"; "birch"; "elder"; "elm"; "hawthorn"; "hazel" |]
let entry n = { name = names.(n mod 7); rank = n * 37 mod 11; colour = colour n }

let walk steps =
  let rec go n (x, y) seen =
    if n = 0 then Points.cardinal seen
    else
      let next = ((x + (n * n mod 7) - 3) mod 40, (y + (n * 5 mod 11) - 5) mod 40) in
      go (n - 1) next (if Points.mem next seen then seen else Points.add next seen)
  in
  go steps (0, 0) Points.empty

let () =
  let checksum = ref 0 in
  for round = 1 to max 1 (130 / divisor) do
    let entries = List.init 1500 (fun i -> entry (i * round)) in
    let distinct = List.length (List.sort_uniq compare entries) in
    let table = List.init 40 (fun i -> (colour i, i)) in
    let found = List.fold_left (fun sum e -> sum + Option.value (List.assoc_opt e.colour table) ~default:0) 0 entries in
    checksum := ((!checksum * 31) + distinct + found + walk (4000 + round)) land 0xFFFFFFFF
  done;
  Printf.printf "%d\n" !checksum
