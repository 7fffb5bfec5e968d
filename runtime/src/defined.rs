//! The C functions that come with OCaml. Any other is a stub of the user's.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use hashbrown::{HashMap, HashSet};

use crate::Release;

/// A major and a minor version.
type Version = (u32, u32);

static PRIMITIVES: LazyLock<HashMap<&str, RangeInclusive<Version>>> =
    LazyLock::new(|| lines(include_str!("primitives.txt")).map(entry).collect());

static LIBRARIES: LazyLock<HashSet<&str>> =
    LazyLock::new(|| lines(include_str!("libraries.txt")).collect());

fn lines(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.starts_with('#'))
}

fn entry(line: &str) -> (&str, RangeInclusive<Version>) {
    let mut words = line.split(' ');
    let name = words.next().unwrap_or_default();
    let mut bound = || {
        let (major, minor) = words.next()?.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    let first = bound().unwrap_or((0, 0));
    (name, first..=bound().unwrap_or((u32::MAX, 0)))
}

/// The name of `symbol` without `caml_`, if the runtime of this release defines it.
pub(crate) fn runtime_name(symbol: &[u8], release: Release) -> Option<&str> {
    let name = str::from_utf8(symbol).ok()?.strip_prefix("caml_")?;
    PRIMITIVES
        .get(name)?
        .contains(&release.version())
        .then_some(name)
}

/// Whether some version's runtime or libraries define it.
pub(crate) fn is_distributed(symbol: &[u8]) -> bool {
    let Ok(symbol) = str::from_utf8(symbol) else {
        return false;
    };
    LIBRARIES.contains(symbol)
        || symbol.strip_prefix("caml_").is_some_and(|name| {
            PRIMITIVES.contains_key(name.trim_end_matches("_unboxed"))
                || name.starts_with("unix_") && LIBRARIES.contains(name)
        })
}
