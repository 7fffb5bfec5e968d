//! Turns copies that happen at once into copies that happen in turn.

use smallvec::SmallVec;

use crate::cfg::Operand;
use crate::machine::Registers;

/// Each is a destination and a source.
pub(super) type Moves = SmallVec<[(Operand, Operand); 12]>;

/// Calls `copy` with each destination and source, in an order that overwrites nothing still needed.
pub(super) fn sequence(
    mut moves: Moves,
    registers: &Registers,
    mut copy: impl FnMut(Operand, Operand),
) {
    moves.retain(|(to, from)| to != from);
    if moves.len() <= 1 {
        return moves.into_iter().for_each(|(to, from)| copy(to, from));
    }
    moves.sort_unstable();
    moves.dedup();
    // The move that overwrites each one's source, and how many still read each one's destination.
    let overwriters: SmallVec<[Option<usize>; 12]> = (moves.iter())
        .map(|(_, from)| moves.binary_search_by_key(from, |other| other.0).ok())
        .collect();
    let mut readers: SmallVec<[u32; 12]> = SmallVec::from_elem(0, moves.len());
    overwriters
        .iter()
        .flatten()
        .for_each(|&other| readers[other] += 1);

    const DONE: u32 = u32::MAX;
    for first in 0..moves.len() {
        let mut next = Some(first);
        while let Some(index) = next.filter(|&index| readers[index] == 0) {
            copy(moves[index].0, moves[index].1);
            readers[index] = DONE;
            next = overwriters[index];
            next.into_iter().for_each(|other| readers[other] -= 1);
        }
    }
    // Only cycles are left. A copy between slots may need the spare word register itself.
    for first in 0..moves.len() {
        if readers[first] == DONE {
            continue;
        }
        let follow = |&index: &usize| overwriters[index].filter(|&other| other != first);
        let cycle: SmallVec<[usize; 12]> = std::iter::successors(Some(first), follow).collect();
        let is_word =
            |&index: &usize| matches!(moves[index].0, Operand::Reg(reg) if !reg.is_float());
        let spare = Operand::Reg(if cycle.iter().all(is_word) {
            registers.spare_word
        } else {
            registers.spare_float
        });
        let saved = moves[first].0;
        copy(spare, saved);
        for index in cycle {
            let (to, from) = moves[index];
            copy(to, if from == saved { spare } else { from });
            readers[index] = DONE;
        }
    }
}
