//! World states: objects in the dictionary, and the columns of a segment that list and index them.

use bytemuck::{Pod, Zeroable};

use super::dictionary::{TextId, VectorId};
use super::section::Tag;

/// A text, and the vector that it is compared by. An [object](super::object) is a series of these.
#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Content {
    pub text: TextId,
    pub vector: VectorId,
}

/// The goal of each record.
pub(crate) const EPISODE_GOALS: Tag = Tag::new("ep.goal");
/// The goal in force at each step. Left out if every step has its record's goal.
pub(crate) const STEP_GOALS: Tag = Tag::new("goal");

/// For each step, where its state ends in `STATE_OBJECTS`.
pub(crate) const STATE_ENDS: Tag = Tag::new("sta.ends");
/// A flag set in a step's `STATE_ENDS` entry if it has no state.
pub(crate) const NO_STATE: u32 = 1 << 31;
pub(crate) const STATE_OBJECTS: Tag = Tag::new("sta.objs");

/// The distinct objects of the states, ascending: the rows of the facet of names.
pub(crate) const OBJECT_IDS: Tag = Tag::new("obj.ids");
/// Where each object's blocks begin in `OBJECT_BLOCKS`, and where the last one's end.
pub(crate) const OBJECT_STARTS: Tag = Tag::new("obj.from");
pub(crate) const OBJECT_BLOCKS: Tag = Tag::new("obj.blks");
/// The object index lists blocks of this many steps, and not single steps, since objects seldom change from
/// one step to the next.
pub(crate) const BLOCK_STEPS: usize = 16;
/// Marks a segment that has objects with typed values, so that a release that cannot read those refuses the file.
pub(crate) const TYPED_OBJECTS: Tag = Tag::new("obj.json");
