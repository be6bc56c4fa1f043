//! An agent's present situation as a query, and the weight of each of its parts.

use std::collections::VecDeque;

use super::Probe;
use crate::error::{Error, Result};
use crate::format::segment::RECENT_ACTIONS;
use crate::types::{Episode, Input, State};

/// How far back a suggestion looks, in its own history and in a remembered one.
pub(super) const KEPT_ACTIONS: usize = 128;

/// An agent's present situation: its task, what it sees, what it has just done and the state of its world.
///
/// Each of these *facets* is optional, and an empty text or state counts as not given, but a query needs one.
///
/// ```
/// let situation = episodb::Situation::new()
///     .task("put a cool tomato in the microwave")
///     .after(["go to fridge 1", "go to countertop 2"])
///     .observing("On the countertop 2, you see a tomato 1.");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Situation<'q> {
    pub(crate) facets: Facets<'q>,
    /// The episode that it is the end of, which also has the results of the actions.
    #[cfg_attr(not(feature = "import"), expect(dead_code, reason = "only a briefing reads it"))]
    pub(crate) episode: Option<&'q Episode>,
    /// The actions before the recent ones, oldest first.
    earlier: VecDeque<Option<Probe<'q>>>,
}

/// The parts of a situation that a continuation query scores.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Facets<'q> {
    pub task: Option<Probe<'q>>,
    pub observation: Option<Probe<'q>>,
    /// The latest first.
    pub(super) actions: [Option<Probe<'q>>; RECENT_ACTIONS],
    pub(super) state: Option<&'q State>,
    pub(super) recency: Option<Recency>,
}

fn given<'q>(probe: impl Into<Probe<'q>>) -> Option<Probe<'q>> {
    Some(probe.into()).filter(|probe| probe.text() != Some(""))
}

impl<'q> Situation<'q> {
    /// A situation of which nothing is known yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where an agent stands at the end of `episode`: its task, its actions, and the observation and state since the
    /// last of them.
    pub fn of(episode: &'q Episode) -> Self {
        Self::at_end_of(episode, true)
    }

    pub(crate) fn at_end_of(episode: &'q Episode, compares_texts: bool) -> Self {
        let present = episode.steps.last().filter(|step| !step.has_acted());
        let past = &episode.steps[..episode.steps.len() - usize::from(present.is_some())];
        let probe = |input: &'q Input| {
            let text = if compares_texts { input.as_text() } else { "" };
            input.vector.as_ref().map_or(Probe::Text(text), Probe::from)
        };
        let actions = past[past.len().saturating_sub(KEPT_ACTIONS)..].iter().map(|step| probe(&step.action));
        let situation =
            Self { episode: Some(episode), ..Self::new() }.task(probe(&episode.task)).after(actions);
        let Some(step) = present else { return situation };
        let state = step.state.iter().filter(|_| compares_texts);
        state.fold(situation.observing(probe(&step.observation)), Self::state)
    }

    /// What the agent is trying to do.
    pub fn task(mut self, task: impl Into<Probe<'q>>) -> Self {
        self.facets.task = given(task);
        self
    }

    /// What the agent sees now.
    pub fn observing(mut self, observation: impl Into<Probe<'q>>) -> Self {
        self.facets.observation = given(observation);
        self
    }

    /// Adds actions that the agent has taken, oldest first. The last three count, each compared
    /// with the action as far back from a stored step, and weighted ½, ¼ and ⅛. For
    /// [suggestions](crate::Suggestions), give them all: the last 128 show what is done and what was tried.
    pub fn after(mut self, actions: impl IntoIterator<Item: Into<Probe<'q>>>) -> Self {
        for action in actions {
            self.facets.actions.rotate_right(1);
            let oldest = std::mem::replace(&mut self.facets.actions[0], given(action));
            if self.earlier.len() + RECENT_ACTIONS == KEPT_ACTIONS {
                self.earlier.pop_front();
            }
            if oldest.is_some() || !self.earlier.is_empty() {
                self.earlier.push_back(oldest);
            }
        }
        self
    }

    /// The world as the agent knows it, be it only in part. A stored step scores the reward of its own
    /// state with this one as the goal, or 0 if it has none.
    pub fn state(mut self, state: &'q State) -> Self {
        self.facets.state = Some(state).filter(|state| !state.is_empty());
        self
    }

    /// Prefers recent steps: one from `now` or later scores 1, one `half_life` earlier ½, and one
    /// with no time 0. Both are in seconds, `now` since the Unix epoch.
    pub fn recency(mut self, now: f64, half_life: f64) -> Self {
        self.facets.recency = Some(Recency { now, half_life });
        self
    }

    /// The actions, oldest first.
    pub(crate) fn history(&self) -> impl Iterator<Item = Option<Probe<'q>>> {
        self.earlier.iter().chain(self.facets.actions.iter().rev()).copied()
    }
}

impl Facets<'_> {
    /// Whether it says where in an episode the agent stands.
    pub(crate) fn has_more_than_task(&self) -> bool {
        self.observation.is_some() || self.actions.iter().any(Option::is_some) || self.state.is_some()
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Recency {
    now: f64,
    half_life: f64,
}

impl Recency {
    pub fn score(self, time: Option<f64>) -> f32 {
        time.map_or(0.0, |time| ((time - self.now).min(0.0) / self.half_life).exp2() as f32)
    }
}

/// How much each facet of a [`Situation`] counts. The weights of the facets that a query gives are
/// scaled to sum to 1, and a facet of weight 0 is ignored.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "request",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[must_use]
pub struct Weights {
    task: f32,
    observation: f32,
    history: f32,
    state: f32,
    recency: f32,
}

impl Default for Weights {
    fn default() -> Self {
        Self { task: 0.30, observation: 0.35, history: 0.35, state: 0.35, recency: 0.10 }
    }
}

impl Weights {
    /// The default weights.
    pub fn new() -> Self {
        Self::default()
    }

    /// The weight of the task: 0.30 by default.
    pub fn task(self, task: f32) -> Self {
        Self { task, ..self }
    }

    /// The weight of the observation: 0.35 by default.
    pub fn observation(self, observation: f32) -> Self {
        Self { observation, ..self }
    }

    /// The weight of the recent actions together: 0.35 by default.
    pub fn history(self, history: f32) -> Self {
        Self { history, ..self }
    }

    /// The weight of the state: 0.35 by default.
    pub fn state(self, state: f32) -> Self {
        Self { state, ..self }
    }

    /// The weight of recency: 0.10 by default.
    pub fn recency(self, recency: f32) -> Self {
        Self { recency, ..self }
    }

    /// `situation` without the facets that count for nothing.
    pub(super) fn prune<'q>(&self, situation: &Facets<'q>) -> Facets<'q> {
        Facets {
            task: situation.task.filter(|_| self.task != 0.0),
            observation: situation.observation.filter(|_| self.observation != 0.0),
            actions: situation.actions.map(|action| action.filter(|_| self.history != 0.0)),
            state: situation.state.filter(|_| self.state != 0.0),
            recency: situation.recency.filter(|_| self.recency != 0.0),
        }
    }

    /// Validates the weights, and normalises them over the facets that a pruned `situation` gives.
    pub(super) fn shares(&self, situation: &Facets) -> Result<Shares> {
        let all = [self.task, self.observation, self.history, self.state, self.recency];
        if !all.iter().all(|weight| weight.is_finite() && *weight >= 0.0) {
            return Err(Error::invalid("the weights", "each must be a finite number, zero or more"));
        }
        if situation
            .recency
            .is_some_and(|Recency { now, half_life }| !(now + half_life).is_finite() || half_life <= 0.0)
        {
            return Err(Error::invalid("recency", "the time must be finite, and the half-life above zero"));
        }
        let lags: [f64; RECENT_ACTIONS] =
            std::array::from_fn(
                |lag| if situation.actions[lag].is_some() { 0.5f64.powi(lag as i32) } else { 0.0 },
            );
        let lag_total: f64 = lags.iter().sum();
        let given = [
            situation.task.is_some(),
            situation.observation.is_some(),
            lag_total > 0.0,
            situation.state.is_some(),
            situation.recency.is_some(),
        ];
        if !given[..4].contains(&true) {
            return Err(Error::invalid(
                "the situation",
                "give a task, an observation, an action or a state, with a weight above zero",
            ));
        }
        let counted: [f64; 5] =
            std::array::from_fn(|facet| if given[facet] { all[facet].into() } else { 0.0 });
        let [task, observation, actions, state, recency] =
            counted.map(|weight| (weight / counted.iter().sum::<f64>()) as f32);
        let lags = lags.map(|lag| if lag > 0.0 { (lag / lag_total) as f32 } else { 0.0 });
        Ok(Shares { task, observation, actions, lags, state, recency })
    }
}

/// Weights that sum to 1, with zero for what is not given.
#[derive(Clone, Copy)]
pub(super) struct Shares {
    pub task: f32,
    pub observation: f32,
    pub actions: f32,
    /// How the actions' share is divided among them, the latest first.
    pub lags: [f32; RECENT_ACTIONS],
    pub state: f32,
    pub recency: f32,
}
