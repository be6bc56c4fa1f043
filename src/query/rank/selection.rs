//! Pre-filtering: bitmaps of the rows that pass a filter, built and cached when the filter is selective.
//!
//! A query starts by testing each row that it meets (post-filtering), which is cheap when most pass. If too
//! many fail, it gives up, builds the bitmaps, and runs again.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use crate::catalog::{Catalog, Facet, Segment};
use crate::error::Result;
use crate::format::segment::FacetKind;
use crate::mutex::hold;
use crate::query::filter::{Filter, Predicate};
use crate::query::plan::Plan;

/// How many filters' bitmaps are cached. Each takes about half a byte a step.
const MOST_KEPT: usize = 16;
/// If at most this many times √n of a facet's n keys pass, scanning those keys is quicker than using an
/// index.
const FEW_ROOTS: usize = 24;
/// With the next two, sets how many rows a query may reject before it gives up: a base, some for each hit,
/// and more in a large file, whose bitmaps take longer to build.
const LEAST_PATIENCE: usize = 48;
const PATIENCE_PER_HIT: usize = 4;
const STEPS_PER_PATIENCE: u64 = 4096;

pub(in crate::query) struct Bits(Vec<u64>);

impl Bits {
    fn new(count: usize) -> Self {
        Self(vec![0; count.div_ceil(64)])
    }

    /// An index that is out of range is ignored.
    fn set(&mut self, index: usize) {
        self.0.get_mut(index / 64).into_iter().for_each(|word| *word |= 1 << (index % 64));
    }

    #[inline]
    pub fn has(&self, index: usize) -> bool {
        self.0.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 == 1)
    }

    pub fn ones(&self) -> impl Iterator<Item = u32> {
        let words = self.0.iter().zip((0..).step_by(64)).filter(|&(&word, _)| word != 0);
        words.flat_map(|(word, first)| {
            (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| first + bit)
        })
    }
}

/// The rows of one segment's facet that pass, and the keys (distinct vectors) that those rows have.
pub(in crate::query) struct Passing {
    pub rows: Bits,
    pub keys: Bits,
    /// The same keys, ascending, if they are few.
    pub few_keys: Option<Vec<u32>>,
}

impl Passing {
    fn new(facet: &Facet, rows: Bits) -> Result<Self> {
        let (key_of, mut keys) = (facet.keys.all()?, Bits::new(facet.vectors.len()));
        rows.ones().for_each(|row| keys.set(key_of[row as usize] as usize));
        let count: u32 = keys.0.iter().map(|word| word.count_ones()).sum();
        let are_few = count as usize <= FEW_ROOTS * facet.vectors.len().isqrt();
        Ok(Self { few_keys: are_few.then(|| keys.ones().collect()), rows, keys })
    }
}

/// For each segment: the records of the live episodes that pass, and their steps that do.
pub(in crate::query) struct Selection(Vec<[Passing; 2]>);

impl Selection {
    fn new(catalog: &Catalog, predicate: &Predicate) -> Result<Self> {
        let select = |(ordinal, segment): (usize, &Arc<Segment>)| {
            let (mut records, mut steps) = (Bits::new(segment.records.len()), Bits::new(segment.steps.len()));
            for record in segment.all_records(ordinal) {
                let record = record?;
                let Some(head) = catalog.head_of(record)? else { continue };
                if predicate.passes_episode(&head)? && predicate.passes_some_step(catalog, head)? {
                    records.set(record.index);
                    for row in record.rows() {
                        predicate.passes_step(&record, row)?.then(|| steps.set(row));
                    }
                }
            }
            Ok([Passing::new(&segment.tasks, records)?, Passing::new(&segment.observations, steps)?])
        };
        catalog.segments.iter().enumerate().map(select).collect::<Result<_>>().map(Self)
    }
}

/// The filter's bitmaps or, while there are none, how many more rows the query may reject.
pub(in crate::query) struct Prefilter<'a> {
    selection: Option<&'a Selection>,
    patience: Cell<usize>,
}

impl<'a> Prefilter<'a> {
    /// The bitmaps for one segment's `facet`, if they have been built. Only tasks and observations have any.
    pub fn passing(&self, ordinal: usize, facet: FacetKind) -> Option<&'a Passing> {
        let place = [FacetKind::Tasks, FacetKind::Observations].iter().position(|&listed| listed == facet)?;
        self.selection.map(|selection| &selection.0[ordinal][place])
    }

    /// Counts a rejected row. Returns whether the query should give up, to be run again with bitmaps.
    pub fn turn_down(&self) -> bool {
        self.patience.update(|left| left.saturating_sub(1));
        self.has_given_up()
    }

    pub fn has_given_up(&self) -> bool {
        self.patience.get() == 0
    }
}

/// A cache of one commit's selections, the most recently used first.
#[derive(Default)]
pub(crate) struct Selections(Mutex<Vec<Kept>>);

struct Kept {
    filter: Option<Filter>,
    drops_failed: bool,
    selection: Arc<Selection>,
}

impl Selections {
    /// Runs `query` for `limit` hits, with cached bitmaps if there are any. If it gives up, builds them and
    /// runs it again.
    pub(in crate::query) fn run<T>(
        &self,
        catalog: &Catalog,
        predicate: &Predicate,
        limit: usize,
        plan: &mut Plan,
        mut query: impl FnMut(&Prefilter, &mut Plan) -> Result<T>,
    ) -> Result<T> {
        let selection = match self.find(predicate) {
            Some(kept) => kept,
            None => {
                let for_size = LEAST_PATIENCE + (catalog.totals.steps / STEPS_PER_PATIENCE) as usize;
                let patience = limit.saturating_mul(PATIENCE_PER_HIT).saturating_add(for_size);
                let prefilter = Prefilter { selection: None, patience: patience.into() };
                let found = query(&prefilter, plan)?;
                if !prefilter.has_given_up() {
                    return Ok(found);
                }
                self.keep(predicate, Selection::new(catalog, predicate)?)
            }
        };
        *plan = Plan { used_index: false, listed_filter: true, ..*plan };
        query(&Prefilter { selection: Some(&selection), patience: usize::MAX.into() }, plan)
    }

    fn find(&self, predicate: &Predicate) -> Option<Arc<Selection>> {
        let mut all = hold(&self.0);
        let is_same = |kept: &Kept| {
            kept.drops_failed == predicate.drops_failed && kept.filter.as_ref() == predicate.filter
        };
        let place = all.iter().position(is_same)?;
        all[..=place].rotate_right(1);
        Some(all[0].selection.clone())
    }

    fn keep(&self, predicate: &Predicate, selection: Selection) -> Arc<Selection> {
        let (selection, filter) = (Arc::new(selection), predicate.filter.cloned());
        let mut all = hold(&self.0);
        all.insert(0, Kept { filter, drops_failed: predicate.drops_failed, selection: selection.clone() });
        all.truncate(MOST_KEPT);
        selection
    }
}

impl std::fmt::Debug for Selections {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Selections").finish_non_exhaustive()
    }
}
