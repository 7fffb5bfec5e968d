use fastrand::Rng;
use windrow_ir::{ClosureFunction, FunctionSlot, Linkage, Name, Slot, SlotLink};

use super::*;

fn declare(functions: usize, kinds: &[Kind]) -> Program {
    let mut program = Program::default();
    for index in 0..functions {
        program.function_slots.push(format!("f{index}").into());
    }
    for (index, &kind) in kinds.iter().enumerate() {
        let name = Name::from(format!("x{index}"));
        program.value_slots.push(Slot { name, kind });
    }
    program
}

fn set(functions: &[usize], values: &[usize]) -> ClosureSet {
    let function = |&index: &usize| ClosureFunction {
        slot: FunctionSlot::new(index),
        code: None,
    };
    ClosureSet {
        functions: functions.iter().map(function).collect(),
        values: values.iter().map(|&index| ValueSlot::new(index)).collect(),
    }
}

fn value(index: usize) -> SlotId {
    SlotId::Value(ValueSlot::new(index))
}

fn constrain<'a>(program: &'a Program, sets: &'a [ClosureSet]) -> SlotConstraints<'a> {
    let mut constraints = SlotConstraints::empty(program);
    sets.iter().for_each(|set| constraints.add_set(set, false));
    program
        .value_slots
        .keys()
        .for_each(|slot| constraints.project(slot));
    constraints
}

#[test]
fn overlapping_sets_keep_their_invariants() {
    let all_kinds = [
        Kind::Value,
        Kind::Value,
        Kind::FLOAT,
        Kind::Naked(Number::Int32),
    ];
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let kinds: Vec<Kind> = (0..14).map(|_| all_kinds[rng.usize(..4)]).collect();
        let program = declare(7, &kinds);
        let mut random_set = |_| {
            let counts = (rng.usize(1..4), rng.usize(..7));
            set(
                &rng.choose_multiple(0..7, counts.0),
                &rng.choose_multiple(0..14, counts.1),
            )
        };
        let sets: Vec<_> = (0..1 + seed % 9).map(&mut random_set).collect();
        let constraints = constrain(&program, &sets);
        let offsets = constraints.finalize().unwrap();
        for set in &sets {
            let layout = offsets.layout(&program, set);
            let functions = set.functions.iter().map(|it| SlotId::Function(it.slot));
            let mut extents = Vec::new();
            for id in functions.chain(set.values.iter().map(|&slot| SlotId::Value(slot))) {
                let Offset::Live { start, words } = offsets.get(id) else {
                    panic!("{id} is dead")
                };
                let class = constraints.class(id);
                assert!(start + words <= layout.words, "seed {seed}");
                assert_eq!(
                    class == Class::Scanned,
                    start >= layout.environment,
                    "seed {seed}"
                );
                let first = class.first_word(start);
                assert!(
                    start == 0 && class == Class::Function || first >= 2,
                    "seed {seed}"
                );
                extents.push((first, start + words, class));
            }
            let mut next = 0;
            for (start, entries) in offsets.functions(&program, set) {
                assert_eq!(
                    start, next,
                    "seed {seed}: the runtime cannot step to this function"
                );
                next = start + entries.words() + 1;
            }
            extents.sort_unstable();
            let is_ordered = extents
                .windows(2)
                .all(|two| two[0].1 <= two[1].0 && two[0].2 <= two[1].2);
            assert!(is_ordered, "seed {seed}: {extents:?}");
        }
    }
}

#[test]
fn unread_unbuilt_and_phantom_slots_are_dead() {
    let program = declare(2, &[Kind::Value; 4]);
    let (real, phantom) = (set(&[0], &[0, 1]), set(&[1], &[2]));
    let mut constraints = SlotConstraints::empty(&program);
    constraints.add_set(&real, false);
    constraints.add_set(&phantom, true);
    (1..4).for_each(|index| constraints.project(ValueSlot::new(index)));
    let offsets = constraints.finalize().unwrap();
    let live = Offset::Live { start: 2, words: 1 };
    let found = [0, 1, 2, 3].map(|index| offsets.get(value(index)));
    assert_eq!(found, [Offset::Dead, live, Offset::Dead, Offset::Dead]);
    assert_eq!(
        offsets.get(SlotId::Function(FunctionSlot::new(1))),
        Offset::Dead
    );
}

#[test]
fn exported_offsets_hold_in_a_later_unit() {
    let mut program = declare(2, &[Kind::Value; 3]);
    let link = SlotLink {
        linkage: Linkage::Exported,
        offset: None,
    };
    program.slot_links.insert(value(2), link);
    let first = constrain(&program, &[set(&[0], &[0, 1, 2])])
        .finalize()
        .unwrap();
    first.export(&mut program);
    let later = set(&[1], &[2]);
    let mut constraints = SlotConstraints::of(&program);
    constraints.add_set(&later, false);
    assert_eq!(
        constraints.finalize().unwrap().get(value(2)),
        Offset::Live { start: 4, words: 1 }
    );
}

#[test]
fn impossible_offsets_name_their_slots() {
    let (program, sets) = (declare(1, &[Kind::Value; 2]), [set(&[0], &[0, 1])]);
    let error = |offsets: [Offset; 2]| {
        let mut constraints = constrain(&program, &sets);
        (0..2).for_each(|index| constraints.fix(value(index), offsets[index]));
        constraints.finalize().unwrap_err().to_string()
    };
    let at = |start| Offset::Live { start, words: 1 };
    assert_eq!(
        error([at(3), at(3)]),
        "the fixed offsets of slots x1 (slot1) and x0 (slot0) conflict in a set of closures"
    );
    for misplaced in [at(0), at(u32::MAX), Offset::Dead] {
        assert_eq!(
            error([at(2), misplaced]),
            "the fixed offset of slot x1 (slot1) leaves no room for what it holds"
        );
    }
}
