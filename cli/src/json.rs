//! Episodes and steps as `--json` shows them.

use std::collections::BTreeMap;

use anyhow::Result;
use episodb::{EpisodeView, State, StepView, Value};
use serde::Serialize;

use crate::query::PlanJson;
use crate::states::{ChangeJson, Moment, for_each_moment};

#[derive(Serialize)]
pub struct Episode<'s> {
    episode: &'s str,
    task: Option<&'s str>,
    outcome: Option<f64>,
    start_time: Option<f64>,
    metadata: BTreeMap<&'s str, Value>,
    unfinished: bool,
    step_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    goal: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Vec<WholeStep<'s>>>,
}

impl<'s> Episode<'s> {
    pub fn without_steps(episode: &EpisodeView<'s>) -> Result<Self> {
        Ok(Self {
            episode: episode.id(),
            task: episode.task(),
            outcome: episode.outcome(),
            start_time: episode.start_time(),
            metadata: episode.metadata()?,
            unfinished: !episode.is_finished(),
            step_count: episode.step_count(),
            goal: None,
            steps: None,
        })
    }

    pub fn whole(episode: &EpisodeView<'s>) -> Result<Self> {
        let mut steps = Vec::new();
        for_each_moment(episode, |Moment { step, state, changes, new_goal }| {
            let changes = changes.map(|changes| changes.into_iter().filter_map(ChangeJson::new).collect());
            steps.push(WholeStep {
                step: Step::new(&step),
                state: state.cloned(),
                changes,
                goal: new_goal.cloned(),
            });
            Ok(())
        })?;
        Ok(Self { goal: episode.goal()?, steps: Some(steps), ..Self::without_steps(episode)? })
    }
}

#[derive(Serialize)]
struct WholeStep<'s> {
    #[serde(flatten)]
    step: Step<'s>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<ChangeJson>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    goal: Option<State>,
}

#[derive(Serialize)]
pub struct Step<'s> {
    step: usize,
    observation: Option<&'s str>,
    action: Option<&'s str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought: Option<&'s str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reward: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    progress: Option<f64>,
}

impl<'s> Step<'s> {
    pub fn new(step: &StepView<'s>) -> Self {
        Self {
            step: step.position(),
            observation: step.observation(),
            action: step.action(),
            thought: step.thought(),
            time: step.time(),
            reward: step.reward(),
            progress: step.progress(),
        }
    }
}

pub fn steps<'s>(steps: &[StepView<'s>]) -> Vec<Step<'s>> {
    steps.iter().map(Step::new).collect()
}

/// What every kind of hit begins with, and then its `details`.
#[derive(Serialize)]
pub struct Hit<'s, Details> {
    episode: &'s str,
    score: f32,
    task: Option<&'s str>,
    outcome: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unfinished: bool,
    #[serde(flatten)]
    details: Details,
}

impl<'s, Details> Hit<'s, Details> {
    pub fn new(episode: &EpisodeView<'s>, score: f32, details: Details) -> Self {
        let (outcome, unfinished) = (episode.outcome(), !episode.is_finished());
        Self { episode: episode.id(), score, task: episode.task(), outcome, unfinished, details }
    }
}

/// What every kind of answer begins with.
#[derive(Serialize)]
pub struct About<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<PlanJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_left_out: Option<usize>,
}

/// The line for one query.
#[derive(Serialize)]
pub struct Answer<'a, Hit, Extras> {
    #[serde(flatten)]
    pub about: About<'a>,
    pub hits: Vec<Hit>,
    #[serde(flatten)]
    pub extras: Extras,
}
