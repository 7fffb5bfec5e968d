//! Lets each row through once, in the first round that finds it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use timely::dataflow::operators::{Capability, InputCapability};

use super::route::{Destination, Route};
use super::{Chunk, Round, Rows};
use crate::Type;
use crate::rows::RowSet;
use crate::rules::RelationId;
use crate::run::Shared;

/// The rows with one tag.
pub(super) struct Member {
    pub(super) types: Vec<Type>,
    /// There is none for the rows between two joins.
    pub(super) relation: Option<RelationId>,
}

/// Gives the rows of each member.
pub(super) fn distinct<'s>(
    rows: Rows<'s>,
    shared: &Arc<Shared>,
    members: Vec<Member>,
) -> Vec<Rows<'s>> {
    let route = Route::new(
        shared,
        Destination::Owner(usize::MAX),
        members.iter().map(|it| it.types.clone()).collect(),
    );
    let mut builder = OperatorBuilder::new("Distinct".into(), rows.scope());
    let mut input = builder.new_input(rows, route.pact());
    let (mut outputs, streams): (Vec<_>, Vec<_>) = members
        .iter()
        .map(|_| builder.new_output::<Chunk>())
        .unzip();
    let mut sets: Vec<_> = members
        .iter()
        .map(|it| RowSet::new(it.types.len()))
        .collect();
    let mut waiting = BTreeMap::<(Round, usize), (Capability<Round>, Vec<Chunk>)>::new();
    let shared = shared.clone();
    builder.build(move |_| {
        move |frontiers| {
            input.for_each(|time: InputCapability<Round>, chunk| {
                let (round, member) = (
                    *time.least().expect("a message has a time"),
                    chunk.tag as usize,
                );
                let entry = waiting
                    .entry((round, member))
                    .or_insert_with(|| (time.delayed(&round, member), Vec::new()));
                entry.1.push(chunk.take(&shared.symbols));
            });
            // Rows need not wait for the rest of their round, but only for earlier rounds.
            while let Some(entry) = waiting
                .first_entry()
                .filter(|it| !frontiers[0].less_than(&it.key().0))
            {
                let ((round, member), (capability, chunks)) = entry.remove_entry();
                let mut output = outputs[member].activate();
                let mut new = Chunk {
                    round,
                    ..Chunk::new(members[member].types.len().max(1), Vec::new())
                };
                let mut chunks = chunks
                    .into_iter()
                    .take_while(|_| !shared.has_failed())
                    .peekable();
                while let Some(mut chunk) = chunks.next() {
                    let start = Instant::now();
                    sets[member].sift(&mut chunk.words, chunk.width);
                    shared.count(members[member].relation, round, chunk.rows().len(), start);
                    new.words.append(&mut chunk.words);
                    if new.words.len() >= Chunk::WORDS
                        || (chunks.peek().is_none() && !new.words.is_empty())
                    {
                        let words = std::mem::take(&mut new.words);
                        output.give(&capability, &mut new.with_words(words));
                    }
                }
            }
        }
    });
    streams
}
