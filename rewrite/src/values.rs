//! The values that top-level code computes once, and the globals and slots that always hold them.

use windrow_ir::{
    Body, ClosureSet, CodeId, FunctionSlot, Kind, Mutability, Prim, Program, SecondaryMap, Simple,
    StaticData, Symbol, ValueSlot, tag,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ObjectId(u32);

/// What a variable, slot or global is whenever it is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Known {
    #[default]
    Nothing,
    Constant(Simple),
    Object(ObjectId),
}

/// What is known of the insides of a value that is computed once.
#[derive(Debug)]
pub(crate) enum Object {
    Opaque,
    Block(Mutability, Vec<Known>),
    Closure(Option<CodeId>),
}

#[derive(Default)]
pub(crate) struct Values {
    objects: Vec<Object>,
    pub(crate) globals: SecondaryMap<Symbol, Known>,
    pub(crate) value_slots: SecondaryMap<ValueSlot, Known>,
    pub(crate) function_slots: SecondaryMap<FunctionSlot, Known>,
}

impl Values {
    pub(crate) fn add(&mut self, object: Object) -> ObjectId {
        self.objects.push(object);
        ObjectId(self.objects.len() as u32 - 1)
    }

    /// Records a new block.
    pub(crate) fn block(
        &mut self,
        block_tag: u8,
        mutability: Mutability,
        fields: &[Known],
    ) -> ObjectId {
        self.add(match block_tag < tag::FORCING {
            true => Object::Block(mutability, fields.to_vec()),
            false => Object::Opaque,
        })
    }

    /// The code of a known closure.
    pub(crate) fn code(&self, program: &Program, closure: Known) -> Option<CodeId> {
        match closure {
            Known::Object(id) if let Object::Closure(code) = self.objects[id.0 as usize] => code,
            Known::Constant(Simple::Symbol(symbol))
                if let StaticData::Closure(code) = program.symbols[symbol].data =>
            {
                code
            }
            _ => None,
        }
    }

    /// What a load or projection gives, from `base` if it has one.
    pub(crate) fn load(&self, program: &Program, prim: Prim, base: Known) -> Known {
        match (prim, base) {
            (Prim::GlobalLoad(global), _) => self.globals[global],
            (Prim::ProjectValue(_, slot), _) => self.value_slots[slot],
            (Prim::ProjectFunction(_, slot), _) => self.function_slots[slot],
            (Prim::BlockLoad(at, field, load), Known::Object(id))
                if field.kind() == Kind::Value =>
            {
                match &self.objects[id.0 as usize] {
                    Object::Block(block, fields) if is_stable(*block, load) => {
                        fields.get(at as usize).copied().unwrap_or_default()
                    }
                    _ => Known::Nothing,
                }
            }
            (_, Known::Constant(Simple::Symbol(symbol))) => {
                static_load(&program.symbols[symbol].data, prim)
                    .map_or(Known::Nothing, Known::Constant)
            }
            _ => Known::Nothing,
        }
    }
}

/// Whether a load gives the field's first value.
pub(crate) fn is_stable(block: Mutability, load: Mutability) -> bool {
    block == Mutability::Immutable || load == Mutability::Immutable
}

/// The kind of the fields under this tag, unless the runtime may change them or the tag.
pub(crate) fn plain_fields(block_tag: u8) -> Option<Kind> {
    match block_tag {
        tag::DOUBLE_ARRAY => Some(Kind::FLOAT),
        _ => (block_tag < tag::FORCING).then_some(Kind::Value),
    }
}

/// What a load from static data always gives.
pub(crate) fn static_load(data: &StaticData, prim: Prim) -> Option<Simple> {
    match (data, prim) {
        (StaticData::Block(block_tag, block, fields), Prim::BlockLoad(at, field, load))
            if is_stable(*block, load) && plain_fields(*block_tag) == Some(field.kind()) =>
        {
            fields.get(at as usize).copied()
        }
        _ => None,
    }
}

/// How many sets of closures, static ones included, have each slot and each code.
#[derive(Default)]
pub(crate) struct SetCounts {
    pub(crate) codes: SecondaryMap<CodeId, u32>,
    pub(crate) function_slots: SecondaryMap<FunctionSlot, u32>,
    pub(crate) value_slots: SecondaryMap<ValueSlot, u32>,
}

impl SetCounts {
    pub(crate) fn new(program: &Program) -> Self {
        let mut counts = Self::default();
        for set in program
            .codes
            .values()
            .flat_map(|code| code.body.sets.values())
        {
            set.values
                .iter()
                .for_each(|&slot| counts.value_slots[slot] += 1);
            for function in &set.functions {
                counts.function_slots[function.slot] += 1;
                function
                    .code
                    .iter()
                    .for_each(|&code| counts.codes[code] += 1);
            }
        }
        for definition in program.symbols.values() {
            if let StaticData::Closure(Some(code)) = definition.data {
                counts.codes[code] += 1;
            }
        }
        // Other units may build these too.
        for slot in program.shared_slots() {
            match slot {
                windrow_ir::SlotId::Function(slot) => counts.function_slots[slot] += 1,
                windrow_ir::SlotId::Value(slot) => counts.value_slots[slot] += 1,
            }
        }
        counts
    }

    /// Whether no other set has any of this one's slots.
    pub(crate) fn owns_slots(&self, set: &ClosureSet) -> bool {
        set.values.iter().all(|&slot| self.value_slots[slot] <= 1)
            && (set.functions.iter()).all(|function| self.function_slots[function.slot] <= 1)
    }
}

/// Whether a body gives a global its value, which only one place may do.
pub(crate) fn initialises_global(body: &Body) -> bool {
    (body.bindings().iter()).any(|binding| matches!(binding.prim, Prim::GlobalInit(_)))
}
