//! Control: jumps, calls and exceptions, on a stack of our own.

use std::io::Write;
use std::mem::take;

use super::heap::{Attempt, Data, Heap, Value};
use super::runtime::State;
use super::{Exit, Fault, FaultCause, Observer, Origin, RunOptions};
use crate::{
    Body, Callee, CodeId, Cont, Destination, EntityRef, FieldKind, MethodKind, Mutability, Place,
    PredefinedException, PrimaryMap, Program, Simple, StaticData, Symbol, Terminator, Trap, Var,
    tag,
};

/// A function that has started, with its variables and then its locals from `base` on.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) code: CodeId,
    pub(super) base: usize,
}

enum Waiting {
    /// The call that ends this continuation, and where its results go.
    Call(Frame, Cont, Option<Cont>),
    /// Arguments left over from the application at this place, for its result.
    Arguments(Place, Vec<Value>),
    Handler(Frame, Cont),
}

/// What to do next with [`Machine::passed`].
pub(super) enum Step {
    Goto(Cont),
    Enter(CodeId),
    Apply(Value),
    Return,
    Raise(Value),
    Exit(Exit),
}

pub(super) struct Machine<'a, 'o> {
    pub(super) program: &'a Program,
    pub(super) out: &'a mut dyn Write,
    /// What each channel has not yet flushed.
    pub(super) channels: Vec<Vec<u8>>,
    pub(super) heap: Heap<'a>,
    pub(super) state: State,
    /// Each symbol's address, or each global's value.
    pub(super) symbols: PrimaryMap<Symbol, Value>,
    exceptions: Vec<Value>,
    /// The frames' variables and locals.
    pub(super) slots: Vec<Value>,
    pub(super) frame: Frame,
    waiting: Vec<Waiting>,
    /// The arguments or results in flight.
    pub(super) passed: Vec<Value>,
    place: Place,
    fuel: u64,
    max_depth: usize,
    observer: Option<&'o mut dyn Observer>,
}

impl<'a, 'o> Machine<'a, 'o> {
    pub(super) fn new(
        program: &'a Program,
        out: &'a mut dyn Write,
        options: RunOptions<'o>,
    ) -> Self {
        let code = CodeId::new(0);
        let mut heap = Heap::default();
        let mut machine = Self {
            program,
            out,
            channels: Vec::new(),
            state: State::new(&mut heap),
            heap,
            symbols: PrimaryMap::new(),
            exceptions: Vec::new(),
            slots: Vec::new(),
            frame: Frame { code, base: 0 },
            waiting: Vec::new(),
            passed: Vec::new(),
            place: Place::Code(code),
            fuel: options.fuel.unwrap_or(u64::MAX),
            max_depth: options.max_depth,
            observer: options.observer,
        };
        machine.allocate_exceptions();
        machine.allocate_statics();
        machine
    }

    fn allocate_exceptions(&mut self) {
        for exception in PredefinedException::ALL {
            let mut symbols = self.program.symbols.iter();
            let declared = symbols.find(|entry| entry.1.data == StaticData::Exception(exception));
            let origin = declared.map_or(Origin::Outside, |entry| Origin::Symbol(entry.0));
            let name = Data::String(exception.name().into());
            let name = self.heap.allocate(Origin::Outside, name);
            let fields = vec![name, Value::Int(exception.id())];
            let data = Data::block(tag::OBJECT, Mutability::Immutable, fields);
            self.exceptions.push(self.heap.allocate(origin, data));
        }
    }

    /// Blocks are filled once every symbol has an address, as they may form cycles.
    fn allocate_statics(&mut self) {
        for (symbol, definition) in &self.program.symbols {
            let mut allocate = |data| self.heap.allocate(Origin::Symbol(symbol), data);
            self.symbols.push(match definition.data {
                StaticData::Block(..) => allocate(Data::Free),
                StaticData::String(ref bytes) => allocate(Data::String(bytes.clone())),
                StaticData::Boxed(number, bits) => {
                    let data = self.heap.box_data(number, Value::Naked(number, bits));
                    self.heap.allocate(Origin::Symbol(symbol), data)
                }
                StaticData::Closure(code) => allocate(Data::StaticClosure(code)),
                StaticData::Exception(exception) => self.exception(exception),
                StaticData::Global | StaticData::ImportedGlobal => Value::Unset,
            });
        }
        for (symbol, definition) in &self.program.symbols {
            if let StaticData::Block(tag, mutability, ref fields) = definition.data {
                let fields = fields.iter().map(|&field| self.value(field)).collect();
                if let Some(data) = self.heap.data_mut(self.symbols[symbol]) {
                    *data = Data::block(tag, mutability, fields);
                }
            }
        }
    }

    pub(super) fn exception(&self, exception: PredefinedException) -> Value {
        self.exceptions[exception as usize]
    }

    pub(super) fn body(&self) -> &'a Body {
        &self.program.codes[self.frame.code].body
    }

    pub(super) fn run(mut self) -> Result<Exit, Fault> {
        for unit in self.program.units.values() {
            self.passed.clear();
            let mut step = Step::Enter(unit.init);
            let exit = loop {
                step = match self.step(step) {
                    Ok(Step::Exit(exit)) => break exit,
                    Ok(next) => next,
                    Err(cause) => return Err(Fault::new(self.program, self.place, cause)),
                };
            };
            if exit != Exit::Finished {
                return Ok(exit);
            }
        }
        Ok(Exit::Finished)
    }

    fn step(&mut self, step: Step) -> Attempt<Step> {
        match step {
            Step::Goto(cont) => self.continuation(cont),
            Step::Enter(code) => self.enter(code),
            Step::Apply(closure) => self.apply(closure),
            Step::Return => self.deliver(),
            Step::Raise(exception) => self.unwind(exception),
            Step::Exit(_) => Ok(step),
        }
    }

    pub(super) fn spend_fuel(&mut self) -> Attempt<()> {
        self.fuel = self.fuel.checked_sub(1).ok_or(FaultCause::OutOfFuel)?;
        Ok(())
    }

    fn value(&self, operand: Simple) -> Value {
        match operand {
            Simple::Var(var) => self.slots[self.frame.base + var.index()],
            Simple::Symbol(symbol) => self.symbols[symbol],
            _ => Value::constant(operand),
        }
    }

    fn pass(&mut self, operands: &[Simple]) {
        self.passed.clear();
        for &operand in operands {
            self.passed.push(self.value(operand));
        }
    }

    fn bind(&mut self, var: Var, value: Value) -> Attempt<()> {
        self.slots[self.frame.base + var.index()] = value;
        let Some(observer) = &mut self.observer else {
            return Ok(());
        };
        self.place = Place::Binding(self.frame.code, var);
        let heard = observer.bind(self.frame.code, var, self.heap.origin(value));
        let heard = heard.and_then(|()| match value {
            Value::Int(n) => observer.integer(self.frame.code, var, n),
            Value::Pointer(..) if let Ok(tag) = self.heap.tag(value) => {
                observer.tag(self.frame.code, var, tag)
            }
            _ => Ok(()),
        });
        heard.map_err(FaultCause::Observer)
    }

    fn collect(&mut self) {
        let mut roots = [&self.slots[..], &self.passed, &self.exceptions].concat();
        roots.extend(self.symbols.values());
        roots.extend(self.state.roots());
        for waiting in &self.waiting {
            if let Waiting::Arguments(_, arguments) = waiting {
                roots.extend(arguments);
            }
        }
        self.heap.collect(roots);
    }

    fn continuation(&mut self, cont: Cont) -> Attempt<Step> {
        self.spend_fuel()?;
        if self.heap.is_due_for_collection() {
            self.collect();
        }
        let body = self.body();
        let data = &body.conts[cont];
        let expected = body[data.params].iter().map(|&param| body.vars[param]);
        let found = self.passed.iter().map(|value| value.kind());
        if !expected.clone().eq(found.clone()) {
            let (expected, found) = (expected.collect(), found.collect());
            return Err(FaultCause::Mismatch { expected, found });
        }
        if let Some(observer) = &mut self.observer {
            (observer.reach(self.frame.code, cont)).map_err(FaultCause::Observer)?;
        }
        for (index, &param) in body[data.params].iter().enumerate() {
            self.bind(param, self.passed[index])?;
        }
        for binding in &body[data.bindings] {
            self.place = Place::Binding(self.frame.code, binding.var);
            self.pass(&body[binding.args]);
            let value = self.primitive(binding)?;
            self.bind(binding.var, value)?;
        }
        self.place = Place::Terminator(self.frame.code, cont);
        self.pass(&body[data.operands]);
        self.terminator(cont, data.terminator)
    }

    fn terminator(&mut self, cont: Cont, terminator: Terminator) -> Attempt<Step> {
        Ok(match terminator {
            Terminator::Jump(target, trap) => {
                match trap {
                    Some(Trap::Push(handler)) => {
                        self.waiting.push(Waiting::Handler(self.frame, handler));
                    }
                    Some(Trap::Pop) => drop(self.waiting.pop()),
                    None => {}
                }
                Step::Goto(target)
            }
            Terminator::Switch(cases, default) => {
                let cases = &self.body()[cases];
                let found = match self.last_passed().inspected()? {
                    Value::Int(n) => cases.binary_search_by_key(&n, |case| case.value).ok(),
                    _ => None,
                };
                let target = found.map(|index| cases[index].target).or(default);
                Step::Goto(target.ok_or(FaultCause::NoCase)?)
            }
            Terminator::Call(callee, destination) => {
                let frame = self.frame;
                match destination {
                    Destination::Cont(to) => {
                        self.waiting.push(Waiting::Call(frame, cont, Some(to)))
                    }
                    Destination::Never => self.waiting.push(Waiting::Call(frame, cont, None)),
                    Destination::Tail => self.slots.truncate(frame.base),
                }
                self.call(callee, cont)?
            }
            Terminator::Return => {
                self.slots.truncate(self.frame.base);
                Step::Return
            }
            Terminator::Raise(_) => Step::Raise(self.last_passed()),
            Terminator::Invalid => return Err(FaultCause::ReachedInvalid),
        })
    }

    fn last_passed(&mut self) -> Value {
        self.passed.pop().unwrap_or(Value::Unset)
    }

    fn call(&mut self, callee: Callee, cont: Cont) -> Attempt<Step> {
        match callee {
            Callee::Direct(code) => Ok(Step::Enter(code)),
            Callee::KnownArity => {
                let closure = self.last_passed();
                Ok(self.enter_closure(self.code_of(closure)?, closure))
            }
            Callee::UnknownArity => Ok(Step::Apply(self.last_passed())),
            Callee::C(function) => self.c_call(&self.program.externs[function], cont),
            Callee::Method(kind) => {
                let name = self.last_passed();
                self.method(kind, self.passed[0], name).map(Step::Apply)
            }
            Callee::Effect(_) => Err(FaultCause::Unsupported("effect handlers")),
        }
    }

    /// A method table is a count, a mask, and then each public method followed by its label.
    fn method(&self, kind: MethodKind, object: Value, name: Value) -> Attempt<Value> {
        let table = self.heap.load(object, 0, FieldKind::Value)?;
        let entry = |index| self.heap.load(table, index, FieldKind::Value);
        let name = self.heap.int(name)?;
        if kind == MethodKind::Index {
            return entry(name);
        }
        for method in 1..=self.heap.int(entry(0)?)? {
            if self.heap.int(entry(2 * method + 1)?)? == name {
                return entry(2 * method);
            }
        }
        Err(FaultCause::NoMethod)
    }

    fn code_of(&self, closure: Value) -> Attempt<CodeId> {
        let code = match (closure, self.heap.data(closure)) {
            (Value::Pointer(_, member), Some(Data::Closures(set, _))) => {
                set.functions[member as usize].code
            }
            (_, Some(&Data::StaticClosure(code))) => code,
            _ => return Err(self.heap.confusion("a closure", closure)),
        };
        code.ok_or(FaultCause::NoCode)
    }

    fn enter_closure(&mut self, code: CodeId, closure: Value) -> Step {
        if self.program.codes[code].takes_closure {
            self.passed.push(closure);
        }
        Step::Enter(code)
    }

    fn apply(&mut self, closure: Value) -> Attempt<Step> {
        if let Some(Data::Partial(closure, earlier)) = self.heap.data(closure) {
            self.passed.splice(..0, earlier.iter().copied());
            return Ok(Step::Apply(*closure));
        }
        let id = self.code_of(closure)?;
        let code = &self.program.codes[id];
        let count = code.arguments().len();
        let arity = if code.is_tupled { 1 } else { count.max(1) };
        if self.passed.len() < arity {
            let partial = Data::Partial(closure, take(&mut self.passed));
            self.passed = vec![self.heap.allocate(Origin::Partial, partial)];
            return Ok(Step::Return);
        }
        if self.passed.len() > arity {
            let rest = self.passed.split_off(arity);
            self.waiting.push(Waiting::Arguments(self.place, rest));
        }
        if code.is_tupled {
            let tuple = self.last_passed();
            for index in 0..count {
                let field = self.heap.load(tuple, index as i64, FieldKind::Value)?;
                self.passed.push(field);
            }
        }
        Ok(self.enter_closure(id, closure))
    }

    fn enter(&mut self, code: CodeId) -> Attempt<Step> {
        if self.waiting.len() > self.max_depth {
            let overflow = self.exception(PredefinedException::StackOverflow);
            return Ok(Step::Raise(overflow));
        }
        if let Some(observer) = &mut self.observer {
            self.place = Place::Code(code);
            observer.enter(code).map_err(FaultCause::Observer)?;
        }
        let base = self.slots.len();
        self.resume(Frame { code, base });
        Ok(Step::Goto(Body::ENTRY))
    }

    /// Makes `frame` the topmost.
    fn resume(&mut self, frame: Frame) {
        self.frame = frame;
        let size = self.body().vars.len() + self.body().locals.len();
        self.slots.resize(frame.base + size, Value::Unset);
    }

    fn deliver(&mut self) -> Attempt<Step> {
        match self.waiting.pop() {
            Some(Waiting::Call(frame, cont, target)) => {
                self.frame = frame;
                self.place = Place::Terminator(frame.code, cont);
                target.map(Step::Goto).ok_or(FaultCause::Returned)
            }
            Some(Waiting::Arguments(place, rest)) => {
                self.place = place;
                match std::mem::replace(&mut self.passed, rest)[..] {
                    [closure] => Ok(Step::Apply(closure)),
                    _ => Err(FaultCause::Confusion {
                        expected: "one result to apply",
                        found: "none or several",
                    }),
                }
            }
            // A verified function pops its handlers before it returns.
            Some(Waiting::Handler(..)) | None => Ok(Step::Exit(Exit::Finished)),
        }
    }

    fn unwind(&mut self, exception: Value) -> Attempt<Step> {
        while let Some(waiting) = self.waiting.pop() {
            if let Waiting::Handler(frame, handler) = waiting {
                self.resume(frame);
                self.passed = vec![exception];
                return Ok(Step::Goto(handler));
            }
        }
        let text = self.heap.describe_exception(exception)?;
        Ok(Step::Exit(Exit::Uncaught(text)))
    }
}
