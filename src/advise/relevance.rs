//! Whether a stored episode has anything to do with the present, on a scale that is the same for every embedder.
//!
//! Even a useless memory has a best match, and a cosine means little by itself. So it is measured from the usual cosine
//! of the file's unrelated texts. Agents of different trades still greet and confirm alike, but their tasks name
//! different things, so a match also counts for less if the file has never seen the task's words.

use crate::Continuation;

/// The least relevance of a precedent, unless the caller says.
pub(super) const FLOOR: f32 = 0.22;
/// In a file of this many texts, unknown words count about half. A young memory lacks most words of its own trade.
const YOUNG: f32 = 100.0;
/// But even there, a task must have some word that it knows.
const LEAST_TRUST: f32 = 0.1;

pub(super) struct Scale {
    usual: f32,
    /// What is left of a match's relevance if its task is not near.
    discount: f32,
}

impl Scale {
    /// `familiarity` is the share of the task's words that are among the file's `texts`.
    pub fn new(usual: f32, familiarity: f32, texts: u64) -> Self {
        let trust = LEAST_TRUST.max(texts as f32 / (texts as f32 + YOUNG));
        Self { usual, discount: familiarity.powf(1.5 * trust) }
    }

    /// How near the hit's task is to the present one, if that was given.
    pub fn task(&self, hit: &Continuation) -> Option<f32> {
        hit.facets().task.map(|cosine| self.nearness(cosine))
    }

    /// From 0 to 1. A transformer finds a task near that is put in other words, and then those do not matter.
    pub fn relevance(&self, hit: &Continuation) -> f32 {
        let subject = self.task(hit).unwrap_or_else(|| self.nearness(hit.score()));
        self.nearness(hit.score()) * self.discount.max(subject * subject)
    }

    fn nearness(&self, cosine: f32) -> f32 {
        ((cosine - self.usual) / (1.0 - self.usual)).clamp(0.0, 1.0)
    }
}
