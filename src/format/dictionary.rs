//! The layout of a dictionary section, or *run*: distinct texts, vectors, objects and goals, numbered in
//! order of insertion.

use bytemuck::{Pod, Zeroable};

use super::section::{Kind, NEEDED_TO_READ, Tag};

pub(crate) type TextId = u32;
pub(crate) type VectorId = u32;
pub(crate) type ObjectId = u32;
pub(crate) type GoalId = u32;

/// The id that stands for no text, vector or goal.
pub(crate) const ABSENT: u32 = 0;
pub(crate) const EMPTY_TEXT: TextId = 1;
pub(crate) const EMPTY_GOAL: GoalId = 1;

pub(crate) const DICTIONARY: Kind = Kind {
    tag: Tag::new("dict.1"),
    need: NEEDED_TO_READ,
    columns: &[
        HEAP,
        FIRST_IDS,
        REDUCED,
        TEXTS.entries,
        VECTORS.entries,
        OBJECTS.entries,
        GOALS.entries,
        TEXTS.lookup,
        VECTORS.lookup,
        OBJECTS.lookup,
        GOALS.lookup,
    ],
};
pub(crate) const HEAP: Tag = Tag::new("heap");
/// The id of the run's first entry in each table.
pub(crate) const FIRST_IDS: Tag = Tag::new("first");
/// Marks a reduced file, whose vectors take one byte a dimension, and holds the dimension.
pub(crate) const REDUCED: Tag = Tag::new("int8");

/// One of the dictionary's tables.
#[derive(Clone, Copy)]
pub(crate) struct Table {
    /// Its place in the `first` column.
    pub index: usize,
    pub lowest_id: u32,
    pub noun: &'static str,
    /// Its entries begin at multiples of this in the heap.
    pub alignment: usize,
    pub entries: Tag,
    pub lookup: Tag,
}

pub(crate) const TEXTS: Table = Table {
    index: 0,
    lowest_id: 2,
    noun: "text",
    alignment: 1,
    entries: Tag::new("txt.rows"),
    lookup: Tag::new("txt.find"),
};
pub(crate) const VECTORS: Table = Table {
    index: 1,
    lowest_id: 1,
    noun: "vector",
    alignment: super::ALIGNMENT,
    entries: Tag::new("vec.rows"),
    lookup: Tag::new("vec.find"),
};
pub(crate) const OBJECTS: Table = Table {
    index: 2,
    lowest_id: 1,
    noun: "object",
    alignment: align_of::<u32>(),
    entries: Tag::new("obj.rows"),
    lookup: Tag::new("obj.find"),
};
pub(crate) const GOALS: Table = Table {
    index: 3,
    lowest_id: 2,
    noun: "goal",
    alignment: align_of::<u32>(),
    entries: Tag::new("gol.rows"),
    lookup: Tag::new("gol.find"),
};
pub(crate) const TABLES: [Table; 4] = [TEXTS, VECTORS, OBJECTS, GOALS];

/// Where an entry lies in the heap.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub offset: u64,
    pub length: u32,
    /// The text that a vector is the embedding of. Absent for a supplied vector, and in the other tables.
    pub source: TextId,
}

/// Finds an entry: the key is its source if it has one, and otherwise the CRC32 of its bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Lookup {
    pub key: u32,
    pub id: u32,
}

const _: () = assert!(size_of::<Entry>() == 16 && size_of::<Lookup>() == 8);

/// What makes an entry the same as another.
#[derive(Clone, Copy)]
pub(crate) enum Identity<'a> {
    Bytes(&'a [u8]),
    EmbeddingOf(TextId),
}

impl Identity<'_> {
    pub fn key(self) -> u32 {
        match self {
            Self::Bytes(bytes) => crc32fast::hash(bytes),
            Self::EmbeddingOf(text) => text,
        }
    }

    /// Whether `entry` has this identity. `has_bytes` compares the contents, and is called only if the source
    /// and the length match.
    pub fn matches<E>(
        self,
        entry: &Entry,
        has_bytes: impl FnOnce(&[u8]) -> Result<bool, E>,
    ) -> Result<bool, E> {
        match self {
            Self::Bytes(bytes) => {
                Ok(entry.source == ABSENT && entry.length as usize == bytes.len() && has_bytes(bytes)?)
            }
            Self::EmbeddingOf(text) => Ok(entry.source == text),
        }
    }
}
