//! The interface between episodes and whatever turns their text into states.

use crate::{Episode, State};

static NOTHING: State = State { objects: Vec::new() };

/// Turns what an agent sees into a [`State`], and what it is asked into a goal.
pub trait Factorizer {
    /// What can go wrong.
    type Error;

    /// Returns the state and the goal as they stand after the scene's observation.
    fn factorize(&self, scene: &Scene) -> Result<Factorization, Self::Error>;

    /// Whether it finds goals too. If not, an episode that is done again keeps its own.
    fn derives_goals(&self) -> bool {
        true
    }

    /// Gives a state, and the goal as then understood, to each step that lacks one and has a text to derive it
    /// from: an observation, or an action before it.
    ///
    /// The states and goals that the episode has are kept, and later steps build on them.
    fn fill_in(&self, mut episode: Episode) -> Result<Episode, StepError<Self::Error>> {
        let mut given_goal = episode.goal.clone();
        let mut known = Factorization::new(State::new(), given_goal.clone().unwrap_or_default());
        let mut action = String::new();
        for (position, step) in episode.steps.iter_mut().enumerate() {
            given_goal = step.goal.clone().or(given_goal);
            // A goal found for an earlier step must not carry over to a state that had its own.
            let fixed_goal = given_goal.as_ref().filter(|_| step.goal.is_some() || step.state.is_some());
            let scene = Scene::new(episode.task.as_text())
                .known(&known.state, fixed_goal.unwrap_or(&known.goal))
                .after(&action)
                .observing(step.observation.as_text());
            let Factorization { state, goal } = match &step.state {
                None if !scene.is_blank() => {
                    let found = self.factorize(&scene).map_err(|cause| StepError::new(position, cause))?;
                    step.state = Some(found.state.clone());
                    found
                }
                state => {
                    Factorization::new(state.as_ref().unwrap_or(scene.state).clone(), scene.goal.clone())
                }
            };
            let goal = fixed_goal.cloned().unwrap_or(goal);
            if goal != known.goal {
                step.goal = Some(goal.clone());
            }
            known = Factorization { state, goal };
            step.action.as_text().clone_into(&mut action);
        }
        Ok(episode)
    }
}

/// What a [`Factorizer`] has to go on at one step. Whatever is not known is empty.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Scene<'a> {
    /// What the agent was asked to do.
    pub task: &'a str,
    /// The world as known before the action.
    pub state: &'a State,
    /// The goal as understood before the action.
    pub goal: &'a State,
    /// The action that led here, which is the *previous* step's.
    pub action: &'a str,
    /// What was seen after it.
    pub observation: &'a str,
}

impl<'a> Scene<'a> {
    /// The start of an episode, before anything is seen.
    pub fn new(task: &'a str) -> Self {
        Self { task, state: &NOTHING, goal: &NOTHING, action: "", observation: "" }
    }

    /// Sets the previous step's state and goal.
    pub fn known(self, state: &'a State, goal: &'a State) -> Self {
        Self { state, goal, ..self }
    }

    /// Sets the action that led here.
    pub fn after(self, action: &'a str) -> Self {
        Self { action, ..self }
    }

    /// Sets what is seen.
    pub fn observing(self, observation: &'a str) -> Self {
        Self { observation, ..self }
    }

    /// Whether it tells nothing about the world.
    pub(crate) fn is_blank(&self) -> bool {
        self.action.trim().is_empty() && self.observation.trim().is_empty()
    }
}

/// The world and the goal at one step.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Factorization {
    /// All that is known of the world, and not only what has just been seen.
    pub state: State,
    /// The conditions that hold when the task is done, met or not.
    pub goal: State,
}

impl Factorization {
    /// Pairs a state with a goal.
    pub fn new(state: State, goal: State) -> Self {
        Self { state, goal }
    }
}

/// The step at which [`Factorizer::fill_in`] failed.
#[derive(Debug, thiserror::Error)]
#[error("step {step}: {cause}")]
#[non_exhaustive]
pub struct StepError<E> {
    /// Its position, from 0.
    pub step: usize,
    /// What went wrong.
    pub cause: E,
}

impl<E> StepError<E> {
    /// Blames the step at this position.
    pub fn new(step: usize, cause: E) -> Self {
        Self { step, cause }
    }
}
