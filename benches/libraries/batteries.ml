(* packages: batteries *)
open Batteries

let () =
  1 -- 20 |> Enum.filter (fun n -> n mod 3 = 0) |> Enum.map string_of_int |> List.of_enum
  |> String.concat " " |> print_endline
