//! From a name that a person typed to the part of the program that they mean.

use windrow_analysis::Meaning;
use windrow_ir::{CodeId, EntitySet, LocationId, Prim, UnitId};
use windrow_rules::Node;

use super::Subject;
use super::names::{STDLIB, spell};

/// How many names an error offers.
const OFFERED: usize = 8;

/// A name that stands for nothing, or for too much.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what the variant is")]
pub enum LookupError {
    #[error("no {what} is named `{name}`{}", offer("; did you mean one of these?", .similar))]
    Unknown {
        what: &'static str,
        name: String,
        similar: Vec<String>,
    },
    #[error("`{0}` is ambiguous{choices}", choices = offer("; choose one of these:", .1))]
    Ambiguous(String, Vec<String>),
    #[error("no function or allocation starts at {0}")]
    NothingAt(String),
}

fn offer(heading: &str, names: &[String]) -> String {
    let mut lines: Vec<_> = names.iter().take(OFFERED).cloned().collect();
    lines.extend((names.len() > OFFERED).then(|| format!("and {} more", names.len() - OFFERED)));
    if lines.is_empty() {
        String::new()
    } else {
        format!("{heading}\n  {}", lines.join("\n  "))
    }
}

/// Some of a program's units.
pub struct Selection(EntitySet<UnitId>);

impl Selection {
    pub(super) fn contains(&self, unit: UnitId) -> bool {
        self.0.contains(unit)
    }
}

impl FromIterator<UnitId> for Selection {
    fn from_iter<I: IntoIterator<Item = UnitId>>(units: I) -> Self {
        let mut set = EntitySet::new();
        units.into_iter().for_each(|unit| _ = set.insert(unit));
        Self(set)
    }
}

/// What a name stands for.
#[non_exhaustive]
pub enum Target {
    /// One node, or those that start on one line. A function is its code.
    Nodes(Vec<Node>),
    /// A unit or a library, with its name.
    Units(String, Selection),
}

/// Whether `name` is `path`, or its last components.
fn ends_with(path: &str, name: &str) -> bool {
    path.strip_suffix(name)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// The candidates that a slip of the finger would turn into `name`, best first.
fn similar<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Vec<String> {
    let wanted = name.to_lowercase();
    let scored = candidates.filter_map(|candidate| {
        let lower = candidate.to_lowercase();
        let tails = std::iter::once(&*lower)
            .chain(lower.match_indices('.').map(|(at, _)| &lower[at + 1..]));
        let near = tails.filter(|tail| tail.len().abs_diff(wanted.len()) <= 3);
        let distance = near.map(|tail| strsim::osa_distance(tail, &wanted)).min();
        let is_misplaced = || wanted.rsplit('.').next() == lower.rsplit('.').next();
        let distance = distance.filter(|&distance| distance <= (wanted.len() / 3).clamp(1, 3));
        let distance =
            distance.or_else(|| (lower.contains(&wanted) || is_misplaced()).then_some(4))?;
        Some((distance, candidate.len(), candidate))
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable();
    scored.dedup();
    scored
        .into_iter()
        .take(5)
        .map(|entry| entry.2.to_owned())
        .collect()
}

impl Subject<'_> {
    /// All of the units.
    pub fn everything(&self) -> Selection {
        self.units.keys().collect()
    }

    /// The units and libraries with these names, or with no names all of them.
    pub fn select(&self, names: &[String], hides_stdlib: bool) -> Result<Selection, LookupError> {
        let mut chosen: Vec<_> = self.units.keys().filter(|_| names.is_empty()).collect();
        for name in names {
            let unknown = || LookupError::Unknown {
                what: "unit or library",
                name: name.clone(),
                similar: similar(name, self.group_names()),
            };
            chosen.extend(self.units_named(name)?.ok_or_else(unknown)?.1);
        }
        Ok(chosen
            .into_iter()
            .filter(|&unit| !hides_stdlib || self.units[unit].library != STDLIB)
            .collect())
    }

    fn group_names(&self) -> impl Iterator<Item = &str> {
        self.units
            .values()
            .flat_map(|unit| [&*unit.name, &*unit.library])
    }

    fn units_named(&self, name: &str) -> Result<Option<(String, Vec<UnitId>)>, LookupError> {
        let those = |test: &dyn Fn(UnitId) -> bool| {
            self.units
                .keys()
                .filter(|&unit| test(unit))
                .collect::<Vec<_>>()
        };
        let library = those(&|unit| self.units[unit].library == name);
        if !library.is_empty() {
            return Ok(Some((name.into(), library)));
        }
        let mut units = those(&|unit| {
            self.units[unit].name == name || spell(&self.program.units[unit].name) == name
        });
        if units.is_empty() {
            units = those(&|unit| ends_with(&self.units[unit].name, name));
        }
        let mut names: Vec<_> = units
            .iter()
            .map(|&unit| self.units[unit].name.clone())
            .collect();
        if names.len() > 1 {
            return Err(LookupError::Ambiguous(name.into(), names));
        }
        Ok(names.pop().map(|name| (name, units)))
    }

    fn function_named(&self, name: &str) -> Result<Option<CodeId>, LookupError> {
        let is_exact = |&code: &CodeId| self.functions[code].name == name;
        let is_compiled = |&code: &CodeId| {
            !name.is_empty()
                && !self.is_init(code)
                && self.program.codes[code].name.as_bytes() == name.as_bytes()
        };
        let codes = || self.functions.keys();
        if let Some(code) = codes().find(is_exact).or_else(|| codes().find(is_compiled)) {
            return Ok(Some(code));
        }
        let mut found: Vec<_> = codes()
            .filter(|&code| ends_with(&self.functions[code].name, name))
            .collect();
        // A short name means the author's own function, if there is just one.
        let own = found
            .iter()
            .filter(|&&code| self.unit_of(code).library != STDLIB);
        if let [&only] = own.collect::<Vec<_>>()[..] {
            found = vec![only];
        }
        match found[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            ref several => {
                let mut names: Vec<_> = several
                    .iter()
                    .map(|&code| self.functions[code].name.clone())
                    .collect();
                names.sort_by_key(|name| (name.starts_with(STDLIB), name.len()));
                Err(LookupError::Ambiguous(name.into(), names))
            }
        }
    }

    /// The function that has this name, and where it was written.
    #[doc(hidden)]
    pub fn function(&self, name: &str) -> Result<(CodeId, Option<LocationId>), LookupError> {
        let code = self
            .function_named(name)?
            .filter(|&code| !self.is_init(code));
        let code = code.ok_or_else(|| LookupError::Unknown {
            what: "function",
            name: name.into(),
            similar: similar(name, self.functions.values().map(|it| &*it.name)),
        })?;
        Ok((code, self.functions[code].location))
    }

    /// The function, or the top level of the unit, that has this name.
    fn scope_named(&self, name: &str) -> Result<Option<CodeId>, LookupError> {
        match self.function_named(name)? {
            Some(code) => Ok(Some(code)),
            None => self.function_named(&format!("{name}.%init")),
        }
    }

    /// The nodes of a function that have a name after its colon, with that name.
    fn members(&self, code: CodeId) -> impl Iterator<Item = (Node, String)> {
        let (function, body) = (
            self.analysis.nodes().function(code),
            &self.program.codes[code].body,
        );
        let vars = body
            .vars
            .keys()
            .map(move |var| self.analysis.nodes().var(code, var));
        let constants = self
            .constants
            .0
            .iter()
            .filter(move |(_, first)| first.is_some_and(|first| first.code == code));
        let constants = constants.map(|(symbol, _)| self.analysis.nodes().symbol(symbol));
        let wholes = vars
            .chain(constants)
            .chain(function.results())
            .chain([function.exception()]);
        let nodes = wholes.flat_map(|node| std::iter::once(node).chain(self.cells(node)));
        nodes.map(|node| (node, self.node_name(node)))
    }

    /// The fields of a block, or the slots of a set of closures.
    pub(super) fn cells(&self, node: Node) -> Vec<Node> {
        match self
            .binding(node)
            .map(|(code, binding)| (code, binding.prim))
        {
            Some((code, Prim::MakeClosures(set))) => {
                let set = &self.program.codes[code].body.sets[set];
                (0..set.values.len())
                    .map(|index| self.analysis.set_part(node, set.functions.len() + index))
                    .collect()
            }
            _ => (0..)
                .map_while(|position| self.analysis.cell(node, position))
                .collect(),
        }
    }

    fn at_line(&self, file: &str, line: u32) -> Vec<Node> {
        let is_here = |location: Option<LocationId>| {
            let here = location
                .map(|id| &self.program.locations[id])
                .filter(|location| location.line == line);
            here.is_some_and(|here| std::path::Path::new(&spell(&here.file)).ends_with(file))
        };
        let mut nodes = Vec::new();
        for (id, code) in &self.program.codes {
            nodes.extend(
                (!self.is_init(id) && is_here(self.functions[id].location))
                    .then(|| self.code_node(id)),
            );
            let blocks = code.body.bindings().iter().filter(|binding| {
                matches!(binding.prim, Prim::MakeBlock(..)) && is_here(binding.location)
            });
            nodes.extend(blocks.map(|binding| self.analysis.nodes().var(id, binding.var)));
        }
        nodes
    }

    /// Looks up a function, a value, `FILE:LINE`, a unit, a library, or any name that a report gave.
    pub fn find(&self, name: &str) -> Result<Target, LookupError> {
        let one = |node| Ok(Target::Nodes(vec![node]));
        if let Some((code, _)) = self
            .functions
            .iter()
            .find(|(_, function)| function.name == name)
        {
            return one(self.code_node(code));
        }
        if let Some((name, units)) = self.units_named(name)? {
            return Ok(Target::Units(name, units.into_iter().collect()));
        }
        if let Some(code) = self.function_named(name)? {
            return one(self.code_node(code));
        }
        if let Some((file, line)) = name.rsplit_once(':')
            && let Ok(line) = line.parse()
        {
            let nodes = Some(self.at_line(file, line)).filter(|nodes| !nodes.is_empty());
            return nodes
                .map(Target::Nodes)
                .ok_or_else(|| LookupError::NothingAt(name.into()));
        }
        let mut nearby = Vec::new();
        if let Some((scope, member)) = name.rsplit_once(':').or_else(|| name.rsplit_once('.'))
            && let Some(code) = self.scope_named(scope)?
        {
            let wanted = format!(":{member}");
            for (node, full) in self.members(code) {
                if full.ends_with(&wanted) {
                    return one(node);
                }
                if !matches!(self.meaning(node), Meaning::Cell(..)) && self.is_notable(node) {
                    nearby.push(full);
                }
            }
        }
        if name.contains([':', '@', '%'])
            && let Some(index) = self.node_names().iter().position(|other| other == name)
        {
            return one(Node::new(index as u32));
        }
        let functions = self.functions.values().map(|function| &*function.name);
        let mut similar = similar(
            name,
            functions
                .chain(self.group_names())
                .chain(nearby.iter().map(String::as_str)),
        );
        if name.contains(':') && !nearby.is_empty() {
            similar.retain(|other| other.contains(':'));
            similar = if similar.is_empty() { nearby } else { similar };
        }
        Err(LookupError::Unknown {
            what: "function, value, unit or library",
            name: name.into(),
            similar,
        })
    }
}
