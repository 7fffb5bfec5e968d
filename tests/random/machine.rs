//! Programs that strain the code generator: more live numbers and boxes than there are registers,
//! edge constants, and jumps that permute them all through a graph of any shape.

use std::fmt::Write;

use fastrand::Rng;

const INTS: [&str; 4] = ["int", "int32", "int64", "nativeint"];
const COMPARISONS: [&str; 6] = ["eq", "ne", "lt", "le", "gt", "ge"];
/// The kinds of variable: the four above, then these.
const FLOAT: usize = 4;
const BOXED: usize = 5;
const KINDS: [&str; 6] = ["value", "int32", "int64", "nativeint", "float", "value"];

struct Writer {
    rng: Rng,
    text: String,
    names: usize,
    /// The variables in scope, by kind.
    scope: [Vec<String>; 6],
    /// The kinds of what every block passes on.
    carried: Vec<usize>,
}

pub(crate) fn source(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let carried = (0..rng.usize(1..45))
        .map(|_| [0, 0, 0, 1, 2, 3, 4, 4, 5, 5][rng.usize(..10)])
        .collect();
    let mut writer = Writer {
        rng,
        text: String::new(),
        names: 0,
        scope: Default::default(),
        carried,
    };
    writer.program();
    writer.text
}

impl Writer {
    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("x{}", self.names)
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn constant(&mut self, kind: usize) -> String {
        let near = 1i64 << self.rng.u32(..63);
        let any = [
            self.rng.i64(-3..12),
            self.rng.i64(..),
            near,
            near - 1,
            -near,
            i64::MIN >> self.rng.u32(..2),
        ];
        let n = self.pick(&any);
        match kind {
            0 => (n << 1 >> 1).to_string(),
            1 => format!("{}l", n as i32),
            2 => format!("{n}L"),
            3 => format!("{n}n"),
            FLOAT => self
                .pick(&["0.0", "-0.0", "1.5", "-3.25", "1e9", "inf", "nan"])
                .into(),
            _ => "@half".into(),
        }
    }

    fn operand(&mut self, kind: usize) -> String {
        let count = self.scope[kind].len();
        match self.rng.u8(..6) {
            _ if count == 0 => self.constant(kind),
            0 => self.constant(kind),
            1..3 => self.scope[kind][count - 1].clone(),
            _ => self.scope[kind][self.rng.usize(..count)].clone(),
        }
    }

    fn bind(&mut self, kind: usize, expression: String) -> String {
        let name = self.name();
        self.line(format!("  let {name} = {expression}"));
        self.scope[kind].push(name.clone());
        name
    }

    /// Fresh names for the carried values, as a list of parameters.
    fn parameters(&mut self, has_kinds: bool) -> String {
        let carried = self.carried.clone();
        let declare = |kind: usize| {
            let name = self.name();
            self.scope[kind].push(name.clone());
            if has_kinds {
                format!("{name}: {}", KINDS[kind])
            } else {
                name
            }
        };
        carried
            .into_iter()
            .map(declare)
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn arguments(&mut self) -> String {
        let operands: Vec<_> = self
            .carried
            .clone()
            .into_iter()
            .map(|kind| self.operand(kind))
            .collect();
        operands.join(", ")
    }

    fn test(&mut self) -> String {
        let (kind, comparison) = (self.rng.usize(..=FLOAT), self.pick(&COMPARISONS));
        let (a, b, sign) = (
            self.operand(kind),
            self.operand(kind),
            self.pick(&["signed", "unsigned"]),
        );
        let truth = match kind {
            FLOAT => self.bind(0, format!("f{comparison}({a}, {b})")),
            _ => self.bind(0, format!("{comparison}[{}, {sign}]({a}, {b})", INTS[kind])),
        };
        if self.rng.bool() {
            truth
        } else {
            self.bind(0, format!("not({truth})"))
        }
    }

    fn statement(&mut self) {
        let kind = self.pick(&[0, 0, 0, 1, 2, 3]);
        let (int, a, mut b) = (INTS[kind], self.operand(kind), self.operand(kind));
        let (x, y, n) = (self.operand(FLOAT), self.operand(FLOAT), self.operand(0));
        let (kind, expression) = match self.rng.u8(..24) {
            0..7 => (
                kind,
                format!(
                    "{}[{int}]({a}, {b})",
                    self.pick(&["add", "sub", "mul", "and", "or", "xor"])
                ),
            ),
            7..9 => {
                let suffix = ["", "l", "L", "n"][kind];
                if b.starts_with(['x', '0']) {
                    b = self.bind(kind, format!("or[{int}]({b}, 1{suffix})"));
                }
                (
                    kind,
                    format!("{}[{int}]({a}, {b})", self.pick(&["div", "mod"])),
                )
            }
            9..12 => (
                kind,
                format!("{}[{int}]({a}, {n})", self.pick(&["lsl", "lsr", "asr"])),
            ),
            12 => (
                0,
                self.pick(&[
                    &format!("compare[{int}]({a}, {b})"),
                    &format!("fcompare({x}, {y})"),
                ])
                .clone(),
            ),
            13 => (kind, format!("byte_swap[{int}]({a})")),
            14..16 => {
                let (from, to) = (self.rng.usize(..=FLOAT), self.rng.usize(..=FLOAT));
                (
                    to,
                    format!(
                        "convert[{}, {}]({})",
                        KINDS[from],
                        KINDS[to],
                        self.operand(from)
                    ),
                )
            }
            16..18 => (
                FLOAT,
                format!("{}({x}, {y})", self.pick(&["fadd", "fsub", "fmul", "fdiv"])),
            ),
            18 => (
                FLOAT,
                format!("{}({x})", self.pick(&["fneg", "fabs", "fsqrt"])),
            ),
            19 => (BOXED, format!("box[float]({x})")),
            20 => (FLOAT, format!("unbox[float]({})", self.operand(BOXED))),
            21 => return self.choice(),
            22 => return self.observe(),
            _ if self.rng.bool() => (0, "ccall caml_gc_minor(0)".into()),
            _ => {
                let (arguments, results) = (self.arguments(), self.parameters(false));
                return self.line(format!("  let {results} = call shuffle({arguments})"));
            }
        };
        self.bind(kind, expression);
    }

    /// Two ways that differ only in one value.
    fn choice(&mut self) {
        let (truth, kind) = (self.test(), self.rng.usize(..KINDS.len()));
        let (a, b, name) = (self.operand(kind), self.operand(kind), self.name());
        self.line(format!("  if {truth} then {name}a else {name}b"));
        self.line(format!(
            "{name}a:\n  jump {name}c({a})\n{name}b:\n  jump {name}c({b})"
        ));
        self.line(format!("{name}c({name}: {}):", KINDS[kind]));
        self.scope[kind].push(name);
    }

    /// Mixes some value into the checksum.
    fn observe(&mut self) {
        let mut kind = self.rng.usize(..KINDS.len());
        let mut value = self.operand(kind);
        if kind == BOXED {
            (kind, value) = (FLOAT, self.bind(FLOAT, format!("unbox[float]({value})")));
        }
        let name = self.name();
        self.line(format!(
            "  let {name} = convert[{}, value]({value})
  let {name}a = load[0, immediate](@sum)
  let {name}b = mul({name}a, 1000003)
  let {name}c = add({name}b, {name})
  store[0, immediate](@sum, {name}c)",
            KINDS[kind]
        ));
    }

    fn statements(&mut self, most: usize) {
        (0..self.rng.usize(..most)).for_each(|_| self.statement());
    }

    /// Goes on to one of the blocks, while there is fuel.
    fn branch(&mut self, blocks: usize, fuel: &str) {
        let (name, mut key) = (self.name(), self.operand(0));
        self.line(format!(
            "  let {name} = sub({fuel}, 1)\n  if {name} then {name}on else done\n{name}on:"
        ));
        let arms = self.rng.usize(1..5);
        let mut cases = Vec::new();
        if self.rng.bool() {
            key = self.test();
            cases.push(format!("0 -> {name}arm0"));
        } else {
            let (mask, first) = (self.pick(&[3, 15, 63]), self.rng.i64(-9..9));
            let masked = self.bind(0, format!("and({key}, {mask})"));
            key = self.bind(0, format!("add({masked}, {first})"));
            for value in first..=first + mask {
                if self.rng.u8(..4) > 0 {
                    cases.push(format!("{value} -> {name}arm{}", self.rng.usize(..arms)));
                }
            }
        }
        cases.push(format!("_ -> {name}arm{}", arms - 1));
        self.line(format!("  switch {key} {{ {} }}", cases.join(", ")));
        for arm in 0..arms {
            let scope = self.scope.clone();
            self.line(format!("{name}arm{arm}:"));
            self.statements(4);
            let (target, arguments) = (self.rng.usize(..blocks), self.arguments());
            self.line(format!("  jump block{target}({name}, {arguments})"));
            self.scope = scope;
        }
    }

    fn program(&mut self) {
        let results: Vec<_> = self.carried.iter().map(|&kind| KINDS[kind]).collect();
        let parameters = self.parameters(true);
        self.line("wir 1\nunit Main\nstatic @half = box(0.5)\nstatic @sum = block[0](0)".into());
        self.line(format!(
            "fn shuffle({parameters}) -> ({}) {{\n  let spare = block[0](1, 2)",
            results.join(", ")
        ));
        let arguments = self.arguments();
        self.line(format!("  return {arguments}\n}}\ninit {{"));
        self.scope = Default::default();
        self.statements(30);
        let (invariants, blocks, arguments) =
            (self.scope.clone(), self.rng.usize(1..6), self.arguments());
        self.line(format!("  jump block0(300, {arguments})"));
        for block in 0..blocks {
            self.scope = invariants.clone();
            let (fuel, parameters) = (self.name(), self.parameters(true));
            self.line(format!("block{block}({fuel}, {parameters}):"));
            self.statements(40);
            (0..4).for_each(|_| self.observe());
            self.branch(blocks, &fuel);
        }
        self.line(
            r#"done:
  let sum = load[0, immediate](@sum)
  let text = ccall caml_format_int("%d", sum)
  let length = buffer_length(text)
  let stdout = ccall caml_ml_open_descriptor_out(1)
  ccall caml_ml_output(stdout, text, 0, length)
  ccall caml_ml_flush(stdout)
  return
}"#
            .into(),
        );
    }
}
