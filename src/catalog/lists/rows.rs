//! Listing a segment's rows by their texts.

use super::table::Table;
use crate::catalog::Segment;
use crate::error::Result;
use crate::format::dictionary::EMPTY_TEXT;
use crate::format::lists::TextField;

/// For each text and field, the records that have it as their task, or the steps that have it.
pub(crate) fn list_rows(segment: &Segment) -> Result<Table> {
    let (records, steps) = (segment.records.all()?, segment.steps.all()?);
    let tasks = records.iter().zip(0..).map(|(record, index)| (record.task, TextField::Task, index));
    let others = steps.iter().zip(0..).flat_map(|(step, row)| {
        [
            (step.observation, TextField::Observation, row),
            (step.action, TextField::Action, row),
            (step.thought, TextField::Thought, row),
        ]
    });
    let mut uses: Vec<(u32, TextField, u32)> =
        tasks.chain(others).filter(|&(text, ..)| text > EMPTY_TEXT).collect();
    uses.sort_unstable_by_key(|&(text, field, row)| u128::from(field.key(text)) << 32 | u128::from(row));
    let rows = Vec::from_iter(uses.iter().map(|&(_, _, row)| (row, 1)));
    let mut rest = &rows[..];
    let lists = uses.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).filter_map(|same| {
        let (text, field, _) = same[0];
        Some((field.key(text), rest.split_off(..same.len())?))
    });
    Ok(Table::build(lists, &[], segment.most_rows()))
}
