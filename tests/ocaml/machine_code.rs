//! A whole program's object file, as an independent disassembler reads it, is what `--emit asm` lists.

#[path = "../../codegen/src/x86/disassembly.rs"]
mod disassembly;

use std::collections::{BTreeMap, HashMap};
use std::fs;

use libtest_mimic::Trial;
use object::{
    Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SymbolKind, elf,
};

use crate::support::{Verdict, Workspace, ocaml_test, succeed};
use disassembly::{How, compare};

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

    let (mut covered, mut jumps) = (0, Vec::new());
    for (function, (&start, &(name, size))) in listing.split("\n\n").zip(&functions) {
        let (label, listing) = function.split_once(":\n").ok_or(name)?;
        assert!(label.starts_with(name), "{label} is {name}");
        let extent = start as usize..start as usize + size;
        assert!(text[covered..extent.start].iter().all(|&byte| byte == 0xcc));
        covered = extent.end;
        let decoded = compare(listing, &text[..extent.end], extent.start)
            .map_err(|error| format!("in {name}, {error}"))?;
        jumps.extend(decoded.jumps);
        for outside in decoded.outside {
            let Some(relocation) = relocations.remove(&(outside.field as u64)) else {
                let found = labels.get(&(outside.target - outside.offset));
                assert_eq!(found, Some(&outside.name), "in {name}");
                continue;
            };
            let (r_type, beyond) = match outside.how {
                How::Branch => (elf::R_X86_64_PLT32, outside.end - outside.field),
                How::Relative => (elf::R_X86_64_PC32, outside.end - outside.field),
                How::ThroughTable => (elf::R_X86_64_REX_GOTPCRELX, outside.end - outside.field),
                How::ThreadLocal => (elf::R_X86_64_TPOFF32, 0),
            };
            assert_eq!(relocation.flags(), RelocationFlags::Elf { r_type });
            let RelocationTarget::Symbol(symbol) = relocation.target() else {
                return Err(format!("in {name}, {outside:?} has no symbol").into());
            };
            // Static data has no symbols of its own, but is made of aligned words.
            let symbol = file.symbol_by_index(symbol)?;
            let excess = relocation.addend() + beyond as i64 - outside.offset;
            match symbol.kind() {
                SymbolKind::Section if outside.name == "windrow_shapes" => {}
                SymbolKind::Section => assert_eq!(excess % 8, 0, "in {name}, {outside:?}"),
                _ => assert_eq!((symbol.name()?, excess), (outside.name, 0)),
            }
        }
    }
    assert_eq!((covered, relocations.len()), (text.len(), 0));
    let short = jumps.iter().filter(|&&size| size == 2).count();
    assert!(
        short > 1000 && jumps.len() - short > 100,
        "{short} of {}",
        jumps.len()
    );
    Ok(())
}
