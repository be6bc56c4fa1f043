//! What to do next: the result of a suggestion query.

use crate::query::StepHit;

/// An action to take, and the remembered steps that speak for it.
#[derive(Clone, Debug)]
pub struct Suggestion {
    pub(crate) action: String,
    pub(crate) score: f32,
    pub(crate) confidence: Option<f32>,
    #[cfg(feature = "import")]
    pub(crate) call: Option<super::ToolCall>,
    pub(crate) evidence: Vec<StepHit>,
}

impl Suggestion {
    /// The action, exactly as it was listed if admissible ones were given. Otherwise, for a tool call, only
    /// the tool's name.
    pub fn action(&self) -> &str {
        &self.action
    }

    /// If the action is a tool's, its arguments as this conversation gives them. It needs the feature `import`.
    #[cfg(feature = "import")]
    pub fn call(&self) -> Option<&super::ToolCall> {
        self.call.as_ref()
    }

    /// Its share of all the votes, from 0 to 1, scaled down where the voters' situations are unlike this one.
    /// A vote for an action that is only like this one counts for a small part. It is no probability of success.
    pub fn score(&self) -> f32 {
        self.score
    }

    /// In a [tuned](crate::Database::tune) file, the chance that an agent like the remembered ones would call this
    /// tool next, or take this action but for its numbers. It is no probability of success either.
    pub fn confidence(&self) -> Option<f32> {
        self.confidence
    }

    /// The steps that voted for it, strongest first. Each has its action as it was remembered, and its part of
    /// the score.
    pub fn evidence(&self) -> &[StepHit] {
        &self.evidence
    }
}
