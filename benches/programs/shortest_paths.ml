(* Map and Set functors: Dijkstra's algorithm on a grid, with persistent structures. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

module Point = struct
  type t = { x : int; y : int }

  let compare a b = match Int.compare a.x b.x with 0 -> Int.compare a.y b.y | order -> order
end

module Dijkstra (Node : Map.OrderedType) = struct
  module Distances = Map.Make (Node)

  module Frontier = Set.Make (struct
    type t = int * Node.t

    let compare (d, a) (e, b) = if d <> e then Int.compare d e else Node.compare a b
  end)

  let run ~neighbours source =
    let rec visit distances frontier =
      match Frontier.min_elt_opt frontier with
      | None -> distances
      | Some ((distance, node) as nearest) ->
        let relax (distances, frontier) (next, cost) =
          let candidate = distance + cost in
          match Distances.find_opt next distances with
          | Some known when known <= candidate -> (distances, frontier)
          | known ->
            let frontier = match known with Some d -> Frontier.remove (d, next) frontier | None -> frontier in
            (Distances.add next candidate distances, Frontier.add (candidate, next) frontier)
        in
        let distances, frontier = List.fold_left relax (distances, Frontier.remove nearest frontier) (neighbours node) in
        visit distances frontier
    in
    visit (Distances.singleton source 0) (Frontier.singleton (0, source))
end

module Grid = Dijkstra (Point)

let size = 64

let neighbours seed { Point.x; y } =
  [ (x + 1, y); (x - 1, y); (x, y + 1); (x, y - 1) ]
  |> List.filter (fun (x, y) -> x >= 0 && y >= 0 && x < size && y < size)
  |> List.map (fun (x, y) -> ({ Point.x; y }, 1 + (((x * 7919) + (y * y * 31) + (x * y * seed)) mod 9)))

let () =
  let checksum = ref 0 in
  for seed = 1 to max 1 (90 / divisor) do
    let distances = Grid.run ~neighbours:(neighbours seed) { x = seed mod size; y = 0 } in
    checksum := Grid.Distances.fold (fun _ d sum -> ((sum * 3) + d) land 0xFFFFFFFF) distances !checksum
  done;
  Printf.printf "%d\n" !checksum
