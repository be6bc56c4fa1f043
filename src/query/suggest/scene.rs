//! The two sides of an analogy: the present situation, and a remembered episode.

use super::terms::{Action, OBSERVATION_TERMS, TASK_TERMS, Term, terms};
use crate::error::Result;
use crate::query::situation::KEPT_ACTIONS;
use crate::query::{Continuation, Probe, Situation, StepView};

/// How far past its matched step an episode is read.
const STEPS_AHEAD: usize = 64;

/// The texts of the situation. What it gives as vectors is empty here.
pub(super) struct Present<'t> {
    pub task: Vec<Term<'t>>,
    pub observation: Vec<Term<'t>>,
    pub history: Vec<Action<'t>>,
    pub admissible: Option<Vec<Action<'t>>>,
}

impl<'t> Present<'t> {
    pub fn new(situation: &Situation<'t>, admissible: Option<&[&'t str]>) -> Self {
        let text = |probe: Option<Probe<'t>>| probe.and_then(Probe::text).unwrap_or_default();
        let history = situation.history().map(|action| Action::new(text(action)));
        Self {
            task: terms(text(situation.facets.task), TASK_TERMS),
            observation: terms(text(situation.facets.observation), OBSERVATION_TERMS),
            history: history.skip_while(|action| action.text.is_empty()).collect(),
            admissible: admissible.map(|actions| actions.iter().map(|action| Action::new(action)).collect()),
        }
    }

    pub fn sees(&self, term: &Term) -> bool {
        self.observation.iter().any(|seen| term.names(seen))
    }

    /// Whether anything but the task speaks of `term`.
    pub fn has_met(&self, term: &Term) -> bool {
        let mut actions = self.history.iter().chain(self.admissible.iter().flatten());
        self.sees(term) || actions.any(|action| action.mentions(term))
    }
}

/// A remembered episode, around the step that matched.
pub(super) struct Voter<'s> {
    pub hit: &'s Continuation,
    pub task: Vec<Term<'s>>,
    pub steps: &'s [StepView],
    /// One for each step, and empty where it has none.
    pub actions: Vec<Action<'s>>,
    pub observations: Vec<Vec<Term<'s>>>,
}

impl<'s> Voter<'s> {
    /// The steps that the episode of `hit` votes with.
    pub fn read_steps(hit: &Continuation) -> Result<Vec<StepView>> {
        let matched = hit.step().position();
        hit.episode().steps_in(matched.saturating_sub(KEPT_ACTIONS)..matched.saturating_add(STEPS_AHEAD))
    }

    pub fn new(hit: &'s Continuation, steps: &'s [StepView]) -> Self {
        Self {
            task: terms(hit.episode().task().unwrap_or_default(), TASK_TERMS),
            actions: steps.iter().map(|step| Action::new(step.action().unwrap_or_default())).collect(),
            observations: steps
                .iter()
                .map(|step| terms(step.observation().unwrap_or_default(), OBSERVATION_TERMS))
                .collect(),
            steps,
            hit,
        }
    }

    pub fn acts_on(&self, term: &Term) -> bool {
        self.actions.iter().any(|action| action.mentions(term))
    }
}
