//! Which runs and segments get lists, and writing them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::ivf::Indexing;
use crate::catalog::lists::{ValueLists, WordLists, list_rows};
use crate::catalog::{Catalog, Dictionary, DictionaryRun, Segment};
use crate::error::Result;
use crate::format::dictionary::TEXTS;
use crate::format::lists::{ROW_LISTS, VALUE_LISTS, WORD_LISTS};
use crate::format::section::{Kind, Tag};
use crate::storage::{Section, SectionWriter};

/// Fewer bytes of text than this, or fewer rows than the next, are scanned in a fraction of a millisecond.
const FEWEST_BYTES: usize = 32 << 10;
const FEWEST_ROWS: usize = 1024;

pub(super) enum Due {
    Words(Arc<DictionaryRun>),
    /// Its row lists, its value lists, or both.
    Rows(Arc<Segment>),
}

/// The runs and segments that should have lists and do not, those that an earlier release wrote among them.
pub(super) fn due_lists(catalog: &Catalog, indexing: Indexing) -> Vec<Due> {
    let bytes = match indexing {
        Indexing::Off => return Vec::new(),
        Indexing::WhenDue => FEWEST_BYTES,
        Indexing::Now => 1,
    };
    let may_try = |has_failed: bool| indexing == Indexing::Now || !has_failed;
    let text_bytes = |run: &DictionaryRun| -> usize {
        run.table(TEXTS).entries.all().unwrap_or_default().iter().map(|entry| entry.length as usize).sum()
    };
    let runs = catalog.dictionary.runs.iter().filter(|run| {
        run.heap.len() >= bytes
            && may_try(run.words.has_failed.load(Relaxed))
            && catalog.lists.stored_words(run).is_ok_and(|stored| stored.is_empty())
            && text_bytes(run) >= bytes
    });
    let segments = catalog.segments.iter().filter(|segment| {
        may_try(segment.row_lists.has_failed.load(Relaxed))
            && (lacks_rows(catalog, segment, indexing) || lacks_values(catalog, segment, indexing))
    });
    runs.cloned().map(Due::Words).chain(segments.cloned().map(Due::Rows)).collect()
}

fn fewest_rows(indexing: Indexing) -> usize {
    if indexing == Indexing::Now { 1 } else { FEWEST_ROWS }
}

fn lacks_rows(catalog: &Catalog, segment: &Segment, indexing: Indexing) -> bool {
    segment.most_rows() >= fewest_rows(indexing) && catalog.lists.stored_rows(segment).is_none()
}

fn lacks_values(catalog: &Catalog, segment: &Segment, indexing: Indexing) -> bool {
    segment.records.len() >= fewest_rows(indexing)
        && !segment.metadata.is_empty()
        && catalog.lists.stored_values(segment).is_none()
}

/// Adds the lists that are due. Unless they were asked for, one that fails is put off.
pub(super) fn build_lists(out: &mut SectionWriter, catalog: &mut Catalog, indexing: Indexing) -> Result<()> {
    for due in due_lists(catalog, indexing) {
        let (source, has_failed) = match &due {
            Due::Words(run) => (&run.section, &run.words.has_failed),
            Due::Rows(segment) => (&segment.section, &segment.row_lists.has_failed),
        };
        if !out.has_written(source) {
            source.forget_checks();
        }
        let build = |out: &mut SectionWriter| match &due {
            Due::Words(run) => write_words(out, &catalog.dictionary, run),
            Due::Rows(segment) => write_rows(out, catalog, segment, indexing),
        };
        let sections = if indexing == Indexing::Now { Some(build(out)?) } else { out.attempt(build)? };
        has_failed.store(sections.is_none(), Relaxed);
        sections.iter().flatten().try_for_each(|section| catalog.lists.add(section, &catalog.segments))?;
    }
    Ok(())
}

fn write_rows(
    out: &mut SectionWriter,
    catalog: &Catalog,
    segment: &Segment,
    indexing: Indexing,
) -> Result<Vec<Arc<Section>>> {
    let mut sections = Vec::new();
    if lacks_rows(catalog, segment, indexing) {
        sections.push(write(out, ROW_LISTS, &segment.section, list_rows(segment)?.columns()?)?);
    }
    if lacks_values(catalog, segment, indexing) {
        sections.push(write(out, VALUE_LISTS, &segment.section, ValueLists::build(segment)?.columns()?)?);
    }
    Ok(sections)
}

fn write_words(
    out: &mut SectionWriter,
    dictionary: &Dictionary,
    run: &DictionaryRun,
) -> Result<Vec<Arc<Section>>> {
    let mut sections = Vec::new();
    // Two at a time, since each takes several times its texts' size to build.
    for ranges in WordLists::ranges(run)?.chunks(2) {
        out.check_interrupt()?;
        let built = ranges.par_iter().map(|texts| WordLists::build(dictionary, texts.clone()));
        for lists in built.collect::<Result<Vec<_>>>()? {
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
