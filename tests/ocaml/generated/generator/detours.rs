//! Forms that fit any type, and send values through the rest of the language and its library.

use super::{Generator, Hole, Term, Type, any};

/// `%T` is the wanted type, `%U` another, and `%v` and `%w` are new names. A hole is `$T`, `$U`,
/// `$F` for `%U -> %T`, `$B`ool, `$I`nt, `$S`tring, `$E`ffect, or `$V` for a `%T` that sees
/// `%v : %U` and `%w : %T`.
const DETOURS: &[&str] = &[
    // Ways to call.
    "let f (%v, %w) = $V in if $B then f ($U, $T) else List.hd (List.map f [ ($U, $T) ])",
    "let f (%v, %w) = $V in let p = ($U, $T) in ignore (f p); f p",
    "let f ?(%v = $U) ~%w () = $V in first (f ~%w:$T ()) (f ~%v:$U ~%w:$T ())",
    "let f %v = $E; fun %w -> $V in let g = f $U in first (g $T) (f $U $T)",
    "let f %v = $E; fun %w -> $V in (if $B then f else fun _ x -> x) $U $T",
    "let f a b c d e g h i j k %v %w = say_int (a + e + k); $V in first (f 1 2 3 4 5 6 7 8 9 10 $U $T) (id f 1 2 3 4 5 6 7 8 9 10)",
    "let f a %v b c %w = say_int (a - c); $V in List.fold_left (fun x g -> g 3 x) $T [ f 1 $U 2; f 4 $U 5 ]",
    "let rec f n %v = if n = 0 then fun %w -> $V else g (n - 1) %v and g n x = if n > 5 then id else f n x in f 2 $U (g 1 $U $T)",
    "let rec f n a b = if n = 0 then a else f (n - 1) b a in f ($I land 3) $T $T",
    "let rec f n %v k = if n = 0 then k $T else f (n - 1) %v (fun %w -> k $V) in f 2 $U id",
    "let rec f n = if n = 0 then ($U, $T) else let %v, %w = f (n - 1) in (%v, $V) in snd (f 2)",
    "let rec f n = if n = 0 then None else if n = 1 then Some $T else f (n - 2) in match f ($I land 7) with Some x -> x | None -> $T",
    "let fs = ref [] in for _ = 0 to 1 do let %v = $U in fs := (fun %w -> $V) :: !fs done; List.fold_left ( |> ) $T !fs",
    "let a = ref $T and b = ref $T and n = ref 3 in while !n > 0 do let %v = $U and %w = !a in a := !b; b := $V; decr n done; !a",
    "let a = ref $T in let b = if $B then a else ref $T in let old = !a in b := $T; if $B then old else !a",
    // Objects and modules.
    "let o = object val mutable held : %T = $T method get = held method put (%v : %U) = let %w = held in held <- $V end in o#put $U; o#get",
    "let o = object val held : %T = $T method get = held method holding x = {< held = x >} end in (if $B then o else o#holding $T)#get",
    "let module M = struct class cell x = object val mutable held : %T = x method get = held method put y = held <- y end class loud x = object inherit cell x as super method! put y = $E; super#put y end end in let o = if $B then new M.cell $T else new M.loud $T in o#put $T; o#get",
    "let module M = (val if $B then pack $U $F else pack $T id : Packed with type result = %T) in M.use M.made",
    "let module F (X : sig val x : %U end) = struct let %v = X.x let f %w = $V end in let module A = F (struct let x = $U end) in let module B = F (struct let x = $U end) in A.f (B.f $T)",
    "let module M = struct module rec A : sig val f : int -> %T end = struct let f n = if n = 0 then $T else B.g (n - 1) end and B : sig val g : int -> %T end = struct let g n = A.f n end end in M.A.f 2",
    // Other kinds of data.
    "match if $B then `A ($U, $T) else if $B then `B $T else `C with `A (%v, %w) -> $V | `B x -> x | `C -> $T",
    "List.nth (List.map (fun (Hidden (x, f)) -> f x) [ Hidden ($U, $F); Hidden ($T, id) ]) ($I land 1)",
    "let n = Node { item = $T; next = Node { item = $T; next = Leaf } } in (match n with Node { next = Node r; item } when $B -> r.item <- item | _ -> ()); last $T n",
    "let module M = struct type extensible += Made of %U * %T end in match if $B then M.Made ($U, $T) else Plain with M.Made (%v, %w) -> $V | _ -> $T",
    "let a = $T and b = $T in let rec l = a :: b :: l in List.nth l ($I land 3)",
    "let a = $T in let rec r = { fixed = (fun () -> r.varying); varying = a; count = 0 } in if $B then r.varying <- $T; r.fixed ()",
    "match $S with \"text0\" -> $T | \"1\" | \"text2\" -> $T | _ -> $T",
    "let %w = $T in match $U with %v -> $V | exception (With_int _ | With_float _) -> %w",
    // What may or may not be dead.
    "let flag = ref false in let read () = if !flag then $T else $T in let before = read () in if $B then flag := true; first (read ()) before",
    "let pick = function 0 -> $T | 1 | 2 | 3 -> $T | 7 -> $T | _ -> $T in first (pick 2) (pick (if $B then 7 else 4))",
    "let is_big n = n > 5 in let kept = (is_big 3, not (is_big (if $B then 9 else 0))) in if fst kept || snd kept then $T else $T",
    "let use = function `Up -> $T | `Down -> $T | `Side x -> x in first (use `Down) (use (`Side $T))",
    "let exception Unraised of %U in let exception Raised in try if $B then raise Raised else $T with Unraised %v -> let %w = $T in $V | Raised -> $T",
    "let idle = lazy ($E; $U) and busy = lazy ($E; $T) in if Lazy.is_val idle then $T else Lazy.force busy",
    "let o = object (self) method private inner : %T = $E; $T method outer = self#inner method unsent%v : %U = $E; $U end in o#outer",
    "let f (%v : %U) (%w : %T) = $V in let g = (if $B then f else fun _ x -> x) $U in if List.memq g [] then $T else $T",
    "let a = Hashtbl.create 1 and b = Hashtbl.create 1 in Hashtbl.add a 0 $F; Hashtbl.add b 0 $F; say_int (Hashtbl.length b); Hashtbl.find a 0 $U",
    "let wrap x y = ref (x, y) in let a = wrap $T $U and b = wrap $F $U in if $B then a := ($T, snd !b); if $B then fst !a else fst !b $U",
    // Loops, and what else is made faster.
    "let a = Array.make 9 $T in (try for i = $I land 3 to 5 + ($I land 7) do a.(i) <- a.(i + 1) done with Invalid_argument _ -> say_int 0); a.(4)",
    "let a = Array.init 20 float and k = $I land 3 in for i = 3 to 18 do a.(i) <- (a.(i - k) *. 0.5) +. a.(i + 1) done; say_int (truncate (a.(17) *. 64.)); $T",
    "let b = Bytes.init 50 Char.chr and k = $I land 31 in for i = 0 to 49 - k do Bytes.set_uint8 b (i + k) (Bytes.get_uint8 b i + k) done; say (Bytes.to_string (Bytes.escaped b)); $T",
    "let held = ref $T and n = ref 0 in for i = 0 to 1 do for j = 2 downto i do n := (!n * 3) + j; if j = 1 then held := $T done done; say_int !n; !held",
    "let held = ref $T and x = ref 0.5 in (try x := !x +. 1.; held := $T; if $B then raise Exit; x := 7.; held := $T with Exit -> ()); say_int (truncate !x); !held",
    "let pick = if $B then fun a _ -> a else fun _ b -> b in pick $T $T",
    "let rec final %w = function [] -> %w | n :: rest -> say_int n; final %w rest in List.hd (List.map (fun x -> final x [ 1; 2; 3 ]) [ $T ])",
    // The library.
    "Fun.protect ~finally:(fun () -> try $E with _ -> ()) (fun () -> $T)",
    "Printf.ksprintf (fun s -> say s; $T) \"%d:%s:%a\" $I $S (fun () _ -> \"_\") $U",
    "let t = Hashtbl.create 1 in Hashtbl.replace t $S $T; Hashtbl.add t \"text1\" $T; try Hashtbl.find t $S with Not_found -> $T",
    "let q = Queue.create () in Queue.add $U q; Queue.add $U q; Queue.fold (fun %w %v -> $V) $T q",
    "Seq.fold_left (fun _ x -> x) $T (Seq.map $F (List.to_seq [ $U; $U ]))",
    "let a = Array.append [| $T |] (Array.of_list [ $T; $T ]) in Array.blit a 0 a ($I land 1) 2; (Array.sub a 1 2).(1)",
    "let a = Array.make_matrix 2 2 $T in Array.fill a.(1) ($I land 1) 1 $T; List.hd (Array.to_list (Array.concat [ a.(1); a.(0) ]))",
    "let a = Atomic.make $T in let old = Atomic.exchange a $T in if $B then old else Atomic.get a",
    "let l = if $B then Lazy.from_val $T else lazy $T in ignore (Lazy.force l); Gc.minor (); Lazy.force l",
];

/// Those for values that hold no code.
const DATA_DETOURS: &[&str] = &[
    "(Marshal.from_string (Marshal.to_string ($T, 0) []) 0 : %T * int) |> fst",
    "let t = Hashtbl.create 1 and k = $T in Hashtbl.add t k $T; try Hashtbl.find t k with Not_found -> k",
    "let a = $T and b = $T in List.iter (fun x -> say_int (compare a x); say_int (Hashtbl.hash x)) [ a; b ]; max a b",
    "try List.assoc $T [ ($T, $T) ] with Not_found -> $T",
];

impl Generator {
    pub(super) fn detour(&mut self, of: &Type) -> Term {
        let (other, v, w) = (self.some_type(), self.name(), self.name());
        let data = if of.has_code() { &[] } else { DATA_DETOURS };
        let template = (self.pick(&[DETOURS, data].concat()))
            .replace("%T", &of.to_string())
            .replace("%U", &other.to_string())
            .replace("%v", &v)
            .replace("%w", &w);
        let (function, bound) = (other.to(of), [(&*v, &other), (&*w, of)]);
        let hole = |piece: &str| -> Hole {
            match &piece[..1] {
                "T" => any(of),
                "U" => any(&other),
                "F" => any(&function),
                "B" => any(&Type::Bool),
                "I" => any(&Type::Int),
                "S" => any(&Type::String),
                "E" => any(&Type::Unit),
                "V" => (of, &bound),
                letter => unreachable!("${letter} is not a hole"),
            }
        };
        let pieces: Vec<_> = template.split('$').collect();
        let holes: Vec<_> = pieces[1..].iter().map(|piece| hole(piece)).collect();
        let rest = pieces[1..].iter().flat_map(|piece| ["$", &piece[1..]]);
        let text: String = [pieces[0]].into_iter().chain(rest).collect();
        // Templates have many holes, so theirs are shallower.
        let depth = self.depth;
        self.depth = depth.saturating_sub(1);
        let term = self.fill(of, format!("({text}) : {of}"), &holes);
        self.depth = depth;
        term
    }
}
