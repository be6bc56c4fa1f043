//! A cursor over the steps, in descending order of one facet's estimated cosine.

use std::ops::Range;

use super::step_score::{LAST_ACTION, OBSERVATION, TASK};
use crate::catalog::Catalog;
use crate::catalog::codes::HIGHEST;
use crate::error::Result;
use crate::format::segment::FacetKind;
use crate::query::nearest::neighbours::{Neighbour, Neighbours};
use crate::query::plan::{Plan, Recall};
use crate::query::rank::selection::Prefilter;

/// The components that get a cursor. Earlier actions weigh too little to be worth one.
pub(super) const WITH_CURSORS: [(usize, FacetKind); 3] =
    [(OBSERVATION, FacetKind::Observations), (LAST_ACTION, FacetKind::Actions), (TASK, FacetKind::Tasks)];
/// Vectors fetched together, so that their cache misses overlap.
const AHEAD: usize = 16;

/// Consecutive steps of one record.
pub(super) struct Stretch {
    pub ordinal: usize,
    pub record: usize,
    pub rows: Range<usize>,
}

pub(super) struct Cursor<'a> {
    pub component: usize,
    catalog: &'a Catalog,
    facet: FacetKind,
    prefilter: &'a Prefilter<'a>,
    neighbours: Neighbours<'a>,
    /// The next vectors, in reverse order: each one's cosine, its segment's ordinal, and its remaining range
    /// of the facet's `rows` column.
    ahead: Vec<(f32, usize, Range<usize>)>,
    /// The estimated cosine of the first vector.
    nearest: f32,
}

impl<'a> Cursor<'a> {
    pub fn new(
        catalog: &'a Catalog,
        (component, facet): (usize, FacetKind),
        query: &'a [f32],
        recall: Recall,
        prefilter: &'a Prefilter<'a>,
    ) -> Result<Self> {
        let neighbours = Neighbours::roughly(catalog, facet, query, recall, prefilter)?;
        let mut cursor =
            Self { component, catalog, facet, prefilter, neighbours, ahead: Vec::new(), nearest: HIGHEST };
        cursor.look_ahead()?;
        Ok(Self { nearest: cursor.frontier(), ..cursor })
    }

    pub fn report(&self, plan: &mut Plan) {
        self.neighbours.report(plan);
    }

    /// Whether it has yielded every step that may pass the filter. Never true of the action cursor, which
    /// yields the step after each action, and so no episode's first step.
    pub fn has_given_all(&self) -> bool {
        self.ahead.is_empty() && self.component != LAST_ACTION
    }

    /// The estimated cosine of the next row. No remaining row is expected to be nearer.
    pub fn frontier(&self) -> f32 {
        self.ahead.last().map_or(HIGHEST, |&(cosine, ..)| cosine)
    }

    /// Whether even the first vector is far from the query.
    pub fn is_far(&self) -> Result<bool> {
        self.neighbours.is_far(self.nearest)
    }

    /// Whether the next row's estimated cosine is still as high as the first row's.
    pub fn is_tied_with_first(&self) -> bool {
        !self.ahead.is_empty() && self.frontier() >= self.nearest
    }

    /// The steps of the next `count` rows of the facet.
    pub fn take(&mut self, count: usize) -> Result<Vec<Stretch>> {
        let mut stretches = Vec::with_capacity(count);
        while stretches.len() < count
            && let Some((_, ordinal, places)) = self.ahead.last_mut()
        {
            let (ordinal, segment) = (*ordinal, &self.catalog.segments[*ordinal]);
            if let (Some(place), Some(facet)) = (places.next(), segment.facet(self.facet)) {
                let row = *facet.rows.get(place)? as usize;
                if self.prefilter.passing(ordinal, self.facet).is_none_or(|passing| passing.rows.has(row)) {
                    if self.component == TASK {
                        segment.records.prefetch(row, 1);
                    } else {
                        segment.steps.prefetch(row, 1);
                    }
                    stretches.push(Stretch { ordinal, record: row, rows: row..row + 1 });
                }
            } else if self.ahead.pop().is_some() && self.ahead.is_empty() {
                self.look_ahead()?;
            }
        }
        self.locate(&mut stretches)?;
        Ok(stretches)
    }

    /// Fetches the next few vectors.
    fn look_ahead(&mut self) -> Result<()> {
        let mut found = Vec::with_capacity(AHEAD);
        while found.len() < AHEAD
            && let Some(neighbour) = self.neighbours.next(|_| true)?
        {
            let facet = self.catalog.segments[neighbour.ordinal].facet(self.facet);
            facet.into_iter().for_each(|facet| facet.starts.prefetch(neighbour.key, 2));
            found.push(neighbour);
        }
        for &Neighbour { ordinal, key, cosine } in found.iter().rev() {
            if let Some(facet) = self.catalog.segments[ordinal].facet(self.facet) {
                let places = facet.rows_of(key)?;
                facet.rows.prefetch(places.start, 1);
                self.ahead.push((cosine, ordinal, places));
            }
        }
        Ok(())
    }

    /// Maps facet rows to steps: a task to all its record's steps, an observation to its own step, and an
    /// action to the step after it. Each look-up is done for all rows at once, so that the cache misses
    /// overlap.
    fn locate(&self, stretches: &mut [Stretch]) -> Result<()> {
        let segments = &self.catalog.segments;
        if self.component != TASK {
            for Stretch { ordinal, record, rows } in stretches.iter_mut() {
                *record = segments[*ordinal].steps.get(rows.start)?.record as usize;
                segments[*ordinal].records.prefetch(*record, 1);
            }
        }
        for stretch in stretches {
            let rows = segments[stretch.ordinal].rows_of(stretch.record)?;
            if self.component == TASK {
                stretch.rows = rows;
            } else if !rows.contains(&stretch.rows.start) {
                return Err(segments[stretch.ordinal].steps.corrupt("a step is outside its episode"));
            } else if self.component == LAST_ACTION {
                stretch.rows = stretch.rows.end..rows.end.min(stretch.rows.end + 1);
                if stretch.rows.is_empty() && stretch.ordinal + 1 < segments.len() {
                    self.go_to_next_extent(stretch)?;
                }
            }
            let (segment, rows) = (&segments[stretch.ordinal], &stretch.rows);
            segment.tasks.keys.prefetch(stretch.record, 1);
            segment.observations.keys.prefetch(rows.start, rows.len().min(AHEAD));
            segment.actions.keys.prefetch(rows.start, rows.len().min(AHEAD));
        }
        Ok(())
    }

    /// Moves `stretch` to the step after its record's last, if a later commit appended to the episode.
    fn go_to_next_extent(&self, stretch: &mut Stretch) -> Result<()> {
        let record = self.catalog.record(stretch.ordinal, stretch.record)?;
        let position = record.positions().end;
        if let Some(head) = self.catalog.head_of(record)?.filter(|head| head.positions().end > position) {
            let extents = self.catalog.extents(head, position)?;
            if let Some(next) = extents.iter().find(|extent| extent.positions().contains(&position)) {
                let row = next.row_of(position);
                *stretch = Stretch { ordinal: next.ordinal, record: next.index, rows: row..row + 1 };
            }
        }
        Ok(())
    }
}
