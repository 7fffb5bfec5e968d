//! What the write barrier needs to know of the collector, from the runtime's headers.

use windrow_runtime::{Feature, Release};

use super::defined_number;
use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Barrier {
    /// The byte offsets, from the domain's pointer to its remembered set, of the next free entry
    /// and of the limit.
    pub(crate) table_next: i32,
    pub(crate) table_limit: i32,
    pub(crate) marking: Marking,
}

/// When a value that is overwritten has to be marked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Marking {
    /// While `caml_gc_phase` is this.
    InPhase(i32),
    /// If it has the colour at this byte offset of `caml_global_heap_state`, unless the collector
    /// is in a phase that only sweeps.
    Unmarked {
        colour: i32,
        idle_phase: Option<i32>,
    },
}

impl Barrier {
    pub(super) fn read(
        release: Release,
        header: &impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        const MINOR: &str = "caml/minor_gc.h";
        const MAJOR: &str = "caml/major_gc.h";
        const SHARED: &str = "caml/shared_heap.h";
        let text = |path: &str| header(path.trim_start_matches("caml/")).unwrap_or_default();
        let (minor, major) = (text(MINOR), text(MAJOR));
        let entry = |name| {
            let index = position(&minor, "#define CAML_TABLE_STRUCT", name);
            index
                .map(|index| 8 * index)
                .ok_or(Error::MissingFact(MINOR, name))
        };
        let marking = if release.has(Feature::Effects) {
            if position(&minor, "struct caml_minor_tables {", "major_ref") != Some(0) {
                return Err(Error::MissingFact(MINOR, "major_ref"));
            }
            let colour = position(&text(SHARED), "struct global_heap_state {", "UNMARKED");
            Marking::Unmarked {
                colour: 8 * colour.ok_or(Error::MissingFact(SHARED, "UNMARKED"))?,
                idle_phase: position(&major, "typedef enum {", "Phase_sweep_main"),
            }
        } else {
            let phase = defined_number(&major, "Phase_mark");
            Marking::InPhase(phase.ok_or(Error::MissingFact(MAJOR, "Phase_mark"))?)
        };
        Ok(Self {
            table_next: entry("ptr")?,
            table_limit: entry("limit")?,
            marking,
        })
    }
}

/// The index of a member of the structure or enumeration whose declaration starts with `start`.
fn position(header: &str, start: &str, member: &str) -> Option<i32> {
    let (_, members) = header[header.find(start)?..].split_once('{')?;
    let mut members = members.split('}').next()?.split([';', ',']);
    let is_named =
        |declaration: &str| declaration.trim_end().rsplit([' ', '*', '\n']).next() == Some(member);
    Some(members.position(is_named)? as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_follow_the_headers() {
        let header = |name: &str| {
            let text = match name {
                "minor_gc.h" => {
                    "#define CAML_TABLE_STRUCT(t) { \\\n t *limit; \\\n t *base; \\\n t *ptr; \\\n}
                    struct caml_minor_tables {\n struct caml_ref_table major_ref;\n};"
                }
                "major_gc.h" => "typedef enum {\n Phase_other,\n Phase_sweep_main\n} gc_phase_t;",
                _ => "struct global_heap_state {\n status MARKED, GARBAGE, UNMARKED;\n};",
            };
            Some(text.to_owned())
        };
        let marking = Marking::Unmarked {
            colour: 16,
            idle_phase: Some(1),
        };
        let expected = Barrier {
            table_next: 16,
            table_limit: 0,
            marking,
        };
        assert_eq!(Barrier::read(Release::NEWEST, &header).ok(), Some(expected));
        assert!(Barrier::read(Release::OLDEST, &header).is_err());
    }
}
