//! The sections of lists, and what stands in for those that a file lacks.

use std::sync::{Arc, OnceLock};

use super::orders::list_order;
use super::rows::list_rows;
use super::table::Table;
use super::terms::WordLists;
use super::values::ValueLists;
use crate::catalog::{Dictionary, DictionaryRun, Segment};
use crate::error::Result;
use crate::format::dictionary::TEXTS;
use crate::format::lists::{ORDER_LISTS, ORDERS, Order, ROW_LISTS, VALUE_LISTS, WORD_LISTS};
use crate::storage::{Column, Section};
use crate::threads;

/// What a query has worked out for a run or a segment. It lasts as long as that does.
pub(crate) struct Scanned<T> {
    lists: OnceLock<T>,
}

impl<T> Default for Scanned<T> {
    fn default() -> Self {
        Self { lists: OnceLock::new() }
    }
}

impl<T> Scanned<T> {
    pub fn get_or(&self, scan: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.lists.get().map_or_else(|| scan().map(|lists| self.lists.get_or_init(|| lists)), Ok)
    }
}

type Orders = [Column<u32>; ORDERS.len()];

/// Each belongs to the run or the segment that has its span.
#[derive(Clone, Default)]
pub(crate) struct StoredLists {
    words: Vec<(Arc<Section>, Arc<WordLists>)>,
    rows: Vec<(Arc<Section>, Arc<Table>)>,
    values: Vec<(Arc<Section>, Arc<ValueLists>)>,
    orders: Vec<(Arc<Section>, Arc<Orders>)>,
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
        } else if section.header().kind == ORDER_LISTS.tag {
            segment()?;
            let [added, time, outcome] = ORDERS.map(|tag| section.column(tag));
            self.orders.push((section.clone(), Arc::new([added?, time?, outcome?])));
        }
        Ok(())
    }

    pub fn sections(&self) -> impl Iterator<Item = &Arc<Section>> {
        let words = self.words.iter().map(|(section, _)| section);
        let rows = self.rows.iter().map(|(section, _)| section);
        let values = self.values.iter().map(|(section, _)| section);
        words.chain(rows).chain(values).chain(self.orders.iter().map(|(section, _)| section))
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

    pub fn stored_order(&self, segment: &Segment, order: Order) -> Option<&Column<u32>> {
        of(&self.orders, &segment.section).next().map(|orders| &orders[order as usize])
    }

    /// The indexes of the segment's records. A damaged list is made again, so that it cannot stop an export.
    pub fn order<'c>(&'c self, segment: &'c Segment, order: Order) -> Result<&'c [u32]> {
        let built = || Ok(&segment.orders[order as usize].get_or(|| list_order(segment, order))?[..]);
        self.stored_order(segment, order).and_then(|stored| stored.all().ok()).map_or_else(built, Ok)
    }

    /// The word lists of the texts of `run`, in the order of their ids.
    pub fn words<'c>(
        &'c self,
        dictionary: &Dictionary,
        run: &'c DictionaryRun,
    ) -> Result<Vec<&'c WordLists>> {
        let stored = self.stored_words(run)?;
        if !stored.is_empty() {
            return Ok(stored);
        }
        let build = || threads::try_map(WordLists::ranges(run)?, |texts| WordLists::build(dictionary, texts));
        Ok(run.words.get_or(build)?.iter().collect())
    }

    pub fn rows<'c>(&'c self, segment: &'c Segment) -> Result<&'c Table> {
        self.stored_rows(segment).map_or_else(|| segment.row_lists.get_or(|| list_rows(segment)), Ok)
    }
}
