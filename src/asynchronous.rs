//! A database and a recorder for tokio, whose calls wait on its blocking threads.

use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::error::{Error, Result};
use crate::{
    Continuation, Database, EmbedError, Embedder, EmbedderId, Episode, OpenOptions, Recorder, Snapshot, Step,
    Value,
};

/// The calls that run at a time. An embedder may need a blocking thread itself, as for DNS, and tokio has 512.
const MOST_CALLS: usize = 256;
static CALLS: Semaphore = Semaphore::const_new(MOST_CALLS);

/// An [`Embedder`] that awaits its vectors, as a client of a server does.
pub trait AsyncEmbedder: Send + Sync + 'static {
    /// As [`Embedder::id`].
    fn id(&self) -> EmbedderId;

    /// As [`Embedder::embed`]. It runs as a task of the runtime.
    fn embed(&self, texts: Vec<String>) -> impl Future<Output = Result<Vec<Vec<f32>>, EmbedError>> + Send;
}

struct Awaited<E> {
    embedder: Arc<E>,
    runtime: Option<Handle>,
}

impl<E: AsyncEmbedder> Embedder for Awaited<E> {
    fn id(&self) -> EmbedderId {
        self.embedder.id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let runtime = self.runtime.clone().map_or_else(Handle::try_current, Ok)?;
        let (embedder, texts) = (self.embedder.clone(), texts.iter().map(|&text| text.to_owned()).collect());
        let (sender, receiver) = mpsc::channel();
        runtime.spawn(async move { drop(sender.send(embedder.embed(texts).await)) });
        receiver.recv().map_err(|_| "its task panicked, or the runtime has shut down")?
    }
}

impl OpenOptions {
    /// Like [`embedder`](Self::embedder), for an [`AsyncDatabase`]. It needs the feature `tokio`.
    ///
    /// A plain [`Database`] blocks while it embeds, so it must not be called on a thread of the runtime's own.
    pub fn async_embedder(self, embedder: impl AsyncEmbedder) -> Self {
        self.embedder(Awaited { embedder: Arc::new(embedder), runtime: Handle::try_current().ok() })
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let runtime =
        Handle::try_current().map_err(|_| Error::invalid("the call", "it is not on a tokio runtime"))?;
    let turn = CALLS.acquire().await;
    match runtime.spawn_blocking(move || (work(), drop(turn)).0).await.map_err(|error| error.try_into_panic())
    {
        Ok(result) => result,
        Err(Ok(panic)) => resume_unwind(panic),
        Err(Err(_)) => Err(Error::Interrupted),
    }
}

/// A [`Database`] whose calls do not block the runtime. It needs the feature `tokio`.
///
/// A call that is cancelled may still run to its end, so a write is whole or absent.
///
/// ```
/// # tokio::runtime::Runtime::new().unwrap().block_on(async {
/// use episodb::{AsyncDatabase, BuiltinModel, Database, Episode};
///
/// let memory = AsyncDatabase::from(Database::options().embedder(BuiltinModel).in_memory()?);
/// let mut episode = memory.record(Episode::default().task("make tea")).await?;
/// episode.observe("The kettle is empty.")?.act("fill kettle")?;
/// episode.finish(1.0).await?;
///
/// let hits = memory.ask(|snapshot| snapshot.similar("make green tea").run()).await?;
/// assert_eq!(hits[0].episode().id(), episode.episode().id);
/// # Ok::<(), episodb::Error>(())
/// # }).unwrap();
/// ```
#[derive(Clone, Debug)]
pub struct AsyncDatabase(Database);

impl From<Database> for AsyncDatabase {
    fn from(database: Database) -> Self {
        Self(database)
    }
}

impl AsyncDatabase {
    /// As [`OpenOptions::open_or_create`].
    pub async fn open_or_create(options: OpenOptions, path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        blocking(move || options.open_or_create(path).map(Self)).await
    }

    /// As [`Database::scoped`].
    pub fn scoped(&self, key: impl Into<String>, value: impl Into<Value>) -> Result<Self> {
        self.0.scoped(key, value).map(Self)
    }

    /// Runs any of a [`Database`]'s methods.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = self.0.clone();
        blocking(move || work(&database)).await
    }

    /// Runs any query on the newest commit.
    pub async fn ask<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Snapshot) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(|database| query(&database.snapshot()?)).await
    }

    /// As [`Database::insert`].
    pub async fn insert(&self, episodes: impl IntoIterator<Item = Episode>) -> Result<()> {
        let episodes = Vec::from_iter(episodes);
        self.run(|database| database.insert(episodes)).await
    }

    /// As [`Database::record`].
    pub async fn record(&self, episode: Episode) -> Result<AsyncRecorder> {
        self.run(|database| database.record(episode).map(AsyncRecorder::from)).await
    }

    /// As [`Database::close`]. Merely dropping the last clone may block for as long.
    pub async fn close(self) -> Result<()> {
        blocking(|| self.0.close()).await
    }
}

#[cfg(feature = "import")]
impl AsyncDatabase {
    /// As [`Snapshot::advise`], with its defaults.
    pub async fn advise(&self, conversation: &crate::Conversation) -> Result<crate::Briefing> {
        let conversation = conversation.clone();
        self.ask(move |snapshot| snapshot.advise(&conversation.situation()).run()).await
    }

    /// As [`Database::remember`].
    pub async fn remember(&self, id: &str, conversation: crate::Conversation) -> Result<()> {
        let id = id.to_owned();
        self.run(move |database| database.remember(&id, conversation)).await
    }
}

/// A [`Recorder`] whose queries and commits do not block the runtime, from [`AsyncDatabase::record`].
#[derive(Debug)]
#[must_use = "an episode is not stored unless it is finished"]
pub struct AsyncRecorder(Arc<Recorder>);

impl From<Recorder> for AsyncRecorder {
    fn from(recorder: Recorder) -> Self {
        Self(Arc::new(recorder))
    }
}

impl AsyncRecorder {
    /// It is copied only if a call that was cancelled still reads it.
    fn change(&mut self, change: impl FnOnce(&mut Recorder) -> Result<&mut Recorder>) -> Result<&mut Self> {
        change(Arc::make_mut(&mut self.0)).map(drop).map(|()| self)
    }

    /// As [`Recorder::observe`].
    pub fn observe(&mut self, observation: impl Into<String>) -> Result<&mut Self> {
        self.change(|recorder| recorder.observe(observation))
    }

    /// As [`Recorder::step`].
    pub fn step(&mut self, step: Step) -> Result<&mut Self> {
        self.change(|recorder| recorder.step(step))
    }

    /// As [`Recorder::think`].
    pub fn think(&mut self, thought: impl Into<String>) -> Result<&mut Self> {
        self.change(|recorder| recorder.think(thought))
    }

    /// As [`Recorder::act`].
    pub fn act(&mut self, action: impl Into<String>) -> Result<&mut Self> {
        self.change(|recorder| recorder.act(action))
    }

    /// As [`Recorder::set_metadata`].
    pub fn set_metadata(&mut self, key: impl Into<String>, value: impl Into<Value>) -> Result<&mut Self> {
        self.change(|recorder| recorder.set_metadata(key, value))
    }

    /// As [`Recorder::episode`].
    pub fn episode(&self) -> &Episode {
        self.0.episode()
    }

    /// Runs any of a [`Recorder`]'s queries, with options of your own.
    pub async fn ask<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Recorder) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let recorder = self.0.clone();
        blocking(move || query(&recorder)).await
    }

    /// As [`Recorder::continuations`], with its defaults.
    pub async fn continuations(&self) -> Result<Vec<Continuation>> {
        self.ask(|recorder| recorder.continuations().run()).await
    }

    /// As [`Recorder::best_action`].
    pub async fn best_action(
        &self,
        admissible: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Option<String>> {
        let admissible: Vec<String> = admissible.into_iter().map(Into::into).collect();
        self.ask(|recorder| recorder.best_action(admissible)).await
    }

    /// As [`Recorder::finish`].
    pub async fn finish(&mut self, outcome: impl Into<Option<f64>>) -> Result<()> {
        let outcome = outcome.into();
        self.ask(move |recorder| recorder.store(outcome, false)).await
    }

    /// As [`Recorder::suspend`].
    pub async fn suspend(&mut self) -> Result<()> {
        self.ask(|recorder| recorder.store(recorder.episode().outcome, true)).await
    }
}
