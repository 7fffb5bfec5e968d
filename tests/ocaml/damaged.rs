//! A damaged file gives an error or a valid program, which the passes then survive.
//!
//! `WINDROW_DAMAGED_INPUTS` sets how many of each kind are tried.

use std::ops::Range;
use std::{fs, panic};

use fastrand::Rng;
use libtest_mimic::Trial;
use windrow::bytecode::{Detail, Error, read_executable, read_units};
use windrow::ir::{self, Program};

use crate::support::{Verdict, Workspace, ocaml_test, succeed};

/// It uses most instructions and no library, so that damage falls on varied code.
const PROGRAM: &str = r#"
external ( + ) : int -> int -> int = "%addint"
external ( / ) : int -> int -> int = "%divint"
external ( < ) : 'a -> 'a -> bool = "%lessthan"
external ( *. ) : float -> float -> float = "%mulfloat"
external get : 'a array -> int -> 'a = "%array_safe_get"
external raise : exn -> 'a = "%raise"
external observe : 'a -> 'b = "caml_input_value"
type 'a ref = { mutable contents : 'a }
type shape = Dot | Line | Box of { w : float; h : float } | Group of shape list
type point = { mutable x : float; y : float }
exception Stop of int
let rec area = function Dot | Line -> 0. | Box { w; h } -> w *. h | Group l -> areas l
and areas = function [] -> 1. | s :: rest -> area s *. areas rest
let rec ones = 1 :: ones and again = let k = observe 0 in fun n -> if n < k then again (n + observe ones) else n
let sum table n a b c =
  let total = { contents = 0 } in
  (try for i = 0 to n do total.contents <- total.contents + get table i / a done
   with Stop k -> total.contents <- k | Not_found -> raise (Stop total.contents));
  while total.contents < b do total.contents <- total.contents + c done;
  let left, right = if n < 3 then (a, b) else (c, n) in
  fun () -> left + right + total.contents
let move p o = p.x <- p.y *. o#speed; o#next 1
let () = observe (sum [| 1; 2 |] 1 2 3 (again 4) (), area (Group [ Dot; Box { w = 1.5; h = 2. } ]), move, "text", 5L)
"#;

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![ocaml_test: executables, libraries]
}

fn compiled(arguments: &[&str], file: &str) -> Verdict<Vec<u8>> {
    let workspace = Workspace::new()?;
    fs::write(workspace.path("app.ml"), PROGRAM)?;
    let mut ocamlc = workspace.command("ocamlc");
    succeed(
        ocamlc
            .args(["-nopervasives", "app.ml", "-o", file])
            .args(arguments),
    )?;
    Ok(fs::read(workspace.path(file))?)
}

fn executables() -> Verdict {
    let read = |bytes: &[u8]| Ok(vec![read_executable(bytes, Detail::Source)?.program]);
    survive(&compiled(&[], "app.bc")?, read)?;
    survive(&compiled(&["-g"], "app.bc")?, read)
}

fn libraries() -> Verdict {
    let read = |bytes: &[u8]| {
        Ok(read_units(bytes, Detail::Source)?
            .into_iter()
            .map(|unit| unit.program)
            .collect())
    };
    survive(&compiled(&["-a"], "app.cma")?, read)?;
    survive(&compiled(&["-a", "-g"], "app.cma")?, read)
}

fn survive(original: &[u8], read: fn(&[u8]) -> Result<Vec<Program>, Error>) -> Verdict {
    let count = std::env::var("WINDROW_DAMAGED_INPUTS").map_or(Ok(500), |count| count.parse())?;
    read(original)?;
    let mut refused = 0;
    for seed in 0..count {
        let bytes = damage(original, &mut Rng::with_seed(seed));
        let survived = panic::catch_unwind(|| -> Verdict<bool> {
            let Ok(programs) = read(&bytes) else {
                return Ok(false);
            };
            for mut program in programs {
                ir::verify(&program)?;
                windrow::optimise(&mut program, Default::default(), &mut ());
                ir::verify(&program)?;
            }
            Ok(true)
        });
        match survived.unwrap_or_else(|_| Err("a panic".into())) {
            Ok(is_accepted) => refused += u64::from(!is_accepted),
            Err(fault) => {
                return Err(format!("seed {seed}: {}", fault.message().unwrap_or_default()).into());
            }
        }
    }
    assert!(
        0 < refused && refused < count,
        "{refused} of {count} were refused"
    );
    Ok(())
}

fn damage(original: &[u8], rng: &mut Rng) -> Vec<u8> {
    // Code comes first and tables last, and both are small beside what lies between them.
    let length = original.len();
    let regions: [Range<usize>; 4] = [0..1500, 0..1500, 0..length, length - 300..length];
    let region = regions[rng.usize(..regions.len())].clone();
    let mut bytes = original.to_vec();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(region.clone()).min(bytes.len() - 4);
        match rng.u8(..12) {
            0 => drop(bytes.drain(at..at + 4)),
            1 => bytes.truncate(at.max(4)),
            2 | 3 => bytes[at..at + 4].copy_from_slice(&[0x7F, 0xFF, 0xFF, 0x7F]),
            4 | 5 => bytes[at] = rng.u8(..),
            // Small changes to a word's low byte give other instructions and operands.
            choice => {
                let word = (at..at + 4)
                    .find(|&at| bytes.get(at + 1..at + 4) == Some(&[0; 3]))
                    .unwrap_or(at);
                bytes[word] = if choice < 9 {
                    rng.u8(..153)
                } else {
                    bytes[word].wrapping_add_signed(rng.i8(-2..=2))
                };
            }
        }
    }
    bytes
}
