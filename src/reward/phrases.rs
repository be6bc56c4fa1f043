//! Comparing phrases (the names, keys and values of objects), with each result remembered.

use std::collections::HashMap;
use std::sync::Arc;

use super::memo::Memo;
use super::overlay::Overlay;
use super::rule::NEARLY_ONE;
use super::words::Words;
use crate::error::Result;
use crate::format::dictionary::{ABSENT, TextId, VectorId};
use crate::kernel;

/// Past this many texts, their words are forgotten. The largest object has fewer.
const MOST_TEXTS: usize = 1 << 17;

#[derive(Default)]
pub(super) struct Memos {
    cosines: Memo,
    /// By the ids of two texts, the goal's first.
    pub values: Memo,
    pub keys: Memo,
    /// By the ids of two objects, the goal's first.
    pub objects: Memo,
    /// Whether the database has a name, or one with a key and a value, by the ids of their texts.
    pub occurrences: HashMap<[TextId; 3], bool>,
    words: HashMap<TextId, Arc<Words>>,
    /// How many pairs of vectors have been multiplied.
    pub comparisons: usize,
    /// How many pairs of objects the paper's rule has scored.
    pub scorings: usize,
}

pub(super) struct Phrases<'a> {
    pub overlay: &'a Overlay,
    pub memos: &'a mut Memos,
}

impl Phrases<'_> {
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
        self.memos.cosines.get(pair).map_or_else(|| self.compare(pair), Ok)
    }

    #[inline(never)]
    fn compare(&mut self, pair: [VectorId; 2]) -> Result<f32> {
        self.memos.comparisons += 1;
        let cosine = kernel::dot(&self.overlay.vector(pair[0])?, &self.overlay.vector(pair[1])?);
        if !cosine.is_finite() {
            return Err(self.overlay.catalog.top().dictionary.corrupt("a vector is not finite"));
        }
        let similarity = similarity_of(cosine);
        self.memos.cosines.insert(pair, similarity);
        Ok(similarity)
    }

    /// What `work_out` gives for `pair`, unless the memo has it.
    #[inline]
    pub fn remembered(
        &mut self,
        memo: fn(&mut Memos) -> &mut Memo,
        pair: [u32; 2],
        work_out: impl FnOnce(&mut Self) -> Result<f32>,
    ) -> Result<f32> {
        match memo(self.memos).get(pair) {
            Some(known) => Ok(known),
            None => work_out(self).inspect(|&score| memo(self.memos).insert(pair, score)),
        }
    }

    pub fn words(&mut self, id: TextId) -> Result<Arc<Words>> {
        let known = &mut self.memos.words;
        if let Some(words) = known.get(&id) {
            return Ok(words.clone());
        }
        if known.len() >= MOST_TEXTS {
            known.clear();
        }
        Ok(known.entry(id).insert_entry(Arc::new(Words::new(self.overlay.text(id)?))).get().clone())
    }
}

/// Rounds up to 1, so that a text with the same embedding, such as another spelling, ties with the text itself.
#[inline]
pub(super) fn similarity_of(cosine: f32) -> f32 {
    if cosine >= NEARLY_ONE { 1.0 } else { cosine.max(-1.0) }
}
