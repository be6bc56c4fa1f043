//! The sections of lists, and what stands in for those that a file lacks.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::rows::list_rows;
use super::table::Table;
use super::terms::WordLists;
use super::values::ValueLists;
use crate::catalog::{Dictionary, DictionaryRun, Segment};
use crate::error::Result;
use crate::format::dictionary::TEXTS;
use crate::format::lists::{ROW_LISTS, VALUE_LISTS, WORD_LISTS};
use crate::storage::Section;

/// The lists that a search has made for a run or a segment. They last as long as it does.
pub(crate) struct Scanned<T> {
    lists: OnceLock<T>,
}

impl<T> Default for Scanned<T> {
    fn default() -> Self {
        Self { lists: OnceLock::new() }
    }
}

impl<T> Scanned<T> {
    fn get_or(&self, scan: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.lists.get().map_or_else(|| scan().map(|lists| self.lists.get_or_init(|| lists)), Ok)
    }
}

/// Each belongs to the run or the segment that has its span.
#[derive(Clone, Default)]
pub(crate) struct StoredLists {
    words: Vec<(Arc<Section>, Arc<WordLists>)>,
    rows: Vec<(Arc<Section>, Arc<Table>)>,
    values: Vec<(Arc<Section>, Arc<ValueLists>)>,
}

fn of<'l, T>(
    lists: &'l [(Arc<Section>, Arc<T>)],
    owner: &Section,
) -> impl Iterator<Item = &'l T> + use<'l, T> {
    let span = owner.header().span;
    lists.iter().filter(move |(section, _)| section.header().span == span).map(|(_, lists)| &**lists)
}

impl StoredLists {
    /// Opens `section`, if it is one of lists.
    pub fn add(&mut self, section: &Arc<Section>, segments: &[Arc<Segment>]) -> Result<()> {
        let segment = || {
            let segment = segments.iter().find(|segment| segment.section.has_span_of(section));
            segment.ok_or_else(|| section.corrupt("it lists no segment"))
        };
        if section.header().kind == WORD_LISTS.tag {
            self.words.push((section.clone(), Arc::new(WordLists::open(section)?)));
        } else if section.header().kind == ROW_LISTS.tag {
            self.rows.push((section.clone(), Arc::new(Table::open(section, segment()?.most_rows())?)));
        } else if section.header().kind == VALUE_LISTS.tag {
            segment()?;
            self.values.push((section.clone(), Arc::new(ValueLists::open(section)?)));
        }
        Ok(())
    }

    pub fn sections(&self) -> impl Iterator<Item = &Arc<Section>> {
        let words = self.words.iter().map(|(section, _)| section);
        let rows = self.rows.iter().map(|(section, _)| section);
        words.chain(rows).chain(self.values.iter().map(|(section, _)| section))
    }

    /// The word lists that the file has for `run`, which cover all of its texts or none.
    pub fn stored_words(&self, run: &DictionaryRun) -> Result<Vec<&WordLists>> {
        let (stored, ids) = (Vec::from_iter(of(&self.words, &run.section)), &run.table(TEXTS).ids);
        let ranges: Vec<_> = stored.iter().map(|lists| lists.texts()).collect::<Result<_>>()?;
        let end = ranges.iter().try_fold(ids.start, |next, texts| (texts.start == next).then_some(texts.end));
        if !stored.is_empty() && end != Some(ids.end) {
            return Err(run.section.corrupt("its word lists do not cover its texts"));
        }
        Ok(stored)
    }

    pub fn stored_rows(&self, segment: &Segment) -> Option<&Table> {
        of(&self.rows, &segment.section).next()
    }

    pub fn stored_values(&self, segment: &Segment) -> Option<&ValueLists> {
        of(&self.values, &segment.section).next()
    }

    /// The word lists of all the texts, in the order of their ids.
    pub fn words<'c>(&'c self, dictionary: &'c Dictionary) -> Result<Vec<&'c WordLists>> {
        let mut all = Vec::new();
        for run in &dictionary.runs {
            let stored = self.stored_words(run)?;
            if stored.is_empty() {
                let build = |texts| WordLists::build(dictionary, texts);
                all.extend(
                    run.words.get_or(|| WordLists::ranges(run)?.into_par_iter().map(build).collect())?,
                );
            }
            all.extend(stored);
        }
        Ok(all)
    }

    pub fn rows<'c>(&'c self, segment: &'c Segment) -> Result<&'c Table> {
        self.stored_rows(segment).map_or_else(|| segment.row_lists.get_or(|| list_rows(segment)), Ok)
    }
}
