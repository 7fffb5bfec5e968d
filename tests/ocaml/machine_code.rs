//! A whole program's object file, as an independent disassembler reads it, is what `--emit asm` lists.

#[path = "../../codegen/src/arm64/disassembly.rs"]
mod arm64;
#[path = "../../codegen/src/machine/listing.rs"]
mod listing;
#[path = "../../codegen/src/x86/disassembly.rs"]
mod x86;

use std::collections::{BTreeMap, HashMap};
use std::fs;

use libtest_mimic::Trial;
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SymbolKind};

use self::listing::Decoded;
use crate::support::{Verdict, Workspace, is_arm64, ocaml_test, succeed};

type Compare = for<'a> fn(&'a str, &[u8], usize) -> Result<Decoded<'a>, String>;

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![ocaml_test: the_text_is_what_is_listed]
}

/// Without the reaper, much of the standard library comes with this.
const PROGRAM: &str = r#"
let wide = Sys.opaque_identity (ref (fun a b c d e f g h i j k l -> a + b + c + d + e + f + g + h + i + j + k + l))
let shape = object method area r = Float.pi *. r *. r end
let () = Scanf.sscanf "12 3.5" "%d %f" (fun n x ->
  Format.printf "@[%d@ %g@ %Ld@]@." (!wide n 1 2 3 4 5 6 7 8 9 10 11) (shape#area x) (Random.int64 5L))
"#;

fn the_text_is_what_is_listed() -> Verdict {
    let workspace = Workspace::with_program(PROGRAM)?;
    for form in ["asm", "obj"] {
        let arguments = ["build", "app.bc", "--no-reaper", "--emit", form, "-o", form];
        succeed(workspace.windrow().args(arguments))?;
    }
    let listing = fs::read_to_string(workspace.path("asm"))?;
    let bytes = fs::read(workspace.path("obj"))?;
    let file = object::File::parse(&*bytes)?;
    let section = file.section_by_name(".text").ok_or("there is no text")?;
    let text = section.data()?;
    let mut relocations: HashMap<_, _> = section.relocations().collect();
    let mut functions = BTreeMap::new();
    for symbol in file.symbols().filter(|it| it.kind() == SymbolKind::Text) {
        functions.insert(
            symbol.address() as i64,
            (symbol.name()?, symbol.size() as usize),
        );
    }

    // Copies of a function share its symbol, but not its label in the listing.
    let labels = listing
        .split("\n\n")
        .filter_map(|it| Some(it.split_once(":\n")?.0));
    let labels: HashMap<_, _> = functions.keys().copied().zip(labels).collect();

    let (compare, filler): (Compare, _) = match is_arm64() {
        true => (arm64::compare, 0),
        false => (x86::compare, 0xcc),
    };
    let (mut covered, mut references) = (0, 0);
    for (function, (&start, &(name, size))) in listing.split("\n\n").zip(&functions) {
        let (label, listing) = function.split_once(":\n").ok_or(name)?;
        assert!(label.starts_with(name), "{label} is {name}");
        let extent = start as usize..start as usize + size;
        assert!(
            text[covered..extent.start]
                .iter()
                .all(|&byte| byte == filler)
        );
        covered = extent.end;
        let decoded = compare(listing, &text[..extent.end], extent.start)
            .map_err(|error| format!("in {name}, {error}"))?;
        references += decoded.outside.len();
        for outside in decoded.outside {
            let Some(relocation) = relocations.remove(&(outside.at as u64)) else {
                let found = labels.get(&outside.target);
                assert_eq!(found, Some(&outside.name), "in {name}");
                continue;
            };
            let r_type = outside.r_type;
            assert_eq!(relocation.flags(), RelocationFlags::Elf { r_type });
            let RelocationTarget::Symbol(symbol) = relocation.target() else {
                return Err(format!("in {name}, {outside:?} has no symbol").into());
            };
            // Static data has no symbols of its own, but is made of aligned words.
            let symbol = file.symbol_by_index(symbol)?;
            let excess = relocation.addend() - outside.addend;
            match symbol.kind() {
                SymbolKind::Section if outside.name == "windrow_shapes" => {}
                SymbolKind::Section if symbol.section_index() == Some(section.index()) => {
                    assert!(
                        outside.name == "windrow_text"
                            || labels.get(&excess) == Some(&outside.name),
                        "in {name}, {outside:?}"
                    )
                }
                SymbolKind::Section => assert_eq!(excess % 8, 0, "in {name}, {outside:?}"),
                _ => assert_eq!((symbol.name()?, excess), (outside.name, 0)),
            }
        }
    }
    assert_eq!((covered, relocations.len()), (text.len(), 0));
    assert!(references > 1000, "{references}");
    Ok(())
}
