(* Type-checks a lambda Prolog program with Elpi's own checker, and runs its `main`. *)
open Elpi

let () =
  let file_resolver = API.Parse.std_resolver ~paths:[] () in
  let elpi = API.Setup.init ~builtins:[ Builtin.std_builtins ] ~file_resolver () in
  let program = API.Compile.program ~elpi [ API.Parse.program ~elpi ~files:[ Sys.argv.(1) ] ] in
  let goal = API.Parse.goal ~elpi ~loc:(API.Ast.Loc.initial "goal") ~text:"main" in
  let query = API.Compile.query program goal in
  assert (API.Compile.static_check ~checker:(Builtin.default_checker ()) query);
  match API.Execute.once (API.Compile.optimize query) with
  | Success _ -> ()
  | Failure | NoMoreSteps -> exit 1
