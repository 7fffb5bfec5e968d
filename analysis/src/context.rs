//! Context: some calls get their own copy of the callee's part of the graph.
//!
//! The program is not copied, so one piece of machine code serves a function and all its copies.
//! Whatever one of them needs must therefore exist in all, and their answers are merged afterwards.

mod choose;
mod measure;

use windrow_rules::{Graph, Node};

use self::choose::{CallGraph, Choice};
pub(crate) use self::measure::conflation;
use crate::accumulator::{Accumulator, Definition, Renaming};
use crate::connect::Tracer;
use crate::nodes::Extra;

/// What was copied.
#[derive(Default)]
pub(crate) struct Copies {
    /// For each of the graph's last nodes, the node that it copies.
    pub(crate) originals: Vec<Node>,
    /// By call: the code that it was traced to, and the copy that it runs instead.
    pub(crate) redirections: Vec<Option<(u32, u32)>>,
    /// For each of the last codes, the one that it copies.
    pub(crate) codes: Vec<u32>,
}

const NOBODY: u32 = u32::MAX;

/// The function that each node belongs to.
struct Owners {
    /// By node: the code, and how many of its nodes come before.
    places: Vec<(u32, u32)>,
    sizes: Vec<u32>,
    first_extra: usize,
}

impl Owners {
    fn new(parts: &Accumulator) -> Self {
        let first_extra = parts.graph.node_count() - parts.extras.len();
        let starts = || parts.codes.iter().map(|code| code.function.code().index());
        let mut places = Vec::with_capacity(parts.graph.node_count());
        places.resize(starts().next().unwrap_or(first_extra), (NOBODY, 0));
        let ends = starts().skip(1).chain([first_extra]);
        let mut sizes: Vec<_> = starts()
            .zip(ends)
            .map(|(start, end)| (end - start) as u32)
            .collect();
        for (code, &size) in (0..).zip(&sizes) {
            places.extend((0..size).map(|at| (code, at)));
        }
        for extra in &parts.extras {
            let code =
                (extra.base().and_then(|base| places.get(base.index()))).map_or(NOBODY, |it| it.0);
            let size = sizes.get_mut(code as usize);
            places.push((
                code,
                size.map_or(0, |size| std::mem::replace(size, *size + 1)),
            ));
        }
        Self {
            places,
            sizes,
            first_extra,
        }
    }

    #[inline]
    fn of(&self, node: Node) -> Option<u32> {
        Some(self.places[node.index()].0).filter(|&code| code != NOBODY)
    }

    fn size(&self, code: u32) -> usize {
        self.sizes[code as usize] as usize
    }
}

/// The names in one copy of one function.
struct Instance<'a> {
    owners: &'a Owners,
    code: u32,
    first_node: u32,
    family: &'a [u32],
    first_code: u32,
}

impl Instance<'_> {
    fn member(&self, code: u32) -> Option<usize> {
        self.family.iter().position(|&member| member == code)
    }
}

impl Renaming for Instance<'_> {
    #[inline]
    fn node(&self, node: Node) -> Node {
        match self.owners.places[node.index()] {
            (code, at) if code == self.code => Node::new(self.first_node + at),
            _ => node,
        }
    }

    fn code(&self, code: u32) -> u32 {
        self.member(code)
            .map_or(code, |at| self.first_code + at as u32)
    }
}

/// One function's share of everything.
#[derive(Default)]
struct Template {
    nodes: Vec<Node>,
    /// The index of each of its calls among all.
    calls: Vec<usize>,
}

/// Adds the copies to `parts`, and tells `tracer` of them.
pub(crate) fn copy(parts: &mut Accumulator, tracer: &mut Tracer) -> Copies {
    let owners = Owners::new(parts);
    let call_graph = CallGraph::new(parts, &owners, tracer);
    let choices = call_graph.choose(parts, &owners);
    if choices.is_empty() {
        return Copies::default();
    }
    let (mut numbers, mut count) = (vec![None; parts.codes.len()], 0);
    for &code in choices.iter().flat_map(|choice| &choice.family) {
        if numbers[code as usize].is_none() {
            (numbers[code as usize], count) = (Some(count), count + 1);
        }
    }
    let number = |node: Node| numbers[owners.of(node)? as usize];
    forget_shortcuts(parts, tracer, &owners, |node| number(node).is_some());
    let (shares, templates) = share_out(parts, tracer, &owners, count, number);

    let mut copies = Copies {
        redirections: vec![None; parts.calls.len()],
        ..Copies::default()
    };
    let mut instances = Vec::new();
    for Choice { family, calls } in &choices {
        for &call in calls {
            let first_code = (parts.codes.len() + copies.codes.len()) as u32;
            copies.redirections[call] = Some((family[0], first_code));
            copies.codes.extend(family);
            for &code in family {
                let index = numbers[code as usize].expect("each of a family has a number");
                let first_node = parts.graph.add_nodes(owners.size(code)).index() as u32;
                let instance = Instance {
                    owners: &owners,
                    code,
                    first_node,
                    family,
                    first_code,
                };
                copies.originals.extend(&templates[index].nodes);
                copies
                    .redirections
                    .extend(templates[index].calls.iter().map(|&call| {
                        let target = call_graph.targets[call]?;
                        instance
                            .member(target)
                            .map(|_| (target, instance.code(target)))
                    }));
                instances.push((&shares[index], instance));
            }
        }
    }
    parts.definitions.clear();
    parts.append(
        &instances
            .iter()
            .map(|(share, names)| (*share, names))
            .collect::<Vec<_>>(),
    );
    tracer.restart(parts.graph.node_count(), &parts.definitions);
    tie(parts, &owners, &copies.originals);
    copies
}

/// A node of a function that has copies no longer stands for all of them, so nothing may be traced to it from outside.
fn forget_shortcuts(
    parts: &Accumulator,
    tracer: &mut Tracer,
    owners: &Owners,
    is_copied: impl Fn(Node) -> bool,
) {
    let filled = parts.slots.iter().filter(|slot| is_copied(slot.1));
    let origins: Vec<_> = filled
        .map(|&(slot, node)| (slot, tracer.origin(node, |_, _| None)))
        .collect();
    for (slot, origin) in origins {
        let content = tracer
            .slots
            .get_mut(&slot)
            .expect("the tracer has every slot");
        *content = content
            .and(Some(origin))
            .filter(|&origin| !is_copied(origin));
    }
    for &(node, _) in &parts.definitions {
        if let Definition::Same(other) = tracer.definition(node)
            && (is_copied(other) && owners.of(other) != owners.of(node))
        {
            tracer.definitions[node.index()] = Definition::Opaque;
        }
    }
}

/// What belongs to each of `count` functions, which `number` gives for their nodes.
fn share_out(
    parts: &Accumulator,
    tracer: &Tracer,
    owners: &Owners,
    count: usize,
    number: impl Fn(Node) -> Option<usize> + Sync,
) -> (Vec<Accumulator>, Vec<Template>) {
    let (mut graphs, mut shares) = (
        vec![Graph::default(); count],
        vec![Accumulator::default(); count],
    );
    let mut templates: Vec<_> = (0..count).map(|_| Template::default()).collect();
    let deferred = || {
        for (node, index) in parts
            .graph
            .nodes()
            .filter_map(|node| Some((node, number(node)?)))
        {
            let extra = node.index().checked_sub(owners.first_extra);
            shares[index]
                .extras
                .push(extra.map_or(Extra::Copy, |at| parts.extras[at]));
            shares[index].define(node, tracer.definition(node));
            templates[index].nodes.push(node);
        }
        macro_rules! by {
            ($($($list:ident).+ [$($node:tt)+]),*) => {$(
                for item in &parts.$($list).+ {
                    if let Some(index) = number(item.$($node)+) {
                        shares[index].$($list).+.push(*item);
                    }
                }
            )*};
        }
        by!(
            codes[function.code()],
            reads[to],
            writes[guard],
            closures[0],
            arrays[0],
            notes.values[0],
            notes.tests[arm],
            notes.identities[arm],
            notes.methods[1],
            notes.sends[0]
        );
        let mut nodes = &parts.call_nodes[..];
        for (at, call) in parts.calls.iter().enumerate() {
            let own;
            (own, nodes) = nodes.split_at((call.arguments + call.results) as usize);
            if let Some(index) = number(call.guard) {
                shares[index].calls.push(*call);
                shares[index].call_nodes.extend(own);
                templates[index].calls.push(at);
            }
        }
    };
    rayon::join(|| parts.graph.share_out(&mut graphs, &number), deferred);
    shares
        .iter_mut()
        .zip(graphs)
        .for_each(|(share, graph)| share.graph = graph);
    (shares, templates)
}

/// Makes a value needed in all copies or in none, and a function live if any copy is.
fn tie(parts: &mut Accumulator, owners: &Owners, originals: &[Node]) {
    let first = parts.graph.node_count() - originals.len();
    for (index, &original) in (first..).zip(originals) {
        let copy = Node::new(index as u32);
        match parts.extras[index - owners.first_extra] {
            Extra::Copy if owners.places[original.index()].1 == 0 => {
                parts.graph.opaque_use(copy, original)
            }
            Extra::Arm(..) | Extra::Foreign(..) | Extra::Method(_) => {}
            _ => {
                parts.graph.needs(copy, original);
                parts.graph.needs(original, copy);
            }
        }
    }
}
