//! Reading one commit.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::Info;
use crate::catalog::{Catalog, Source};
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::query::{
    Continuations, EpisodeView, Episodes, Filter, Matches, Probe, Rewards, Search, Similar, Situation, Stats,
    Suggestions, TextSearch, group_by,
};
use crate::reward::Scorer;
use crate::secrets::Secrets;
#[cfg(feature = "import")]
use crate::storage::medium::NewFile;
use crate::storage::medium::{Access, NewPlace};
use crate::storage::{Store, Writer};
use crate::types::{CachedEmbedder, Scope, State};
use crate::upkeep::{Verification, compact, redact, verify};
use crate::write::{Indexing, Policy, Version};

/// The database as of one commit. It never changes, whatever is written or compacted meanwhile.
///
/// Its results hold on to the commit by themselves, so they can outlive it and go to other threads. Large
/// scans use [several threads](crate::Threads).
#[derive(Clone)]
pub struct Snapshot {
    version: Arc<Version>,
    embedder: Option<Arc<CachedEmbedder>>,
    interrupt: Interrupt,
}

impl Snapshot {
    pub(super) fn new(
        version: Arc<Version>,
        embedder: Option<Arc<CachedEmbedder>>,
        interrupt: Interrupt,
    ) -> Self {
        Self { version, embedder, interrupt }
    }

    pub(crate) fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    /// Who may read all of its files.
    pub(super) fn access(&self) -> Result<Access> {
        let narrow = |access: Access, base: &Arc<Version>| Ok(access.and(base.commit.file.access()?));
        self.version.bases.iter().try_fold(self.version.commit.file.access()?, narrow)
    }

    pub(crate) fn catalog(&self) -> &Arc<Catalog> {
        &self.version.catalog
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.catalog().membership.scope
    }

    /// Whether an episode has `id`, be it in another scope.
    #[cfg(feature = "import")]
    pub(crate) fn is_taken(&self, id: &str) -> Result<bool> {
        Ok(self.catalog().find_in_any_scope(id)?.is_some())
    }

    /// A new file has nothing to compare a text with, so no model is loaded to ask it.
    pub(crate) fn source(&self) -> Source<'_> {
        Source {
            catalog: self.catalog(),
            embedder: self.embedder.as_ref().filter(|_| self.catalog().has_origin()),
        }
    }

    /// Counts and sizes, at no cost.
    pub fn info(&self) -> Info {
        Info::of(&self.version)
    }

    /// The outcome that counts as full success: 1, or the highest of a finished episode if that is more.
    pub fn full_outcome(&self) -> Result<f64> {
        self.version.statistics.full_outcome(self.catalog())
    }

    /// The episode with this id, if there is one.
    pub fn episode(&self, id: &str) -> Result<Option<EpisodeView>> {
        self.catalog().find(id)?.map(|head| EpisodeView::new(self.catalog(), head)).transpose()
    }

    /// Like [`episode`](Self::episode), with [`Error::NoSuchEpisode`] if there is none.
    pub fn require(&self, id: &str) -> Result<EpisodeView> {
        self.episode(id)?.ok_or_else(|| Error::NoSuchEpisode { id: id.into() })
    }

    /// Every episode, in the order in which they were added.
    pub fn episodes(&self) -> Episodes {
        self.episodes_where(&Filter::new())
    }

    /// The episodes that pass `filter`, in the order in which they were added.
    pub fn episodes_where(&self, filter: &Filter) -> Episodes {
        Episodes::new(self.catalog().clone(), filter.clone())
    }

    /// Counts the episodes that pass `filter`: all together, or for each value of the metadata key `by`.
    ///
    /// The largest group is first, and those that lack the key are last. Values that a filter takes for equal, such as
    /// `7` and `"7"`, are one group.
    ///
    /// ```
    /// # use episodb::{Database, Episode, Filter};
    /// # let memory = Database::in_memory()?;
    /// let run = |id, model, outcome| Episode::new(id).metadata("model", model).outcome(outcome);
    /// memory.insert([run("a", "small", 0.0), run("b", "small", 1.0), run("c", "large", 1.0)])?;
    /// let groups = memory.snapshot()?.stats(Some("model"), &Filter::new())?;
    /// assert_eq!((&groups[0].value, groups[0].success_rate()), (&Some("small".into()), Some(0.5)));
    /// # Ok::<(), episodb::Error>(())
    /// ```
    pub fn stats(&self, by: Option<&str>, filter: &Filter) -> Result<Vec<Stats>> {
        group_by(self.catalog(), by, filter, self.full_outcome()?)
    }

    /// Finds the steps whose observations are nearest to `observation`.
    ///
    /// ```
    /// # use episodb::{Database, Episode, Step};
    /// let memory = Database::in_memory()?;
    /// let mut transaction = memory.write()?;
    /// let seeing = |vector: [f32; 2]| Step::new().observation_vector(vector);
    /// transaction.insert(Episode::new("walk").steps([seeing([1.0, 0.0]), seeing([0.0, 1.0])]))?;
    /// transaction.commit()?;
    ///
    /// let snapshot = memory.snapshot()?;
    /// let hits = snapshot.search(&[0.1, 0.9]).limit(1).run()?;
    /// assert_eq!((hits[0].episode().id(), hits[0].step().position()), ("walk", 1));
    /// # Ok::<(), episodb::Error>(())
    /// ```
    pub fn search<'q>(&'q self, observation: impl Into<Probe<'q>>) -> Search<'q> {
        Search::new(self.source(), &self.version.selections, observation.into())
    }

    /// Finds the steps whose task, observation, action or thought best matches `text`, by its words and by its
    /// meaning. Words between quotes must stand together. No text is a syntax error.
    ///
    /// ```
    /// # use episodb::{Database, Episode, Step, TextField};
    /// let memory = Database::in_memory()?;
    /// let step = Step::new().observation("src/dates.py:7:1: E999 IndentationError").action("edit src/dates.py");
    /// memory.insert([Episode::new("lint").task("make flake8 pass").step(step)])?;
    ///
    /// let hits = memory.snapshot()?.search_text("e999").run()?;
    /// assert_eq!((hits[0].episode().id(), hits[0].field()), ("lint", TextField::Observation));
    /// assert_eq!(hits[0].next_action()?.unwrap(), "edit src/dates.py");
    /// # Ok::<(), episodb::Error>(())
    /// ```
    pub fn search_text<'q>(&'q self, text: &'q str) -> TextSearch<'q> {
        TextSearch::new(self.source(), &self.version.selections, text)
    }

    /// Finds the episodes whose tasks are nearest to `task`.
    ///
    /// ```
    /// # use episodb::{Database, Episode, Filter};
    /// let memory = Database::in_memory()?;
    /// let mut transaction = memory.write()?;
    /// transaction.insert(Episode::new("lost").task_vector([1.0, 0.0]).outcome(0.0))?;
    /// transaction.insert(Episode::new("won").task_vector([0.8, 0.6]).outcome(1.0))?;
    /// transaction.commit()?;
    ///
    /// let snapshot = memory.snapshot()?;
    /// let hits = snapshot.similar(&[1.0, 0.0]).filter(&Filter::new().failed(false)).run()?;
    /// assert_eq!((hits.len(), hits[0].episode().id(), hits[0].score()), (1, "won", 0.8));
    /// # Ok::<(), episodb::Error>(())
    /// ```
    pub fn similar<'q>(&'q self, task: impl Into<Probe<'q>>) -> Similar<'q> {
        Similar::new(self.source(), &self.version.selections, task.into())
    }

    /// Finds what happened next in the stored situations most like `situation`.
    ///
    /// ```
    /// # use episodb::{Database, Episode, Situation, Step};
    /// let (empty, full) = ([1.0, 0.0], [0.0, 1.0]);
    /// let memory = Database::in_memory()?;
    /// let mut transaction = memory.write()?;
    /// transaction.insert(Episode::new("tea").steps([
    ///     Step::new().observation_vector(empty).action("fill kettle"),
    ///     Step::new().observation_vector(full).action("switch on kettle"),
    ///     Step::new().action("pour water"),
    /// ]))?;
    /// transaction.commit()?;
    ///
    /// let snapshot = memory.snapshot()?;
    /// let hits = snapshot.continuations(&Situation::new().observing(&full)).run()?;
    /// assert_eq!(hits[0].actions().collect::<Vec<_>>(), ["switch on kettle", "pour water"]);
    /// # Ok::<(), episodb::Error>(())
    /// ```
    pub fn continuations<'q>(&'q self, situation: &Situation<'q>) -> Continuations<'q> {
        Continuations::new(self.source(), &self.version.selections, &self.version.statistics, situation)
    }

    /// Finds what to do next in `situation`, by analogy with what others did.
    ///
    /// ```
    /// # use episodb::{Database, Episode, Situation, Step};
    /// # let memory = Database::in_memory()?.with_embedder(episodb_testkit::WordEmbedder(32))?;
    /// let mut transaction = memory.write()?;
    /// let step = Step::new().observation("On the countertop 2, you see a tomato 1.");
    /// transaction.insert(Episode::new("salad").task("fetch a tomato").step(step.action("take tomato 1 from countertop 2")))?;
    /// transaction.commit()?;
    ///
    /// let snapshot = memory.snapshot()?;
    /// let situation = Situation::new().task("fetch a egg").observing("On the shelf 1, you see a egg 3.");
    /// let found = snapshot.suggestions(&situation).run()?;
    /// assert_eq!(found[0].action(), "take egg 3 from shelf 1");
    /// assert_eq!(found[0].evidence()[0].episode().id(), "salad");
    /// # Ok::<(), episodb::Error>(())
    /// ```
    pub fn suggestions<'q>(&'q self, situation: &Situation<'q>) -> Suggestions<'q> {
        Suggestions::new(self.continuations(situation), situation.clone(), &self.version.readings)
    }

    /// Finds the steps whose states best satisfy the partial state `wanted`: those with the highest reward,
    /// were it the goal.
    pub fn matches<'q>(&'q self, wanted: &'q State) -> Matches<'q> {
        Matches::new(self.source(), wanted)
    }

    /// Scores the stored states against their goals.
    pub fn rewards(&self) -> Rewards<'_> {
        Rewards::new(self.source())
    }

    /// Scores any states against `goal`. Only the embedder is needed, so the database may be empty.
    pub fn scorer(&self, goal: &State) -> Scorer {
        Scorer::new(Source { embedder: self.embedder.as_ref(), ..self.source() }, goal.clone())
    }

    /// Writes this snapshot, compacted, to a new file at `path`. Writers carry on meanwhile.
    pub fn copy_to(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_new(path.as_ref(), |writer| {
            let indexing = Indexing::WhenDue.for_copy_of(self.catalog());
            compact::rewrite(self.catalog(), writer.interruptible(self.interrupt()), indexing).map(drop)
        })
    }

    /// Writes this snapshot to a new file for shipping, whose vectors take under a third of the space.
    ///
    /// They are rounded to a byte a number, so scores are off by about a thousandth. The file is marked as
    /// such, and everything that would change it or copy from it gets [`Error::Reduced`].
    pub fn copy_reduced_to(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_new(path.as_ref(), |writer| {
            compact::reduce(self.catalog(), writer.interruptible(self.interrupt())).map(drop)
        })
    }

    /// Writes this snapshot to a new file in which `secrets` are replaced, and returns how many there were.
    ///
    /// The episodes that had any are embedded again, which takes the file's model.
    pub fn copy_redacted_to(&self, path: impl AsRef<Path>, secrets: &Secrets) -> Result<u64> {
        let embedder = self.source().embedder.cloned().map(CachedEmbedder::for_storing);
        self.write_new(path.as_ref(), |writer| {
            redact::redact(self.catalog(), secrets, embedder, writer.interruptible(self.interrupt()))
        })
    }

    pub(super) fn write_new<T>(&self, path: &Path, write: impl FnOnce(Writer) -> Result<T>) -> Result<T> {
        write_new(path, self.access()?, write)
    }

    /// Begins a file for something made from this database, which only those who may read the database can
    /// read. `path` must be free.
    #[cfg(feature = "import")]
    pub(crate) fn create_file(&self, path: impl AsRef<Path>) -> Result<NewFile> {
        NewFile::create(path.as_ref(), self.access()?)
    }

    /// Like [`create_file`](Self::create_file), but a file at `path` is replaced once the new one is whole.
    #[cfg(feature = "report")]
    pub(crate) fn replace_file(&self, path: impl AsRef<Path>) -> Result<NewFile> {
        let failed = |source| Error::Io { action: "write", path: path.as_ref().to_owned(), source };
        NewFile::replacing(path.as_ref(), self.access()?).map_err(failed)
    }

    /// Reads the file again, up to this commit, and checks every checksum and that its parts agree. Its bases are
    /// checked too.
    pub fn verify(&self) -> Result<Verification> {
        let mut found = Verification::default();
        for (index, commit) in self.version.commits().enumerate() {
            let Verification { mut damage, hurt_episodes } =
                verify::verify(commit.file.clone(), Some(commit), &self.interrupt)?;
            for error in damage.iter_mut().filter(|_| index < self.version.bases.len()) {
                if let Error::Corrupt { problem, .. } = error {
                    *problem = format!("{problem} (in base number {})", index + 1);
                }
            }
            found.damage.extend(damage);
            found.hurt_episodes.extend(hurt_episodes);
        }
        if !self.scope().is_empty() {
            found.hurt_episodes.retain(|id| matches!(self.catalog().find(id), Ok(Some(_))));
        }
        Ok(found)
    }
}

/// Creates the file at `path` with the one commit that `write` makes.
pub(super) fn write_new<T>(
    path: &Path,
    access: Access,
    write: impl FnOnce(Writer) -> Result<T>,
) -> Result<T> {
    let place = NewPlace::new(path, access)?;
    let writer = Store::new(place.clone(), true).initialise(Policy::default().busy_timeout)?;
    let written = write(writer.ok_or_else(|| Error::AlreadyExists { path: path.to_owned() })?)?;
    place.publish().map(|()| written)
}

#[cfg(feature = "llm")]
impl crate::llm::ServerEmbedder {
    /// Embeds one of the snapshot's texts again, and fails unless it gets much the same vector. A database does
    /// this by itself when it is given the embedder.
    pub fn check_against(&self, snapshot: &Snapshot) -> Result<(), crate::EmbedError> {
        Ok(crate::models::fit(Arc::new(self.clone()), snapshot.catalog()).map(drop)?)
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Snapshot").field(&self.info()).finish()
    }
}
