(* Strings and Buffer: printing and parsing JSON. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

type json = Null | Bool of bool | Int of int | String of string | List of json list | Object of (string * json) list

let write_string buffer s =
  Buffer.add_char buffer '"';
  String.iter
    (function
      | ('"' | '\\') as c -> Buffer.add_char buffer '\\'; Buffer.add_char buffer c
      | '\n' -> Buffer.add_string buffer "\\n"
      | c -> Buffer.add_char buffer c)
    s;
  Buffer.add_char buffer '"'

let write_all buffer opening closing write items =
  Buffer.add_char buffer opening;
  List.iteri (fun i item -> if i > 0 then Buffer.add_string buffer ", "; write item) items;
  Buffer.add_char buffer closing

let rec write buffer = function
  | Null -> Buffer.add_string buffer "null"
  | Bool b -> Buffer.add_string buffer (string_of_bool b)
  | Int n -> Buffer.add_string buffer (string_of_int n)
  | String s -> write_string buffer s
  | List items -> write_all buffer '[' ']' (write buffer) items
  | Object fields ->
    let field (name, value) = write_string buffer name; Buffer.add_string buffer ": "; write buffer value in
    write_all buffer '{' '}' field fields

let to_string json =
  let buffer = Buffer.create 256 in
  write buffer json;
  Buffer.contents buffer

type reader = { text : string; mutable at : int }

let peek r = if r.at < String.length r.text then r.text.[r.at] else '\000'
let next r = let c = peek r in r.at <- r.at + 1; c
let skip_while r wanted = while wanted (peek r) do r.at <- r.at + 1 done
let skip_blanks r = skip_while r (fun c -> c = ' ' || c = '\n')
let span r wanted = let start = r.at in skip_while r wanted; String.sub r.text start (r.at - start)
let expect r c = skip_blanks r; if next r <> c then failwith (Printf.sprintf "expected %c at %d" c r.at)

let read_string r =
  expect r '"';
  let buffer = Buffer.create 16 in
  let rec loop () =
    match next r with
    | '"' -> Buffer.contents buffer
    | '\000' -> failwith "open string"
    | '\\' -> Buffer.add_char buffer (match next r with 'n' -> '\n' | c -> c); loop ()
    | c -> Buffer.add_char buffer c; loop ()
  in
  loop ()

let read_all r closing item =
  let rec loop items =
    skip_blanks r;
    if peek r = closing then (r.at <- r.at + 1; List.rev items)
    else (if items <> [] then expect r ','; loop (item r :: items))
  in
  r.at <- r.at + 1;
  loop []

let rec read r =
  skip_blanks r;
  match peek r with
  | '"' -> String (read_string r)
  | '[' -> List (read_all r ']' read)
  | '{' -> Object (read_all r '}' (fun r -> let name = read_string r in expect r ':'; (name, read r)))
  | '-' | '0' .. '9' -> Int (int_of_string (span r (function '-' | '0' .. '9' -> true | _ -> false)))
  | _ -> (
    match span r (function 'a' .. 'z' -> true | _ -> false) with
    | "null" -> Null
    | "true" -> Bool true
    | "false" -> Bool false
    | word -> failwith ("unexpected " ^ word))

let words = Array.of_list (String.split_on_char ' ' "hay \"barley\" meadow rake\n tractor back\\slash harvest clover")
let sentence n = String.concat " " (List.init (2 + (n mod 7)) (fun i -> words.((n + (i * i)) mod Array.length words)))

let rec document depth n =
  Object
    [ ("identifier", Int (n * 37));
      ("title", String (String.capitalize_ascii (sentence n)));
      ("published", if n mod 3 = 0 then Null else Bool (n land 1 = 0));
      ("children", List (if depth = 0 then [] else List.init 3 (fun i -> document (depth - 1) ((3 * n) + i)))) ]

let () =
  let checksum = ref 0 in
  for round = 1 to max 1 (900 / divisor) do
    let text = to_string (document 4 round) in
    let again = to_string (read { text; at = 0 }) in
    assert (again = text);
    checksum := String.fold_left (fun sum c -> ((sum * 33) + Char.code c) land 0xFFFFFFFF) !checksum again
  done;
  Printf.printf "%d\n" !checksum
