//! Estimating the space that an episode leaves behind when it is deleted or replaced.

use crate::catalog::{Catalog, Facet, Record};
use crate::error::Result;
use crate::format::dictionary::TextId;
use crate::format::segment::{RecordRow, StepRow, TEXT_VALUE};
use crate::format::states::BLOCK_STEPS;

/// A row's key, and its place among the key's rows.
const FACET_BYTES: usize = 8;
/// An object of two attributes, with its places in the dictionary and the index.
const OBJECT_BYTES: usize = 84;

/// Estimates the bytes of the episode whose newest record is `head`. Damaged parts count as 0, so that it can
/// still be deleted.
pub(super) fn retired_bytes(catalog: &Catalog, head: Record) -> u64 {
    let extents = catalog.extents(head, 0).unwrap_or_default();
    extents.iter().map(|extent| extent_bytes(catalog, extent).unwrap_or(0) as u64).sum()
}

fn extent_bytes(catalog: &Catalog, record: &Record) -> Result<usize> {
    let (segment, dictionary) = (record.segment, &catalog.dictionary);
    let vector = dictionary.dimension.map_or(0, |dimension| dimension * size_of::<f32>() + dimension / 2);
    // The cost of a vector, its code and its text is split among the rows that have it.
    let share = |facet: &Facet, row: usize, text: TextId| {
        let (key, text) = (*facet.keys.get(row)? as usize, dictionary.text_length(text)?);
        Ok::<_, crate::Error>(
            FACET_BYTES + if key == 0 { text } else { (text + vector) / facet.rows_of(key)?.len().max(1) },
        )
    };
    let mut bytes =
        size_of::<RecordRow>() + record.id.len() + share(&segment.tasks, record.index, record.row.task)?;
    for row in record.metadata()? {
        bytes += size_of_val(row)
            + if row.kind == TEXT_VALUE { dictionary.text_length(row.value as TextId)? } else { 0 };
    }
    for (row, step) in record.rows().zip(segment.steps.slice(record.rows())?) {
        bytes += size_of::<StepRow>() + dictionary.text_length(step.thought)?;
        bytes +=
            share(&segment.observations, row, step.observation)? + share(&segment.actions, row, step.action)?;
    }
    Ok(bytes + state_bytes(record, vector)?)
}

/// The bytes of a record's states. An object used only here is assumed to add one phrase, of `phrase` bytes.
fn state_bytes(record: &Record, phrase: usize) -> Result<usize> {
    let (Some(states), rows) = (&record.segment.states, record.rows()) else { return Ok(0) };
    let mut objects: Vec<_> = states.at(rows.clone())?.flatten().flatten().copied().collect();
    let mut bytes = size_of::<u32>() * (rows.len() + objects.len());
    objects.sort_unstable();
    objects.dedup();
    let own = rows.start / BLOCK_STEPS..rows.end.div_ceil(BLOCK_STEPS);
    for id in objects {
        let blocks = states.blocks_of(states.distinct.partition_point(|&other| Ok(other < id))?)?;
        let is_private = blocks.iter().all(|&block| own.contains(&(block as usize)));
        bytes += usize::from(is_private) * (OBJECT_BYTES + phrase);
    }
    Ok(bytes)
}
