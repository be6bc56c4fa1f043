//! A model that is loaded when a text first needs it.

use std::sync::{Arc, OnceLock};

use crate::error::Result;
use crate::types::{EmbedError, Embedder, EmbedderId};

/// A database asks its embedder only for new texts, so work that has none never pays for the model.
pub(super) struct Lazy<Load> {
    /// Stands for the model's id until it is loaded.
    expected: EmbedderId,
    load: Load,
    loaded: OnceLock<Arc<dyn Embedder>>,
}

impl<Load: Fn() -> Result<Arc<dyn Embedder>> + Send + Sync> Lazy<Load> {
    pub fn new(expected: EmbedderId, load: Load) -> Self {
        Self { expected, load, loaded: OnceLock::new() }
    }
}

impl<Load: Fn() -> Result<Arc<dyn Embedder>> + Send + Sync> Embedder for Lazy<Load> {
    fn id(&self) -> EmbedderId {
        self.loaded.get().map_or_else(|| self.expected.clone(), Embedder::id)
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        // No lock is held while it loads, since a forked child would wait for that for ever.
        let model = self.loaded.get().cloned().map_or_else(&self.load, Ok)?;
        self.loaded.get_or_init(|| model).embed(texts)
    }
}
