//! What a run came to.

use crate::llm::LlmError;
use crate::{Error, ErrorKind};

/// What has become of the episodes that pass the filter.
#[derive(Debug, Default)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Summary {
    /// Those that were stored with new states.
    pub factorized: u64,
    /// Those that needed nothing, are in a base, or were deleted meanwhile.
    pub skipped: u64,
    /// Those that stayed as they were. Another run tries them again.
    pub failed: Vec<Failure>,
    /// Those that the run has not reached.
    pub remaining: u64,
    /// Why it stopped before them. Another run resumes.
    #[cfg_attr(feature = "request", serde(skip))]
    pub stopped_by: Option<FactorizeError>,
}

/// An episode that could not be factorized, though others can.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Failure {
    /// Its id.
    pub episode: String,
    /// What went wrong, for people.
    pub cause: String,
    /// What sort of failure that is.
    #[cfg_attr(feature = "request", serde(skip))]
    pub kind: ErrorKind,
}

/// A failure that would befall every other episode too.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FactorizeError {
    /// The database or its embedder failed, or the run was interrupted.
    #[error(transparent)]
    Database(#[from] Error),

    /// The server cannot be reached, or lacks the model, or wants another key.
    #[error(transparent)]
    Server(LlmError),

    /// An episode's request failed, and then so did one with next to no text.
    #[error("even a trivial request fails")]
    Unwell(#[source] LlmError),

    /// The operating system would not start a thread.
    #[error("cannot start a thread")]
    Thread(#[source] std::io::Error),
}

impl FactorizeError {
    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Database(error) => error.kind(),
            Self::Server(error) | Self::Unwell(error) => error.kind(),
            Self::Thread(_) => ErrorKind::Storage,
        }
    }
}
