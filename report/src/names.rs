//! The names of libraries, units and functions, as their authors know them.
//!
//! Every name is spelled as in fact files, so one that a report prints can be given to any other.

use std::fmt;

use hashbrown::{HashMap, HashSet};
use serde::Serialize;
use windrow_analysis::Analysis;
use windrow_ir::{
    CodeId, Continuation, EntitySet, LocationId, Name, Prim, PrimaryMap, Program, SecondaryMap,
    StaticData, Terminator, UnitId,
};
use windrow_rules::Node;
use windrow_rules::fact_files::escape;

use super::Subject;

pub(super) const STDLIB: &str = "Stdlib";
pub(super) const ANONYMOUS: &str = "(fun)";
const UNWRAPPED_STDLIB: [&str; 8] = [
    STDLIB,
    "Std_exit",
    "CamlinternalAtomic",
    "CamlinternalFormat",
    "CamlinternalFormatBasics",
    "CamlinternalLazy",
    "CamlinternalMod",
    "CamlinternalOO",
];
const NAMELESS: &str = "%code";
const EXECUTABLE: &str = "(executable)";
const NO_LIBRARY: &str = "(no library)";

pub(super) struct UnitName {
    /// `Stdlib.List`, for `Stdlib__List`.
    pub(super) name: String,
    pub(super) library: String,
}

pub(super) struct Function {
    /// Unique in the program.
    pub(super) name: String,
    /// How much of the name comes before the `#2` that tells it from others.
    stem: usize,
    pub(super) location: Option<LocationId>,
    /// In operations: its bindings, calls, switches and returns.
    pub(super) size: usize,
    /// The one function that allocates its closures.
    pub(super) creator: Option<CodeId>,
}

impl Function {
    /// Whether the input gives it no name. Under `-g`, the compiler made it up.
    pub(super) fn is_nameless(&self) -> bool {
        self.stem().ends_with(NAMELESS)
    }

    pub(super) fn stem(&self) -> &str {
        &self.name[..self.stem]
    }
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Position {
    /// The file, as the compiler was given it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 0.
    pub column: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Subject<'_> {
    pub(super) fn position(&self, location: Option<LocationId>) -> Option<Position> {
        let location = &self.program.locations[location?];
        Some(Position {
            file: spell(&location.file),
            line: location.line,
            column: location.column,
        })
    }
}

pub(super) fn spell(name: &Name) -> String {
    escape(name.as_bytes())
}

/// Leaves the first of equal names alone, and ends the others in `#2`, `#3` and so on.
#[derive(Default)]
pub(super) struct Numbering(HashMap<String, u32>);

impl Numbering {
    pub(super) fn make_unique(&mut self, name: &mut String) {
        while let Some(count) = self.0.get_mut(name) {
            *count += 1;
            name.push_str(&format!("#{count}"));
        }
        self.0.insert(name.clone(), 1);
    }
}

/// Undoes dune's wrapping, by which `Lib.Unit` is compiled as `Lib__Unit`.
pub(super) fn source_unit(compiled: &str) -> String {
    match compiled.split_once("__") {
        Some(("Dune", rest)) if rest.starts_with("exe") => {
            rest.strip_prefix("exe__").unwrap_or(compiled).into()
        }
        Some(("", _) | (_, "")) | None => compiled.into(),
        Some((library, unit)) => format!("{library}.{unit}"),
    }
}

pub(super) fn units(program: &Program) -> PrimaryMap<UnitId, UnitName> {
    let compiled: Vec<_> = program
        .units
        .values()
        .map(|unit| spell(&unit.name))
        .collect();
    let wrappers: HashSet<_> = compiled
        .iter()
        .filter_map(|name| Some(name.split_once("__")?.0))
        .collect();
    let mut numbering = Numbering::default();
    let unwrap = |compiled: &String| {
        let library = match compiled.split_once("__") {
            Some(("Dune", rest)) if rest.starts_with("exe") => EXECUTABLE,
            Some(("", _)) => NO_LIBRARY,
            Some((library, _)) => library,
            None if UNWRAPPED_STDLIB.contains(&&**compiled) => STDLIB,
            None if wrappers.contains(&**compiled) => compiled,
            None => NO_LIBRARY,
        };
        let mut name = source_unit(compiled);
        numbering.make_unique(&mut name);
        UnitName {
            name,
            library: library.to_owned(),
        }
    };
    compiled.iter().map(unwrap).collect()
}

/// The functions, and the code of each closure.
pub(super) fn functions(
    program: &Program,
    analysis: &Analysis,
    units: &PrimaryMap<UnitId, UnitName>,
) -> (PrimaryMap<CodeId, Function>, HashMap<Node, CodeId>) {
    let function = |id| {
        let body = &program.codes[id].body;
        let is_work = |cont: &&Continuation| {
            !matches!(
                cont.terminator,
                Terminator::Jump(..) | Terminator::Raise(_) | Terminator::Invalid
            )
        };
        Function {
            name: source_name(program, units, id),
            stem: 0,
            location: program.codes[id].location,
            size: (body.bindings().len() + body.conts.values().filter(is_work).count()).max(1),
            creator: None,
        }
    };
    let mut functions: PrimaryMap<_, _> = program.codes.keys().map(function).collect();
    let closures = find_closures(program, analysis, &mut functions);
    name_functors(program, units, &mut functions);

    let mut order: Vec<CodeId> = functions.keys().collect();
    order.sort_by_cached_key(|&id| start(program, functions[id].location));
    let mut numbering = Numbering::default();
    for id in order {
        functions[id].stem = functions[id].name.len();
        numbering.make_unique(&mut functions[id].name);
    }
    (functions, closures)
}

fn start(program: &Program, location: Option<LocationId>) -> Option<(u32, u32)> {
    location.map(|at| (program.locations[at].line, program.locations[at].column))
}

/// Gives the code of each closure, and sets each function's creator.
fn find_closures(
    program: &Program,
    analysis: &Analysis,
    functions: &mut PrimaryMap<CodeId, Function>,
) -> HashMap<Node, CodeId> {
    let (mut closures, mut seen) = (HashMap::new(), EntitySet::new());
    let mut note = |node, code, creator: Option<CodeId>| {
        closures.insert(node, code);
        let known = &mut functions[code].creator;
        *known = creator.filter(|_| seen.insert(code) || *known == creator);
        seen.insert(code);
    };
    for (symbol, definition) in &program.symbols {
        if let StaticData::Closure(Some(code)) = definition.data {
            note(analysis.nodes().symbol(symbol), code, None);
        }
    }
    for (id, code) in program
        .codes
        .iter()
        .filter(|(_, code)| !code.body.sets.is_empty())
    {
        for binding in code.body.bindings() {
            let Prim::MakeClosures(set) = binding.prim else {
                continue;
            };
            let first = analysis.nodes().var(id, binding.var);
            for (index, function) in code.body.sets[set].functions.iter().enumerate() {
                if let Some(code) = function.code {
                    note(analysis.set_part(first, index), code, Some(id));
                }
            }
        }
    }
    closures
}

/// OCaml records no name for a functor, which so has none or that of its first member. It is the
/// function that creates others outside its own name, all in one module.
fn name_functors(
    program: &Program,
    units: &PrimaryMap<UnitId, UnitName>,
    functions: &mut PrimaryMap<CodeId, Function>,
) {
    let mut members = SecondaryMap::<CodeId, Vec<CodeId>>::new();
    for (id, function) in functions.iter() {
        function
            .creator
            .into_iter()
            .for_each(|creator| members[creator].push(id));
    }
    let mut order: Vec<_> = program
        .units
        .values()
        .flat_map(|unit| members[unit.init].iter().copied())
        .collect();
    let mut next = 0;
    while let Some(&outer) = order.get(next) {
        order.extend(&members[outer]);
        next += 1;
    }
    for id in order.into_iter().rev() {
        let named = || {
            members[id]
                .iter()
                .map(|&member| &functions[member])
                .filter(|member| !member.name.ends_with(NAMELESS))
        };
        let own = &functions[id].name;
        let is_module = |module: &&str| {
            module.len() > units[program.codes[id].unit].name.len()
                && module
                    .rsplit('.')
                    .next()
                    .is_some_and(|last| last.starts_with(char::is_uppercase))
        };
        // A lazy value in the functor's body has the functor's own name, and so hides it.
        let common = |skips_lazy: bool| {
            let is_lazy = |name: &str| name != own && common_path(own, name) == name;
            let others = named().filter(|it| !(skips_lazy && is_lazy(&it.name)));
            let modules = others.map(|it| it.name.rsplit_once('.').map_or("", |parts| parts.0));
            modules.reduce(common_path).filter(is_module)
        };
        if let Some(module) = common(false).or_else(|| common(true))
            && (own.ends_with(NAMELESS) || (own != module && common_path(own, module) == module))
        {
            let first = named()
                .filter_map(|member| member.location)
                .min_by_key(|&at| start(program, Some(at)));
            (functions[id].name, functions[id].location) = (module.into(), first);
        }
    }
}

/// The whole components that two names start with.
fn common_path<'a>(a: &'a str, b: &'a str) -> &'a str {
    let shared = a.split('.').zip(b.split('.')).take_while(|(a, b)| a == b);
    &a[..shared
        .map(|(part, _)| part.len() + 1)
        .sum::<usize>()
        .saturating_sub(1)]
}

fn source_name(program: &Program, units: &PrimaryMap<UnitId, UnitName>, id: CodeId) -> String {
    let code = &program.codes[id];
    let (compiled, unit) = (&program.units[code.unit], &units[code.unit].name);
    match code.name.as_bytes().strip_prefix(compiled.name.as_bytes()) {
        _ if compiled.init == id => format!("{unit}.%init"),
        _ if code.name.is_empty() => format!("{unit}.{NAMELESS}"),
        Some(rest @ [b'.', ..]) => format!("{unit}{}", escape(rest)),
        _ => spell(&code.name),
    }
}
