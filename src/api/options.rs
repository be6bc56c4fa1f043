//! Opening a database.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::bases::Bases;
use super::database::salvage_into;
use super::shared::{Settings, Shared};
use super::{Database, Snapshot};
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::interrupt::Progress;
use crate::models::{Choice, Function, Models};
use crate::storage::medium::{Access, DiskPlace, File, Image, MemoryPlace, NewPlace, Place, follow_links};
use crate::storage::{Commit, Store};
use crate::types::{Caching, EmbedError, Embedder, Scope};
use crate::upkeep::reembed::reembed;
use crate::upkeep::{Reembedding, Salvage, Upkeep, Verification, compact, verify};
use crate::write::{Indexing, LiveFile, Policy};

/// How a database is opened, from [`Database::options`].
///
/// ```
/// use std::time::Duration;
///
/// let memory = episodb::Database::options().busy_timeout(Duration::from_secs(60)).indexing(false).in_memory()?;
/// # Ok::<(), episodb::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct OpenOptions {
    choice: Choice,
    bases: Vec<Database>,
    pub(crate) settings: Settings,
}

impl OpenOptions {
    /// Embeds texts with `embedder`, in transactions and in queries.
    ///
    /// The first commit with episodes settles where a file's vectors come from: this embedder, or,
    /// without one, the callers, in which case texts are only stored. Any other embedder is refused
    /// from then on, with [`Error::EmbedderMismatch`]. A file of the [`BuiltinModel`](crate::BuiltinModel) needs
    /// none to be given.
    pub fn embedder(self, embedder: impl Embedder + 'static) -> Self {
        Self { choice: Choice::Given(Arc::new(embedder)), ..self }
    }

    /// Embeds texts with the file's own model, or with the one that a new file's first episodes call for.
    pub fn models(self, models: Models) -> Self {
        Self { choice: Choice::Found(models), ..self }
    }

    /// Embeds texts with a function that has no id, and so must show one.
    ///
    /// An existing file accepts it if it embeds a stored text to a cosine of 0.99 with the stored vector. A
    /// new file records `name`, and a fingerprint of what it gives for four fixed texts.
    pub fn embedding_function(
        self,
        name: impl Into<String>,
        embed: impl Fn(&[&str]) -> Result<Vec<Vec<f32>>, EmbedError> + Send + Sync + 'static,
    ) -> Self {
        Self { choice: Choice::Function(Function::new(name.into(), Arc::new(embed))), ..self }
    }

    /// Opens the database over `base`, which is only read, and over the bases given before.
    ///
    /// Every query answers as one database of them all would. Where two have an id, the upper one's episode
    /// counts. Changes go to the database's own file, and hold over the base's later versions too. All must have
    /// one model, which a new file takes from its bases.
    ///
    /// ```
    /// use episodb::{BuiltinModel, Database, Episode};
    ///
    /// let shipped = Database::options().embedder(BuiltinModel).in_memory()?;
    /// shipped.insert([Episode::new("tea").task("make tea"), Episode::new("soup").task("make soup")])?;
    ///
    /// let memory = Database::options().base(shipped.clone()).in_memory()?;
    /// memory.transact(|transaction| {
    ///     transaction.insert(Episode::new("coffee").task("make coffee"))?;
    ///     transaction.delete("soup")
    /// })?;
    /// let hits = memory.snapshot()?.similar("make green tea").run()?;
    /// assert_eq!((hits.len(), hits[0].episode().id(), hits[0].episode().base()), (2, "tea", Some(0)));
    /// assert_eq!(shipped.snapshot()?.info().episodes, 2);
    /// # Ok::<(), episodb::Error>(())
    /// ```
    pub fn base(mut self, base: Database) -> Self {
        self.bases.push(base);
        self
    }

    /// How much memory goes to remembering the embeddings of queries' texts that are not in the file.
    /// The default is 32 MiB, which the handle shares with its clones and snapshots.
    pub fn cache_bytes(mut self, cache_bytes: usize) -> Self {
        self.settings.caching.bytes = cache_bytes;
        self
    }

    /// Calls `warn` the first time that a query has a text that the file's
    /// [outdated](crate::EmbedderId::is_outdated) vectors may answer wrongly.
    pub fn on_warning(mut self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let has_warned = AtomicBool::new(false);
        let once = move |warning: &str| {
            if !has_warned.swap(true, Ordering::Relaxed) {
                warn(warning);
            }
        };
        self.settings.caching.warn = Some(Arc::new(once));
        self
    }

    /// When the handle merges small commits, builds indexes and compacts. By default, that is
    /// [after a commit](Upkeep::AfterCommit) that makes it due.
    pub fn upkeep(mut self, upkeep: Upkeep) -> Self {
        self.settings.upkeep = upkeep;
        self
    }

    /// Whether upkeep builds the indexes that are due, as it does by default. Turn that off to load much data
    /// in many commits, and call [`index`](Database::index) at the end.
    pub fn indexing(mut self, indexing: bool) -> Self {
        self.settings.policy.indexing = Indexing::automatic(indexing);
        self
    }

    /// Whether what is deleted or replaced is erased from the file's bytes, as it is by default.
    ///
    /// That is one [compaction](Database::compact), at [`close`](Database::close) or when the last clone is
    /// dropped. Turn it off if many short-lived handles each delete a little, and compact when it suits you.
    pub fn erasing(mut self, erasing: bool) -> Self {
        self.settings.erasing = erasing;
        self
    }

    /// Whether the file is memory-mapped, as it is by default.
    ///
    /// If not, each page is copied into the process's memory when it is first needed, and stays there. A file that
    /// another program cuts short or overwrites, or a disk that fails, then gives an error and never `SIGBUS`.
    pub fn mapping(mut self, mapping: bool) -> Self {
        self.settings.mapping = mapping;
        self
    }

    /// How long a write waits for another writer before [`Error::Busy`]. The default is five seconds.
    pub fn busy_timeout(mut self, busy_timeout: Duration) -> Self {
        self.settings.policy.busy_timeout = busy_timeout;
        self
    }

    /// Lets `should_stop` end a transaction, a wait, a compaction, an index, a copy, a verification, a salvage, an
    /// export, an evaluation or a report with [`Error::Interrupted`], so that it changes nothing.
    ///
    /// It is called on the caller's thread: for each episode, batch of texts, round of training and megabyte
    /// written, and just before a commit. A transaction that another thread has taken into a [shared
    /// commit](crate::Database::transact) is past stopping.
    pub fn interrupt(mut self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.settings.policy.interrupt.should_stop = Some(Arc::new(should_stop));
        self
    }

    /// Tells `on_progress` how far a compaction, an index, a copy, a merge, a verification or a salvage has come.
    ///
    /// It is called on the caller's thread, some hundreds of times a stage at most. Upkeep in the background reports nothing.
    pub fn on_progress(mut self, on_progress: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.settings.policy.interrupt.on_progress = Some(Arc::new(on_progress));
        self
    }

    /// As [`Database::open`].
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Database> {
        self.in_store(Store::new(self.place(path.as_ref())?, true), Some(path.as_ref()))
    }

    /// As [`Database::open_read_only`].
    pub fn open_read_only(&self, path: impl AsRef<Path>) -> Result<Database> {
        self.in_store(Store::new(self.place(path.as_ref())?, false), Some(path.as_ref()))
    }

    /// As [`Database::create`].
    pub fn create(&self, path: impl AsRef<Path>) -> Result<Database> {
        let place = NewPlace::new(path.as_ref(), Access::ANYONE)?;
        // Bases that disagree are refused before there is a file.
        Self { bases: self.bases.clone(), ..Self::default() }.on(place.clone(), None)?;
        place.publish()?;
        self.open(path)
    }

    /// As [`Database::open_or_create`].
    pub fn open_or_create(&self, path: impl AsRef<Path>) -> Result<Database> {
        match self.create(follow_links(path.as_ref())) {
            Err(Error::AlreadyExists { .. }) => self.on(self.place(path.as_ref())?, Some(path.as_ref())),
            created => created,
        }
    }

    /// As [`Database::in_memory`].
    pub fn in_memory(&self) -> Result<Database> {
        self.clone().erasing(false).on(Arc::new(MemoryPlace::default()), None)
    }

    /// As [`Database::from_bytes`].
    pub fn from_bytes(&self, bytes: impl Into<Cow<'static, [u8]>>) -> Result<Database> {
        let file: Arc<dyn File> = Arc::new(Image::new(bytes.into()));
        self.at_commit(None, Store::read(&file)?, None)
    }

    /// Runs `change` on the database at `path`, and [closes](Database::close) it. If there is none, it comes to
    /// exist only once `change` has succeeded. Should another process create it meanwhile, `change` runs again.
    pub fn change_or_create<T, E: From<Error>>(
        &self,
        path: impl AsRef<Path>,
        mut change: impl FnMut(&Database) -> Result<T, E>,
    ) -> Result<T, E> {
        let unless_taken = |error| if let Error::AlreadyExists { .. } = error { Ok(()) } else { Err(error) };
        match NewPlace::new(path.as_ref(), Access::ANYONE) {
            Ok(place) => {
                let changed = self.on(place.clone(), Some(path.as_ref()))?.close_after(&mut change)?;
                let Err(error) = place.publish() else { return Ok(changed) };
                unless_taken(error)?;
            }
            Err(error) => unless_taken(error)?,
        }
        self.open_or_create(path)?.close_after(change)
    }

    /// As [`Database::salvage`], with these options' embedder. It goes on without a model that it cannot find.
    pub fn salvage(&self, damaged: impl AsRef<Path>, destination: impl AsRef<Path>) -> Result<Salvage> {
        let opened =
            Self::default().mapping(false).open_read_only(&damaged).and_then(|database| database.snapshot());
        let catalog = opened.map_or_else(|_| Arc::default(), |snapshot| snapshot.catalog().clone());
        let attached = self.choice.clone().attach(&catalog, &Caching::default())?;
        let loaded = match attached.undecided(&catalog) {
            Some(automatic) => Ok(automatic.guess()?),
            None => attached.load(&catalog),
        };
        let embedder = loaded.as_ref().ok().cloned().flatten();
        let salvage = salvage_into(damaged.as_ref(), destination.as_ref(), embedder, &self.settings);
        Ok(Salvage { missing_model: loaded.err(), ..salvage? })
    }

    /// As [`Database::verify`].
    pub fn verify(&self, path: impl AsRef<Path>) -> Result<Verification> {
        match self.place(path.as_ref()) {
            Err(cause @ Error::NotADatabase { .. }) => {
                Ok(Verification { damage: vec![cause], ..Default::default() })
            }
            place => verify::verify(place?.open(false)?, None, &self.settings.policy.interrupt),
        }
    }

    /// Writes `snapshot` to a new file at `destination` whose model is that of these options. Every text is
    /// embedded again, and all else is kept. `on_episode` gets the counts so far after each episode.
    ///
    /// ```
    /// use episodb::{BuiltinModel, Database, Episode};
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("new.epdb");
    /// let old = Database::in_memory()?;
    /// old.insert([Episode::new("monday").task("make tea")])?;
    ///
    /// Database::options().embedder(BuiltinModel).copy(&old.snapshot()?, &path, |_| {})?;
    /// let hits = Database::open(&path)?.snapshot()?.similar("make some tea").run()?;
    /// assert_eq!(hits[0].episode().id(), "monday");
    /// # Ok::<(), episodb::Error>(())
    /// ```
    pub fn copy(
        &self,
        snapshot: &Snapshot,
        destination: impl AsRef<Path>,
        on_episode: impl FnMut(&Reembedding),
    ) -> Result<Reembedding> {
        snapshot.write_new(destination.as_ref(), |writer| {
            let embedder = self.choice.clone().for_new_file()?;
            let interrupt = self.settings.policy.interrupt.or(snapshot.interrupt());
            reembed(snapshot.catalog(), embedder, writer.interruptible(&interrupt), on_episode)
        })
    }

    fn place(&self, path: &Path) -> Result<Arc<dyn Place>> {
        Ok(Arc::new(DiskPlace::find(path, self.settings.mapping)?))
    }

    /// Opens or creates the database in `place`.
    pub(crate) fn on(&self, place: Arc<dyn Place>, path: Option<&Path>) -> Result<Database> {
        let store = Store::new(place, true);
        let Some(writer) = store.initialise(Policy::default().busy_timeout)? else {
            return self.in_store(store, path);
        };
        let first = compact::rewrite(&Catalog::default(), writer, Indexing::Off)?;
        self.at_commit(Some(store), first.commit.clone(), path)
    }

    fn in_store(&self, store: Arc<Store>, path: Option<&Path>) -> Result<Database> {
        let commit = store.open()?;
        self.at_commit(Some(store), commit, path)
    }

    fn at_commit(
        &self,
        store: Option<Arc<Store>>,
        commit: Arc<Commit>,
        path: Option<&Path>,
    ) -> Result<Database> {
        let shared = Arc::new(Shared::new(LiveFile::new(store, commit)?, path));
        let bases = self.bases.iter().try_fold(Bases::default(), |bases, base| bases.and(base))?;
        bases.check_not_among(&shared)?;
        let whole = bases.under(&shared, shared.file().known())?;
        let attached = self.choice.clone().attach(&whole.catalog, &self.settings.caching)?;
        Ok(Database { shared, bases, attached, settings: self.settings.clone(), scope: Scope::default() })
    }
}

impl fmt::Debug for OpenOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenOptions").finish_non_exhaustive()
    }
}
