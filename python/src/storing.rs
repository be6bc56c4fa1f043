//! Storing whole episodes, and the model that they call for in a new file.

use episodb::embed::DEFAULT_MODEL;
use episodb::{EmbedderId, Episode, Error, Step};
use pyo3::prelude::*;

use crate::convert::from_python;
use crate::episodes::NewEpisode;
use crate::errors::OrRaise;
use crate::handle::{Handle, Origin};
use crate::views::EpisodeView;

/// An `Episode`, or a stored one to copy.
pub struct Whole {
    pub episode: Episode,
    /// That of the database which it is copied from.
    model: Option<EmbedderId>,
}

from_python!(Whole, |object| match object.cast::<EpisodeView>() {
    Ok(stored) => Self::copy(stored.get()),
    Err(_) => object.extract().map(|NewEpisode(episode)| episode.into()),
});

impl From<Episode> for Whole {
    fn from(episode: Episode) -> Self {
        Self { episode, model: None }
    }
}

impl Whole {
    fn copy(stored: &EpisodeView) -> PyResult<Self> {
        let database = stored.database();
        let whole = Self { episode: stored.read()?.to_episode().or_raise()?, model: database.embedder };
        // Rounded vectors would pass for exact ones.
        if database.is_reduced && whole.origin().is_some() {
            Err(Error::Reduced).or_raise()
        } else {
            Ok(whole)
        }
    }

    /// Where its vectors come from, if it has any. Texts alone go with any model.
    pub fn origin(&self) -> Option<Origin> {
        let Episode { task, steps, .. } = &self.episode;
        (task.vector.is_some() || steps.iter().any(has_vectors)).then(|| Origin::Known(self.model.clone()))
    }
}

pub fn has_vectors(step: &Step) -> bool {
    step.observation.vector.is_some() || step.action.vector.is_some()
}

/// The origin of episodes that bring no vectors. With no episodes at all, no model need be loaded.
pub fn origin_of_texts(are_any: bool) -> Origin {
    if are_any { Origin::Named(DEFAULT_MODEL.into()) } else { Origin::Known(None) }
}

/// Stores `episodes` in a transaction of their own.
pub fn insert(handle: &Handle, episodes: Vec<Whole>) -> PyResult<()> {
    let origin = || episodes.iter().find_map(Whole::origin).unwrap_or(origin_of_texts(!episodes.is_empty()));
    let mut transaction = handle.write(|| Ok(origin()))?;
    episodes.into_iter().try_for_each(|whole| transaction.insert(whole.episode)).or_raise()?;
    transaction.commit().or_raise()
}
