(* Bigarray: blurring a float image, finding its edges in bytes, and a histogram. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

open Bigarray

type image = (float, float64_elt, c_layout) Array2.t
type greys = (int, int8_unsigned_elt, c_layout) Array2.t

let convolve kernel (source : image) (target : image) =
  for y = 1 to Array2.dim1 source - 2 do
    for x = 1 to Array2.dim2 source - 2 do
      let sum = ref 0. in
      for dy = -1 to 1 do
        for dx = -1 to 1 do
          sum := !sum +. (kernel.((3 * dy) + dx + 4) *. source.{y + dy, x + dx})
        done
      done;
      target.{y, x} <- !sum
    done
  done

let quantise (source : image) (target : greys) =
  for y = 0 to Array2.dim1 source - 1 do
    for x = 0 to Array2.dim2 source - 1 do
      target.{y, x} <- Int.max 0 (Int.min 255 (truncate (source.{y, x} *. 255.)))
    done
  done

let edge_histogram (g : greys) =
  let histogram = Array1.create int32 c_layout 256 in
  Array1.fill histogram 0l;
  for y = 1 to Array2.dim1 g - 2 do
    for x = 1 to Array2.dim2 g - 2 do
      let across = g.{y - 1, x + 1} + (2 * g.{y, x + 1}) + g.{y + 1, x + 1} - g.{y - 1, x - 1} - (2 * g.{y, x - 1}) - g.{y + 1, x - 1}
      and down = g.{y + 1, x - 1} + (2 * g.{y + 1, x}) + g.{y + 1, x + 1} - g.{y - 1, x - 1} - (2 * g.{y - 1, x}) - g.{y - 1, x + 1} in
      let strength = Int.min 255 (abs across + abs down) in
      histogram.{strength} <- Int32.succ histogram.{strength}
    done
  done;
  histogram

let () =
  let height = 160 and width = 200 in
  let pattern y x = float (((x * x) + (3 * y * y) + (x * y)) / 50 mod 64) /. 63. in
  let image = Array2.init float64 c_layout height width pattern in
  let scratch = Array2.init float64 c_layout height width pattern in
  let greys = Array2.create int8_unsigned c_layout height width in
  let blur = Array.map (fun w -> w /. 16.) [| 1.; 2.; 1.; 2.; 4.; 2.; 1.; 2.; 1. |] in
  let sharpen = [| 0.; -0.2; 0.; -0.2; 1.8; -0.2; 0.; -0.2; 0. |] in
  let checksum = ref 0 in
  for _ = 1 to max 1 (200 / divisor) do
    convolve blur image scratch;
    convolve sharpen scratch image;
    quantise image greys;
    let histogram = edge_histogram greys in
    for i = 0 to 255 do checksum := ((!checksum * 31) + Int32.to_int histogram.{i}) land 0xFFFFFFFF done
  done;
  Printf.printf "%d\n" !checksum
