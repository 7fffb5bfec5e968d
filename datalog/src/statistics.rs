//! How many rows a complete relation has, and about how many values in each column.

use crate::dataflow::Chunk;
use crate::values::Word;

/// Each column has a HyperLogLog sketch with this many registers.
const REGISTERS: usize = 64;

#[derive(Clone, Default)]
pub(crate) struct Statistics {
    pub(crate) rows: u64,
    pub(crate) values: Vec<f64>,
}

/// One worker's part: its count in two words, then the sketches.
pub(crate) fn sketch(chunks: &[Chunk], width: usize) -> Vec<Word> {
    let rows: u64 = chunks.iter().map(|it| it.rows().len() as u64).sum();
    let mut registers = vec![0; width * REGISTERS];
    for row in chunks.iter().flat_map(Chunk::rows) {
        for (column, &word) in row.iter().enumerate() {
            let hash = crate::dataflow::mix(crate::dataflow::mix(0, word), !word);
            let register = &mut registers[column * REGISTERS + (hash >> 58) as usize];
            *register = ((hash << 6).leading_zeros() + 1).max(*register);
        }
    }
    [vec![rows as Word, (rows >> 32) as Word], registers].concat()
}

impl Statistics {
    pub(crate) fn of(sketches: &[&[Word]], width: usize) -> Self {
        let rows = sketches
            .iter()
            .map(|it| u64::from(it[0]) | u64::from(it[1]) << 32)
            .sum();
        let estimate = |column: usize| {
            let merged = (0..REGISTERS).map(|at| {
                sketches
                    .iter()
                    .map(|it| it[2 + column * REGISTERS + at])
                    .max()
                    .unwrap_or(0)
            });
            let (empty, size) = (
                merged.clone().filter(|&it| it == 0).count(),
                REGISTERS as f64,
            );
            let raw = 0.709 * size * size / merged.map(|it| 0.5f64.powi(it as i32)).sum::<f64>();
            let values = if raw < 2.5 * size && empty > 0 {
                size * (size / empty as f64).ln()
            } else {
                raw
            };
            values.round().min(rows as f64).max(1.)
        };
        Self {
            rows,
            values: (0..width).map(estimate).collect(),
        }
    }
}
