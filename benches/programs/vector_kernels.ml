(* Simple loops over floats: scaled sums, a product of matrices, and smoothing. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

let axpy a x y = for i = 0 to Array.length x - 1 do y.(i) <- y.(i) +. (a *. x.(i)) done
let smooth from into = for i = 1 to Array.length from - 2 do into.(i) <- (from.(i - 1) +. from.(i) +. from.(i + 1)) /. 3. done

let multiply a b =
  let n = Array.length a in
  let c = Array.make_matrix n n 0. in
  for i = 0 to n - 1 do
    for k = 0 to n - 1 do axpy a.(i).(k) b.(k) c.(i) done
  done;
  c

let () =
  let matrix = Array.init 100 (fun i -> Array.init 100 (fun j -> float (((i * 7) + j) mod 13) /. 600.)) in
  let signal = Array.init 2000 (fun i -> float (i mod 29)) in
  let spare = Array.copy signal and total = ref 0. in
  for round = 1 to max 1 (200 / divisor) do
    for _ = 1 to 80 do smooth signal spare; smooth spare signal done;
    total := !total +. (multiply matrix matrix).(round mod 100).(7) +. signal.(round)
  done;
  Printf.printf "%.9f\n" !total
