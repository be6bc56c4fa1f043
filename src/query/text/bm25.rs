//! Scoring texts by a query's terms, with BM25+.
//!
//! Scores are whole numbers, so that their sums do not depend on the order in which a search adds them.

use super::parse::Parsed;
use crate::catalog::Catalog;
use crate::catalog::lists::{Postings, WordLists};
use crate::error::Result;
use crate::format::dictionary::TextId;
use crate::format::lists::Skip;
use crate::words::TermKey;

/// The score that a text with every term, infinitely often, would have. An `f32` holds any score exactly.
pub(super) const FULL: u32 = 1 << 24;
/// BM25's usual constants: how soon repeats stop counting, and how much a text's length counts.
const K1: f32 = 1.2;
const B: f32 = 0.75;
/// The share of a term's weight that a text gets for having it at all, however long the text is. Without this, a line
/// in a long log would count for nothing.
const PRESENT: f32 = 0.5;
/// The share for having it only inside longer words.
const INSIDE: f32 = 0.4;
/// A word is rare if at most one text in this many has it, within the next two bounds.
const TEXTS_PER_RARE: usize = 100;
const FEWEST_RARE: usize = 2;
const MOST_RARE: usize = 10;

/// How a term's count in a text, and the text's length, give a share of the term's weight.
#[derive(Clone, Copy)]
pub(super) struct Saturation {
    per_word: f32,
}

impl Saturation {
    #[inline]
    pub fn score(self, weight: f32, count: u8, length: u16) -> u32 {
        let repeats = f32::from(count);
        let saturated = repeats / (repeats + K1 * (1.0 - B) + self.per_word * f32::from(length));
        let floor = if count == 0 { INSIDE } else { PRESENT };
        (weight * (floor + (1.0 - PRESENT) * saturated)) as u32
    }

    /// A score that no text of the block exceeds.
    #[inline]
    pub fn ceiling(self, weight: f32, skip: Skip) -> u32 {
        let damping =
            K1 * (1.0 - B) / f32::from(skip.highest_count) + self.per_word * f32::from(skip.least_spacing);
        // The margin is for rounding.
        (weight * (PRESENT + (1.0 - PRESENT) / (1.0 + damping) + 1e-6)) as u32
    }
}

/// A query's terms in one range of texts.
pub(super) struct Part<'s> {
    pub source: &'s WordLists,
    /// Each term's list, if any of these texts has the term.
    pub lists: Vec<Option<Postings<'s>>>,
}

impl<'s> Part<'s> {
    /// The texts that have all of `keys`.
    fn having(source: &'s WordLists, keys: &[TermKey]) -> Result<Option<Postings<'s>>> {
        match keys.iter().map(|&key| source.table.get(key).transpose()).collect::<Option<Result<Vec<_>>>>() {
            Some(lists) => Postings::intersection(lists?, source.lengths()?),
            None => Ok(None),
        }
    }

    fn add_ids(&self, list: &Option<Postings>, ids: &mut Vec<TextId>) -> Result<()> {
        let texts = list.as_ref().map_or(Ok(Vec::new()), Postings::to_vec)?;
        ids.extend(texts.into_iter().map(|(text, _)| self.source.texts().start + text));
        Ok(())
    }
}

pub(super) struct Bm25<'s> {
    pub parts: Vec<Part<'s>>,
    /// Each term's, summing to [`FULL`].
    pub weights: Vec<f32>,
    pub saturation: Saturation,
    /// The texts that have a rare word of the query, ascending.
    pub rare: Vec<TextId>,
}

impl<'s> Bm25<'s> {
    pub fn new(catalog: &'s Catalog, query: &Parsed) -> Result<Self> {
        let look_up = |source| {
            let lists = query.terms.iter().map(|term| Part::having(source, &term.keys));
            Ok(Part { source, lists: lists.collect::<Result<_>>()? })
        };
        let parts: Vec<Part> =
            catalog.lists.words(&catalog.dictionary)?.into_iter().map(look_up).collect::<Result<_>>()?;
        let texts: usize = parts.iter().map(|part| part.source.texts().len()).sum();
        let words: f64 = parts.iter().map(|part| part.source.words() as f64).sum();

        let (mut weights, mut rare) = (Vec::<f64>::with_capacity(query.terms.len()), Vec::new());
        for (index, term) in query.terms.iter().enumerate() {
            let having: usize = parts.iter().flat_map(|part| &part.lists[index]).map(|list| list.count).sum();
            let idf = ((texts.max(having) as f64 + 1.0) / (having as f64 + 0.5)).ln();
            // The whole outweighs its members, so that a text which has it beats any that has only them.
            weights.push(idf + term.members.iter().map(|&member| weights[member]).sum::<f64>());
            if term.is_specific && having <= (texts / TEXTS_PER_RARE).clamp(FEWEST_RARE, MOST_RARE) {
                parts.iter().try_for_each(|part| part.add_ids(&part.lists[index], &mut rare))?;
            }
        }
        rare.sort_unstable();
        rare.dedup();
        let scale = f64::from(FULL) / weights.iter().sum::<f64>();
        let weights = weights.into_iter().map(|weight| (weight * scale) as f32).collect();
        let saturation = Saturation { per_word: K1 * B * (texts as f64 / words.max(1.0)) as f32 };
        Ok(Self { parts, weights, saturation, rare })
    }

    /// The texts that have all of `keys`, ascending.
    pub fn having(&self, keys: &[TermKey]) -> Result<Vec<TextId>> {
        let mut ids = Vec::new();
        self.parts.iter().try_for_each(|part| part.add_ids(&Part::having(part.source, keys)?, &mut ids))?;
        Ok(ids)
    }

    /// The scores of `texts`, which ascend.
    pub fn scores(&self, texts: &[TextId]) -> Result<Vec<u32>> {
        let mut scores = vec![0; texts.len()];
        for Part { source, lists } in &self.parts {
            let [start, end] =
                [source.texts().start, source.texts().end].map(|end| texts.partition_point(|&id| id < end));
            let lengths = source.lengths()?;
            for (list, &weight) in lists.iter().zip(&self.weights).filter(|_| start < end) {
                let Some(mut cursor) = list.as_ref().map(Postings::cursor).transpose()? else { continue };
                for (id, score) in texts[start..end].iter().zip(&mut scores[start..end]) {
                    let text = id - source.texts().start;
                    if let Some(count) = cursor.count_of(text)? {
                        *score += self.saturation.score(weight, count, lengths[text as usize]);
                    }
                }
            }
        }
        Ok(scores)
    }
}
