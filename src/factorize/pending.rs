//! Which episodes need factorizing, and what of them is done again.

use crate::error::Result;
use crate::llm::Scene;
use crate::{Episode, EpisodeView, Step, Value};

/// The metadata by which an interrupted redo knows what it has done.
const REDO_KEY: &str = "episodb.redo";

#[derive(Clone, Copy)]
pub(super) struct Redo<'a> {
    pub label: &'a str,
    /// Whether the goals are replaced too.
    pub goals: bool,
}

/// The episode to fill in, if there is anything to do.
pub(super) fn starting_point(stored: &EpisodeView, redo: Option<Redo>) -> Result<Option<Episode>> {
    let mut episode = stored.to_episode()?;
    if let Some(redo) = redo.filter(|redo| episode.metadata.get(REDO_KEY) != Some(&Value::from(redo.label))) {
        episode = forget_states(episode, redo.goals).metadata(REDO_KEY, redo.label);
    }
    Ok(Some(episode).filter(lacks_states))
}

/// Whether some step has no state, but has a text to derive one from: an observation, or an action before it.
fn lacks_states(episode: &Episode) -> bool {
    episode
        .steps
        .iter()
        .zip(have_text(&episode.steps))
        .any(|(step, has_text)| has_text && step.state.is_none())
}

/// Removes the states and goals that a factorizer can derive again from the episode's text.
///
/// Goals stay if there is no task, and a state stays if its step has no text to go on.
fn forget_states(mut episode: Episode, goals: bool) -> Episode {
    let have_text = have_text(&episode.steps);
    if goals && have_text.contains(&true) && !episode.task.as_text().trim().is_empty() {
        episode.goal = None;
        episode.steps.iter_mut().for_each(|step| step.goal = None);
    }
    for (step, has_text) in episode.steps.iter_mut().zip(have_text) {
        step.state.take_if(|_| has_text);
    }
    episode
}

fn have_text(steps: &[Step]) -> Vec<bool> {
    let actions_before = [""].into_iter().chain(steps.iter().map(|step| step.action.as_text()));
    let scenes = actions_before
        .zip(steps)
        .map(|(action, step)| Scene::new("").after(action).observing(step.observation.as_text()));
    scenes.map(|scene| !scene.is_blank()).collect()
}
