//! How a handle writes.

use std::time::{Duration, Instant};

use crate::catalog::Catalog;
use crate::interrupt::Interrupt;

#[derive(Clone)]
pub(crate) struct Policy {
    pub indexing: Indexing,
    pub busy_timeout: Duration,
    pub interrupt: Interrupt,
    pub bounds: Bounds,
}

impl Default for Policy {
    fn default() -> Self {
        let (interrupt, bounds) = Default::default();
        Self { indexing: Indexing::WhenDue, busy_timeout: Duration::from_secs(5), interrupt, bounds }
    }
}

impl Policy {
    /// For work that began at `start`: the lock is worth waiting for as long as the work would take to redo.
    pub fn after_work_since(&self, start: Instant) -> Self {
        Self { busy_timeout: self.busy_timeout.max(start.elapsed()), ..self.clone() }
    }
}

/// The sizes, in bytes, that bound a writer's memory and its time under the lock.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    /// The newest sections are merged within a commit as long as they are smaller than this.
    pub small: u64,
    /// The most that upkeep merges into one section, which it copies under the lock.
    pub merged: u64,
    /// A transaction that was made outside the lock is copied under it up to this size.
    pub copied: u64,
    /// The memory at which a transaction writes a segment and begins another.
    pub drafted: usize,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { small: 256 << 10, merged: 32 << 20, copied: 384 << 20, drafted: 192 << 20 }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Indexing {
    Off,
    WhenDue,
    /// Every facet that can have an index gets one, and every run and segment its lists.
    Now,
}

impl Indexing {
    pub fn automatic(is_on: bool) -> Self {
        if is_on { Self::WhenDue } else { Self::Off }
    }

    /// A file that has indexes keeps them when it is rewritten, even if they were built before they were due.
    pub fn for_copy_of(self, source: &Catalog) -> Self {
        if source.indexes.is_empty() { self } else { Self::Now }
    }
}
