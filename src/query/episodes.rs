//! Going through the episodes in the order of their arrival, reading each only when it is reached.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::fmt;
use std::sync::Arc;

use super::filter::{Filter, Predicate};
use super::view::EpisodeView;
use crate::catalog::Catalog;
use crate::error::Result;

/// The records that are tested at a time, since a filter has to be prepared anew for each batch.
const BATCH: usize = 128;

/// A place in the order of a database's episodes, from [`EpisodeView::cursor`].
///
/// It holds for every later snapshot of the database, even if its episode has been deleted or the file
/// compacted. It converts to and from a number, for keeping between runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cursor(u64);

impl From<u64> for Cursor {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl From<Cursor> for u64 {
    fn from(cursor: Cursor) -> Self {
        cursor.0
    }
}

impl EpisodeView {
    /// Its place among the episodes, which [`Episodes::after`] goes on from. Changing or replacing it does not
    /// move it.
    pub fn cursor(&self) -> Cursor {
        Cursor(self.head().row.serial)
    }
}

/// Episodes in the order in which they were added, from [`Snapshot::episodes`](crate::Snapshot::episodes).
///
/// It ends after an error.
///
/// ```
/// # use episodb::{Database, Episode};
/// # let memory = Database::in_memory()?;
/// # memory.insert(["a", "b", "c"].map(Episode::new))?;
/// let page = memory.snapshot()?.episodes().take(2).collect::<Result<Vec<_>, _>>()?;
/// let mut rest = memory.snapshot()?.episodes().after(page[1].cursor());
/// assert_eq!(rest.next().unwrap()?.id(), "c");
/// # Ok::<(), episodb::Error>(())
/// ```
#[must_use = "no episode is read until it is asked for"]
pub struct Episodes {
    catalog: Arc<Catalog>,
    filter: Filter,
    after: Option<Cursor>,
    /// The records that are still to be tested, listed at the first call. A segment is sorted by id.
    waiting: Option<BinaryHeap<Reverse<Place>>>,
    passed: VecDeque<Result<EpisodeView>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    serial: u64,
    ordinal: u32,
    index: u32,
}

impl Episodes {
    pub(crate) fn new(catalog: Arc<Catalog>, filter: Filter) -> Self {
        Self { catalog, filter, after: None, waiting: None, passed: VecDeque::new() }
    }

    /// Starts again, with the first episode after `cursor`.
    pub fn after(self, cursor: Cursor) -> Self {
        Self { after: Some(cursor), ..Self::new(self.catalog, self.filter) }
    }

    fn list(&self) -> Result<BinaryHeap<Reverse<Place>>> {
        let mut places = Vec::new();
        let mut add = |serial, ordinal: usize, index: usize| {
            if Some(Cursor(serial)) > self.after {
                places.push(Reverse(Place { serial, ordinal: ordinal as u32, index: index as u32 }));
            }
        };
        if let Some(ids) = &self.filter.only {
            for id in ids.iter() {
                self.catalog.find(id)?.inspect(|head| add(head.row.serial, head.ordinal, head.index));
            }
        } else {
            let predicate = Predicate::new(Some(&self.filter), &self.catalog)?;
            for (ordinal, segment) in self.catalog.segments.iter().enumerate() {
                let mut read = segment.row_reader();
                for index in self.catalog.shortlist(ordinal, &predicate.metadata).indexes() {
                    add(read(index as usize)?.serial, ordinal, index as usize);
                }
            }
        }
        Ok(places.into())
    }

    /// After an error, nothing is left waiting.
    fn test_batch(&mut self) -> Result<()> {
        let mut waiting = self.waiting.replace(BinaryHeap::new()).map_or_else(|| self.list(), Ok)?;
        let (catalog, predicate) = (&self.catalog, Predicate::new(Some(&self.filter), &self.catalog)?);
        for Reverse(place) in std::iter::from_fn(|| waiting.pop()).take(BATCH) {
            let record = catalog.record(place.ordinal as usize, place.index as usize)?;
            if catalog.is_head(record)?
                && predicate.passes_episode(&record)?
                && predicate.passes_some_step(catalog, record)?
            {
                self.passed.push_back(Ok(EpisodeView::new(catalog, record)?));
            }
        }
        self.waiting = Some(waiting);
        Ok(())
    }
}

impl Iterator for Episodes {
    type Item = Result<EpisodeView>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.passed.is_empty() && !self.waiting.as_ref().is_some_and(BinaryHeap::is_empty) {
            if let Err(error) = self.test_batch() {
                self.passed.push_back(Err(error));
            }
        }
        self.passed.pop_front()
    }
}

impl fmt::Debug for Episodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Episodes").field("filter", &self.filter).finish_non_exhaustive()
    }
}
