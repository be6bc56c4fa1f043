//! An embedder that says how far it has come.

use std::sync::Arc;

use crate::types::{EmbedError, Embedder, EmbedderId};

/// About a second's embedding with a transformer.
const TEXTS_BETWEEN_REPORTS: usize = 256;

pub(super) struct Reporting {
    pub model: Arc<dyn Embedder>,
    pub report: Arc<dyn Fn(usize) + Send + Sync>,
}

impl Embedder for Reporting {
    fn id(&self) -> EmbedderId {
        self.model.id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let mut vectors = Vec::with_capacity(texts.len());
        for chunk in texts.chunks(TEXTS_BETWEEN_REPORTS) {
            vectors.extend(self.model.embed(chunk)?);
            (self.report)(chunk.len());
        }
        Ok(vectors)
    }

    fn variant(&self, id: &EmbedderId) -> Option<Arc<dyn Embedder>> {
        Some(Arc::new(Self { model: self.model.variant(id)?, report: self.report.clone() }))
    }

    fn min_cosine(&self) -> Option<f64> {
        self.model.min_cosine()
    }
}
