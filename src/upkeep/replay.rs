//! Applying a damaged file's readable records in order, which needs none of the look-up columns.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use super::survivors::Cover;
use crate::error::Result;
use crate::format::segment::DELETED;
use crate::index::{Record, Segment};
use crate::storage::Section;
use crate::write::Draft;

#[derive(Default)]
pub(super) struct Replay {
    pub episodes: BTreeMap<String, Result<Draft>>,
    /// The episodes that a lost record may have overridden.
    pub doubtful: BTreeSet<String>,
}

impl Replay {
    /// Adds what cannot be read to `losses`.
    pub fn of(segments: &Cover, losses: &mut Vec<String>) -> Self {
        let (mut replay, mut unreadable) = (Self::default(), 0);
        for (age, section) in segments.iter().enumerate() {
            match section.as_ref().map(open_segment) {
                Some(Ok(segment)) => unreadable += replay.apply_segment(age, &segment),
                lost => {
                    losses.extend(lost.and_then(Result::err).map(|error| error.to_string()));
                    replay.doubt("", None);
                }
            }
        }
        if unreadable > 0 {
            losses.push(format!("{unreadable} episode records cannot be read"));
        }
        replay
    }

    /// Returns how many of its records cannot be read. Their ids lie between those of their neighbours.
    fn apply_segment(&mut self, age: usize, segment: &Segment) -> usize {
        let (mut previous, mut in_gap, mut unreadable) = ("", false, 0);
        let overrides = !segment.revisions.is_empty();
        for record in segment.all_records(age) {
            let Ok(record) = record else {
                (in_gap, unreadable) = (true, unreadable + 1);
                continue;
            };
            if in_gap && overrides {
                self.doubt(previous, Some(record.id));
            }
            self.apply(&record);
            (previous, in_gap) = (record.id, false);
        }
        if in_gap && overrides {
            self.doubt(previous, None);
        }
        unreadable
    }

    fn doubt(&mut self, after: &str, before: Option<&str>) {
        let later = self.episodes.range::<str, _>((Excluded(after), Unbounded)).map(|(id, _)| id);
        self.doubtful
            .extend(later.take_while(|id| before.is_none_or(|before| id.as_str() < before)).cloned());
    }

    fn apply(&mut self, record: &Record) {
        let earlier = self.episodes.remove(record.id).filter(|_| record.row.first_step > 0);
        if earlier.is_none() {
            self.doubtful.remove(record.id);
        }
        if !record.has_flag(DELETED) {
            let absorb = |mut draft: Draft| draft.absorb(record).map(|()| draft);
            let draft = earlier.unwrap_or_else(|| Ok(Draft::default())).and_then(absorb);
            self.episodes.insert(record.id.to_owned(), draft);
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
