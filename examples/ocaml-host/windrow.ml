(* The part of windrow.h that main.ml needs. The collector frees graphs and solutions. *)

type graph
type solution
type node = private int
type field = int

external graph : unit -> graph = "ml_windrow_graph"
external node : graph -> node = "ml_windrow_node"
external alias : graph -> to_:node -> from:node -> unit = "ml_windrow_alias"
external accessor : graph -> to_:node -> field -> base:node -> unit = "ml_windrow_accessor"
external constructor : graph -> base:node -> field -> from:node -> unit = "ml_windrow_constructor"
external any_usage : graph -> node -> unit = "ml_windrow_any_usage"
external solve : graph -> solution = "ml_windrow_solve"
external has_usage : solution -> node -> bool = "ml_windrow_has_usage"

(* [None] when the node may hold any value. *)
external sources : solution -> node -> node array option = "ml_windrow_sources"
