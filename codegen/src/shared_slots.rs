//! Slot offsets across units.

use windrow_ir::{Linkage, Program, SlotId};

use crate::{Error, SlotConstraints};

/// Lays out one unit's closures. Its imported slots take their offsets from `exporters`, which are
/// already laid out, and its exported slots get theirs, for the units that follow to honour.
pub fn settle_offsets<'a>(
    program: &mut Program,
    exporters: impl IntoIterator<Item = &'a Program>,
) -> Result<(), Error> {
    let key = |program: &Program, slot| {
        (
            matches!(slot, SlotId::Value(_)),
            program.slot_name(slot).clone(),
        )
    };
    let mut exported = std::collections::BTreeMap::new();
    for exporter in exporters {
        let exports =
            (exporter.slot_links.iter()).filter(|(_, link)| link.linkage == Linkage::Exported);
        exported
            .extend(exports.filter_map(|(&slot, link)| Some((key(exporter, slot), link.offset?))));
    }
    let mut links = program.slot_links.clone();
    for (&slot, link) in &mut links {
        if link.linkage == Linkage::Imported {
            let key = key(program, slot);
            let offset = exported.get(&key).copied().or(link.offset);
            link.offset = Some(offset.ok_or(Error::UnsettledImport(key.1))?);
        }
    }
    program.slot_links = links;
    let offsets = SlotConstraints::of(program).finalize()?;
    for (&slot, link) in &mut program.slot_links {
        link.offset = Some(offsets.get(slot));
    }
    Ok(())
}
