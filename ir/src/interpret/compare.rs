//! What the runtime reads of a value's structure: its order, and an exception's description.

use std::cmp::Ordering;

use super::heap::{Attempt, Data, Heap, Value};
use super::machine::Machine;
use crate::{FieldKind, Number, tag};

pub(super) enum Compared {
    Ordered(Ordering),
    /// A NaN was met, and the order is not total.
    Unordered,
    Functions,
}

impl Machine<'_, '_> {
    /// OCaml's polymorphic comparison. In the `total` order NaN equals itself, and is least.
    pub(super) fn compare(&mut self, a: Value, b: Value, total: bool) -> Attempt<Compared> {
        let mut pending = vec![(a, b)];
        while let Some((a, b)) = pending.pop() {
            // Cyclic values may never be told apart.
            self.spend_fuel()?;
            let order = match (a.inspected()?, b.inspected()?) {
                _ if total && a == b => Ordering::Equal,
                (Value::Naked(Number::Float, a), Value::Naked(Number::Float, b)) => {
                    let (a, b) = (f64::from_bits(a), f64::from_bits(b));
                    match a.partial_cmp(&b) {
                        None if !total => return Ok(Compared::Unordered),
                        order => order.unwrap_or(b.is_nan().cmp(&a.is_nan())),
                    }
                }
                (Value::Pointer(..), Value::Pointer(..)) => {
                    match self.heap.compare_objects(a, b, &mut pending)? {
                        Some(order) => order,
                        None => return Ok(Compared::Functions),
                    }
                }
                (Value::Pointer(..), _) => Ordering::Greater,
                (_, Value::Pointer(..)) => Ordering::Less,
                _ => (self.heap.bits(a)? as i64).cmp(&(self.heap.bits(b)? as i64)),
            };
            if order.is_ne() {
                return Ok(Compared::Ordered(order));
            }
        }
        Ok(Compared::Ordered(Ordering::Equal))
    }
}

impl Heap<'_> {
    /// Compares two objects but for their fields, which it adds to `pending`. Two closures have no order.
    fn compare_objects(
        &self,
        a: Value,
        b: Value,
        pending: &mut Vec<(Value, Value)>,
    ) -> Attempt<Option<Ordering>> {
        let tags = [self.tag(a)?, self.tag(b)?];
        let tags = tags.map(|tag| if tag == tag::INFIX { tag::CLOSURE } else { tag });
        Ok(Some(match (self.data(a), self.data(b)) {
            _ if tags[0] != tags[1] => tags[0].cmp(&tags[1]),
            _ if tags[0] == tag::CLOSURE => return Ok(None),
            _ if tags[0] == tag::OBJECT => {
                let id = |object| self.int(self.load(object, 1, FieldKind::Value)?);
                id(a)?.cmp(&id(b)?)
            }
            (Some(Data::String(a)), Some(Data::String(b))) => a.cmp(b),
            (Some(&Data::Boxed(number, a)), _) => {
                pending.push((a, self.unbox(number, b)?));
                Ordering::Equal
            }
            _ => {
                let (a, b) = (&self.block(a)?.fields, &self.block(b)?.fields);
                pending.extend(a.iter().copied().zip(b.iter().copied()).rev());
                a.len().cmp(&b.len())
            }
        }))
    }

    /// The text that the runtime gives an uncaught exception, such as `Failure("boom")`.
    pub(super) fn describe_exception(&self, exception: Value) -> Attempt<String> {
        let text = |string| self.string(string).map(String::from_utf8_lossy);
        let first = |block| self.load(block, 0, FieldKind::Value);
        let block = self.block(exception)?;
        if block.tag != 0 {
            return Ok(text(first(exception)?)?.into());
        }
        let name = text(first(first(exception)?)?)?;
        let arguments = match (&*name, &block.fields[1..]) {
            ("Match_failure" | "Assert_failure" | "Undefined_recursive_module", &[place]) => {
                &self.block(place)?.fields
            }
            (_, arguments) => arguments,
        };
        let arguments = arguments.iter().map(|argument| {
            Ok(match argument.inspected()? {
                Value::Int(n) => n.to_string(),
                other => text(other).map_or("_".into(), |string| format!("\"{string}\"")),
            })
        });
        let arguments = arguments.collect::<Attempt<Vec<_>>>()?;
        Ok(format!("{name}({})", arguments.join(", ")))
    }
}
