(* Prints the JavaScript for a bytecode executable. *)
open Js_of_ocaml_compiler

let load file =
  Linker.load_fragments ~target_env:Target_env.Isomorphic ~filename:(Builtins.File.name file)
    (Linker.parse_builtin file)

let () =
  List.iter load Js_of_ocaml_compiler_runtime_files.runtime;
  let program = Parse_bytecode.from_exe (open_in_bin Sys.argv.(1)) in
  Driver.f (Pretty_print.to_out_channel stdout) program.debug program.code
