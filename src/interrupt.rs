//! A caller's way to follow long work, and to stop it.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::named::named;

named! {
    /// A part of some long work.
    Stage {
        /// Copying episodes, in a compaction, a copy, a merge or a salvage.
        Copying = "copying",
        /// Building the indexes of segments.
        Indexing = "indexing",
        /// Checking sections and episodes.
        Verifying = "verifying",
        /// Asking about episodes, to [fit weights](crate::Database::tune) to them.
        Tuning = "tuning",
    }
}

/// How far some [long work](crate::OpenOptions::on_progress) has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing.
    pub stage: Stage,
    /// How much of the stage is done.
    pub done: u64,
    /// How much there is: episodes to copy or verify, or steps to index.
    pub total: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Interrupt {
    pub should_stop: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Interrupt {
    /// Whether the caller has set a check. If so, long work should be done in short pieces.
    pub fn is_watched(&self) -> bool {
        self.should_stop.is_some()
    }

    /// This one, with `other` for what is not set.
    pub fn or(&self, other: &Self) -> Self {
        let (own, other) = (self.clone(), other.clone());
        Self {
            should_stop: own.should_stop.or(other.should_stop),
            on_progress: own.on_progress.or(other.on_progress),
        }
    }

    pub fn check(&self) -> Result<()> {
        if self.should_stop.as_ref().is_some_and(|should_stop| should_stop()) {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }

    /// Like `report`, for one episode after another. It is passed on at each two-hundredth of them.
    pub fn report_episode(&self, stage: Stage, done: usize, total: usize) {
        if done == total || done.is_multiple_of(total.div_ceil(200)) {
            self.report(stage, done, total);
        }
    }

    pub fn report(&self, stage: Stage, done: usize, total: usize) {
        if let Some(on_progress) = &self.on_progress {
            on_progress(Progress { stage, done: done as u64, total: total as u64 });
        }
    }
}
