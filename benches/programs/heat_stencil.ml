(* Bigarrays: heat spreading over a plate, by a five-point stencil. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

open Bigarray

type plate = (float, float64_elt, c_layout) Array2.t

let side = 160

let step (before : plate) (after : plate) =
  for y = 1 to Array2.dim1 before - 2 do
    for x = 1 to Array2.dim2 before - 2 do
      after.{y, x} <- 0.2 *. (before.{y, x} +. before.{y - 1, x} +. before.{y + 1, x} +. before.{y, x - 1} +. before.{y, x + 1})
    done
  done

let () =
  let plate () : plate = Array2.init float64 c_layout side side (fun y x -> if y = 0 then float (x mod 17) else 1.) in
  let even = plate () and odd = plate () in
  for _ = 1 to max 1 (1600 / divisor) do
    step even odd;
    step odd even
  done;
  Printf.printf "%.9f\n" even.{3, side / 2}
