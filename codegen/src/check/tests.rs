//! Right allocations pass, and each way of breaking one is caught.

use windrow_ir::CodeId;

use super::Misstep;
use crate::cfg::{Arith, Cfg, Class, Instruction, Label, Mode, Op, Operand, Span, Terminator};
use crate::error::Cause;
use crate::function::{self, Allocated};
use crate::machine::{MachineCode, Reg};
use crate::plan::Plan;
use crate::runtime::Barrier;
use crate::target::Target;
use crate::tests::release;
use crate::tests::{arm64, program, runtime};
use crate::{Error, Options, Runtime, select};

/// A pointer and a float live through a loop, a division, an allocation and a guarded call.
const BUSY: &str = "fn f(x) {
  let boxed = load[0](x)
  let real = unbox[float](boxed)
  let n = load[1](x)
  jump loop(n)
loop(i):
  let more = gt(i, 0)
  if more then step else ready
step:
  let less = div(i, n)
  jump loop(less)
ready:
  let pair = block[0](x, x)
  jump guarded push caught
guarded:
  let y = apply pair(x)
  jump out pop
out:
  let again = box[float](real)
  let all = block[0](again, y, pair)
  return all
caught(_) handler:
  return x
}";

struct Subject {
    runtime: Runtime,
    allocated: Allocated,
}

fn four() -> Runtime {
    Runtime {
        release: release(4, 14),
        barrier: Barrier::assumed(release(4, 14)),
        frame_pointers: false,
        fibers: None,
        ..runtime()
    }
}

fn with_plan<T>(text: &str, runtime: &Runtime, work: impl FnOnce(&Plan<'_>, CodeId) -> T) -> T {
    let program = program(text);
    let options = Options {
        verify: true,
        ..Options::default()
    };
    let mut codes = program.codes.iter();
    let (id, _) = codes.find(|code| code.1.name == "f".into()).unwrap();
    work(&Plan::new(&program, runtime, &options).unwrap(), id)
}

impl Subject {
    fn new(text: &str, runtime: Runtime) -> Self {
        let allocated = with_plan(text, &runtime, |plan, id| {
            function::allocate(plan, Target::Code(id), || select::select(plan, id)).unwrap()
        });
        Self { runtime, allocated }
    }

    fn misstep(
        &self,
        damage_graph: impl FnOnce(&mut Cfg),
        damage_code: impl FnOnce(&mut MachineCode),
    ) -> Option<Misstep> {
        let mut cfg = self.allocated.cfg.clone();
        damage_graph(&mut cfg);
        let mut code = (self.runtime.machine().emit)(&cfg, &self.runtime, None);
        damage_code(&mut code);
        let selected = self.allocated.selected.as_ref().unwrap();
        let verdict = super::check(selected, &cfg, &code, &self.runtime);
        verdict.err().map(|error| error.1)
    }

    /// A register that the allocator takes when so many others are in use.
    fn spare(&self, rank: usize) -> Operand {
        Operand::Reg(self.runtime.machine().registers.spare_order[rank])
    }

    fn in_graph(&self, damage: impl FnOnce(&mut Cfg)) -> Option<Misstep> {
        self.misstep(damage, |_| {})
    }

    fn in_code(&self, damage: impl FnOnce(&mut MachineCode)) -> Option<Misstep> {
        self.misstep(|_| {}, damage)
    }
}

fn subjects() -> [Subject; 3] {
    [runtime(), four(), arm64()].map(|runtime| Subject::new(BUSY, runtime))
}

/// Where the instructions that are laid out and pass a test are in the pool.
fn find(cfg: &Cfg, test: impl Fn(&Instruction) -> bool) -> Vec<usize> {
    let all = cfg.layout.iter().flat_map(|&it| cfg[it].body.range());
    let found: Vec<_> = all.filter(|&it| test(&cfg.instructions[it])).collect();
    assert!(!found.is_empty());
    found
}

fn call(cfg: &Cfg) -> Label {
    let calls = |label: &Label| cfg[*label].exit.terminator.is_call();
    cfg.layout.iter().copied().find(calls).unwrap()
}

fn add_root(cfg: &mut Cfg, roots: Span, root: Operand) -> Span {
    let roots = [cfg.args(roots), &[root]].concat();
    Span::append(&mut cfg.operands, roots)
}

#[test]
fn right_allocations_pass() {
    for subject in subjects() {
        assert_eq!(subject.in_graph(|_| {}), None);
    }
}

#[test]
fn a_local_that_is_assigned_again_unread_may_stay_a_root() {
    for first in ["x", "\"text\""] {
        let text = format!(
            "fn f(x) {{\n  local held\n  local_store[held]({first})\n  let fresh = block[0, mutable](1)
               local_store[held](fresh)\n  ccall caml_gc_minor(0)\n  let last = local_load[held]()\n  return last\n}}"
        );
        assert_eq!(
            Subject::new(&text, four()).in_graph(|_| {}),
            None,
            "{first}"
        );
    }
}

#[test]
fn every_move_is_needed() {
    for subject in subjects() {
        for index in find(&subject.allocated.cfg, |it| it.op == Op::Move) {
            let misstep = subject.in_graph(|cfg| {
                let Instruction { result, args, .. } = cfg.instructions[index];
                cfg.operands[args.range().start] = result;
            });
            assert!(misstep.is_some(), "{index}");
        }
    }
}

#[test]
fn every_result_must_go_where_it_is_read() {
    for subject in subjects() {
        let computes = |it: &Instruction| matches!(it.result, Operand::Reg(_));
        for index in find(&subject.allocated.cfg, computes) {
            let misstep = subject.in_graph(|cfg| {
                let is_float = cfg.is_float(cfg.instructions[index].result);
                cfg.instructions[index].result = if is_float {
                    Operand::Reg(Reg::float(13))
                } else {
                    subject.spare(10)
                };
            });
            assert!(misstep.is_some(), "{index}");
        }
    }
}

#[test]
fn two_live_values_cannot_share_a_slot() {
    for subject in subjects() {
        let misstep = subject.in_graph(|cfg| {
            let results = cfg.instructions.iter_mut().map(|it| &mut it.result);
            for operand in results.chain(&mut cfg.operands) {
                if *operand == Operand::Slot(1) {
                    *operand = Operand::Slot(0);
                }
            }
        });
        assert!(misstep.is_some());
    }
}

#[test]
fn a_division_destroys_its_registers() {
    let text =
        "fn f(x) {\n  let n = load[0](x)\n  let q = div(n, n)\n  store[1](x, q)\n  return q\n}";
    let subject = Subject::new(text, runtime());
    let remainder = runtime()
        .machine()
        .constraints
        .natural_result(Op::Arith(Arith::Mod));
    let place = Operand::Reg(remainder.unwrap());
    let misstep = subject.in_graph(|cfg| {
        let store = cfg.instructions[find(cfg, |it| matches!(it.op, Op::Modify(..)))[0]];
        let refuge = cfg.args(store.args)[0];
        let results = cfg.instructions.iter_mut().map(|it| &mut it.result);
        for operand in results.chain(&mut cfg.operands) {
            if *operand == refuge {
                *operand = place;
            }
        }
    });
    assert!(
        matches!(misstep, Some(Misstep::WrongValue { place: it, .. }) if it == place),
        "{misstep:?}"
    );
}

#[test]
fn each_root_that_emission_drops_is_missed() {
    for subject in subjects() {
        let code = (subject.runtime.machine().emit)(&subject.allocated.cfg, &subject.runtime, None);
        assert_eq!(code.frames.len(), 4, "a poll, a call and two allocations");
        for (index, frame) in code.frames.iter().enumerate() {
            let count = frame.shape.range().start + 2;
            assert!(code.shapes[count] > 0);
            for root in 0..usize::from(code.shapes[count]) {
                let misstep = subject.in_code(|code| {
                    code.shapes[count + 2 + 2 * root..frame.shape.range().end].rotate_left(2);
                    code.shapes[count] -= 1;
                });
                assert!(misstep.is_some(), "root {root} of frame {index}");
            }
            let misstep = subject.in_code(|code| code.shapes[count] = 0);
            assert!(matches!(misstep, Some(Misstep::MissingRoot(..))));
            let misstep = subject.in_code(|code| code.shapes[count - 2] += 16);
            assert!(matches!(misstep, Some(Misstep::FrameSize(..))));
            let misstep = subject.in_code(|code| _ = code.frames.remove(index));
            assert_eq!(misstep, Some(Misstep::NoDescriptor));
        }
    }
}

#[test]
fn only_live_pointers_are_roots() {
    for subject in subjects() {
        let good = &subject.allocated.cfg;
        let at_call = |root| {
            subject.in_graph(|cfg| {
                let label = call(cfg);
                cfg[label].exit.live = add_root(cfg, cfg[label].exit.live, root);
            })
        };
        let saves_float = |it: &Instruction| {
            matches!(it.result, Operand::Slot(_)) && good.is_float(good.args(it.args)[0])
        };
        let float = good.instructions[find(good, saves_float)[0]].result;
        assert!(matches!(at_call(float), Some(Misstep::NumberAsRoot(..))));
        let first = subject.runtime.machine().registers.roots[0];
        assert_eq!(at_call(Operand::Reg(first)), Some(Misstep::BadRoot(1)));
        let listed = good.args(good[call(good)].exit.live)[0];
        assert!(matches!(at_call(listed), Some(Misstep::BadRoot(_))));

        let unused = subject.spare(2);
        let last = *find(good, |it| it.op == Op::Alloc).last().unwrap();
        let misstep = subject.in_graph(|cfg| {
            cfg.instructions[last].args = add_root(cfg, cfg.instructions[last].args, unused);
        });
        assert_eq!(misstep, Some(Misstep::DeadRoot(unused)));
    }
}

#[test]
fn polls_and_argument_registers_are_kept() {
    for subject in subjects() {
        let misstep = subject.in_graph(|cfg| {
            let poll = find(cfg, |it| it.op == Op::Poll)[0];
            cfg.instructions[poll].op = Op::StackCheck;
        });
        assert_eq!(misstep, Some(Misstep::Differs));
        let misstep = subject.in_graph(|cfg| {
            let args = cfg[call(cfg)].exit.args.range();
            cfg.operands.swap(args.start, args.start + 1);
        });
        assert!(matches!(misstep, Some(Misstep::WrongValue { .. })));
    }
}

#[test]
fn an_address_inside_a_block_cannot_outlive_a_safe_point() {
    let error = with_plan(BUSY, &runtime(), |plan, id| {
        let (mut out, params) = crate::cfg::Builder::new(&[Class::Value], plan.runtime);
        let field = Op::Address(Mode {
            scale: 1,
            offset: 8,
        });
        let inside = out.compute(Class::Int, field, &[params[0], Operand::None]);
        out.effect(Op::Poll, &[]);
        let value = out.field(Class::Value, inside, 0);
        out.end(Terminator::Return, &[value], &[]);
        let allocated = function::allocate(plan, Target::Code(id), || out.cfg.clone()).unwrap();
        allocated.emit(plan, Target::Code(id), false).unwrap_err()
    });
    let Error::Miscompiled(wrong) = &error else {
        panic!("{error}");
    };
    assert!(matches!(
        wrong.cause,
        Cause::Allocation(Misstep::DerivedPointer(_))
    ));
    assert_eq!(
        error.to_string(),
        format!(
            "wrong code was generated for {}, at instruction 2 of block L0: \
             v1 points into a block that the collector may move there",
            wrong.function()
        )
    );
}
