(* Prints the proof obligations of WhyML files for Z3. It takes Why3's data folder, then the files. *)
open Why3

let data name = Filename.concat Sys.argv.(1) name
let env = Env.create_env [ data "stdlib" ]
let driver = Driver.load_driver_absolute env (data "drivers/z3_471.drv") []

let print_theory _ theory =
  Task.split_theory theory None None
  |> List.concat_map (Trans.apply_transform "split_vc" env)
  |> List.iter (fun task -> ignore (Driver.print_task driver Format.std_formatter task))

let () =
  for index = 2 to Array.length Sys.argv - 1 do
    Wstdlib.Mstr.iter print_theory (fst (Env.read_file Env.base_language env Sys.argv.(index)))
  done
