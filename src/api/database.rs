//! A handle on a database, and starting work on it.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::bases::Bases;
use super::shared::{Settings, Shared};
use super::snapshot::write_new;
use super::{OpenOptions, Recorder, Snapshot, Transaction};
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::models::{Attached, Choice};
use crate::query::{Filter, select_for_deletion};
use crate::secrets::Secrets;
use crate::storage::medium::{DiskPlace, Place};
use crate::types::{CachedEmbedder, Caching, Embedder, Episode, Scope, Value, check_embedder};
use crate::upkeep::{Salvage, Verification, salvage};
use crate::write::{Indexing, Version, validate};

/// An insert of more episodes and steps than this gains less from sharing a commit than it loses by being copied.
const MOST_STAGED_ROWS: usize = 128;

/// A handle on one database. Clones are cheap, and may be used from any thread.
///
/// Any number of handles, in any number of processes, can read a file while one of them writes.
/// Other programs must leave an open file alone: it is memory-mapped, and cutting it short from
/// outside ends its readers with `SIGBUS`, unless [mapping](OpenOptions::mapping) is turned off.
#[derive(Clone)]
pub struct Database {
    pub(super) shared: Arc<Shared>,
    pub(super) bases: Bases,
    pub(super) attached: Attached,
    pub(super) settings: Settings,
    pub(super) scope: Scope,
}

impl Database {
    /// The default options, which the functions below open with.
    pub fn options() -> OpenOptions {
        OpenOptions::default()
    }

    /// Creates a database at `path`, where there must be no file yet.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::options().create(path)
    }

    /// Opens the database at `path` for reading and writing, creating it if there is no file or an empty one.
    pub fn open_or_create(path: impl AsRef<Path>) -> Result<Self> {
        Self::options().open_or_create(path)
    }

    /// Opens the existing database at `path` for reading and writing.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::options().open(path)
    }

    /// Opens the existing database at `path` for reading. Nothing is ever written or locked.
    pub fn open_read_only(path: impl AsRef<Path>) -> Result<Self> {
        Self::options().open_read_only(path)
    }

    /// Creates a database that lives in memory. [`Snapshot::copy_to`] saves it.
    pub fn in_memory() -> Result<Self> {
        Self::options().in_memory()
    }

    /// Opens, read-only, a database file's contents: a `Vec<u8>`, or the result of `include_bytes!`.
    ///
    /// Bytes that begin at a multiple of 8 are read in place, and others are copied once.
    /// [`include_database!`](crate::include_database) aligns them.
    pub fn from_bytes(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self> {
        Self::options().from_bytes(bytes)
    }

    /// Changes this handle's [embedder](OpenOptions::embedder).
    pub fn with_embedder(self, embedder: impl Embedder + 'static) -> Result<Self> {
        let (choice, version) = (Choice::Given(Arc::new(embedder)), self.latest()?);
        Ok(Self { attached: choice.attach(&version.catalog, &self.settings.caching)?, ..self })
    }

    /// Gives this handle a [cache](OpenOptions::cache_bytes) of its own.
    #[must_use]
    pub fn with_cache_bytes(mut self, cache_bytes: usize) -> Self {
        self.settings.caching.bytes = cache_bytes;
        Self { attached: self.attached.with_caching(&self.settings.caching), ..self }
    }

    /// Changes whether this handle [builds indexes](OpenOptions::indexing).
    #[must_use]
    pub fn with_indexing(mut self, indexing: bool) -> Self {
        self.settings.policy.indexing = Indexing::automatic(indexing);
        self
    }

    /// Changes how long this handle [waits for another writer](OpenOptions::busy_timeout).
    #[must_use]
    pub fn with_busy_timeout(mut self, busy_timeout: Duration) -> Self {
        self.settings.policy.busy_timeout = busy_timeout;
        self
    }

    /// A handle on only the episodes whose metadata has `key` equal to `value`, such as those of one tenant.
    ///
    /// It gives that metadata to all that it stores. To its queries, copies and changes no other episode exists,
    /// except that the others' ids are taken. A scope can be narrowed by another key, and never left.
    ///
    /// ```
    /// use episodb::{Database, Episode};
    ///
    /// let memory = Database::in_memory()?;
    /// let (acme, globex) = (memory.scoped("tenant", "acme")?, memory.scoped("tenant", "globex")?);
    /// acme.insert([Episode::new("chat-1").task("refund order 17")])?;
    /// assert!(globex.snapshot()?.episode("chat-1")?.is_none());
    /// assert_eq!(globex.delete_all()?, 0);
    /// assert_eq!(memory.snapshot()?.require("chat-1")?.metadata()?["tenant"], "acme".into());
    /// # Ok::<(), episodb::Error>(())
    /// ```
    pub fn scoped(&self, key: impl Into<String>, value: impl Into<Value>) -> Result<Self> {
        let (key, value) = (key.into(), value.into());
        // An unset variable would put all tenants in one scope.
        if key.trim().is_empty() || value.to_string().trim().is_empty() {
            return Err(Error::invalid("the scope", "neither its key nor its value may be blank"));
        }
        validate::pair("the scope", &key, &value)?;
        Ok(Self { scope: self.scope.clone().narrowed(key, value)?, ..self.clone() })
    }

    /// The database as of its newest commit, whichever process made that. It takes no lock.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.snapshot_at(self.latest()?)
    }

    /// The newest commit, over those of the bases.
    fn latest(&self) -> Result<Arc<Version>> {
        self.bases.under(&self.shared, self.shared.latest()?)
    }

    pub(super) fn snapshot_at(&self, version: Arc<Version>) -> Result<Snapshot> {
        let embedder = self.attached.for_queries(&version.catalog);
        if let Some(embedder) = embedder.as_ref().filter(|_| version.catalog.has_origin()) {
            check_embedder(version.catalog.embedder.as_ref(), Some(&embedder.id))?;
        }
        Ok(Snapshot::new(version.scoped(&self.scope)?, embedder, self.settings.policy.interrupt.clone()))
    }

    /// Begins a transaction, once any other has ended. See [`transact`](Self::transact) for one that keeps no
    /// other writer waiting.
    pub fn write(&self) -> Result<Transaction> {
        let (writer, base) = self.shared.lock(&self.settings)?;
        Transaction::new(self.clone(), writer, base, Vec::new())
    }

    /// Adds episodes whose ids are not taken, in a transaction of their own. Their texts are embedded before the
    /// write lock is taken, and a few may [share a commit](Self::transact) with those of other threads.
    pub fn insert(&self, episodes: impl IntoIterator<Item = Episode>) -> Result<()> {
        let file = self.bases.under(&self.shared, self.shared.file().known())?.catalog.clone();
        let episodes = Vec::from_iter(episodes);
        let may_embed =
            self.attached.for_writing(&file).is_some() || self.attached.undecided(&file).is_some();
        drop(file);
        let size: usize = episodes.iter().map(|episode| 1 + episode.steps.len()).sum();
        if may_embed || size <= MOST_STAGED_ROWS {
            return self.transact(|transaction| {
                episodes.iter().try_for_each(|episode| transaction.insert(episode.clone()))
            });
        }
        let mut transaction = self.write()?;
        episodes.into_iter().try_for_each(|episode| transaction.insert(episode))?;
        transaction.commit()
    }

    /// Starts recording `episode`, which usually has its task, and may have steps already. If it has
    /// [no id](Episode::default), it is given a new one.
    ///
    /// The well-known kinds of [`Secrets`] are replaced in all that it is given.
    pub fn record(&self, episode: Episode) -> Result<Recorder> {
        self.record_with(episode, Secrets::new())
    }

    /// Like [`record`](Self::record), with other secrets, or with [none](Secrets::keep).
    pub fn record_with(&self, episode: Episode, secrets: Secrets) -> Result<Recorder> {
        let embedder = self.attached.for_writing(&self.latest()?.catalog);
        Recorder::new(
            embedder.map_or_else(|| self.clone(), |embedder| self.remembering(embedder)),
            episode,
            secrets,
        )
    }

    /// Deletes the episodes that pass `filter`, in a transaction of its own, and returns how many there were.
    ///
    /// An episode stays if it goes on past the filter's times or positions. A filter with no condition is
    /// refused, and so is one that names an unknown id.
    pub fn delete_where(&self, filter: &Filter) -> Result<usize> {
        self.delete_chosen(|catalog| select_for_deletion(filter, catalog))
    }

    /// Deletes every episode, and returns how many there were.
    pub fn delete_all(&self) -> Result<usize> {
        self.delete_chosen(|catalog| Ok(catalog.heads()?.iter().map(|head| head.id.to_owned()).collect()))
    }

    fn delete_chosen(&self, choose: impl FnOnce(&Catalog) -> Result<Vec<String>>) -> Result<usize> {
        let mut transaction = self.write()?;
        let ids = choose(transaction.before.clone().scoped(&self.scope)?.catalog.as_ref())?;
        ids.iter().try_for_each(|id| transaction.delete(id).map(drop))?;
        transaction.commit().map(|()| ids.len())
    }

    /// Waits for [upkeep](OpenOptions::upkeep) in the background, and [erases](OpenOptions::erasing) what this
    /// handle and its clones have deleted. It says if that fails, which dropping them cannot. Other clones still work.
    pub fn close(self) -> Result<()> {
        self.shared.close(&self.settings.policy.interrupt)
    }

    /// Runs `change`, and then closes the handle even if that failed, since it may have committed a part.
    pub fn close_after<T, E: From<Error>>(self, change: impl FnOnce(&Self) -> Result<T, E>) -> Result<T, E> {
        let changed = change(&self);
        let closed = self.close();
        changed.and_then(|changed| Ok(closed.map(|()| changed)?))
    }

    /// Does the merging, indexing, eviction and compaction that are due, even those that have lately failed, and says
    /// if one fails. It is needed only with [`Upkeep::Manual`](crate::Upkeep::Manual).
    pub fn maintain(&self) -> Result<()> {
        self.shared.keeper.maintain(&self.settings.policy)
    }

    /// Rewrites the file with only what is live. Deleted texts and vectors are then gone from its bytes.
    ///
    /// This happens by itself whenever dead space outweighs the live data. Snapshots are not disturbed, and
    /// other writers carry on.
    pub fn compact(&self) -> Result<()> {
        self.shared.keeper.compact(&self.settings.policy, |_| true).map(|()| self.after_upkeep())
    }

    /// Trains new indexes on everything in the file. Other writers carry on.
    ///
    /// This is never needed: large files are indexed as they grow. It makes a file of many commits as quick
    /// to search as one that was loaded at once, and replaces a damaged index.
    pub fn index(&self) -> Result<()> {
        self.shared.keeper.index(&self.settings.policy).map(|()| self.after_upkeep())
    }

    /// Other writers leave their upkeep to whoever is at work.
    fn after_upkeep(&self) {
        self.shared.after_commit(self.shared.file().known(), false, &self.settings);
    }

    /// Like [`Snapshot::verify`], for a file that may be too damaged to open.
    pub fn verify(path: impl AsRef<Path>) -> Result<Verification> {
        Self::options().verify(path)
    }

    /// Copies all that can be saved of the file at `damaged` into a new database at `destination`.
    ///
    /// The damaged file is only read, and need not open. If `embedder` is the file's own, damaged embeddings
    /// are computed again.
    pub fn salvage(
        damaged: impl AsRef<Path>,
        destination: impl AsRef<Path>,
        embedder: Option<Arc<dyn Embedder>>,
    ) -> Result<Salvage> {
        salvage_into(damaged.as_ref(), destination.as_ref(), embedder, &Settings::default())
    }

    /// The name of the model that the file would have after an import of episodes that call for `wanted`.
    #[cfg(feature = "import")]
    pub(crate) fn model_name<'w, E: From<Error>>(
        &self,
        wanted: impl FnOnce() -> Result<Option<&'w str>, E>,
    ) -> Result<Option<String>, E> {
        let file = &self.latest()?.catalog;
        if let Some(models) = self.attached.undecided(file) {
            return Ok(wanted()?.map(|name| models.name_for(name)));
        }
        let given = self.attached.for_writing(file).map(|embedder| embedder.id.clone());
        Ok(file.embedder.clone().or(given).map(|id| id.name().to_owned()))
    }

    /// What would embed an import of episodes that call for `wanted`.
    #[cfg(feature = "import")]
    pub(crate) fn model_for<'w, E: From<Error>>(
        &self,
        wanted: impl FnOnce() -> Result<Option<&'w str>, E>,
    ) -> Result<Option<Arc<dyn Embedder>>, E> {
        let file = &self.latest()?.catalog;
        match self.attached.undecided(file) {
            Some(models) => Ok(wanted()?.map(|name| models.load(name)).transpose()?),
            None => Ok(self.attached.for_writing(file).map(|cached| cached.embedder.clone())),
        }
    }

    /// Loads the file's model for writing, so that work which could not be stored fails before it begins.
    #[cfg(feature = "llm")]
    pub(crate) fn load_model(&self) -> Result<()> {
        self.shared.file().writable()?;
        self.shared.file().known().catalog.check_writable()?;
        self.attached.load(&self.latest()?.catalog).map(drop)
    }

    /// A handle with a cache of its own, which forgets nothing.
    fn remembering(&self, embedder: Arc<dyn Embedder>) -> Self {
        let embedder =
            CachedEmbedder::new(embedder, &Caching { bytes: usize::MAX, ..self.settings.caching.clone() });
        Self { attached: Attached::Fixed(embedder), ..self.clone() }
    }
}

pub(super) fn salvage_into(
    damaged: &Path,
    destination: &Path,
    embedder: Option<Arc<dyn Embedder>>,
    settings: &Settings,
) -> Result<Salvage> {
    let file = DiskPlace::find(damaged, settings.mapping)?.open(false)?;
    write_new(destination, file.access()?, |writer| {
        salvage::salvage(file, embedder, writer.interruptible(&settings.policy.interrupt))
    })
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database")
            .field("embedder", &self.shared.file().known().catalog.embedder)
            .finish_non_exhaustive()
    }
}

/// Opens a database file that is compiled into the program, reading it in place.
///
/// The path is relative to the current source file, as for `include_bytes!`.
///
/// ```
/// let memory = episodb::include_database!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden/v1.epdb"))?;
/// assert!(memory.snapshot()?.info().episodes > 0);
/// # Ok::<(), episodb::Error>(())
/// ```
#[macro_export]
macro_rules! include_database {
    ($path:expr) => {{
        #[repr(C, align(64))]
        struct Aligned<T: ?Sized>(T);
        static FILE: &Aligned<[u8]> = &Aligned(*include_bytes!($path));
        $crate::Database::from_bytes(&FILE.0)
    }};
}
