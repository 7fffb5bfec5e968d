//! The natural loops of a control-flow graph.

use windrow_ir::{Body, Cont, SecondaryMap};

#[derive(Clone, Debug, Default)]
pub(crate) struct Loops {
    /// The header of each continuation's innermost loop. A header is in its own.
    innermost: SecondaryMap<Cont, Option<Cont>>,
    /// For a header, that of the loop around its own.
    outer: SecondaryMap<Cont, Option<Cont>>,
    exist: bool,
}

impl Loops {
    pub(crate) fn of(body: &Body, order: &[Cont]) -> Option<Self> {
        Self::new(order, |cont| body.successors(cont))
    }

    /// Takes a reverse postorder. There is no answer if some loop has two entries.
    pub(crate) fn new<I: Iterator<Item = Cont>>(
        order: &[Cont],
        successors: impl Fn(Cont) -> I,
    ) -> Option<Self> {
        let mut loops = Self::default();
        let mut position = SecondaryMap::<Cont, u32>::with_capacity(order.len());
        (1..).zip(order).for_each(|(at, &cont)| position[cont] = at);
        let edges = || (order.iter()).flat_map(|&from| successors(from).map(move |to| (to, from)));
        let mut back: Vec<_> = edges()
            .filter(|&(to, from)| position[to] <= position[from])
            .collect();
        if back.is_empty() {
            return Some(loops);
        }
        loops.exist = true;
        back.sort_unstable_by_key(|edge| std::cmp::Reverse(position[edge.0]));
        let mut incoming: Vec<_> = edges().collect();
        incoming.sort_unstable();

        // Inner loops come first, and each is then stepped over as a whole.
        let mut merged = SecondaryMap::<Cont, Option<Cont>>::new();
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
                    return None;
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
        Some(loops)
    }

    pub(crate) fn exist(&self) -> bool {
        self.exist
    }

    pub(crate) fn is_header(&self, cont: Cont) -> bool {
        self.innermost[cont] == Some(cont)
    }

    pub(crate) fn is_inside(&self, cont: Cont) -> bool {
        self.innermost[cont].is_some()
    }

    /// The headers of the loops around a continuation, innermost first.
    pub(crate) fn around(&self, cont: Cont) -> impl Iterator<Item = Cont> + '_ {
        std::iter::successors(self.innermost[cont], |&header| self.outer[header])
    }
}
