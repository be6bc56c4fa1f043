//! Which runs and segments get lists, and writing them.

use std::sync::Arc;

use super::policy::Indexing;
use crate::catalog::lists::{ValueLists, WordLists, list_order, list_rows};
use crate::catalog::{Catalog, Dictionary, DictionaryRun, Segment};
use crate::error::Result;
use crate::format::dictionary::TEXTS;
use crate::format::lists::{ORDER_LISTS, ORDERS, Order, ROW_LISTS, VALUE_LISTS, WORD_LISTS};
use crate::format::section::{Kind, Tag};
use crate::storage::{Section, SectionWriter};
use crate::threads;

/// Fewer bytes of text than this, or fewer rows than the next, are scanned in a fraction of a millisecond.
const FEWEST_BYTES: usize = 32 << 10;
const FEWEST_ROWS: usize = 1024;

/// Whether `run` should have lists and does not, as one that an earlier release wrote may not.
pub(super) fn are_words_due(catalog: &Catalog, run: &DictionaryRun, indexing: Indexing) -> bool {
    let bytes = if indexing == Indexing::Now { 1 } else { FEWEST_BYTES };
    let text_bytes = || -> usize {
        run.table(TEXTS).entries.all().unwrap_or_default().iter().map(|entry| entry.length as usize).sum()
    };
    indexing != Indexing::Off
        && run.heap.len() >= bytes
        && catalog.lists.stored_words(run).is_ok_and(|stored| stored.is_empty())
        && text_bytes() >= bytes
}

/// Whether `segment` should have row lists and does not, and the same for value lists and for its orders.
pub(super) fn due_segment_lists(catalog: &Catalog, segment: &Segment, indexing: Indexing) -> [bool; 3] {
    let fewest = match indexing {
        Indexing::Off => usize::MAX,
        Indexing::WhenDue => FEWEST_ROWS,
        Indexing::Now => 1,
    };
    let has_values = segment.records.len() >= fewest && !segment.metadata.is_empty();
    [
        segment.most_rows() >= fewest && catalog.lists.stored_rows(segment).is_none(),
        has_values && catalog.lists.stored_values(segment).is_none(),
        segment.records.len() >= fewest && catalog.lists.stored_order(segment, Order::Added).is_none(),
    ]
}

pub(super) fn write_segment_lists(
    out: &mut SectionWriter,
    segment: &Segment,
    [rows, values, orders]: [bool; 3],
) -> Result<Vec<Arc<Section>>> {
    let mut sections = Vec::new();
    if rows {
        sections.push(write(out, ROW_LISTS, &segment.section, list_rows(segment)?.columns()?)?);
    }
    if values {
        sections.push(write(out, VALUE_LISTS, &segment.section, ValueLists::build(segment)?.columns()?)?);
    }
    if orders {
        let lists = Order::ALL.iter().map(|&order| list_order(segment, order)).collect::<Result<Vec<_>>>()?;
        let columns = ORDERS.into_iter().zip(lists.iter().map(|list| bytemuck::cast_slice(list)));
        sections.push(write(out, ORDER_LISTS, &segment.section, columns.collect())?);
    }
    Ok(sections)
}

pub(super) fn write_words(
    out: &mut SectionWriter,
    dictionary: &Dictionary,
    run: &DictionaryRun,
) -> Result<Vec<Arc<Section>>> {
    let mut sections = Vec::new();
    // Two at a time, since each takes several times its texts' size to build.
    for ranges in WordLists::ranges(run)?.chunks(2) {
        out.check_interrupt()?;
        for lists in threads::try_map(ranges, |texts| WordLists::build(dictionary, texts.clone()))? {
            sections.push(write(out, WORD_LISTS, &run.section, lists.columns()?)?);
        }
    }
    Ok(sections)
}

fn write(
    out: &mut SectionWriter,
    kind: Kind,
    source: &Section,
    columns: Vec<(Tag, &[u8])>,
) -> Result<Arc<Section>> {
    out.begin(kind, source.header().span)?;
    columns.into_iter().try_for_each(|(tag, bytes)| out.column(tag, bytes))?;
    out.finish()
}
