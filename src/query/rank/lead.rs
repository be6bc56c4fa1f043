//! The steps that one facet leads to, from its nearest vectors down.

use std::ops::Range;

use super::neighbours::{Neighbour, Neighbours};
use super::selection::Gate;
use super::step_score::{LAST_ACTION, OBSERVATION, TASK};
use crate::error::Result;
use crate::format::segment::FacetKind;
use crate::index::Catalog;
use crate::index::codes::HIGHEST;
use crate::query::plan::{Plan, Recall};

/// The terms that lead. Earlier actions weigh too little.
pub(super) const LEADS: [(usize, FacetKind); 3] =
    [(OBSERVATION, FacetKind::Observations), (LAST_ACTION, FacetKind::Actions), (TASK, FacetKind::Tasks)];
/// Vectors fetched together, so that their cache misses overlap.
const AHEAD: usize = 16;

/// Neighbouring steps of one record.
pub(super) struct Stretch {
    pub age: usize,
    pub record: usize,
    pub rows: Range<usize>,
}

pub(super) struct Lead<'a> {
    pub term: usize,
    catalog: &'a Catalog,
    facet: FacetKind,
    gate: &'a Gate<'a>,
    neighbours: Neighbours<'a>,
    /// For the vectors that come next, the last first: a cosine, a segment's age, and the places of their rows.
    ahead: Vec<(f32, usize, Range<usize>)>,
    /// The estimated cosine of the first vector.
    nearest: f32,
}

impl<'a> Lead<'a> {
    pub fn new(
        catalog: &'a Catalog,
        (term, facet): (usize, FacetKind),
        query: &'a [f32],
        recall: Recall,
        gate: &'a Gate<'a>,
    ) -> Result<Self> {
        let neighbours = Neighbours::roughly(catalog, facet, query, recall, gate)?;
        let mut lead = Self { term, catalog, facet, gate, neighbours, ahead: Vec::new(), nearest: HIGHEST };
        lead.look_ahead()?;
        Ok(Self { nearest: lead.frontier(), ..lead })
    }

    pub fn report(&self, plan: &mut Plan) {
        self.neighbours.report(plan);
    }

    /// Whether it has led to every step that may pass the filter. Actions lead to no episode's first.
    pub fn has_given_all(&self) -> bool {
        self.ahead.is_empty() && self.term != LAST_ACTION
    }

    /// The estimated cosine of the next row. None that is left seems nearer.
    pub fn frontier(&self) -> f32 {
        self.ahead.last().map_or(HIGHEST, |&(cosine, ..)| cosine)
    }

    /// Whether even the first vector is far from the query.
    pub fn is_far(&self) -> Result<bool> {
        self.neighbours.is_far(self.nearest)
    }

    /// Whether the next row seems as near as the first did.
    pub fn is_tied_with_first(&self) -> bool {
        !self.ahead.is_empty() && self.frontier() >= self.nearest
    }

    /// The steps of the next `count` rows of the facet.
    pub fn take(&mut self, count: usize) -> Result<Vec<Stretch>> {
        let mut stretches = Vec::with_capacity(count);
        while stretches.len() < count
            && let Some((_, age, places)) = self.ahead.last_mut()
        {
            let (age, segment) = (*age, &self.catalog.segments[*age]);
            if let (Some(place), Some(facet)) = (places.next(), segment.facet(self.facet)) {
                let row = *facet.rows.get(place)? as usize;
                if self.gate.passing(age, self.facet).is_none_or(|passing| passing.rows.has(row)) {
                    if self.term == TASK {
                        segment.records.prefetch(row, 1);
                    } else {
                        segment.steps.prefetch(row, 1);
                    }
                    stretches.push(Stretch { age, record: row, rows: row..row + 1 });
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
            let facet = self.catalog.segments[neighbour.age].facet(self.facet);
            facet.into_iter().for_each(|facet| facet.starts.prefetch(neighbour.key, 2));
            found.push(neighbour);
        }
        for &Neighbour { age, key, cosine } in found.iter().rev() {
            if let Some(facet) = self.catalog.segments[age].facet(self.facet) {
                let places = facet.rows_of(key)?;
                facet.rows.prefetch(places.start, 1);
                self.ahead.push((cosine, age, places));
            }
        }
        Ok(())
    }

    /// Turns the facet's rows into the steps that they lead to. Each link of the way is followed for all
    /// of them at once, so that the cache misses overlap.
    fn locate(&self, stretches: &mut [Stretch]) -> Result<()> {
        let segments = &self.catalog.segments;
        if self.term != TASK {
            for Stretch { age, record, rows } in stretches.iter_mut() {
                *record = segments[*age].steps.get(rows.start)?.record as usize;
                segments[*age].records.prefetch(*record, 1);
            }
        }
        for stretch in stretches {
            let rows = segments[stretch.age].rows_of(stretch.record)?;
            if self.term == TASK {
                stretch.rows = rows;
            } else if !rows.contains(&stretch.rows.start) {
                return Err(segments[stretch.age].steps.corrupt("a step is outside its episode"));
            } else if self.term == LAST_ACTION {
                stretch.rows = stretch.rows.end..rows.end.min(stretch.rows.end + 1);
                if stretch.rows.is_empty() && stretch.age + 1 < segments.len() {
                    self.go_to_next_extent(stretch)?;
                }
            }
            let (segment, rows) = (&segments[stretch.age], &stretch.rows);
            segment.tasks.keys.prefetch(stretch.record, 1);
            segment.observations.keys.prefetch(rows.start, rows.len().min(AHEAD));
            segment.actions.keys.prefetch(rows.start, rows.len().min(AHEAD));
        }
        Ok(())
    }

    /// Moves `stretch` to the step after its record's last, if the episode went on in a later commit.
    fn go_to_next_extent(&self, stretch: &mut Stretch) -> Result<()> {
        let record = self.catalog.record(stretch.age, stretch.record)?;
        let position = record.positions().end;
        if let Some(head) = self.catalog.head_of(record)?.filter(|head| head.positions().end > position) {
            let extents = self.catalog.extents(head, position)?;
            if let Some(next) = extents.iter().find(|extent| extent.positions().contains(&position)) {
                let row = next.row_of(position);
                *stretch = Stretch { age: next.age, record: next.index, rows: row..row + 1 };
            }
        }
        Ok(())
    }
}
