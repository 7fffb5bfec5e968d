(* Hash tables: word counts, a memo table, and the game of life on a functorial table. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

let word n = String.init (3 + (n mod 5)) (fun i -> Char.chr (Char.code 'a' + ((n lsr (2 * i)) + i) mod 26))
let vocabulary = Array.init 4000 word

let count_words round =
  let counts = Hashtbl.create 64 in
  for i = 1 to 20_000 do
    let w = vocabulary.(((i * i) + (i * round)) mod Array.length vocabulary) in
    match Hashtbl.find_opt counts w with Some n -> incr n | None -> Hashtbl.add counts w (ref 1)
  done;
  Hashtbl.fold (fun w n sum -> sum + (String.length w * !n * !n)) counts 0

let longest_collatz limit =
  let memo = Hashtbl.create 64 in
  let rec length n =
    if n = 1 then 1
    else
      match Hashtbl.find memo n with
      | known -> known
      | exception Not_found ->
        let result = 1 + length (if n land 1 = 0 then n / 2 else (3 * n) + 1) in
        Hashtbl.add memo n result;
        result
  in
  let best = ref 0 in
  for n = 1 to limit do best := max !best (length n) done;
  !best

module Cells = Hashtbl.Make (struct
  type t = int * int

  let equal ((a, b) : t) (c, d) = a = c && b = d
  let hash (x, y) = ((x * 7919) + y) land max_int
end)

let generation alive =
  let neighbours = Cells.create 256 and next = Cells.create 256 in
  Cells.iter
    (fun (x, y) () ->
      for dx = -1 to 1 do
        for dy = -1 to 1 do
          if dx <> 0 || dy <> 0 then
            let cell = (x + dx, y + dy) in
            Cells.replace neighbours cell (1 + Option.value (Cells.find_opt neighbours cell) ~default:0)
        done
      done)
    alive;
  Cells.iter (fun cell n -> if n = 3 || (n = 2 && Cells.mem alive cell) then Cells.add next cell ()) neighbours;
  next

let () =
  let alive = ref (Cells.create 8) and checksum = ref 0 in
  List.iter (fun cell -> Cells.add !alive cell ()) [ (1, 0); (2, 0); (0, 1); (1, 1); (1, 2) ];
  for round = 1 to max 1 (70 / divisor) do
    for _ = 1 to 15 do alive := generation !alive done;
    let found = count_words round + longest_collatz (3000 + round) + Cells.length !alive in
    checksum := ((!checksum * 31) + found) land 0xFFFFFFFF
  done;
  Printf.printf "%d\n" !checksum
