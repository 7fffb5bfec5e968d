(* packages: yojson *)
let () =
  let json = Yojson.Safe.from_string {|{"name": "windrow", "sizes": [1, 2, 3]}|} in
  print_endline (Yojson.Safe.to_string (Yojson.Safe.Util.member "sizes" json))
