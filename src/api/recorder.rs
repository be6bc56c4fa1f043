//! Recording a running episode, with queries about its present situation.

use std::fmt;

use super::{Database, Snapshot};
use crate::error::{Error, Result};
use crate::limits;
use crate::query::{Continuations, Situation, Suggestions};
use crate::secrets::Secrets;
use crate::types::{Episode, Input, State, Step, Value, check_origins, now};
use crate::write::{Validator, validate};

/// An episode being played, from [`Database::record`]. It keeps the history, so that each question is about
/// the present moment, and it embeds no text twice. The episode's start and each new step get the time of
/// day, unless they have one.
///
/// It holds no lock, and asks the database as it was when the episode began. Nothing is stored before
/// [`finish`](Self::finish), but what could not be stored is refused at once, and leaves the episode as it
/// was.
///
/// ```
/// # use episodb::{Database, Episode, Step};
/// # let memory = Database::in_memory()?.with_embedder(episodb_testkit::WordEmbedder(32))?;
/// # let mut first = memory.record(Episode::new("monday").task("boil the kettle"))?;
/// # first.observe("The kettle is empty.")?.act("fill kettle")?.observe("The kettle is full.")?.finish(1.0)?;
/// let mut episode = memory.record(Episode::new("tuesday").task("boil the pan"))?;
/// episode.observe("The pan is empty.")?;
/// let action = episode.best_action(["drop pan", "fill pan"])?.unwrap_or_else(|| "wait".into());
/// assert_eq!(action, "fill pan");
/// episode.act(action)?.observe("The pan is full.")?.finish(1.0)?;
/// # Ok::<(), episodb::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "an episode is not stored unless it is finished"]
pub struct Recorder {
    database: Database,
    memory: Snapshot,
    episode: Episode,
    /// The database's dimension or, if it has none yet, that of the episode's first vector.
    dimension: Option<usize>,
    fold: Option<Fold>,
    secrets: Secrets,
    secrets_found: u64,
}

type Fold = fn(&State, &str, &str) -> State;

impl Recorder {
    pub(super) fn new(database: Database, mut episode: Episode, secrets: Secrets) -> Result<Self> {
        let secrets_found = secrets.redact(&mut episode);
        if episode.id.is_empty() {
            episode.id = Episode::new_id();
        }
        let memory = database.snapshot()?;
        if memory.episode(&episode.id)?.is_some() {
            return Err(Error::DuplicateId { id: episode.id });
        }
        memory.scope().stamp(&episode.id, &mut episode.metadata)?;
        episode.start_time = episode.start_time.or_else(now);
        check_vectors(&memory, &episode.id, episode.inputs())?;
        let embedder = database.attached.for_writing(memory.catalog());
        let known = embedder.map(|embedder| embedder.id.dimension()).or(memory.info().dimension);
        let mut validator = validator(&database, &memory, known);
        let dimension = validator.episode(&mut episode).map(|()| validator.dimension)?;
        Ok(Self { database, memory, episode, dimension, fold: None, secrets, secrets_found })
    }

    /// Gives each new step that has no state the one that `fold` makes of the state before, the last action and the
    /// observation. With the feature `import`, `import::ToolResults::fold` derives them from tools' JSON.
    pub fn states_from(self, fold: fn(&State, &str, &str) -> State) -> Self {
        Self { fold: Some(fold), ..self }
    }

    /// Begins a step with what the agent sees.
    pub fn observe(&mut self, observation: impl Into<String>) -> Result<&mut Self> {
        self.step(Step::new().observation(observation))
    }

    /// Begins a step that has more than a text, such as a state, a reward or a vector.
    pub fn step(&mut self, step: Step) -> Result<&mut Self> {
        self.put(self.episode.steps.len(), step)
    }

    /// Notes the reasoning behind the coming action.
    pub fn think(&mut self, thought: impl Into<String>) -> Result<&mut Self> {
        self.amend(|step| step.thought(thought))
    }

    /// Ends the step with what the agent does.
    pub fn act(&mut self, action: impl Into<String>) -> Result<&mut Self> {
        self.amend(|step| step.action(action))
    }

    /// Like [`act`](Self::act), with a vector to compare in place of the action's embedding.
    pub fn act_with_vector(
        &mut self,
        action: impl Into<String>,
        vector: impl Into<Vec<f32>>,
    ) -> Result<&mut Self> {
        self.amend(|step| step.action(action).action_vector(vector))
    }

    /// Sets one of the episode's metadata keys.
    pub fn set_metadata(&mut self, key: impl Into<String>, value: impl Into<Value>) -> Result<&mut Self> {
        let (key, value, found) = self.secrets.redact_metadata(key.into(), value.into());
        let Episode { id, metadata, .. } = &mut self.episode;
        let keys = metadata.len() + usize::from(!metadata.contains_key(&key));
        limits::check(format_args!("episode {id:?}"), keys, "metadata keys", limits::METADATA_KEYS)?;
        validate::metadata(id, &key, &value)?;
        self.memory.scope().check(format_args!("episode {id:?}"), &key, Some(&value))?;
        metadata.insert(key, value);
        self.secrets_found += found;
        Ok(self)
    }

    /// The episode so far, with no outcome yet.
    pub fn episode(&self) -> &Episode {
        &self.episode
    }

    /// How many secrets have been replaced in it.
    pub fn secrets_found(&self) -> u64 {
        self.secrets_found
    }

    /// The snapshot that its queries read, for running any other query.
    pub fn memory(&self) -> &Snapshot {
        &self.memory
    }

    /// The task, the actions so far, and the observation and state since the last of them.
    pub fn situation(&self) -> Situation<'_> {
        // A file of supplied vectors cannot embed texts, so they are left out of the query.
        let compares_texts = self.memory.catalog().embedder.is_some() || !self.episode.has_vectors();
        Situation::at_end_of(&self.episode, compares_texts)
    }

    /// Finds what happened next in situations like the present one.
    pub fn continuations(&self) -> Continuations<'_> {
        self.memory.continuations(&self.situation())
    }

    /// Finds what to do now.
    pub fn suggestions(&self) -> Suggestions<'_> {
        self.memory.suggestions(&self.situation())
    }

    /// The best [suggestion](Self::suggestions) among `admissible`, unless memory has none.
    pub fn best_action(&self, admissible: impl IntoIterator<Item: AsRef<str>>) -> Result<Option<String>> {
        let admissible: Vec<_> = admissible.into_iter().collect();
        let found = self.suggestions().admissible(&admissible).limit(1).run()?;
        Ok(found.first().map(|best| best.action().to_owned()))
    }

    /// Stores the episode, durably and with its outcome, which may be `None`.
    ///
    /// If that fails the recorder keeps every step, and the call can be tried again.
    pub fn finish(&mut self, outcome: impl Into<Option<f64>>) -> Result<()> {
        self.store(outcome.into(), false)
    }

    /// Stores the episode as [unfinished](Episode::unfinished), for a transaction to append to and finish later.
    pub fn suspend(&mut self) -> Result<()> {
        self.store(self.episode.outcome, true)
    }

    pub(crate) fn store(&self, outcome: Option<f64>, unfinished: bool) -> Result<()> {
        self.database.insert([Episode { outcome, unfinished, ..self.episode.clone() }])
    }

    /// Changes the step that has no action yet, which is a new one if the agent acts twice in a row.
    fn amend(&mut self, change: impl FnOnce(Step) -> Step) -> Result<&mut Self> {
        let open = self.episode.steps.last().filter(|step| !step.has_acted()).cloned();
        self.put(self.episode.steps.len() - usize::from(open.is_some()), change(open.unwrap_or_default()))
    }

    /// Makes `step` the last, at `position`.
    fn put(&mut self, position: usize, mut step: Step) -> Result<&mut Self> {
        let Episode { id, steps, .. } = &mut self.episode;
        limits::check(format_args!("episode {id:?}"), position + 1, "steps", limits::STEPS)?;
        check_vectors(&self.memory, id, step.inputs())?;
        step.time = step.time.or_else(now);
        let found = self.secrets.redact_step(&mut step);
        if let Some(fold) = self.fold.filter(|_| step.state.is_none()) {
            let state = steps[..position].iter().rev().find_map(|step| step.state.as_ref());
            let action = steps[..position].last().map_or("", |step| step.action.as_text());
            step.state = Some(fold(state.unwrap_or(&State::new()), action, step.observation.as_text()));
        }
        let mut validator = validator(&self.database, &self.memory, self.dimension);
        self.dimension = validator.step(id, position, &mut step).map(|()| validator.dimension)?;
        steps.truncate(position);
        steps.push(step);
        self.secrets_found += found;
        Ok(self)
    }
}

fn validator<'a>(database: &Database, memory: &'a Snapshot, dimension: Option<usize>) -> Validator<'a> {
    let mut validator =
        Validator::new(memory.catalog(), database.attached.for_writing(memory.catalog()).is_some());
    validator.dimension = dimension;
    validator
}

/// A new file has no model to check them against before they are stored.
fn check_vectors<'a>(memory: &Snapshot, id: &str, inputs: impl Iterator<Item = &'a Input>) -> Result<()> {
    let file = memory.catalog();
    if file.has_origin() { check_origins(id, inputs, file.embedder.as_ref()) } else { Ok(()) }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("episode", &self.episode).finish_non_exhaustive()
    }
}
