//! Visits a typed tree in the order of its source, without recursion.

use hashbrown::{HashMap, HashSet};
use windrow_ir::{EntityRef, Name};
use windrow_runtime::Release;

use super::Warnings;
use super::outline::*;
use crate::Damage;
use crate::heap::{Heap, Value};

pub(super) type Step<T = ()> = Result<T, Damage>;
pub(super) type Visit<'a> = fn(&mut Walk<'a>, Value, Context) -> Step;

/// What the parts around a node say about it.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub(super) owner: ItemId,
    pub(super) side: Side,
    pub(super) silenced: Warnings,
    pub(super) is_required: bool,
    pub(super) place: Place,
}

/// Where a node stands, for the few kinds of node to which that matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Any,
    /// An expression.
    Argument(CallId, usize),
    /// A module expression.
    Bound,
    Applied,
    /// A pattern.
    Arm,
    TopLevel,
    /// A type.
    Exposed,
}

impl Context {
    pub(super) fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    pub(super) fn inside(self, owner: ItemId) -> Self {
        Self { owner, ..self }.at(Place::Any)
    }
}

pub(super) struct Walk<'a> {
    pub(super) heap: &'a Heap<'a>,
    pub(super) release: Release,
    pub(super) out: Outline,
    /// By the stamp of the identifier that names each.
    items: HashMap<i64, ItemId>,
    /// The local variables that hold something newly made.
    pub(super) fresh: HashSet<i64>,
    paths: HashSet<(ItemId, Path, Reach)>,
    names: HashMap<&'a [u8], Name>,
    pending: Vec<(Visit<'a>, Value, Context)>,
    /// A forged tree may be cyclic.
    fuel: usize,
}

impl<'a> Walk<'a> {
    pub(super) fn new(heap: &'a Heap<'a>, release: Release) -> Self {
        Self {
            heap,
            release,
            out: Outline::default(),
            items: HashMap::new(),
            fresh: HashSet::new(),
            paths: HashSet::new(),
            names: HashMap::new(),
            pending: Vec::new(),
            fuel: 1000 + 50 * heap.len(),
        }
    }

    pub(super) fn run(
        mut self,
        unit: &Name,
        source: &Name,
        is_interface: bool,
        root: Value,
        requirements: Value,
    ) -> Step<Outline> {
        let (side, visit): (_, Visit) = match is_interface {
            true => (Side::Export, Self::signature),
            false => (Side::Definition, Self::structure),
        };
        let context = Context {
            owner: ItemId::new(0),
            side,
            silenced: Warnings::NONE,
            is_required: false,
            place: Place::Any,
        };
        self.out = Outline::empty(unit, source);
        self.out.items[context.owner].side = side;
        self.later(visit, root, context);
        while let Some((visit, node, context)) = self.pending.pop() {
            let first = self.pending.len();
            self.burn(1)?;
            visit(&mut self, node, context)?;
            self.pending[first..].reverse();
        }
        for pair in self.list(requirements)? {
            let requirement = self.requirement(pair)?;
            self.out.requirements.extend(requirement);
        }
        Ok(self.out)
    }

    pub(super) fn burn(&mut self, steps: usize) -> Step {
        self.fuel = self.fuel.checked_sub(steps).ok_or(Damage::Shape)?;
        Ok(())
    }

    pub(super) fn later(&mut self, visit: Visit<'a>, node: Value, context: Context) {
        self.pending.push((visit, node, context));
    }

    pub(super) fn each(&mut self, visit: Visit<'a>, list: Value, context: Context) -> Step {
        self.list(list)?
            .into_iter()
            .for_each(|node| self.later(visit, node, context));
        Ok(())
    }

    pub(super) fn if_some(&mut self, visit: Visit<'a>, option: Value, context: Context) {
        self.some(option)
            .into_iter()
            .for_each(|node| self.later(visit, node, context));
    }

    /// The parts of a tuple, which have labels in later releases.
    pub(super) fn each_part(&mut self, visit: Visit<'a>, list: Value, context: Context) -> Step {
        for part in self.list(list)? {
            match *self.heap.block(part)?.1 {
                [_, node] => self.later(visit, node, context),
                _ => self.later(visit, part, context),
            }
        }
        Ok(())
    }

    pub(super) fn list(&mut self, list: Value) -> Step<Vec<Value>> {
        let all = self.heap.list(list)?;
        self.burn(all.len())?;
        Ok(all)
    }

    pub(super) fn some(&self, option: Value) -> Option<Value> {
        self.variant(option)
            .filter(|it| it.0 == 0)?
            .1
            .first()
            .copied()
    }

    /// A constructor's tag and arguments, unless it has none.
    pub(super) fn variant(&self, node: Value) -> Option<(u8, &'a [Value])> {
        self.heap.block(node).ok()
    }

    /// The last fields of a record, which later releases have added to in the middle.
    pub(super) fn last<const N: usize>(&self, node: Value) -> Step<[Value; N]> {
        self.heap
            .block(node)?
            .1
            .last_chunk()
            .copied()
            .ok_or(Damage::Shape)
    }

    pub(super) fn name(&mut self, string: Value) -> Step<Name> {
        self.heap.shared_name(string, &mut self.names)
    }

    pub(super) fn span(&mut self, location: Value) -> Step<Span> {
        let [start, end] = self.heap.fields(location)?;
        let point = |position| -> Step<Point> {
            let [_, line, line_start, offset] = self.heap.fields(position)?;
            Ok(Point {
                line: line.as_int()?.max(1) as u32,
                column: (offset.as_int()? - line_start.as_int()?).max(0) as u32,
            })
        };
        let [file] = self.heap.fields(start)?;
        Ok(Span {
            start: point(start)?,
            end: point(end)?,
            file: self.name(file)?,
        })
    }

    /// A name with its place. That of a module is optional.
    pub(super) fn located(&mut self, node: Value) -> Step<(Name, Span)> {
        let [text, location] = self.heap.fields(node)?;
        let name = match text.as_int() {
            Ok(_) => Name::default(),
            Err(_) => self.name(self.some(text).unwrap_or(text))?,
        };
        Ok((name, self.span(location)?))
    }

    pub(super) fn item(
        &mut self,
        kind: Kind,
        (name, name_span): (Name, Span),
        span: Span,
        context: Context,
    ) -> ItemId {
        self.out.items.push(Item {
            kind,
            name,
            parent: Some(context.owner),
            span,
            name_span,
            side: context.side,
            silenced: context.silenced,
            is_required: context.is_required,
        })
    }

    pub(super) fn nameless(&mut self, kind: Kind, span: Span, context: Context) -> Context {
        context.inside(self.item(kind, (Name::default(), span.clone()), span, context))
    }

    pub(super) fn note(&mut self, what: What, span: &Span, context: Context) {
        let (owner, span) = (context.owner, span.clone());
        self.out.uses.push(Use { owner, span, what });
    }

    /// What tells an identifier of this file from all others.
    pub(super) fn stamp(&self, identifier: Value) -> Option<i64> {
        match self.variant(identifier)? {
            (0 | 1, &[_, stamp, ..]) => stamp.as_int().ok(),
            _ => None,
        }
    }

    pub(super) fn bind(&mut self, identifier: Value, item: ItemId) {
        self.items
            .extend(self.stamp(identifier).map(|stamp| (stamp, item)));
    }

    pub(super) fn bound(&self, identifier: Value) -> Option<ItemId> {
        self.items.get(&self.stamp(identifier)?).copied()
    }

    /// The identifier, if a path is no more than that.
    pub(super) fn identifier(&self, path: Value) -> Option<Value> {
        self.some(path)
    }

    pub(super) fn mention(&mut self, mut path: Value, reach: Reach, context: Context) -> Step {
        const GLOBAL: u8 = 2;
        let mut rest = Vec::new();
        let identifier = loop {
            self.burn(1)?;
            path = match self.heap.block(path)? {
                (0, &[identifier]) => break identifier,
                (1, &[prefix, name]) => {
                    rest.push(self.name(name)?);
                    prefix
                }
                (2, &[applied, argument]) => {
                    self.later(
                        |walk, path, context| walk.mention(path, Reach::Whole, context),
                        argument,
                        context,
                    );
                    applied
                }
                (3, &[inner, _]) => inner,
                _ => return Err(Damage::Shape),
            };
        };
        rest.reverse();
        let head = match (self.heap.block(identifier)?, self.bound(identifier)) {
            ((GLOBAL, &[name]), _) => Head::Unit(self.name(name)?),
            (_, Some(item)) => Head::Item(item),
            _ => return Ok(()),
        };
        let path = Path { head, rest };
        if self.paths.insert((context.owner, path.clone(), reach)) {
            let span = self.out.items[context.owner].span.clone();
            self.note(What::Path(path, reach), &span, context);
        }
        Ok(())
    }

    /// Gives an item the keys of the typer's description of a value.
    pub(super) fn describe(&mut self, item: ItemId, description: Value) -> Step {
        let [_, _, location, _, number] = self.heap.fields(description)?;
        let keys = [Some(Key::Place(self.span(location)?)), self.number(number)?];
        self.out
            .keys
            .extend(keys.into_iter().flatten().map(|key| (key, item)));
        Ok(())
    }

    fn number(&mut self, uid: Value) -> Step<Option<Key>> {
        Ok(match self.variant(uid) {
            Some((1, &[unit, number, from])) => Some(Key::Number {
                unit: self.name(unit)?,
                is_interface: from == Value::int(0),
                number: number.as_size()?,
            }),
            _ => None,
        })
    }

    fn requirement(&mut self, pair: Value) -> Step<Option<Requirement>> {
        Ok(match *self.heap.block(pair)?.1 {
            [provided, required] => {
                let mut place = |description| {
                    let [_, _, location] = self.heap.fields(description)?;
                    self.span(location).map(Key::Place)
                };
                Some(Requirement {
                    provided: place(provided)?,
                    required: place(required)?,
                    is_mutual: false,
                })
            }
            [kind, provided, required] => {
                (self.number(provided)?.zip(self.number(required)?)).map(|(provided, required)| {
                    Requirement {
                        provided,
                        required,
                        is_mutual: kind != Value::int(0),
                    }
                })
            }
            _ => return Err(Damage::Shape),
        })
    }
}
