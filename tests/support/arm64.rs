//! What differs for the tests when OCaml is for arm64.

use std::ffi::OsString;
use std::process::Command;
use std::sync::LazyLock;

pub(crate) fn is_arm64() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        let mut ask = Command::new("ocamlopt");
        let answer = ask.args(["-config-var", "architecture"]).output();
        answer.is_ok_and(|it| it.stdout.starts_with(b"arm64"))
    });
    *ANSWER
}

/// The command that starts OCaml's native executables, if they are for another processor.
pub(crate) fn emulator() -> Option<OsString> {
    std::env::var_os("WINDROW_EMULATOR")
}

/// The interpreter converts a float that is out of range as x86-64 does. arm64, and so its ocamlrun,
/// gives the nearest integer instead, and 0 for NaN.
const SATURATE: &str = "
fn saturate(x: float) -> int64 {
  let is_large = fge(x, 9223372036854775808.0)
  if is_large then large else other
large:
  return 9223372036854775807L
other:
  let is_number = feq(x, x)
  if is_number then number else none
number:
  let n = convert[float, int64](x)
  return n
none:
  return 0L
}";

/// The `.wir` program that does in the interpreter what `text` does on arm64.
pub(crate) fn as_on_arm64(text: &str) -> String {
    let rewrite = |index: usize, line: &str| {
        let (binding, conversion) = line.split_once(" = convert[")?;
        let (kinds, operand) = conversion.split_once(']')?;
        let (from, to) = kinds.split_once(", ")?;
        (from.starts_with("float") && !to.starts_with("float")).then(|| {
            format!(
                "let wide{index} = convert[{from}, float]{operand}
                 let whole{index} = call saturate(wide{index})
                 {binding} = convert[int64, {to}](whole{index})"
            )
        })
    };
    let lines = text.lines().enumerate();
    let lines = lines.map(|(index, line)| rewrite(index, line).unwrap_or(line.into()));
    lines
        .chain([SATURATE.into()])
        .collect::<Vec<_>>()
        .join("\n")
}
