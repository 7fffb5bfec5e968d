(* packages: re *)
let setting = Re.(compile (seq [ group (rep1 alpha); char '='; group (rep1 digit) ]))
let show found = print_endline (Re.Group.get found 1 ^ " is " ^ Re.Group.get found 2)
let () = List.iter show (Re.all setting "width=80 height=24")
