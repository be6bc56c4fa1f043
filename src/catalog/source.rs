//! What a query runs against, and the vectors of its texts.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use super::Catalog;
use crate::error::Result;
use crate::format::dictionary::VectorId;
use crate::limits;
use crate::types::{CachedEmbedder, embedder_required};

#[derive(Clone, Copy)]
pub struct Source<'s> {
    pub(crate) catalog: &'s Arc<Catalog>,
    pub(crate) embedder: Option<&'s Arc<CachedEmbedder>>,
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}

pub(crate) enum Embedding {
    /// By its id in the [union](super::union).
    Stored(VectorId),
    Fresh(Arc<[f32]>),
}

/// The embeddings of a query's texts, or of a batch's.
#[derive(Default)]
pub struct Embeddings<'a>(HashMap<&'a str, Embedding>);

impl Embeddings<'_> {
    pub(crate) fn get(&self, text: &str) -> Option<&Embedding> {
        self.0.get(text)
    }
}

impl Source<'_> {
    /// Looks up the texts that the file has embedded, and embeds the rest in one call.
    pub(crate) fn embed<'a>(self, texts: impl IntoIterator<Item = &'a str>) -> Result<Embeddings<'a>> {
        let (mut known, mut unknown) = (HashMap::new(), Vec::new());
        for text in texts.into_iter().filter(|text| !text.is_empty()) {
            limits::check("the query", text.len(), "bytes", limits::TEXT_BYTES)?;
            if let (Some(embedder), Some(file)) = (self.embedder, &self.catalog.embedder) {
                embedder.check_reading(file, text);
            }
            match self.catalog.union().embedding(text)? {
                Some(id) => drop(known.insert(text, Embedding::Stored(id))),
                None => unknown.push(text),
            }
        }
        if !unknown.is_empty() && (self.embedder.is_some() || self.catalog.has_origin()) {
            unknown.sort_unstable();
            unknown.dedup();
            let embedder = self.embedder.ok_or_else(|| embedder_required(self.catalog.embedder.as_ref()))?;
            known.extend(
                unknown.iter().copied().zip(embedder.embed(&unknown)?.into_iter().map(Embedding::Fresh)),
            );
        }
        Ok(Embeddings(known))
    }
}
