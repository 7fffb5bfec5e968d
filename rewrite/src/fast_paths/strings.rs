//! Tests a string against a short constant, as a match on strings does, in one or two loads.

use windrow_ir::{
    BodyBuilder, Buffer, Comparison, Destination, IntKind, Prim, PrimaryMap, Role, Sign, Simple,
    Static, StaticData, Symbol, Width,
};
use windrow_runtime::Intrinsic;

use crate::copy::deliver;

/// Two loads cover this many bytes.
const LONGEST: usize = 16;

/// Ends the continuation in place of the call, if the call is such a test.
pub(super) fn compare_with_constant(
    out: &mut BodyBuilder,
    symbols: &PrimaryMap<Symbol, Static>,
    intrinsic: Intrinsic,
    operands: &[Simple],
    destination: Destination,
) -> bool {
    let length = operands.iter().find_map(|operand| match *operand {
        Simple::Symbol(symbol) if let StaticData::String(bytes) = &symbols[symbol].data => {
            Some(bytes.len())
        }
        _ => None,
    });
    let (Intrinsic::StringEqual(if_equal), Some(length @ 0..=LONGEST)) = (intrinsic, length) else {
        return false;
    };
    let different = out.declare(Role::Normal, []);
    // The constant is read too, since its bytes can be overwritten.
    let mut require_same = |int: IntKind, read: Prim, at: &[Simple]| {
        let [a, b] = [0, 1].map(|side| {
            out.bind(read, &[&operands[side..=side], at].concat())
                .into()
        });
        let same = out.bind(Prim::IntTest(int, Comparison::Eq, Sign::Signed), &[a, b]);
        let next = out.declare(Role::Normal, []);
        out.branch(same.into(), next, different);
        out.start(next);
    };
    require_same(IntKind::Tagged, Prim::BufferLength(Buffer::Bytes), &[]);
    let widths = [
        (Width::W64, IntKind::Int64),
        (Width::W32, IntKind::Int32),
        (Width::W16, IntKind::Tagged),
        (Width::W8, IntKind::Tagged),
    ];
    if let Some((width, int)) = widths
        .into_iter()
        .find(|(width, _)| width.bytes() <= length)
    {
        let last = Some(length - width.bytes()).filter(|&last| last > 0);
        for at in [0].into_iter().chain(last) {
            require_same(
                int,
                Prim::BufferLoad(Buffer::Bytes, width),
                &[Simple::Int(at as i64)],
            );
        }
    }
    deliver(out, &[Simple::boolean(if_equal)], destination);
    out.start(different);
    deliver(out, &[Simple::boolean(!if_equal)], destination);
    true
}
