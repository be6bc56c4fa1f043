//! What happened next: the result of a continuation query.

use super::view::{EpisodeView, StepView};

/// A stored step that resembles the situation, with what led to it and what followed.
#[derive(Clone, Debug)]
pub struct Continuation {
    pub(crate) episode: EpisodeView,
    pub(crate) score: f32,
    /// What its episode's outcome took off the score in the ranking.
    pub(crate) penalty: f32,
    /// The outcome that it was ranked by, with a stand-in if the episode has none or is unfinished.
    pub(crate) counted_outcome: f64,
    /// The outcome that counts as full success in its file: 1, or the file's best if that is higher.
    pub(crate) full_outcome: f64,
    pub(crate) facets: FacetScores,
    pub(crate) gain: Option<Gain>,
    /// The preceding steps, the matched one, the rest of the horizon, and with a gain one more.
    pub(crate) window: Vec<StepView>,
    pub(crate) matched: usize,
    pub(crate) horizon: usize,
}

/// How well each facet matched; `None` where the query did not give it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct FacetScores {
    /// The cosine of the tasks.
    pub task: Option<f32>,
    /// The cosine of the observations.
    pub observation: Option<f32>,
    /// The weighted mean of the cosines of the recent actions.
    pub history: Option<f32>,
    /// The reward of the step's state, with the situation's as the goal.
    pub state: Option<f32>,
    /// From 1 for a step of this moment, down to 0.
    pub recency: Option<f32>,
}

/// The best point of a continuation, as measured against the goal of the query.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Gain {
    /// The reward there, less that at the matched step or in the situation's own state, whichever is
    /// higher. It is negative if the continuation only leads away.
    pub gain: f32,
    /// The reward there.
    pub reward: f32,
    /// How many of the continuation's actions lead there.
    #[cfg_attr(feature = "request", serde(rename = "actions_to_gain"))]
    pub actions: usize,
    /// Whether the goal is met there, unless the rule is the [paper's](crate::Rule::paper).
    #[cfg_attr(feature = "request", serde(skip_serializing_if = "Option::is_none"))]
    pub met: Option<bool>,
}

impl Continuation {
    /// The episode that the match is in.
    pub fn episode(&self) -> &EpisodeView {
        &self.episode
    }

    /// The weighted mean of the facets' scores. A hit whose episode went better may come before one that
    /// scores a little more.
    pub fn score(&self) -> f32 {
        self.score
    }

    /// The score of each facet.
    pub fn facets(&self) -> FacetScores {
        self.facets
    }

    /// What it gains, if the query was [toward](crate::Continuations::toward) a goal.
    pub fn gain(&self) -> Option<Gain> {
        self.gain
    }

    /// The steps that its actions led to.
    pub(super) fn results(&self) -> &[StepView] {
        &self.window[self.matched + 1..]
    }

    /// The step that matched. Its action is the first of the continuation.
    pub fn step(&self) -> &StepView {
        &self.window[self.matched]
    }

    /// The steps just before the match, oldest first.
    pub fn preceding(&self) -> &[StepView] {
        &self.window[..self.matched]
    }

    /// The matched step and those after it, up to the horizon or the end of the episode.
    pub fn steps(&self) -> &[StepView] {
        let following = &self.window[self.matched..];
        &following[..following.len().min(self.horizon)]
    }

    /// The texts of the actions in [`steps`](Self::steps).
    pub fn actions(&self) -> impl Iterator<Item = &str> {
        self.steps().iter().filter_map(StepView::action).filter(|action| !action.is_empty())
    }
}
