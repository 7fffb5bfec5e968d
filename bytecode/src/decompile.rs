//! Turns stack code into SSA, each function on its own: `split` finds blocks and turns the stack
//! into slots, `ssa` says which slots become parameters, and `translate` writes the body.

mod c_call;
mod control;
mod destinations;
mod lifetimes;
mod recursion;
mod split;
mod ssa;
mod translate;

use rayon::prelude::*;
use windrow_ir::{
    Body, BodyBuilder, Callee, Code, Destination, EntityRef, Kind, LocationId, Name, Program,
    Simple,
};

use self::recursion::Shapes;
use self::split::Graph;
use self::ssa::Ssa;
use self::translate::Translator;
use crate::Error;
use crate::debug::{DebugInfo, Home};
use crate::layout::{Function, Image, Layout, Role};

pub(crate) fn program(
    image: &Image,
    read_debug: impl FnOnce() -> Result<DebugInfo, Error> + Send,
) -> Result<Program, Error> {
    let (debug, layout) = rayon::join(read_debug, || Layout::new(image));
    let (debug, mut layout) = (debug?, layout?);
    let decompile = |function| code(&layout, &debug, function);
    let codes: Vec<_> = layout
        .functions
        .par_iter()
        .with_max_len(64)
        .map(decompile)
        .collect();
    let program = &mut layout.program;
    program.codes.reserve(codes.len());
    for (function, code) in layout.functions.iter().zip(codes) {
        let id = program.codes.push(code?);
        let Role::Member(set, member) = function.role else {
            continue;
        };
        program.function_slots[set.function_slot(member)] = program.codes[id].name.clone();
        for variable in debug.variables(function.start, function.end) {
            if let Home::Closure { offset } = variable.home
                && let Some(slot) = set.value_at(member, offset)
            {
                program.value_slots[slot].name = variable.name.clone();
            }
        }
    }
    for (id, position) in destinations::find(program, &layout.functions) {
        layout.program.codes[id].body = body(
            &layout,
            &debug,
            &layout.functions[id.index()],
            Some(position),
        )?;
    }
    let mut program = layout.program;
    if debug.has_positions {
        program.locations = debug.locations;
    }
    Ok(program)
}

fn code(layout: &Layout, debug: &DebugInfo, function: &Function) -> Result<Code, Error> {
    let (name, location) = match function.role {
        Role::Initialiser => (layout.program.units[function.unit].name.clone(), None),
        Role::Member(set, _) => source(debug, function, set.pc).unwrap_or_default(),
        Role::Forwarder(..) | Role::Reifier(_) => Default::default(),
    };
    Ok(Code {
        name,
        unit: function.unit,
        location: location.filter(|_| debug.has_positions),
        takes_closure: !matches!(function.role, Role::Initialiser),
        is_tupled: false,
        zero_alloc: None,
        results: vec![Kind::Value],
        body: body(layout, debug, function, None)?,
    })
}

/// A function's name and position. The event that spans it gives way to one that spans only its
/// body when they coincide, but there is often another just after its closure is built.
fn source(
    debug: &DebugInfo,
    function: &Function,
    built_at: u32,
) -> Option<(Name, Option<LocationId>)> {
    const CLOSURE_LENGTH: u32 = 3;
    let first = debug.events(function.start, function.end).first()?;
    let after = debug.events(built_at + CLOSURE_LENGTH, built_at + CLOSURE_LENGTH + 1);
    let whole = [first]
        .into_iter()
        .chain(after)
        .find(|event| event.is_pseudo)
        .unwrap_or(first);
    Some((
        debug.locations[first.location].definition.clone(),
        Some(whole.location),
    ))
}

/// With a `position`, that is what its second argument always is.
fn body(
    layout: &Layout,
    debug: &DebugInfo,
    function: &Function,
    position: Option<u32>,
) -> Result<Body, Error> {
    if let Role::Forwarder(set, arity) = function.role {
        return Ok(recursion::forwarder(set, arity));
    }
    if let Role::Reifier(reify) = function.role {
        let mut builder = BodyBuilder::new([Kind::Value; 2]);
        builder.call(Callee::C(reify), &[Simple::UNIT; 3], Destination::Tail);
        return Ok(builder.finish());
    }
    let graph = Graph::new(
        &layout.code,
        function,
        debug.variables(function.start, function.end),
    )?;
    let ssa = Ssa::new(&graph);
    let events = if debug.has_positions {
        debug.events(function.start, function.end)
    } else {
        &[]
    };
    let translate =
        |shapes| Translator::new(layout, function, &graph, &ssa, events, shapes).run(position);
    // What a `let rec` allocates in advance is known only once the code that fills it has been met.
    let (body, shapes) = translate(Shapes::default())?;
    if shapes.is_empty() {
        Ok(body)
    } else {
        Ok(translate(shapes)?.0)
    }
}
