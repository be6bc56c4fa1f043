//! The results of any kind of query.

use crate::{Briefing, Continuation, EpisodeHit, Plan, StepHit, Suggestion, TextHit};

/// What a request found, with nothing copied out of the file yet.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Findings {
    /// The best first.
    pub found: Vec<Found>,
    /// How they were found.
    pub plan: Plan,
}

/// One result of any kind of query. It still reads from the commit that it was found in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Found {
    /// From `next`.
    Continuation(Continuation),
    /// From `advise`, which gives exactly one.
    Briefing(Briefing),
    /// From `suggest`.
    Suggestion(Suggestion),
    /// From `similar`.
    Episode(EpisodeHit),
    /// From `search`, or a suggestion's evidence.
    Step(StepHit),
    /// From `search` for a text.
    Text(TextHit),
    /// From `match`.
    Match(StepHit),
}

impl Found {
    /// A briefing has none of its own.
    pub(super) fn score(&self) -> Option<f32> {
        Some(match self {
            Self::Continuation(hit) => hit.score(),
            Self::Briefing(_) => return None,
            Self::Suggestion(suggestion) => suggestion.score(),
            Self::Episode(hit) => hit.score(),
            Self::Step(hit) | Self::Match(hit) => hit.score(),
            Self::Text(hit) => hit.score(),
        })
    }
}
