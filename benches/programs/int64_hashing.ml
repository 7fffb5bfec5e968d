(* Int64 and Int32: a SplitMix generator, FNV-1a, a mixing hash over words, and CRC-32. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

let ( +% ) = Int64.add
let ( *% ) = Int64.mul
let ( ^% ) = Int64.logxor
let ( >>% ) = Int64.shift_right_logical
let rotate x n = Int64.logor (Int64.shift_left x n) (x >>% (64 - n))

let scramble z =
  let z = (z ^% (z >>% 30)) *% 0xBF58476D1CE4E5B9L in
  let z = (z ^% (z >>% 27)) *% 0x94D049BB133111EBL in
  z ^% (z >>% 31)

type generator = { mutable state : int64 }

let next g =
  g.state <- g.state +% 0x9E3779B97F4A7C15L;
  scramble g.state

let fill g block =
  for i = 0 to (Bytes.length block / 8) - 1 do Bytes.set_int64_le block (8 * i) (next g) done

let fnv block =
  let hash = ref 0xCBF29CE484222325L in
  Bytes.iter (fun c -> hash := (!hash ^% Int64.of_int (Char.code c)) *% 0x100000001B3L) block;
  !hash

let round (a, b, c, d) =
  let a = a +% b and c = c +% d in
  let b = rotate b 13 ^% a and d = rotate d 16 ^% c in
  (rotate a 32 +% d, rotate b 17, c +% b, rotate d 21)

let mix key block =
  let rec absorb ((a, b, c, d) as state) at =
    if at >= Bytes.length block then state
    else
      let word = Bytes.get_int64_le block at in
      let a, b, c, d = round (round (a, b, c, d ^% word)) in
      absorb (a ^% word, b, c, d) (at + 8)
  in
  let a, b, c, d = absorb (key, scramble key, 1L, 2L) 0 in
  a ^% b ^% c ^% d

let crc_table =
  let step c = Int32.(logxor (shift_right_logical c 1) (if logand c 1l = 1l then 0xEDB88320l else 0l)) in
  let rec steps n c = if n = 0 then c else steps (n - 1) (step c) in
  Array.init 256 (fun n -> steps 8 (Int32.of_int n))

let crc block =
  let c = ref (-1l) in
  for i = 0 to Bytes.length block - 1 do
    let index = (Int32.to_int !c lxor Bytes.get_uint8 block i) land 255 in
    c := Int32.logxor crc_table.(index) (Int32.shift_right_logical !c 8)
  done;
  Int32.lognot !c

let () =
  let g = { state = 42L } and block = Bytes.create 4096 and checksum = ref 0L in
  for _ = 1 to max 1 (5500 / divisor) do
    fill g block;
    checksum := mix !checksum block ^% fnv block ^% Int64.of_int32 (crc block)
  done;
  Printf.printf "%016Lx\n" !checksum
