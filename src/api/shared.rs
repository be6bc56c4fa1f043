//! What a handle and its clones share: the file, its upkeep, and any erasure that is due.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::{process, thread};

use super::group_commit::Queue;
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::mutex::hold;
use crate::storage::Writer;
use crate::types::Caching;
use crate::upkeep::{Keeper, Upkeep};
use crate::write::{Changes, LiveFile, Policy, Version};

/// How one handle works.
#[derive(Clone)]
pub(crate) struct Settings {
    pub policy: Policy,
    pub upkeep: Upkeep,
    pub erasing: bool,
    pub mapping: bool,
    pub caching: Caching,
}

impl Default for Settings {
    fn default() -> Self {
        let caching = Caching { bytes: 32 << 20, warn: None };
        Self { policy: Policy::default(), upkeep: Upkeep::AfterCommit, erasing: true, mapping: true, caching }
    }
}

pub(super) struct Shared {
    pub keeper: Arc<Keeper>,
    /// As the caller gave it.
    pub path: Option<Arc<Path>>,
    /// Transactions that were embedded and could not be committed, the oldest first, each with one of its ids.
    pub attempts: Mutex<Vec<(String, Arc<Catalog>)>>,
    pub queue: Queue,
    /// The process id and policy of the last writer that saw deleted bytes waiting to be erased.
    eraser: Mutex<Option<(u32, Policy)>>,
    /// Whether a commit here has deleted anything, and so a failure to erase is this caller's concern.
    has_deleted: AtomicBool,
    /// Whether the erasure has been tried since the last write, so that dropping need not wait for it again.
    is_closed: AtomicBool,
}

impl Shared {
    pub fn new(file: LiveFile, path: Option<&Path>) -> Self {
        let (attempts, queue, eraser, has_deleted, is_closed) = Default::default();
        Self {
            keeper: Keeper::new(file),
            path: path.map(Into::into),
            attempts,
            queue,
            eraser,
            has_deleted,
            is_closed,
        }
    }

    pub fn file(&self) -> &LiveFile {
        &self.keeper.file
    }

    /// The newest version, whichever process made it.
    pub fn latest(&self) -> Result<Arc<Version>> {
        self.file().latest()
    }

    /// Waits for the right to write.
    pub fn lock(&self, settings: &Settings) -> Result<(Writer, Arc<Version>)> {
        let (writer, version) = self.file().lock(&self.file().known(), &settings.policy)?;
        self.note_erasure(&version, settings);
        Ok((writer, version))
    }

    /// Commits. If it `deletes`, that is to be erased.
    pub fn commit(&self, mut changes: Changes, deletes: bool) -> Result<Arc<Version>> {
        if deletes {
            changes.promise_erasure().map_err(|cause| Error::CannotErase { source: cause.into() })?;
        }
        Ok(self.file().remember(changes.commit()?))
    }

    /// Sees to the upkeep and the erasure that follow the commit of `version`.
    pub fn after_commit(&self, version: Arc<Version>, deletes: bool, settings: &Settings) {
        self.has_deleted.fetch_or(deletes, Ordering::Relaxed);
        self.note_erasure(&version, settings);
        self.keeper.after_commit(version, &settings.policy, settings.upkeep);
    }

    /// Waits for upkeep in the background, and compacts the file if an erasure that these handles know of is
    /// still due.
    pub fn close(&self, interrupt: &Interrupt) -> Result<()> {
        let _attempts = std::mem::take(&mut *hold(&self.attempts));
        // A forked child leaves the erasure to its parent.
        let eraser = hold(&self.eraser).clone().filter(|(process, _)| *process == process::id());
        self.is_closed.store(true, Ordering::Relaxed);
        let settled = self.keeper.settle(interrupt);
        let Some((_, policy)) = eraser else { return settled };
        let is_due = |version: &Version| version.catalog.totals.is_erasure_due();
        let erase = || {
            let latest = self.latest()?;
            if !is_due(&latest) {
                // Another process may have erased it, and a power loss must not undo that.
                return self.file().writable()?.sync_name_of(&latest.commit);
            }
            drop(latest);
            settled?;
            self.keeper.compact(&Policy { interrupt: interrupt.clone(), ..policy }, is_due)
        };
        match erase() {
            Err(cause) if self.has_deleted.load(Ordering::Relaxed) => {
                Err(Error::NotErased { source: cause.into() })
            }
            _ => Ok(()),
        }
    }

    pub fn note_erasure(&self, version: &Version, settings: &Settings) {
        // Upkeep may yet delete what is too old.
        let Catalog { totals, properties, .. } = &*version.catalog;
        if settings.erasing && (totals.is_erasure_due() || properties.retention.max_age.is_some()) {
            *hold(&self.eraser) = Some((process::id(), settings.policy.clone()));
            self.is_closed.store(false, Ordering::Relaxed);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // If this fails, the file still says that an erasure is due, and the next writer does it.
        if !thread::panicking() && !*self.is_closed.get_mut() {
            let _ = self.close(&Interrupt::default());
        }
        let _ = self.keeper.settle(&Interrupt::default());
    }
}
