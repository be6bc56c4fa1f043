//! Vector ids for phrases (the names, keys and values of objects), stored or not, and the similarity of two.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use super::memo::Memo;
use super::rule::NEARLY_ONE;
use super::strict;
use crate::catalog::{Catalog, Embedding, Embeddings};
use crate::error::Result;
use crate::format::dictionary::{ABSENT, VECTORS, VectorId};
use crate::format::states::Content;
use crate::types::{State, embedder_required};
use crate::{kernel, limits};

/// An object as the dictionary stores it: its name, then each key and its value.
pub(super) type Phrased = [Content];

/// `C` borrows the catalog for a query, and owns it for a [`Scorer`](super::Scorer).
pub(super) struct Phrases<C> {
    pub catalog: C,
    /// The phrases that are not in the file, with their vectors. Their ids start after the file's last vector
    /// id.
    outside: Vec<(Box<str>, Arc<[f32]>)>,
    first_outside: VectorId,
    ids: HashMap<Box<str>, VectorId>,
    memo: Memo,
    strict_memo: Option<Memo>,
    /// How many pairs of vectors have been multiplied.
    pub comparisons: usize,
}

impl<C: Deref<Target = Catalog>> Phrases<C> {
    pub fn new(catalog: C) -> Self {
        let first_outside = catalog.dictionary.next_id(VECTORS);
        Self {
            catalog,
            outside: Vec::new(),
            first_outside,
            ids: HashMap::new(),
            memo: Memo::new(),
            strict_memo: None,
            comparisons: 0,
        }
    }

    /// How many texts have been given an id.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// The id of a text that has been given one.
    #[inline]
    fn id(&self, text: &str) -> Option<VectorId> {
        if text.is_empty() { Some(ABSENT) } else { self.ids.get(text).copied() }
    }

    pub fn knows(&self, text: &str) -> bool {
        self.id(text).is_some()
    }

    /// Converts the objects of a caller's `state` to vector ids. Each phrase must be known already, or in
    /// `embeddings`.
    pub fn number(&mut self, state: &State, embeddings: &Embeddings) -> Result<Vec<Box<Phrased>>> {
        let mut phrase = |(_, text)| {
            let vector = self.id(text).map_or_else(|| self.learn(text, embeddings), Ok)?;
            Ok(Content { text: ABSENT, vector })
        };
        state.objects.iter().map(|object| object.phrases().map(&mut phrase).collect()).collect()
    }

    fn learn(&mut self, text: &str, embeddings: &Embeddings) -> Result<VectorId> {
        let id = match embeddings.get(text).ok_or_else(|| embedder_required(None))? {
            Embedding::Stored(id) => *id,
            Embedding::Fresh(vector) => {
                let id = limits::narrow(self.first_outside as usize + self.outside.len(), "vectors")?;
                self.outside.push((text.into(), vector.clone()));
                id
            }
        };
        self.ids.insert(text.into(), id);
        Ok(id)
    }

    fn outside(&self, id: VectorId) -> Option<&(Box<str>, Arc<[f32]>)> {
        self.outside.get(id.checked_sub(self.first_outside)? as usize)
    }

    pub fn vector(&self, id: VectorId) -> Result<Cow<'_, [f32]>> {
        self.outside(id)
            .map_or_else(|| self.catalog.dictionary.vector(id), |(_, vector)| Ok(Cow::Borrowed(&**vector)))
    }

    fn text(&self, id: VectorId) -> Result<&str> {
        let dictionary = &self.catalog.dictionary;
        let stored = || Ok(dictionary.text(dictionary.source(id)?)?.unwrap_or_default());
        self.outside(id).map_or_else(stored, |(text, _)| Ok(text))
    }

    /// The cosine of two phrases, or 0 if either is empty.
    #[inline]
    pub fn similarity(&mut self, a: VectorId, b: VectorId) -> Result<f32> {
        if a == ABSENT || b == ABSENT {
            return Ok(0.0);
        }
        if a == b {
            return Ok(1.0);
        }
        let pair = [a.min(b), a.max(b)];
        self.memo.get(pair).map_or_else(|| self.compare(pair), Ok)
    }

    /// What two values score under the strict rule.
    pub fn strict_similarity(&mut self, a: VectorId, b: VectorId) -> Result<f32> {
        if a == ABSENT || b == ABSENT || a == b {
            return self.similarity(a, b);
        }
        let pair = [a.min(b), a.max(b)];
        if let Some(known) = self.strict_memo.as_ref().and_then(|memo| memo.get(pair)) {
            return Ok(known);
        }
        let likeness = strict::likeness(self.similarity(a, b)?, self.text(a)?, self.text(b)?);
        self.strict_memo.get_or_insert_with(Memo::new).insert(pair, likeness);
        Ok(likeness)
    }

    #[inline(never)]
    fn compare(&mut self, pair: [VectorId; 2]) -> Result<f32> {
        self.comparisons += 1;
        let cosine = kernel::dot(&self.vector(pair[0])?, &self.vector(pair[1])?);
        if !cosine.is_finite() {
            return Err(self.catalog.dictionary.corrupt("a vector is not finite"));
        }
        // Round up to 1, so that a text with the same embedding, such as another spelling, ties with the text
        // itself.
        let similarity = if cosine >= NEARLY_ONE { 1.0 } else { cosine.max(-1.0) };
        self.memo.insert(pair, similarity);
        Ok(similarity)
    }
}
