(* A compiler written in OCaml asks Windrow which of its bindings are needed. *)

type expression =
  | Text of string
  | Tuple of string list
  | Project of string * int
  | Either of string * string
  | Print of string

let program =
  [ "name", Text "Ada";
    "biography", Text "a long text that is never shown";
    "nobody", Text "nobody";
    "person", Tuple [ "name"; "biography" ];
    "default", Tuple [ "nobody"; "nobody" ];
    "chosen", Either ("person", "default");
    "shown", Project ("chosen", 0);
    "ignored", Project ("chosen", 1);
    "main", Print "shown" ]

let () =
  let graph = Windrow.graph () in
  let nodes = List.map (fun (name, _) -> name, Windrow.node graph) program in
  let node name = List.assoc name nodes in
  let name_of wanted = fst (List.find (fun (_, node) -> node = wanted) nodes) in
  let add_edges (name, expression) =
    let bound = node name in
    match expression with
    | Text _ -> ()
    | Tuple fields ->
      List.iteri (fun i field -> Windrow.constructor graph ~base:bound i ~from:(node field)) fields
    | Project (tuple, i) -> Windrow.accessor graph ~to_:bound i ~base:(node tuple)
    | Either (left, right) ->
      List.iter (fun side -> Windrow.alias graph ~to_:bound ~from:(node side)) [ left; right ]
    | Print text -> List.iter (Windrow.any_usage graph) [ bound; node text ]
  in
  List.iter add_edges program;
  let solution = Windrow.solve graph in
  let report (name, node) =
    let origin =
      match Windrow.sources solution node with
      | None -> ", of unknown origin"
      | Some [||] -> ""
      | Some tuples -> ", built as " ^ String.concat " or " (List.map name_of (Array.to_list tuples))
    in
    Printf.printf "%s: %s%s\n" name (if Windrow.has_usage solution node then "live" else "dead") origin
  in
  List.iter report nodes
