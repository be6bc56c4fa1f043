//! What a file holds besides its episodes.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Episode, Value};

/// How old and how large a file may get. [Upkeep](crate::Upkeep) evicts episodes to keep it so.
///
/// By default there is no bound, and nothing is ever evicted.
///
/// ```
/// use std::time::Duration;
///
/// let memory = episodb::Database::in_memory()?;
/// let month = Duration::from_secs(30 * 86_400);
/// memory.set_retention(episodb::Retention::new().max_age(month).max_size(200_000_000))?;
/// assert_eq!(memory.snapshot()?.info().retention.max_age, Some(month));
/// # Ok::<(), episodb::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct Retention {
    /// An episode goes once its last step is older than this. One with no time never does.
    pub max_age: Option<Duration>,
    /// The most bytes that the file keeps.
    pub max_size: Option<u64>,
}

impl Retention {
    /// No bounds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the greatest age, or lifts it with `None`.
    pub fn max_age(self, max_age: impl Into<Option<Duration>>) -> Self {
        Self { max_age: max_age.into(), ..self }
    }

    /// Sets the greatest size in bytes, or lifts it with `None`.
    pub fn max_size(self, max_size: impl Into<Option<u64>>) -> Self {
        Self { max_size: max_size.into(), ..self }
    }
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Properties {
    pub metadata: BTreeMap<String, Value>,
    pub retention: Retention,
    /// By the episode's id, which is all that a base's next version is sure to keep.
    pub overrides: BTreeMap<String, Override>,
    pub tuned: Tuned,
}

/// The numbers that were fitted to a file's episodes: for each part of a query, by name.
pub(crate) type Tuned = BTreeMap<String, BTreeMap<String, f32>>;

/// What a file does to an episode of its bases.
#[derive(Clone, PartialEq)]
pub(crate) enum Override {
    Hidden,
    /// Hidden too, and the file's own episode of that id has its place in the order.
    Replaced,
    Judged(Judgement),
}

/// An outcome and metadata to read in place of an episode's own. An inner `None` unsets.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Judgement {
    pub outcome: Option<Option<f64>>,
    pub metadata: BTreeMap<String, Option<Value>>,
}

impl Judgement {
    pub fn apply_to(&self, episode: &mut Episode) {
        episode.outcome = self.outcome.unwrap_or(episode.outcome);
        for (key, value) in &self.metadata {
            episode.metadata.remove(key);
            episode.metadata.extend(value.clone().map(|value| (key.clone(), value)));
        }
    }
}
