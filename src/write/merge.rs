//! Merging neighbouring sections, so that a database of many small commits has few.

use std::collections::btree_map::Entry as MapEntry;
use std::ops::Range;
use std::sync::Arc;

use super::draft::{Draft, Drafts};
use super::interner::{TableRows, finish_run};
use super::segment_writer::write_segment;
use crate::catalog::{Dictionary, DictionaryRun, Segment};
use crate::error::Result;
use crate::format::ALIGNMENT;
use crate::format::dictionary::{DICTIONARY, Entry, TABLES};
use crate::format::section::Span;
use crate::format::segment::SEGMENT;
use crate::storage::SectionWriter;

/// The fewest sections worth merging.
const FEWEST: usize = 8;
/// A merge's result must be this many times its largest part, so that a byte is merged O(log n) times.
const GROWTH: f64 = 5.0;
/// A merge that has no room for another part need only be this many times its largest.
const LAST_GROWTH: f64 = 2.0;
/// With more sections of a kind than this that could still be merged, some are merged however uneven they are.
const MOST: usize = 40;

/// The run of adjacent sections with the highest ratio of total size to largest size, if it is worth merging.
/// Its total is at most `bound`.
pub(super) fn due_window(sizes: &[u64], bound: u64) -> Option<Range<usize>> {
    let is_crowded = sizes.iter().filter(|&&size| size <= bound / 2).count() > MOST;
    let (mut best, mut best_growth) = (None, 0.0);
    for start in 0..sizes.len() {
        let (mut total, mut largest) = (0u64, 0);
        for (end, &size) in (start + 1..).zip(&sizes[start..]) {
            (total, largest) = (total.saturating_add(size), size.max(largest));
            if total > bound {
                break;
            }
            let growth = total as f64 / largest as f64;
            let is_full = total > bound / 2 && sizes.get(end).is_some_and(|&next| next > bound - total);
            let is_due = end - start >= FEWEST && growth >= GROWTH
                || is_full && growth >= LAST_GROWTH
                || is_crowded && end - start > 1;
            if is_due && growth >= best_growth {
                (best, best_growth) = (Some(start..end), growth);
            }
        }
    }
    best
}

pub(super) fn merge_runs(
    out: &mut SectionWriter,
    runs: &[Arc<DictionaryRun>],
    span: Span,
) -> Result<Arc<DictionaryRun>> {
    let mut tables = TABLES.map(|table| TableRows {
        first_id: runs[0].table(table).ids.start,
        entries: Vec::new(),
        lookup: Vec::new(),
    });
    out.begin(DICTIONARY, span)?;
    for run in runs {
        let shift = out.align(ALIGNMENT)?;
        out.write(run.heap.all()?)?;
        for (&table, rows) in TABLES.iter().zip(&mut tables) {
            let moved = |entry: &Entry| Entry { offset: entry.offset.saturating_add(shift), ..*entry };
            rows.entries.extend(run.table(table).entries.all()?.iter().map(moved));
            rows.lookup.extend(run.table(table).lookup.all()?);
        }
    }
    tables.iter_mut().for_each(|rows| rows.lookup.sort());
    finish_run(out, &tables, None)
}

pub(super) fn merge_segments(
    out: &mut SectionWriter,
    segments: &[Arc<Segment>],
    dictionary: &Dictionary,
    span: Span,
) -> Result<Arc<Segment>> {
    let mut drafts = Drafts::new();
    for (ordinal, segment) in segments.iter().enumerate() {
        for record in segment.all_records(ordinal) {
            let record = record?;
            match drafts.entry(record.id.into()) {
                MapEntry::Occupied(older) => older.into_mut().absorb(&record)?,
                MapEntry::Vacant(place) => drop(place.insert(Box::new(Draft::read(&record)?))),
            }
        }
    }
    drafts.retain(|_, draft| draft.revises || !draft.deleted);
    write_segment(out, SEGMENT, &drafts, dictionary, span)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The most sections alive at once, and the bytes written for each byte added.
    fn simulate(sizes: impl Iterator<Item = u64>, bound: u64) -> (usize, f64) {
        let (mut live, mut most, mut written) = (Vec::new(), 0, 0);
        for size in sizes {
            live.push(size);
            written += size;
            if let Some(window) = due_window(&live, bound) {
                let merged: u64 = live[window.clone()].iter().sum();
                written += merged;
                live.splice(window, [merged]);
            }
            most = most.max(live.len());
        }
        (most, written as f64 / live.iter().sum::<u64>() as f64)
    }

    #[test]
    fn sections_stay_few_and_are_seldom_rewritten() {
        let most_writes = 1.0 + 100_000f64.log(GROWTH);
        let equal = simulate(std::iter::repeat_n(100, 100_000), u64::MAX);
        assert!(equal.0 <= 32 && equal.1 <= most_writes, "{equal:?}");
        let ruler = simulate((1..50_000u64).map(|i| 4u64.pow(i.trailing_zeros())), u64::MAX);
        assert!(ruler.0 <= MOST && ruler.1 <= most_writes, "{ruler:?}");
    }

    #[test]
    fn a_bulk_load_is_not_rewritten_for_its_small_neighbours() {
        assert_eq!(due_window(&[1, 1, 1, 1000, 1, 1, 1], u64::MAX), None);
    }

    #[test]
    fn bounded_sections_end_up_more_than_half_full() {
        let (most, writes) = simulate(std::iter::repeat_n(100, 20_000), 30_000);
        assert!(most <= 2_000_000 / 15_000 + 20 && writes <= 4.0, "{most} {writes}");
        assert_eq!(due_window(&[20; 100], 30), None);
    }
}
