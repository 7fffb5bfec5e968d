//! Link-time analysis in three steps: a graph for each unit, one solution for them all, and each
//! unit's share of that solution.

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use windrow_ir::{EntityRef, FunctionSlot, Name, Program, ValueSlot};
use windrow_rules::saved::{Payload, Problem, Saved};
use windrow_rules::{Field, Graph, Node, Solution, SolveOptions, solve};
use windrow_runtime::Watcher;

use crate::accumulator::{Accumulator, Definition, Renaming};
use crate::connect::{Callees, connect, nodes_from};
use crate::lifetimes::{self, Lifetimes, Places, Subject, Watch};
use crate::{Access, Analysis, Builtin, Precision, Tally, UnitGraph, traverse_with};

/// What lies beyond the units that are joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum World {
    /// More units: every export escapes, and an import that nothing exports is unknown.
    Open,
    /// Nothing: they are the whole program.
    Closed,
}

/// Why units cannot be joined, or a unit is not part of a solution.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what the fields are")]
pub enum JoinError {
    /// Two units export one name.
    #[error("{first} and {second} both export {name}")]
    ExportedTwice {
        name: Name,
        first: Name,
        second: Name,
    },
    /// In a closed world, an import has no export.
    #[error("{unit} imports {name}, which no unit exports")]
    Unresolved { unit: Name, name: Name },
    /// A root is no export and no function.
    #[error("the root {0} names no export and no function")]
    UnknownRoot(Name),
    /// Together they exceed [`Graph::MAX_NODES`].
    #[error("the units are too large to be joined")]
    TooLarge,
    /// The unit was not joined, or has changed since.
    #[error("the solution was not found for this version of {0}")]
    Stale(Name),
}

const USED: u8 = 1;
const EXISTS: u8 = 2;
const HOLDS_WATCHED: u8 = 4;
/// It is a closure that may be given an argument.
const APPLIED: u8 = 8;

/// The solution of several units' graphs, as far as rebuilding each of them needs it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JointSolution {
    units: Vec<UnitSolution>,
    is_migrated: bool,
}

/// One unit's share of a [`JointSolution`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnitSolution {
    name: Vec<u8>,
    /// Of the graph that was solved.
    checksum: u32,
    /// [`USED`] and the other flags, for each node of that graph.
    marks: Vec<u8>,
    /// Whether each function, in order and without top-level code, can run.
    functions: Vec<bool>,
}

impl Saved for JointSolution {
    const KIND: &'static str = "joint solution";
    const VERSION: u32 = 2;

    fn migrate(version: u32, payload: Payload) -> Option<Result<Self, Problem>> {
        (version == 1).then(|| {
            payload.decode().map(|units| Self {
                units,
                is_migrated: true,
            })
        })
    }

    fn validate(&self) -> Result<(), Problem> {
        Ok(())
    }
}

impl UnitSolution {
    /// The unit's name.
    pub fn name(&self) -> Name {
        self.name[..].into()
    }

    /// Whether each function can run, in the program's order and without top-level code.
    pub fn live_functions(&self) -> &[bool] {
        &self.functions
    }

    /// How many functions it has, and how many can run.
    pub fn functions(&self) -> Tally {
        Tally {
            total: self.functions.len(),
            live: self.functions.iter().filter(|&&live| live).count(),
        }
    }
}

/// Where a unit's nodes, slots and code are in the joined graph.
struct Placement {
    nodes: Vec<Node>,
    first_value_slot: usize,
    first_function_slot: usize,
    shared_slots: HashMap<Field, Field>,
    first_code: u32,
}

impl Renaming for Placement {
    fn node(&self, node: Node) -> Node {
        self.nodes[node.index()]
    }

    fn field(&self, field: Field) -> Field {
        let own = match Access::of(field) {
            Access::Value(slot) => {
                Access::Value(ValueSlot::new(self.first_value_slot + slot.index()))
            }
            Access::Function(slot) => {
                Access::Function(FunctionSlot::new(self.first_function_slot + slot.index()))
            }
            _ => return field,
        };
        self.shared_slots
            .get(&field)
            .copied()
            .unwrap_or(own.field())
    }

    fn code(&self, code: u32) -> u32 {
        self.first_code + code
    }
}

/// Numbers every unit's nodes in `graph`, as a traversal of them all would: symbols, then functions, then the nodes
/// that were made up. Slots that share a name become one field.
fn place(units: &[&UnitGraph], graph: &mut Graph) -> Vec<Placement> {
    graph.add_nodes(Builtin::COUNT);
    let mut numbers = vec![graph.nodes().collect::<Vec<_>>(); units.len()];
    for section in 0..3 {
        for (UnitGraph { parts, .. }, nodes) in units.iter().zip(&mut numbers) {
            let (count, before) = (parts.graph.node_count(), graph.node_count());
            let first_extra = count - parts.extras.len();
            let first_code = parts
                .codes
                .first()
                .map_or(first_extra, |it| it.function.code().index());
            graph.add_nodes([first_code, first_extra, count][section] - nodes.len());
            nodes.extend(nodes_from(graph, before));
        }
    }
    let (mut values, mut functions, mut codes) = (0, 0, 0);
    let mut slots_by_name = HashMap::new();
    let mut placements = Vec::new();
    for (unit, nodes) in units.iter().zip(numbers) {
        let mut placement = Placement {
            nodes,
            first_value_slot: values,
            first_function_slot: functions,
            shared_slots: HashMap::new(),
            first_code: codes,
        };
        for (name, field) in &unit.shared_slots {
            let key = (name, matches!(Access::of(*field), Access::Value(_)));
            let shared = *slots_by_name.entry(key).or_insert(placement.field(*field));
            placement.shared_slots.insert(*field, shared);
        }
        values += unit.value_slots as usize;
        functions += unit.function_slots as usize;
        codes += unit.parts.codes.len() as u32;
        placements.push(placement);
    }
    placements
}

/// Makes each import the node of its export, and gives the exports by name.
fn resolve<'a>(
    units: &[&'a UnitGraph],
    placements: &mut [Placement],
    world: World,
    graph: &mut Graph,
) -> Result<HashMap<&'a [u8], (Node, &'a UnitGraph)>, JoinError> {
    let mut exports = HashMap::new();
    for (&unit, placement) in units.iter().zip(&*placements) {
        for (name, node) in &unit.exports {
            let node = placement.node(*node);
            if let Some((_, first)) = exports.insert(&name[..], (node, unit)) {
                return Err(JoinError::ExportedTwice {
                    name: name[..].into(),
                    first: first.name(),
                    second: unit.name(),
                });
            }
            if world == World::Open {
                graph.any_usage(node);
            }
        }
    }
    for (unit, placement) in units.iter().zip(placements) {
        for (name, node) in &unit.imports {
            match (exports.get(&name[..]), world) {
                (Some(export), _) => placement.nodes[node.index()] = export.0,
                (None, World::Open) => graph.any_source(placement.node(*node)),
                (None, World::Closed) => {
                    let (unit, name) = (unit.name(), name[..].into());
                    return Err(JoinError::Unresolved { unit, name });
                }
            }
        }
    }
    Ok(exports)
}

impl JointSolution {
    /// Solves `units` as one program. Each of `roots` names an export or a function that the
    /// outside may use.
    pub fn solve(
        units: &[&UnitGraph],
        world: World,
        roots: &[Name],
        options: SolveOptions,
    ) -> Result<Self, JoinError> {
        // Connecting adds nodes too.
        let size: usize = units.iter().map(|unit| unit.size()).sum();
        if size > Graph::MAX_NODES / 8 {
            return Err(JoinError::TooLarge);
        }
        let mut whole = Accumulator::default();
        let mut placements = place(units, &mut whole.graph);
        let exports = resolve(units, &mut placements, world, &mut whole.graph)?;
        Builtin::connect(&mut whole.graph);
        whole.append(&(units.iter().map(|unit| &unit.parts).zip(&placements)).collect::<Vec<_>>());
        for (unit, placement) in units.iter().zip(&placements) {
            if world == World::Closed {
                let slots = unit.shared_slots.iter().map(|slot| placement.field(slot.1));
                slots.for_each(|slot| whole.graph.local_field(slot));
            }
        }
        let names: Vec<_> = units.iter().flat_map(|unit| &unit.function_names).collect();
        for root in roots {
            let is_root = |code: usize| names[code].as_deref() == Some(root.as_bytes());
            let export = exports.get(root.as_bytes()).map(|export| export.0);
            if export.is_none() && !(0..names.len()).any(is_root) {
                return Err(JoinError::UnknownRoot(root.clone()));
            }
            let closures = whole
                .closures
                .iter()
                .filter(|entry| is_root(entry.1 as usize));
            for node in closures.map(|entry| entry.0).chain(export) {
                whole.graph.any_usage(node);
            }
        }
        if world == World::Open || units.iter().any(|unit| !unit.parts.notes.has_arms) {
            whole.open();
        }
        whole.notes.conflation.clear();
        for UnitGraph { parts, .. } in units {
            let weight = |code| parts.notes.conflation.get(code).copied().flatten();
            whole
                .notes
                .conflation
                .extend((0..parts.codes.len()).map(weight));
        }
        let first_extra = whole.graph.node_count() - whole.extras.len();
        let functions: Vec<_> = whole.codes.iter().map(|code| code.function).collect();
        let (mut graph, extras, originals, connections) = connect(whole, Callees::Keep);
        let mut solution = solve(&graph, options);
        // A unit's graph does not say what is watched, but only that something is.
        let guard = if world == World::Open {
            Builtin::Outside
        } else {
            Builtin::Watcher
        };
        let mut lifetimes = Lifetimes::default();
        if solution.any_usage(guard.node()) {
            let subject = Subject {
                watches: &[Watch::from_outside(guard)],
                places: &Places::list(Builtin::COUNT, &functions, first_extra),
                extras: &nodes_from(&graph, first_extra)
                    .zip(extras)
                    .collect::<Vec<_>>(),
                originals: &originals,
            };
            lifetimes = lifetimes::settle(&subject, &mut graph, &mut solution, options);
        }
        let (solution, shares) = (solution.merged(&originals), units.iter().zip(&placements));
        let widgets = connections
            .widgets
            .iter()
            .filter(|it| solution.any_usage(it.0.function.code()));
        let applied = widgets.flat_map(|it| it.0.links()).collect();
        Ok(Self {
            is_migrated: units.iter().any(|unit| unit.is_migrated),
            units: shares
                .map(|(unit, placement)| share(unit, placement, &solution, &lifetimes, &applied))
                .collect(),
        })
    }

    /// Each unit's share, in the order joined.
    pub fn units(&self) -> &[UnitSolution] {
        &self.units
    }

    /// Whether it, or a graph that it solves, was saved in version 1 of its format. Bytecode is no longer read as it
    /// was then, so such a solution does not fit a unit of bytecode. Every unit linked with one must be kept whole.
    pub fn is_migrated(&self) -> bool {
        self.is_migrated
    }

    /// Whether a unit with the name of `program`'s was joined.
    pub fn covers(&self, program: &Program) -> bool {
        let name = UnitGraph::name_of(program);
        self.units.iter().any(|unit| unit.name == name.as_bytes())
    }

    /// The analysis of one of the programs that were joined, to rebuild it by.
    ///
    /// It says what is needed and what can exist, but not where values go. So a rebuild removes
    /// what is dead, and changes nothing that another unit relies on.
    pub fn analysis(&self, program: &Program) -> Result<Analysis, JoinError> {
        let solved_as = |precision| {
            let unit = UnitGraph::with_precision(program, precision);
            let (count, checksum) = (unit.parts.graph.node_count(), unit.checksum());
            let found = (self.units.iter())
                .find(|it| (it.marks.len(), it.checksum) == (count, checksum))?;
            Some((&found.marks, unit, precision))
        };
        let found = [Precision::Contexts, Precision::Functions, Precision::Arms]
            .into_iter()
            .find_map(solved_as);
        let (marks, unit, precision) =
            found.ok_or_else(|| JoinError::Stale(UnitGraph::name_of(program)))?;
        let has = |node: Node, mark| marks.get(node.index()).is_none_or(|&all| all & mark != 0);

        let flow = traverse_with(program, precision.min(Precision::Arms));
        let mut known = Graph::with_nodes(flow.graph.node_count());
        for node in flow.graph.nodes() {
            if has(node, EXISTS) {
                known.any_source(node);
            }
            let is_uncalled = matches!(
                flow.connections.definitions.get(node.index()),
                Some(&Definition::Closure { code: Some(code), .. })
                    if !has(unit.parts.codes[code as usize].function.code(), USED)
            );
            match has(node, USED) {
                true if is_uncalled && !has(node, APPLIED) => {
                    known.needs(Builtin::Outside.node(), node)
                }
                true => known.any_usage(node),
                false => {}
            }
        }
        let solution = solve(&known, SolveOptions::default());
        let holds = marks
            .iter()
            .map(|all| (all & HOLDS_WATCHED != 0).then_some(Watcher::Outside));
        let lifetimes = Lifetimes {
            holds: holds.collect(),
            ..Lifetimes::default()
        };
        Ok(Analysis {
            flow,
            solution,
            exact: None,
            lifetimes,
        })
    }
}

fn share(
    unit: &UnitGraph,
    placement: &Placement,
    solution: &Solution,
    lifetimes: &Lifetimes,
    applied: &HashSet<Node>,
) -> UnitSolution {
    let mark = |holds, mark| if holds { mark } else { 0 };
    let mut marks: Vec<_> = (placement.nodes.iter())
        .map(|&node| {
            mark(solution.has_usage(node), USED)
                | mark(solution.has_source(node), EXISTS)
                | mark(lifetimes.watcher(node).is_some(), HOLDS_WATCHED)
        })
        .collect();
    for &(closure, _) in &unit.parts.closures {
        let usages = solution.usages(placement.node(closure));
        let is_applied = usages.is_none_or(|all| all.iter().any(|it| applied.contains(it)));
        marks[closure.index()] |= mark(is_applied, APPLIED);
    }
    let mut functions = Vec::new();
    for (code, name) in unit.parts.codes.iter().zip(&unit.function_names) {
        let code = code.function.code();
        let is_live = solution.any_usage(placement.node(code));
        marks[code.index()] = mark(is_live, USED) | EXISTS;
        functions.extend(name.is_some().then_some(is_live));
    }
    UnitSolution {
        name: unit.name.clone(),
        checksum: unit.checksum(),
        marks,
        functions,
    }
}
