//! Merging neighbouring sections, so that a database of many small commits has few.

use std::collections::btree_map::Entry as MapEntry;
use std::ops::Range;
use std::sync::Arc;

use super::draft::{Draft, Drafts};
use super::interner::{TableRows, finish_run};
use super::segment_writer::write_segment;
use crate::catalog::{Catalog, Dictionary, DictionaryRun, Segment};
use crate::error::{Error, Result};
use crate::format::ALIGNMENT;
use crate::format::dictionary::{DICTIONARY, Entry, TABLES};
use crate::format::section::Span;
use crate::storage::{Section, SectionWriter};

/// The fewest sections worth merging.
const FEWEST: usize = 8;
/// A merge's result must be this many times its largest part, so that a byte is merged O(log n) times.
const GROWTH: f64 = 5.0;
/// With more sections of a kind than this, some are merged however uneven they are.
const MOST: usize = 40;

pub(super) fn is_merge_due(catalog: &Catalog) -> bool {
    choose(catalog.dictionary.runs.iter().map(|run| &*run.section).collect()).is_some()
        || choose(catalog.segments.iter().map(|segment| &*segment.section).collect()).is_some()
}

/// Merges what is due. A merge that fails is left for a later commit, and so is no error.
pub(super) fn merge_due(out: &mut SectionWriter, mut catalog: Catalog) -> Result<Catalog> {
    merge_some(out, &mut catalog.dictionary.runs, |run| &run.section, merge_runs)?;
    let merge = |out: &mut _, parts: &[_], span| merge_segments(out, parts, &catalog.dictionary, span);
    merge_some(out, &mut catalog.segments, |segment| &segment.section, merge)?;
    catalog.drop_stale_indexes();
    Ok(catalog)
}

/// Makes the segments one, if they are several, and drops every index and list.
pub(super) fn merge_all(out: &mut SectionWriter, catalog: &mut Catalog) -> Result<()> {
    (catalog.indexes, catalog.lists) = Default::default();
    if let [first, .., last] = &catalog.segments[..] {
        catalog.segments.iter().for_each(|segment| segment.section.forget_checks());
        let span = Span { first: first.section.header().span.first, last: last.section.header().span.last };
        catalog.segments = vec![merge_segments(out, &catalog.segments, &catalog.dictionary, span)?];
    }
    Ok(())
}

fn merge_some<T>(
    out: &mut SectionWriter,
    parts: &mut Vec<Arc<T>>,
    section_of: fn(&T) -> &Section,
    merge: impl Fn(&mut SectionWriter, &[Arc<T>], Span) -> Result<Arc<T>>,
) -> Result<()> {
    let mut oldest = 0;
    while let Some((window, span)) = choose(parts[oldest..].iter().map(|part| section_of(part)).collect()) {
        let (window, mut is_damaged) = (oldest + window.start..oldest + window.end, false);
        parts[window.clone()].iter().for_each(|part| section_of(part).forget_checks());
        let note_damage = |error: &Error| is_damaged = matches!(error, Error::Corrupt { .. });
        let merged = out.attempt(|out| merge(out, &parts[window.clone()], span).inspect_err(note_damage))?;
        if let Some(merged) = merged {
            parts.splice(window.clone(), [merged]);
        }
        if !is_damaged {
            break;
        }
        // A damaged section will never merge, so try the later ones, which would otherwise pile up.
        oldest = window.start + 1;
    }
    Ok(())
}

fn choose(sections: Vec<&Section>) -> Option<(Range<usize>, Span)> {
    let window = due_window(&sections.iter().map(|section| section.link().length).collect::<Vec<_>>())?;
    let (first, last) =
        (sections[window.start].header().span.first, sections[window.end - 1].header().span.last);
    Some((window, Span { first, last }))
}

/// The run of adjacent sections with the highest ratio of total size to largest size, if it is worth merging.
fn due_window(sizes: &[u64]) -> Option<Range<usize>> {
    let crowded = sizes.len() > MOST;
    let (fewest, mut best_growth) = if crowded { (2, 0.0) } else { (FEWEST, GROWTH) };
    let mut best = None;
    for start in 0..sizes.len() {
        let (mut total, mut largest) = (0, 0);
        for (end, &size) in (start + 1..).zip(&sizes[start..]) {
            (total, largest) = (total + size, size.max(largest));
            let growth = total as f64 / largest as f64;
            if end - start >= fewest && growth >= best_growth {
                (best, best_growth) = (Some(start..end), growth);
            }
        }
    }
    best
}

fn merge_runs(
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

fn merge_segments(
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
    write_segment(out, &drafts, dictionary, span)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The most sections alive at once, and the bytes written for each byte added.
    fn simulate(sizes: impl Iterator<Item = u64>) -> (usize, f64) {
        let (mut live, mut most, mut written) = (Vec::new(), 0, 0);
        for size in sizes {
            live.push(size);
            written += size;
            if let Some(window) = due_window(&live) {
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
        let equal = simulate(std::iter::repeat_n(100, 100_000));
        assert!(equal.0 <= 32 && equal.1 <= most_writes, "{equal:?}");
        let ruler = simulate((1..50_000u64).map(|i| 4u64.pow(i.trailing_zeros())));
        assert!(ruler.0 <= MOST && ruler.1 <= most_writes, "{ruler:?}");
    }

    #[test]
    fn a_bulk_load_is_not_rewritten_for_its_small_neighbours() {
        assert_eq!(due_window(&[1, 1, 1, 1000, 1, 1, 1]), None);
    }
}
