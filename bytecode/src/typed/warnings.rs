//! The attributes by which an author says that something is unused on purpose.

use super::walk::{Context, Step, Walk};
use crate::heap::Value;

/// A set of the compiler's warnings, by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Warnings(u128);

const NAMES: [(&str, u32); 8] = [
    ("unused-var", 26),
    ("unused-var-strict", 27),
    ("unused-value-declaration", 32),
    ("unused-type-declaration", 34),
    ("unused-constructor", 37),
    ("unused-extension", 38),
    ("unused-module", 60),
    ("unused-field", 69),
];

impl Warnings {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(!0);
    pub const VALUE: Self = Self(1 << 26 | 1 << 32);
    pub const PARAMETER: Self = Self(1 << 27);
    pub const CONSTRUCTOR: Self = Self(1 << 34 | 1 << 37);
    pub const EXCEPTION: Self = Self(1 << 38);
    pub const MODULE: Self = Self(1 << 60);
    pub const FIELD: Self = Self(1 << 34 | 1 << 69);

    pub fn has_any(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }

    /// The silenced ones after a specification such as `-32..39+33` or `-unused-field`.
    fn after(mut self, specification: &str) -> Self {
        let mut set = |sign: &str, warnings: u128| match sign {
            "-" => self.0 |= warnings,
            _ => self.0 &= !warnings,
        };
        let (sign, name) = specification.split_at_checked(1).unwrap_or_default();
        if let Some((_, number)) = NAMES.iter().find(|it| it.0 == name) {
            set(sign, 1 << number);
            return self;
        }
        let signs = specification.matches(['-', '+', '@']);
        let mut parts = specification.split(['-', '+', '@']).map(str::trim);
        let first = parts.next().filter(|&it| it == "a").map(|it| ("-", it));
        for (sign, part) in first.into_iter().chain(signs.zip(parts)) {
            let (low, high) = part.split_once("..").unwrap_or((part, part));
            match (part, low.parse::<u32>(), high.parse::<u32>()) {
                ("a" | "A", ..) => set(sign, Self::ALL.0),
                (_, Ok(low), Ok(high)) => (low..=high.min(127)).for_each(|it| set(sign, 1 << it)),
                _ => {}
            }
        }
        self
    }
}

impl Walk<'_> {
    pub(super) fn under(&mut self, attributes: Value, mut context: Context) -> Step<Context> {
        for attribute in self.list(attributes)? {
            context = self.under_one(attribute, context)?;
        }
        Ok(context)
    }

    pub(super) fn under_one(&mut self, attribute: Value, mut context: Context) -> Step<Context> {
        match self.attribute_name(attribute)? {
            b"warning" | b"ocaml.warning" => {
                let text = self
                    .text_of(attribute)
                    .and_then(|it| str::from_utf8(it).ok());
                context.silenced = context.silenced.after(text.unwrap_or_default());
            }
            // As other checkers of dead code spell it.
            b"live" | b"dead" => context.silenced = Warnings::ALL,
            _ => {}
        }
        Ok(context)
    }

    pub(super) fn attribute_name(&self, attribute: Value) -> Step<&[u8]> {
        let [name] = self.heap.fields(attribute)?;
        self.heap.string(self.heap.fields::<1>(name)?[0])
    }

    /// A lone string is found by taking the first field again and again.
    fn text_of(&self, attribute: Value) -> Option<&[u8]> {
        let [_, payload] = self.heap.fields(attribute).ok()?;
        std::iter::successors(Some(payload), |&node| {
            self.variant(node)?.1.first().copied()
        })
        .take(12)
        .find_map(|node| self.heap.string(node).ok())
    }
}

#[cfg(test)]
mod tests {
    use super::Warnings;

    #[test]
    fn specifications_are_read_as_the_compiler_reads_them() {
        let silences = |text| Warnings::NONE.after(text).has_any(Warnings::VALUE);
        assert!(
            [
                "-32",
                "-27-32",
                "-30..39",
                "-a",
                "a",
                "+a-32",
                "-unused-value-declaration"
            ]
            .into_iter()
            .all(silences)
        );
        assert!(
            ![
                "",
                "-33",
                "+32",
                "-32+32",
                "-a+26+32",
                "-unused-field",
                "-320",
                "é"
            ]
            .into_iter()
            .any(silences)
        );
    }
}
