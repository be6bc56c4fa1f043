//! Pre-filtering: bitmaps of the rows that pass a filter, built and cached when the filter is selective.
//!
//! A query starts by testing each row that it meets (post-filtering), which is cheap when most pass. If too
//! many fail, it gives up, builds the bitmaps, and runs again. It builds them at once if the value lists show
//! that it would give up, or if those of an earlier commit need only be brought up to date. A filter
//! that is slow without giving up gets them once its queries have lost as much time as building them takes.

use std::cell::Cell;
use std::sync::Arc;

use crate::catalog::{Bits, Catalog, Earlier, Facet, MOST_SELECTIONS, Memo, MemoKey, Segment};
use crate::error::Result;
use crate::format::segment::FacetKind;
use crate::query::filter::{Filter, Predicate};
use crate::query::plan::Plan;
use crate::types::Scope;

/// If at most this many times √n of a facet's n keys pass, scanning those keys is quicker than using an
/// index.
const FEW_ROOTS: usize = 24;
/// With the next two, sets how many rows a query may reject before it gives up: a base, some for each hit,
/// and more in a large file, whose bitmaps take longer to build.
const LEAST_PATIENCE: usize = 48;
const PATIENCE_PER_HIT: usize = 4;
const STEPS_PER_PATIENCE: u64 = 4096;
/// A query that rejects no more rows than this for each hit would gain little from bitmaps.
const HARMLESS_PER_HIT: usize = 2;
/// Rejecting a row, whose vector has been read by then, takes about as long as listing this many records.
const RECORDS_PER_REJECTION: usize = 12;

/// The rows of one segment's facet that pass, and the keys (distinct vectors) that those rows have.
#[derive(Clone)]
pub(in crate::query) struct Passing {
    pub rows: Bits,
    pub keys: Bits,
    /// The same keys, ascending, if they are few.
    pub few_keys: Option<Vec<u32>>,
}

impl Passing {
    fn none(facet: &Facet) -> Self {
        let (rows, keys) = (Bits::new(facet.keys.len()), Bits::new(facet.vectors.len()));
        Self { rows, keys, few_keys: Some(Vec::new()) }
    }

    /// Turns the `flipped` rows from failing to passing, or the other way.
    fn flip(&mut self, facet: &Facet, flipped: &[u32]) -> Result<()> {
        let mut in_doubt = Vec::new();
        for &row in flipped {
            let (key, passes) = (*facet.keys.get(row as usize)? as usize, !self.rows.has(row as usize));
            self.rows.set(row as usize, passes);
            if passes { self.keys.set(key, true) } else { in_doubt.push(key) }
        }
        in_doubt.sort_unstable();
        in_doubt.dedup();
        for key in in_doubt {
            let passing =
                facet.each_row_of(key)?.find(|row| row.as_ref().map_or(true, |&row| self.rows.has(row)));
            self.keys.set(key, passing.transpose()?.is_some());
        }
        let most = FEW_ROOTS * facet.vectors.len().isqrt();
        self.few_keys =
            Some(Vec::from_iter(self.keys.ones().take(most + 1))).filter(|keys| keys.len() <= most);
        Ok(())
    }
}

/// One segment's records of the live episodes that pass, and their steps that do.
#[derive(Clone)]
struct Part {
    records: Passing,
    steps: Passing,
}

impl Part {
    fn none(segment: &Segment) -> Self {
        Self { records: Passing::none(&segment.tasks), steps: Passing::none(&segment.observations) }
    }

    /// Tests the records at `indexes`. The bitmaps are copied only if that changes them.
    fn with_tested(
        mut self: Arc<Self>,
        catalog: &Catalog,
        ordinal: usize,
        predicate: &Predicate,
        indexes: Vec<u32>,
    ) -> Result<Arc<Self>> {
        let (segment, mut records, mut steps) = (&catalog.segments[ordinal], Vec::new(), Vec::new());
        for found in catalog.with_heads(ordinal, indexes)? {
            let (record, head) = found?;
            let passes = match head {
                Some(head) => {
                    predicate.passes_episode(&head)? && predicate.passes_some_step(catalog, head)?
                }
                None => false,
            };
            if passes != self.records.rows.has(record.index) {
                records.push(record.index as u32);
                for row in record.rows() {
                    predicate.passes_step(&record, row)?.then(|| steps.push(row as u32));
                }
            }
        }
        if !records.is_empty() {
            let part = Arc::make_mut(&mut self);
            part.records.flip(&segment.tasks, &records)?;
            part.steps.flip(&segment.observations, &steps)?;
        }
        Ok(self)
    }
}

/// All that decides which rows pass, besides the commit.
#[derive(PartialEq)]
struct Conditions {
    filter: Option<Filter>,
    drops_failed: bool,
    scope: Scope,
}

impl MemoKey for Conditions {
    type Value = Part;
}

struct Selection {
    conditions: Arc<Conditions>,
    /// One for each segment.
    parts: Vec<Arc<Part>>,
}

impl Selection {
    fn new(catalog: &Catalog, predicate: &Predicate, conditions: Arc<Conditions>) -> Result<Self> {
        let (mut newest_first, count) = (Vec::<Arc<Part>>::new(), catalog.segments.len());
        for (ordinal, segment) in catalog.segments.iter().enumerate().rev() {
            let work_out = |earlier: Option<Earlier<Part>>| {
                if let Some(Earlier { value, revised }) = earlier {
                    return value.with_tested(catalog, ordinal, predicate, revised);
                }
                let mut indexes = catalog.shortlist(ordinal, &predicate.metadata).indexes();
                if indexes.len() < segment.records.len() {
                    // A record is listed by its own metadata, but passes by that of its episode's head.
                    let passes =
                        |newer: usize, index| newest_first[count - 1 - newer].records.rows.has(index);
                    indexes.extend(catalog.revised(ordinal, |_| true, passes)?);
                    indexes.sort();
                    indexes.dedup();
                }
                Arc::new(Part::none(segment)).with_tested(catalog, ordinal, predicate, indexes)
            };
            let part = catalog.carry(ordinal, &segment.selections, &conditions, work_out)?;
            newest_first.push(part);
        }
        Ok(Self { conditions, parts: newest_first.into_iter().rev().collect() })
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
        let part = &self.selection?.parts[ordinal];
        match facet {
            FacetKind::Tasks => Some(&part.records),
            FacetKind::Observations => Some(&part.steps),
            FacetKind::Actions | FacetKind::Names => None,
        }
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

/// A cache of one commit's selections.
#[derive(Debug)]
pub(crate) struct Selections(Memo);

impl Default for Selections {
    fn default() -> Self {
        Self(Memo::new(MOST_SELECTIONS))
    }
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
        let &Predicate { filter, drops_failed, .. } = predicate;
        let is_same = |kept: &Selection| {
            kept.conditions.drops_failed == drops_failed && kept.conditions.filter.as_ref() == filter
        };
        let list = |conditions| -> Result<_> {
            let selection = Arc::new(Selection::new(catalog, predicate, conditions)?);
            self.0.keep(selection.clone(), is_same);
            Ok(selection)
        };
        let selection = match self.0.find(is_same) {
            Some(kept) => kept,
            None => {
                let scope = catalog.membership.scope.clone();
                let conditions = Arc::new(Conditions { filter: filter.cloned(), drops_failed, scope });
                let for_size = LEAST_PATIENCE + (catalog.totals.steps / STEPS_PER_PATIENCE) as usize;
                let patience = limit.saturating_mul(PATIENCE_PER_HIT).saturating_add(for_size);
                let outlook = Outlook::new(catalog, predicate);
                if !outlook.was_listed(&conditions) && !outlook.would_give_up(limit, patience) {
                    let prefilter = Prefilter { selection: None, patience: patience.into() };
                    let found = query(&prefilter, plan)?;
                    if !prefilter.has_given_up() {
                        let rejected = patience - prefilter.patience.get();
                        if rejected / HARMLESS_PER_HIT > limit
                            && outlook.has_earned_list(&conditions, rejected)
                        {
                            // The hits stand even if this fails. Damage is for the query that reads it to report.
                            list(conditions).ok();
                        }
                        return Ok(found);
                    }
                }
                list(conditions)?
            }
        };
        *plan = Plan { used_index: false, listed_filter: true, ..*plan };
        query(&Prefilter { selection: Some(&selection), patience: usize::MAX.into() }, plan)
    }
}

/// What is known of a filter before it has bitmaps in this commit.
struct Outlook<'c> {
    catalog: &'c Catalog,
    /// What it remembers stands for the file, since it is the last to be merged away.
    largest: Option<(usize, &'c Arc<Segment>)>,
    /// The records on the shortlists.
    may_pass: usize,
    /// The other records.
    fail: usize,
}

struct Rejections {
    conditions: Arc<Conditions>,
    rows: usize,
}

impl<'c> Outlook<'c> {
    fn new(catalog: &'c Catalog, predicate: &Predicate) -> Self {
        let (mut all, mut may_pass) = (0, 0);
        for (ordinal, segment) in catalog.segments.iter().enumerate() {
            all += segment.records.len();
            may_pass += catalog.shortlist(ordinal, &predicate.metadata).most();
        }
        let largest = catalog.segments.iter().enumerate().max_by_key(|(_, segment)| segment.most_rows());
        Self { catalog, largest, may_pass, fail: all - may_pass }
    }

    fn was_listed(&self, conditions: &Conditions) -> bool {
        self.largest.is_some_and(|(ordinal, segment)| {
            self.catalog.can_carry(ordinal, &segment.selections, conditions)
        })
    }

    /// Whether a query should expect to reject over `patience` rows on its way to `limit` hits.
    fn would_give_up(&self, limit: usize, patience: usize) -> bool {
        self.fail > patience && self.fail.saturating_mul(limit) > patience.saturating_mul(self.may_pass)
    }

    /// Counts `rejected` rows. Returns whether those so far have cost as much as listing would.
    fn has_earned_list(&self, conditions: &Arc<Conditions>, rejected: usize) -> bool {
        let Some((_, segment)) = self.largest.filter(|_| self.fail > 0) else { return false };
        let is_same = |known: &Rejections| known.conditions == *conditions;
        let rows = rejected + segment.rejections.find(is_same).map_or(0, |known| known.rows);
        let has_earned = rows > self.may_pass / RECORDS_PER_REJECTION;
        let rows = if has_earned { 0 } else { rows };
        segment.rejections.keep(Arc::new(Rejections { conditions: conditions.clone(), rows }), is_same);
        has_earned
    }
}
