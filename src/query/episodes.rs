//! Listing episodes, reading each only when it is reached.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use super::filter::{Filter, Predicate};
use super::ordering::{Merge, Position, Sorting};
use super::view::EpisodeView;
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::format::lists::{Order, float_order};

/// The records that are tested at a time, since a filter has to be prepared anew for each batch.
const BATCH: usize = 32;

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
        Cursor(self.catalog().serial(&self.head()))
    }
}

/// Episodes, by default in the order in which they were added, from [`Snapshot::episodes`](crate::Snapshot::episodes).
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
    sorting: Sorting,
    after: Option<Position>,
    /// Begun at the first call.
    merge: Option<Merge>,
    has_ended: bool,
    passed: VecDeque<Result<EpisodeView>>,
}

/// Some of a listing's episodes, from [`Episodes::page`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page {
    /// In the listing's order.
    pub episodes: Vec<EpisodeView>,
    /// What gives the next page, unless this is the last.
    pub cursor: Option<String>,
}

impl Episodes {
    pub(crate) fn new(catalog: Arc<Catalog>, filter: Filter) -> Self {
        let sorting = Sorting { order: Order::Added, is_reversed: false };
        Self { catalog, filter, sorting, after: None, merge: None, has_ended: false, passed: VecDeque::new() }
    }

    fn again(self, sorting: Sorting, after: Option<Position>) -> Self {
        Self { sorting, after, ..Self::new(self.catalog, self.filter) }
    }

    /// Starts again, in `order`, from the least up.
    pub fn ordered_by(self, order: Order) -> Self {
        let sorting = Sorting { order, ..self.sorting };
        self.again(sorting, None)
    }

    /// Starts again, from the greatest down if `is_reversed`: the newest first, or the best.
    pub fn reversed(self, is_reversed: bool) -> Self {
        let sorting = Sorting { is_reversed, ..self.sorting };
        self.again(sorting, None)
    }

    /// Starts again, in the order in which they were added, with the first episode after `cursor`.
    pub fn after(self, cursor: Cursor) -> Self {
        let sorting = Sorting { order: Order::Added, ..self.sorting };
        self.again(sorting, Some(sorting.position(Some(float_order(0.0)), cursor.0)))
    }

    /// Up to `limit` episodes: the first, or those after the page that gave `cursor`.
    ///
    /// A cursor holds for every later snapshot, whatever has been deleted or compacted, but only in its own order.
    ///
    /// ```
    /// # use episodb::{Database, Episode, Order};
    /// # let memory = Database::in_memory()?;
    /// memory.insert([("a", 0.5), ("b", 1.0), ("c", 0.0)].map(|(id, outcome)| Episode::new(id).outcome(outcome)))?;
    /// let best = || memory.snapshot().map(|snapshot| snapshot.episodes().ordered_by(Order::Outcome).reversed(true));
    /// let first = best()?.page(2, None)?;
    /// let second = best()?.page(2, first.cursor.as_deref())?;
    /// assert_eq!((first.episodes[0].id(), second.episodes[0].id(), second.cursor), ("b", "c", None));
    /// # Ok::<(), episodb::Error>(())
    /// ```
    pub fn page(self, limit: usize, cursor: Option<&str>) -> Result<Page> {
        if limit == 0 {
            return Err(Error::invalid("the page", "its limit is zero"));
        }
        let mut rest = if let Some(cursor) = cursor { self.resumed(cursor)? } else { self };
        let episodes = rest.by_ref().take(limit).collect::<Result<Vec<_>>>()?;
        let last = rest.next().and(episodes.last());
        let position = last.map(|last| rest.sorting.position_of(&rest.catalog, last.head())).transpose()?;
        let cursor = position.map(|Position { lacks_key, key, serial }| {
            format!("{}.{:x}.{key:x}.{serial:x}", rest.name(), u8::from(lacks_key))
        });
        Ok(Page { episodes, cursor })
    }

    /// Starts again, after the [page](Self::page) that gave `cursor`.
    pub fn resumed(self, cursor: &str) -> Result<Self> {
        let (name, numbers) = cursor.trim().split_once('.').unwrap_or_default();
        let numbers = Vec::from_iter(numbers.split('.').map(|number| u64::from_str_radix(number, 16).ok()));
        let [Some(lacks_key @ (0 | 1)), Some(key), Some(serial)] = numbers[..] else {
            return Err(Error::invalid("the cursor", "no page gave it"));
        };
        if name != self.name() {
            let problem = format!("it is for the order {name:?}, and this listing's is {:?}", self.name());
            return Err(Error::Invalid { place: "the cursor".into(), problem });
        }
        let sorting = self.sorting;
        Ok(self.again(sorting, Some(Position { lacks_key: lacks_key == 1, key, serial })))
    }

    fn name(&self) -> String {
        [self.sorting.order.name(), if self.sorting.is_reversed { "-reversed" } else { "" }].concat()
    }

    fn test_batch(&mut self) -> Result<()> {
        let (catalog, filter) = (&self.catalog, &self.filter);
        let begin = || Merge::new(catalog, filter, self.sorting, self.after);
        let mut merge = self.merge.take().map_or_else(begin, Ok)?;
        let predicate = Predicate::new(Some(filter), catalog)?;
        for _ in 0..BATCH {
            let Some(head) = merge.next(catalog)? else { return Ok(()) };
            if predicate.passes_episode(&head)? && predicate.passes_some_step(catalog, head)? {
                self.passed.push_back(Ok(EpisodeView::new(catalog, head)?));
            }
        }
        self.merge = Some(merge);
        Ok(())
    }
}

impl Iterator for Episodes {
    type Item = Result<EpisodeView>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.passed.is_empty() && !self.has_ended {
            if let Err(error) = self.test_batch() {
                self.passed.push_back(Err(error));
            }
            self.has_ended = self.merge.is_none();
        }
        self.passed.pop_front()
    }
}

impl fmt::Debug for Episodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Episodes").field("filter", &self.filter).finish_non_exhaustive()
    }
}
