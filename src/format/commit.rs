//! The commit record, and the section that names the embedder.

use bytemuck::{Pod, Zeroable};

use super::section::{Kind, NEEDED_TO_READ, OPTIONAL, Span, Tag};

pub(crate) const COMMIT: Kind =
    Kind { tag: Tag::new("commit.1"), need: NEEDED_TO_READ, columns: &[SECTIONS, TOTALS] };
/// A link to every live section; those of one kind come oldest first.
pub(crate) const SECTIONS: Tag = Tag::new("sections");
pub(crate) const TOTALS: Tag = Tag::new("totals");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Totals {
    pub episodes: u64,
    pub steps: u64,
    pub failed_episodes: u64,
    /// About how much of the live sections belongs to episodes that were deleted or replaced.
    pub retired_bytes: u64,
    /// The serial number for the next new episode.
    pub next_serial: u64,
    /// Zero until the first vector or embedder fixes it.
    pub dimension: u32,
    pub flags: u32,
}

/// Something was deleted, and its bytes are to be erased by a compaction.
pub(crate) const ERASURE_DUE: u32 = 1;

impl Totals {
    pub fn is_erasure_due(&self) -> bool {
        self.flags & ERASURE_DUE != 0
    }
}

const _: () = assert!(size_of::<Totals>() == 48);

pub(crate) const MODEL: Kind =
    Kind { tag: Tag::new("model.1"), need: NEEDED_TO_READ, columns: &[NAME, FINGERPRINT, DIMENSION] };
pub(crate) const NAME: Tag = Tag::new("name");
pub(crate) const FINGERPRINT: Tag = Tag::new("print");
pub(crate) const DIMENSION: Tag = Tag::new("dim");

/// The logs that have been imported whole, so that they need not be read again.
pub(crate) const RECEIPTS: Kind = Kind { tag: Tag::new("logs.1"), need: OPTIONAL, columns: &[LOGS] };
pub(crate) const LOGS: Tag = Tag::new("logs");

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Receipt {
    /// A hash of the log's path.
    pub path: u64,
    /// A hash of its size and times, and of how it was read.
    pub stamp: u64,
    pub episodes: u64,
}

/// Upkeep that has failed, so that every writer backs off and a reader can say why.
pub(crate) const FAILURES: Kind = Kind { tag: Tag::new("fail.1"), need: OPTIONAL, columns: &[TASKS, CAUSES] };
pub(crate) const TASKS: Tag = Tag::new("tasks");
pub(crate) const CAUSES: Tag = Tag::new("causes");

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct FailureRow {
    /// The first commit after which it may be tried again.
    pub retry_at: u64,
    /// The sections that it was about.
    pub span: Span,
    /// 0 for a compaction, 1 for work on dictionary runs, and 2 for work on segments.
    pub task: u32,
    /// How many times in a row it has failed.
    pub count: u32,
    pub cause_start: u32,
    pub cause_length: u32,
}
