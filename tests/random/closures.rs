//! Families of overlapping sets of closures, which must survive collection and compaction.

use std::fmt::Write;

use fastrand::Rng;

const FUNCTION_SLOTS: usize = 6;
const VALUE_SLOTS: usize = 12;
const KINDS: [&str; 4] = ["value", "float", "int32", "int64"];

/// Some of the numbers below `count`, in any order.
fn some(rng: &mut Rng, least: usize, count: usize) -> Vec<usize> {
    let mut all: Vec<usize> = (0..count).collect();
    rng.shuffle(&mut all);
    all.truncate(rng.usize(least..=count / 2));
    all
}

/// A program, and what it prints.
pub(crate) fn source(seed: u64) -> (String, String) {
    let mut rng = Rng::with_seed(seed);
    let kinds: Vec<_> = (0..VALUE_SLOTS)
        .map(|_| KINDS[rng.usize(..6) % 4])
        .collect();
    let (mut top, mut build, mut read, mut expected) =
        (String::new(), String::new(), String::new(), String::new());
    for (slot, kind) in kinds.iter().enumerate() {
        writeln!(top, "value_slot x{slot}: {kind}").unwrap();
    }
    for set in 0..rng.usize(1..9) {
        let (functions, values) = (
            some(&mut rng, 1, FUNCTION_SLOTS),
            some(&mut rng, 0, VALUE_SLOTS),
        );
        let numbers: Vec<i32> = values.iter().map(|_| rng.i32(..)).collect();
        let mut captured = Vec::new();
        for (slot, n) in values.iter().zip(&numbers) {
            let made = match kinds[*slot] {
                "value" => format!("block[0]({n})"),
                kind => format!("convert[value, {kind}]({n})"),
            };
            writeln!(build, "  let s{set}x{slot} = {made}").unwrap();
            captured.push(format!("s{set}x{slot}"));
        }
        let members: Vec<_> = functions
            .iter()
            .map(|f| format!("f{f} = s{set}f{f}"))
            .collect();
        let slots: Vec<_> = values.iter().map(|slot| format!("x{slot}")).collect();
        let separator = if slots.is_empty() { "" } else { "; " };
        let (members, slots, captured) =
            (members.join(", "), slots.join(", "), captured.join(", "));
        writeln!(
            build,
            "  let s{set} = closures[{members}{separator}{slots}]({captured})"
        )
        .unwrap();
        // Only this closure keeps the block alive, and it may well be an infix one.
        let kept = functions[rng.usize(..functions.len())];
        writeln!(
            build,
            "  let kept{set} = sibling[f{}, f{kept}](s{set})",
            functions[0]
        )
        .unwrap();

        for f in functions {
            let (arity, mut sum) = (rng.usize(1..4), 0);
            let parameters = ["a0", "b", "c"][..arity].join(", ");
            writeln!(top, "fn s{set}f{f}({parameters}) closure self {{").unwrap();
            let used: Vec<_> = values.iter().zip(&numbers).filter(|_| rng.bool()).collect();
            for (index, (slot, n)) in used.iter().enumerate() {
                let number = match kinds[**slot] {
                    "value" => "load[0]".to_owned(),
                    kind => format!("convert[{kind}, value]"),
                };
                writeln!(top, "  let c{index} = captured[f{f}, x{slot}](self)").unwrap();
                writeln!(top, "  let n{index} = {number}(c{index})").unwrap();
                writeln!(top, "  let a{} = add(a{index}, n{index})", index + 1).unwrap();
                sum += i64::from(**n);
            }
            writeln!(top, "  return a{}\n}}", used.len()).unwrap();
            let (name, arguments) = (format!("s{set}f{f}"), vec!["0"; arity].join(", "));
            writeln!(read, "  let {name}c = sibling[f{kept}, f{f}](kept{set})").unwrap();
            writeln!(
                read,
                "  let {name}r = apply {name}c({arguments})\n  call print({name}r)"
            )
            .unwrap();
            writeln!(expected, "{sum}").unwrap();
        }
    }
    let text = format!(
        r#"wir 1
unit Main
{top}
fn print(n) {{
  let text = ccall caml_format_int("%d", n)
  let length = buffer_length(text)
  let stdout = ccall caml_ml_open_descriptor_out(1)
  ccall caml_ml_output(stdout, text, 0, length)
  ccall caml_ml_output_char(stdout, 10)
  tail ccall caml_ml_flush(stdout)
}}
init {{
{build}  ccall caml_gc_minor(0)
  ccall caml_gc_compaction(0)
{read}  return
}}"#
    );
    (text, expected)
}
