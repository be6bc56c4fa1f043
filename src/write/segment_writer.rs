//! Laying drafts out as a segment.

use std::sync::Arc;

use super::draft::{Draft, Drafts, StepDraft, steps};
use super::facet_writer::FacetWriter;
use super::state_writer::StateWriter;
use crate::catalog::{Dictionary, Segment};
use crate::error::Result;
use crate::format::section::{Kind, Span, Tag};
use crate::format::segment::{
    ACTIONS, DELETED, IDS, METADATA, OBSERVATIONS, PROGRESS, RECORDS, REVISES, REVISIONS, REWARDS, RecordRow,
    SEGMENT, STEPS, StepRow, TASKS, TIMES, UNFINISHED, pack_number,
};
use crate::limits::narrow;
use crate::storage::SectionWriter;

/// The number of columns for records and steps, not counting facets and states.
const OWN_COLUMNS: usize = 8;

/// Writes a segment or, without the codes, a spare.
pub(super) fn write_segment(
    out: &mut SectionWriter,
    kind: Kind,
    drafts: &Drafts,
    dictionary: &Dictionary,
    span: Span,
) -> Result<Arc<Segment>> {
    let lead_ins = drafts.values().flat_map(|draft| draft.lead_in);
    let tasks = FacetWriter::new(TASKS, drafts.values().map(|draft| draft.task.vector).collect(), []);
    let observations =
        FacetWriter::new(OBSERVATIONS, steps(drafts).map(|step| step.observation.vector).collect(), []);
    let actions = FacetWriter::new(ACTIONS, steps(drafts).map(|step| step.action.vector).collect(), lead_ins);
    let facets = [&tasks, &observations, &actions];
    let states = StateWriter::new(drafts, dictionary)?;
    let all_facets = || facets.into_iter().chain(states.names());

    let columns = OWN_COLUMNS + states.columns() + all_facets().map(FacetWriter::columns).sum::<usize>();
    out.begin_with_room(kind, span, columns)?;
    write_records(out, drafts, &actions)?;
    write_steps(out, drafts)?;
    facets.iter().try_for_each(|facet| facet.write_keys(out))?;
    states.write_contents(out)?;
    // Columns that can be derived come last, so that a truncated file loses them first.
    let revisions = drafts.values().zip(0u32..).filter(|(draft, _)| draft.revises).map(|(_, index)| index);
    out.column(REVISIONS, &revisions.collect::<Vec<_>>())?;
    facets.iter().try_for_each(|facet| facet.write_occurrences(out))?;
    states.write_index(out)?;
    all_facets()
        .filter(|_| kind.tag == SEGMENT.tag)
        .try_for_each(|facet| facet.write_codes(out, dictionary))?;
    Segment::open(&out.finish()?).map(Arc::new)
}

fn flags(draft: &Draft) -> u32 {
    u32::from(draft.unfinished) * UNFINISHED
        + u32::from(draft.deleted) * DELETED
        + u32::from(draft.revises) * REVISES
}

fn write_records(out: &mut SectionWriter, drafts: &Drafts, actions: &FacetWriter) -> Result<()> {
    let (mut id_bytes, mut metadata_rows, mut step_rows) = (0, 0, 0);
    let advance = |total: &mut u32, count: usize, unit| {
        let end = narrow(*total as usize + count, unit)?;
        Ok::<_, crate::Error>(std::mem::replace(total, end))
    };
    for (id, draft) in drafts {
        out.write(&[RecordRow {
            serial: draft.serial,
            outcome: pack_number(draft.outcome),
            start_time: pack_number(draft.start_time),
            id_start: advance(&mut id_bytes, id.len(), "bytes of ids")?,
            id_length: id.len() as u32,
            task: draft.task.text,
            flags: flags(draft),
            metadata_start: advance(&mut metadata_rows, draft.metadata.len(), "metadata values")?,
            metadata_count: draft.metadata.len() as u32,
            first_step: draft.first_step as u32,
            first_row: advance(&mut step_rows, draft.steps.len(), "steps")?,
            row_count: draft.steps.len() as u32,
            lead_in: draft.lead_in.map(|vector| actions.key_of(vector)),
        }])?;
    }
    out.end_column(RECORDS)?;
    drafts.keys().try_for_each(|id| out.write(id.as_bytes()).map(drop))?;
    out.end_column(IDS)?;
    drafts.values().try_for_each(|draft| out.write(&draft.metadata).map(drop))?;
    out.end_column(METADATA)
}

fn write_steps(out: &mut SectionWriter, drafts: &Drafts) -> Result<()> {
    let mut rows = Vec::new();
    for (draft, record) in drafts.values().zip(0..) {
        rows.clear();
        rows.extend(draft.steps.iter().map(|step| StepRow {
            record,
            observation: step.observation.text,
            action: step.action.text,
            thought: step.thought,
        }));
        out.write(&rows)?;
    }
    out.end_column(STEPS)?;
    write_numbers(out, TIMES, drafts, |step| step.time)?;
    write_numbers(out, REWARDS, drafts, |step| step.reward)?;
    write_numbers(out, PROGRESS, drafts, |step| step.progress)
}

fn write_numbers(
    out: &mut SectionWriter,
    tag: Tag,
    drafts: &Drafts,
    number: fn(&StepDraft) -> f64,
) -> Result<()> {
    if steps(drafts).map(number).all(f64::is_nan) {
        return Ok(());
    }
    out.column(tag, &steps(drafts).map(number).collect::<Vec<_>>())
}
