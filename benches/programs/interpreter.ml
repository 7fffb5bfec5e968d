(* An AST interpreter for a small functional language, with closures and lists. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

type operator = Add | Subtract | Multiply | Modulo | Less | Equal

type expression =
  | Number of int
  | Name of string
  | Binary of operator * expression * expression
  | If of expression * expression * expression
  | Let of string * expression * expression
  | Recursive of string * string * expression * expression
  | Lambda of string * expression
  | Call of expression * expression
  | Nil
  | Cons of expression * expression
  | Match of { subject : expression; if_nil : expression; head : string; tail : string; if_cons : expression }

type value = Int of int | Bool of bool | List of value list | Closure of string * expression * environment
and environment = (string * value) list

exception Error of string

let rec lookup name = function
  | [] -> raise (Error ("unbound " ^ name))
  | (key, value) :: rest -> if String.equal key name then value else lookup name rest

let apply_operator operator left right =
  match (operator, left, right) with
  | Add, Int a, Int b -> Int (a + b)
  | Subtract, Int a, Int b -> Int (a - b)
  | Multiply, Int a, Int b -> Int (a * b)
  | Modulo, Int a, Int b -> Int (a mod b)
  | Less, Int a, Int b -> Bool (a < b)
  | Equal, Int a, Int b -> Bool (a = b)
  | _ -> raise (Error "expected numbers")

let rec eval env = function
  | Number n -> Int n
  | Name name -> lookup name env
  | Binary (operator, a, b) -> let left = eval env a in apply_operator operator left (eval env b)
  | If (test, yes, no) -> (
    match eval env test with Bool b -> eval env (if b then yes else no) | _ -> raise (Error "expected a boolean"))
  | Let (name, bound, body) -> eval ((name, eval env bound) :: env) body
  | Recursive (name, parameter, definition, body) ->
    let rec inner = (name, Closure (parameter, definition, inner)) :: env in
    eval inner body
  | Lambda (parameter, body) -> Closure (parameter, body, env)
  | Call (f, argument) -> (
    match eval env f with
    | Closure (parameter, body, captured) -> eval ((parameter, eval env argument) :: captured) body
    | _ -> raise (Error "expected a function"))
  | Nil -> List []
  | Cons (head, tail) -> (
    match eval env tail with List rest -> List (eval env head :: rest) | _ -> raise (Error "expected a list"))
  | Match { subject; if_nil; head; tail; if_cons } -> (
    match eval env subject with
    | List [] -> eval env if_nil
    | List (x :: rest) -> eval ((head, x) :: (tail, List rest) :: env) if_cons
    | _ -> raise (Error "expected a list"))

let program size =
  let call name arguments = List.fold_left (fun f a -> Call (f, a)) (Name name) arguments in
  let define (name, first, others, definition) body =
    Recursive (name, first, List.fold_right (fun p e -> Lambda (p, e)) others definition, body)
  in
  let on_list if_nil if_cons = Match { subject = Name "list"; if_nil; head = "x"; tail = "rest"; if_cons } in
  let n = Name "n" and f = Name "f" and x = Name "x" and rest = Name "rest" in
  let minus k = Binary (Subtract, n, Number k) in
  List.fold_right define
    [ ("fib", "n", [], If (Binary (Less, n, Number 2), n, Binary (Add, call "fib" [ minus 1 ], call "fib" [ minus 2 ])));
      ("range", "n", [], If (Binary (Equal, n, Number 0), Nil, Cons (n, call "range" [ minus 1 ])));
      ("map", "f", [ "list" ], on_list Nil (Cons (Call (f, x), call "map" [ f; rest ])));
      ("fold", "f", [ "sum"; "list" ], on_list (Name "sum") (call "fold" [ f; call "f" [ Name "sum"; x ]; rest ])) ]
    (Let
       ( "numbers",
         call "map" [ Lambda ("n", call "fib" [ Binary (Modulo, n, Number 7) ]); call "range" [ Number size ] ],
         call "fold" [ Lambda ("n", Lambda ("x", Binary (Add, n, Binary (Multiply, x, x)))); Number 0; Name "numbers" ] ))

let () =
  let checksum = ref 0 in
  for round = 1 to max 1 (700 / divisor) do
    match eval [] (program (500 + (round mod 50))) with
    | Int n -> checksum := ((!checksum * 31) + n) land 0xFFFFFFFF
    | _ -> raise (Error "expected a number")
  done;
  Printf.printf "%d\n" !checksum
