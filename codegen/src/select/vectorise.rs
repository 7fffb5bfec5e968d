//! Does most turns of a simple loop over floats or bytes in a [`Kernel`], on the way into it.
//!
//! The loop is one continuation that counts up by one. It loads consecutive elements, works on each
//! alone, and stores one result last. It still runs the turns that are left, of which there is always one.

use smallvec::SmallVec;
use windrow_ir::{
    ArrayKind, BigarrayOp, Binding, Body, Comparison, Cont, Element, FieldKind, IntKind, IntOp,
    Kind, Prim, Sign, Simple, Terminator, Var, Width,
};

use super::{Form, Selector};
use crate::cfg::{Arith, Class, Kernel, Lanes, Op, Operand, Step, Test, VECTOR_BYTES, VECTORS};

/// Each needs a register.
const MOST_ADDRESSES: usize = 7;
const LONGEST_LOOP: usize = 40;
const FLOATS: ArrayKind = ArrayKind::Of(FieldKind::Float);

/// The size of the elements that a primitive loads or stores, and whether it stores.
fn access(prim: Prim) -> Option<(u8, bool)> {
    Some(match prim {
        Prim::ArrayLoad(FLOATS) | Prim::Bigarray(BigarrayOp::Load(Element::Float64)) => (8, false),
        Prim::ArraySet(FLOATS) | Prim::Bigarray(BigarrayOp::Set(Element::Float64)) => (8, true),
        Prim::BufferLoad(_, Width::W8) | Prim::Bigarray(BigarrayOp::Load(Element::Uint8)) => {
            (1, false)
        }
        Prim::BufferSet(_, Width::W8) | Prim::Bigarray(BigarrayOp::Set(Element::Uint8)) => {
            (1, true)
        }
        _ => return None,
    })
}

/// A loop that suits a kernel.
struct ElementLoop<'a> {
    counter: Var,
    /// The counter's value on the last turn.
    last: Simple,
    element_bytes: u8,
    /// The bindings that give the counter plus something fixed.
    indices: Vec<&'a Binding>,
    /// The loads, and then the store.
    accesses: Vec<&'a Binding>,
    /// The fixed operands of the arithmetic.
    words: Vec<Simple>,
    kernel: Kernel,
}

fn recognise(body: &Body, header: Cont) -> Option<ElementLoop<'_>> {
    let data = &body.conts[header];
    let (Terminator::Switch(cases, Some(latch)), &[counter]) =
        (data.terminator, &body[data.params])
    else {
        return None;
    };
    let (bindings, latch) = (&body[data.bindings], &body.conts[latch]);
    if latch.terminator != Terminator::Jump(header, None)
        || !latch.bindings.is_empty()
        || bindings.len() > LONGEST_LOOP
        || !matches!(&body[cases], [only] if only.value == 0)
    {
        return None;
    }
    let definition = |operand: Simple| bindings.iter().find(|it| operand == it.var.into());
    let is_fixed = |operand: Simple| operand != counter.into() && definition(operand).is_none();
    let (step, test) = (
        definition(body[latch.operands][0])?,
        definition(body[data.operands][0])?,
    );
    let last = match (test.prim, &body[test.args]) {
        (Prim::IntTest(IntKind::Tagged, Comparison::Ne, _), &[last, other] | &[other, last])
            if other == counter.into() && is_fixed(last) =>
        {
            last
        }
        _ => return None,
    };
    if (step.prim, &body[step.args])
        != (
            Prim::IntArith(IntKind::Tagged, IntOp::Add),
            &[counter.into(), Simple::Int(1)][..],
        )
    {
        return None;
    }

    let mut found = ElementLoop {
        counter,
        last,
        element_bytes: bindings.iter().find_map(|it| access(it.prim))?.0,
        indices: Vec::new(),
        accesses: Vec::new(),
        words: Vec::new(),
        kernel: Kernel::default(),
    };
    let mut vectors = Vectors {
        bindings,
        body,
        held: Vec::new(),
        used: 0,
    };
    for (at, binding) in bindings
        .iter()
        .enumerate()
        .filter(|it| it.1.var != test.var)
    {
        let args = &body[binding.args];
        let is_index = |it: Simple| {
            it == counter.into() || found.indices.iter().any(|index| it == index.var.into())
        };
        let has_stored = matches!(found.kernel.steps.last(), Some(Step::Store { .. }));
        let op = match (binding.prim, args) {
            (Prim::IntArith(IntKind::Tagged, IntOp::Add), &[a, b] | &[b, a])
                if is_index(a) && is_fixed(b) =>
            {
                found.indices.push(binding);
                continue;
            }
            _ if has_stored => return None,
            (Prim::FloatArith(op), _) if found.element_bytes == 8 => Lanes::Floats(op),
            (Prim::IntArith(IntKind::Tagged, op), _)
                if found.element_bytes == 1
                    && !matches!(op, IntOp::Mul | IntOp::Div | IntOp::Mod) =>
            {
                Lanes::Bytes(op)
            }
            (prim, _) => {
                let (bytes, is_store) = access(prim)?;
                if bytes != found.element_bytes || !is_fixed(args[0]) || !is_index(args[1]) {
                    return None;
                }
                found.accesses.push(binding);
                let address = found.accesses.len();
                let step = match is_store {
                    true => Step::Store {
                        from: found.operand(&mut vectors, args[2], is_fixed)?,
                        address,
                    },
                    false => Step::Load {
                        to: vectors.take(binding.var.into(), at)?,
                        address,
                    },
                };
                found.kernel.steps.push(step);
                continue;
            }
        };
        let left = found.operand(&mut vectors, args[0], is_fixed)?;
        let right = found.operand(&mut vectors, args[1], is_fixed)?;
        let to = match vectors.held.iter_mut().find(|it| it.1 == left) {
            Some(held) if !is_fixed(held.0) && !is_used_from(body, &bindings[at + 1..], held.0) => {
                held.0 = binding.var.into();
                left
            }
            _ => vectors.take(binding.var.into(), at)?,
        };
        found.kernel.steps.push(Step::Apply {
            op,
            to,
            left,
            right,
        });
    }
    let has_stored = matches!(found.kernel.steps.last(), Some(Step::Store { .. }));
    (has_stored && found.accesses.len() <= MOST_ADDRESSES).then_some(found)
}

fn is_used_from(body: &Body, bindings: &[Binding], operand: Simple) -> bool {
    bindings.iter().any(|it| body[it.args].contains(&operand))
}

/// What each vector holds.
struct Vectors<'a> {
    body: &'a Body,
    bindings: &'a [Binding],
    held: Vec<(Simple, u8)>,
    used: u8,
}

impl Vectors<'_> {
    fn fresh(&mut self, operand: Simple) -> Option<u8> {
        self.held.push((operand, self.used));
        self.used += 1;
        (self.used <= VECTORS).then_some(self.used - 1)
    }

    /// One for the result of the binding at an index.
    fn take(&mut self, operand: Simple, at: usize) -> Option<u8> {
        let (before, rest) = self.bindings.split_at(at);
        let is_spent = |old: Simple| {
            before.iter().any(|it| old == it.var.into()) && !is_used_from(self.body, rest, old)
        };
        match self.held.iter_mut().find(|held| is_spent(held.0)) {
            Some(held) => {
                held.0 = operand;
                Some(held.1)
            }
            None => self.fresh(operand),
        }
    }
}

impl ElementLoop<'_> {
    fn operand(
        &mut self,
        vectors: &mut Vectors,
        operand: Simple,
        is_fixed: impl Fn(Simple) -> bool,
    ) -> Option<u8> {
        if let Some(held) = vectors.held.iter().find(|held| held.0 == operand) {
            return Some(held.1);
        }
        let vector = vectors.fresh(operand).filter(|_| is_fixed(operand))?;
        self.words.push(operand);
        self.kernel.words.push(vector);
        Some(vector)
    }
}

impl Selector<'_> {
    /// Gives the counter's first value for the loop at `header`, which would have been `first`.
    pub(super) fn vectorise(&mut self, header: Cont, first: Operand) -> Option<Operand> {
        // A kernel does not poll.
        let found = recognise(self.body, header).filter(|_| !self.plan.waits_for_polls())?;
        let [long, short] = [(); 2].map(|()| self.out.block([]));
        let join = self.out.block([Class::Int]);
        let size = i64::from(found.element_bytes);
        let doubled = self.out.arith(Arith::Sub, self.operand(found.last), first);
        let least = Operand::Int(2 * (VECTOR_BYTES / size).max(6));
        (self.out).branch(
            Test::Int(Comparison::Ge, Sign::Signed),
            [doubled, least],
            long,
            short,
        );
        self.out.start(long);

        self.bind(found.counter, (first, Form::Plain));
        for binding in &found.indices {
            let index = self.primitive(binding.prim, &self.body[binding.args]);
            self.bind(binding.var, index);
        }
        let mut args: SmallVec<[Operand; 12]> =
            (found.accesses.iter().map(|it| self.first_address(it))).collect();
        if let [loads @ .., store] = &args[..] {
            // A turn must not read what an earlier one of the same vector writes.
            for &load in loads {
                let distance = self.out.arith(Arith::Sub, *store, load);
                let beyond = self.out.arith_with(Arith::Add, distance, -1);
                self.expect_below([Operand::Int(VECTOR_BYTES - 2), beyond], short);
            }
        }
        let bytes = match size {
            1 => self.out.arith_with(Arith::Sar, doubled, 1),
            _ => self.out.arith_with(Arith::Shl, doubled, 2),
        };
        let bytes = self.out.arith_with(Arith::And, bytes, -VECTOR_BYTES);
        args.insert(0, bytes);
        args.extend(found.words.iter().map(|&word| self.spread(word)));
        let op = Op::Kernel {
            index: self.out.cfg.kernels.len() as u32,
            addresses: found.accesses.len() as u8,
        };
        self.out.cfg.kernels.push(found.kernel);
        self.out.effect(op, &args);
        let done = match size {
            1 => self.out.arith_with(Arith::Shl, bytes, 1),
            _ => self.out.arith_with(Arith::Sar, bytes, 2),
        };
        let next = self.out.arith(Arith::Add, first, done);
        self.out.jump(join, &[next]);
        self.out.start(short);
        self.out.jump(join, &[first]);
        self.out.start(join);
        Some(self.out.param(join, 0))
    }

    fn first_address(&mut self, access: &Binding) -> Operand {
        let args = &self.body[access.args];
        let at = match access.prim {
            Prim::BufferLoad(buffer, _) | Prim::BufferSet(buffer, _) => {
                self.buffer_address(buffer, args)
            }
            Prim::Bigarray(BigarrayOp::Load(element) | BigarrayOp::Set(element)) => {
                self.bigarray_address(element, args)
            }
            _ => self.element(self.operand(args[0]), args[1]),
        };
        self.address_of(at)
    }

    /// A word of copies of a float or a byte.
    fn spread(&mut self, element: Simple) -> Operand {
        if self.body.kind_of(element) == Kind::FLOAT {
            return self.moved(Class::Int, self.operand(element));
        }
        // `untag` would note a form that holds only on the kernel's path.
        let raw = self
            .out
            .arith(Arith::Sar, self.operand(element), Operand::Int(1));
        let byte = self.out.arith_with(Arith::And, raw, 0xff);
        self.out.arith_with(Arith::Mul, byte, 0x0101_0101_0101_0101)
    }
}
