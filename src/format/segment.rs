//! A segment: episode records sorted by id, their steps, and an index of each facet.

use bytemuck::{Pod, Zeroable};

use super::dictionary::TextId;
use super::section::{Kind, NEEDED_TO_READ, OPTIONAL, Tag};
use super::states::{
    EPISODE_GOALS, OBJECT_BLOCKS, OBJECT_IDS, OBJECT_STARTS, STATE_ENDS, STATE_OBJECTS, STEP_GOALS,
    TYPED_OBJECTS,
};

pub(crate) const RECORDS: Tag = Tag::new("records");
pub(crate) const IDS: Tag = Tag::new("ids");
pub(crate) const METADATA: Tag = Tag::new("metadata");
pub(crate) const STEPS: Tag = Tag::new("steps");
pub(crate) const TIMES: Tag = Tag::new("time");
pub(crate) const REWARDS: Tag = Tag::new("reward");
pub(crate) const PROGRESS: Tag = Tag::new("progress");
/// The records that override one in an older segment.
pub(crate) const REVISIONS: Tag = Tag::new("revises");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FacetKind {
    Tasks,
    Observations,
    Actions,
    /// The names of the objects in states.
    Names,
}

impl FacetKind {
    pub const ALL: [Self; 4] = [Self::Tasks, Self::Observations, Self::Actions, Self::Names];
}

/// The columns of one facet, or vector field. Its distinct vectors are numbered by *keys*; key 0 is no
/// vector.
#[derive(Clone, Copy)]
pub(crate) struct FacetTags {
    /// The key of each row: a record for tasks, a distinct object for names, otherwise a step.
    pub keys: Tag,
    /// The vector id of each key.
    pub vectors: Tag,
    /// Where each key's rows begin in `rows`, and where the last key's end.
    pub starts: Tag,
    pub rows: Tag,
    pub codes: Tag,
    pub scales: Tag,
    pub angles: Tag,
}

macro_rules! facets {
    ($($name:ident = $prefix:literal),*) => {
        $(pub(crate) const $name: FacetTags = FacetTags {
            keys: Tag::new(concat!($prefix, ".keys")),
            vectors: Tag::new(concat!($prefix, ".vecs")),
            starts: Tag::new(concat!($prefix, ".from")),
            rows: Tag::new(concat!($prefix, ".rows")),
            codes: Tag::new(concat!($prefix, ".q4")),
            scales: Tag::new(concat!($prefix, ".q4s")),
            angles: Tag::new(concat!($prefix, ".q4a")),
        };)*

        pub(crate) const SEGMENT: Kind = Kind {
            tag: Tag::new("segm.1"), need: NEEDED_TO_READ,
            columns: &[
                RECORDS, IDS, METADATA, STEPS, TIMES, REWARDS, PROGRESS, REVISIONS,
                EPISODE_GOALS, STEP_GOALS, STATE_ENDS, STATE_OBJECTS, OBJECT_IDS, OBJECT_STARTS, OBJECT_BLOCKS,
                TYPED_OBJECTS,
                $($name.keys, $name.vectors, $name.starts, $name.rows, $name.codes, $name.scales, $name.angles),*
            ],
        };
    };
}

facets!(TASKS = "tsk", OBSERVATIONS = "obs", ACTIONS = "act", NAMES = "nam");

/// Some of the records of the segment with its span, written ahead of it for salvage to find if the file is cut short.
pub(crate) const SPARE: Kind = Kind { tag: Tag::new("spare.1"), need: OPTIONAL, ..SEGMENT };

/// How many earlier actions a step is compared by.
pub(crate) const RECENT_ACTIONS: usize = 3;

/// The episode takes more steps.
pub(crate) const UNFINISHED: u32 = 1;
/// The record is a tombstone.
pub(crate) const DELETED: u32 = 2;
/// An older segment has a record of this id.
pub(crate) const REVISES: u32 = 4;

/// One version of an episode, and its *extent*: the range of steps stored with that version.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RecordRow {
    /// Orders episodes by their arrival.
    pub serial: u64,
    /// NaN if unset, like every optional number.
    pub outcome: f64,
    pub start_time: f64,
    pub id_start: u32,
    pub id_length: u32,
    pub task: TextId,
    pub flags: u32,
    pub metadata_start: u32,
    pub metadata_count: u32,
    /// The position in the episode of the extent's first step. Zero discards all older extents.
    pub first_step: u32,
    pub first_row: u32,
    pub row_count: u32,
    /// The action keys of the steps just before the extent, nearest first.
    pub lead_in: [u32; RECENT_ACTIONS],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct StepRow {
    pub record: u32,
    pub observation: TextId,
    pub action: TextId,
    pub thought: TextId,
}

pub(crate) const TEXT_VALUE: u32 = 0;
pub(crate) const INTEGER_VALUE: u32 = 1;
pub(crate) const FLOAT_VALUE: u32 = 2;
pub(crate) const BOOL_VALUE: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct MetadataRow {
    pub key: TextId,
    pub kind: u32,
    /// A text id, an i64, the bits of an f64, or 0 or 1.
    pub value: u64,
}

impl MetadataRow {
    pub fn is_valid(&self) -> bool {
        match self.kind {
            TEXT_VALUE => self.value <= TextId::MAX.into(),
            INTEGER_VALUE => true,
            FLOAT_VALUE => f64::from_bits(self.value).is_finite(),
            BOOL_VALUE => self.value <= 1,
            _ => false,
        }
    }
}

const _: () =
    assert!(size_of::<RecordRow>() == 72 && size_of::<StepRow>() == 16 && size_of::<MetadataRow>() == 16);

pub(crate) fn pack_number(number: Option<f64>) -> f64 {
    number.unwrap_or(f64::NAN)
}

pub(crate) fn unpack_number(stored: f64) -> Option<f64> {
    (!stored.is_nan()).then_some(stored)
}
