//! Scoring texts by a query's terms, with BM25+.
//!
//! Scores are whole numbers, so that their sums do not depend on the order in which a search adds them.

use std::iter::from_fn;
use std::ops::Range;

use super::parse::{Parsed, Specificity, Term};
use crate::catalog::lists::{Cursor, Postings, WordLists};
use crate::catalog::{Catalog, TextRange};
use crate::error::Result;
use crate::format::dictionary::{EMPTY_TEXT, TextId};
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
/// The share for having it only inside longer words or names.
const INSIDE: f32 = 0.4;
/// A keyword is rare if at most one text in this many has it, within the next two bounds.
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

    /// Adds a term's score to each score and text of `found`, whose texts ascend. `keeps` is then given the sum, and
    /// whether the text has the term.
    #[inline]
    pub fn add(
        self,
        cursor: &mut Cursor,
        weight: f32,
        lengths: &[u16],
        found: &mut Vec<(u32, u32)>,
        keeps: impl Fn(u32, bool) -> bool,
    ) -> Result<()> {
        let mut kept = 0;
        for index in 0..found.len() {
            let (score, text) = found[index];
            let count = cursor.count_of(text)?;
            let score = score + count.map_or(0, |count| self.score(weight, count, lengths[text as usize]));
            found[kept] = (score, text);
            kept += usize::from(keeps(score, count.is_some()));
        }
        found.truncate(kept);
        Ok(())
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
    pub range: TextRange<'s>,
    /// Each term's list, if any of these texts has the term.
    pub lists: Vec<Option<Postings<'s>>>,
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
        let look_up = |range: TextRange<'s>| {
            let source = range.lists;
            let having = |term: &Term| {
                let lists = lists_of(source, &term.keys)?.into_iter().flatten().map(|(_, list)| list);
                match Postings::intersection(lists.collect(), source.lengths()?)? {
                    Some(list) if term.is_whole => list.counted(source.lengths()?),
                    list => Ok(list),
                }
            };
            Ok(Part { range, lists: query.terms.iter().map(having).collect::<Result<_>>()? })
        };
        let vocabulary = catalog.union().vocabulary()?;
        let (texts, words) = (vocabulary.texts, vocabulary.words as f64);
        let parts: Vec<Part> = vocabulary.ranges.into_iter().map(look_up).collect::<Result<_>>()?;

        let (mut weights, mut rare) = (Vec::<f64>::with_capacity(query.terms.len()), Vec::new());
        for (index, term) in query.terms.iter().enumerate() {
            let counts = parts.iter().filter_map(|part| Some(part.range.count(part.lists[index].as_ref()?)));
            let having = counts.sum::<Result<usize>>()?;
            let idf = ((texts.max(having) as f64 + 1.0) / (having as f64 + 0.5)).ln();
            // The whole outweighs its members, so that a text which has it beats any that has only them.
            let weight = idf + term.members.iter().map(|&member| weights[member]).sum::<f64>();
            // The end of a path is in no text as a whole name, and is no worse a query for that.
            weights.push(if term.is_whole && having == 0 { 0.0 } else { weight });
            let most_rare = match term.specificity {
                Specificity::None => 0,
                Specificity::Prose => FEWEST_RARE,
                Specificity::Keyword => (texts / TEXTS_PER_RARE).clamp(FEWEST_RARE, MOST_RARE),
            };
            if having <= most_rare {
                for part in &parts {
                    let texts = part.lists[index].as_ref().map_or(Ok(Vec::new()), Postings::to_vec)?;
                    rare.extend(texts.into_iter().map(|(text, _)| part.range.texts.start + text));
                }
            }
        }
        rare.sort_unstable();
        rare.dedup();
        let scale = f64::from(FULL) / weights.iter().sum::<f64>();
        let weights = weights.into_iter().map(|weight| (weight * scale) as f32).collect();
        let saturation = Saturation { per_word: K1 * B * (texts as f64 / words.max(1.0)) as f32 };
        Ok(Self { parts, weights, saturation, rare })
    }

    /// The scores of the texts that have every word of the query's phrases, in the order of those texts.
    pub fn of_phrases(&self, query: &Parsed) -> Result<Vec<(u32, TextId)>> {
        let (mut all, mut words) = (Vec::new(), query.phrases.concat());
        words.sort_unstable();
        words.dedup();
        for part in &self.parts {
            let Some(mut lists) = lists_of(part.range.lists, &words)? else { continue };
            lists.sort_by_key(|(_, list)| list.count);
            let mut found = Vec::from_iter(lists[0].1.to_vec()?.into_iter().map(|(text, _)| (0, text)));
            // A list that is also a term's is read once, both to filter and to score.
            let mut weights = self.weights.clone();
            for (key, list) in &lists {
                let term = query.terms.iter().position(|term| term.keys == [*key]);
                let weight = term.map_or(0.0, |term| std::mem::take(&mut weights[term]));
                self.add(part, list, weight, true, &mut found)?;
            }
            self.add_all(part, &weights, found, &mut all)?;
        }
        Ok(all)
    }

    /// The scores of `texts`, which ascend.
    pub fn of_texts(&self, texts: impl Iterator<Item = TextId>) -> Result<Vec<(u32, TextId)>> {
        let mut texts = texts.peekable();
        let mut all = Vec::from_iter(from_fn(|| texts.next_if(|&id| id <= EMPTY_TEXT)).map(|id| (0, id)));
        for part in &self.parts {
            let Range { start, end } = part.range.texts;
            let found = from_fn(|| texts.next_if(|&id| id < end)).map(|id| (0, id.saturating_sub(start)));
            self.add_all(part, &self.weights, found.collect(), &mut all)?;
        }
        Ok(all)
    }

    fn add_all(
        &self,
        part: &Part,
        weights: &[f32],
        mut found: Vec<(u32, u32)>,
        all: &mut Vec<(u32, TextId)>,
    ) -> Result<()> {
        for (list, &weight) in part.lists.iter().zip(weights) {
            if let Some(list) = list.as_ref().filter(|_| weight > 0.0 && !found.is_empty()) {
                self.add(part, list, weight, false, &mut found)?;
            }
        }
        all.extend(found.into_iter().map(|(score, text)| (score, part.range.texts.start + text)));
        Ok(())
    }

    /// Adds a term's score to that of each text of `found`. If it `is_required`, those without it are dropped.
    fn add(
        &self,
        part: &Part,
        list: &Postings,
        weight: f32,
        is_required: bool,
        found: &mut Vec<(u32, u32)>,
    ) -> Result<()> {
        let keeps = |_, has_term| has_term || !is_required;
        self.saturation.add(&mut list.cursor()?, weight, part.range.lists.lengths()?, found, keeps)
    }
}

/// The list of each of `keys`, or none if one of them is in no text.
fn lists_of<'s>(source: &'s WordLists, keys: &[TermKey]) -> Result<Option<Vec<(TermKey, Postings<'s>)>>> {
    keys.iter().map(|&key| Ok(source.table.get(key)?.map(|list| (key, list)))).collect()
}
