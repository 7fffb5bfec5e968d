(* Calls with few targets: a simulation whose agents each have one of three records of functions. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

type strategy = { choose : int -> bool; learn : int -> bool -> int }

let trusting = { choose = (fun _ -> true); learn = (fun memory _ -> memory) }
let mirror = { choose = (fun memory -> memory land 1 = 1); learn = (fun memory kind -> ((2 * memory) + Bool.to_int kind) land 255) }
let grudging = { choose = (fun memory -> memory < 3); learn = (fun memory kind -> if kind then max 0 (memory - 1) else min 9 (memory + 2)) }

type agent = { strategy : strategy; mutable memory : int; mutable score : int }

let payoff mine theirs = match (mine, theirs) with true, true -> 3 | true, false -> 0 | false, true -> 5 | false, false -> 1

let meet a b =
  let x = a.strategy.choose a.memory and y = b.strategy.choose b.memory in
  a.memory <- a.strategy.learn a.memory y;
  b.memory <- b.strategy.learn b.memory x;
  a.score <- a.score + payoff x y;
  b.score <- b.score + payoff y x

let () =
  let agents = Array.init 90 (fun i -> { strategy = [| trusting; mirror; grudging |].(i / 30); memory = i mod 7; score = 0 }) in
  for round = 1 to max 1 (3500 / divisor) do
    agents.(round mod 90).memory <- 8;
    Array.iter (fun a -> Array.iter (fun b -> if a != b then meet a b) agents) agents
  done;
  Printf.printf "%d\n" (Array.fold_left (fun sum a -> ((sum * 31) + a.score) land 0xFFFFFFFF) 0 agents)
