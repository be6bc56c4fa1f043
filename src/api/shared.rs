//! What a handle and its clones share: the file, its newest version, and any compaction or erasure that is
//! due.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{process, thread};

use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::mutex::hold;
use crate::storage::{Commit, Store, Writer};
use crate::types::Caching;
use crate::upkeep::compact;
use crate::write::{Changes, Indexing, Version};

/// How one handle works.
#[derive(Clone)]
pub(super) struct Settings {
    pub indexing: Indexing,
    pub erasing: bool,
    pub busy_timeout: Duration,
    pub interrupt: Interrupt,
    pub caching: Caching,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            indexing: Indexing::WhenDue,
            erasing: true,
            busy_timeout: Duration::from_secs(5),
            interrupt: Interrupt::default(),
            caching: Caching { bytes: 32 << 20, warn: None },
        }
    }
}

pub(super) struct Shared {
    /// None for a database that is a buffer.
    store: Option<Arc<Store>>,
    /// The newest version seen, whose sections the next one mostly shares.
    known: Mutex<Arc<Version>>,
    /// After a failed automatic compaction, the file size at which to try again.
    compact_again_at: AtomicU64,
    /// The process id and settings of the last writer that saw deleted bytes waiting to be erased.
    eraser: Mutex<Option<(u32, Settings)>>,
    /// Whether a commit here has deleted anything, and so a failure to erase is this caller's concern.
    has_deleted: AtomicBool,
    /// Whether the erasure has been tried since the last write, so that dropping need not wait for it again.
    is_closed: AtomicBool,
}

impl Shared {
    pub fn new(store: Option<Arc<Store>>, commit: Arc<Commit>) -> Result<Self> {
        let catalog = Catalog::open(&commit, &Catalog::default())?;
        Ok(Self {
            store,
            known: Mutex::new(Arc::new(Version::new(commit, catalog))),
            compact_again_at: AtomicU64::new(0),
            eraser: Mutex::default(),
            has_deleted: AtomicBool::new(false),
            is_closed: AtomicBool::new(false),
        })
    }

    /// The newest version that these handles have seen.
    pub fn known(&self) -> Arc<Version> {
        hold(&self.known).clone()
    }

    /// The newest version, whichever process made it.
    pub fn latest(&self) -> Result<Arc<Version>> {
        let known = self.known();
        match &self.store {
            Some(store) => self.version_at(store.latest(&known.commit)?, known),
            None => Ok(known),
        }
    }

    /// Fails as a write would on a file that cannot take one, without waiting for the lock.
    #[cfg(feature = "llm")]
    pub fn check_writable(&self) -> Result<()> {
        self.store.as_ref().filter(|store| store.writable).ok_or(Error::ReadOnly)?;
        self.known().catalog.check_writable()
    }

    /// Waits for the right to write.
    pub fn lock(&self, settings: &Settings) -> Result<(Writer, Arc<Version>)> {
        let store = self.store.as_ref().ok_or(Error::ReadOnly)?;
        let known = self.known();
        let (lock, commit) = store.lock_latest(&known.commit, settings.busy_timeout, &settings.interrupt)?;
        let version = self.version_at(commit, known)?;
        version.catalog.check_writable()?;
        self.note_erasure(&version, settings);
        let writer = Writer::append(store.clone(), lock, version.commit.clone())?;
        Ok((writer.interruptible(&settings.interrupt), version))
    }

    /// Commits, and then compacts the file if that is due.
    pub fn publish(&self, mut changes: Changes, settings: &Settings) -> Result<()> {
        let deletes = settings.erasing && changes.deletes_content();
        if deletes {
            changes.promise_erasure().map_err(|cause| Error::CannotErase { source: cause.into() })?;
        }
        let (version, writer) = changes.commit(settings.indexing)?;
        let version = self.remember(version);
        self.has_deleted.fetch_or(deletes, Ordering::Relaxed);
        self.note_erasure(&version, settings);
        let (size, again_at) = (version.commit.end(), &self.compact_again_at);
        // The commit is already durable, so a failed compaction is no error. It is retried once the file has
        // grown by half.
        if compact::is_due(&version)
            && size >= again_at.load(Ordering::Relaxed)
            && self.compact(&writer, &version, settings).is_err()
        {
            again_at.store(size + size / 2, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Rewrites the file, whose lock `writer` holds.
    pub fn compact(&self, writer: &Writer, version: &Version, settings: &Settings) -> Result<()> {
        let indexing = settings.indexing.for_copy_of(&version.catalog);
        self.remember(compact::rewrite(&version.catalog, writer.replacement(&version.commit)?, indexing)?);
        self.compact_again_at.store(0, Ordering::Relaxed);
        Ok(())
    }

    /// Compacts the file if an erasure that these handles know of is still due.
    pub fn erase(&self, interrupt: &Interrupt) -> Result<()> {
        // A forked child leaves that to its parent.
        let eraser = hold(&self.eraser).clone().filter(|(process, _)| *process == process::id());
        self.is_closed.store(true, Ordering::Relaxed);
        let Some((_, settings)) = eraser else { return Ok(()) };
        let settings = Settings { erasing: false, interrupt: interrupt.clone(), ..settings };
        let is_due = |version: &Version| version.catalog.totals.is_erasure_due();
        let erase = || {
            if !is_due(&*self.latest()?) {
                return Ok(());
            }
            let (writer, version) = self.lock(&settings)?;
            if is_due(&version) { self.compact(&writer, &version, &settings) } else { Ok(()) }
        };
        match erase() {
            Err(cause) if self.has_deleted.load(Ordering::Relaxed) => {
                Err(Error::NotErased { source: cause.into() })
            }
            _ => Ok(()),
        }
    }

    fn note_erasure(&self, version: &Version, settings: &Settings) {
        if settings.erasing && version.catalog.totals.is_erasure_due() {
            *hold(&self.eraser) = Some((process::id(), settings.clone()));
            self.is_closed.store(false, Ordering::Relaxed);
        }
    }

    fn remember(&self, version: Version) -> Arc<Version> {
        let version = Arc::new(version);
        // Bound to a name, the old version is unmapped after the mutex is released.
        let _old = std::mem::replace(&mut *hold(&self.known), version.clone());
        version
    }

    fn version_at(&self, commit: Arc<Commit>, known: Arc<Version>) -> Result<Arc<Version>> {
        if Arc::ptr_eq(&commit, &known.commit) {
            return Ok(known);
        }
        let catalog = Catalog::open(&commit, &known.catalog)?;
        Ok(self.remember(Version::new(commit, catalog)))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // If this fails, the file still says that an erasure is due, and the next writer does it.
        if !thread::panicking() && !*self.is_closed.get_mut() {
            let _ = self.erase(&Interrupt::default());
        }
    }
}
