//! Rewriting a database in a new file, under another model.

use std::sync::Arc;

use crate::catalog::Catalog;
use crate::error::Result;
use crate::storage::Writer;
use crate::types::Embedder;
use crate::write::{Changes, Copier, Indexing};

/// What a [copy under another model](crate::OpenOptions::copy) has done.
///
/// Supplied vectors cannot be compared with another model's, so they are kept only if the model is the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Reembedding {
    /// The episodes that were copied.
    pub episodes: u64,
    /// The tasks, observations and actions whose supplied vector gave way to the embedding of their text.
    pub replaced_vectors: u64,
    /// Those that had a supplied vector and no text, and so now have no vector.
    pub dropped_vectors: u64,
}

impl Reembedding {
    /// What to tell the user about the supplied vectors that were not kept.
    pub fn notes(&self) -> Vec<String> {
        let fates = [
            (self.replaced_vectors, "replaced by the embeddings of their texts"),
            (self.dropped_vectors, "left out, with no text to embed in their place"),
        ];
        let met = fates.into_iter().filter(|&(vectors, _)| vectors > 0);
        met.map(|(vectors, fate)| format!("supplied vectors {fate}: {vectors}")).collect()
    }
}

pub(crate) fn reembed(
    source: &Catalog,
    embedder: Arc<dyn Embedder>,
    writer: Writer,
    mut on_episode: impl FnMut(&Reembedding),
) -> Result<Reembedding> {
    let mut changes = Changes::new(writer, Catalog::default(), Some(embedder))?;
    let mut done = Reembedding::default();
    Copier::reembed(source, &mut changes, |supplied| {
        done = Reembedding {
            episodes: done.episodes + 1,
            replaced_vectors: supplied.replaced,
            dropped_vectors: supplied.dropped,
        };
        on_episode(&done);
    })?;
    changes.commit_indexed(Indexing::WhenDue.for_copy_of(source)).map(|_| done)
}
