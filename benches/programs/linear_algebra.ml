(* Float arrays: matrix products and Gaussian elimination with pivoting. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

let init_matrix n f = Array.init n (fun i -> Array.init n (f i))
let transpose a = init_matrix (Array.length a) (fun i j -> a.(j).(i))

let dot u v =
  let sum = ref 0. in
  for k = 0 to Array.length u - 1 do sum := !sum +. (u.(k) *. v.(k)) done;
  !sum

let multiply a b =
  let columns = transpose b in
  Array.map (fun row -> Array.map (dot row) columns) a

let swap a i j =
  let t = a.(i) in
  a.(i) <- a.(j);
  a.(j) <- t

let solve matrix rhs =
  let a = Array.map Array.copy matrix and x = Array.copy rhs in
  let n = Array.length a in
  for k = 0 to n - 1 do
    let pivot = ref k in
    for i = k + 1 to n - 1 do
      if abs_float a.(i).(k) > abs_float a.(!pivot).(k) then pivot := i
    done;
    swap a k !pivot;
    swap x k !pivot;
    for i = k + 1 to n - 1 do
      let factor = a.(i).(k) /. a.(k).(k) in
      for j = k to n - 1 do a.(i).(j) <- a.(i).(j) -. (factor *. a.(k).(j)) done;
      x.(i) <- x.(i) -. (factor *. x.(k))
    done
  done;
  for i = n - 1 downto 0 do
    for j = i + 1 to n - 1 do x.(i) <- x.(i) -. (a.(i).(j) *. x.(j)) done;
    x.(i) <- x.(i) /. a.(i).(i)
  done;
  x

let () =
  let n = 80 and checksum = ref 0. in
  for round = 1 to max 1 (300 / divisor) do
    let a = init_matrix n (fun i j -> if i = j then 20. else float (((i * 13) + (j * round)) mod 17) /. 17.) in
    let x = solve (multiply a (transpose a)) (Array.init n float) in
    checksum := !checksum +. Array.fold_left (fun sum v -> sum +. abs_float v) 0. x
  done;
  Printf.printf "%.9f\n" !checksum
