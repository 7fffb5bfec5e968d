use windrow_ir::{
    Body, CodeId, Cont, EntityRef, Name, Prim, Program, SetId, Simple, Symbol, Terminator, Var,
    parse, print, print_code, verify,
};

use crate::{file, fixtures};

/// Everything in a body, but for how its pools and sets are laid out.
fn contents(body: &Body) -> String {
    let mut text = format!("{:?}", (&body.vars, &body.locals));
    for (var, name) in &body.var_names {
        text += &format!("{:?}", (var, name.as_bytes()));
    }
    for cont in body.conts.values() {
        let (params, operands) = (&body[cont.params], &body[cont.operands]);
        text += &format!("\n{:?}", (cont.role, params, operands, cont.location));
        text += &match cont.terminator {
            Terminator::Switch(cases, default) => format!("{:?}", (&body[cases], default)),
            other => format!("{other:?}"),
        };
        for binding in &body[cont.bindings] {
            text += &format!("{:?}", (binding.var, &body[binding.args], binding.location));
            text += &match binding.prim {
                Prim::MakeClosures(set) => format!("{:?}", body.sets[set]),
                other => format!("{other:?}"),
            };
        }
    }
    text
}

pub(crate) fn assert_round_trips(program: &Program) {
    let text = print(program);
    let mut again = parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(print(&again), text);
    for (id, code) in &mut again.codes {
        assert_eq!(contents(&code.body), contents(&program.codes[id].body));
        code.body = program.codes[id].body.clone();
    }
    assert_eq!(&again, program);
}

#[test]
fn fixtures_round_trip() {
    for (_, text) in fixtures() {
        assert_round_trips(&parse(&text).unwrap());
    }
}

/// What the fixtures have no use for.
const RARITIES: &str = r#"
    extern sin(float shallow) -> float gives float noalloc removable
    extern stub(value, value deep) argument_array
    export @shared = block[254, immutable](-0.0, 1e300, 5e-324, -inf, nan[0xfff0000000000001], poison[float])
    static @empty = block[3]()
    static @bytes = "\x00\xff\"`'\\\r\n\té"
    static @none = closure _
    in _
    static @Other = import
    static @least = box(-9223372036854775808n)
    in Main
    function_slot unused
    value_slot spare: int32
    location here = "a\x80.ml" 1:2 to 3:4 offset 50 in "M.f"
    init { return at here }
    fn f(at, push: nativeint) cold -> () at here {
      local saved: int64
      let a = perform(at) at "b.ml" 7:0
      let b = reperform(a, a, 0)
      let c = resume(a, b, 0, 0)
      run_stack(a, b, c)
      load64[bigstring](a, 0) at here
      ge[int32, unsigned](0xffffffffl, 1l)
      array_store[immediate](a, 0, poison)
      atomic_load(a)
      dls_get()
      poll()
      switch a { 5 -> rare, -3 -> empty, _ -> rare }
    rare cold:
      jump empty
    empty:
      switch a {}
    unreachable(x: float):
      reraise a
    }"#;

#[test]
fn rare_forms_round_trip() {
    let program = parse(&file(RARITIES)).unwrap();
    verify(&program).unwrap();
    assert_round_trips(&program);
}

#[test]
fn any_bytes_can_be_a_name() {
    let every_byte: Vec<u8> = (0..=255).collect();
    let words = [
        "", "_", "v1", "code0", "slot07", "poison", "at", "in", "a#1", "( +. )", "é",
    ];
    let names = words.iter().map(|word| word.as_bytes());
    for name in names.chain([&every_byte[..]]).map(Name::from) {
        let mut program = parse(&file(RARITIES)).unwrap();
        for code in program.codes.values_mut() {
            code.name = name.clone();
            let vars = code.body.vars.keys().filter(|_| !name.is_empty());
            code.body.var_names = vars.map(|var| (var, name.clone())).collect();
        }
        (program.units.values_mut().map(|unit| &mut unit.name))
            .chain(program.symbols.values_mut().map(|symbol| &mut symbol.name))
            .chain(
                program
                    .externs
                    .values_mut()
                    .map(|function| &mut function.name),
            )
            .chain(program.function_slots.values_mut())
            .chain(program.value_slots.values_mut().map(|slot| &mut slot.name))
            .chain(program.locations.values_mut().map(|place| &mut place.file))
            .for_each(|place| *place = name.clone());
        assert_round_trips(&program);
    }
}

#[test]
fn files_are_read_as_editors_save_them() {
    for (_, text) in fixtures() {
        let saved = format!(
            "\u{feff}\r\n{}",
            text.trim_end().replace('\n', " \t\r\n\r\n")
        );
        assert_eq!(parse(&saved), parse(&text));
    }
}

#[test]
fn errors_give_the_place_and_the_cause() {
    let header = |text: &str| parse(text).unwrap_err().to_string();
    assert_eq!(
        header(""),
        "1:1: this is not .wir text, which starts with `wir 1`"
    );
    assert_eq!(
        header("wir 2"),
        "1:5: this is version 2 of .wir, and only version 1 can be read"
    );
    assert!(header("wir 1\nfn f() {").starts_with("2:4: a function needs a unit"));
    let cases = [
        ("", "2:6: this unit has no `init`"),
        (
            "init { return }\ninit { return }",
            "4:1: the unit already has an `init`",
        ),
        ("init { return x }", "3:15: there is no variable `x`"),
        (
            "init { jump k4000000000 }",
            "3:13: there is no continuation `k4000000000`",
        ),
        ("init { tail call `é`() }", "3:18: there is no function `é`"),
        (
            "fn f(x, x) { return }",
            "3:9: there is already a variable `x`",
        ),
        (
            "init { let x = plus(1) }",
            "3:16: expected a primitive or a call, found `plus`",
        ),
        ("init { add(1 2) }", "3:14: expected `,` or `)`, found `2`"),
        (
            "init { box[int](1) }",
            "3:12: expected one of `float`, `int32`, `int64`, `nativeint`",
        ),
        ("init { block[256](1) }", "3:14: 256 is out of range"),
        (
            "init { return 4611686018427387904 }",
            "3:15: 4611686018427387904 is out of range",
        ),
        ("init { return \"é\\q\" }", "3:17: unknown escape"),
        (
            "init { return \"a }",
            "3:15: expected an operand, found an unclosed quotation",
        ),
        ("init { return\npoll() }", "4:1: expected `}` or a label"),
        (
            "init { poll()",
            "3:14: expected `let`, a primitive, a call, or an ending",
        ),
    ];
    for (items, expected) in cases {
        let message = header(&file(items));
        assert!(message.starts_with(expected), "{items}: {message}");
    }
}

#[test]
fn damaged_text_is_refused_or_read_without_a_panic() {
    let text = file(RARITIES);
    let mut refused = 0;
    for (index, c) in text.char_indices() {
        let (before, after) = (&text[..index], &text[index + c.len_utf8()..]);
        for damaged in [
            before.to_owned(),
            format!("{before}{after}"),
            format!("{before}é{after}"),
        ] {
            refused += usize::from(windrow_ir::parse_verified(&damaged).is_err());
        }
    }
    assert!(refused > text.len());
}

#[test]
fn broken_programs_are_printed() {
    let mut program = parse(&file("init { add(1, 2)\n return }")).unwrap();
    let code = CodeId::new(0);
    let body = &mut program.codes[code].body;
    body.bindings_mut()[0].prim = Prim::MakeClosures(SetId::new(5));
    body.operands_mut()[0] = Simple::Var(Var::new(8));
    body.operands_mut()[1] = Simple::Symbol(Symbol::new(9));
    body.conts[Body::ENTRY].terminator = Terminator::Jump(Cont::new(7), None);
    let expected = "fn Main#0() -> () {\n  let v0 = closures[set5](v8, @symbol9)\n  jump k7\n}\n";
    assert_eq!(print_code(&program, code), expected);
    assert_eq!(
        verify(&program).unwrap_err().to_string(),
        "`Main` (code0), binding of v0: v8 does not exist\n\
         `Main` (code0), end of k0: k7 does not exist"
    );
}

#[test]
fn shared_slots_and_their_offsets_round_trip() {
    let slots = "export function_slot f offset 3 size 2\nfunction_slot g dead\n\nimport value_slot x: float\n";
    let program = parse(&file(&format!("init {{ return }}\n{slots}"))).unwrap();
    assert_eq!(program.shared_slots().count(), 2);
    assert!(print(&program).ends_with(slots));
    let forged = parse(&file(
        "init { return }\nvalue_slot x offset 4000000000 size 1",
    ))
    .unwrap();
    assert!(verify(&forged).is_err());
}
