//! A relation indexed by one of its nodes.

use crate::Node;

/// One row of values for each node, stored end to end.
pub(crate) struct Table<T> {
    starts: Vec<u32>,
    values: Vec<T>,
}

impl<T: Copy> Table<T> {
    /// Groups `entries` by node, keeping their order within a row.
    pub(crate) fn new(node_count: usize, entries: impl Iterator<Item = (Node, T)> + Clone) -> Self {
        let Some((_, filler)) = entries.clone().next() else {
            return Self {
                starts: Vec::new(),
                values: Vec::new(),
            };
        };
        // Slot `node + 1` holds first the row's length, then its next free place, and so at last the next row's start.
        let mut starts = vec![0u32; node_count + 1];
        entries
            .clone()
            .for_each(|(node, _)| starts[node.index() + 1] += 1);
        let mut total = 0u32;
        for slot in &mut starts {
            total += std::mem::replace(slot, total);
        }
        let mut values = vec![filler; total as usize];
        entries.for_each(|(node, value)| {
            let place = &mut starts[node.index() + 1];
            values[*place as usize] = value;
            *place += 1;
        });
        Self { starts, values }
    }

    pub(crate) fn sorted(mut self) -> Self
    where
        T: Ord,
    {
        for bounds in self
            .starts
            .windows(2)
            .filter(|bounds| bounds[1] - bounds[0] > 1)
        {
            self.values[bounds[0] as usize..bounds[1] as usize].sort_unstable();
        }
        self
    }

    #[inline]
    pub(crate) fn row(&self, node: Node) -> &[T] {
        match self.starts.get(node.index()..node.index() + 2) {
            Some(bounds) => &self.values[bounds[0] as usize..bounds[1] as usize],
            None => &[],
        }
    }
}
