//! Nodes as noun phrases.

use windrow_analysis::{Access, Builtin, Meaning, Refinement};
use windrow_ir::{Binding, Callee, CodeId, Cont, Prim, Simple, StaticData, Symbol, Var, tag};
use windrow_rules::Node;

use super::Subject;
use super::names::spell;
use super::nodes::Definition;

/// How many nodes one phrase may mention.
const DEPTH: usize = 3;

impl Subject<'_> {
    pub(super) fn function_words(&self, code: CodeId) -> String {
        match self.is_init(code) {
            true => format!("the top level of `{}`", self.unit_of(code).name),
            false => format!("`{}`", self.functions[code].name),
        }
    }

    pub(super) fn words(&self, node: Node) -> String {
        self.phrase(node, DEPTH)
    }

    /// Whether a person who reads the source would recognise the node.
    pub(super) fn is_notable(&self, node: Node) -> bool {
        match self.meaning(node) {
            Meaning::Var(code, var) => match self.definition(code, var) {
                Definition::Parameter(_) | Definition::Caught => true,
                Definition::Binding(Binding {
                    prim: Prim::MakeBlock(..) | Prim::MakeClosures(_),
                    ..
                }) => true,
                Definition::Binding(Binding {
                    prim: Prim::ProjectValue(..),
                    ..
                })
                | Definition::OwnClosure => false,
                _ => self.program.codes[code].body.var_name(var).is_some(),
            },
            Meaning::Symbol(symbol) => self.program.symbols[symbol].data != StaticData::Global,
            Meaning::Cell(..) | Meaning::Member(..) | Meaning::Array(_) | Meaning::Stored(_) => {
                true
            }
            Meaning::Result(..) | Meaning::Exception(_) => true,
            Meaning::Builtin(builtin) => builtin == Builtin::Inspected,
            _ => false,
        }
    }

    fn phrase(&self, node: Node, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return "a value".into();
        };
        let (node, of) = (self.original(node), |base| self.phrase(base, depth));
        match self.refinement(node) {
            Some(Refinement::Arm(code, _)) => return self.function_words(code),
            Some(Refinement::Constant(value)) => return format!("the integer {value}"),
            Some(Refinement::Method(closure)) if let Some(&code) = self.closures.get(&closure) => {
                return format!("the method {}", self.function_words(code));
            }
            Some(Refinement::Sent(Some(_))) => return "a method of that name".into(),
            Some(Refinement::Sent(None)) => return "any method".into(),
            _ => {}
        }
        match self.meaning(node) {
            _ if self.closures.contains_key(&node) => format!(
                "the closure of {}",
                self.function_words(self.closures[&node])
            ),
            Meaning::Builtin(builtin) => builtin_words(builtin).into(),
            Meaning::Symbol(symbol) => self.symbol_words(symbol, node),
            Meaning::Code(code) => self.function_words(code),
            Meaning::Exception(code) => format!("what {} raises", self.function_words(code)),
            Meaning::Result(code, _) => format!("the result of {}", self.function_words(code)),
            Meaning::Var(code, var) => self.var_words(code, var, depth),
            Meaning::Local(code, _) => {
                format!("a mutable variable of {}", self.function_words(code))
            }
            Meaning::Cell(owner, index) => {
                match (self.node_kind(node), self.cell_content(owner, index)) {
                    ("slot", Some(name)) => format!("`{name}` in {}", of(owner)),
                    ("slot", None) => format!("captured value {index} of {}", of(owner)),
                    _ if self.node_kind(owner) == "array" => format!("an element of {}", of(owner)),
                    (_, Some(name)) => format!("field {index} (`{name}`) of {}", of(owner)),
                    (_, None) => format!("field {index} of {}", of(owner)),
                }
            }
            Meaning::Stored(_) => format!("a value stored{}", self.whereabouts(node, " by")),
            Meaning::Foreign(code, cont) => self.foreign_words(code, cont),
            Meaning::Array(site) => format!("the array made by {}", of(site)),
            Meaning::Moved(site) => format!("an element copied by {}", of(site)),
            Meaning::Witness(closure) => format!("an application of {}", of(closure)),
            Meaning::NewTag(block) | Meaning::Shared(block, Access::Retagged) => {
                format!("the tag of {}", of(block))
            }
            Meaning::Shared(base, access) if let Some(position) = access.position() => {
                format!("field {position} of {}", of(base))
            }
            Meaning::Widget(callee) => format!("a value in a call of {}", of(callee)),
            Meaning::Shared(base, _) | Meaning::Member(base, _) => {
                format!("a part of {}", of(base))
            }
        }
    }

    fn whereabouts(&self, node: Node, preposition: &str) -> String {
        let owner = self.owner(node).map(|code| self.function_words(code));
        owner.map_or(String::new(), |owner| format!("{preposition} {owner}"))
    }

    /// The name of the variable that a field or a slot starts with.
    pub(super) fn cell_content(&self, owner: Node, index: u32) -> Option<String> {
        self.slot_name(owner, index).or_else(|| {
            let (code, binding) = self.binding(owner)?;
            let body = &self.program.codes[code].body;
            body.var_name(body[binding.args].get(index as usize)?.var()?)
                .map(spell)
        })
    }

    fn symbol_words(&self, symbol: Symbol, node: Node) -> String {
        let what = match self.program.symbols[symbol].data {
            StaticData::Global | StaticData::ImportedGlobal
                if self
                    .symbol_name(symbol)
                    .is_some_and(|name| is_capitalised(&name)) =>
            {
                "module"
            }
            StaticData::Global | StaticData::ImportedGlobal => "global",
            StaticData::Exception(_) => "exception",
            StaticData::String(_) => "string",
            _ => "constant",
        };
        match self.symbol_name(symbol) {
            Some(name) => format!("the {what} `{name}`"),
            None => format!("a {what}{}", self.whereabouts(node, " in")),
        }
    }

    fn var_words(&self, code: CodeId, var: Var, depth: usize) -> String {
        let (body, function) = (&self.program.codes[code].body, self.function_words(code));
        let node = self.analysis.nodes().var(code, var);
        let name = body.var_name(var).map(spell);
        let prim = self.binding(node).map(|(_, binding)| binding.prim);
        match (self.definition(code, var), name, prim) {
            _ if self.is_module(code, var) => format!("the module `{}`", self.unit_of(code).name),
            (Definition::Parameter(_), Some(name), _) if name != "param" => {
                format!("parameter `{name}` of {function}")
            }
            (Definition::Parameter(index), ..) => format!("parameter {} of {function}", index + 1),
            (Definition::OwnClosure, ..) => format!("the closure of {function}"),
            (Definition::Caught, ..) => format!("the exception caught in {function}"),
            (_, Some(name), Some(Prim::MakeBlock(0, _))) if is_capitalised(&name) => {
                format!("the module `{name}` in {function}")
            }
            (_, Some(name), Some(Prim::MakeBlock(block_tag, _))) => {
                format!("the {} `{name}` in {function}", block_words(block_tag))
            }
            (_, None, Some(Prim::MakeBlock(block_tag, _))) => {
                format!("a {} built in {function}", block_words(block_tag))
            }
            (_, Some(name), _) => format!("`{name}` in {function}"),
            (_, None, Some(Prim::GlobalLoad(global))) => self.symbol_words(global, node),
            (_, None, Some(Prim::ProjectValue(_, slot)))
                if !self.program.value_slots[slot].name.is_empty() =>
            {
                format!(
                    "`{}` in {function}",
                    spell(&self.program.value_slots[slot].name)
                )
            }
            (definition, ..) => match (self.analysis.sources(node), definition) {
                (Some(&[only]), _) if only != node && depth > 0 && self.is_notable(only) => {
                    self.phrase(only, depth)
                }
                (_, Definition::Result(_)) => format!("the result of a call in {function}"),
                (
                    _,
                    Definition::Binding(Binding {
                        prim: Prim::BlockLoad(position, ..),
                        args,
                        ..
                    }),
                ) if depth > 0 => {
                    format!(
                        "field {position} of {}",
                        self.operand_words(code, body[args][0], depth)
                    )
                }
                _ => format!("a value in {function}"),
            },
        }
    }

    fn operand_words(&self, code: CodeId, operand: Simple, depth: usize) -> String {
        self.phrase(self.analysis.nodes().operand(code, operand), depth)
    }

    fn foreign_words(&self, code: CodeId, cont: Cont) -> String {
        let name = self.foreign_name(code, cont);
        match self.callee(code, cont) {
            Some(Callee::C(_)) => format!("the C function `{name}`"),
            Some(Callee::Effect(_)) => format!("the effect operation `{name}`"),
            _ => "a method".into(),
        }
    }
}

fn is_capitalised(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

fn block_words(block_tag: u8) -> &'static str {
    match block_tag {
        tag::LAZY | tag::FORWARD | tag::FORCING => "lazy value",
        tag::OBJECT => "new exception or object",
        tag::DOUBLE_ARRAY => "block of floats",
        _ => "block",
    }
}

fn builtin_words(builtin: Builtin) -> &'static str {
    match builtin {
        Builtin::Poison => "a value that is never inspected",
        Builtin::Int => "an integer",
        Builtin::Float => "a float",
        Builtin::Int32 => "an int32",
        Builtin::Int64 => "an int64",
        Builtin::Nativeint => "a nativeint",
        Builtin::String => "a string",
        Builtin::Copy => "a copy made by C",
        Builtin::Outside => "a value held by C code",
        Builtin::Inspected => "what polymorphic comparison and hashing read",
        Builtin::RawData => "the contents of a string or a boxed number",
        Builtin::Watcher => "a finaliser, weak pointer or stub, which shows when a value dies",
    }
}
