//! Episodes and steps as a caller writes them.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::iter::once;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use super::origin::Origin;
use super::{EmbedderId, State, Value};

/// A task, observation or action: a text, a vector that stands in for its embedding, both or neither.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Input {
    /// What it says.
    pub text: Option<String>,
    /// The vector that the caller supplied. An embedding is never here.
    pub vector: Option<Vec<f32>>,
    pub(crate) origin: Origin,
}

impl Input {
    pub(crate) fn new(text: Option<String>, vector: Option<Vec<f32>>) -> Self {
        Self { text, vector, origin: Origin::default() }
    }

    /// Empty if it has no text.
    pub(crate) fn as_text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }
}

/// An unset outcome is not a failure.
pub(crate) fn is_failure(outcome: Option<f64>) -> bool {
    outcome.is_some_and(|outcome| outcome <= 0.0)
}

/// One attempt at a task, to be stored by a [`Transaction`](crate::Transaction).
///
/// ```
/// use episodb::{Episode, Step};
///
/// let episode = Episode::new("kitchen-1")
///     .task("boil the kettle")
///     .metadata("room", "kitchen")
///     .step(Step::new().observation("The kettle is empty.").action("fill kettle"))
///     .step(Step::new().observation("The kettle is full.").action("switch on kettle"))
///     .step(Step::new().observation("The water boils.").reward(1.0))
///     .outcome(1.0);
/// assert_eq!(episode.steps[0].action.text.as_deref(), Some("fill kettle"));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct Episode {
    /// What it is called in its database.
    pub id: String,
    /// What the agent was asked to do.
    pub task: Input,
    /// How well it went.
    pub outcome: Option<f64>,
    /// When it began, in seconds since the Unix epoch.
    pub start_time: Option<f64>,
    /// What filters can select it by.
    pub metadata: BTreeMap<String, Value>,
    /// The goal that it began with.
    pub goal: Option<State>,
    /// Its steps, in order.
    pub steps: Vec<Step>,
    /// Whether it can take more steps.
    pub unfinished: bool,
    pub(crate) provenance: Provenance,
}

/// What a copy of a stored episode knows of the file that its supplied vectors came from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Provenance {
    /// Whether that file, a reduced copy, has rounded them.
    pub is_rounded: bool,
}

/// It is no part of an episode's content.
impl PartialEq for Provenance {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// An episode with no id, for a [recorder](crate::Database::record) to give one.
impl Default for Episode {
    fn default() -> Self {
        Self::new("")
    }
}

impl Episode {
    /// An episode with nothing in it yet. The `id` must be unique in its database, and not empty.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            task: Input::default(),
            outcome: None,
            start_time: None,
            metadata: BTreeMap::new(),
            goal: None,
            steps: Vec::new(),
            unfinished: false,
            provenance: Provenance::default(),
        }
    }

    /// An id that sorts by time, and that no other thread, process or machine makes.
    pub fn new_id() -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        // A forked child has its parent's random state.
        let random = RandomState::new().hash_one((now, std::process::id()));
        format!("{:011x}-{random:016x}", now.as_millis())
    }

    /// What the agent was asked to do.
    pub fn task(mut self, text: impl Into<String>) -> Self {
        self.task.text = Some(text.into());
        self
    }

    /// A vector to compare in place of the task's embedding.
    pub fn task_vector(mut self, vector: impl Into<Vec<f32>>) -> Self {
        self.task = Input::new(self.task.text, Some(vector.into()));
        self
    }

    /// How well it went. Zero or less means that the episode *failed*; one with no outcome has not.
    /// [Continuations](crate::Continuations::run) and suggestions prefer higher outcomes, on any scale.
    pub fn outcome(mut self, outcome: f64) -> Self {
        self.outcome = Some(outcome);
        self
    }

    /// When it began, in seconds since the Unix epoch. Steps with no time of their own take this one.
    pub fn start_time(mut self, seconds: f64) -> Self {
        self.start_time = Some(seconds);
        self
    }

    /// Sets one metadata key, for [`Filter`](crate::Filter)s to select by.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// The conditions that the task asks for. They hold for every step, until one
    /// [replaces](Step::goal) them.
    pub fn goal(mut self, goal: State) -> Self {
        self.goal = Some(goal);
        self
    }

    /// Adds a step.
    pub fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// Adds several steps.
    pub fn steps(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.steps.extend(steps);
        self
    }

    /// Marks the episode as still running, so that steps can be
    /// [appended](crate::Transaction::append) until it is [finished](crate::Transaction::finish).
    /// Its steps can be found at once, but as advice they come after those of finished episodes like it.
    pub fn unfinished(mut self) -> Self {
        self.unfinished = true;
        self
    }

    /// Whether its caller has supplied any vector.
    pub(crate) fn has_vectors(&self) -> bool {
        self.inputs().any(|input| input.vector.is_some())
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Input> {
        once(&self.task).chain(self.steps.iter().flat_map(Step::inputs))
    }

    /// Marks its vectors as copied out of a file of this `model`, which may have rounded them.
    pub(crate) fn stamped(mut self, model: &Option<EmbedderId>, is_rounded: bool) -> Self {
        if self.has_vectors() {
            let model = Arc::new(model.clone());
            let in_steps = self.steps.iter_mut().flat_map(|step| [&mut step.observation, &mut step.action]);
            once(&mut self.task).chain(in_steps).for_each(|input| input.stamp(&model));
            self.provenance = Provenance { is_rounded };
        }
        self
    }
}

/// What the agent saw, and then what it did about it.
///
/// The observation is the one seen **before** acting. An action's result is the *next* step's
/// observation, and the last step may have no action.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct Step {
    /// What was seen before acting.
    pub observation: Input,
    /// What was done.
    pub action: Input,
    /// The reasoning behind the action.
    pub thought: Option<String>,
    /// When it happened, in seconds since the Unix epoch.
    pub time: Option<f64>,
    /// The environment's reward on arriving here.
    pub reward: Option<f64>,
    /// How far along the task it is.
    pub progress: Option<f64>,
    /// The world before the action.
    pub state: Option<State>,
    /// The goal, if it changes here.
    pub goal: Option<State>,
}

impl Step {
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Input> {
        [&self.observation, &self.action].into_iter()
    }

    pub(crate) fn has_acted(&self) -> bool {
        self.action != Input::default()
    }

    /// A step with nothing in it yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// What was seen before acting. An empty or absent observation scores 0 against every query.
    pub fn observation(mut self, text: impl Into<String>) -> Self {
        self.observation.text = Some(text.into());
        self
    }

    /// A vector to compare in place of the observation's embedding.
    pub fn observation_vector(mut self, vector: impl Into<Vec<f32>>) -> Self {
        self.observation = Input::new(self.observation.text, Some(vector.into()));
        self
    }

    /// What was done. An empty text counts as no action.
    pub fn action(mut self, text: impl Into<String>) -> Self {
        self.action.text = Some(text.into());
        self
    }

    /// A vector to compare in place of the action's embedding.
    pub fn action_vector(mut self, vector: impl Into<Vec<f32>>) -> Self {
        self.action = Input::new(self.action.text, Some(vector.into()));
        self
    }

    /// The reasoning behind the action. It is stored, not searched.
    pub fn thought(mut self, text: impl Into<String>) -> Self {
        self.thought = Some(text.into());
        self
    }

    /// When the step happened, in seconds since the Unix epoch.
    pub fn time(mut self, seconds: f64) -> Self {
        self.time = Some(seconds);
        self
    }

    /// The environment's reward on arriving at this step.
    pub fn reward(mut self, reward: f64) -> Self {
        self.reward = Some(reward);
        self
    }

    /// A label for how far along the task this step is: the "shaped" reward.
    pub fn progress(mut self, progress: f64) -> Self {
        self.progress = Some(progress);
        self
    }

    /// The world at this step, before the action.
    pub fn state(mut self, state: State) -> Self {
        self.state = Some(state);
        self
    }

    /// The goal as it is understood from this step on. Repeating the current goal changes nothing.
    pub fn goal(mut self, goal: State) -> Self {
        self.goal = Some(goal);
        self
    }
}

/// The metadata that names a task in the logs of evaluations. A simulated user words one task anew for each
/// run.
pub(crate) const TASK_KEYS: &[&[&str]] =
    &[&["task_id"], &["instance_id"], &["problem_id"], &["task_name"], &["eval", "sample"]];
