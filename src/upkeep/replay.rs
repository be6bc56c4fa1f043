//! Applying a damaged file's readable records in order, which needs none of the look-up columns.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use super::survivors::Cover;
use crate::catalog::{Record, Segment};
use crate::error::{Error, Result};
use crate::format::dictionary::{TextId, VectorId};
use crate::format::segment::DELETED;
use crate::storage::Section;
use crate::write::{Draft, Repair};

/// An episode as far as the readable records tell it.
pub(super) struct Replayed {
    pub id: String,
    pub draft: Result<Draft>,
    /// The damage that has cost the draft a part.
    pub gap: Option<Error>,
    /// Whether a lost record may have overridden it.
    pub is_doubtful: bool,
}

/// What cannot be read is added to `losses`.
pub(super) fn open_segments(sections: &Cover, losses: &mut Vec<String>) -> Vec<Option<Segment>> {
    let mut open = |section| open_segment(section).inspect_err(|error| losses.push(error.to_string())).ok();
    sections.iter().map(|section| open(section.as_ref()?)).collect()
}

/// The episodes in the order of their arrival. What cannot be read is added to `losses`.
pub(super) fn replay<'a>(
    segments: &'a [Option<Segment>],
    embedding_of: &'a dyn Fn(TextId) -> Option<VectorId>,
    losses: &mut Vec<String>,
) -> impl ExactSizeIterator<Item = Replayed> + use<'a> {
    let (mut replay, mut unreadable) = (Replay::default(), 0);
    for (ordinal, segment) in segments.iter().enumerate() {
        match segment {
            Some(segment) => unreadable += replay.apply_segment(ordinal, segment),
            None => replay.doubt("", None),
        }
    }
    if unreadable > 0 {
        losses.push(format!("{unreadable} episode records cannot be read"));
    }
    let Replay { extents, doubtful } = replay;
    let mut episodes: Vec<_> =
        extents.into_values().filter_map(|extents| Some((*extents.last()?, extents))).collect();
    episodes.sort_by_key(|(head, _)| head.row.serial);
    let assemble = move |(head, extents): (Record, Vec<Record>)| {
        let repair = Repair { embedding_of, gap: OnceCell::new() };
        let draft = Draft::assemble(&head, &extents, Some(&repair));
        let is_doubtful = doubtful.contains(head.id);
        Replayed { id: head.id.to_owned(), draft, gap: repair.gap.into_inner(), is_doubtful }
    };
    episodes.into_iter().map(assemble)
}

#[derive(Default)]
struct Replay<'a> {
    extents: BTreeMap<&'a str, Vec<Record<'a>>>,
    doubtful: BTreeSet<&'a str>,
}

impl<'a> Replay<'a> {
    /// Applies a segment's records, and returns how many cannot be read. Records are sorted by id, so a lost
    /// one can only have overridden an episode whose id lies between its readable neighbours'.
    fn apply_segment(&mut self, ordinal: usize, segment: &'a Segment) -> usize {
        let (mut previous, mut in_gap, mut unreadable) = ("", false, 0);
        let overrides = !segment.revisions.is_empty();
        for record in segment.all_records(ordinal) {
            let Ok(record) = record else {
                (in_gap, unreadable) = (true, unreadable + 1);
                continue;
            };
            if in_gap && overrides {
                self.doubt(previous, Some(record.id));
            }
            self.apply(record);
            (previous, in_gap) = (record.id, false);
        }
        if in_gap && overrides {
            self.doubt(previous, None);
        }
        unreadable
    }

    fn doubt(&mut self, after: &str, before: Option<&str>) {
        let later = self.extents.range::<str, _>((Excluded(after), Unbounded)).map(|(&id, _)| id);
        self.doubtful.extend(later.take_while(|&id| before.is_none_or(|before| id < before)));
    }

    fn apply(&mut self, record: Record<'a>) {
        if record.row.first_step == 0 || record.has_flag(DELETED) {
            self.extents.remove(record.id);
            self.doubtful.remove(record.id);
        }
        if !record.has_flag(DELETED) {
            self.extents.entry(record.id).or_default().push(record);
        }
    }
}

fn open_segment(section: &Arc<Section>) -> Result<Segment> {
    let segment = Segment::open(section)?;
    if segment.records.len() as u64 > section.readable_length() {
        return Err(section.corrupt("the file ends before its records do"));
    }
    Ok(segment)
}
