//! A caller's way to stop long work.

use std::sync::Arc;

use crate::error::{Error, Result};

#[derive(Clone, Default)]
pub(crate) struct Interrupt(Option<Arc<dyn Fn() -> bool + Send + Sync>>);

impl Interrupt {
    pub fn new(should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(should_stop)))
    }

    /// Whether the caller has set a check. If so, long work should be done in short pieces.
    pub fn is_watched(&self) -> bool {
        self.0.is_some()
    }

    /// This one if it is set, and otherwise `other`.
    pub fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.is_watched() { self } else { other }
    }

    pub fn check(&self) -> Result<()> {
        if self.0.as_ref().is_some_and(|should_stop| should_stop()) {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }
}
