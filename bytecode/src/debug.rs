//! Reads the events that `-g` records: source positions, and the names of variables in scope.

use hashbrown::HashMap;
use rayon::prelude::*;
use windrow_ir::{Location, LocationId, Name, PrimaryMap};
use windrow_runtime::{Feature, Release};

use crate::heap::{Heap, Marks, Value};
use crate::instruction::Pc;
use crate::marshal::Marshalled;
use crate::{Damage, Detail, Error};

/// A unit's list of events, and the offset in bytes of the code that they describe.
pub(crate) type EventList<'a> = (Marshalled<'a>, usize);

/// A point between two instructions that has a source position.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub(crate) pc: Pc,
    pub(crate) location: LocationId,
    /// Whether it describes what has just been computed, and not what comes next.
    pub(crate) looks_back: bool,
    /// Whether it is no stop for a debugger, but marks a function or an allocation.
    pub(crate) is_pseudo: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Home {
    /// Counted from 1 at the bottom of a stack of this depth.
    Stack { position: u32, depth: u32 },
    /// In words from the function's own closure.
    Closure { offset: u32 },
}

/// Where a variable is at one point of its scope.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) pc: Pc,
    pub(crate) home: Home,
    pub(crate) name: Name,
}

/// Events and variables are in the order of the code.
#[derive(Debug, Default)]
pub(crate) struct DebugInfo {
    pub(crate) locations: PrimaryMap<LocationId, Location>,
    events: Vec<Event>,
    variables: Vec<Variable>,
    /// Whether the program is to have the locations, and not just the names in them.
    pub(crate) has_positions: bool,
}

impl DebugInfo {
    pub(crate) fn read(
        lists: &[EventList],
        release: Release,
        detail: Detail,
    ) -> Result<Self, Error> {
        let read = |&(list, offset): &EventList| {
            let heap = list.read()?;
            Reader::run(&heap, offset, release, detail).map_err(|damage| list.damaged(damage))
        };
        let units: Vec<Result<Self, Error>> = lists.par_iter().with_max_len(1).map(read).collect();
        let mut all = Self {
            has_positions: detail == Detail::Source,
            ..Self::default()
        };
        for unit in units {
            let (unit, first) = (unit?, all.locations.len() as u32);
            all.events
                .extend(unit.events.into_iter().map(|event| Event {
                    location: LocationId::from_u32(first + event.location.as_u32()),
                    ..event
                }));
            all.variables.extend(unit.variables);
            for (_, location) in unit.locations {
                all.locations.push(location);
            }
        }
        all.sort();
        Ok(all)
    }

    fn sort(&mut self) {
        self.events.sort_by_key(|event| event.pc);
        self.variables.sort_by_key(|variable| variable.pc);
    }

    pub(crate) fn events(&self, start: Pc, end: Pc) -> &[Event] {
        let at = |pc| self.events.partition_point(|event| event.pc < pc);
        &self.events[at(start)..at(end)]
    }

    pub(crate) fn variables(&self, start: Pc, end: Pc) -> &[Variable] {
        let at = |pc| self.variables.partition_point(|variable| variable.pc < pc);
        &self.variables[at(start)..at(end)]
    }
}

struct Reader<'a> {
    heap: &'a Heap<'a>,
    release: Release,
    detail: Detail,
    info: DebugInfo,
    /// Events share most of their scopes, so each node and entry is read only once.
    marks: Marks,
    names: HashMap<&'a [u8], Name>,
}

impl<'a> Reader<'a> {
    fn run(
        heap: &'a Heap<'a>,
        offset: usize,
        release: Release,
        detail: Detail,
    ) -> Result<DebugInfo, Damage> {
        let (info, marks, names) = (DebugInfo::default(), heap.marks(), HashMap::new());
        let mut reader = Self {
            heap,
            release,
            detail,
            info,
            marks,
            names,
        };
        for event in heap.list(heap.root())?.into_iter().rev() {
            reader.event(event, offset)?;
        }
        // This leaves the joined lists nearly sorted.
        reader.info.sort();
        Ok(reader.info)
    }

    fn name(&mut self, string: Value) -> Result<Name, Damage> {
        self.heap.shared_name(string, &mut self.names)
    }

    fn event(&mut self, event: Value, offset: usize) -> Result<(), Damage> {
        const BEFORE: i64 = 0;
        const PSEUDO: i64 = 1;
        const FUNCTION: i64 = 0;
        let [
            position,
            _,
            span,
            kind,
            definition,
            info,
            _,
            _,
            scope,
            depth,
        ] = self.heap.fields(event)?;
        let pc = ((offset + position.as_size()? as usize) / 4) as Pc;
        if let Some(location) = self.location(span, definition)? {
            self.info.events.push(Event {
                pc,
                location: self.info.locations.push(location),
                looks_back: kind != Value::int(BEFORE) && info != Value::int(FUNCTION),
                is_pseudo: kind == Value::int(PSEUDO),
            });
        }
        if self.detail != Detail::Source {
            return Ok(());
        }
        // The pseudo-events that mark allocations have no scope.
        let [stack, closure] = self.heap.fields(scope)?;
        let depth = depth.as_size()?;
        self.table(stack, pc, |position| {
            Ok(Some(Home::Stack {
                position: position.as_size()?,
                depth,
            }))
        })?;
        if !self.release.has(Feature::ClosureEntries) {
            return self.table(closure, pc, |offset| {
                Ok(Some(Home::Closure {
                    offset: offset.as_size()?,
                }))
            });
        }
        let (heap, Ok([entries, own])) = (self.heap, self.heap.fields(closure)) else {
            return Ok(());
        };
        self.table(entries, pc, |entry| match heap.block(entry)? {
            (0, &[offset]) => {
                let offset = offset.as_size()?.checked_sub(own.as_size()?);
                Ok(offset.map(|offset| Home::Closure { offset }))
            }
            _ => Ok(None),
        })
    }

    fn location(&mut self, span: Value, definition: Value) -> Result<Option<Location>, Damage> {
        let [start, end] = self.heap.fields(span)?;
        let [file, line, line_start, first] = self.heap.fields(start)?;
        let [_, end_line, end_line_start, last] = self.heap.fields(end)?;
        if first.as_int()? < 0 {
            return Ok(None);
        }
        let distance = |from: Value, to: Value| Ok((to.as_int()? - from.as_int()?).max(0) as u32);
        let is_unknown = self.heap.string(definition)? == b"??";
        Ok(Some(Location {
            file: self.name(file)?,
            definition: if is_unknown {
                Name::default()
            } else {
                self.name(definition)?
            },
            line: line.as_int()?.max(1) as u32,
            column: distance(line_start, first)?,
            end_line: end_line.as_int()?.max(1) as u32,
            end_column: distance(end_line_start, last)?,
            end_offset: distance(line_start, last)?,
        }))
    }

    /// Reads what is new in an `Ident.tbl`: a tree of names, each with those that it shadows.
    fn table(
        &mut self,
        root: Value,
        pc: Pc,
        home: impl Fn(Value) -> Result<Option<Home>, Damage>,
    ) -> Result<(), Damage> {
        let mut nodes = smallvec::SmallVec::<[Value; 16]>::from_elem(root, 1);
        while let Some(node) = nodes.pop() {
            if !self.marks.visit(node) {
                continue;
            }
            let [left, mut entry, right] = self.heap.fields(node)?;
            nodes.extend([left, right]);
            while self.marks.visit(entry) {
                let [name, place, shadowed] = if self.release.has(Feature::NamedEntries) {
                    let [_, name, _, place, shadowed] = self.heap.fields(entry)?;
                    [name, place, shadowed]
                } else {
                    let [identifier, place, shadowed] = self.heap.fields(entry)?;
                    let [name] = self.heap.fields(identifier)?;
                    [name, place, shadowed]
                };
                // The compiler's own temporaries have names such as `*match*`.
                let is_written =
                    !self.heap.string(name)?.starts_with(b"*") || self.heap.string(name)?.len() < 3;
                if let Some(home) = home(place)?.filter(|_| is_written) {
                    let name = self.name(name)?;
                    self.info.variables.push(Variable { pc, home, name });
                }
                [entry] = self.heap.fields(shadowed).unwrap_or([shadowed]);
            }
        }
        Ok(())
    }
}
