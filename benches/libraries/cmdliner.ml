(* packages: cmdliner *)
open Cmdliner

let greet count name = for _ = 1 to count do print_endline ("Hello, " ^ name) done
let count = Arg.(value & opt int 2 & info [ "count" ] ~doc:"How often to greet.")
let who = Arg.(value & pos 0 string "world" & info [] ~docv:"NAME")
let () = exit (Cmd.eval (Cmd.v (Cmd.info "greet") Term.(const greet $ count $ who)))
