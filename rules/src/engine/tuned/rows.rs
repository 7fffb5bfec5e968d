//! The aliases that the rules derive.

use crate::Node;

/// A row as it was when it was looked up. It stays valid when the row grows.
#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    /// Where its values are, or the value itself if there is only one.
    start: u32,
    len: u32,
}

impl Row {
    #[inline]
    pub(super) fn len(self) -> usize {
        self.len as usize
    }
}

/// A growing row of nodes for each node. A row is contiguous, and moves to the end with twice the room when it is full.
pub(super) struct Rows {
    /// [`Row`]s, as arrays because those are allocated zeroed without being touched.
    rows: Vec<[u32; 2]>,
    values: Vec<Node>,
}

impl Rows {
    const FIRST_ROOM: u32 = 4;

    pub(super) fn new(node_count: usize) -> Self {
        Self {
            rows: vec![[0; 2]; node_count],
            values: Vec::with_capacity(2 * node_count),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, node: Node, value: Node) {
        let [start, len] = &mut self.rows[node.index()];
        let (old, end) = (
            *start as usize..*start as usize + *len as usize,
            self.values.len(),
        );
        let moved = || u32::try_from(end).expect("the derived aliases fit in 16 GB");
        if *len == 0 {
            *start = value.0;
        } else if *len == 1 {
            self.values.extend([Node(*start), value, value, value]);
            *start = moved();
        } else if *len >= Self::FIRST_ROOM && len.is_power_of_two() {
            self.values.extend_from_within(old.clone());
            self.values.resize(end + 2 * old.len(), value);
            *start = moved();
        } else {
            self.values[old.end] = value;
        }
        *len += 1;
    }

    #[inline]
    pub(super) fn row(&self, node: Node) -> Row {
        let [start, len] = self.rows[node.index()];
        Row { start, len }
    }

    #[inline]
    pub(super) fn value(&self, row: Row, index: usize) -> Node {
        match row.len {
            1 => Node(row.start),
            _ => self.values[row.start as usize + index],
        }
    }
}
