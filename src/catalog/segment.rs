//! One segment's columns.

use std::cmp::Ordering;
use std::sync::Arc;

use super::lists::{Scanned, Table};
use super::{Facet, Goals, MOST_SCOPES, Memo, Record, States};
use crate::error::Result;
use crate::format::dictionary::ObjectId;
use crate::format::lists::ORDERS;
use crate::format::section::Tag;
use crate::format::segment::{
    ACTIONS, FacetKind, IDS, METADATA, MetadataRow, OBSERVATIONS, PROGRESS, RECORDS, REVISIONS, REWARDS,
    RecordRow, STEPS, StepRow, TASKS, TIMES, unpack_number,
};
use crate::storage::{Column, Section};

/// How many filters' bitmaps are cached. Each takes about half a byte a step.
pub(crate) const MOST_SELECTIONS: usize = 16;
const RECORDS_AHEAD: usize = 8;

pub(crate) struct Segment {
    pub section: Arc<Section>,
    pub records: Column<RecordRow>,
    pub ids: Column<u8>,
    pub metadata: Column<MetadataRow>,
    pub revisions: Column<u32>,
    pub steps: Column<StepRow>,
    pub times: Numbers,
    pub rewards: Numbers,
    pub progress: Numbers,
    pub tasks: Facet,
    pub observations: Facet,
    pub actions: Facet,
    pub episode_goals: Goals,
    pub step_goals: Goals,
    /// None if no step has a state.
    pub states: Option<Box<States>>,
    pub row_lists: Scanned<Table>,
    pub orders: [Scanned<Vec<u32>>; ORDERS.len()],
    /// Which of its records are in each recent scope.
    pub members: Memo,
    /// Which of its rows pass each recent filter.
    pub selections: Memo,
    /// How many rows each recent filter has rejected for want of bitmaps, while this was the largest segment.
    pub rejections: Memo,
    /// Which of its episodes is the next to grow too old.
    pub oldest: Memo,
}

/// An optional number for each step. The column is left out when no step has one.
pub(crate) struct Numbers(Column<f64>);

impl Numbers {
    fn open(section: &Arc<Section>, tag: Tag, rows: usize) -> Result<Self> {
        let column = section.column(tag)?;
        Ok(Self(if column.is_empty() { column } else { column.expect_len(rows)? }))
    }

    /// The numbers at `rows`, with NaN for those unset; or none, if the segment has none.
    pub fn packed(&self, rows: std::ops::Range<usize>) -> Result<&[f64]> {
        if self.0.is_empty() { Ok(&[]) } else { self.0.slice(rows) }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Result<Option<f64>> {
        if self.0.is_empty() { Ok(None) } else { Ok(unpack_number(*self.0.get(row)?)) }
    }
}

impl Segment {
    pub fn open(section: &Arc<Section>) -> Result<Self> {
        let (records, steps) = (section.column(RECORDS)?, section.column(STEPS)?);
        let (episode_goals, step_goals) = Goals::open(section, records.len(), steps.len())?;
        Ok(Self {
            section: section.clone(),
            episode_goals,
            step_goals,
            states: States::open(section, steps.len())?,
            ids: section.column(IDS)?,
            metadata: section.column(METADATA)?,
            revisions: section.column(REVISIONS)?,
            times: Numbers::open(section, TIMES, steps.len())?,
            rewards: Numbers::open(section, REWARDS, steps.len())?,
            progress: Numbers::open(section, PROGRESS, steps.len())?,
            tasks: Facet::open(section, TASKS, records.len())?,
            observations: Facet::open(section, OBSERVATIONS, steps.len())?,
            actions: Facet::open(section, ACTIONS, steps.len())?,
            records,
            steps,
            row_lists: Scanned::default(),
            orders: Default::default(),
            oldest: Memo::new(1),
            members: Memo::new(MOST_SCOPES),
            selections: Memo::new(MOST_SELECTIONS),
            rejections: Memo::new(MOST_SELECTIONS),
        })
    }

    #[inline]
    pub fn facet(&self, kind: FacetKind) -> Option<&Facet> {
        match kind {
            FacetKind::Tasks => Some(&self.tasks),
            FacetKind::Observations => Some(&self.observations),
            FacetKind::Actions => Some(&self.actions),
            FacetKind::Names => self.states.as_ref().map(|states| &states.names),
        }
    }

    /// The number of its records or of its steps, whichever is more.
    pub fn most_rows(&self) -> usize {
        self.records.len().max(self.steps.len())
    }

    pub fn distinct_vectors(&self, kind: FacetKind) -> usize {
        self.facet(kind).map_or(0, |facet| facet.vectors.len() - 1)
    }

    /// The objects of the state at `row`, if the step has one.
    pub fn state_at(&self, row: usize) -> Result<Option<&[ObjectId]>> {
        self.states.as_ref().map_or(Ok(None), |states| Ok(states.at(row..row + 1)?.next().flatten()))
    }

    /// Record `index` of this segment, which has the place `ordinal` in the catalog.
    pub fn record(&self, ordinal: usize, index: usize) -> Result<Record<'_>> {
        let row = self.record_row(index)?;
        Ok(Record { segment: self, ordinal, index, row, id: self.ids.text(row.id_start, row.id_length)? })
    }

    /// The rows of the steps of record `index`.
    pub fn rows_of(&self, index: usize) -> Result<std::ops::Range<usize>> {
        let &RecordRow { first_row, row_count, .. } = self.record_row(index)?;
        Ok(first_row as usize..first_row as usize + row_count as usize)
    }

    #[inline]
    pub fn record_row(&self, index: usize) -> Result<&RecordRow> {
        let row = self.records.get(index)?;
        let fits = u64::from(row.first_row) + u64::from(row.row_count) <= self.steps.len() as u64
            && u64::from(row.first_step) + u64::from(row.row_count) <= crate::limits::STEPS as u64;
        if !fits {
            return Err(self.records.corrupt("an episode's steps are out of range"));
        }
        Ok(row)
    }

    /// The record that the step at `row` belongs to.
    pub fn record_of(&self, ordinal: usize, row: usize) -> Result<Record<'_>> {
        let record = self.record(ordinal, self.steps.get(row)?.record as usize)?;
        if !record.rows().contains(&row) {
            return Err(self.steps.corrupt("a step is outside its episode"));
        }
        Ok(record)
    }

    pub fn all_rows(&self) -> impl Iterator<Item = Result<&RecordRow>> {
        (0..self.records.len()).map(self.row_reader())
    }

    /// Reads the rows of records at ascending indexes. Records that overlap are refused, which keeps reading
    /// them all linear in a forged file.
    pub fn row_reader<'a>(&'a self) -> impl FnMut(usize) -> Result<&'a RecordRow> {
        let mut ends = [0; 3];
        move |index| {
            let row = self.record_row(index)?;
            let runs = [
                (row.first_row, row.row_count),
                (row.id_start, row.id_length),
                (row.metadata_start, row.metadata_count),
            ];
            if runs.iter().zip(ends).any(|(&(start, _), end)| u64::from(start) < end) {
                return Err(self.records.corrupt("two episodes overlap"));
            }
            ends = runs.map(|(start, count)| u64::from(start) + u64::from(count));
            Ok(row)
        }
    }

    pub fn all_records(&self, ordinal: usize) -> impl Iterator<Item = Result<Record<'_>>> {
        self.all_rows().enumerate().map(move |(index, row)| row.and_then(|_| self.record(ordinal, index)))
    }

    /// The records at `indexes`, which must ascend.
    pub fn records_at(&self, ordinal: usize, indexes: Vec<u32>) -> impl Iterator<Item = Result<Record<'_>>> {
        let mut read = self.row_reader();
        (0..indexes.len()).map(move |place| {
            self.prefetch_records(&indexes[place..]);
            let index = indexes[place] as usize;
            read(index).and_then(|_| self.record(ordinal, index))
        })
    }

    /// Scattered records each miss the cache several times, so their misses are made to overlap: first a
    /// record's row, and later what that points at. Damage is reported when the record is read.
    #[inline]
    fn prefetch_records(&self, coming: &[u32]) {
        coming.get(2 * RECORDS_AHEAD).into_iter().for_each(|&index| self.records.prefetch(index as usize, 1));
        if let Some(Ok(row)) = coming.get(RECORDS_AHEAD).map(|&index| self.records.get(index as usize)) {
            self.ids.prefetch(row.id_start as usize, 1);
            self.metadata.prefetch(row.metadata_start as usize, 1);
        }
    }

    /// The record of `id`, if this segment has one.
    pub(super) fn find(&self, ordinal: usize, id: &str) -> Result<Option<Record<'_>>> {
        self.search(ordinal, id, self.records.len(), Ok)
    }

    /// Like [`find`](Self::find), but searches only the few records that override one in an older segment.
    #[inline]
    pub(super) fn find_revision(&self, ordinal: usize, id: &str) -> Result<Option<Record<'_>>> {
        self.search(ordinal, id, self.revisions.len(), |place| Ok(*self.revisions.get(place)? as usize))
    }

    /// The indexes of its records whose ids `other` has too.
    pub fn shared_with(&self, other: &Self) -> Result<Vec<u32>> {
        let id_at = |row: &RecordRow| other.ids.run(row.id_start, row.id_length);
        let (mut shared, mut next) = (Vec::new(), Some(&[][..]));
        for (row, index) in self.records.all()?.iter().zip(0..) {
            let id = self.ids.run(row.id_start, row.id_length)?;
            // Ids that one program made tend to fall between the same two of another's.
            if next.is_some_and(|next| next < id) {
                let place = other.records.partition_point(|row| Ok(id_at(row)? < id))?;
                next = (place < other.records.len()).then(|| id_at(other.records.get(place)?)).transpose()?;
            }
            shared.extend((next == Some(id)).then_some(index));
        }
        Ok(shared)
    }

    /// Binary search among `count` records, of which `index_at` gives the one at each place.
    #[inline]
    fn search(
        &self,
        ordinal: usize,
        id: &str,
        count: usize,
        index_at: impl Fn(usize) -> Result<usize>,
    ) -> Result<Option<Record<'_>>> {
        let (mut low, mut high) = (0, count);
        while low < high {
            let middle = low + (high - low) / 2;
            let index = index_at(middle)?;
            let row = self.records.get(index)?;
            match self.ids.run(row.id_start, row.id_length)?.cmp(id.as_bytes()) {
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
                Ordering::Equal => return self.record(ordinal, index).map(Some),
            }
        }
        Ok(None)
    }
}
