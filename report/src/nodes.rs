//! Each node's name, kind, function and position.

use rayon::prelude::*;
use windrow_analysis::{Access, Input, Meaning, Refinement};
use windrow_ir::{
    Binding, Body, Callee, CodeId, Cont, Destination, EntityRef, LocationId, Prim, Program, Role,
    SecondaryMap, Simple, StaticData, Symbol, Terminator, UnitId, Var,
};
use windrow_rules::{Cofield, Field, Node};

use super::Subject;
use super::names::{Numbering, Position, spell};

/// How many loads deep a name may go before it starts afresh, so that names stay short.
const DEEPEST_NAME: usize = 8;

/// How a variable gets its value.
#[derive(Clone, Copy, Default)]
pub(super) enum Definition {
    /// The function's parameter at this index.
    Parameter(usize),
    OwnClosure,
    Binding(Binding),
    /// The result of the call that ends this continuation.
    Result(Cont),
    Caught,
    #[default]
    Join,
}

/// The variables of one function.
pub(super) struct Variables {
    definitions: SecondaryMap<Var, Definition>,
    /// Those that have more than a number.
    names: SecondaryMap<Var, Option<Box<str>>>,
    /// The block that becomes the unit's global.
    module: Option<Var>,
}

impl Variables {
    fn new(program: &Program, id: CodeId) -> Self {
        let (code, body) = (&program.codes[id], &program.codes[id].body);
        let mut definitions = SecondaryMap::with_capacity(body.vars.len());
        for (cont, data) in &body.conts {
            if data.role == Role::Handler {
                definitions[body[data.params][0]] = Definition::Caught;
            }
            if let Terminator::Call(_, Destination::Cont(target)) = data.terminator {
                for &result in &body[body.conts[target].params] {
                    definitions[result] = Definition::Result(cont);
                }
            }
        }
        for (index, &param) in body.params().iter().enumerate() {
            let is_closure = code.my_closure() == Some(param);
            definitions[param] = if is_closure {
                Definition::OwnClosure
            } else {
                Definition::Parameter(index)
            };
        }
        for binding in body.bindings() {
            definitions[binding.var] = Definition::Binding(*binding);
        }

        let module = modules(body).last();
        let (mut names, mut numbering) = (SecondaryMap::new(), Numbering::default());
        for var in body.vars.keys() {
            let mut name = match (body.var_name(var), definitions[var]) {
                (Some(name), _) => spell(name),
                _ if module == Some(var) => "%module".into(),
                (_, Definition::Parameter(index)) => format!("%param{}", index + 1),
                (_, Definition::OwnClosure) => "%self".into(),
                (
                    _,
                    Definition::Binding(Binding {
                        prim: Prim::MakeBlock(..),
                        ..
                    }),
                ) => "%block".into(),
                (
                    _,
                    Definition::Binding(Binding {
                        prim: Prim::MakeClosures(_),
                        ..
                    }),
                ) => "%closure".into(),
                _ => continue,
            };
            numbering.make_unique(&mut name);
            names[var] = Some(name.into());
        }
        Self {
            definitions,
            names,
            module,
        }
    }
}

/// The variables that become globals.
pub(super) fn modules(body: &Body) -> impl Iterator<Item = Var> {
    let inits = body
        .bindings()
        .iter()
        .filter(|binding| matches!(binding.prim, Prim::GlobalInit(_)));
    inits.filter_map(|binding| body[binding.args][0].var())
}

/// The first place where code names a piece of static data.
#[derive(Clone, Copy)]
pub(super) struct FirstUse {
    pub(super) code: CodeId,
    location: Option<LocationId>,
    /// How many others that function is the first to name before it.
    index: u32,
}

pub(super) struct Constants(pub(super) SecondaryMap<Symbol, Option<FirstUse>>);

impl Constants {
    pub(super) fn new(program: &Program) -> Self {
        let mut uses =
            SecondaryMap::<Symbol, Option<FirstUse>>::with_capacity(program.symbols.len());
        for (code, body) in program.codes.iter().map(|(id, code)| (id, &code.body)) {
            let mut index = 0;
            let bindings = body
                .bindings()
                .iter()
                .map(|binding| (binding.args, binding.location));
            for (operands, location) in bindings.chain(
                body.conts
                    .values()
                    .map(|cont| (cont.operands, cont.location)),
            ) {
                for operand in &body[operands] {
                    if let &Simple::Symbol(symbol) = operand
                        && uses[symbol].is_none()
                    {
                        uses[symbol] = Some(FirstUse {
                            code,
                            location,
                            index,
                        });
                        index += 1;
                    }
                }
            }
        }
        Self(uses)
    }
}

/// The node that a made-up one is part of, or stands for a use of.
fn base(meaning: Meaning) -> Option<Node> {
    use Meaning::*;
    match meaning {
        Cell(base, _) | Member(base, _) | Shared(base, _) => Some(base),
        NewTag(base) | Stored(base) | Array(base) | Moved(base) | Witness(base) | Widget(base) => {
            Some(base)
        }
        _ => None,
    }
}

impl Subject<'_> {
    fn variables(&self, code: CodeId) -> &Variables {
        self.variables[code].get_or_init(|| Variables::new(self.program, code))
    }

    pub(super) fn definition(&self, code: CodeId, var: Var) -> Definition {
        self.variables(code).definitions[var]
    }

    pub(super) fn is_module(&self, code: CodeId, var: Var) -> bool {
        self.variables(code).module == Some(var)
    }

    /// A variable's name within its function.
    pub(super) fn var_name(&self, code: CodeId, var: Var) -> String {
        let name = self.variables(code).names[var].as_deref();
        name.map_or_else(|| format!("%{}", var.index()), str::to_owned)
    }

    /// The binding of a node, if it is a variable that has one.
    pub(super) fn binding(&self, node: Node) -> Option<(CodeId, Binding)> {
        let Meaning::Var(code, var) = self.meaning(node) else {
            return None;
        };
        match self.definition(code, var) {
            Definition::Binding(binding) => Some((code, binding)),
            _ => None,
        }
    }

    /// What the part of the program is that a node belongs to.
    fn anchor(&self, node: Node) -> Meaning {
        let mut meaning = self.meaning(node);
        while let Some(base) = base(meaning) {
            meaning = self.meaning(base);
        }
        meaning
    }

    pub(super) fn owner(&self, node: Node) -> Option<CodeId> {
        use Meaning::*;
        match self.anchor(node) {
            Code(code) | Exception(code) | Result(code, _) => Some(code),
            Var(code, _) | Local(code, _) | Foreign(code, _) => Some(code),
            Symbol(symbol) => self.constants.0[symbol].map(|first| first.code),
            _ => None,
        }
    }

    pub(super) fn node_unit(&self, node: Node) -> Option<UnitId> {
        let declared = match self.anchor(node) {
            Meaning::Symbol(symbol) => self.program.symbols[symbol].unit,
            _ => None,
        };
        declared.or_else(|| Some(self.program.codes[self.owner(node)?].unit))
    }

    pub(super) fn function_position(&self, code: CodeId) -> Option<Position> {
        self.position(self.functions[code].location)
    }

    pub(super) fn node_location(&self, node: Node) -> Option<LocationId> {
        let node = self.original(node);
        let ending = |code: CodeId, cont: Cont| self.program.codes[code].body.conts[cont].location;
        let own = match self.anchor(node) {
            _ if self.closures.contains_key(&node) => self.functions[self.closures[&node]].location,
            Meaning::Var(code, var) => match self.definition(code, var) {
                Definition::Binding(Binding {
                    prim: Prim::MakeClosures(_),
                    location,
                    ..
                }) => {
                    let first = self.closures.get(&self.analysis.nodes().var(code, var));
                    first
                        .and_then(|&first| self.functions[first].location)
                        .or(location)
                }
                Definition::Binding(binding) => binding.location,
                Definition::Result(cont) => ending(code, cont),
                _ => None,
            },
            _ if let Some(Refinement::Arm(code, cont)) = self.refinement(node) => {
                ending(code, cont)
            }
            Meaning::Foreign(code, cont) => ending(code, cont),
            Meaning::Symbol(symbol) => self.constants.0[symbol].and_then(|first| first.location),
            _ => None,
        };
        // Top-level code is all over its file, so its start says nothing.
        own.or_else(|| {
            self.functions[self.owner(node).filter(|&code| !self.is_init(code))?].location
        })
    }

    pub(super) fn node_position(&self, node: Node) -> Option<Position> {
        self.position(self.node_location(node))
    }

    /// What comes before the colon in the names of a function's nodes.
    fn prefix(&self, code: CodeId) -> &str {
        if self.is_init(code) {
            &self.unit_of(code).name
        } else {
            &self.functions[code].name
        }
    }

    /// A node's name. Only the nodes of calls need [`Self::node_names`] to tell them apart.
    pub(super) fn node_name(&self, mut node: Node) -> String {
        let mut suffixes =
            Vec::from_iter((self.original(node) != node).then(|| "%copy".to_owned()));
        while let Some(next) = base(self.meaning(node)) {
            if suffixes.len() < DEEPEST_NAME {
                suffixes.push(self.suffix(node));
            }
            node = next;
        }
        let within = |code, name: &str| format!("{}:{name}", self.prefix(code));
        let mut name = match self.meaning(node) {
            Meaning::Code(code) => self.functions[code].name.clone(),
            Meaning::Exception(code) => within(code, "%raise"),
            Meaning::Result(code, 0) => within(code, "%result"),
            Meaning::Result(code, index) => within(code, &format!("%result{}", index + 1)),
            Meaning::Var(code, var) => within(code, &self.var_name(code, var)),
            Meaning::Local(code, local) => within(code, &format!("%{local}")),
            Meaning::Foreign(code, cont) => {
                within(code, &format!("%{}", self.foreign_name(code, cont)))
            }
            Meaning::Symbol(symbol) => match (self.symbol_name(symbol), self.constants.0[symbol]) {
                (Some(name), _) => format!("@{name}"),
                (None, Some(first)) => within(first.code, &format!("%constant{}", first.index + 1)),
                (None, None) => format!(
                    "@{}:%data",
                    self.node_unit(node)
                        .map_or("", |unit| &self.units[unit].name)
                ),
            },
            _ if let Some(Refinement::Constant(value)) = self.refinement(node) => {
                format!("%int={value}")
            }
            _ if let Some(Refinement::Sent(label)) = self.refinement(node) => {
                label.map_or("%sent".into(), |label| format!("%sent={label}"))
            }
            Meaning::Builtin(builtin) => format!("%{builtin:?}").to_lowercase(),
            _ => unreachable!("the loop above ends at a node with no base"),
        };
        name.extend(suffixes.into_iter().rev());
        name
    }

    fn suffix(&self, node: Node) -> String {
        match self.meaning(node) {
            _ if let Some(Refinement::Arm(_, cont)) = self.refinement(node) => {
                format!(":%arm{}", cont.index())
            }
            _ if let Some(Refinement::Method(_)) = self.refinement(node) => ".%method".into(),
            Meaning::Cell(owner, index) => match self.slot_name(owner, index) {
                Some(slot) => format!(".{slot}"),
                None => format!(".{index}"),
            },
            Meaning::Member(_, index) => format!(".%closure{}", index + 1),
            Meaning::Shared(_, Access::Position(position)) => format!("[{position}]"),
            Meaning::Shared(_, access) => format!("[{}]", self.field_name(access.field())),
            Meaning::NewTag(_) => ".%tag".into(),
            Meaning::Stored(_) => ".%stored".into(),
            Meaning::Array(_) => ".%array".into(),
            Meaning::Moved(_) => ".%elements".into(),
            Meaning::Witness(_) => ".%applied".into(),
            _ => ".%call".into(),
        }
    }

    /// The name of what a set of closures captures at an index.
    pub(super) fn slot_name(&self, set: Node, index: u32) -> Option<String> {
        let (
            code,
            Binding {
                prim: Prim::MakeClosures(set),
                args,
                ..
            },
        ) = self.binding(set)?
        else {
            return None;
        };
        let body = &self.program.codes[code].body;
        let own = &self.program.value_slots[body.sets[set].values[index as usize]].name;
        let captured = || body.var_name(body[args][index as usize].var()?);
        Some(own)
            .filter(|name| !name.is_empty())
            .or_else(captured)
            .map(spell)
    }

    pub(super) fn symbol_name(&self, symbol: Symbol) -> Option<String> {
        let definition = &self.program.symbols[symbol];
        match (&definition.data, definition.unit) {
            (StaticData::Exception(exception), _) => Some(exception.name().into()),
            (_, Some(unit)) if self.program.units[unit].name == definition.name => {
                Some(self.units[unit].name.clone())
            }
            _ => Some(&definition.name)
                .filter(|name| !name.is_empty())
                .map(spell),
        }
    }

    pub(super) fn callee(&self, code: CodeId, cont: Cont) -> Option<Callee> {
        match self.program.codes[code].body.conts[cont].terminator {
            Terminator::Call(callee, _) => Some(callee),
            _ => None,
        }
    }

    pub(super) fn foreign_name(&self, code: CodeId, cont: Cont) -> String {
        match self.callee(code, cont) {
            Some(Callee::C(function)) => spell(&self.program.externs[function].name),
            Some(Callee::Effect(effect)) => format!("{effect:?}").to_lowercase(),
            _ => "method".into(),
        }
    }

    /// A different name for every node.
    pub(super) fn node_names(&self) -> Vec<String> {
        let count = self.analysis.solution().node_count() as u32;
        let mut names: Vec<_> = (0..count)
            .into_par_iter()
            .map(|index| self.node_name(Node::new(index)))
            .collect();
        let mut numbering = Numbering::default();
        names
            .iter_mut()
            .for_each(|name| numbering.make_unique(name));
        names
    }

    pub(super) fn node_kind(&self, node: Node) -> &'static str {
        match self.meaning(node) {
            _ if self.closures.contains_key(&self.original(node)) => "closure",
            _ if let Some(Refinement::Arm(..)) = self.refinement(node) => "arm",
            Meaning::Builtin(_) => "builtin",
            Meaning::Symbol(symbol) => match self.program.symbols[symbol].data {
                StaticData::Global | StaticData::ImportedGlobal => "global",
                _ => "constant",
            },
            Meaning::Code(_) => "function",
            Meaning::Exception(_) => "exception",
            Meaning::Result(..) => "result",
            Meaning::Var(code, var) => match self.definition(code, var) {
                Definition::Parameter(_) => "parameter",
                Definition::Binding(Binding {
                    prim: Prim::MakeBlock(..),
                    ..
                }) => "block",
                _ => "variable",
            },
            Meaning::Local(..) => "variable",
            Meaning::Cell(owner, _) => match self.binding(owner) {
                Some((
                    _,
                    Binding {
                        prim: Prim::MakeClosures(_),
                        ..
                    },
                )) => "slot",
                _ => "field",
            },
            Meaning::Member(..) => "closure",
            Meaning::Foreign(..) => "external",
            Meaning::Array(_) => "array",
            Meaning::Stored(_) => "store",
            _ => "internal",
        }
    }

    pub(super) fn field_name(&self, field: Field) -> String {
        let slot = |kind, name: &windrow_ir::Name, index| match name.is_empty() {
            true => format!("{kind}{index}"),
            false => format!("{kind}{index}:{}", spell(name)),
        };
        match Access::of(field) {
            Access::Position(position) => format!("field{position}"),
            Access::Variant { tag, position } => format!("field{position}:tag{tag}"),
            Access::Value(id) => slot("slot", &self.program.value_slots[id].name, id.index()),
            Access::Function(id) => slot("sibling", &self.program.function_slots[id], id.index()),
            Access::Result(index) => format!("result{}", index + 1),
            Access::KnownArity => "known_arity".into(),
            Access::Identity if field != Access::Identity.field() => {
                format!("identity{}", field.index())
            }
            plain => format!("{plain:?}").to_lowercase(),
        }
    }
}

pub(super) fn cofield_name(cofield: Cofield) -> String {
    match Input::of(cofield) {
        Input::Position(position) => format!("set_field{position}"),
        Input::Tag => "set_tag".into(),
        Input::Element => "set_element".into(),
        Input::Argument(index) => format!("argument{}", index + 1),
    }
}
