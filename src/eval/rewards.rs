//! How closely predicted rewards follow the stored labels.

use super::epic::{Distances, Tasks};
use super::nothing_to_evaluate;
use super::representation::{Predictor, Representation};
use crate::error::Result;
use crate::{Filter, Rule, Snapshot};

/// Compares predicted rewards with the steps' `progress` and `reward` labels, task by task.
///
/// End a literal with `..Default::default()`, since fields may be added.
#[derive(Clone, Debug, Default)]
pub struct Rewards {
    /// What to predict from. By default that is the attributes, or the observations if there are no states.
    pub representation: Option<Representation>,
    /// Whether to predict the progress since each episode's first state.
    pub progress: bool,
    /// How states are scored.
    pub rule: Rule,
    /// The episodes to evaluate.
    pub filter: Filter,
}

/// Mean EPIC distances: 0 is a perfect prediction, and 0.707 is no better than chance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Epic {
    /// From the `progress` labels, if there are any.
    pub epic: Option<f64>,
    /// From the `reward` labels, if there are any.
    pub epic_raw: Option<f64>,
    /// The tasks that the means are over.
    pub tasks: u64,
    /// Those with only positive or only negative episodes.
    pub skipped_tasks: u64,
    /// The labelled steps of the tasks.
    pub steps: u64,
    /// What the rewards were predicted from.
    pub representation: Representation,
    /// The episodes with no labelled step that can be scored.
    pub skipped_episodes: u64,
}

impl Rewards {
    /// Evaluates, and calls `on_episode` after each episode.
    pub fn run(&self, snapshot: &Snapshot, mut on_episode: impl FnMut()) -> Result<Epic> {
        let representation = self.representation.map_or_else(|| self.richest(snapshot), Ok)?;
        let predictor = Predictor { snapshot, representation, rule: self.rule, progress: self.progress };
        let (mut tasks, mut skipped_episodes, mut has_scored) = (Tasks::default(), 0, false);
        for episode in snapshot.episodes_where(&self.filter) {
            snapshot.interrupt().check()?;
            let episode = episode?;
            let mut predictions = predictor.predict(&episode)?;
            has_scored |= !predictions.is_empty();
            predictions.retain(|(step, _)| step.progress().or(step.reward()).is_some());
            if predictions.is_empty() {
                skipped_episodes += 1;
            } else {
                tasks.add(&episode, &predictions)?;
            }
            on_episode();
        }
        let Distances { shaped: epic, raw: epic_raw, tasks, skipped_tasks, steps } = tasks.distances();
        Err(nothing_to_evaluate(match (tasks, skipped_tasks, skipped_episodes) {
            (1.., ..) => {
                return Ok(Epic {
                    epic,
                    epic_raw,
                    tasks,
                    skipped_tasks,
                    steps,
                    representation,
                    skipped_episodes,
                });
            }
            (_, 1.., _) => "no task has both a positive and a negative episode",
            (.., 0) => "there are no such episodes",
            _ if has_scored => {
                "no step that can be scored has a \"progress\" or a \"reward\" to compare with"
            }
            _ if representation == Representation::Observations => {
                "no episode has vectors for its task and observations"
            }
            _ => "there are no states; the representation \"observations\" needs none",
        }))
    }

    fn richest(&self, snapshot: &Snapshot) -> Result<Representation> {
        for episode in snapshot.episodes_where(&self.filter) {
            for step in episode?.steps()? {
                if step.has_state()? {
                    return Ok(Representation::Attributes);
                }
            }
        }
        Ok(Representation::Observations)
    }
}
