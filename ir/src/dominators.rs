//! The dominator tree of a body, by the semi-NCA algorithm.

use crate::{Body, Cont, EntityRef};

const UNREACHED: u32 = u32::MAX;

/// Which continuations lie on every path from the entry to another.
#[derive(Clone, Debug)]
pub struct Dominators<K = Cont> {
    /// Each continuation's place in a depth-first walk. The other tables are indexed by it.
    numbers: Vec<u32>,
    conts: Vec<K>,
    parents: Vec<u32>,
    /// Where each subtree starts in a preorder of the tree.
    starts: Vec<u32>,
    sizes: Vec<u32>,
}

impl Dominators {
    /// Computes the tree, in nearly linear time.
    pub fn new(body: &Body) -> Self {
        Self::of_graph(body.conts.len(), Body::ENTRY, |cont| body.successors(cont))
    }
}

impl<K: EntityRef> Dominators<K> {
    /// Computes the tree of any graph of `count` nodes, which stand in for continuations.
    pub fn of_graph<I>(count: usize, entry: K, successors: impl Fn(K) -> I) -> Self
    where
        I: Iterator<Item = K>,
    {
        let mut numbers = vec![UNREACHED; count];
        let mut conts = Vec::with_capacity(numbers.len());
        let mut parents = Vec::with_capacity(numbers.len());
        let mut edges = Vec::with_capacity(numbers.len());
        let mut stack = vec![(entry, 0)];
        while let Some((cont, from)) = stack.pop() {
            if numbers[cont.index()] == UNREACHED {
                let number = conts.len() as u32;
                numbers[cont.index()] = number;
                conts.push(cont);
                parents.push(from);
                stack.extend(successors(cont).map(|next| (next, number)));
            }
            edges.push((numbers[cont.index()], from));
        }
        edges.sort_unstable();

        let semis = semidominators(&parents, &edges);
        for node in 1..conts.len() {
            while parents[node] > semis[node] {
                parents[node] = parents[parents[node] as usize];
            }
        }

        let mut sizes = vec![1; conts.len()];
        for node in (1..conts.len()).rev() {
            sizes[parents[node] as usize] += sizes[node];
        }
        let mut starts = vec![0; conts.len()];
        let mut next_child = vec![1; conts.len()];
        for node in 1..conts.len() {
            let parent = parents[node] as usize;
            starts[node] = next_child[parent];
            next_child[parent] += sizes[node];
            next_child[node] = starts[node] + 1;
        }
        Self {
            numbers,
            conts,
            parents,
            starts,
            sizes,
        }
    }

    fn number(&self, cont: K) -> Option<usize> {
        let number = self.numbers[cont.index()];
        (number != UNREACHED).then_some(number as usize)
    }

    /// The nearest other continuation that dominates `cont`. The entry and the unreachable have none.
    pub fn parent(&self, cont: K) -> Option<K> {
        let number = self.number(cont).filter(|&number| number != 0)?;
        Some(self.conts[self.parents[number] as usize])
    }

    /// Whether `below` is reachable, and only through `above`. A continuation dominates itself.
    pub fn dominates(&self, above: K, below: K) -> bool {
        let (Some(above), Some(below)) = (self.number(above), self.number(below)) else {
            return false;
        };
        self.starts[below].wrapping_sub(self.starts[above]) < self.sizes[above]
    }
}

/// Takes the depth-first tree, and the edges as `(to, from)` in increasing order.
fn semidominators(parents: &[u32], edges: &[(u32, u32)]) -> Vec<u32> {
    let mut semis: Vec<u32> = (0..parents.len() as u32).collect();
    // The least semidominator on the path from a node up to, but without, its ancestor.
    let mut least = semis.clone();
    let mut ancestors = parents.to_vec();
    let mut path = Vec::new();
    for incoming in edges.chunk_by(|a, b| a.0 == b.0).rev() {
        let node = incoming[0].0;
        for &(_, from) in incoming {
            let mut top = from as usize;
            while top > node as usize && ancestors[top] > node {
                path.push(top);
                top = ancestors[top] as usize;
            }
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[top]);
                ancestors[below] = ancestors[top];
                top = below;
            }
            semis[node as usize] = semis[node as usize].min(least[from as usize]);
        }
        least[node as usize] = semis[node as usize];
    }
    semis
}
