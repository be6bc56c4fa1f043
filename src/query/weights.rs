//! How much each part of a situation counts.

use super::situation::{Facets, Recency};
use crate::error::{Error, Result};
use crate::format::segment::RECENT_ACTIONS;
use crate::types::Tuned;

/// Where a tuned file keeps them, and under which names. Recency is never fitted.
const PART: &str = "next.facets";
const NAMES: [&str; 4] = ["Task", "Observation", "History", "State"];

/// How much each facet of a [`Situation`](super::Situation) counts. The weights of the facets that a query gives are
/// scaled to sum to 1, and a facet of weight 0 is ignored. One that is not set has its default, or in a continuation
/// query the weight that the file was [tuned](crate::Database::tune) to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "request",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[must_use]
pub struct Weights {
    #[cfg_attr(feature = "request", serde(skip_serializing_if = "Option::is_none"))]
    task: Option<f32>,
    #[cfg_attr(feature = "request", serde(skip_serializing_if = "Option::is_none"))]
    observation: Option<f32>,
    #[cfg_attr(feature = "request", serde(skip_serializing_if = "Option::is_none"))]
    history: Option<f32>,
    #[cfg_attr(feature = "request", serde(skip_serializing_if = "Option::is_none"))]
    state: Option<f32>,
    #[cfg_attr(feature = "request", serde(skip_serializing_if = "Option::is_none"))]
    recency: Option<f32>,
}

impl Weights {
    pub(crate) const DEFAULTS: [f32; 5] = [0.30, 0.35, 0.35, 0.35, 0.10];

    /// No weight is set.
    pub fn new() -> Self {
        Self::default()
    }

    /// The weight of the task: 0.30 by default.
    pub fn task(self, task: f32) -> Self {
        Self { task: Some(task), ..self }
    }

    /// The weight of the observation: 0.35 by default.
    pub fn observation(self, observation: f32) -> Self {
        Self { observation: Some(observation), ..self }
    }

    /// The weight of the recent actions together: 0.35 by default.
    pub fn history(self, history: f32) -> Self {
        Self { history: Some(history), ..self }
    }

    /// The weight of the state: 0.35 by default.
    pub fn state(self, state: f32) -> Self {
        Self { state: Some(state), ..self }
    }

    /// The weight of recency: 0.10 by default.
    pub fn recency(self, recency: f32) -> Self {
        Self { recency: Some(recency), ..self }
    }

    fn given(self) -> [Option<f32>; 5] {
        [self.task, self.observation, self.history, self.state, self.recency]
    }

    /// These, with `others` for those that are not set.
    pub(crate) fn or(self, others: Self) -> Self {
        Self::of(std::array::from_fn(|at| self.given()[at].or(others.given()[at])))
    }

    fn of([task, observation, history, state, recency]: [Option<f32>; 5]) -> Self {
        Self { task, observation, history, state, recency }
    }

    fn all(self) -> [f32; 5] {
        std::array::from_fn(|at| self.given()[at].unwrap_or(Self::DEFAULTS[at]))
    }

    pub(crate) fn or_defaults(self) -> Self {
        Self::of(self.all().map(Some))
    }

    pub(crate) fn or_tuned(self, tuned: &Tuned) -> Self {
        let stored = |at| tuned.get(PART)?.get(*NAMES.get(at)?).copied().filter(|&weight| weight > 0.0);
        self.or(Self::of(std::array::from_fn(stored)))
    }

    pub(crate) fn write(self, tuned: &mut Tuned) {
        tuned.insert(PART.into(), NAMES.into_iter().map(Into::into).zip(self.all()).collect());
    }

    /// `situation` without the facets that count for nothing.
    pub(super) fn prune<'q>(&self, situation: &Facets<'q>) -> Facets<'q> {
        let [task, observation, history, state, recency] = self.all();
        Facets {
            task: situation.task.filter(|_| task != 0.0),
            observation: situation.observation.filter(|_| observation != 0.0),
            actions: situation.actions.map(|action| action.filter(|_| history != 0.0)),
            state: situation.state.filter(|_| state != 0.0),
            recency: situation.recency.filter(|_| recency != 0.0),
        }
    }

    /// Validates the weights, and normalises them over the facets that a pruned `situation` gives.
    pub(super) fn shares(&self, situation: &Facets) -> Result<Shares> {
        let all = self.all();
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
