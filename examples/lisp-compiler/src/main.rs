//! Compiles a tiny Lisp to C, leaving out the functions, fields and values that are never used.
//!
//! ```text
//! cargo run -p lisp-compiler < examples/lisp-compiler/greeting.lisp > greeting.c
//! ```

mod liveness;
mod syntax;

use std::error::Error;
use std::fmt::{self, Write};
use std::io;

use liveness::Liveness;
use syntax::{Operation, Program};

/// Scopes and records are both association lists. A value that was left out is looked up as null.
const RUNTIME: &str = "#include <stdio.h>
#include <stdlib.h>
typedef struct list { int key; void *value; struct list *rest; } *list;
typedef void *code(list scope, void **arguments);
list with(list rest, int key, void *value) {
  list cell = malloc(sizeof *cell);
  *cell = (struct list){key, value, rest};
  return cell;
}
void *get(list cell, int key) {
  while (cell && cell->key != key) cell = cell->rest;
  return cell ? cell->value : 0;
}
void *call(list closure, void **arguments) { return ((code *)closure->value)(closure->rest, arguments); }
void *print(const char *text) { puts(text); return 0; }
";

fn main() -> Result<(), Box<dyn Error>> {
    let program = syntax::parse(&io::read_to_string(io::stdin())?)?;
    print!("{}", emit(&program, &Liveness::of(&program))?);
    Ok(())
}

fn emit(program: &Program, live: &Liveness) -> Result<String, fmt::Error> {
    let mut c = String::from(RUNTIME);
    // Inner functions have higher indices, so this defines each before its use.
    for (index, function) in program
        .functions
        .iter()
        .enumerate()
        .rev()
        .filter(|(index, _)| live.can_run(*index))
    {
        writeln!(c, "void *function{index}(list scope, void **arguments) {{")?;
        for (place, param) in function
            .params
            .iter()
            .enumerate()
            .filter(|(_, param)| live.is_needed(**param))
        {
            writeln!(c, "  scope = with(scope, {param}, arguments[{place}]);")?;
        }
        for (var, operation) in &function.body {
            if live.is_needed(*var)
                || matches!(operation, Operation::Print(_) | Operation::Call(..))
            {
                writeln!(
                    c,
                    "  scope = with(scope, {var}, {});",
                    expression(operation, live)
                )?;
            }
        }
        writeln!(c, "  return get(scope, {});\n}}", function.result)?;
    }
    Ok(c + "int main(void) { function0(0, 0); }\n")
}

fn expression(operation: &Operation, live: &Liveness) -> String {
    match operation {
        Operation::Text(text) => format!("\"{}\"", text.escape_debug()),
        Operation::Closure(index) if live.can_run(*index) => {
            format!("with(scope, 0, function{index})")
        }
        Operation::Closure(_) => "0".into(),
        Operation::Record(fields) => {
            let needed = fields.iter().filter(|(_, var)| live.is_needed(*var));
            needed.fold("0".into(), |rest, (field, var)| {
                format!("with({rest}, {field}, get(scope, {var}))")
            })
        }
        Operation::Get(base, field) => format!("get(get(scope, {base}), {field})"),
        Operation::Print(text) => format!("print(get(scope, {text}))"),
        Operation::Call(callee, arguments) => {
            let arguments: String = arguments
                .iter()
                .map(|var| format!("get(scope, {var}), "))
                .collect();
            format!("call(get(scope, {callee}), (void *[]){{{arguments}0}})")
        }
    }
}
