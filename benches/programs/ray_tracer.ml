(* Records of floats, variants and options: spheres over a chequered floor, with shadows and reflections. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

module Vec = struct
  type t = { x : float; y : float; z : float }

  let make x y z = { x; y; z }
  let ( +| ) a b = make (a.x +. b.x) (a.y +. b.y) (a.z +. b.z)
  let ( -| ) a b = make (a.x -. b.x) (a.y -. b.y) (a.z -. b.z)
  let ( *| ) k a = make (k *. a.x) (k *. a.y) (k *. a.z)
  let dot a b = (a.x *. b.x) +. (a.y *. b.y) +. (a.z *. b.z)
  let unit a = (1. /. sqrt (dot a a)) *| a
end

open Vec

type ray = { origin : Vec.t; direction : Vec.t }
type shape = Sphere of { centre : Vec.t; radius : float } | Floor of float
type thing = { shape : shape; colour : Vec.t -> Vec.t; shine : float }

let epsilon = 1e-6

let intersect ray = function
  | Sphere { centre; radius } ->
    let towards = centre -| ray.origin in
    let along = dot towards ray.direction in
    let discriminant = (along *. along) -. dot towards towards +. (radius *. radius) in
    if discriminant < 0. then None
    else
      let distance = along -. sqrt discriminant in
      if distance > epsilon then Some distance else None
  | Floor height ->
    let distance = (height -. ray.origin.y) /. ray.direction.y in
    if distance > epsilon && distance < 100. then Some distance else None

let normal point = function Sphere { centre; _ } -> unit (point -| centre) | Floor _ -> make 0. 1. 0.

let nearest scene ray =
  List.fold_left
    (fun best thing ->
      match (intersect ray thing.shape, best) with
      | None, _ -> best
      | Some distance, Some (closest, _) when distance >= closest -> best
      | Some distance, _ -> Some (distance, thing))
    None scene

let light = unit (make (-1.) 2. (-1.5))

let rec trace scene depth ray =
  match nearest scene ray with
  | None -> make 0.5 0.7 (0.8 +. (0.2 *. ray.direction.y))
  | Some (distance, thing) ->
    let point = ray.origin +| (distance *| ray.direction) in
    let n = normal point thing.shape in
    let to_light = { origin = point; direction = light } in
    let shaded = List.exists (fun other -> Option.is_some (intersect to_light other.shape)) scene in
    let brightness = if shaded then 0.1 else 0.1 +. Float.max 0. (dot n light) in
    let own = brightness *| thing.colour point in
    if depth = 0 || thing.shine = 0. then own
    else
      let direction = ray.direction -| ((2. *. dot ray.direction n) *| n) in
      ((1. -. thing.shine) *| own) +| (thing.shine *| trace scene (depth - 1) { origin = point; direction })

let scene =
  let chequer p = if (truncate (p.x +. 1000.) + truncate (p.z +. 1000.)) land 1 = 0 then make 1. 1. 1. else make 0.2 0.2 0.2 in
  let ball i =
    let column = float (i mod 4) and row = float (i / 4) in
    let colour = make (column /. 3.) (row /. 2.) 0.6 in
    { shape = Sphere { centre = make ((2. *. column) -. 3.) (-0.2) (4. +. (2. *. row)); radius = 0.8 };
      colour = (fun _ -> colour);
      shine = 0.2 *. column }
  in
  { shape = Floor (-1.); colour = chequer; shine = 0.25 } :: List.init 12 ball

let () =
  let width = 1000 and height = max 1 (460 / divisor) in
  let byte channel = min 255 (truncate (channel *. 255.)) in
  let checksum = ref 0 in
  for row = 0 to height - 1 do
    for column = 0 to width - 1 do
      let direction = unit (make ((float column /. float width) -. 0.5) (0.2 -. (0.8 *. float row /. float height)) 0.7) in
      let c = trace scene 4 { origin = make 0. 1.5 0.; direction } in
      checksum := ((!checksum * 31) + byte c.x + (byte c.y lsl 8) + (byte c.z lsl 16)) land 0xFFFFFFFF
    done
  done;
  Printf.printf "%d\n" !checksum
