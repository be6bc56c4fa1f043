//! Telling whether an embedder is a file's own, where its id cannot.

use std::borrow::Cow;

use crate::error::Result;
use crate::kernel;
use crate::query::EpisodeView;
use crate::types::{EmbedError, Embedder, vector};

/// The cosine of the first embedding in `episodes` with what `embedder` makes of its text.
pub(crate) fn likeness(
    episodes: Vec<EpisodeView>,
    embedder: &dyn Embedder,
) -> Result<Option<f64>, EmbedError> {
    let Some((text, stored)) = episodes.into_iter().find_map(|episode| embedded_text(episode).ok()?) else {
        return Ok(None);
    };
    let fresh = embedder.embed(&[&text])?.concat();
    Ok(Some(kernel::precise_dot(&vector::unit(&fresh, Some(stored.len()), "the embedding")?, &stored)))
}

/// A text of the episode that its database's model embedded, and the vector.
fn embedded_text(view: EpisodeView<'_>) -> Result<Option<(String, Cow<'_, [f32]>)>> {
    let episode = view.to_episode()?;
    let mut inputs = vec![(episode.task, view.task_vector()?)];
    for (step, view) in episode.steps.into_iter().zip(view.steps()?) {
        inputs.extend([(step.observation, view.observation_vector()?), (step.action, view.action_vector()?)]);
    }
    Ok(inputs
        .into_iter()
        .find_map(|(input, stored)| input.text.filter(|_| input.vector.is_none()).zip(stored)))
}
