//! Taking embeddings from bases, and from transactions that were not committed, so that nothing is embedded twice.

use std::sync::Arc;

use crate::catalog::Catalog;
use crate::types::{EmbedError, Embedder, EmbedderId, embed_unknown};

pub(super) struct Recalling<'a> {
    pub embedder: &'a dyn Embedder,
    pub known: &'a [Arc<Catalog>],
}

impl Embedder for Recalling<'_> {
    fn id(&self) -> EmbedderId {
        self.embedder.id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let is_as_good =
            |theirs: &EmbedderId| self.id().is_same_model(theirs) && !self.id().supersedes(theirs);
        let alike = self.known.iter().filter(|file| file.embedder.as_ref().is_some_and(is_as_good));
        // Rounded vectors would pass for exact ones.
        let exact = Vec::from_iter(alike.map(|file| &file.dictionary).filter(|known| !known.is_reduced));
        let recall = |text: &&str| {
            exact
                .iter()
                .find_map(|known| Some(known.valid_vector(known.embedding(text).ok()??).ok()?.into_owned()))
        };
        embed_unknown(self.embedder, texts, texts.iter().map(recall).collect())
    }
}
