//! Seeded random programs, for testing passes.
//!
//! Programs are well typed in a small type system, so they never fault. Each function type has a
//! rank, and a body calls only lower ranks or counts down, so they always end.

mod control;
mod functions;
mod numbers;
mod runtime;
mod types;
mod uses;
mod values;

use std::mem::replace;

use fastrand::Rng;

use self::runtime::Runtime;
use self::types::{Signature, Ty, Type};
use crate::{
    BodyBuilder, Code, CodeId, EntityRef, Kind, Local, Mutability, Name, Prim, Program, Simple,
    Static, StaticData, Symbol, Unit, UnitId,
};

/// The rank of top-level code, which may call anything.
const TOP_RANK: u8 = 4;

/// A valid program that ends without a fault, and prints what it computes.
///
/// It depends only on the arguments. `size` is about the number of statements, each of which is a
/// few bindings. The program calls only C functions that both [`run`](crate::run) and OCaml's
/// runtime have, and no optimisation may change its output or its exit code.
pub fn generate(seed: u64, size: usize) -> Program {
    let mut generator = Generator::new(seed);
    let units = generator.rng.usize(1..=3);
    for index in 0..units {
        generator.unit(index, size.div_ceil(units));
    }
    generator.program
}

/// An operand in scope.
#[derive(Clone)]
struct Typed {
    operand: Simple,
    ty: Ty,
}

/// The function being built.
struct Frame {
    out: BodyBuilder,
    scope: Vec<Typed>,
    locals: Vec<(Local, Ty)>,
    rank: u8,
    /// How many branches, loops and handlers are around this point.
    depth: usize,
    /// Whether this point is inside a `try`.
    is_guarded: bool,
}

impl Frame {
    fn new(params: impl IntoIterator<Item = Kind>, rank: u8) -> Self {
        Self {
            out: BodyBuilder::new(params),
            scope: Vec::new(),
            locals: Vec::new(),
            rank,
            depth: 0,
            is_guarded: false,
        }
    }
}

struct Generator {
    rng: Rng,
    program: Program,
    runtime: Runtime,
    unit: UnitId,
    frame: Frame,
    /// How many more statements this unit may have.
    budget: usize,
    /// A few types that are used again and again, so that values meet.
    types: Vec<Ty>,
    /// The globals that have their value by now.
    globals: Vec<(Symbol, Ty)>,
    /// The functions that take no closure.
    functions: Vec<(CodeId, Signature)>,
    /// Each exception constructor, and the type of its argument.
    exceptions: Vec<(Symbol, Ty)>,
    /// One in how many values goes through code that hides or mixes its sources.
    mixing: u32,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let (mut rng, mut program) = (Rng::with_seed(seed), Program::default());
        let mut generator = Self {
            runtime: Runtime::declare(&mut program),
            mixing: [6, 30, 1000][rng.usize(..3)],
            rng,
            program,
            unit: UnitId::new(0),
            frame: Frame::new([], TOP_RANK),
            budget: 0,
            types: Vec::new(),
            globals: Vec::new(),
            functions: Vec::new(),
            exceptions: Vec::new(),
        };
        for _ in 0..generator.rng.usize(3..9) {
            let ty = generator.new_type(2);
            generator.types.push(ty);
        }
        for _ in 0..generator.rng.usize(..3) {
            generator.declare_exception();
        }
        generator
    }

    fn unit(&mut self, index: usize, size: usize) {
        (self.unit, self.budget) = (UnitId::new(index), size);
        let name = Name::from(format!("Unit{index}"));
        if index == 0 {
            self.open_output();
        }
        while self.budget > 0 {
            self.statement();
            if self.one_in(6) {
                self.export();
            }
        }
        for _ in 0..4 {
            self.observe();
        }
        self.frame.out.ret(&[]);
        let frame = replace(&mut self.frame, Frame::new([], TOP_RANK));
        let init = self.program.codes.push(Code {
            name: name.clone(),
            unit: self.unit,
            location: None,
            takes_closure: false,
            is_tupled: false,
            zero_alloc: None,
            results: Vec::new(),
            body: frame.out.finish(),
        });
        self.program.units.push(Unit { name, init });
    }

    /// Makes a global that is like a module: a record of some values in scope.
    fn export(&mut self) {
        let members: Vec<_> = (0..self.rng.usize(1..5))
            .filter_map(|_| self.pick(|ty| ty.kind() == Kind::Value))
            .collect();
        let module = match &members[..] {
            [] => return,
            [only] => only.clone(),
            _ => {
                let fields: Vec<_> = members.iter().map(|member| member.operand).collect();
                let types = members.into_iter().map(|member| member.ty).collect();
                Typed {
                    operand: self.bind(Prim::MakeBlock(0, Mutability::Mutable), &fields),
                    ty: Type::tuple(types),
                }
            }
        };
        let global = self.symbol(StaticData::Global);
        self.bind(Prim::GlobalInit(global), &[module.operand]);
        self.globals.push((global, module.ty));
    }

    fn statement(&mut self) {
        let Some(left) = self.budget.checked_sub(1) else {
            return;
        };
        self.budget = left;
        let may_nest = self.frame.depth < 3;
        match self.rng.u32(..32) {
            0..=5 => {
                let ty = self.any_type();
                let made = self.make(&ty);
                self.remember(made, &ty);
            }
            6..=9 => self.take_apart(),
            10..=13 => self.call_something(),
            14..=17 => self.call_directly(),
            18..=20 => self.mutate(),
            21 => self.load_variable(),
            22 if may_nest => self.conditional(),
            23 if may_nest => self.counted_loop(),
            24 if may_nest => self.guarded_statements(),
            25 if self.frame.is_guarded || self.frame.rank < TOP_RANK => self.raise_sometimes(),
            26 => self.recursive_set(),
            27 => self.disturb_heap(),
            _ => self.observe(),
        }
    }

    fn statements(&mut self, most: usize) {
        for _ in 0..self.rng.usize(..=most) {
            self.statement();
        }
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    fn choose<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn bind(&mut self, prim: Prim, args: &[Simple]) -> Simple {
        self.frame.out.bind(prim, args).into()
    }

    fn symbol(&mut self, data: StaticData) -> Symbol {
        let unit = Some(self.unit);
        self.program.symbols.push(Static::anonymous(unit, data))
    }

    fn remember(&mut self, operand: Simple, ty: &Ty) {
        let ty = ty.clone();
        self.frame.scope.push(Typed { operand, ty });
    }

    /// Something in scope whose type passes the test; more often something recent.
    fn pick(&mut self, test: impl Fn(&Type) -> bool) -> Option<Typed> {
        let scope = self.frame.scope.iter();
        let found: Vec<_> = scope.filter(|entry| test(&entry.ty)).collect();
        let last = found.len().checked_sub(1)?;
        Some(found[self.rng.usize(..=last).max(self.rng.usize(..=last))].clone())
    }
}
