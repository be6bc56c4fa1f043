//! Listing a range of distinct texts by their terms.

use std::ops::Range;
use std::sync::Arc;

use super::array::Array;
use super::table::Table;
use crate::catalog::{Dictionary, DictionaryRun};
use crate::error::Result;
use crate::format::dictionary::{TEXTS, TextId};
use crate::format::lists::{COVERAGE, Coverage, LENGTHS};
use crate::format::section::Tag;
use crate::storage::Section;
use crate::words::{KeyMap, Occurrence, TermKey, for_each_term};

/// One section lists about this many bytes of text at most, which bounds the memory that building it takes.
const MOST_BYTES: usize = 32 << 20;

pub(crate) struct WordLists {
    /// Its numbers count from the first text.
    pub table: Table,
    lengths: Array<u16>,
    coverage: Array<Coverage>,
}

impl WordLists {
    pub fn open(section: &Arc<Section>) -> Result<Self> {
        let lengths = section.column(LENGTHS)?;
        let coverage = Array::Stored(section.column(COVERAGE)?.expect_len(1)?);
        Ok(Self { table: Table::open(section, lengths.len())?, lengths: Array::Stored(lengths), coverage })
    }

    /// The texts of `run`, in ranges that each get a section.
    pub fn ranges(run: &DictionaryRun) -> Result<Vec<Range<TextId>>> {
        let (texts, mut ranges, mut bytes) = (run.table(TEXTS), Vec::<Range<TextId>>::new(), MOST_BYTES);
        for (id, entry) in texts.ids.clone().zip(texts.entries.all()?) {
            match ranges.last_mut() {
                Some(range) if bytes < MOST_BYTES => range.end = id + 1,
                _ => {
                    ranges.push(id..id + 1);
                    bytes = 0;
                }
            }
            bytes += entry.length as usize;
        }
        Ok(ranges)
    }

    pub fn build(dictionary: &Dictionary, texts: Range<TextId>) -> Result<Self> {
        let (mut inverter, mut lengths) = (Inverter::default(), Vec::with_capacity(texts.len()));
        for id in texts.clone() {
            let words = inverter.add(dictionary.text(id)?.unwrap_or_default());
            lengths.push(words.try_into().unwrap_or(u16::MAX));
        }
        let words = lengths.iter().copied().map(u64::from).sum();
        let coverage = Array::Built(vec![Coverage { first_text: texts.start.into(), words }]);
        Ok(Self { table: inverter.finish(&lengths), lengths: Array::Built(lengths), coverage })
    }

    /// It is read only now, so that a file with a damaged list still opens.
    pub fn texts(&self) -> Result<Range<TextId>> {
        let first = self.coverage.all()?[0].first_text;
        let end = TextId::try_from(first.saturating_add(self.lengths.len() as u64));
        Ok(first as TextId..end.map_err(|_| self.coverage.malformed())?)
    }

    pub fn lengths(&self) -> Result<&[u16]> {
        self.lengths.all()
    }

    /// The sum of the lengths.
    pub fn words(&self) -> Result<u64> {
        Ok(self.coverage.all()?[0].words)
    }

    pub fn columns(&self) -> Result<Vec<(Tag, &[u8])>> {
        let own = [(LENGTHS, self.lengths.bytes()?), (COVERAGE, self.coverage.bytes()?)];
        Ok([&self.table.columns()?[..], &own].concat())
    }
}

/// Gathers each text's terms, and then sorts them by term.
#[derive(Default)]
struct Inverter {
    terms: KeyMap<TermKey, Term>,
    /// For each text in turn, the number and the count of each of its terms.
    postings: Vec<(u32, u8)>,
    /// Where each text's postings end.
    ends: Vec<usize>,
}

struct Term {
    number: u32,
    last_posting: u32,
}

impl Inverter {
    /// Returns the number of words.
    fn add(&mut self, text: &str) -> usize {
        let (first, Self { terms, postings, .. }) = (self.postings.len(), &mut *self);
        let words = for_each_term(text, |key, occurrence, _| {
            let new = Term { number: terms.len() as u32, last_posting: u32::MAX };
            let (term, count) = (terms.entry(key).or_insert(new), u8::from(occurrence == Occurrence::Whole));
            match postings[first..].get_mut((term.last_posting as usize).wrapping_sub(first)) {
                Some((_, earlier)) => *earlier = earlier.saturating_add(count),
                None => {
                    term.last_posting = postings.len() as u32;
                    postings.push((term.number, count));
                }
            }
        });
        self.ends.push(self.postings.len());
        words
    }

    fn finish(self, lengths: &[u16]) -> Table {
        let mut keys = Vec::from_iter(self.terms.into_iter().map(|(key, term)| (key, term.number as usize)));
        keys.sort_unstable_by_key(|&(key, _)| key);
        // A counting sort. `places` first has each term's count, and then where its next posting goes.
        let mut places = vec![0u32; keys.len()];
        self.postings.iter().for_each(|&(term, _)| places[term as usize] += 1);
        keys.iter().fold(0, |start, &(_, term)| start + std::mem::replace(&mut places[term], start));
        let (mut sorted, mut start) = (vec![(0, 0); self.postings.len()], 0);
        for (text, &end) in (0..).zip(&self.ends) {
            for &(term, count) in &self.postings[std::mem::replace(&mut start, end)..end] {
                sorted[places[term as usize] as usize] = (text, count);
                places[term as usize] += 1;
            }
        }
        let mut start = 0;
        let list = |&(key, term): &(TermKey, usize)| {
            let end = places[term] as usize;
            (key, &sorted[std::mem::replace(&mut start, end)..end])
        };
        Table::build(keys.iter().map(list), lengths, lengths.len())
    }
}
