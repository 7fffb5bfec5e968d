(* Closures: a calculator built from monadic parser combinators. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

module Parser = struct
  type 'a t = string -> int -> ('a * int) option

  let return x : 'a t = fun _ at -> Some (x, at)
  let ( let* ) (p : 'a t) (f : 'a -> 'b t) : 'b t =
   fun text at -> match p text at with Some (x, at) -> f x text at | None -> None

  let ( <|> ) (p : 'a t) (q : 'a t) : 'a t = fun text at -> match p text at with None -> q text at | success -> success
  let map f p = let* x = p in return (f x)
  let ( *> ) p q = let* _ = p in q
  let ( <* ) p q = let* x = p in map (fun _ -> x) q

  let satisfy wanted : char t =
   fun text at -> if at < String.length text && wanted text.[at] then Some (text.[at], at + 1) else None

  let char c = satisfy (Char.equal c)
  let rec many p = some p <|> return []
  and some p = let* first = p in map (List.cons first) (many p)

  let chain operand operator =
    let rec rest left = (let* f = operator in let* right = operand in rest (f left right)) <|> return left in
    let* first = operand in
    rest first

  let fix f =
    let rec p text at = Lazy.force built text at and built = lazy (f p) in
    p
end

let modulus = 1_000_003

let calculator =
  let open Parser in
  let token p = p <* many (char ' ') in
  let digit = map (fun c -> Char.code c - Char.code '0') (satisfy (fun c -> '0' <= c && c <= '9')) in
  let number = token (map (List.fold_left (fun n d -> (10 * n) + d) 0) (some digit)) in
  let operator c f = token (char c) *> return (fun a b -> f a b mod modulus) in
  fix (fun expression ->
      let atom = number <|> (token (char '(') *> expression <* token (char ')')) in
      let term = chain atom (operator '*' ( * )) in
      chain term (operator '+' ( + ) <|> operator '-' ( - )))

let rec formula depth n =
  if depth = 0 then string_of_int (n * 7919 mod 10_000)
  else
    let left = formula (depth - 1) (2 * n) and right = formula (depth - 1) ((2 * n) + 1) in
    match n mod 3 with 0 -> left ^ " * " ^ right | 1 -> "(" ^ left ^ " + " ^ right ^ ")" | _ -> "(" ^ left ^ "-" ^ right ^ ")"

let () =
  let formulas = Array.init 16 (fun i -> formula 7 (i + 1)) and checksum = ref 0 in
  for round = 1 to max 1 (4000 / divisor) do
    match calculator formulas.(round mod 16) 0 with
    | Some (value, stop) -> checksum := ((!checksum * 31) + value + stop) land 0xFFFFFFFF
    | None -> failwith "no parse"
  done;
  Printf.printf "%d\n" !checksum
