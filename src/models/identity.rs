//! Whether an embedder is the one that made a file's vectors.

use std::sync::Arc;

use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::kernel;
use crate::query::EpisodeView;
use crate::types::{Embedder, EmbedderId, check_embedder, embed_all};

/// Returns `embedder` with the settings that `file` was made with, or refuses it as another model.
pub(crate) fn fit(embedder: Arc<dyn Embedder>, file: &Arc<Catalog>) -> Result<Arc<dyn Embedder>> {
    match &file.embedder {
        Some(recorded) => fit_to(embedder, recorded, || Sample::of(file)),
        None if file.has_origin() => check_embedder(None, Some(&embedder.id())).map(|()| embedder),
        None => Ok(embedder),
    }
}

/// The ids must agree. If the embedder says that its id is no proof, it must also embed a stored text again.
pub(super) fn fit_to(
    embedder: Arc<dyn Embedder>,
    recorded: &EmbedderId,
    sample: impl FnOnce() -> Option<Sample>,
) -> Result<Arc<dyn Embedder>> {
    let embedder = embedder.variant(recorded).unwrap_or(embedder);
    check_embedder(Some(recorded), Some(&embedder.id()))?;
    let Some((least, Sample { text, vector })) =
        embedder.min_cosine().and_then(|least| Some((least, sample()?)))
    else {
        return Ok(embedder);
    };
    let cosine = kernel::precise_dot(&embed_all(&*embedder, &[&text])?[0], &vector);
    if cosine < least {
        let given =
            format!("one whose vector for a stored text has a cosine of {cosine:.3} with the stored one");
        return Err(Error::EmbedderMismatch { file: recorded.to_string(), given });
    }
    Ok(embedder)
}

/// A text that a file's model has embedded, and the embedding.
pub(super) struct Sample {
    text: String,
    vector: Vec<f32>,
}

impl Sample {
    /// It is taken from an episode that still exists, since it may be sent to a server. Damage is passed over,
    /// so that a model can be checked for salvage too.
    pub fn of(file: &Arc<Catalog>) -> Option<Self> {
        let segments = file.segments.iter().enumerate().rev();
        let mut records = segments.flat_map(|(ordinal, segment)| segment.all_records(ordinal));
        records.find_map(|record| {
            let head = record.ok().filter(|&record| file.is_head(record).unwrap_or(false))?;
            Self::in_episode(&EpisodeView::new(file, head).ok()?).ok()?
        })
    }

    fn in_episode(view: &EpisodeView) -> Result<Option<Self>> {
        let (episode, steps) = (view.to_episode()?, view.steps()?);
        let mut inputs = vec![(episode.task, view.task_vector()?)];
        for (step, view) in episode.steps.into_iter().zip(&steps) {
            inputs.extend([
                (step.observation, view.observation_vector()?),
                (step.action, view.action_vector()?),
            ]);
        }
        let mut embedded = inputs.into_iter().filter(|(input, _)| input.vector.is_none());
        Ok(embedded
            .find_map(|(input, stored)| Some(Self { text: input.text?, vector: stored?.into_owned() })))
    }
}
