//! What to run for each primitive. The match has no wildcard, so a new one needs a case.

use windrow::ir::{
    ArrayKind, AtomicOp, BigarrayOp, Body, Buffer, Element, FlatOp, IntOp, Kind, Marker, Number,
    Prim, PrimaryMap, RawOp, RuntimeOp,
};

use super::edges;

const V: Kind = Kind::Value;

/// Statements that run for every edge value of `a`, and of `b`.
///
/// They are separated by `|`. `OP` stands for the primitive, and `?KIND x` prints `x`.
pub(super) struct Case {
    pub(super) params: Vec<Kind>,
    pub(super) statements: String,
    /// Whether zero is left out of the edge values.
    pub(super) divides: bool,
}

fn case(params: &[Kind], statements: impl Into<String>) -> Case {
    Case {
        params: params.into(),
        statements: statements.into(),
        divides: false,
    }
}

/// Constant operands select other instructions than variables do.
fn on_numbers(prim: Prim) -> Vec<Case> {
    let (body, slots) = (Body::default(), PrimaryMap::new());
    let signature = prim.signature(&body, &slots);
    let (first, result) = (signature.arguments.kind(0), signature.result);
    let divides = matches!(prim, Prim::IntArith(_, IntOp::Div | IntOp::Mod));
    let with = |kind, form: &str| {
        let statement = |edge: String| format!("?{result} OP({})", form.replace('#', &edge));
        edges(kind, divides)
            .into_iter()
            .map(statement)
            .collect::<Vec<_>>()
            .join("|")
    };
    let mut cases = if signature.arguments.count() == Some(1) {
        vec![
            case(&[first], format!("?{result} OP(a)")),
            case(&[], with(first, "#")),
        ]
    } else {
        let second = signature.arguments.kind(1);
        vec![
            case(&[first, second], format!("?{result} OP(a, b)")),
            case(&[first], with(second, "a, #")),
            case(&[second], with(first, "#, a")),
        ]
    };
    cases.iter_mut().for_each(|case| case.divides = divides);
    cases
}

/// Shows the result on a block of each shape, and on these other operands.
fn on_shapes(result: Kind, others: &[&str]) -> Vec<Case> {
    const SHAPES: [&str; 9] = [
        "block[0](1, 2)",
        "block[243](1)",
        "block[246](1)",
        "block[254](1.5, 2.5)",
        "box[float](1.5)",
        "box[int32](1l)",
        "packed_array[int64](1L, 2L)",
        "mixed_block[3](1, 2.5)",
        "null()",
    ];
    let shapes = SHAPES
        .iter()
        .map(|shape| format!("let x = {shape}|?{result} OP(x)"));
    let others = others.iter().map(|other| format!("?{result} OP({other})"));
    shapes
        .chain(others)
        .map(|statements| case(&[], statements))
        .collect()
}

fn block_of(kind: Kind) -> String {
    let tag = if kind == Kind::FLOAT { 254 } else { 0 };
    format!("let x = block[{tag}](a, b, a)")
}

fn buffer(buffer: Buffer) -> (&'static str, &'static str) {
    match buffer {
        Buffer::Bytes => ("let x = call pattern()", "?value x"),
        Buffer::Bigstring => (
            "let bytes = call pattern()|let x = call to_bigstring(bytes)",
            "?value call of_bigstring(x)",
        ),
    }
}

pub(super) fn cases(prim: Prim, spelling: &str) -> Vec<Case> {
    let one = |params: &[Kind], statements: &str| vec![case(params, statements)];
    match prim {
        Prim::PhysEqual
        | Prim::IntArith(..)
        | Prim::IntShift(..)
        | Prim::IntTest(..)
        | Prim::IntCompare(_)
        | Prim::ByteSwap(_)
        | Prim::BooleanNot
        | Prim::FloatArith(_)
        | Prim::FloatUnary(_)
        | Prim::FloatTest(_)
        | Prim::FloatCompare
        | Prim::BitsOfFloat
        | Prim::FloatOfBits
        | Prim::BitsOfInt
        | Prim::IntOfBits
        | Prim::Float32(_) => on_numbers(prim),
        // The verifier refuses these.
        Prim::Convert(from, to) if from.is_vector() || to.is_vector() => Vec::new(),
        Prim::Convert(..) => on_numbers(prim),
        Prim::MakeBlock(..) => one(&[V], "?value OP(a, \"text\")"),
        Prim::BlockLoad(_, field, _) => {
            let k = field.kind();
            one(&[k, k], &format!("{}|?{k} OP(x)", block_of(k)))
        }
        Prim::BlockSet(_, field) => {
            let k = field.kind();
            one(&[k, k], &format!("{}|OP(x, a)|?value x", block_of(k)))
        }
        Prim::ArrayLoad(ArrayKind::Generic) => [V, Kind::FLOAT]
            .map(|k| case(&[k, k], block_of(k) + "|?value OP(x, 1)"))
            .into(),
        Prim::ArraySet(ArrayKind::Generic) => vec![
            case(&[V, V], block_of(V) + "|OP(x, 2, b)|?value x"),
            case(
                &[Kind::FLOAT; 2],
                block_of(Kind::FLOAT) + "|let y = box[float](b)|OP(x, 2, y)|?value x",
            ),
        ],
        Prim::ArrayLoad(array) => {
            let k = array.kind();
            one(&[k, k], &format!("{}|?{k} OP(x, 1)", block_of(k)))
        }
        Prim::ArraySet(array) => {
            let k = array.kind();
            one(&[k, k], &format!("{}|OP(x, 2, b)|?value x", block_of(k)))
        }
        Prim::ArrayLength | Prim::GetTag => on_shapes(V, &["\"eight by\""]),
        Prim::IsInt | Prim::ObjTag => on_shapes(V, &["0", "-1"]),
        Prim::BufferLength(it) => one(&[], &format!("{}|?value OP(x)", buffer(it).0)),
        Prim::BufferLoad(it, width) => {
            let (k, last) = (width.kind(), 136 - width.bytes());
            one(
                &[],
                &format!(
                    "{}|?{k} OP(x, 0)|?{k} OP(x, 3)|?{k} OP(x, {last})",
                    buffer(it).0
                ),
            )
        }
        Prim::BufferSet(it, width) => {
            let ((make, show), last) = (buffer(it), 136 - width.bytes());
            one(
                &[width.kind()],
                &format!("{make}|OP(x, 3, a)|OP(x, {last}, a)|{show}"),
            )
        }
        Prim::Box(number) | Prim::Unbox(number) => {
            let k = Kind::Naked(number);
            one(
                &[k],
                &format!(
                    "let x = box[{k}](a)|?value x|?{k} unbox[{k}](x)|?{k} unbox[{k}](@box_{k})"
                ),
            )
        }
        Prim::MakeClosures(_) | Prim::ProjectFunction(..) | Prim::ProjectValue(..) => one(
            &[V],
            "let f = closures[member; held](a)|let g = sibling[member, member](f)\
             |?value captured[member, held](g)|?value apply g(a)",
        ),
        Prim::GlobalLoad(_) => one(
            &[],
            &format!("?value {}()", spelling.replace("@global", "@early")),
        ),
        Prim::GlobalInit(_) => one(&[], "OP(\"late\")|?value global_load[@global]()"),
        Prim::LocalLoad(_) | Prim::LocalSet(_) => one(
            &[V],
            "local cell|local_store[cell](a)|?value local_load[cell]()",
        ),
        Prim::AtomicLoad => one(&[V], "let x = block[0](a)|?value OP(x)"),
        Prim::DlsGet | Prim::Poll => one(&[], "?value OP()"),
        Prim::Bigarray(op) => bigarray(op, spelling),
        Prim::Flat(op) => vec![flat(op)],
        Prim::Raw(op) => raw(op),
        Prim::Atomic(op) => atomic(op),
        Prim::Runtime(op) => runtime(op),
        Prim::Marker(it) => vec![marker(it)],
    }
}

fn bigarray(op: BigarrayOp, spelling: &str) -> Vec<Case> {
    let make = |kind, layout| {
        format!(
            "let sizes = block[0](2, 3, 4)|let x = ccall caml_ba_create({kind}, {layout}, sizes)"
        )
    };
    let element = match op {
        BigarrayOp::Dimension(_) | BigarrayOp::Kind | BigarrayOp::Layout => {
            return [make(1, 0), make(12, 1)]
                .map(|make| case(&[], make + "|?value OP(x)"))
                .into();
        }
        BigarrayOp::Alignment(_) => {
            return vec![case(
                &[V],
                make(3, 0) + "|?value OP(x, a)|?value bigarray_alignment[16](x, a)",
            )];
        }
        BigarrayOp::Load(element) | BigarrayOp::Set(element) => element,
    };
    // 16-bit floats came with OCaml 5.2.
    if element == Element::Float16 && crate::support::ocaml().is_none_or(|it| it.version.major < 5)
    {
        return Vec::new();
    }
    let kind = Element::OF_KIND
        .iter()
        .position(|&it| it == element)
        .unwrap_or(0);
    let (k, name) = (element.kind(), &spelling[spelling.find('[').unwrap_or(0)..]);
    let (param, values) = match element.is_complex() {
        true => (
            Kind::FLOAT,
            "let c = block[254](a, b)|let d = block[254](b, a)".to_owned(),
        ),
        false => (k, format!("let c = opaque[{k}](a)|let d = opaque[{k}](b)")),
    };
    let statements = format!(
        "{}|{values}|let i = opaque[value](5)|bigarray_store{name}(x, 4, d)|bigarray_store{name}(x, 6, d)\
         |bigarray_store{name}(x, i, c)|?{k} bigarray_load{name}(x, 4)|?{k} bigarray_load{name}(x, i)\
         |?{k} bigarray_load{name}(x, 6)",
        make(kind, 0)
    );
    vec![case(&[param, param], statements)]
}

fn flat(op: FlatOp) -> Case {
    let mixed = |word: u32, k: Kind| {
        let (before, after) = (
            "1L, ".repeat(word as usize),
            word as usize + k.bytes().div_ceil(8),
        );
        (
            format!("let x = mixed_block[0](\"text\", {before}a, 9L)"),
            format!("?int64 flat_load[{after}, int64](x)"),
        )
    };
    match op {
        FlatOp::MakeMixed(..) => {
            // The second is too large for the minor heap.
            let many = "a, ".repeat(300);
            case(
                &[Kind::FLOAT],
                format!(
                    "let y = block[0](7)|let x = OP(y, 1, a, -2l, 1.5s)|let large = OP(y, {many}3s)\
                     |ccall caml_gc_minor(0)|?value load[0](x)|?float flat_load[0, float](x)\
                     |?int32 flat_load[1, int32](x)|?float32 flat_load[2, float32](x)\
                     |?int8 flat_load[300, int8](large)"
                ),
            )
        }
        FlatOp::Load(word, number, _) => {
            let k = Kind::Naked(number);
            let (make, next) = mixed(word, k);
            case(&[k], format!("{make}|?{k} OP(x)|{next}"))
        }
        FlatOp::Set(word, number) => {
            let k = Kind::Naked(number);
            let (make, next) = mixed(word, k);
            case(
                &[k, k],
                format!("{make}|OP(x, b)|?{k} flat_load[{word}, {k}](x)|{next}"),
            )
        }
        FlatOp::MakePacked(element) | FlatOp::PackedLength(element) => {
            let k = Kind::Naked(element);
            let mut lists = vec!["", "a", "a, b, a", "b, b, a, a, b, a, b, a, b"];
            lists.extend((element == Number::Int64).then_some("a, -7, 1.5, -2l, 0.5s, -3s"));
            let show = |(n, list)| {
                format!(
                    "let x{n} = packed_array[{k}]({list})|?value x{n}|?value packed_length[{k}](x{n})"
                )
            };
            case(
                &[k, k],
                lists
                    .into_iter()
                    .enumerate()
                    .map(show)
                    .collect::<Vec<_>>()
                    .join("|"),
            )
        }
        FlatOp::PackedLoad(_, k) => case(
            &[],
            format!("let x = call pattern()|let i = opaque[value](1)|?{k} OP(x, 0)|?{k} OP(x, i)"),
        ),
        FlatOp::PackedSet(_, k) => case(
            &[k],
            "let x = call pattern()|let i = opaque[value](1)|OP(x, i, a)|?value x",
        ),
    }
}

fn raw(op: RawOp) -> Vec<Case> {
    const MEMORY: &str = "let p = ccall calloc(1n, 128n)";
    match op {
        RawOp::Peek(k) | RawOp::Poke(k) => vec![case(
            &[k],
            format!("{MEMORY}|poke[{k}](p, a)|?{k} peek[{k}](p)|?int64 peek[int64](p)"),
        )],
        RawOp::ReadOffset(k, _) | RawOp::WriteOffset(k) => {
            let read = match op {
                RawOp::ReadOffset(..) => "OP".to_owned(),
                _ => format!("read_offset[{k}]"),
            };
            let fields = if k == V {
                "block[0](1, 2, 3)".to_owned()
            } else {
                format!("block[254]({}0.5)", "1.5, ".repeat(9))
            };
            let mixed = format!(
                "mixed_block[0]({}{}1L)",
                if k == V { "1, 2, " } else { "1, " },
                "1L, ".repeat(9)
            );
            let outside = format!("{MEMORY}|let x = null()|let at = convert[nativeint, int64](p)");
            let inside = ["call pattern()", &fields, &mixed]
                .map(|make| format!("let x = {make}|let at = opaque[int64](8L)"));
            let access = |make: String| {
                case(
                    &[k],
                    format!("{make}|write_offset[{k}](x, at, a)|?{k} {read}(x, at)|?value x"),
                )
            };
            let mut cases: Vec<_> = inside.into_iter().chain([outside]).map(access).collect();
            cases.extend((k == V).then(|| {
                surviving(&format!(
                    "write_offset[value](x, 8L, y)|?value {read}(x, 8L)"
                ))
            }));
            cases
        }
        RawOp::IntAsPointer => vec![case(
            &[Kind::Naked(Number::Int64)],
            format!(
                "{MEMORY}|poke[int64](p, 0x7fbL)|let q = add[nativeint](p, 8n)|poke[int64](q, a)\
                 |let half = lsr[nativeint](q, 1)|let n = convert[nativeint, value](half)|let x = OP(n)\
                 |?value is_int(x)|?int64 read_offset[int64](x, 0L)"
            ),
        )],
        RawOp::Header => on_shapes(Kind::Naked(Number::Nativeint), &["\"static\""]),
    }
}

/// A store of the young `y` into field 1 of the old `x` must tell the collector.
fn surviving(store: &str) -> Case {
    case(
        &[V],
        format!(
            "let x = block[0](0, 0)|ccall caml_gc_minor(0)|let y = block[0](a, 1)|{store}\
             |ccall caml_gc_minor(0)|?value block[0](2, 3)|?value x"
        ),
    )
}

fn atomic(op: AtomicOp) -> Vec<Case> {
    let on_integers = |operands| {
        case(
            &[V, V],
            format!("let x = block[0](0, a)|?value OP(x, 1{operands})|?value x"),
        )
    };
    match op {
        AtomicOp::Load => vec![on_integers("")],
        AtomicOp::FetchAdd | AtomicOp::Arith(_) => vec![on_integers(", b")],
        AtomicOp::Set | AtomicOp::Exchange => {
            vec![on_integers(", b"), surviving("?value OP(x, 1, y)")]
        }
        AtomicOp::CompareAndSet | AtomicOp::CompareExchange => vec![
            on_integers(", b, 12345"),
            surviving("?value OP(x, 1, 0, y)|?value OP(x, 1, x, 0)|?value OP(x, 1, y, y)"),
        ],
    }
}

fn runtime(op: RuntimeOp) -> Vec<Case> {
    match op {
        RuntimeOp::Duplicate => {
            let mut cases = on_shapes(V, &["7", "\"text\""]);
            cases.push(case(
                &[Kind::FLOAT],
                "let x = mixed_block[0, immutable](1, 0.5)|let y = OP(x)|store[0](y, 2)|flat_store[0, float](y, a)\
                 |?value x|?value y|?float flat_load[0, float](x)|?float flat_load[0, float](y)",
            ));
            cases
        }
        RuntimeOp::Null => vec![case(
            &[],
            "let x = OP()|let y = block[0](x)|ccall caml_gc_minor(0)|let z = load[0](y)|?value is_null(z)",
        )],
        RuntimeOp::IsNull | RuntimeOp::IsBoxedFloat => on_shapes(V, &["0", "-1"]),
        RuntimeOp::IsFlatFloatArray => on_shapes(V, &[]),
        RuntimeOp::TlsGet | RuntimeOp::TlsSet => vec![case(
            &[V],
            "?value tls_get()|let x = block[0](a, 1)|tls_set(x)|ccall caml_gc_minor(0)|?value block[0](2, 3)|?value tls_get()",
        )],
        RuntimeOp::CpuRelax => vec![case(&[], "?value OP()")],
        RuntimeOp::ProbeIsEnabled => vec![case(
            &[V],
            "let x = call pattern()|?value OP(x)|store16(x, 0, a)|?value OP(x)",
        )],
    }
}

fn marker(marker: Marker) -> Case {
    match marker {
        // This also takes each kind through a closure and a local.
        Marker::Opaque(k) => case(
            &[k],
            format!(
                "local cell: {k}|let x = OP(a)|local_store[cell](x)|let y = local_load[cell]()\
                 |let f = closures[member; held_{k}](y)|let g = opaque[value](f)|ccall caml_gc_minor(0)\
                 |?{k} captured[member, held_{k}](g)"
            ),
        ),
        Marker::Invalid(k) => case(
            &[],
            format!(
                "let no = opaque[value](0)|if no then bad else good|bad:|?{k} OP()|return 0|good:|?value no"
            ),
        ),
        Marker::OptimisedOut(k) => case(
            &[V],
            format!("let x = OP()|jump next(x, a)|next(_: {k}, y):|?value y"),
        ),
        Marker::EnterInlined => case(&[], "?value OP()"),
        Marker::BeginRegion(_) => case(
            &[V],
            "let r = OP()|let x = block[0](a)|?value in_region(x, r)|end_region(r)",
        ),
        Marker::EndRegion(_) => case(
            &[V],
            "let r = begin_region()|let x = block[0](a)|?value in_region(x, r)|?value OP(r)",
        ),
        Marker::InRegion => case(
            &[V],
            "let outer = begin_region()|let inner = begin_region()|let x = block[0](a, 1)|let y = OP(x, outer)\
             |end_region(inner)|store[1](y, 2)|?value load[1](y)|?value load[0](y)|end_region(outer)",
        ),
    }
}
