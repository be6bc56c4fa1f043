//! One segment's states and goals, and the index of where each object occurs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::Facet;
use crate::error::Result;
use crate::format::dictionary::{GoalId, ObjectId};
use crate::format::segment::NAMES;
use crate::format::states::{
    EPISODE_GOALS, NO_STATE, OBJECT_BLOCKS, OBJECT_IDS, OBJECT_STARTS, STATE_ENDS, STATE_OBJECTS, STEP_GOALS,
};
use crate::storage::{Column, Section};

/// The text ids of a key and a value, and the index of an object that has them.
pub(crate) type Values = Arc<[[u32; 3]]>;

pub(crate) struct States {
    pub ends: Column<u32>,
    pub objects: Column<ObjectId>,
    pub distinct: Column<ObjectId>,
    pub block_starts: Column<u32>,
    pub blocks: Column<u32>,
    /// The vector of each distinct object's name.
    pub names: Facet,
    /// Indexes that the default reward rule builds when it first needs them, and explains.
    pub names_by_spelling: OnceLock<Vec<(u64, u32)>>,
    pub values_by_name: Mutex<HashMap<Box<str>, Values>>,
}

impl States {
    pub(super) fn open(section: &Arc<Section>, steps: usize) -> Result<Option<Box<Self>>> {
        if !section.has_column(STATE_ENDS) {
            return Ok(None);
        }
        let distinct = section.column(OBJECT_IDS)?;
        Ok(Some(Box::new(Self {
            ends: section.column(STATE_ENDS)?.expect_len(steps)?,
            objects: section.column(STATE_OBJECTS)?,
            block_starts: section.column(OBJECT_STARTS)?.expect_len(distinct.len() + 1)?,
            blocks: section.column(OBJECT_BLOCKS)?,
            names: Facet::open(section, NAMES, distinct.len())?,
            distinct,
            names_by_spelling: OnceLock::new(),
            values_by_name: Mutex::default(),
        })))
    }

    /// The state of each step at `rows`.
    #[inline]
    pub fn at(&self, rows: std::ops::Range<usize>) -> Result<impl Iterator<Item = Option<&[ObjectId]>>> {
        let place = |end: &u32| (end & !NO_STATE) as usize;
        let before = rows.start.checked_sub(1).filter(|_| !rows.is_empty());
        let first = before.map_or(Ok(0), |before| self.ends.get(before).map(place))?;
        let ends = self.ends.slice(rows)?;
        let mut start = first;
        let fits = |end: &u32| {
            let count = place(end).wrapping_sub(std::mem::replace(&mut start, place(end)));
            count <= if end & NO_STATE == 0 { crate::limits::OBJECTS } else { 0 }
        };
        if !ends.iter().all(fits) {
            return Err(self.ends.corrupt("a state has an impossible number of objects"));
        }
        let (objects, mut start) = (self.objects.slice(first..start)?, 0);
        Ok(ends.iter().map(move |end| {
            let state = &objects[start..place(end) - first];
            start += state.len();
            (end & NO_STATE == 0).then_some(state)
        }))
    }

    /// The indexes of the distinct objects whose name has `key`.
    pub fn objects_named(&self, key: u32) -> Result<&[u32]> {
        self.names.rows.slice(self.names.rows_of(key as usize)?)
    }

    /// The blocks of steps in which the `index`-th distinct object occurs.
    pub fn blocks_of(&self, index: usize) -> Result<&[u32]> {
        let bounds = self.block_starts.slice(index..index + 2)?;
        self.blocks.slice(bounds[0] as usize..bounds[1] as usize)
    }
}

/// A goal for each row, or no column at all.
pub(crate) struct Goals(Option<Column<GoalId>>);

impl Goals {
    /// Opens the goal columns of the records and of the steps, in that order.
    pub(super) fn open(section: &Arc<Section>, records: usize, steps: usize) -> Result<(Self, Self)> {
        let open = |tag, rows| {
            section.has_column(tag).then(|| section.column(tag)?.expect_len(rows)).transpose().map(Self)
        };
        Ok((open(EPISODE_GOALS, records)?, open(STEP_GOALS, steps)?))
    }

    #[inline]
    pub fn get(&self, row: usize) -> Result<Option<GoalId>> {
        self.0.as_ref().map(|column| column.get(row).copied()).transpose()
    }
}
