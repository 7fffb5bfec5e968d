//! A graph as text, and as input for Graphviz.

use std::fmt::{self, Display, Formatter, Write};

use windrow_ir::{RaiseKind, Sign};

use super::{
    Cfg, External, Function, Instruction, Label, Mode, Op, Operand, Ordered, Span, Terminator, Test,
};
use crate::target::{Named, Names, Target};

/// An allocated graph, with what names it and its targets.
pub(crate) struct Listing<'a> {
    pub(crate) cfg: &'a Cfg,
    pub(crate) name: Target,
    pub(crate) names: Names<'a>,
}

fn word(variant: impl fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

fn sign_word(sign: Sign) -> &'static str {
    if sign == Sign::Signed {
        ""
    } else {
        " unsigned"
    }
}

fn test_word(test: Test) -> String {
    match test {
        Test::Int(comparison, sign) => word(comparison) + sign_word(sign),
        Test::Float(comparison) => word(comparison) + " float",
        Test::Odd => "odd".into(),
    }
}

impl Listing<'_> {
    fn named(&self, target: Target) -> Named<'_> {
        Named(target, self.names)
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::None => "_".into(),
            Operand::Var(var) => var.to_string(),
            Operand::Reg(reg) => self.names.register(reg),
            Operand::Slot(slot) => format!("slot{slot}"),
            Operand::Int(n) => n.to_string(),
            Operand::Float(bits) => format!("{:?}", f64::from_bits(bits)),
            Operand::Address(target) => format!("&{}", self.named(target)),
            Operand::Cell(target) => format!("*{}", self.named(target)),
        }
    }

    fn list(&self, operands: &[Operand]) -> String {
        let present = operands.iter().filter(|&&operand| operand != Operand::None);
        present
            .map(|&operand| self.operand(operand))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// An address, and the value to store there if there is one.
    fn access(&self, Mode { scale, offset }: Mode, args: &[Operand]) -> String {
        let index = format!("{}*{scale}", self.operand(args[1]));
        let address = match (args[0], args[1]) {
            (base, Operand::None) => self.operand(base),
            (Operand::None, _) => index,
            (base, _) => format!("{}+{index}", self.operand(base)),
        };
        let value = args
            .get(2)
            .map(|&value| format!(", {}", self.operand(value)));
        format!("[{address}{offset:+}]{}", value.unwrap_or_default())
    }

    fn instruction(
        &self,
        &Instruction {
            op, result, args, ..
        }: &Instruction,
    ) -> String {
        let args = self.cfg.args(args);
        let list = self.list(args);
        let text = match op {
            Op::Move => list,
            Op::Address(mode) => format!("address {}", self.access(mode, args)),
            Op::Load(chunk, mode) => format!("load {} {}", word(chunk), self.access(mode, args)),
            Op::Store(chunk, mode) => format!("store {} {}", word(chunk), self.access(mode, args)),
            Op::Ordered(how, mode) => {
                let name = match how {
                    Ordered::AtomicLoad => "atomic_load",
                    Ordered::TagLoad => "acquire_tag",
                    Ordered::Assignment => "assign",
                    Ordered::Publication => "publish",
                };
                format!("{name} {}", self.access(mode, args))
            }
            Op::Shifted { op, shift, count } => {
                format!("{} {list} {} {count}", word(op), word(shift))
            }
            Op::Accumulate(op) => format!("{}_product {list}", word(op)),
            Op::Modify(_, mode) => format!("modify {}", self.access(mode, args)),
            Op::Arith(op) => format!("{} {list}", word(op)),
            Op::Extend(chunk) => format!("extend {} {list}", word(chunk)),
            Op::ByteSwap => format!("byte_swap {list}"),
            Op::Set(test) => format!("set {} {list}", test_word(test)),
            Op::Select(test) => format!("select {} {list}", test_word(test)),
            Op::Order => format!("order {list}"),
            Op::FloatArith(op) => format!("float_{} {list}", word(op)),
            Op::FloatUnary(op) => format!("float_{} {list}", word(op)),
            Op::FloatOfInt => format!("float_of_int {list}"),
            Op::IntOfFloat => format!("int_of_float {list}"),
            Op::Single(conversion) => format!("single_{} {list}", word(conversion)),
            Op::LoadState(offset) => format!("domain_state[{offset}]"),
            Op::LoadOverflow(index) => format!("overflow[{index}]"),
            Op::StoreOverflow(index) => format!("overflow[{index}] = {list}"),
            Op::LoadThreadRoot => "thread_root".into(),
            Op::StoreThreadRoot => format!("thread_root = {list}"),
            Op::Keep => "keep".into(),
            Op::Pause => "pause".into(),
            Op::Push => format!("push {list}"),
            Op::Alloc => format!("alloc roots({list})"),
            Op::Reserve => format!("reserve {list}"),
            Op::Kernel { index, .. } => format!("kernel {index} ({list})"),
            Op::Init(tag) => format!("block {tag} ({list})"),
            Op::Poll | Op::TailPoll => format!("poll roots({list})"),
            Op::PushTrap(handler) => format!("push_trap {handler}"),
            Op::PopTrap => "pop_trap".into(),
            Op::StackCheck => format!("stack_check {}", self.cfg.deepest),
            Op::Prologue => "prologue".into(),
            Op::Epilogue => "epilogue".into(),
        };
        match result {
            Operand::None => text,
            _ => format!("{} = {text}", self.operand(result)),
        }
    }

    fn call(&self, function: Function, args: &[Operand]) -> String {
        let (passed, holder) = args.split_at(args.len().saturating_sub(1));
        let (passed, holder) = (self.list(passed), self.list(holder));
        match function {
            Function::Direct(target) => format!("{}({})", self.named(target), self.list(args)),
            Function::Indirect(offset) => format!("[{holder}{offset:+}]({passed})"),
            Function::Apply(_) => format!("apply {holder}({passed})"),
        }
    }

    fn external(&self, call: External, args: &[Operand]) -> String {
        let kind = if call.allocates { "" } else { "noalloc " };
        format!(
            "{kind}{}({})",
            self.named(Target::Foreign(call.function)),
            self.list(args)
        )
    }

    fn callees(&self, callees: Span) -> String {
        if callees.is_empty() {
            return String::new();
        }
        let codes = self.cfg.callees[callees.range()].iter();
        let names: Vec<_> = codes
            .map(|&code| self.named(Target::Code(code)).to_string())
            .collect();
        format!(" callees({})", names.join(", "))
    }

    fn roots(&self, live: Span) -> String {
        if live.is_empty() {
            String::new()
        } else {
            format!(" roots({})", self.list(self.cfg.args(live)))
        }
    }

    /// The terminator, without its successors.
    fn terminator(&self, label: Label) -> String {
        let exit = &self.cfg[label].exit;
        let args = self.cfg.args(exit.args);
        let list = self.list(args);
        let text = match exit.terminator {
            Terminator::Never => "never".into(),
            Terminator::Always => "always".into(),
            Terminator::ParityTest => format!("parity_test {list}"),
            Terminator::TruthTest => format!("truth_test {list}"),
            Terminator::IntTest(sign) => format!("int_test{} {list}", sign_word(sign)),
            Terminator::FloatTest => format!("float_test {list}"),
            Terminator::Probe(semaphore) => {
                format!("probe {} {list}", self.named(Target::Symbol(semaphore)))
            }
            Terminator::Switch => format!("switch {list}"),
            Terminator::Return => format!("return {list}"),
            Terminator::Raise(RaiseKind::Regular) => format!("raise {list}"),
            Terminator::Raise(RaiseKind::Reraise) => format!("reraise {list}"),
            Terminator::Raise(RaiseKind::NoTrace) => format!("raise_notrace {list}"),
            Terminator::TailCallSelf => "tailcall_self".into(),
            Terminator::TailCall(function) => format!("tailcall {}", self.call(function, args)),
            Terminator::Call(function) => format!("call {}", self.call(function, args)),
            Terminator::External(call) => format!("external {}", self.external(call, args)),
            Terminator::CallNoReturn(call) => {
                format!("call_no_return {}", self.external(call, args))
            }
            Terminator::Invalid => "invalid".into(),
        };
        text.trim_end().to_owned() + &self.callees(exit.callees) + &self.roots(exit.live)
    }

    /// Each successor, with the outcomes that lead to it.
    fn edges(&self, label: Label) -> Vec<(String, Label)> {
        let block = &self.cfg[label];
        let outcomes: &[&str] = match block.exit.terminator {
            Terminator::ParityTest => &["even", "odd"],
            Terminator::TruthTest => &["true", "false"],
            Terminator::IntTest(_) | Terminator::FloatTest => &["lt", "eq", "gt", "unordered"],
            Terminator::Probe(_) => &["enabled", "disabled"],
            Terminator::Switch => &[],
            _ => &[""],
        };
        let mut edges = Vec::new();
        let mut first = 0;
        for run in block.successors.chunk_by(|a, b| a == b) {
            let end = first + run.len();
            let name = match outcomes.get(first..end) {
                Some(names) => names.join("|"),
                None if run.len() == 1 => first.to_string(),
                None => format!("{first}..{}", end - 1),
            };
            edges.push((name, run[0]));
            first = end;
        }
        edges
    }

    fn heading(&self, label: Label) -> String {
        let block = &self.cfg[label];
        let mut text = format!("{label}:");
        let marks = [
            (block.is_handler, " handler"),
            (block.starts_loop, " loop"),
            (block.cold, " cold"),
        ];
        text.extend(marks.iter().filter(|mark| mark.0).map(|mark| mark.1));
        text.extend(
            (block.stack_offset != 0).then(|| format!(" stack_offset={}", block.stack_offset)),
        );
        text.extend(
            self.cfg
                .exception_successor(label)
                .map(|handler| format!(" exn={handler}")),
        );
        text
    }

    /// One cluster of a `digraph`, with node names that start with `prefix`.
    pub(crate) fn dot(&self, prefix: usize) -> String {
        let escape = |text: String| {
            text.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;")
        };
        let name = escape(self.named(self.name).to_string());
        let mut out = format!("  subgraph cluster_{prefix} {{\n    label=\"{name}\";\n");
        for &label in &self.cfg.layout {
            let body = self
                .cfg
                .body(label)
                .iter()
                .map(|instruction| self.instruction(instruction));
            let lines = [self.heading(label)]
                .into_iter()
                .chain(body)
                .chain([self.terminator(label)]);
            let text: String = lines.map(|line| escape(line) + "\\l").collect();
            let colour = if self.cfg[label].cold {
                " color=gray"
            } else {
                ""
            };
            let _ = writeln!(out, "    f{prefix}{label} [label=\"{text}\"{colour}];");
            let normal = self
                .edges(label)
                .into_iter()
                .map(|(name, to)| (format!("label=\"{name}\""), to));
            let exceptional = self
                .cfg
                .exception_successor(label)
                .map(|to| ("style=dashed".into(), to));
            for (attribute, to) in normal.chain(exceptional) {
                let _ = writeln!(out, "    f{prefix}{label} -> f{prefix}{to} [{attribute}];");
            }
        }
        out + "  }\n"
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let cfg = self.cfg;
        write!(f, "function {} slots={}", self.named(self.name), cfg.slots)?;
        let options = [
            (cfg.options.reduce_code_size, " reduce_code_size"),
            (cfg.options.cold, " cold"),
        ];
        options
            .iter()
            .filter(|option| option.0)
            .try_for_each(|option| f.write_str(option.1))?;
        writeln!(f)?;
        let predecessors = cfg.predecessors();
        for &label in &cfg.layout {
            write!(f, "{}", self.heading(label))?;
            for (index, from) in predecessors[label].iter().enumerate() {
                write!(f, "{}{from}", if index == 0 { " from=" } else { "," })?;
            }
            writeln!(f)?;
            for instruction in cfg.body(label) {
                writeln!(f, "    {}", self.instruction(instruction))?;
            }
            write!(f, "    {}", self.terminator(label))?;
            for (index, (name, to)) in self.edges(label).iter().enumerate() {
                let (lead, colon) = (
                    if index == 0 { " -> " } else { ", " },
                    if name.is_empty() { "" } else { ": " },
                );
                write!(f, "{lead}{name}{colon}{to}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
