(* Matches on strings: a lexer that cuts out each word and classifies it. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

type token = Keyword of int | Operator of int | Name of string | Number of int

let classify word =
  match word with
  | "and" -> Keyword 1 | "as" -> Keyword 2 | "begin" -> Keyword 3 | "constraint" -> Keyword 4 | "do" -> Keyword 5
  | "done" -> Keyword 6 | "else" -> Keyword 7 | "end" -> Keyword 8 | "exception" -> Keyword 9 | "for" -> Keyword 10
  | "fun" | "function" -> Keyword 11 | "if" -> Keyword 12 | "in" -> Keyword 13 | "initializer" -> Keyword 14
  | "let" -> Keyword 15 | "match" -> Keyword 16 | "rec" -> Keyword 17 | "then" -> Keyword 18 | "with" -> Keyword 19
  | "+" | "-" -> Operator 1 | "*" | "mod" -> Operator 2 | "->" -> Operator 3 | "=" | "<>" -> Operator 4
  | _ -> if word.[0] <= '9' then Number (int_of_string word) else Name word

let text =
  let words = String.split_on_char ' ' "let rec walk tree = match tree with leaf -> 0 function initializer if depth <> 12 then \
    accumulator + weight else begin exception exceptional constraint for index in do done end * mod fun and as" in
  let words = Array.of_list words in
  String.concat " " (List.init 5000 (fun i -> words.(((i * i) + (i / 3)) mod Array.length words)))

let rec lex at tokens =
  if at >= String.length text then tokens
  else
    let stop = match String.index_from_opt text at ' ' with Some stop -> stop | None -> String.length text in
    lex (stop + 1) (classify (String.sub text at (stop - at)) :: tokens)

let weight = function Keyword k -> k | Operator o -> 100 * o | Name name -> String.length name | Number n -> n

let () =
  let checksum = ref 0 in
  for round = 1 to max 1 (1500 / divisor) do
    checksum := List.fold_left (fun sum token -> ((sum * 31) + weight token) land 0xFFFFFFF) (!checksum + round) (lex 0 [])
  done;
  Printf.printf "%d\n" !checksum
