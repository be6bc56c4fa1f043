//! The dataclasses of `episodb/episodes.py` as the library takes them.

use std::collections::BTreeMap;

use episodb::{Episode, Step};
use pyo3::prelude::*;

use crate::convert::{Any, Many, Scalar, Time, Vector, World, from_python, named};
use crate::errors::OrRaise;
use crate::views::EpisodeView;

/// Applies `set` to `built`, unless the attribute is None.
fn with<'py, T: FromPyObjectOwned<'py>, B>(
    built: B,
    object: &Any<'py>,
    name: &str,
    set: impl FnOnce(B, T) -> B,
) -> PyResult<B> {
    let value = object.getattr(name)?;
    Ok(if value.is_none() { built } else { set(built, named(&value, name)?) })
}

pub struct NewStep(pub Step);

from_python!(NewStep, |object| {
    let step = with(Step::new(), object, "observation", |step, text: String| step.observation(text))?;
    let step = with(step, object, "vector", |step, Vector(vector)| step.observation_vector(vector))?;
    let step = with(step, object, "action", |step, text: String| step.action(text))?;
    let step = with(step, object, "action_vector", |step, Vector(vector)| step.action_vector(vector))?;
    let step = with(step, object, "thought", |step, text: String| step.thought(text))?;
    let step = with(step, object, "time", |step, Time(seconds)| step.time(seconds))?;
    let step = with(step, object, "reward", Step::reward)?;
    let step = with(step, object, "progress", Step::progress)?;
    let step = with(step, object, "state", |step, World(state)| step.state(state))?;
    with(step, object, "goal", |step, World(goal)| step.goal(goal)).map(Self)
});

/// An `Episode`, or a stored one to copy.
pub struct NewEpisode(pub Episode);

from_python!(NewEpisode, |object| {
    if let Ok(stored) = object.cast::<EpisodeView>() {
        return stored.get().0.to_episode().map(Self).or_raise();
    }
    let episode = Episode::new(object.getattr("id")?.extract::<String>()?);
    let episode = with(episode, object, "task", |episode, text: String| episode.task(text))?;
    let episode =
        with(episode, object, "task_vector", |episode, Vector(vector)| episode.task_vector(vector))?;
    let episode = with(episode, object, "outcome", Episode::outcome)?;
    let episode = with(episode, object, "start_time", |episode, Time(seconds)| episode.start_time(seconds))?;
    let episode = with(episode, object, "goal", |episode, World(goal)| episode.goal(goal))?;
    let episode = with(episode, object, "metadata", |episode, metadata: BTreeMap<String, Scalar>| {
        metadata.into_iter().fold(episode, |episode, (key, Scalar(value))| episode.metadata(key, value))
    })?;
    let episode = with(episode, object, "steps", |episode, Many(steps)| {
        episode.steps(steps.into_iter().map(|NewStep(step)| step))
    })?;
    with(episode, object, "unfinished", |episode, is: bool| if is { episode.unfinished() } else { episode })
        .map(Self)
});
