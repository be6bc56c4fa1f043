//! Opening a database, and starting work on it.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::shared::{Settings, Shared};
use super::{Recorder, Snapshot, Transaction};
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::limits;
use crate::query::{Filter, select_for_deletion};
use crate::storage::medium::{Access, DiskPlace, File, Image, MemoryPlace, NewPlace, Place, follow_links};
use crate::storage::{Commit, Store, Writer};
use crate::types::{CachedEmbedder, Embedder, Episode, check_embedder};
use crate::upkeep::{Salvage, compact, salvage};
use crate::write::{Changes, Indexing};

const DEFAULT_BUSY_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_CACHE_BYTES: usize = 32 << 20;

/// A handle on one database. Clones are cheap, and may be used from any thread.
///
/// Any number of handles, in any number of processes, can read a file while one of them writes.
/// Other programs must leave an open file alone: it is memory-mapped, and cutting it short from
/// outside ends its readers with `SIGBUS`.
#[derive(Clone)]
pub struct Database {
    shared: Arc<Shared>,
    embedder: Option<Arc<CachedEmbedder>>,
    cache_bytes: usize,
    settings: Settings,
}

impl Database {
    /// Creates a database at `path`, where there must be no file yet.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::create_with(&path, |_| Ok::<_, Error>(()))?;
        Self::open(path)
    }

    /// Creates a database that appears at `path` only once `fill` has succeeded. The handle that `fill` gets
    /// is of no use afterwards.
    pub fn create_with<T, E: From<Error>>(
        path: impl AsRef<Path>,
        fill: impl FnOnce(Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let place = NewPlace::new(path.as_ref(), Access::ANYONE)?;
        let database = Self::on(place.clone())?;
        let filled = fill(database.clone())?;
        database.close()?;
        place.publish()?;
        Ok(filled)
    }

    /// Opens the database at `path` for reading and writing, creating it if there is no file or an empty one.
    pub fn open_or_create(path: impl AsRef<Path>) -> Result<Self> {
        match Self::create(follow_links(path.as_ref())) {
            Err(Error::AlreadyExists { .. }) => Self::on(Arc::new(DiskPlace::find(path.as_ref())?)),
            created => created,
        }
    }

    /// Opens the existing database at `path` for reading and writing.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::in_store(Store::new(Arc::new(DiskPlace::find(path.as_ref())?), true))
    }

    /// Opens the existing database at `path` for reading. Nothing is ever written or locked.
    pub fn open_read_only(path: impl AsRef<Path>) -> Result<Self> {
        Self::in_store(Store::new(Arc::new(DiskPlace::find(path.as_ref())?), false))
    }

    /// Creates a database that lives in memory. [`Snapshot::copy_to`] saves it.
    pub fn in_memory() -> Result<Self> {
        Ok(Self::on(Arc::new(MemoryPlace::default()))?.with_erasing(false))
    }

    /// Opens, read-only, a database file's contents: a `Vec<u8>`, or the result of `include_bytes!`.
    ///
    /// Bytes that begin at a multiple of 8 are read in place, and others are copied once.
    /// [`include_database!`](crate::include_database) aligns them.
    pub fn from_bytes(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self> {
        let file: Arc<dyn File> = Arc::new(Image::new(bytes.into()));
        Self::at_commit(None, Store::read(&file)?)
    }

    /// Opens or creates the database in `place`.
    pub(crate) fn on(place: Arc<dyn Place>) -> Result<Self> {
        let store = Store::new(place, true);
        match store.initialise(DEFAULT_BUSY_TIMEOUT)? {
            Some(writer) => Self::at_commit(
                Some(store),
                compact::rewrite(&Catalog::default(), writer, Indexing::Off)?.commit,
            ),
            None => Self::in_store(store),
        }
    }

    fn in_store(store: Arc<Store>) -> Result<Self> {
        let commit = store.open()?;
        Self::at_commit(Some(store), commit)
    }

    fn at_commit(store: Option<Arc<Store>>, commit: Arc<Commit>) -> Result<Self> {
        let settings = Settings {
            indexing: Indexing::WhenDue,
            erasing: true,
            busy_timeout: DEFAULT_BUSY_TIMEOUT,
            interrupt: Interrupt::default(),
        };
        let shared = Arc::new(Shared::new(store, commit)?);
        Ok(Self { shared, embedder: None, cache_bytes: DEFAULT_CACHE_BYTES, settings })
    }

    /// Embeds texts with `embedder`, in transactions and in queries.
    ///
    /// The first commit with episodes settles where a file's vectors come from: this embedder, or,
    /// without one, the callers, in which case texts are only stored. Any other embedder is refused
    /// from then on, with [`Error::EmbedderMismatch`].
    pub fn with_embedder(self, embedder: impl Embedder + 'static) -> Result<Self> {
        let variant =
            self.shared.latest()?.catalog.embedder.as_ref().and_then(|recorded| embedder.variant(recorded));
        let embedder = variant.unwrap_or_else(|| Arc::new(embedder));
        let id = embedder.id();
        if id.dimension() == 0 {
            return Err(Error::invalid("the embedder", "its dimension is zero"));
        }
        limits::check("the embedder", id.dimension(), "dimensions", limits::DIMENSION)?;
        limits::check(
            "the embedder's id",
            id.name().len() + id.fingerprint().len(),
            "bytes",
            limits::TEXT_BYTES,
        )?;
        let embedder = CachedEmbedder::new(embedder, id, self.cache_bytes);
        let database = Self { embedder: Some(Arc::new(embedder)), ..self };
        database.snapshot()?;
        Ok(database)
    }

    /// Sets how much memory goes to remembering the embeddings of queries' texts that are not in the file.
    /// The default is 32 MiB, which the handle shares with its clones and snapshots.
    #[must_use]
    pub fn with_cache_bytes(self, cache_bytes: usize) -> Self {
        let resized =
            |old: Arc<CachedEmbedder>| CachedEmbedder::new(old.embedder.clone(), old.id.clone(), cache_bytes);
        Self { embedder: self.embedder.map(resized).map(Arc::new), cache_bytes, ..self }
    }

    /// Sets whether this handle's commits build the indexes that are due, as they do by default. Turn that
    /// off to load much data in many commits, and call [`index`](Self::index) at the end.
    #[must_use]
    pub fn with_indexing(mut self, indexing: bool) -> Self {
        self.settings.indexing = if indexing { Indexing::WhenDue } else { Indexing::Off };
        self
    }

    /// Sets whether what this handle deletes or replaces is erased from the file's bytes, as it is by
    /// default.
    ///
    /// That is one [compaction](Self::compact), at [`close`](Self::close) or when the last clone is dropped.
    /// Turn it off if many short-lived handles each delete a little, and compact when it suits you.
    #[must_use]
    pub fn with_erasing(mut self, erasing: bool) -> Self {
        self.settings.erasing = erasing;
        self
    }

    /// Sets how long a write waits for another writer before [`Error::Busy`]. The default is five seconds.
    #[must_use]
    pub fn with_busy_timeout(mut self, busy_timeout: Duration) -> Self {
        self.settings.busy_timeout = busy_timeout;
        self
    }

    /// Lets `should_stop` end a transaction, a wait for the lock, a compaction, a copy or an export with
    /// [`Error::Interrupted`], so that it changes nothing.
    ///
    /// It is called on the caller's thread: for each episode, batch of texts and megabyte written, and just
    /// before a commit. The training of an index is not cut short.
    #[must_use]
    pub fn with_interrupt(mut self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.settings.interrupt = Interrupt::new(should_stop);
        self
    }

    /// The database as of its newest commit, whichever process made that. It takes no lock.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let version = self.shared.latest()?;
        if let Some(attached) = self.embedder.as_ref().filter(|_| version.catalog.has_origin()) {
            check_embedder(version.catalog.embedder.as_ref(), Some(&attached.id))?;
        }
        Ok(Snapshot::new(version, self.embedder.clone(), self.settings.interrupt.clone()))
    }

    /// Begins a transaction, once any other has ended.
    pub fn write(&self) -> Result<Transaction> {
        Ok(Transaction::new(self.clone(), self.begin()?))
    }

    /// Starts recording `episode`, which has its id and usually its task, and may have steps already.
    pub fn record(&self, episode: Episode) -> Result<Recorder> {
        // Queries and the commit both embed through a cache that lasts as long as the episode.
        let remembering = |shared: &Arc<CachedEmbedder>| {
            let own = CachedEmbedder::new(shared.clone(), shared.id.clone(), usize::MAX);
            Arc::new(CachedEmbedder::new(Arc::new(own), shared.id.clone(), 0))
        };
        Recorder::new(Self { embedder: self.embedder.as_ref().map(remembering), ..self.clone() }, episode)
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
        let mut changes = self.begin()?;
        let ids = choose(changes.base())?;
        ids.iter().try_for_each(|id| changes.delete(id).map(drop))?;
        self.commit(changes).map(|()| ids.len())
    }

    /// [Erases](Self::with_erasing) what this handle and its clones have deleted, and says if that fails,
    /// which dropping them cannot. Other clones still work.
    pub fn close(self) -> Result<()> {
        self.shared.erase(&self.settings.interrupt)
    }

    /// Rewrites the file with only what is live. Deleted texts and vectors are then gone from its bytes.
    ///
    /// This happens by itself whenever dead space outweighs the live data. Snapshots are not disturbed.
    pub fn compact(&self) -> Result<()> {
        let (writer, version) = self.shared.lock(&self.settings)?;
        self.shared.compact(&writer, &version, &self.settings)
    }

    /// Trains new indexes on everything in the file, on the current rayon pool.
    ///
    /// This is never needed: large files are indexed as they grow. It makes a file of many commits as quick
    /// to search as one that was loaded at once, and replaces a damaged index.
    pub fn index(&self) -> Result<()> {
        let (writer, version) = self.shared.lock(&self.settings)?;
        let settings = Settings { indexing: Indexing::Now, ..self.settings.clone() };
        self.shared.publish(Changes::new(writer, version.catalog.clone(), None)?, &settings)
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
        let file = DiskPlace::find(damaged.as_ref())?.open(false)?;
        write_new(destination.as_ref(), &*file, |writer| salvage::salvage(&*file, embedder, writer))
    }

    pub(super) fn embedder(&self) -> Option<Arc<dyn Embedder>> {
        self.embedder.as_ref().map(|attached| attached.embedder.clone())
    }

    fn begin(&self) -> Result<Changes> {
        let (writer, version) = self.shared.lock(&self.settings)?;
        Changes::new(writer, version.catalog.clone(), self.embedder())
    }

    pub(super) fn commit(&self, changes: Changes) -> Result<()> {
        if changes.is_empty() {
            return changes.check_sound();
        }
        self.shared.publish(changes, &self.settings)
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let embedder = self.embedder.as_ref().map(|attached| &attached.id);
        f.debug_struct("Database").field("embedder", &embedder).finish_non_exhaustive()
    }
}

/// Creates the file at `path` with the one commit that `write` makes, and as private as `original`.
pub(super) fn write_new<T>(
    path: &Path,
    original: &dyn File,
    write: impl FnOnce(Writer) -> Result<T>,
) -> Result<T> {
    let place = NewPlace::new(path, original.access()?)?;
    let writer = Store::new(place.clone(), true).initialise(DEFAULT_BUSY_TIMEOUT)?;
    let written = write(writer.ok_or_else(|| Error::AlreadyExists { path: path.to_owned() })?)?;
    place.publish().map(|()| written)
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
