//! Whether an expression does more than give a value, as far as its text and types show.

use super::expressions::Form;
use super::outline::{Effect, Kind};
use super::walk::{Step, Walk};
use crate::heap::Value;

/// A value of the standard library.
#[derive(Clone, Copy)]
pub(super) struct Standard<'a> {
    /// Empty for `Stdlib` itself.
    module: &'a str,
    name: &'a str,
}

impl Standard<'_> {
    pub(super) fn sees_layout(self) -> bool {
        matches!(
            (self.module, self.name),
            ("Obj" | "Marshal", _) | ("", "input_value" | "output_value")
        )
    }

    pub(super) fn is_conditional(self) -> bool {
        matches!((self.module, self.name), ("" | "Bool", "&&" | "||"))
    }

    fn makes_container(self) -> bool {
        matches!(
            self.name,
            "ref" | "create" | "make" | "init" | "copy" | "make_matrix" | "of_seq"
        )
    }

    /// Whether it does nothing itself but run the functions that it is given.
    fn only_calls(self) -> bool {
        self.name.starts_with("iter")
            || self.name.starts_with("fold")
            || matches!(
                self.name,
                "ignore" | "protect" | "|>" | "@@" | "raise" | "failwith" | "invalid_arg"
            )
    }

    /// Whether it acts on the outside world, whatever it gives.
    fn acts(self) -> bool {
        match self.module {
            "" => ["open_", "input", "read_", "really_", "exit"]
                .iter()
                .any(|it| self.name.starts_with(it)),
            "Sys" => !matches!(
                self.name,
                "getenv" | "getenv_opt" | "file_exists" | "getcwd" | "opaque_identity"
            ),
            "Filename" => self.name.contains("temp_"),
            "Lazy" => self.name.starts_with("force"),
            module => matches!(
                module,
                "Arg" | "Domain" | "Effect" | "In_channel" | "Out_channel" | "Random" | "Scanf"
            ),
        }
    }

    /// Whether it changes an argument, though it gives something.
    fn takes(self) -> bool {
        match self.module {
            "Atomic" => !matches!(self.name, "make" | "get"),
            _ => {
                self.name.starts_with("pop")
                    || (self.module == "Queue" && self.name.starts_with("take"))
            }
        }
    }
}

impl<'a> Walk<'a> {
    pub(super) fn standard(&self, expression: Value) -> Step<Option<Standard<'a>>> {
        let Some((Form::Identifier, &[path, _, description])) = self.form(expression)? else {
            return Ok(None);
        };
        let ([uid], heap) = (self.last(description)?, self.heap);
        let text = |value| str::from_utf8(heap.string(value).ok()?).ok();
        let found = || {
            let (&[unit, ..], (1, &[_, name])) = (self.variant(uid)?.1, self.variant(path)?) else {
                return None;
            };
            let module = text(unit)?.strip_prefix("Stdlib")?;
            let module = module
                .strip_prefix("__")
                .or(module.is_empty().then_some(""))?;
            Some(Standard {
                module,
                name: text(name)?,
            })
        };
        Ok(found())
    }

    /// Whether nothing else can yet refer to an expression's value.
    pub(super) fn is_new(&self, expression: Value) -> Step<bool> {
        Ok(match self.form(expression)? {
            Some((Form::Record | Form::Array, _)) => true,
            Some((Form::Apply, &[callee, _])) => self
                .standard(callee)?
                .is_some_and(Standard::makes_container),
            _ => false,
        })
    }

    /// What it is to change the value of an expression.
    pub(super) fn change_of(&self, expression: Value) -> Step<Option<Effect>> {
        let Some((Form::Identifier, &[path, ..])) = self.form(expression)? else {
            return Ok(Some(Effect::Unknown));
        };
        let Some(identifier) = self.identifier(path) else {
            return Ok(Some(Effect::Evident));
        };
        let is_global = |item| {
            matches!(
                self.out.items[item].kind,
                Kind::Value { arity: 0 } | Kind::Variable
            )
        };
        Ok(match self.stamp(identifier) {
            Some(stamp) if self.fresh.contains(&stamp) => None,
            _ if self.bound(identifier).is_some_and(is_global) => Some(Effect::Evident),
            _ => Some(Effect::Unknown),
        })
    }

    /// That of an application, from its callee's name and its result's type.
    pub(super) fn effect_of(
        &self,
        whole: Value,
        callee: Option<Standard>,
        arguments: impl Iterator<Item = Value>,
    ) -> Step<Option<Effect>> {
        let gives_unit = self.is_unit_typed(whole)?;
        let Some(callee) = callee else {
            return Ok(Some(if gives_unit {
                Effect::Evident
            } else {
                Effect::Unknown
            }));
        };
        if self.is_function_typed(whole)? || callee.only_calls() {
            return Ok(None);
        }
        if callee.acts() || !(gives_unit || callee.takes()) {
            return Ok(callee.acts().then_some(Effect::Evident));
        }
        let mut arguments: Vec<_> = arguments.collect();
        let changed = match (callee.module, callee.name) {
            ("Queue" | "Stack", _) | (_, "sort" | "stable_sort") => arguments.pop(),
            (_, "blit" | "blit_string") => arguments.get(2).copied(),
            ("", ":=" | "incr" | "decr")
            | ("Array" | "Atomic" | "Buffer" | "Bytes" | "Hashtbl", _)
            | (_, "bprintf") => arguments.first().copied(),
            _ => None,
        };
        changed.map_or(Ok(Some(Effect::Evident)), |it| self.change_of(it))
    }
}
