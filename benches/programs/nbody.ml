(* Records of floats: a small solar system, integrated by leapfrog. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

type vec = { x : float; y : float; z : float }
type body = { mass : float; mutable position : vec; mutable velocity : vec }

let add a b = { x = a.x +. b.x; y = a.y +. b.y; z = a.z +. b.z }
let sub a b = { x = a.x -. b.x; y = a.y -. b.y; z = a.z -. b.z }
let scale k a = { x = k *. a.x; y = k *. a.y; z = k *. a.z }
let dot a b = (a.x *. b.x) +. (a.y *. b.y) +. (a.z *. b.z)
let zero = { x = 0.; y = 0.; z = 0. }

let planet i =
  let radius = 1.6 ** float i and angle = 2.4 *. float i in
  { mass = 1e-5 *. float (i + 1);
    position = scale radius { x = cos angle; y = sin angle; z = 0.01 *. float i };
    velocity = scale (1. /. sqrt radius) { x = -.sin angle; y = cos angle; z = 0. } }

let advance bodies dt =
  let n = Array.length bodies in
  for i = 0 to n - 1 do
    let a = bodies.(i) in
    for j = i + 1 to n - 1 do
      let b = bodies.(j) in
      let offset = sub b.position a.position in
      let squared = dot offset offset in
      let pull = dt /. (squared *. sqrt squared) in
      a.velocity <- add a.velocity (scale (b.mass *. pull) offset);
      b.velocity <- sub b.velocity (scale (a.mass *. pull) offset)
    done
  done;
  Array.iter (fun b -> b.position <- add b.position (scale dt b.velocity)) bodies

let energy bodies =
  let total = ref 0. in
  Array.iteri
    (fun i a ->
      total := !total +. (0.5 *. a.mass *. dot a.velocity a.velocity);
      for j = i + 1 to Array.length bodies - 1 do
        let offset = sub bodies.(j).position a.position in
        total := !total -. (a.mass *. bodies.(j).mass /. sqrt (dot offset offset))
      done)
    bodies;
  !total

let () =
  let sun = { mass = 1.; position = zero; velocity = zero } in
  let bodies = Array.append [| sun |] (Array.init 6 planet) in
  for _ = 1 to 480_000 / divisor do advance bodies 0.002 done;
  Printf.printf "%.12e %.9f\n" (energy bodies) bodies.(1).position.x
