//! A record: one version of an episode, and its *extent*, the range of steps that was stored with that
//! version.

use std::ops::Range;

use super::Segment;
use crate::error::Result;
use crate::format::dictionary::{ABSENT, EMPTY_TEXT, GoalId};
use crate::format::segment::{MetadataRow, RECENT_ACTIONS, RecordRow, unpack_number};

#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub segment: &'a Segment,
    /// The segment's place in the catalog, oldest first.
    pub ordinal: usize,
    pub index: usize,
    pub row: &'a RecordRow,
    pub id: &'a str,
}

impl<'a> Record<'a> {
    pub fn has_flag(&self, flag: u32) -> bool {
        self.row.flags & flag != 0
    }

    pub fn outcome(&self) -> Option<f64> {
        unpack_number(self.row.outcome)
    }

    pub fn start_time(&self) -> Option<f64> {
        unpack_number(self.row.start_time)
    }

    pub fn metadata(&self) -> Result<&'a [MetadataRow]> {
        self.segment.metadata.run(self.row.metadata_start, self.row.metadata_count)
    }

    /// The positions in the episode of the extent's steps. The range's end is the episode's length in this
    /// version.
    pub fn positions(&self) -> Range<usize> {
        let first = self.row.first_step as usize;
        first..first + self.row.row_count as usize
    }

    /// The segment's rows for the extent's steps.
    pub fn rows(&self) -> Range<usize> {
        let first = self.row.first_row as usize;
        first..first + self.row.row_count as usize
    }

    pub fn row_of(&self, position: usize) -> usize {
        position - self.positions().start + self.rows().start
    }

    pub fn position_of(&self, row: usize) -> usize {
        row - self.rows().start + self.positions().start
    }

    /// When the step at `row` happened: at its own time, or else when the episode began.
    pub fn time_at(&self, row: usize) -> Result<Option<f64>> {
        Ok(self.segment.times.get(row)?.or(self.start_time()))
    }

    /// The goal that the episode began with.
    pub fn goal(&self) -> Result<GoalId> {
        Ok(self.segment.episode_goals.get(self.index)?.unwrap_or(ABSENT))
    }

    /// The goal in force at `row`.
    pub fn goal_at(&self, row: usize) -> Result<GoalId> {
        self.segment.step_goals.get(row)?.map_or_else(|| self.goal(), Ok)
    }

    pub fn has_action_at(&self, row: usize) -> Result<bool> {
        Ok(*self.segment.actions.keys.get(row)? != 0 || self.segment.steps.get(row)?.action > EMPTY_TEXT)
    }

    /// The action keys of the steps before `row`, nearest first. `row` may be one past the extent.
    pub fn recent_actions(&self, row: usize) -> Result<[u32; RECENT_ACTIONS]> {
        let within = self
            .segment
            .actions
            .keys
            .slice(row.saturating_sub(RECENT_ACTIONS).max(self.rows().start)..row)?;
        let mut earlier = within.iter().rev().chain(&self.row.lead_in);
        Ok(std::array::from_fn(|_| earlier.next().copied().unwrap_or(0)))
    }
}
