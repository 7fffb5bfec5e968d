//! The walks that every crate needs of its graphs, whatever their nodes.

use crate::{Body, Cont, EntityRef, SecondaryMap};

/// What the roots lead to, each after its successors except around cycles. Roots and successors are
/// taken in the order given. `is_new` marks a node, and says whether it was unmarked.
pub fn postorder<K: Copy, I: Iterator<Item = K>>(
    roots: impl IntoIterator<Item = K>,
    mut is_new: impl FnMut(K) -> bool,
    successors: impl Fn(K) -> I,
) -> Vec<K> {
    let (mut order, mut stack) = (Vec::new(), Vec::new());
    for root in roots {
        stack.extend(is_new(root).then(|| (root, successors(root))));
        while let Some((node, rest)) = stack.last_mut() {
            if let Some(next) = rest.find(|&next| is_new(next)) {
                stack.push((next, successors(next)));
            } else {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order
}

/// The natural loops of a graph.
#[derive(Clone, Debug)]
pub struct Loops<K: EntityRef = Cont> {
    /// The header of each node's innermost loop. A header is in its own.
    innermost: SecondaryMap<K, Option<K>>,
    /// For a header, that of the loop around its own.
    outer: SecondaryMap<K, Option<K>>,
    exist: bool,
    is_reducible: bool,
}

impl Loops {
    /// Those of a body, unless one has two entries.
    pub fn of(body: &Body, order: &[Cont]) -> Option<Self> {
        Self::new(order, |cont| body.successors(cont)).if_reducible()
    }
}

impl<K: EntityRef + Ord> Loops<K> {
    /// Takes a reverse postorder. A loop with two entries is taken to start at the earlier.
    pub fn new<I: Iterator<Item = K>>(order: &[K], successors: impl Fn(K) -> I) -> Self {
        let mut loops = Self {
            innermost: SecondaryMap::new(),
            outer: SecondaryMap::new(),
            exist: false,
            is_reducible: true,
        };
        let mut position = SecondaryMap::<K, u32>::with_capacity(order.len());
        (1..).zip(order).for_each(|(at, &cont)| position[cont] = at);
        let edges = || (order.iter()).flat_map(|&from| successors(from).map(move |to| (to, from)));
        let mut back: Vec<_> = edges()
            .filter(|&(to, from)| position[to] <= position[from])
            .collect();
        if back.is_empty() {
            return loops;
        }
        loops.exist = true;
        back.sort_unstable_by_key(|edge| std::cmp::Reverse(position[edge.0]));
        let mut incoming: Vec<_> = edges().collect();
        incoming.sort_unstable();

        // Inner loops come first, and each is then stepped over as a whole.
        let mut merged = SecondaryMap::<K, Option<K>>::new();
        let mut work = Vec::new();
        for latches in back.chunk_by(|a, b| a.0 == b.0) {
            let header = latches[0].0;
            loops.innermost[header] = Some(header);
            work.extend(latches.iter().map(|edge| edge.1));
            while let Some(mut cont) = work.pop() {
                while let Some(above) = merged[cont] {
                    merged[cont] = merged[above].or(Some(above));
                    cont = above;
                }
                if cont == header {
                    continue;
                }
                if position[cont] < position[header] {
                    loops.is_reducible = false;
                    continue;
                }
                merged[cont] = Some(header);
                match loops.innermost[cont] {
                    Some(_) => loops.outer[cont] = Some(header),
                    None => loops.innermost[cont] = Some(header),
                }
                let from = &incoming[incoming.partition_point(|edge| edge.0 < cont)..];
                work.extend(from.iter().take_while(|e| e.0 == cont).map(|e| e.1));
            }
        }
        loops
    }

    /// Itself, unless some loop has two entries.
    pub fn if_reducible(self) -> Option<Self> {
        self.is_reducible.then_some(self)
    }

    pub fn exist(&self) -> bool {
        self.exist
    }

    pub fn is_header(&self, cont: K) -> bool {
        self.innermost[cont] == Some(cont)
    }

    pub fn is_inside(&self, cont: K) -> bool {
        self.innermost[cont].is_some()
    }

    /// The headers of the loops around a node, innermost first.
    pub fn around(&self, cont: K) -> impl Iterator<Item = K> + '_ {
        std::iter::successors(self.innermost[cont], |&header| self.outer[header])
    }
}
