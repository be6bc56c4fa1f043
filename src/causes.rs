//! Finding this crate's errors among the causes of another.

use std::error::Error as Cause;
use std::iter::successors;

use crate::{Error, ErrorKind};

impl ErrorKind {
    /// The kind of the outermost of this crate's errors in `error` and its sources, if there is one.
    pub fn of(error: &(dyn Cause + 'static)) -> Option<Self> {
        successors(Some(error), |&error| error.source()).find_map(|cause| {
            let kind = cause.downcast_ref().map(Error::kind);
            #[cfg(feature = "embed")]
            let kind = kind.or(cause.is::<crate::embed::ModelError>().then_some(Self::Embedder));
            #[cfg(feature = "import")]
            let kind = kind.or(cause.downcast_ref().map(crate::import::ImportError::kind));
            #[cfg(feature = "llm")]
            let kind = kind.or(cause.downcast_ref().map(crate::llm::LlmError::kind));
            #[cfg(feature = "llm")]
            let kind = kind.or(cause.downcast_ref().map(crate::factorize::FactorizeError::kind));
            kind
        })
    }
}
