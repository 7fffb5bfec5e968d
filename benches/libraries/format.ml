let () =
  let comma out () = Format.fprintf out ",@ " in
  let numbers = Format.pp_print_list ~pp_sep:comma Format.pp_print_int in
  Format.printf "@[<hov 2>squares:@ %a@]@." numbers (List.init 40 (fun n -> n * n))
