//! Stored episodes and steps, read in place.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::catalog::{Catalog, Dictionary, Record, Segment, read_value};
use crate::error::Result;
use crate::format::dictionary::{ABSENT, GoalId, ObjectId, VectorId};
use crate::format::segment::{MetadataRow, RecordRow, StepRow, UNFINISHED};
use crate::types::{Episode, Input, Provenance, State, Step, Value, is_failure};

/// A stored episode, as of the commit that it was found in. It keeps that commit's part of the file mapped,
/// and its texts point into it.
///
/// The methods that return a `Result` read more of the file, and fail if that part is damaged.
#[derive(Clone)]
pub struct EpisodeView {
    catalog: Arc<Catalog>,
    ordinal: usize,
    index: usize,
    row: RecordRow,
}

impl EpisodeView {
    pub(crate) fn new(catalog: &Arc<Catalog>, head: Record) -> Result<Self> {
        catalog.dictionary_of(head.ordinal).text(head.row.task)?;
        Ok(Self { catalog: catalog.clone(), ordinal: head.ordinal, index: head.index, row: *head.row })
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn dictionary(&self) -> &Dictionary {
        self.catalog.dictionary_of(self.ordinal)
    }

    pub(crate) fn head(&self) -> Record<'_> {
        let (&Self { ordinal, index, .. }, row) = (self, &self.row);
        let segment = &*self.catalog.segments[ordinal];
        Record {
            segment,
            ordinal,
            index,
            row,
            id: segment.ids.text_again(row.id_start.into(), row.id_length),
        }
    }

    /// Its id.
    pub fn id(&self) -> &str {
        self.head().id
    }

    /// Which of the database's [bases](crate::OpenOptions::base) it is in, from 0, unless it is the database's own.
    pub fn base(&self) -> Option<usize> {
        Some(self.catalog.layer_of(self.ordinal)).filter(|&layer| layer < self.catalog.bases())
    }

    /// In a database that has bases, the path by which its file was opened. One in memory has none.
    pub fn file(&self) -> Option<&Path> {
        self.catalog.layers().nth(self.catalog.layer_of(self.ordinal))?.path.as_deref()
    }

    /// What the agent was asked to do.
    pub fn task(&self) -> Option<&str> {
        self.dictionary().text_again(self.row.task)
    }

    /// The unit vector that the task is compared by, embedded or supplied.
    pub fn task_vector(&self) -> Result<Option<Cow<'_, [f32]>>> {
        read_vector(self.dictionary(), self.head().segment.tasks.vector_at(self.index)?)
    }

    /// The goal that it began with. A [step](StepView::goal) may have replaced it.
    pub fn goal(&self) -> Result<Option<State>> {
        read_goal(self.dictionary(), self.head().goal()?)
    }

    /// How well it went.
    pub fn outcome(&self) -> Option<f64> {
        self.head().outcome()
    }

    /// Whether the outcome is set, and zero or less.
    pub fn failed(&self) -> bool {
        is_failure(self.outcome())
    }

    /// When it began, in seconds since the Unix epoch.
    pub fn start_time(&self) -> Option<f64> {
        self.head().start_time()
    }

    /// Its start time, or else the time of its first step.
    pub fn time(&self) -> Result<Option<f64>> {
        self.start_time()
            .map_or_else(|| Ok(self.steps_in(0..1)?.pop().and_then(|step| step.time)), |time| Ok(Some(time)))
    }

    /// False while it still takes steps.
    pub fn is_finished(&self) -> bool {
        !self.head().has_flag(UNFINISHED)
    }

    /// How many steps it has.
    pub fn step_count(&self) -> usize {
        self.head().positions().end
    }

    /// Its metadata, by key.
    pub fn metadata(&self) -> Result<BTreeMap<&str, Value>> {
        let (head, dictionary) = (self.head(), self.dictionary());
        let read = |row: &MetadataRow| {
            Ok((dictionary.text(row.key)?.unwrap_or_default(), read_value(&head, row, dictionary)?))
        };
        head.metadata()?.iter().map(read).collect()
    }

    /// Its whole trajectory.
    pub fn steps(&self) -> Result<Vec<StepView>> {
        self.steps_in(0..usize::MAX)
    }

    /// Those of its steps whose positions are in `range`.
    pub fn steps_in(&self, range: Range<usize>) -> Result<Vec<StepView>> {
        let mut steps = Vec::with_capacity(range.len().min(self.head().rows().len()));
        for extent in self.catalog.extents(self.head(), range.start)? {
            for position in range.start.max(extent.positions().start)..range.end.min(extent.positions().end) {
                steps.push(StepView::new(&self.catalog, &extent, position)?);
            }
        }
        Ok(steps)
    }

    /// The steps in `range`. A query has found the step at `first`, so its absence is reported as corruption.
    pub(crate) fn found_steps(&self, range: Range<usize>, first: usize) -> Result<Vec<StepView>> {
        let steps = self.steps_in(range)?;
        if !steps.iter().any(|step| step.position == first) {
            return Err(self.head().segment.records.corrupt("an episode has a step past its end"));
        }
        Ok(steps)
    }

    /// An owned copy, as it was written: supplied vectors come with it, and embeddings do not. A step has
    /// a goal only where the goal changes.
    pub fn to_episode(&self) -> Result<Episode> {
        let task_vector = self.head().segment.tasks.vector_at(self.index)?;
        let mut in_force = self.head().goal()?;
        let to_step = |step: StepView| step.to_step(std::mem::replace(&mut in_force, step.goal));
        let episode = Episode {
            id: self.id().to_owned(),
            task: read_input(self.dictionary(), self.task(), task_vector)?,
            outcome: self.outcome(),
            start_time: self.start_time(),
            metadata: self.metadata()?.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
            steps: self.steps()?.into_iter().map(to_step).collect::<Result<_>>()?,
            goal: self.goal()?,
            unfinished: !self.is_finished(),
            provenance: Provenance::default(),
        };
        Ok(episode.stamped(&self.catalog.embedder, self.dictionary().is_reduced))
    }
}

impl fmt::Debug for EpisodeView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut view = f.debug_struct("EpisodeView");
        view.field("id", &self.id()).field("task", &self.task()).field("outcome", &self.outcome());
        view.field("step_count", &self.step_count()).finish_non_exhaustive()
    }
}

/// A stored step: what was seen, and then what was done. Like an [`EpisodeView`], it keeps its commit.
#[derive(Clone)]
pub struct StepView {
    catalog: Arc<Catalog>,
    ordinal: usize,
    row: usize,
    position: usize,
    texts: StepRow,
    time: Option<f64>,
    reward: Option<f64>,
    progress: Option<f64>,
    goal: GoalId,
}

impl StepView {
    pub(super) fn new(catalog: &Arc<Catalog>, extent: &Record, position: usize) -> Result<Self> {
        let (segment, row) = (extent.segment, extent.row_of(position));
        let texts = *segment.steps.get(row)?;
        for text in [texts.observation, texts.action, texts.thought] {
            catalog.dictionary_of(extent.ordinal).text(text)?;
        }
        Ok(Self {
            catalog: catalog.clone(),
            ordinal: extent.ordinal,
            row,
            position,
            texts,
            time: segment.times.get(row)?,
            reward: segment.rewards.get(row)?,
            progress: segment.progress.get(row)?,
            goal: extent.goal_at(row)?,
        })
    }

    fn segment(&self) -> &Segment {
        &self.catalog.segments[self.ordinal]
    }

    fn dictionary(&self) -> &Dictionary {
        self.catalog.dictionary_of(self.ordinal)
    }

    /// Its place in the episode, from 0.
    pub fn position(&self) -> usize {
        self.position
    }

    /// What was seen before acting.
    pub fn observation(&self) -> Option<&str> {
        self.dictionary().text_again(self.texts.observation)
    }

    /// The unit vector that the observation is compared by, embedded or supplied.
    pub fn observation_vector(&self) -> Result<Option<Cow<'_, [f32]>>> {
        read_vector(self.dictionary(), self.segment().observations.vector_at(self.row)?)
    }

    /// What was done.
    pub fn action(&self) -> Option<&str> {
        self.dictionary().text_again(self.texts.action)
    }

    /// The unit vector that the action is compared by, embedded or supplied.
    pub fn action_vector(&self) -> Result<Option<Cow<'_, [f32]>>> {
        read_vector(self.dictionary(), self.segment().actions.vector_at(self.row)?)
    }

    /// For the observation and the action, numbers that steps share only if they share the vector.
    pub(super) fn vector_keys(&self) -> Result<[u64; 2]> {
        let ids =
            [self.segment().observations.vector_at(self.row)?, self.segment().actions.vector_at(self.row)?];
        Ok(ids.map(|id| (self.catalog.layer_of(self.ordinal) as u64) << 32 | u64::from(id)))
    }

    /// The reasoning behind the action.
    pub fn thought(&self) -> Option<&str> {
        self.dictionary().text_again(self.texts.thought)
    }

    /// When it happened, in seconds since the Unix epoch.
    pub fn time(&self) -> Option<f64> {
        self.time
    }

    /// The environment's reward on arriving here.
    pub fn reward(&self) -> Option<f64> {
        self.reward
    }

    /// The label for how far along the task this is.
    pub fn progress(&self) -> Option<f64> {
        self.progress
    }

    /// Whether it has a state, which costs less to ask than to read it.
    pub fn has_state(&self) -> Result<bool> {
        Ok(self.stored_state()?.is_some())
    }

    /// The world at this step, before the action.
    pub fn state(&self) -> Result<Option<State>> {
        self.stored_state()?.map(|objects| read_state(self.dictionary(), objects)).transpose()
    }

    /// The goal in force: the last that a step up to this one gave, or else the episode's.
    pub fn goal(&self) -> Result<Option<State>> {
        read_goal(self.dictionary(), self.goal)
    }

    /// Its objects, by their ids in the union.
    pub(super) fn state_to_score(&self) -> Result<Option<Cow<'_, [ObjectId]>>> {
        Ok(self.stored_state()?.map(|state| self.catalog.union().objects(self.ordinal, state)))
    }

    fn stored_state(&self) -> Result<Option<&[ObjectId]>> {
        self.segment().state_at(self.row)
    }

    fn to_step(&self, goal_before: GoalId) -> Result<Step> {
        Ok(Step {
            observation: read_input(
                self.dictionary(),
                self.observation(),
                self.segment().observations.vector_at(self.row)?,
            )?,
            action: read_input(
                self.dictionary(),
                self.action(),
                self.segment().actions.vector_at(self.row)?,
            )?,
            thought: self.thought().map(str::to_owned),
            time: self.time,
            reward: self.reward,
            progress: self.progress,
            state: self.state()?,
            goal: if self.goal == goal_before { None } else { self.goal()? },
        })
    }
}

impl fmt::Debug for StepView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut view = f.debug_struct("StepView");
        view.field("position", &self.position).field("observation", &self.observation());
        view.field("action", &self.action()).finish_non_exhaustive()
    }
}

fn read_vector(dictionary: &Dictionary, id: VectorId) -> Result<Option<Cow<'_, [f32]>>> {
    (id != ABSENT).then(|| dictionary.vector(id)).transpose()
}

fn read_goal(dictionary: &Dictionary, id: GoalId) -> Result<Option<State>> {
    (id != ABSENT).then(|| read_state(dictionary, dictionary.goal(id)?)).transpose()
}

fn read_state(dictionary: &Dictionary, objects: &[ObjectId]) -> Result<State> {
    objects.iter().map(|&id| dictionary.read_object(id)).collect()
}

fn read_input(dictionary: &Dictionary, text: Option<&str>, vector: VectorId) -> Result<Input> {
    let supplied = vector != ABSENT && dictionary.source(vector)? == ABSENT;
    let vector = supplied.then(|| dictionary.vector(vector)).transpose()?;
    Ok(Input::new(text.map(str::to_owned), vector.map(Cow::into_owned)))
}
