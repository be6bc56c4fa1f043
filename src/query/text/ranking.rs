//! From the best texts and the nearest vectors to the best steps.
//!
//! The steps with the nearest vectors are scored first. Texts then follow from the highest BM25 down, until none that
//! is left could win even with the highest cosine that is left.

use std::collections::BinaryHeap;

use super::bm25::{Bm25, FULL};
use super::max_score::Best;
use super::parse::Parsed;
use super::steps::BestSteps;
use crate::catalog::codes::HIGHEST;
use crate::catalog::lists::Postings;
use crate::catalog::{Catalog, Record};
use crate::error::Result;
use crate::format::dictionary::{TEXTS, TextId};
use crate::format::lists::TextField;
use crate::format::segment::FacetKind;
use crate::query::filter::Predicate;
use crate::query::nearest::{Admitted, Nearest};
use crate::query::plan::Plan;
use crate::query::rank::selection::Prefilter;
use crate::query::rank::top::Rank;

/// The cosine's share of a fused score.
const COSINE_SHARE: f32 = 0.3;
/// The texts first asked for, for each hit. Some give no new step.
const TEXTS_PER_HIT: usize = 2;
/// How many times as many are asked for if those were too few.
const GROWTH: usize = 8;
/// Unless it is exact, a fused search that has enough hits stops once it has read the cosines of this many texts.
const MOST_FUSED: usize = 1000;

fn facet_of(field: TextField) -> Option<FacetKind> {
    match field {
        TextField::Task => Some(FacetKind::Tasks),
        TextField::Observation => Some(FacetKind::Observations),
        TextField::Action => Some(FacetKind::Actions),
        TextField::Thought => None,
    }
}

/// A step that was found by its vector.
struct Near<'s> {
    text: TextId,
    field: TextField,
    row: Admitted<'s>,
    cosine: f32,
}

/// What the vectors add to a search.
pub(super) struct Vectors<'s, 'q> {
    query: &'q [f32],
    /// In the order of their texts.
    near: Vec<Near<'s>>,
    /// No other step has a higher cosine.
    ceiling: f32,
}

impl<'s, 'q> Vectors<'s, 'q> {
    /// For a search whose hits must have its words, so that vectors only change their order.
    pub fn reordering(query: &'q [f32]) -> Self {
        Self { query, near: Vec::new(), ceiling: HIGHEST }
    }

    pub fn search(nearest: &Nearest<'s, 'q>, fields: &[TextField], plan: &mut Plan) -> Result<Self> {
        let (catalog, mut near, mut ceiling) = (nearest.catalog, Vec::new(), 0f32);
        for (&field, facet) in fields.iter().filter_map(|field| Some((field, facet_of(*field)?))) {
            let admit = |head| {
                let position = task_position(catalog, nearest.predicate, head)?;
                Ok(position.map(|position| Admitted { head, position, recency: 0.0 }))
            };
            let hits = match facet {
                FacetKind::Tasks => nearest.episodes(plan, admit)?,
                _ => nearest.steps(facet, plan)?,
            };
            ceiling = ceiling.max(hits.get(nearest.limit - 1).map_or(0.0, |last| last.found.cosine));
            for found in hits.into_iter().map(|hit| hit.found).filter(|found| found.cosine > 0.0) {
                let text = text_at(catalog, found.row.head, found.row.position, field)?;
                let text = catalog.union().id(found.row.head.ordinal, TEXTS, text);
                near.push(Near { text, field, row: found.row, cosine: found.cosine });
            }
        }
        near.sort_by_key(|near| near.text);
        Ok(Self { query: nearest.query, near, ceiling })
    }
}

/// Where a hit on an episode's task stands: at its first step that passes, or at 0 if it has no steps.
fn task_position(catalog: &Catalog, predicate: &Predicate, head: Record) -> Result<Option<usize>> {
    if head.positions().end == 0 || predicate.passes_every_step() {
        return Ok(predicate.passes_some_step(catalog, head)?.then_some(0));
    }
    let first = catalog.first_step_where(head, |record, row| predicate.passes_step(record, row))?;
    Ok(first.map(|(record, row)| record.position_of(row)))
}

fn text_at(catalog: &Catalog, head: Record, position: usize, field: TextField) -> Result<TextId> {
    if field == TextField::Task {
        return Ok(head.row.task);
    }
    let extent = catalog.extents(head, position)?[0];
    let step = extent.segment.steps.get(extent.row_of(position))?;
    Ok(if field == TextField::Action { step.action } else { step.observation })
}

pub(super) struct Ranking<'s, 'q> {
    pub catalog: &'s Catalog,
    pub query: &'q Parsed,
    pub bm25: &'q Bm25<'s>,
    pub vectors: Option<&'q Vectors<'s, 'q>>,
    pub fields: &'q [TextField],
    pub predicate: &'q Predicate<'q>,
    pub prefilter: &'q Prefilter<'q>,
    pub is_exact: bool,
    pub best: BestSteps<'s>,
}

/// A text's part of a score.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Words {
    has_rare: bool,
    bm25: u32,
}

impl<'s> Ranking<'s, '_> {
    pub fn run(mut self, limit: usize, plan: &mut Plan) -> Result<BestSteps<'s>> {
        let near = self.vectors.map_or(&[][..], |vectors| &vectors.near);
        for (near, found) in near.iter().zip(self.bm25.of_texts(near.iter().map(|near| near.text))?) {
            let rank =
                Rank::new(self.score(self.words(found).0, near.cosine), near.row.head.id, near.row.position);
            self.best.offer(rank, near.row.head, near.field);
        }

        let has_phrases = !self.query.phrases.is_empty();
        let first = match has_phrases {
            true => self.bm25.of_phrases(self.query)?,
            false => self.bm25.of_texts(self.bm25.rare.iter().copied())?,
        };
        let mut first = BinaryHeap::from_iter(first.into_iter().map(|found| self.words(found)));
        self.offer_texts(std::iter::from_fn(|| first.pop()))?;
        if has_phrases {
            return Ok(self.best);
        }

        // Every text with a BM25 of `done` or more has been offered.
        let (mut wanted, mut done) = (limit * TEXTS_PER_HIT, FULL + 1);
        while done > 1 && self.could_win(Words { has_rare: false, bm25: done - 1 }) {
            let (Best { texts, threshold, .. }, rare) = (Best::find(self.bm25, wanted)?, &self.bm25.rare);
            let new =
                texts.into_iter().filter(|&(bm25, text)| bm25 < done && rare.binary_search(&text).is_err());
            self.offer_texts(new.map(|(bm25, text)| (Words { has_rare: false, bm25 }, text)))?;
            let has_enough = self.vectors.is_some() && wanted >= MOST_FUSED && self.best.floor() >= 0.0;
            if has_enough && !self.is_exact {
                plan.used_index |= threshold > 1;
                break;
            }
            (wanted, done) = (wanted * GROWTH, threshold);
        }
        Ok(self.best)
    }

    fn words(&self, (bm25, text): (u32, TextId)) -> (Words, TextId) {
        (Words { has_rare: self.bm25.rare.binary_search(&text).is_ok(), bm25 }, text)
    }

    fn score(&self, Words { has_rare, bm25 }: Words, cosine: f32) -> f32 {
        let share = if self.vectors.is_some() { COSINE_SHARE } else { 0.0 };
        (1.0 - share) * (bm25 as f32 / FULL as f32) + share * cosine.max(0.0) + f32::from(has_rare)
    }

    fn ceiling(&self, words: Words) -> f32 {
        self.score(words, self.vectors.map_or(0.0, |vectors| vectors.ceiling))
    }

    fn could_win(&self, words: Words) -> bool {
        self.ceiling(words) >= self.best.floor() && !self.prefilter.has_given_up()
    }

    /// Offers the steps that have `texts`, which come best first.
    fn offer_texts(&mut self, texts: impl Iterator<Item = (Words, TextId)>) -> Result<()> {
        let (catalog, mut lists) = (self.catalog, Vec::new());
        for (words, text) in texts {
            if !self.could_win(words) {
                break;
            }
            let (layer, dictionary, text) = catalog.union().locate(TEXTS, text);
            let (file, ordinals) = catalog.files().nth(layer).unwrap_or((catalog, 0..0));
            for (ordinal, segment) in ordinals.zip(&file.segments) {
                let keys = TextField::Task.key(text)..=TextField::Thought.key(text);
                let add = |key, rows| lists.push((ordinal, TextField::of_key(key), rows));
                file.lists.rows(segment)?.for_each_in(keys, add)?;
            }
            // Reading a text for its phrases is slow, so it waits until one of its steps could be kept.
            let mut has_phrases = self.query.phrases.is_empty().then_some(true);
            for (ordinal, field, rows) in lists.drain(..).filter(|(_, field, _)| self.fields.contains(field))
            {
                self.offer_rows(ordinal, field, &rows, words, || {
                    let read =
                        || Ok(self.query.find_phrases(dictionary.text(text)?.unwrap_or_default()).is_some());
                    has_phrases.map_or_else(read, Ok).inspect(|&found| has_phrases = Some(found))
                })?;
            }
        }
        Ok(())
    }

    fn offer_rows(
        &mut self,
        ordinal: usize,
        field: TextField,
        rows: &Postings,
        words: Words,
        mut has_phrases: impl FnMut() -> Result<bool>,
    ) -> Result<()> {
        let kind = if field == TextField::Task { FacetKind::Tasks } else { FacetKind::Observations };
        let passing = self.prefilter.passing(ordinal, kind);
        let facet =
            facet_of(field).and_then(|facet| self.catalog.segments[ordinal].facet(facet)).zip(self.vectors);
        // The last vector's key and its cosine. Rows with one text have one vector, unless it was supplied.
        let (mut cursor, mut next, mut last, mut beaten_key) = (rows.cursor()?, 0, (0, 0.0), None);
        while let Some((row, _)) = cursor.seek(next)? {
            next = row + 1;
            let row = row as usize;
            let key = facet.map_or(Ok(0), |(facet, _)| facet.keys.get(row).copied())?;
            if beaten_key == Some(key) || passing.is_some_and(|passing| !passing.rows.has(row)) {
                continue;
            }
            let Some((head, position)) = self.admit(ordinal, field, row)? else {
                if self.prefilter.turn_down() { break } else { continue }
            };
            // Rows are listed in the order that breaks ties, so none after a beaten one can do better with its score.
            if !self.best.has_room_for(&Rank::new(self.ceiling(words), head.id, position)) {
                break;
            }
            if let Some((facet, vectors)) = facet.filter(|_| key != last.0) {
                last = (key, facet.cosine(key as usize, vectors.query, self.catalog.dictionary_of(ordinal))?);
            }
            let rank = Rank::new(self.score(words, last.1), head.id, position);
            if !self.best.has_room_for(&rank) {
                beaten_key = Some(key);
            } else if has_phrases()? {
                self.best.offer(rank, head, field);
            } else {
                break;
            }
        }
        Ok(())
    }

    /// The head of the row's episode and the step's position, if it is live and passes the filter.
    fn admit(&self, ordinal: usize, field: TextField, row: usize) -> Result<Option<(Record<'s>, usize)>> {
        let Self { catalog, predicate, .. } = *self;
        if field != TextField::Task {
            return Ok(predicate
                .admit_step(catalog, ordinal, row)?
                .map(|(record, head)| (head, record.position_of(row))));
        }
        let Some(head) = predicate.admit_head(catalog, ordinal, row)? else { return Ok(None) };
        Ok(task_position(catalog, predicate, head)?.map(|position| (head, position)))
    }
}
