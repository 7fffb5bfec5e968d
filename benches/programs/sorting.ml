(* Sorting: the library's list and array sorts, and a polymorphic quicksort. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

type employee = { name : string; age : int; salary : float }

let seed = ref 7

let random bound =
  seed := ((!seed * 1103515245) + 12345) land 0x7FFFFFFF;
  (!seed lsr 8) mod bound

let quicksort less a =
  let swap i j =
    let t = a.(i) in
    a.(i) <- a.(j);
    a.(j) <- t
  in
  let rec sort low high =
    if low < high then begin
      let pivot = a.((low + high) / 2) and i = ref low and j = ref high in
      while !i <= !j do
        while less a.(!i) pivot do incr i done;
        while less pivot a.(!j) do decr j done;
        if !i <= !j then (swap !i !j; incr i; decr j)
      done;
      sort low !j;
      sort !i high
    end
  in
  sort 0 (Array.length a - 1)

let employee _ =
  let name = String.init 6 (fun _ -> Char.chr (Char.code 'a' + random 26)) in
  let age = 20 + random 45 in
  { name; age; salary = float (random 100_000) /. 10. }

let by_age_then_name a b = match compare a.age b.age with 0 -> String.compare a.name b.name | order -> order

let () =
  let size = 4000 and checksum = ref 0 in
  let note n = checksum := ((!checksum * 31) + n) land 0xFFFFFFFF in
  for _ = 1 to max 1 (80 / divisor) do
    let numbers = Array.init size (fun _ -> random 1_000_000) in
    List.iter note (List.sort_uniq compare (Array.to_list numbers));
    let heap_sorted = Array.copy numbers in
    Array.sort Int.compare heap_sorted;
    quicksort (fun (a : int) b -> a < b) numbers;
    assert (numbers = heap_sorted);
    let staff = List.init size employee in
    List.iter (fun e -> note (Char.code e.name.[0])) (List.stable_sort by_age_then_name staff);
    let salaries = Array.of_list (List.map (fun e -> e.salary) staff) in
    quicksort (fun (a : float) b -> a > b) salaries;
    note (truncate salaries.(size / 2))
  done;
  Printf.printf "%d\n" !checksum
