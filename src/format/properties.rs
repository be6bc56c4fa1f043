//! The section of a file's own metadata, its retention, its tuning, and what it does to the episodes of its bases.

use bytemuck::{Pod, Zeroable};

use super::section::{Kind, NEEDED_TO_WRITE, Tag};

pub(crate) const PROPERTIES: Kind = Kind {
    tag: Tag::new("props.1"),
    need: NEEDED_TO_WRITE,
    columns: &[FILE, OVERRIDES, PAIRS, STRINGS, TUNED],
};
pub(crate) const FILE: Tag = Tag::new("file");
pub(crate) const OVERRIDES: Tag = Tag::new("episodes");
/// The file's metadata, and then that of each override.
pub(crate) const PAIRS: Tag = Tag::new("pairs");
/// Every id, key and text, in the order in which the other columns are read.
pub(crate) const STRINGS: Tag = Tag::new("strings");
pub(crate) const TUNED: Tag = Tag::new("tuned");

/// A bound of zero is none.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct FileRow {
    pub max_seconds: u64,
    pub max_bytes: u64,
    pub pairs: u64,
}

pub(crate) const HIDDEN: u32 = 0;
pub(crate) const REPLACED: u32 = 1;
pub(crate) const NEW_METADATA: u32 = 2;
pub(crate) const NEW_OUTCOME: u32 = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct OverrideRow {
    pub id_length: u32,
    pub kind: u32,
    pub outcome: f64,
    pub pairs: u64,
}

/// The kind of a pair that takes its key away. The others are those of an episode's metadata.
pub(crate) const REMOVED_VALUE: u32 = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct PairRow {
    pub key_length: u32,
    pub kind: u32,
    /// For a text, its length.
    pub value: u64,
}

/// No fitted weight comes near this, and sums of such cannot overflow.
pub(crate) const MOST_TUNED: f32 = 1e6;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct TunedRow {
    pub part_length: u16,
    pub name_length: u16,
    pub value: f32,
}
