//! Which primitives each version's runtime defines. Any other name is a stub of the user's.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use hashbrown::HashMap;

use crate::Version;

static VERSIONS: LazyLock<HashMap<&str, RangeInclusive<Version>>> = LazyLock::new(|| {
    let lines = include_str!("primitives.txt").lines();
    let entries = lines.filter(|line| !line.starts_with('#'));
    entries.map(entry).collect()
});

/// The name of `symbol` without `caml_`, if the runtime of `version` defines it.
pub(super) fn runtime_name(symbol: &[u8], version: Version) -> Option<&str> {
    let name = str::from_utf8(symbol).ok()?.strip_prefix("caml_")?;
    VERSIONS.get(name)?.contains(&version).then_some(name)
}

fn entry(line: &str) -> (&str, RangeInclusive<Version>) {
    let mut words = line.split(' ');
    let name = words.next().unwrap_or_default();
    let mut bound = || {
        let (major, minor) = words.next()?.split_once('.')?;
        Some(Version::new(major.parse().ok()?, minor.parse().ok()?))
    };
    let first = bound().unwrap_or(Version::OLDEST);
    (name, first..=bound().unwrap_or(Version::NEWEST))
}
