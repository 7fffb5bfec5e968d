//! The one description of what differs between OCaml's native runtimes.

mod barrier;

use object::read::archive::ArchiveFile;
use windrow_runtime::{Feature, Release};

pub(crate) use self::barrier::{Barrier, Marking};
use crate::Error;
use crate::machine::{Architecture, Machine};

/// What an installed OCaml says about its runtime. The caller reads the files.
#[derive(Clone, Copy, Debug)]
pub struct RuntimeFacts<'a> {
    /// `version` in `ocamlopt -config`, such as `5.3.0`.
    pub version: &'a str,
    /// `with_frame_pointers` in `ocamlopt -config`.
    pub frame_pointers: bool,
    /// The text of `caml/domain_state.tbl`.
    pub domain_state_tbl: &'a str,
    /// The text of `caml/config.h`.
    pub config_h: &'a str,
    /// The text of `caml/m.h`.
    pub m_h: &'a str,
    /// The bytes of `libasmrun.a`. Only its symbol index is read.
    pub archive: &'a [u8],
}

/// The runtime that an object is compiled for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runtime {
    pub(crate) architecture: Architecture,
    pub(crate) release: Release,
    pub(crate) frame_pointers: bool,
    /// Whether the program is too large for the usual calls.
    pub(crate) far_calls: bool,
    pub(crate) state: DomainState,
    /// Present on OCaml 5, whose code runs on stacks that grow.
    pub(crate) fibers: Option<Fibers>,
    pub(crate) barrier: Barrier,
    pub(crate) max_young_words: usize,
    pub(crate) system_frametable: String,
}

/// Byte offsets in the domain state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DomainState {
    pub(crate) young_limit: i32,
    pub(crate) young_ptr: i32,
    pub(crate) young_start: i32,
    pub(crate) young_end: i32,
    pub(crate) exception_handler: i32,
    pub(crate) backtrace_active: i32,
    pub(crate) backtrace_pos: i32,
    /// A pointer to the remembered set.
    pub(crate) ref_table: i32,
}

/// What only OCaml 5 has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fibers {
    pub(crate) current_stack: i32,
    pub(crate) c_stack: i32,
    pub(crate) dls_root: i32,
    /// Words that may be used without a check.
    pub(crate) threshold_words: i32,
    /// Words of the control structure at the base of a stack.
    pub(crate) context_words: i32,
}

impl Runtime {
    /// Reads a runtime's description from its archive and headers. `header` gives the text of any
    /// other in the folder `caml`, by a name such as `minor_gc.h`. `architecture` is that of `ocamlopt -config`.
    pub fn read(
        facts: &RuntimeFacts<'_>,
        architecture: &str,
        header: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        Self::describe(facts, architecture, |release| {
            Barrier::read(release, &header)
        })
    }

    pub(crate) fn describe(
        facts: &RuntimeFacts<'_>,
        architecture: &str,
        barrier: impl FnOnce(Release) -> Result<Barrier, Error>,
    ) -> Result<Self, Error> {
        let release = parse_version(facts.version)
            .and_then(|(major, minor)| Release::of(major, minor))
            .ok_or_else(|| Error::UnsupportedVersion(facts.version.to_owned()))?;
        let known = Architecture::named(architecture)
            .ok_or_else(|| Error::UnsupportedArchitecture(architecture.to_owned()))?;
        let oldest = known.machine().oldest;
        if release.version() < oldest {
            return Err(Error::TooOldForArchitecture {
                version: facts.version.to_owned(),
                architecture: architecture.to_owned(),
                oldest,
            });
        }
        for reserved in ["HEADER_RESERVED_BITS", "PROFINFO_WIDTH"] {
            if defined_number(facts.m_h, reserved).is_some_and(|bits| bits != 0) {
                return Err(Error::UnsupportedConfiguration("reserved header bits"));
            }
        }
        if definition(facts.m_h, "FLAT_FLOAT_ARRAY").is_none() {
            return Err(Error::UnsupportedConfiguration("no flat float arrays"));
        }

        let fields = state_fields(facts);
        let find = |name| Some(8 * fields.iter().position(|&field| field == name)? as i32);
        let field = |name| find(name).ok_or(Error::MissingFact("caml/domain_state.tbl", name));
        let constant = |name| {
            defined_number(facts.config_h, name).ok_or(Error::MissingFact("caml/config.h", name))
        };
        let (fibers, handler, ref_table) = if release.has(Feature::Effects) {
            let fibers = Fibers {
                current_stack: field("current_stack")?,
                c_stack: field("c_stack")?,
                dls_root: field("dls_root")?,
                threshold_words: constant("Stack_threshold_words")?,
                context_words: constant("Stack_ctx_words")?,
            };
            (Some(fibers), "exn_handler", "minor_tables")
        } else {
            (None, "exception_pointer", "ref_table")
        };
        Ok(Self {
            architecture: known,
            far_calls: false,
            release,
            barrier: barrier(release)?,
            frame_pointers: facts.frame_pointers,
            state: DomainState {
                young_limit: field("young_limit")?,
                young_ptr: field("young_ptr")?,
                young_start: field("young_start")?,
                young_end: field("young_end")?,
                exception_handler: field(handler)?,
                backtrace_active: field("backtrace_active")?,
                backtrace_pos: field("backtrace_pos")?,
                ref_table: field(ref_table)?,
            },
            fibers,
            max_young_words: constant("Max_young_wosize")? as usize,
            system_frametable: system_frametable(facts.archive)
                .ok_or(Error::MissingFact("libasmrun.a", "its own frame table"))?,
        })
    }

    pub(crate) fn machine(&self) -> &'static Machine {
        self.architecture.machine()
    }

    /// Whether it follows frame pointers when it moves a stack, as any callback may make it do. Our code
    /// keeps no such chain, and so ends it with zero on each way in.
    pub(crate) fn follows_frame_chain(&self) -> bool {
        self.frame_pointers && self.fibers.is_some()
    }

    /// OCaml's major and minor version.
    pub fn version(&self) -> (u32, u32) {
        self.release.version()
    }
}

fn parse_version(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.trim().split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// The rest of the first `#define` of `name`. Where there are two, the 64-bit one comes first.
fn definition<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    header.lines().find_map(|line| {
        let rest = line.trim().strip_prefix("#define")?.trim_start();
        let value = rest.strip_prefix(name)?;
        (value.is_empty() || value.starts_with(char::is_whitespace)).then_some(value.trim())
    })
}

/// A definition that is a number or a sum of numbers.
fn defined_number(header: &str, name: &str) -> Option<i32> {
    let sum = definition(header, name)?.trim_matches(['(', ')']);
    sum.split('+').map(|n| n.trim().parse::<i32>().ok()).sum()
}

/// The names of the domain state's fields, a word each.
fn state_fields<'a>(facts: &RuntimeFacts<'a>) -> Vec<&'a str> {
    let holds = |test: &str| {
        let name = test.split_once("defined(").map_or(test, |(_, name)| name);
        let name = name.trim().trim_end_matches(')');
        definition(facts.m_h, name).is_some() != test.trim_start().starts_with('!')
    };
    let mut enabled = true;
    let mut fields = Vec::new();
    for line in facts.domain_state_tbl.lines().map(str::trim) {
        if let Some(name) = line.strip_prefix("#ifdef") {
            enabled = holds(name);
        } else if let Some(name) = line.strip_prefix("#ifndef") {
            enabled = !holds(name);
        } else if let Some(condition) = line.strip_prefix("#if") {
            enabled = condition.split("&&").all(holds);
        } else if line.starts_with("#else") {
            enabled = !enabled;
        } else if line.starts_with("#endif") {
            enabled = true;
        } else if let Some(field) = line.strip_prefix("DOMAIN_STATE(").filter(|_| enabled) {
            let declaration = field.split(')').next().unwrap_or_default();
            fields.extend(declaration.rsplit(',').next().map(str::trim));
        }
    }
    fields
}

fn system_frametable(archive: &[u8]) -> Option<String> {
    let symbols = ArchiveFile::parse(archive).ok()?.symbols().ok()??;
    symbols
        .flatten()
        .map(|symbol| symbol.name())
        .find(|name| name.starts_with(b"caml_system") && name.ends_with(b"frametable"))
        .map(|name| String::from_utf8_lossy(name).into_owned())
}
