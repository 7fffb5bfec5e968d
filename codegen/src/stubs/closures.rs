//! Application of unknown closures, currying and method lookup.
//!
//! A partial application is a closure that holds one argument and the closure it was given to.

use windrow_ir::{Comparison, Sign, tag};

use crate::cfg::{
    Arith, Builder, Chunk, Class, Function, Mode, Op, Operand, Operands, Return, Test,
};
use crate::plan::Plan;
use crate::target::{Stub, Table, Target};
use crate::value::{ARITY_BYTE, MANY_ARGUMENTS, UNIT, closure_info};

fn taking(plan: &Plan<'_>, values: u32) -> (Builder, Operands) {
    Builder::new(&vec![Class::Value; values as usize], plan.runtime)
}

/// Asks the runtime for its empty array, and writes it all along the chain of words that want it.
fn fill_atoms(out: &mut Builder) {
    let [start, fill] = [(); 2].map(|()| out.block([Class::Int]));
    let [again, done] = [(); 2].map(|()| out.block([]));
    out.call_alloc(0, 0, start);
    out.jump(fill, &[Operand::Address(Target::Table(Table::Atom))]);
    out.start(fill);
    let word = out.param(fill, 0);
    let next = out.field(Class::Int, word, 0);
    out.store(word, 0, out.param(start, 0));
    out.branch_if_equal([next, Operand::Int(0)], done, again);
    out.start(again);
    out.jump(fill, &[next]);
    out.start(done);
}

pub(super) fn program(plan: &Plan<'_>) -> Builder {
    let (mut out, _) = taking(plan, 0);
    out.cfg.options.never_poll = true;
    fill_atoms(&mut out);
    let guard = plan
        .runtime
        .fibers
        .is_none()
        .then_some(Stub::GuardOverflow.into());
    let units = plan.program.units.values();
    for step in guard
        .into_iter()
        .chain(units.map(|unit| Target::Code(unit.init)))
    {
        let next = out.block([]);
        out.call(Function::Direct(step), &[], None, Return::To(next));
        out.start(next);
    }
    out.ret(&[Operand::Int(UNIT)]);
    out
}

pub(super) fn apply(plan: &Plan<'_>, count: u32) -> Builder {
    let (mut out, mut args) = taking(plan, count + 1);
    let closure = args[count as usize];
    if (count as usize) < MANY_ARGUMENTS {
        let (exact, other) = (out.block([]), out.block([]));
        let arity = out.load(Class::Int, Chunk::U8, closure, ARITY_BYTE);
        out.branch_if_equal([arity, Operand::Int(count.into())], exact, other);
        out.start(exact);
        out.call_field(2, &args, Return::Tail);
        out.start(other);
    }
    let next = out.block([Class::Value]);
    out.call_field(0, &[args[0], closure], Return::To(next));
    out.start(next);
    args[count as usize] = out.param(next, 0);
    out.apply(&args[1..], Return::Tail);
    out
}

/// The entries of a partial application that lacks so many arguments.
fn partial_entries(missing: u32) -> Operands {
    let full = Operand::Address(Stub::Partial(missing).into());
    let info = |words| Operand::Int(closure_info(missing.into(), words));
    match missing {
        1 => Operands::from_slice(&[full, info(2)]),
        _ => Operands::from_slice(&[Operand::Address(Stub::Curry(missing).into()), info(3), full]),
    }
}

pub(super) fn curry(plan: &Plan<'_>, arity: u32) -> Builder {
    let (mut out, argument_and_closure) = taking(plan, 2);
    let mut fields = partial_entries(arity - 1);
    fields.extend(argument_and_closure);
    let partial = out.allocate(tag::CLOSURE, &fields);
    out.ret(&[partial]);
    out
}

pub(super) fn partial(plan: &Plan<'_>, missing: u32) -> Builder {
    let (mut out, mut args) = taking(plan, missing + 1);
    let (own, held) = (
        args[missing as usize],
        partial_entries(missing).len() as i32,
    );
    let first = out.field(Class::Value, own, held);
    args[missing as usize] = out.field(Class::Value, own, held + 1);
    args.insert(0, first);
    out.call_field(2, &args, Return::Tail);
    out
}

pub(super) fn tuplify(plan: &Plan<'_>, count: u32) -> Builder {
    let (mut out, params) = taking(plan, 2);
    let fields = (0..count as i32).map(|index| out.field(Class::Value, params[0], index));
    let args: Operands = fields.chain([params[1]]).collect();
    out.call_field(2, &args, Return::Tail);
    out
}

/// Takes the object and the other arguments, a label and the address of a cache.
///
/// A method table holds a count and a mask, then each method and its label, sorted by label. The
/// cache holds the byte offset of the pair that was found last, which the mask keeps in range.
pub(super) fn send(plan: &Plan<'_>, count: u32) -> Builder {
    const FIRST_METHOD: i32 = 16;
    const FIRST_LABEL: i32 = 24;
    let mut classes = vec![Class::Value; count as usize];
    classes.extend([Class::Int; 2]);
    let (mut out, mut args) = Builder::new(&classes, plan.runtime);
    out.cfg.options.never_poll = true;
    let (label, cache) = (args[count as usize], args[count as usize + 1]);
    let table = out.field(Class::Value, args[0], 0);
    let entry = |out: &mut Builder, class, index, scale, offset| {
        out.compute(
            class,
            Op::Load(Chunk::Word, Mode { scale, offset }),
            &[table, index],
        )
    };
    let [miss, probe, lower, higher, finish] = [(); 5].map(|()| out.block([]));
    let (search, found, hit) = (
        out.block([Class::Int; 2]),
        out.block([Class::Int]),
        out.block([]),
    );

    let (cached, mask) = (
        out.field(Class::Int, cache, 0),
        out.field(Class::Int, table, 1),
    );
    let guess = out.arith(Arith::And, cached, mask);
    let guessed = entry(&mut out, Class::Int, guess, 1, FIRST_LABEL);
    out.branch_if_equal([guessed, label], hit, miss);
    out.start(hit);
    out.jump(found, &[guess]);

    // The bounds are odd field numbers: those of labels.
    out.start_cold(miss);
    let last = out.field(Class::Int, table, 0);
    out.jump(search, &[Operand::Int(3), last]);
    out.start_cold(search);
    let (low, high) = (out.param(search, 0), out.param(search, 1));
    let less = Test::Int(Comparison::Lt, Sign::Signed);
    out.branch(less, [low, high], probe, finish);
    out.start(probe);
    let sum = out.arith(Arith::Add, low, high);
    let half = out.arith_with(Arith::Shr, sum, 1);
    let middle = out.arith_with(Arith::Or, half, 1);
    let middle_label = entry(&mut out, Class::Int, middle, 8, 0);
    out.branch(less, [label, middle_label], lower, higher);
    out.start(lower);
    let before = out.arith_with(Arith::Add, middle, -2);
    out.jump(search, &[low, before]);
    out.start(higher);
    out.jump(search, &[middle, high]);
    out.start(finish);
    let offset = out.scaled_sum(Operand::None, low, 8, -FIRST_LABEL);
    out.store(cache, 0, offset);
    out.jump(found, &[offset]);

    out.start(found);
    let offset = out.param(found, 0);
    args.truncate(count as usize);
    args.push(entry(&mut out, Class::Value, offset, 1, FIRST_METHOD));
    out.apply(&args, Return::Tail);
    out
}
