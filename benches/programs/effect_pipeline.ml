(* requires: ocaml5 *)
(* Effects: a tree walk turned into a generator, and green threads joined by mailboxes. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

open Effect
open Effect.Deep

type tree = Leaf | Node of tree * int * tree
type step = Done | More of int * (unit, step) continuation
type _ Effect.t += Yield : int -> unit Effect.t | Suspend : (('a, unit) continuation -> unit) -> 'a Effect.t

let rec build low high =
  if low > high then Leaf
  else
    let middle = (low + high) / 2 in
    Node (build low (middle - 1), middle, build (middle + 1) high)

let rec walk = function Leaf -> () | Node (left, x, right) -> walk left; perform (Yield x); walk right
let generate tree = match walk tree with () -> Done | effect Yield x, k -> More (x, k)

let rec dot total a b =
  match (a, b) with More (x, a), More (y, b) -> dot (total + (x * y)) (continue a ()) (continue b ()) | _ -> total

module Scheduler = struct
  let ready : (unit -> unit) Queue.t = Queue.create ()
  let wake k value = Queue.push (fun () -> continue k value) ready
  let spawn body = Queue.push (fun () -> try body () with effect Suspend park, k -> park k) ready
  let run () = while not (Queue.is_empty ready) do Queue.pop ready () done
end

module Mailbox = struct
  type 'a t = { senders : ('a * (unit, unit) continuation) Queue.t; receivers : ('a, unit) continuation Queue.t }

  let create () = { senders = Queue.create (); receivers = Queue.create () }

  let send box value =
    match Queue.take_opt box.receivers with
    | Some k -> Scheduler.wake k value
    | None -> perform (Suspend (fun k -> Queue.push (value, k) box.senders))

  let receive box =
    match Queue.take_opt box.senders with
    | Some (value, k) -> Scheduler.wake k (); value
    | None -> perform (Suspend (fun k -> Queue.push k box.receivers))
end

let pipeline stages count =
  let source = Mailbox.create () and total = ref 0 in
  let stage input k =
    let output = Mailbox.create () in
    Scheduler.spawn (fun () -> for _ = 1 to count do Mailbox.send output (((Mailbox.receive input * 3) + k) land 0xFFFF) done);
    output
  in
  let sink = List.fold_left stage source (List.init stages Fun.id) in
  Scheduler.spawn (fun () -> for i = 1 to count do Mailbox.send source i done);
  Scheduler.spawn (fun () -> for _ = 1 to count do total := !total + Mailbox.receive sink done);
  Scheduler.run ();
  !total

let () =
  let checksum = ref 0 in
  for round = 1 to max 1 (80 / divisor) do
    let products = dot 0 (generate (build 1 10_000)) (generate (build round (round + 9_999))) in
    checksum := ((!checksum * 31) + products + pipeline 20 (1000 + round)) land 0xFFFFFFFF
  done;
  Printf.printf "%d\n" !checksum
