//! Taking embeddings from transactions that were not committed, so that trying again embeds nothing twice.

use std::sync::Arc;

use crate::catalog::Catalog;
use crate::types::{EmbedError, Embedder, EmbedderId, embed_unknown};

pub(super) struct Recalling<'a> {
    pub embedder: &'a dyn Embedder,
    /// The database as each of them would have left it.
    pub attempts: &'a [Arc<Catalog>],
}

impl Embedder for Recalling<'_> {
    fn id(&self) -> EmbedderId {
        self.embedder.id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let alike =
            Vec::from_iter(self.attempts.iter().filter(|attempt| attempt.embedder == Some(self.id())));
        let recall = |text: &&str| {
            let mut dictionaries = alike.iter().map(|attempt| &attempt.dictionary);
            dictionaries.find_map(|known| Some(known.vector(known.embedding(text).ok()??).ok()?.into_owned()))
        };
        embed_unknown(self.embedder, texts, texts.iter().map(recall).collect())
    }
}
