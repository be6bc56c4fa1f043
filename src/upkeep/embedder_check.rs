//! Checking that an embedder is the file's own by re-embedding a stored text, for when its id is no proof.

use std::borrow::Cow;

use crate::error::Result;
use crate::kernel;
use crate::query::EpisodeView;
use crate::types::{EmbedError, Embedder, vector};

/// The cosine between the first stored embedding in `episodes` and `embedder`'s embedding of the same text.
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
