(* Loops over bytes: a stream cipher, Base64, and a checksum. *)
let divisor = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1

let mask key data =
  for i = 0 to Bytes.length data - 1 do
    Bytes.set data i (Char.unsafe_chr (Char.code (Bytes.get data i) lxor Char.code (Bytes.get key i)))
  done

let alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

let base64 data =
  let out = Buffer.create (Bytes.length data * 4 / 3) in
  for group = 0 to (Bytes.length data / 3) - 1 do
    let byte k = Bytes.get_uint8 data ((3 * group) + k) in
    let bits = (byte 0 lsl 16) lor (byte 1 lsl 8) lor byte 2 in
    for k = 3 downto 0 do Buffer.add_char out alphabet.[(bits lsr (6 * k)) land 63] done
  done;
  Buffer.contents out

let adler text =
  let a = ref 1 and b = ref 0 in
  String.iter (fun c -> a := !a + Char.code c; b := !b + !a) text;
  ((!b mod 65521) lsl 16) lor (!a mod 65521)

let () =
  let data = Bytes.init 30_000 (fun i -> Char.chr (i * i land 255)) and checksum = ref 0 in
  let keys = Array.init 5 (fun k -> Bytes.init 30_000 (fun i -> Char.chr (((i / (k + 1)) + k) land 255))) in
  for round = 1 to max 1 (1000 / divisor) do
    mask keys.(round mod 5) data;
    mask keys.(round mod 3) data;
    checksum := ((!checksum * 31) + adler (String.uppercase_ascii (base64 data))) land 0xFFFFFFFF
  done;
  Printf.printf "%d\n" !checksum
