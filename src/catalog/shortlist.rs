//! Narrowing a segment to the records that may meet conditions on metadata, without reading the others.

use std::collections::HashSet;
use std::ops::Range;

use super::lists::ValueLists;
use super::{Catalog, MetadataTest, Record};
use crate::error::Result;
use crate::format::segment::DELETED;

/// Every record of one segment whose own metadata is in the catalog's scope and passes some tests. It may have
/// others too, so each has still to be tested.
///
/// Value lists only save time. Where a segment has none, or they are damaged, this is all of its records.
pub(crate) struct Shortlist<'c> {
    /// How many of the segment's records, from the first, to go through if none are listed.
    unlisted: usize,
    listed: Option<(&'c ValueLists, Vec<Range<usize>>)>,
}

fn count(places: &[Range<usize>]) -> usize {
    places.iter().map(Range::len).fold(0, usize::saturating_add)
}

impl Shortlist<'_> {
    /// The most records that it may have.
    pub fn most(&self) -> usize {
        self.listed.as_ref().map_or(self.unlisted, |(_, places)| count(places))
    }

    /// Ascending.
    pub fn indexes(&self) -> Vec<u32> {
        let listed = self.listed.as_ref().and_then(|(lists, places)| lists.records_at(places).ok());
        listed.unwrap_or_else(|| (0..self.unlisted as u32).collect())
    }
}

impl Catalog {
    /// Goes by whichever condition, of the scope's and `tests`, the fewest records meet.
    pub fn shortlist(&self, ordinal: usize, tests: &[MetadataTest]) -> Shortlist<'_> {
        let segment = &self.segments[ordinal];
        if tests.is_empty() && self.membership.scope.is_empty() {
            return Shortlist { unlisted: segment.records.len(), listed: None };
        }
        let listed = self.file_of(ordinal).lists.stored_values(segment).and_then(|lists| {
            let scope = self.membership.tests().iter().map(|test| test.places(ordinal, lists));
            let all = scope.chain(tests.iter().map(|test| test.places(ordinal, lists)));
            let fewest = all.flatten().min_by_key(|places| count(places));
            Some((lists, fewest.filter(|places| count(places) < segment.records.len())?))
        });
        let unlisted = if segment.metadata.is_empty() { 0 } else { segment.records.len() };
        Shortlist { unlisted, listed }
    }

    /// The heads that are on the shortlists for `tests`, in the order of their arrival.
    pub fn shortlisted_heads(&self, tests: &[MetadataTest]) -> Result<Vec<Record<'_>>> {
        let mut heads = Vec::new();
        for ordinal in 0..self.segments.len() {
            self.for_each_shortlisted_head(ordinal, tests, |head| heads.push(head))?;
        }
        heads.sort_by_cached_key(|head| self.serial(head));
        Ok(heads)
    }

    pub(super) fn for_each_shortlisted_head<'c>(
        &'c self,
        ordinal: usize,
        tests: &[MetadataTest],
        mut visit: impl FnMut(Record<'c>),
    ) -> Result<()> {
        for found in self.with_heads(ordinal, self.shortlist(ordinal, tests).indexes())? {
            if let (_, Some(head)) = found?
                && head.ordinal == ordinal
            {
                visit(head);
            }
        }
        Ok(())
    }

    /// The records at the ascending `indexes` of one segment, each with its [head](Self::head_of).
    pub fn with_heads(
        &self,
        ordinal: usize,
        indexes: Vec<u32>,
    ) -> Result<impl Iterator<Item = Result<(Record<'_>, Option<Record<'_>>)>>> {
        let revised = self.revised_ids(ordinal, indexes.len())?;
        Ok(self.segments[ordinal].records_at(ordinal, indexes).map(move |record| {
            let record = record?;
            let head = if revised.as_ref().is_none_or(|ids| ids.contains(record.id)) {
                self.head_of(record)?
            } else {
                self.membership.admit((!record.has_flag(DELETED)).then_some(record))?
            };
            Ok((record, head))
        }))
    }

    /// The ids that the segments after `ordinal` override. None if it is quicker to search each of those segments
    /// for each of `records`.
    fn revised_ids(&self, ordinal: usize, records: usize) -> Result<Option<HashSet<&str>>> {
        let newer = &self.segments[self.newer_segments(ordinal)];
        let count: usize = newer.iter().map(|segment| segment.revisions.len()).sum();
        if count > records.saturating_mul(newer.len()) {
            return Ok(None);
        }
        let mut ids = HashSet::with_capacity(count);
        for (segment, ordinal) in newer.iter().zip(ordinal + 1..) {
            for &index in segment.revisions.all()? {
                ids.insert(segment.record(ordinal, index as usize)?.id);
            }
        }
        Ok(Some(ids))
    }
}
