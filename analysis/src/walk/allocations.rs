//! How blocks, closures and static data become sources.

use windrow_ir::{CodeId, Mutability, StaticData, Symbol, tag};
use windrow_rules::Node;

use super::Context;
use crate::accumulator::{Accumulator, Definition};
use crate::nodes::Extra;
use crate::{Access, Builtin, Input, values};

/// Whether the runtime gives blocks of this tag a life of their own, as it does lazy values.
fn is_special(block_tag: u8) -> bool {
    block_tag >= tag::FORCING && block_tag != tag::DOUBLE_ARRAY
}

impl Accumulator {
    pub(super) fn block(
        &mut self,
        context: &Context,
        block: Node,
        block_tag: u8,
        mutability: Mutability,
        fields: impl ExactSizeIterator<Item = Node>,
    ) {
        match block_tag {
            tag::LAZY if context.is_audit() && fields.len() == 1 => {
                self.notes.values.push((block, values::block(block_tag)));
                return fields.for_each(|thunk| self.graph.alias(block, thunk));
            }
            tag::LAZY if context.has_arms() && fields.len() == 1 => {
                return fields.for_each(|thunk| self.lazy(block, thunk));
            }
            tag::OBJECT if context.has_arms() && fields.len() == 2 => {
                return self.exception_constructor(block, fields);
            }
            _ if is_special(block_tag) => {
                self.graph.any_source(block);
                return fields.for_each(|field| self.graph.opaque_use(block, field));
            }
            _ => {}
        }
        self.notes.values.extend(
            context
                .has_arms()
                .then_some((block, values::block(block_tag))),
        );
        let definition = Definition::Block {
            cells: if fields.len() == 0 {
                block
            } else {
                self.next_node()
            },
            size: fields.len() as u32,
        };
        self.define(block, definition);
        for (position, initial) in (0..).zip(fields) {
            let cell = self.extra(Extra::Cell(block, position));
            self.graph.alias(cell, initial);
            self.graph
                .constructor(block, Access::Position(position).field(), cell);
            self.graph.constructor(block, Access::Element.field(), cell);
            if let Some(access) = Access::in_variant(block_tag, position) {
                self.graph.constructor(block, access.field(), cell);
            }
            if mutability == Mutability::Mutable {
                self.graph
                    .parameter(block, Input::Position(position).cofield(), cell);
                self.graph.parameter(block, Input::Element.cofield(), cell);
            } else {
                self.define(cell, Definition::Same(initial));
            }
        }
        if mutability == Mutability::Mutable {
            self.retaggable(block);
        }
    }

    /// A block that is only itself until something reads a field. Gives the node for that, which is unknown.
    fn sealed(&mut self, block: Node, block_tag: u8) -> Node {
        let contents = self.extra(Extra::Cell(block, 0));
        for access in [Access::Position(0), Access::Position(1), Access::Element] {
            self.graph.constructor(block, access.field(), contents);
        }
        self.exists(block);
        self.notes.values.push((block, values::block(block_tag)));
        contents
    }

    /// Once forced, a lazy value may be replaced by what it computed.
    fn lazy(&mut self, block: Node, thunk: Node) {
        let (contents, forced) = (
            self.sealed(block, tag::LAZY),
            self.extra(Extra::NewTag(block)),
        );
        self.graph.opaque_use(contents, thunk);
        self.graph.opaque_use(contents, forced);
        self.graph.propagate(forced, block, Builtin::Outside.node());
    }

    fn exception_constructor(&mut self, block: Node, fields: impl Iterator<Item = Node>) {
        let contents = self.sealed(block, tag::OBJECT);
        self.graph.any_source(contents);
        self.graph.needs(block, contents);
        fields.for_each(|field| self.graph.opaque_use(contents, field));
        for input in [Input::Position(0), Input::Position(1), Input::Element] {
            self.graph
                .parameter(block, input.cofield(), Builtin::Outside.node());
        }
    }

    /// A block whose fields are all unknown.
    pub(super) fn caught(&mut self, exception: Node) {
        let contents = self.extra(Extra::Cell(exception, 0));
        self.graph.any_source(contents);
        self.graph
            .constructor(exception, Access::Element.field(), contents);
        self.arrays.push((exception, contents));
    }

    pub(super) fn retaggable(&mut self, block: Node) {
        let tag = self.extra(Extra::NewTag(block));
        self.graph.parameter(block, Input::Tag.cofield(), tag);
        self.graph.constructor(block, Access::Retagged.field(), tag);
    }

    pub(super) fn closure(&mut self, closure: Node, code: Option<CodeId>, parts: Node) {
        let code = code.map(CodeId::as_u32);
        self.define(closure, Definition::Closure { code, parts });
        self.closures.extend(code.map(|code| (closure, code)));
        // It may have no code, or code that takes nothing and so has no witness.
        self.exists(closure);
    }

    pub(super) fn exists(&mut self, node: Node) {
        self.graph
            .constructor(node, Access::Exists.field(), Builtin::Outside.node());
    }

    pub(crate) fn symbol(&mut self, context: &Context, symbol: Symbol) {
        let node = context.nodes.symbol(symbol);
        match &context.program.symbols[symbol].data {
            StaticData::Block(block_tag, mutability, fields) => {
                let fields = fields.iter().map(|&field| context.constant(field));
                self.block(context, node, *block_tag, *mutability, fields);
                // It may be empty, or hold nothing but itself.
                self.exists(node);
            }
            StaticData::String(_) => self.graph.alias(node, Builtin::String.node()),
            StaticData::Boxed(number, _) => self.graph.alias(node, Builtin::number(*number).node()),
            StaticData::Closure(code) => self.closure(node, *code, node),
            StaticData::Exception(_) if context.is_audit() => {
                self.exception_constructor(node, [].into_iter())
            }
            StaticData::Exception(_) => self.graph.any_source(node),
            StaticData::Global | StaticData::ImportedGlobal => {}
        }
    }
}
