//! Dead functions, unread fields, unused parameters and unused closure slots.

use std::fmt::Write;

use rayon::prelude::*;
use serde::Serialize;
use windrow_analysis::Meaning;
use windrow_ir::{CodeId, EntitySet, Prim, Simple, StaticData, Symbol};
use windrow_rules::Node;

use super::Subject;
use super::lookup::Selection;
use super::names::Position;
use super::nodes::modules;
use super::text::{BOLD, DIM, YELLOW, count, styled};
use super::unused::FieldNames;

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
#[non_exhaustive]
pub enum Kind {
    /// A function that can never run.
    Function,
    /// A field that nothing needs, of the blocks built in one place.
    Field,
    /// A parameter that nothing needs.
    Parameter,
    /// A captured value that nothing needs.
    Slot,
}

impl Kind {
    /// What each is called in a list.
    #[doc(hidden)]
    pub const WORDS: [&str; 4] = [
        "dead-function",
        "unread-field",
        "unused-parameter",
        "unused-slot",
    ];

    pub(super) fn word(self) -> &'static str {
        Self::WORDS[self as usize]
    }
}

impl From<Kind> for &str {
    fn from(kind: Kind) -> Self {
        kind.word()
    }
}

/// Something that would be a finding if it were dead.
#[derive(Clone, Copy)]
pub(super) struct Item {
    pub(super) kind: Kind,
    pub(super) code: CodeId,
    pub(super) node: Node,
    pub(super) is_live: bool,
}

/// Something in the program that could go.
pub type Finding = Remark<Kind>;

impl Finding {
    /// What it is.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its name, which [`Subject::find`] takes.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The unit that it is in.
    pub fn unit(&self) -> &str {
        &self.unit
    }

    /// Where it is, if the program has positions.
    pub fn position(&self) -> Option<&Position> {
        self.position.as_ref()
    }
}

/// A line of a list, about one node.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Remark<K> {
    // The order of these fields is the order of a list.
    pub(super) unit: String,
    #[serde(flatten)]
    pub(super) position: Option<Position>,
    pub(super) kind: K,
    pub(super) name: String,
    pub(super) function: String,
    /// What its author calls it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) source_name: Option<String>,
    pub(super) detail: String,
}

impl Subject<'_> {
    /// The items of the chosen units. Only live code has fields, parameters and slots.
    pub(super) fn items(&self, selection: &Selection) -> Vec<Item> {
        let codes: Vec<_> = self
            .program
            .codes
            .keys()
            .filter(|&code| selection.contains(self.program.codes[code].unit))
            .collect();
        let mut items: Vec<_> = codes
            .into_par_iter()
            .flat_map_iter(|code| self.function_items(code))
            .collect();
        for (symbol, first) in self.constants.0.iter() {
            let Some(code) = first.map(|first| first.code) else {
                continue;
            };
            let block = self.analysis.nodes().symbol(symbol);
            if self.analysis.is_used(block) && selection.contains(self.program.codes[code].unit) {
                let cells = (0..self.constant_fields(symbol) as u32)
                    .filter_map(|index| self.analysis.cell(block, index));
                items.extend(cells.map(|cell| self.item(Kind::Field, code, cell)));
            }
        }
        items
    }

    fn item(&self, kind: Kind, code: CodeId, node: Node) -> Item {
        let is_live = if kind == Kind::Function {
            self.analysis.is_live(code)
        } else {
            self.analysis.is_used(node)
        };
        Item {
            kind,
            code,
            node,
            is_live,
        }
    }

    /// A format string is a pair of its parts and its text, which its author cannot trim.
    fn constant_fields(&self, symbol: Symbol) -> usize {
        let data = |operand| match operand {
            Simple::Symbol(symbol) => Some(&self.program.symbols[symbol].data),
            _ => None,
        };
        match data(symbol.into()) {
            Some(StaticData::Block(tag, _, fields)) => match (tag, &fields[..]) {
                (0, &[parts, text])
                    if matches!(data(text), Some(StaticData::String(text)) if
                        matches!(data(parts), Some(StaticData::Block(..))) || (text.is_empty() && parts == Simple::UNIT)) =>
                {
                    0
                }
                _ => fields.len(),
            },
            _ => 0,
        }
    }

    fn function_items(&self, id: CodeId) -> Vec<Item> {
        let (code, nodes) = (&self.program.codes[id], self.analysis.nodes());
        let mut items = Vec::new();
        if !self.is_init(id) {
            items.push(self.item(Kind::Function, id, self.code_node(id)));
        }
        if !self.analysis.is_live(id) {
            return items;
        }
        items.extend(
            code.arguments()
                .iter()
                .map(|&param| self.item(Kind::Parameter, id, nodes.var(id, param))),
        );

        // A module's members are not fields to its author.
        let mut exported = EntitySet::new();
        modules(&code.body).for_each(|var| _ = exported.insert(var));
        let reached =
            (code.body.conts.iter()).filter(|&(cont, _)| self.analysis.can_reach(id, cont));
        for binding in reached.flat_map(|(_, cont)| &code.body[cont.bindings]) {
            let (node, operands) = (nodes.var(id, binding.var), &code.body[binding.args]);
            match binding.prim {
                Prim::MakeBlock(..) if !exported.contains(binding.var) => {
                    let cells = (0..operands.len() as u32)
                        .filter_map(|position| self.analysis.cell(node, position));
                    let cells = cells.filter(|&cell| !self.holds_functions(cell));
                    items.extend(cells.map(|cell| self.item(Kind::Field, id, cell)));
                }
                Prim::MakeClosures(set) => {
                    let functions = &code.body.sets[set].functions;
                    if functions
                        .iter()
                        .filter_map(|function| function.code)
                        .any(|code| self.analysis.is_live(code))
                    {
                        let slots = (0..operands.len())
                            .map(|index| self.analysis.set_part(node, functions.len() + index));
                        let slots = slots.filter(|&slot| !self.holds_functions(slot));
                        items.extend(slots.map(|slot| self.item(Kind::Slot, id, slot)));
                    }
                }
                _ => {}
            }
        }
        items
    }

    /// Such a field is most often a module's member, and such a slot is how one function names
    /// another, which a direct call does without. A function that nothing needs is an item anyway.
    fn holds_functions(&self, node: Node) -> bool {
        let is_function = |source| {
            self.closures.contains_key(source)
                || matches!(self.meaning(*source), Meaning::Witness(_))
        };
        self.analysis
            .sources(node)
            .is_some_and(|sources| !sources.is_empty() && sources.iter().all(is_function))
    }

    /// What a name alone does not say about a field, a parameter or a slot.
    fn detail(&self, node: Node) -> String {
        let content = match self.analysis.sources(node) {
            Some(&[only]) => self.words(only),
            _ => String::new(),
        };
        let name = match self.meaning(node) {
            Meaning::Cell(owner, index) if self.node_kind(node) == "field" => {
                self.cell_content(owner, index)
            }
            _ => None,
        };
        match (name, &*content) {
            (Some(name), _) => format!("holds `{name}`"),
            (None, "") => content,
            (None, _) => format!("holds {content}"),
        }
    }

    /// Whether the source has no such function, or says that it ignores the parameter: `()`, `_` or `_name`.
    fn is_beyond_fixing(&self, item: &Item, bare_units: &[&str]) -> bool {
        if self.functions[item.code].is_nameless() {
            return !bare_units.contains(&&*self.unit_of(item.code).name);
        }
        let Meaning::Var(code, var) = self.meaning(item.node) else {
            return false;
        };
        let code = &self.program.codes[code];
        match code.body.var_name(var).map(|name| name.as_bytes()) {
            Some(name) => {
                name == b"param"
                    || name == b"*"
                    || name.starts_with(b"_")
                    || name.starts_with(b"self-")
            }
            None => !code.name.is_empty(),
        }
    }

    /// The findings in the chosen units, by unit and position.
    pub fn findings(&self, selection: &Selection) -> Vec<Finding> {
        self.named_findings(selection, &FieldNames::default())
    }

    #[doc(hidden)]
    pub fn named_findings(&self, selection: &Selection, fields: &FieldNames) -> Vec<Finding> {
        let bare_units = self.units_without_source();
        let dead = self
            .items(selection)
            .into_par_iter()
            .filter(|item| !item.is_live && !self.is_beyond_fixing(item, &bare_units));
        let mut findings: Vec<_> = dead.map(|item| self.finding(item, fields)).collect();
        findings.par_sort_unstable();
        findings
    }

    fn finding(
        &self,
        Item {
            kind, code, node, ..
        }: Item,
        fields: &FieldNames,
    ) -> Finding {
        let function = &self.functions[code];
        let detail = match function
            .creator
            .filter(|&creator| !self.analysis.is_live(creator))
        {
            _ if kind != Kind::Function => self.detail(node),
            Some(creator) => format!(
                "{}, inside dead {}",
                count(function.size, "operation"),
                self.function_words(creator)
            ),
            None => count(function.size, "operation"),
        };
        let source_name = match kind {
            Kind::Function => Some(function.stem().into()).filter(|_| !function.is_nameless()),
            Kind::Field => fields.name(self, node),
            Kind::Parameter | Kind::Slot => None,
        };
        let detail = match &source_name {
            Some(name) if kind == Kind::Field && detail.is_empty() => name.clone(),
            Some(name) if kind == Kind::Field => format!("{name}, {detail}"),
            _ => detail,
        };
        let remark = self.remark(kind, code, node, detail);
        let is_written = kind == Kind::Parameter && !remark.name.contains('%');
        Remark {
            source_name: source_name.or_else(|| is_written.then(|| remark.name.clone())),
            ..remark
        }
    }

    pub(super) fn remark<K>(&self, kind: K, code: CodeId, node: Node, detail: String) -> Remark<K> {
        Remark {
            unit: self.unit_of(code).name.clone(),
            position: self.node_position(node),
            kind,
            name: self.node_name(node),
            function: self.functions[code].name.clone(),
            source_name: None,
            detail,
        }
    }
}

/// One line each, in the form that editors can jump from.
pub fn list<K: Copy + Into<&'static str>>(remarks: &[Remark<K>]) -> String {
    let mut text = String::new();
    for Remark {
        unit,
        position,
        kind,
        name,
        detail,
        ..
    } in remarks
    {
        let kind: &str = (*kind).into();
        let place = position
            .as_ref()
            .map_or_else(|| unit.clone(), Position::to_string);
        let detail = if detail.is_empty() {
            String::new()
        } else {
            styled(DIM, format_args!(" ({detail})"))
        };
        let _ = writeln!(
            text,
            "{place}: {} {}{detail}",
            styled(YELLOW, kind),
            styled(BOLD, name)
        );
    }

    text
}
