//! Going through a catalog's episodes in an order, by merging its segments' sorted lists.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::filter::{Filter, Predicate};
use crate::catalog::lists::sort_key;
use crate::catalog::{Catalog, Record};
use crate::error::Result;
use crate::format::lists::Order;

/// A filter's shortlist is sorted, in place of walking the lists, if it has at most this many times √n of n records.
const FEW_ROOTS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sorting {
    pub order: Order,
    pub is_reversed: bool,
}

/// An episode's place in a sorting. It does not depend on which commits stored the episode.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub lacks_key: bool,
    pub key: u64,
    pub serial: u64,
}

impl Sorting {
    pub fn position(self, key: Option<u64>, serial: u64) -> Position {
        let turn = |number: u64| if self.is_reversed { !number } else { number };
        Position { lacks_key: key.is_none(), key: key.map_or(0, turn), serial: turn(serial) }
    }

    pub fn position_of(self, catalog: &Catalog, head: Record) -> Result<Position> {
        let keyed = if self.order == Order::Time { catalog.extents(head, 0)?[0] } else { head };
        Ok(self.position(sort_key(keyed.segment, keyed.row, self.order)?, catalog.serial(&head)))
    }

    fn listed_position(self, catalog: &Catalog, ordinal: usize, index: u32) -> Result<Position> {
        let segment = &catalog.segments[ordinal];
        let row = segment.record_row(index as usize)?;
        Ok(self.position(sort_key(segment, row, self.order)?, catalog.own_serial(ordinal, row.serial)))
    }

    fn list(self, catalog: &Catalog, ordinal: usize) -> Result<&[u32]> {
        catalog.file_of(ordinal).lists.order(&catalog.segments[ordinal], self.order)
    }
}

/// The next record of one stretch of a list, or a head by itself.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Next {
    position: Position,
    ordinal: usize,
    index: u32,
    /// What is left of the stretch.
    rest: Option<(usize, usize)>,
}

pub(super) struct Merge {
    sorting: Sorting,
    queue: BinaryHeap<Reverse<Next>>,
}

/// The first of `places` for which `is_before` is false.
fn first_not(places: Range<usize>, is_before: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    let (mut low, mut high) = (places.start, places.end);
    while low < high {
        let middle = low + (high - low) / 2;
        if is_before(middle)? { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}

impl Merge {
    /// Begins after `after`. It has every episode that passes `filter`, and may have others.
    pub fn new(
        catalog: &Catalog,
        filter: &Filter,
        sorting: Sorting,
        after: Option<Position>,
    ) -> Result<Self> {
        let (tests, ordinals) = (Predicate::new(Some(filter), catalog)?.metadata, 0..catalog.segments.len());
        let records: usize = catalog.segments.iter().map(|segment| segment.records.len()).sum();
        let shortlisted: usize =
            ordinals.clone().map(|ordinal| catalog.shortlist(ordinal, &tests).most()).sum();
        let (mut merge, mut heads) = (Self { sorting, queue: BinaryHeap::new() }, Vec::new());
        if let Some(ids) = &filter.only {
            ids.iter().try_for_each(|id| catalog.find(id).map(|head| heads.extend(head)))?;
        } else if shortlisted < records && shortlisted <= FEW_ROOTS * records.isqrt() {
            heads = catalog.shortlisted_heads(&tests)?;
        } else {
            ordinals.into_iter().try_for_each(|ordinal| merge.enter(catalog, ordinal, after))?;
            // Their lists have them by their own serial numbers, and not by those that they have taken over.
            for (layer, id) in
                catalog.layers().enumerate().flat_map(|(at, it)| it.replaced.keys().map(move |id| (at, id)))
            {
                heads.extend(catalog.find(id)?.filter(|head| catalog.layer_of(head.ordinal) == layer));
            }
        }
        for head in heads {
            let (position, index) = (sorting.position_of(catalog, head)?, head.index as u32);
            let next = Next { position, ordinal: head.ordinal, index, rest: None };
            merge.queue.extend((Some(position) > after).then_some(Reverse(next)));
        }
        Ok(merge)
    }

    fn enter(&mut self, catalog: &Catalog, ordinal: usize, after: Option<Position>) -> Result<()> {
        let (sorting, list) = (self.sorting, self.sorting.list(catalog, ordinal)?);
        let position = |place: usize| sorting.listed_position(catalog, ordinal, list[place]);
        let is_done = |place| Ok(Some(position(place)?) <= after);
        if !sorting.is_reversed {
            let start = if after.is_some() { first_not(0..list.len(), is_done)? } else { 0 };
            return self.queue_first(catalog, ordinal, start..list.len()).map(drop);
        }
        // Those without a key come last in both directions.
        let keyed = first_not(0..list.len(), |place| Ok(!position(place)?.lacks_key))?;
        for stretch in [0..keyed, keyed..list.len()] {
            let end = first_not(stretch.clone(), |place| is_done(place).map(|is_done| !is_done))?;
            self.queue_first(catalog, ordinal, stretch.start..end)?;
        }
        Ok(())
    }

    fn queue_first(
        &mut self,
        catalog: &Catalog,
        ordinal: usize,
        mut rest: Range<usize>,
    ) -> Result<Option<(Position, u32)>> {
        let Some(place) = (if self.sorting.is_reversed { rest.next_back() } else { rest.next() }) else {
            return Ok(None);
        };
        let index = self.sorting.list(catalog, ordinal)?[place];
        let position = self.sorting.listed_position(catalog, ordinal, index)?;
        self.queue.push(Reverse(Next { position, ordinal, index, rest: Some((rest.start, rest.end)) }));
        Ok(Some((position, index)))
    }

    /// The head of the next episode.
    pub fn next<'c>(&mut self, catalog: &'c Catalog) -> Result<Option<Record<'c>>> {
        while let Some(Reverse(Next { position, ordinal, index, rest })) = self.queue.pop() {
            let record = catalog.record(ordinal, index as usize)?;
            let Some((start, end)) = rest else { return Ok(Some(record)) };
            let turn = if self.sorting.is_reversed { u32::MAX } else { 0 };
            let is_no_later = |(next, next_index)| (next, next_index ^ turn) <= (position, index ^ turn);
            if self.queue_first(catalog, ordinal, start..end)?.is_some_and(is_no_later) {
                return Err(record.segment.records.corrupt("its episodes are out of order"));
            }
            let is_listed = |head: &Record| self.sorting.order == Order::Time || head.ordinal == ordinal;
            if let Some(head) = catalog.head_of(record)?.filter(is_listed)
                && catalog.serial_of_replaced(&head).is_none()
            {
                return Ok(Some(head));
            }
        }
        Ok(None)
    }
}
