//! One pass over the code, which finds its units and functions and gives everything an id, so
//! that functions can then be decompiled independently.

use hashbrown::HashMap;
use windrow_ir::{
    ClosureFunction, ClosureSet, CodeId, EntityRef, ExternId, FunctionSlot, Name,
    PredefinedException, PrimaryMap, Program, Simple, Slot, StaticData, Symbol, Unit, UnitId,
    ValueSlot,
};
use windrow_runtime::{Observers, Primitive};

use crate::c::{self, Lowering};
use crate::constants::{Constants, Global};
use crate::heap::Heap;
use crate::instruction::{CodeSection, Instruction, Op, Pc};
use crate::{Damage, Error, MAX_ARGUMENTS};

/// Code, and what its operands refer to.
pub(crate) struct Image<'a> {
    pub(crate) code: CodeSection<'a>,
    pub(crate) heap: &'a Heap<'a>,
    pub(crate) globals: Vec<Global>,
    pub(crate) primitives: Vec<&'a [u8]>,
    pub(crate) standard_library: Option<&'a [u8]>,
    /// Whether the code stands for the same source on any platform.
    pub(crate) is_portable: bool,
}

/// The closures that one instruction builds. Their ids are consecutive.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Set {
    pub(crate) pc: Pc,
    pub(crate) functions: u32,
    pub(crate) captured: u32,
    first_code: CodeId,
    first_function: FunctionSlot,
    first_value: ValueSlot,
}

impl Set {
    pub(crate) fn function_slot(&self, index: u32) -> FunctionSlot {
        FunctionSlot::from_u32(self.first_function.as_u32() + index)
    }

    pub(crate) fn value_slot(&self, index: u32) -> ValueSlot {
        ValueSlot::from_u32(self.first_value.as_u32() + index)
    }

    /// The slot that lies `offset` words after the closure of the function `member`.
    pub(crate) fn value_at(&self, member: u32, offset: u32) -> Option<ValueSlot> {
        let index = offset.checked_sub(3 * (self.functions - member) - 1)?;
        (index < self.captured).then(|| self.value_slot(index))
    }

    pub(crate) fn closures(&self) -> ClosureSet {
        let function = |index| ClosureFunction {
            slot: self.function_slot(index),
            code: Some(CodeId::from_u32(self.first_code.as_u32() + index)),
        };
        ClosureSet {
            functions: (0..self.functions).map(function).collect(),
            values: (0..self.captured)
                .map(|index| self.value_slot(index))
                .collect(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    /// A unit's top-level code.
    Initialiser,
    /// The function at this position in a set.
    Member(Set, u32),
    /// Stands, with this arity, for a function that a `let rec` has yet to build.
    Forwarder(Set, u32),
    /// Stands for loaded code, and calls the C function that refuses to load any.
    Reifier(ExternId),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Function {
    pub(crate) unit: UnitId,
    pub(crate) role: Role,
    pub(crate) start: Pc,
    pub(crate) end: Pc,
}

pub(crate) struct Layout<'a> {
    pub(crate) code: CodeSection<'a>,
    /// Everything but the code.
    pub(crate) program: Program,
    pub(crate) functions: Vec<Function>,
    /// In the order of their instructions.
    sets: Vec<Set>,
    /// The operand for each global that the code names.
    pub(crate) globals: Vec<Option<Simple>>,
    pub(crate) atoms: HashMap<u8, Symbol>,
    /// By primitive and number of arguments.
    pub(crate) lowerings: HashMap<(u32, u32), Lowering>,
    pub(crate) division_by_zero: Symbol,
    pub(crate) out_of_bounds: Symbol,
    /// Whether the program may tell when a value dies, so that discarded loads matter.
    pub(crate) sees_deaths: bool,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(image: &'a Image<'a>) -> Result<Self, Error> {
        let mut constants = Constants::new(image.heap);
        let layout = Self {
            code: image.code,
            program: Program::default(),
            functions: Vec::new(),
            sets: Vec::new(),
            globals: vec![None; image.globals.len()],
            atoms: HashMap::new(),
            lowerings: HashMap::new(),
            division_by_zero: constants.exception(PredefinedException::DivisionByZero),
            out_of_bounds: constants.out_of_bounds(),
            sees_deaths: false,
        };
        let mut scan = Scan {
            image,
            layout,
            constants,
            unit_start: 0,
            first_function: 0,
            recent: [0; 2],
            starts: vec![false; image.code.words.len()],
        };
        let mut pc = 0;
        while (pc as usize) < image.code.words.len() {
            let instruction = image.code.decode(pc)?;
            scan.instruction(instruction)
                .map_err(|damage| image.code.damaged(pc, damage))?;
            pc = instruction.next;
        }
        if scan.unit_start != pc {
            return Err(image.code.damaged(pc, Damage::Truncated));
        }
        scan.layout.program.symbols = scan.constants.symbols;
        scan.layout.sees_deaths = Observers::of(&scan.layout.program).sees_deaths;
        Ok(scan.layout)
    }

    /// The set that the instruction at `pc` builds.
    pub(crate) fn set_at(&self, pc: Pc) -> Set {
        self.sets[self.sets.partition_point(|set| set.pc < pc)]
    }
}

struct Scan<'a> {
    image: &'a Image<'a>,
    layout: Layout<'a>,
    constants: Constants<'a>,
    unit_start: Pc,
    /// The first function of the current unit.
    first_function: usize,
    /// The last two integer constants, the latest last.
    recent: [i32; 2],
    /// Whether an instruction starts at each word.
    starts: Vec<bool>,
}

impl Scan<'_> {
    fn unit(&self) -> UnitId {
        self.layout.program.units.next_key()
    }

    #[inline]
    fn instruction(&mut self, instruction: Instruction) -> Result<(), Damage> {
        let Instruction { pc, next, op, .. } = instruction;
        self.starts[pc as usize] = true;
        match op {
            Op::Constant(n) => self.recent = [self.recent[1], n],
            Op::Atom(tag) => drop(self.layout.atoms.insert(tag, self.constants.atom(tag))),
            Op::GetGlobal { global, .. } => drop(self.global(global)?),
            Op::SetGlobal(global) => self.end_unit(global, next)?,
            Op::Closures {
                functions,
                captured,
                entries,
                ..
            } => {
                let set = self.set(pc, functions, captured)?;
                for (member, start) in (0..).zip(self.image.code.table(entries, functions)) {
                    self.function(Role::Member(set, member), start);
                }
            }
            Op::CallC {
                primitive,
                arguments,
            } => self.call_c(pc, primitive, arguments)?,
            Op::Stop if pc == self.unit_start => self.unit_start = next,
            _ => {}
        }
        Ok(())
    }

    fn global(&mut self, index: u32) -> Result<Simple, Damage> {
        let unit = self.unit();
        let known = self
            .layout
            .globals
            .get_mut(index as usize)
            .ok_or(Damage::Operand("global"))?;
        match *known {
            Some(operand) => Ok(operand),
            None => Ok(*known.insert(
                self.constants
                    .global(&self.image.globals[index as usize], unit)?,
            )),
        }
    }

    fn set(&mut self, pc: Pc, functions: u32, captured: u32) -> Result<Set, Damage> {
        let program = &mut self.layout.program;
        // It takes an instruction to fetch each captured value.
        let slots = program.value_slots.len() + captured as usize;
        if slots > self.image.code.words.len() {
            return Err(Damage::Operand("count"));
        }
        let set = Set {
            pc,
            functions,
            captured,
            first_code: CodeId::new(self.layout.functions.len()),
            first_function: program.function_slots.next_key(),
            first_value: program.value_slots.next_key(),
        };
        grow(&mut program.function_slots, functions, &Name::default());
        grow(&mut program.value_slots, captured, &Slot::default());
        self.layout.sets.push(set);
        Ok(set)
    }

    fn function(&mut self, role: Role, start: Pc) {
        let function = Function {
            unit: self.unit(),
            role,
            start,
            end: start,
        };
        self.layout.functions.push(function);
    }

    fn call_c(&mut self, pc: Pc, primitive: u32, arguments: u32) -> Result<(), Damage> {
        let name = self
            .image
            .primitives
            .get(primitive as usize)
            .filter(|name| !name.is_empty());
        let name = name.ok_or(Damage::Operand("primitive"))?;
        let externs = &mut self.layout.program.externs;
        let lowering = self.layout.lowerings.entry((primitive, arguments));
        let lowering = *lowering.or_insert_with(|| {
            let resolve = if self.image.is_portable {
                Primitive::resolve_portable
            } else {
                Primitive::resolve
            };
            let primitive = resolve(name, arguments as usize, self.image.code.release);
            c::lower(
                primitive,
                self.image.standard_library,
                externs,
                &mut self.constants,
            )
        });
        if let Lowering::Forwarder { knows_arity } = lowering {
            let arity = if knows_arity {
                self.recent[0].clamp(1, MAX_ARGUMENTS as i32)
            } else {
                1
            };
            let set = self.set(pc, 1, 1)?;
            self.function(Role::Forwarder(set, arity as u32), pc);
        }
        if let Lowering::Reify(function) = lowering {
            self.set(pc, 1, 0)?;
            self.function(Role::Reifier(function), pc);
        }
        Ok(())
    }

    /// A unit is a jump over its functions, if it has any, and top-level code up to a SETGLOBAL.
    fn end_unit(&mut self, global: u32, end: Pc) -> Result<(), Damage> {
        let unit = self.unit();
        let name = match self.image.globals.get(global as usize) {
            Some(Global::Unit(name)) => name.clone(),
            // A unit that was linked twice has lost its name to the later one.
            Some(_) if self.layout.globals[global as usize].is_none() => {
                let name = Name::from(format!("Global_{global}"));
                let operand = self.constants.global(&Global::Unit(name.clone()), unit)?;
                self.layout.globals[global as usize] = Some(operand);
                name
            }
            _ => return Err(Damage::Operand("global")),
        };
        let symbol = match self.global(global)? {
            Simple::Symbol(symbol) => &mut self.constants.symbols[symbol],
            _ => return Err(Damage::Operand("global")),
        };
        if symbol.data != StaticData::ImportedGlobal {
            return Err(Damage::Misplaced);
        }
        (symbol.data, symbol.unit) = (StaticData::Global, Some(unit));

        let functions = self.layout.functions[self.first_function..].iter_mut();
        let mut members: Vec<_> = functions
            .filter(|f| matches!(f.role, Role::Member(..)))
            .collect();
        members.sort_unstable_by_key(|function| function.start);
        let top_level = match self
            .image
            .code
            .decode(self.unit_start)
            .map(|first| first.op)
        {
            _ if members.is_empty() => self.unit_start,
            Ok(Op::Branch(target)) if target < end && self.starts[target as usize] => target,
            _ => return Err(Damage::Jump),
        };
        let mut next = top_level;
        for function in members.into_iter().rev() {
            if !(self.unit_start + 1..next).contains(&function.start)
                || !self.starts[function.start as usize]
            {
                return Err(Damage::Operand("function"));
            }
            function.end = std::mem::replace(&mut next, function.start);
        }

        let init = CodeId::new(self.layout.functions.len());
        self.layout.functions.push(Function {
            unit,
            role: Role::Initialiser,
            start: top_level,
            end,
        });
        self.layout.program.units.push(Unit { name, init });
        (self.unit_start, self.first_function) = (end, self.layout.functions.len());
        Ok(())
    }
}

fn grow<K: EntityRef, V: Clone>(table: &mut PrimaryMap<K, V>, count: u32, filler: &V) {
    for _ in 0..count {
        table.push(filler.clone());
    }
}
