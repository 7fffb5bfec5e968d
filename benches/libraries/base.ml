(* packages: base *)
open Base

let () =
  let words = String.split "the cat and the hat and the bat" ~on:' ' in
  let count counts word = Map.update counts word ~f:(function None -> 1 | Some n -> n + 1) in
  List.fold words ~init:(Map.empty (module String)) ~f:count
  |> Map.iteri ~f:(fun ~key ~data -> Stdlib.print_endline (key ^ " " ^ Int.to_string data))
