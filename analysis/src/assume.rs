//! What a user knows and the program does not say: extra roots, and what C functions do.

use hashbrown::{HashMap, HashSet};
use windrow_ir::{Convention, Extern, Name, Program, Static, StaticData};

/// Facts to add to a program before it is analysed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assumptions {
    /// The names of units, symbols and functions that the outside may use in any way.
    pub roots: Vec<Name>,
    /// Descriptions of C functions. They are trusted, and replace the program's own.
    pub primitives: Vec<Extern>,
}

/// A description that does not fit the program's calls.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the description of {name} does not fit its calls, which have the kinds {kinds}")]
pub struct PrimitiveMismatch {
    /// The C function.
    pub name: Name,
    kinds: String,
}

fn kinds(function: &Extern) -> String {
    let params: Vec<_> = function
        .params
        .iter()
        .map(|param| param.0.to_string())
        .collect();
    format!("({}) -> {}", params.join(", "), function.result)
}

impl Assumptions {
    /// Writes them into `program`, so that every pass respects them. Gives the roots that it has.
    pub fn apply(&self, program: &mut Program) -> Result<Vec<Name>, PrimitiveMismatch> {
        let described: HashMap<_, _> = self.primitives.iter().map(|it| (&it.name, it)).collect();
        for function in program.externs.values_mut() {
            let Some(&description) = described.get(&function.name) else {
                continue;
            };
            if kinds(description) != kinds(function) {
                let (name, kinds) = (function.name.clone(), kinds(function));
                return Err(PrimitiveMismatch { name, kinds });
            }
            // How the arguments are passed is the caller's knowledge.
            let convention = match function.convention {
                Convention::ArgumentArray => Convention::ArgumentArray,
                _ => description.convention,
            };
            *function = Extern {
                convention,
                ..description.clone()
            };
        }
        Ok(self.add_roots(program))
    }

    fn add_roots(&self, program: &mut Program) -> Vec<Name> {
        let roots: HashSet<_> = self.roots.iter().filter(|root| !root.is_empty()).collect();
        let mut found = Vec::new();
        if roots.is_empty() {
            return found;
        }
        for symbol in program.symbols.values_mut() {
            if roots.contains(&symbol.name) && symbol.data != StaticData::ImportedGlobal {
                symbol.exported = true;
                found.push(symbol.name.clone());
            }
        }
        for (id, code) in &program.codes {
            if roots.contains(&code.name) && program.units[code.unit].init != id {
                // Nothing calls this closure, but every pass must assume that something does.
                program.symbols.push(Static {
                    name: format!("root {} of {}", id, program.units[code.unit].name).into(),
                    unit: Some(code.unit),
                    exported: true,
                    data: StaticData::Closure(Some(id)),
                });
                found.push(code.name.clone());
            }
        }
        found
    }
}
