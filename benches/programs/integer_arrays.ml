(* Integer arrays: a sieve, edit distance, a knapsack and union-find. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

let count_primes limit =
  let composite = Array.make (limit + 1) false and count = ref 0 in
  for n = 2 to limit do
    if not composite.(n) then begin
      incr count;
      let multiple = ref (n * n) in
      while !multiple <= limit do
        composite.(!multiple) <- true;
        multiple := !multiple + n
      done
    end
  done;
  !count

let edit_distance (a : int array) b =
  let rows = Array.length a and columns = Array.length b in
  let table = Array.make_matrix (rows + 1) (columns + 1) 0 in
  for i = 0 to rows do table.(i).(0) <- i done;
  for j = 0 to columns do table.(0).(j) <- j done;
  for i = 1 to rows do
    for j = 1 to columns do
      let replace = table.(i - 1).(j - 1) + if a.(i - 1) = b.(j - 1) then 0 else 1 in
      table.(i).(j) <- Int.min replace (1 + Int.min table.(i - 1).(j) table.(i).(j - 1))
    done
  done;
  table.(rows).(columns)

let knapsack items capacity =
  let best = Array.make (capacity + 1) 0 in
  Array.iter
    (fun (weight, value) ->
      for room = capacity downto weight do
        let taken = best.(room - weight) + value in
        if taken > best.(room) then best.(room) <- taken
      done)
    items;
  best.(capacity)

let count_components size edges =
  let parent = Array.init size Fun.id and components = ref size in
  let rec find i =
    if parent.(i) = i then i
    else begin
      parent.(i) <- parent.(parent.(i));
      find parent.(i)
    end
  in
  Array.iter
    (fun (a, b) ->
      let a = find a and b = find b in
      if a <> b then (parent.(a) <- b; decr components))
    edges;
  !components

let seed = ref 1

let random bound =
  seed := ((!seed * 1103515245) + 12345) land 0x7FFFFFFF;
  (!seed lsr 8) mod bound

let () =
  let checksum = ref 0 in
  let note n = checksum := ((!checksum * 31) + n) land 0xFFFFFFFF in
  let sequence () = Array.init 240 (fun _ -> random 4) in
  let pairs n bound = Array.init n (fun _ -> let a = random bound in (a, random bound)) in
  for round = 1 to max 1 (250 / divisor) do
    note (count_primes (50_000 + round));
    note (edit_distance (sequence ()) (sequence ()));
    note (knapsack (pairs 80 200) 2500);
    note (count_components 4000 (pairs 4000 4000))
  done;
  Printf.printf "%d\n" !checksum
