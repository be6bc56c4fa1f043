//! Remembering the embeddings of texts that are asked about, but are not in the file.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{EmbedError, Embedder, EmbedderId, embed_all, may_be_misread};
use crate::error::Result;
use crate::mutex::hold;

/// What the map and the allocator add to an entry.
const ENTRY_BYTES: usize = 96;

const OUTDATED: &str = "this database's vectors were made by episodb 0.1.0, which misread long texts and scripts that its \
    model does not know, so answers about such a text may be wrong; copying it with its model named \
    (`episodb copy DB NEW --model NAME`) embeds them again";

type Warn = dyn Fn(&str) + Send + Sync;

/// How a handle treats its queries' texts.
#[derive(Clone, Default)]
pub(crate) struct Caching {
    pub bytes: usize,
    pub warn: Option<Arc<Warn>>,
}

pub(crate) struct CachedEmbedder {
    pub embedder: Arc<dyn Embedder>,
    pub id: EmbedderId,
    warn: Option<Arc<Warn>>,
    cache: Mutex<Cache>,
}

type Generation = HashMap<Box<str>, Arc<[f32]>>;

/// An approximate LRU cache: two generations, each with half the budget. When `young` fills it replaces
/// `old`, and a hit in `old` moves back to `young`.
#[derive(Default)]
struct Cache {
    young: Generation,
    old: Generation,
    /// Those that have been pushed out. Freeing one takes milliseconds, so that waits until the lock is released.
    evicted: Vec<Generation>,
    young_bytes: usize,
    generation_bytes: usize,
}

impl CachedEmbedder {
    pub fn new(embedder: Arc<dyn Embedder>, caching: &Caching) -> Arc<Self> {
        let cache = Mutex::new(Cache { generation_bytes: caching.bytes / 2, ..Cache::default() });
        Arc::new(Self { id: embedder.id(), embedder, warn: caching.warn.clone(), cache })
    }

    /// The unit vectors of distinct `texts`. The embedder runs outside the lock, on those not remembered.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Arc<[f32]>>> {
        let known: Vec<_> = self.with_cache(|cache| texts.iter().map(|text| cache.get(text)).collect());
        let unknown = unknown(texts, &known);
        let fresh = if unknown.is_empty() { Vec::new() } else { embed_all(&*self.embedder, &unknown)? };
        let fresh: Vec<(Box<str>, Arc<[f32]>)> =
            unknown.into_iter().map(Box::from).zip(fresh.into_iter().map(Arc::from)).collect();
        Ok(self.with_cache(|cache| {
            let mut fresh = fresh.into_iter().map(|(text, vector)| cache.put(text, vector));
            known.into_iter().filter_map(|known| known.or_else(|| fresh.next())).collect()
        }))
    }

    /// The embedder for a transaction.
    pub fn for_storing(self: Arc<Self>) -> Arc<dyn Embedder> {
        Arc::new(Storing(self))
    }

    /// Warns if a query has a `text` that the vectors in a file of the model `file` may answer wrongly.
    pub fn check_reading(&self, file: &EmbedderId, text: &str) {
        if let Some(warn) = self.warn.as_ref().filter(|_| file.is_outdated() && may_be_misread(text)) {
            warn(OUTDATED);
        }
    }

    fn with_cache<T>(&self, work: impl FnOnce(&mut Cache) -> T) -> T {
        let mut cache = hold(&self.cache);
        let (result, _evicted) = (work(&mut cache), std::mem::take(&mut cache.evicted));
        drop(cache);
        result
    }
}

fn unknown<'t, V>(texts: &[&'t str], known: &[Option<V>]) -> Vec<&'t str> {
    texts.iter().zip(known).filter(|(_, known)| known.is_none()).map(|(&text, _)| text).collect()
}

/// The vectors of `texts`: those that are `known`, and the embedder's for the others.
pub(crate) fn embed_unknown(
    embedder: &dyn Embedder,
    texts: &[&str],
    known: Vec<Option<Vec<f32>>>,
) -> Result<Vec<Vec<f32>>, EmbedError> {
    let unknown = unknown(texts, &known);
    let mut fresh = if unknown.is_empty() { Vec::new() } else { embedder.embed(&unknown)? }.into_iter();
    let mut vectors = Vec::from_iter(known.into_iter().filter_map(|known| known.or_else(|| fresh.next())));
    // Any surplus is passed on, for the caller to refuse.
    vectors.extend(fresh);
    Ok(vectors)
}

impl Embedder for CachedEmbedder {
    fn id(&self) -> EmbedderId {
        self.id.clone()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        Ok(CachedEmbedder::embed(self, texts)?.iter().map(|vector| vector.to_vec()).collect())
    }
}

/// An agent stores what it has just asked about, so this takes from the cache. It adds nothing there, since the
/// file will have those vectors, and an import would push out everything else.
struct Storing(Arc<CachedEmbedder>);

impl Embedder for Storing {
    fn id(&self) -> EmbedderId {
        self.0.embedder.id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let known = texts.iter().map(|text| self.0.with_cache(|cache| cache.peek(text)));
        embed_unknown(
            &*self.0.embedder,
            texts,
            known.map(|known| known.as_deref().map(<[f32]>::to_vec)).collect(),
        )
    }

    fn variant(&self, id: &EmbedderId) -> Option<Arc<dyn Embedder>> {
        self.0.embedder.variant(id)
    }

    fn min_cosine(&self) -> Option<f64> {
        self.0.embedder.min_cosine()
    }
}

impl Cache {
    fn peek(&self, text: &str) -> Option<Arc<[f32]>> {
        self.young.get(text).or_else(|| self.old.get(text)).cloned()
    }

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
                self.evicted.push(std::mem::replace(&mut self.old, std::mem::take(&mut self.young)));
                self.young_bytes = 0;
            }
            self.young_bytes += bytes;
            self.young.insert(text, vector.clone());
        }
        vector
    }
}
