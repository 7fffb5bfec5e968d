(* Allocation: short-lived complete trees beside a long-lived one, and red-black insertion. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

type tree = Empty | Fork of tree * tree

let rec complete depth = if depth = 0 then Fork (Empty, Empty) else Fork (complete (depth - 1), complete (depth - 1))
let rec size = function Empty -> 0 | Fork (left, right) -> 1 + size left + size right

module Red_black = struct
  type colour = Red | Black
  type t = Leaf | Node of colour * t * int * t

  let balance = function
    | Black, Node (Red, Node (Red, a, x, b), y, c), z, d
    | Black, Node (Red, a, x, Node (Red, b, y, c)), z, d
    | Black, a, x, Node (Red, Node (Red, b, y, c), z, d)
    | Black, a, x, Node (Red, b, y, Node (Red, c, z, d)) -> Node (Red, Node (Black, a, x, b), y, Node (Black, c, z, d))
    | colour, left, x, right -> Node (colour, left, x, right)

  let add x tree =
    let rec insert = function
      | Leaf -> Node (Red, Leaf, x, Leaf)
      | Node (colour, left, y, right) as node ->
        if x < y then balance (colour, insert left, y, right)
        else if x > y then balance (colour, left, y, insert right)
        else node
    in
    match insert tree with Node (_, left, y, right) -> Node (Black, left, y, right) | Leaf -> assert false

  let rec fold f tree acc = match tree with Leaf -> acc | Node (_, left, x, right) -> fold f right (f x (fold f left acc))
end

let () =
  let long_lived = complete 15 and checksum = ref 0 in
  let note n sum = ((sum * 31) + n) land 0xFFFFFFFF in
  for round = 1 to max 1 (120 / divisor) do
    List.iter
      (fun depth -> for _ = 1 to 1 lsl (14 - depth) do checksum := note (size (complete depth)) !checksum done)
      [ 4; 8; 12; 14 ];
    let set = ref Red_black.Leaf in
    for i = 1 to 6000 do set := Red_black.add (i * (7919 + round) mod 10_007) !set done;
    checksum := Red_black.fold note !set !checksum
  done;
  Printf.printf "%d\n" (note (size long_lived) !checksum)
