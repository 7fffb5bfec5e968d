//! Whose each byte of an object is.

use windrow_ir::{CodeId, EntitySet, LocationId, Simple, StaticData, UnitId};

use super::data::Data;
use super::{Image, Placed, unwind};
use crate::target::Target;

/// Some bytes of one function, or of what it refers to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Share {
    /// The function that has them.
    pub function: CodeId,
    /// Where they were written, which may be in a function that was inlined.
    pub location: Option<LocationId>,
    /// Machine code.
    pub code: usize,
    /// Constants and tables.
    pub data: usize,
}

impl Image<'_> {
    /// An empty share at an offset in a function. A constant stays with its own unit's code, not that which it was passed to.
    fn share(&self, placed: &Placed, offset: u32, unit: Option<UnitId>) -> Option<Share> {
        let (Target::Code(function), program) = (placed.target, self.plan.program) else {
            return None;
        };
        let (code, stamps) = (&program.codes[function], &placed.code.stamps);
        let stamp = stamps[..stamps.partition_point(|it| it.0 <= offset)].last();
        let locations = || {
            stamp
                .into_iter()
                .flat_map(|it| code.body.inlined_calls().chain(it.1))
                .filter_map(|it| it.location)
        };
        let is_own = |&at: &LocationId| {
            let home = program.locations[at]
                .definition
                .as_bytes()
                .split(|&it| it == b'.')
                .next();
            unit.is_none_or(|it| home == Some(program.units[it].name.as_bytes()))
        };
        let location = locations()
            .find(is_own)
            .or(locations().next())
            .or(code.location);
        Some(Share {
            function,
            location,
            code: 0,
            data: 0,
        })
    }

    /// Data belongs to the first code that refers to it. Each frame has an equal part of the tables of frames.
    pub(crate) fn shares(&self) -> Vec<Share> {
        let data = Data::new(self);
        let unwinding = if self.plan.options.symbols {
            unwind::tables(self).bytes.len()
        } else {
            0
        };
        let tables = data.plain.len() + data.packed.len() + unwinding
            - data.sizes.iter().sum::<u32>() as usize;
        let frames = self
            .functions
            .iter()
            .map(|it| it.code.frames.len())
            .sum::<usize>()
            .max(1);
        let (mut shares, mut seen, mut frames_done) = (Vec::new(), EntitySet::new(), 0);
        let ends = self
            .functions
            .iter()
            .skip(1)
            .map(|it| it.start)
            .chain([self.text_size]);
        for (placed, end) in self.functions.iter().zip(ends) {
            let cuts: Vec<_> = [0]
                .into_iter()
                .chain(placed.code.stamps.iter().map(|it| it.0))
                .chain([end - placed.start])
                .collect();
            for (from, to) in cuts.iter().zip(&cuts[1..]) {
                shares.extend(self.share(placed, *from, None).map(|it| Share {
                    code: (to - from) as usize,
                    ..it
                }));
            }
            for frame in &placed.code.frames {
                let data = tables * (frames_done + 1) / frames - tables * frames_done / frames;
                shares.extend(
                    self.share(placed, frame.offset.saturating_sub(1), None)
                        .map(|it| Share { data, ..it }),
                );
                frames_done += 1;
            }
            for reference in &placed.code.references {
                let Target::Symbol(symbol) = reference.target else {
                    continue;
                };
                let Some(mut share) = self.share(
                    placed,
                    reference.offset,
                    self.plan.program.symbols[symbol].unit,
                ) else {
                    continue;
                };
                let mut pending = vec![Simple::Symbol(symbol)];
                while let Some(next) = pending.pop() {
                    if let Simple::Symbol(symbol) = next
                        && seen.insert(symbol)
                    {
                        share.data += self
                            .symbols
                            .binary_search(&symbol)
                            .map_or(0, |at| data.sizes[at] as usize);
                        if let StaticData::Block(_, _, fields) =
                            &self.plan.program.symbols[symbol].data
                        {
                            pending.extend(fields);
                        }
                    }
                }
                shares.push(share);
            }
        }
        shares
    }
}
