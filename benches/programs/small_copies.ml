(* Small arrays and strings: a search over boards that are copied at each move. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

let moves = [| [ 1; 3 ]; [ 0; 2; 4 ]; [ 1; 5 ]; [ 0; 4; 6 ]; [ 1; 3; 5; 7 ]; [ 2; 4; 8 ]; [ 3; 7 ]; [ 4; 6; 8 ]; [ 5; 7 ] |]

let slide board gap tile =
  let next = Array.copy board in
  next.(gap) <- board.(tile);
  next.(tile) <- 0;
  next

let row_counts board =
  let counts = Array.make 3 0 in
  Array.iteri (fun at tile -> if at / 3 = tile / 3 then counts.(at / 3) <- counts.(at / 3) + 1) board;
  counts

let letters = [| "a"; "b"; "c"; "d"; "e"; "f"; "g"; "h"; "i" |]

let rec search depth board gap last path =
  if depth = 0 then (row_counts board).(1) + Char.code (String.sub path 3 4).[2]
  else
    List.fold_left
      (fun sum tile -> if tile = last then sum else sum + search (depth - 1) (slide board gap tile) tile gap (path ^ letters.(tile)))
      0 moves.(gap)

let () =
  let checksum = ref 0 in
  for round = 1 to max 1 (400 / divisor) do
    let board = Array.init 9 (fun at -> (at + round) mod 9) in
    checksum := ((!checksum * 31) + search 14 board ((9 - (round mod 9)) mod 9) (-1) "") land 0xFFFFFFFF
  done;
  Printf.printf "%d\n" !checksum
