//! The interface between episodes and whatever turns their text into states.

use crate::types::Input;
use crate::{Episode, State, Step};

static NOTHING: State = State { objects: Vec::new() };

/// Turns what an agent sees into a [`State`], and what it is asked into a goal.
pub trait Factorizer {
    /// What can go wrong.
    type Error;

    /// Returns the state and the goal as they stand after the scene's observation.
    fn factorize(&self, scene: &Scene) -> Result<Factorization, Self::Error>;

    /// Gives a state, and the goal as then understood, to each step that [lacks one](lacks_states).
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
            let scene = Scene::new(text(&episode.task))
                .known(&known.state, fixed_goal.unwrap_or(&known.goal))
                .after(&action)
                .observing(text(&step.observation));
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
            text(&step.action).clone_into(&mut action);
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
    pub(super) fn is_blank(&self) -> bool {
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

/// Whether some step has no state, but has a text to derive one from: an observation, or an action before it.
pub fn lacks_states(episode: &Episode) -> bool {
    episode
        .steps
        .iter()
        .zip(have_text(&episode.steps))
        .any(|(step, has_text)| has_text && step.state.is_none())
}

/// Removes the states and goals that [`Factorizer::fill_in`] can derive again from the episode's text.
///
/// Goals stay if there is no task, and a state stays if its step has no text to go on.
pub fn forget_states(mut episode: Episode) -> Episode {
    let have_text = have_text(&episode.steps);
    if have_text.contains(&true) && !text(&episode.task).trim().is_empty() {
        episode.goal = None;
        episode.steps.iter_mut().for_each(|step| step.goal = None);
    }
    for (step, has_text) in episode.steps.iter_mut().zip(have_text) {
        step.state.take_if(|_| has_text);
    }
    episode
}

fn have_text(steps: &[Step]) -> Vec<bool> {
    let actions_before = [""].into_iter().chain(steps.iter().map(|step| text(&step.action)));
    let scenes = actions_before
        .zip(steps)
        .map(|(action, step)| Scene::new("").after(action).observing(text(&step.observation)));
    scenes.map(|scene| !scene.is_blank()).collect()
}

fn text(input: &Input) -> &str {
    input.text.as_deref().unwrap_or_default()
}
