//! Episodes and steps as they are shown: without vectors, and with what changed at each step.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use crate::error::Result;
use crate::types::line;
use crate::{EpisodeView, Object, State, StepView, Value};

/// Which file an episode is in. Both fields are `None` in a database that has no bases.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Location {
    /// The [path](EpisodeView::file) of the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// [Which base](EpisodeView::base) that is, if it is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<usize>,
}

impl From<&EpisodeView> for Location {
    fn from(episode: &EpisodeView) -> Self {
        Self { file: episode.file().map(|path| path.display().to_string()), base: episode.base() }
    }
}

/// An episode as `list` and `show` print it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of the library's episodes")]
pub struct Episode {
    /// Its id.
    pub episode: String,
    #[serde(flatten)]
    pub location: Location,
    pub task: Option<String>,
    pub outcome: Option<f64>,
    pub start_time: Option<f64>,
    pub metadata: BTreeMap<String, Value>,
    pub unfinished: bool,
    pub step_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<State>,
    /// `None` in a [summary](Self::summary).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Step>>,
}

/// A step as it is shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of the library's steps")]
pub struct Step {
    /// Its position.
    pub step: usize,
    pub observation: Option<String>,
    pub action: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thought: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reward: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<f64>,
    /// Only in a whole episode, and from `match`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    /// In a whole episode, what differs from the last state before this one, if there are both.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<Change>>,
    /// In a whole episode, the goal from here on, if it was another until now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<State>,
    /// In a whole episode, whether a vector was supplied for the observation, and for the action.
    #[serde(skip)]
    pub has_vectors: [bool; 2],
}

/// A [`Change`](crate::Change) that owns its content. An object is written as its name.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "change", rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants are those of the library's changes")]
pub enum Change {
    Appeared {
        #[serde(serialize_with = "name")]
        object: Object,
    },
    Vanished {
        object: String,
    },
    Attribute {
        object: String,
        key: String,
        before: Option<String>,
        after: Option<String>,
    },
}

impl Change {
    /// For people: lines that begin with `+`, `-` or `~`. They hold stored text, which a terminal needs
    /// [escaped](crate::text).
    pub fn lines(&self) -> Vec<String> {
        match self {
            Self::Appeared { object } => object.lines().iter().map(|line| format!("+ {line}")).collect(),
            Self::Vanished { object } => vec![format!("- {object}")],
            Self::Attribute { object, key, before, after } => vec![match (before, after) {
                (Some(before), Some(after)) => format!("~ {} → {after}", line(object, key, before)),
                (Some(before), None) => format!("- {}", line(object, key, before)),
                (None, after) => format!("+ {}", line(object, key, after.as_deref().unwrap_or_default())),
            }],
        }
    }
}

fn name<S: Serializer>(object: &Object, serializer: S) -> Result<S::Ok, S::Error> {
    object.name().serialize(serializer)
}

impl Episode {
    /// The episode without its goal and its steps, which are not read.
    pub fn summary(episode: &EpisodeView) -> Result<Self> {
        Ok(Self {
            episode: episode.id().into(),
            location: episode.into(),
            task: episode.task().map(Into::into),
            outcome: episode.outcome(),
            start_time: episode.start_time(),
            metadata: episode.metadata()?.into_iter().map(|(key, value)| (key.into(), value)).collect(),
            unfinished: !episode.is_finished(),
            step_count: episode.step_count(),
            goal: None,
            steps: None,
        })
    }

    /// The whole of a stored episode.
    pub fn whole(episode: &EpisodeView) -> Result<Self> {
        Ok(Self { location: episode.into(), ..episode.to_episode()?.into() })
    }
}

/// The whole episode.
impl From<crate::Episode> for Episode {
    fn from(episode: crate::Episode) -> Self {
        let crate::Episode { id, task, outcome, start_time, metadata, goal, steps, unfinished, .. } = episode;
        let (step_count, mut last_state, mut last_goal) = (steps.len(), None::<State>, goal.clone());
        let show = |(step, given): (usize, crate::Step)| {
            let crate::Step { observation, action, thought, time, reward, progress, state, goal } = given;
            let changes = state.as_ref().zip(last_state.as_ref());
            let changes = changes
                .map(|(state, last)| state.changes_since(last).into_iter().map(Change::from).collect());
            let goal = goal.filter(|goal| Some(goal) != last_goal.as_ref());
            (last_state, last_goal) =
                (state.clone().or(last_state.take()), goal.clone().or(last_goal.take()));
            let has_vectors = [observation.vector.is_some(), action.vector.is_some()];
            let (observation, action) = (observation.text, action.text);
            Step {
                step,
                observation,
                action,
                thought,
                time,
                reward,
                progress,
                state,
                changes,
                goal,
                has_vectors,
            }
        };
        let steps = Some(steps.into_iter().enumerate().map(show).collect());
        Self {
            episode: id,
            location: Location::default(),
            task: task.text,
            outcome,
            start_time,
            metadata,
            unfinished,
            step_count,
            goal,
            steps,
        }
    }
}

/// Its texts and numbers alone.
impl From<&StepView> for Step {
    fn from(step: &StepView) -> Self {
        Self {
            step: step.position(),
            observation: step.observation().map(Into::into),
            action: step.action().map(Into::into),
            thought: step.thought().map(Into::into),
            time: step.time(),
            reward: step.reward(),
            progress: step.progress(),
            ..Self::default()
        }
    }
}

impl From<crate::Change<'_>> for Change {
    fn from(change: crate::Change) -> Self {
        match change {
            crate::Change::Appeared(object) => Self::Appeared { object: object.clone() },
            crate::Change::Vanished(object) => Self::Vanished { object: object.name().into() },
            crate::Change::Attribute { object, key, before, after } => {
                let [before, after] = [before, after].map(|value| value.map(Into::into));
                Self::Attribute { object: object.into(), key: key.into(), before, after }
            }
        }
    }
}
