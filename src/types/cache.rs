//! Remembering the embeddings of texts that are asked about, but are not in the file.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use super::{EmbedError, Embedder, EmbedderId, embed_all};
use crate::error::Result;
use crate::mutex::hold;

/// What the map and the allocator add to an entry.
const ENTRY_BYTES: usize = 96;

pub(crate) struct CachedEmbedder {
    pub embedder: Arc<dyn Embedder>,
    pub id: EmbedderId,
    cache: Mutex<Cache>,
}

/// An approximate LRU cache: two generations, each with half the budget. When `young` fills it replaces
/// `old`, and a hit in `old` moves back to `young`.
#[derive(Default)]
struct Cache {
    young: HashMap<Box<str>, Arc<[f32]>>,
    old: HashMap<Box<str>, Arc<[f32]>>,
    young_bytes: usize,
    generation_bytes: usize,
}

impl CachedEmbedder {
    pub fn new(embedder: Arc<dyn Embedder>, bytes: usize) -> Arc<Self> {
        let cache = Mutex::new(Cache { generation_bytes: bytes / 2, ..Cache::default() });
        Arc::new(Self { id: embedder.id(), embedder, cache })
    }

    /// The unit vectors of distinct `texts`. The embedder runs outside the lock, on those not remembered.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Arc<[f32]>>> {
        let mut cache = self.lock();
        let known: Vec<_> = texts.iter().map(|text| cache.get(text)).collect();
        drop(cache);
        let unknown: Vec<&str> =
            texts.iter().zip(&known).filter(|(_, known)| known.is_none()).map(|(&text, _)| text).collect();
        let fresh = if unknown.is_empty() { Vec::new() } else { embed_all(&*self.embedder, &unknown)? };
        let mut cache = self.lock();
        let mut fresh =
            unknown.into_iter().zip(fresh).map(|(text, vector)| cache.put(text.into(), vector.into()));
        Ok(known.into_iter().filter_map(|known| known.or_else(|| fresh.next())).collect())
    }

    fn lock(&self) -> MutexGuard<'_, Cache> {
        hold(&self.cache)
    }
}

impl Embedder for CachedEmbedder {
    fn id(&self) -> EmbedderId {
        self.id.clone()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        Ok(CachedEmbedder::embed(self, texts)?.iter().map(|vector| vector.to_vec()).collect())
    }
}

impl Cache {
    fn get(&mut self, text: &str) -> Option<Arc<[f32]>> {
        self.young.get(text).cloned().or_else(|| {
            let (text, vector) = self.old.remove_entry(text)?;
            Some(self.put(text, vector))
        })
    }

    fn put(&mut self, text: Box<str>, vector: Arc<[f32]>) -> Arc<[f32]> {
        let bytes = ENTRY_BYTES + text.len() + size_of_val(&*vector);
        if bytes <= self.generation_bytes {
            if self.young_bytes + bytes > self.generation_bytes {
                (self.old, self.young_bytes) = (std::mem::take(&mut self.young), 0);
            }
            self.young_bytes += bytes;
            self.young.insert(text, vector.clone());
        }
        vector
    }
}
