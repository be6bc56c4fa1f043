//! The layout of the inverted lists: those that a search by words reads, those of metadata values, and the
//! orders of a listing.

use bytemuck::{Pod, Zeroable};

use super::section::{Kind, OPTIONAL, Tag};
use super::segment::{FLOAT_VALUE, INTEGER_VALUE, MetadataRow};
use crate::named::named;

/// For each term, the texts that have it. It covers some of the texts of the dictionary run with its span.
pub(crate) const WORD_LISTS: Kind =
    Kind { tag: Tag::new("txt.lst1"), need: OPTIONAL, columns: &[GROUPS, KEYS, POSTINGS, LENGTHS, COVERAGE] };
/// For each text and field, the rows that have it, in the segment with its span.
pub(crate) const ROW_LISTS: Kind =
    Kind { tag: Tag::new("row.lst1"), need: OPTIONAL, columns: &[GROUPS, KEYS, POSTINGS] };
/// For each metadata key and value, the records that have it, in the segment with its span.
pub(crate) const VALUE_LISTS: Kind =
    Kind { tag: Tag::new("val.lst1"), need: OPTIONAL, columns: &[VALUES, VALUE_STARTS, VALUE_RECORDS] };
/// The records of the segment with its span, in each [`Order`].
pub(crate) const ORDER_LISTS: Kind = Kind { tag: Tag::new("ord.lst1"), need: OPTIONAL, columns: &ORDERS };
pub(crate) const LIST_KINDS: [Kind; 4] = [WORD_LISTS, ROW_LISTS, VALUE_LISTS, ORDER_LISTS];

pub(crate) const ORDERS: [Tag; 3] = [Tag::new("added"), Tag::new("time"), Tag::new("outcome")];

pub(crate) const GROUPS: Tag = Tag::new("groups");
pub(crate) const KEYS: Tag = Tag::new("keys");
pub(crate) const POSTINGS: Tag = Tag::new("postings");
/// The number of words in each text, up to `u16::MAX`.
pub(crate) const LENGTHS: Tag = Tag::new("lengths");
pub(crate) const COVERAGE: Tag = Tag::new("covers");

/// The distinct rows of the segment's metadata, in [order](value_order).
pub(crate) const VALUES: Tag = Tag::new("values");
/// Where each value's records begin, and where the last value's end.
pub(crate) const VALUE_STARTS: Tag = Tag::new("from");
pub(crate) const VALUE_RECORDS: Tag = Tag::new("records");

/// Sorts by key, by kind, and then numbers by size and texts by id.
pub(crate) fn value_order(row: &MetadataRow) -> (u32, u32, u64) {
    let rank = match row.kind {
        FLOAT_VALUE => float_order(f64::from_bits(row.value)),
        INTEGER_VALUE => row.value ^ SIGN,
        _ => row.value,
    };
    (row.key, row.kind, rank)
}

const SIGN: u64 = 1 << 63;

/// A whole number that sorts as `float` does.
pub(crate) fn float_order(float: f64) -> u64 {
    if float.is_sign_negative() { !float.to_bits() } else { float.to_bits() ^ SIGN }
}

/// Keys in a group.
pub(crate) const GROUP_KEYS: usize = 32;
/// Postings in a block. A list of several blocks begins with a [`Skip`] for each.
pub(crate) const BLOCK_POSTINGS: usize = 64;

/// Where a group of keys begins.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Group {
    pub first_key: u64,
    pub keys_start: u64,
    pub postings_start: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Coverage {
    pub first_text: u64,
    /// The sum of `lengths`.
    pub words: u64,
}

/// What a search needs to pass over a block, and to bound its scores.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Skip {
    pub last: u32,
    /// Where the block ends, from the start of the first.
    pub end: u32,
    /// The least of the texts' lengths over their counts, rounded down.
    pub least_spacing: u16,
    pub highest_count: u8,
}

named! {
    /// A kind of text that [`Snapshot::search_text`](crate::Snapshot::search_text) looks in.
    TextField {
        /// What the agent was asked to do.
        Task = "task" | "tasks",
        /// What it saw.
        Observation = "observation" | "observations",
        /// What it did.
        Action = "action" | "actions",
        /// Its reasoning.
        Thought = "thought" | "thoughts",
    }
}

named! {
    /// What [episodes are listed](crate::Episodes::ordered_by) by. Those that lack it come last, and equals in the
    /// order in which they were added.
    Order {
        /// When they were added.
        Added = "added",
        /// Their start time, or else the time of their first step.
        Time = "time",
        /// Their outcome.
        Outcome = "outcome",
    }
}

impl TextField {
    /// The key, in a segment's row lists, of the rows that have `text` in this field.
    pub(crate) fn key(self, text: u32) -> u64 {
        u64::from(text) << 2 | self as u64
    }

    pub(crate) fn of_key(key: u64) -> Self {
        Self::ALL[key as usize & 3]
    }
}
