//! Checks that a program keeps the promises of its types, so that passes can rely on them.
//!
//! First, everywhere: ids are in range. Then, in the tables and in reachable continuations:
//! - each variable is bound once, and its binding dominates its uses;
//! - primitives, jumps, calls and returns have the right number and kinds of operands;
//! - handlers are pushed by one jump each, nest, and are popped before the function ends;
//! - each set of closures is built in one place, and has each of its slots once;
//! - globals are named only by their primitives, and initialised in one place;
//! - nothing calls a unit's initialiser.

mod body;
mod error;
mod operands;
mod ranges;
mod tables;

use rayon::prelude::*;

pub use error::{Place, VerifyError, VerifyErrors, Violation};

use crate::{CodeId, EntityRef, EntitySet, Kind, Number, Program, Simple, StaticData};

/// What checks find, before the names are looked up.
type Findings = Vec<(Place, Violation)>;

/// Checks `program`, function by function in parallel. Errors come in program order.
///
/// Unreachable continuations are checked only for ids in range.
pub fn verify(program: &Program) -> Result<(), VerifyErrors> {
    let codes = || (0..program.codes.len()).into_par_iter().map(CodeId::new);

    let mut findings = ranges::check_tables(program);
    findings.par_extend(codes().flat_map_iter(|code| ranges::check_code(program, code)));
    VerifyErrors::unless_empty(program, findings)?;

    let mut initialisers = EntitySet::new();
    let mut findings = tables::check(program, &mut initialisers);
    let bodies: Vec<_> = codes()
        .map(|code| body::check(program, &initialisers, code))
        .collect();
    let mut initialised = EntitySet::new();
    for checked in bodies {
        findings.extend(checked.findings);
        for (place, global) in checked.global_inits {
            if !initialised.insert(global) {
                findings.push((place, Violation::InitialisedTwice(global)));
            }
        }
    }
    VerifyErrors::unless_empty(program, findings)
}

fn is_global(data: &StaticData) -> bool {
    matches!(data, StaticData::Global | StaticData::ImportedGlobal)
}

fn check_constant(program: &Program, operand: Simple) -> Result<(), Violation> {
    match operand {
        Simple::Int(n) if n != (n << 1) >> 1 => Err(Violation::TooWide(n, 63)),
        Simple::Naked(Number::Float32, bits) if bits >> 32 != 0 => {
            Err(Violation::TooWide(bits as i64, 32))
        }
        Simple::Naked(number, bits) => match Kind::Naked(number).integer() {
            Some(int) if int.constant(bits as i64) != operand => {
                Err(Violation::TooWide(bits as i64, int.bits()))
            }
            _ => Ok(()),
        },
        Simple::Symbol(symbol) if is_global(&program.symbols[symbol].data) => {
            Err(Violation::GlobalAsValue(symbol))
        }
        _ => Ok(()),
    }
}

/// Compares two lists of kinds, whose items are each a `what`.
fn check_kinds(
    what: &'static str,
    expected: impl ExactSizeIterator<Item = Kind>,
    found: impl ExactSizeIterator<Item = Kind>,
) -> Result<(), Violation> {
    if expected.len() != found.len() {
        return Err(Violation::Count {
            what,
            expected: expected.len(),
            found: found.len(),
        });
    }
    match expected.zip(found).enumerate().find(|(_, (a, b))| a != b) {
        None => Ok(()),
        Some((index, (expected, found))) => Err(Violation::Kind {
            what,
            index,
            expected,
            found,
        }),
    }
}

/// The kind of the fields of a block with this tag.
fn field_kind(block_tag: u8) -> Result<Kind, Violation> {
    use crate::tag::{CLOSURE, CUSTOM, DOUBLE, DOUBLE_ARRAY, INFIX, STRING};
    match block_tag {
        CLOSURE | INFIX | STRING | DOUBLE | CUSTOM => Err(Violation::ReservedTag(block_tag)),
        DOUBLE_ARRAY => Ok(Kind::FLOAT),
        _ => Ok(Kind::Value),
    }
}
