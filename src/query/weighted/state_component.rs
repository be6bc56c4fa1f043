//! The state of a situation, as one component of a step's score.

use std::ops::Range;

use crate::catalog::{Catalog, Record};
use crate::error::Result;
use crate::format::states::BLOCK_STEPS;
use crate::reward::{BlockCeilings, Tracker};

/// The work spent tightening the blocks' upper bounds. That is done only once here, so it is more than a
/// `Matches` query starts with.
const EFFORT: usize = 8;

pub(in crate::query) struct StateComponent {
    tracker: Tracker,
    /// An upper bound on the state's score, for each block of steps of each segment.
    ceilings: Vec<Vec<f32>>,
}

impl StateComponent {
    pub fn new(catalog: &Catalog, mut tracker: Tracker) -> Result<Self> {
        let ceilings = (0..catalog.segments.len()).map(|ordinal| match catalog.union().states(ordinal) {
            Some(states) => BlockCeilings::new(states, None, &mut tracker)?.lower(&mut tracker, EFFORT),
            None => Ok(Vec::new()),
        });
        Ok(Self { ceilings: ceilings.collect::<Result<_>>()?, tracker })
    }

    /// A score that none of the steps at `rows` of segment `ordinal` exceeds.
    pub fn ceiling(&self, ordinal: usize, rows: Range<usize>) -> f32 {
        let blocks = self.ceilings[ordinal].get(rows.start / BLOCK_STEPS..rows.end.div_ceil(BLOCK_STEPS));
        blocks.into_iter().flatten().copied().fold(0.0, f32::max)
    }

    /// A step without a state scores 0.
    pub fn score(&mut self, record: &Record, row: usize) -> Result<f32> {
        record.segment.state_at(row)?.map_or(Ok(0.0), |state| self.tracker.reward_in(record.ordinal, state))
    }
}
