//! Verifying the format's invariants, which checksums cannot show.

use super::index_rules::check_index;
use super::list_rules::{check_row_lists, check_word_lists};
use super::rule::require;
use crate::catalog::codes::{self, Fit};
use crate::catalog::{Catalog, Dictionary, DictionaryRun, Facet, Record, Segment, States};
use crate::error::{Error, Result};
use crate::format::dictionary::{ABSENT, GOALS, Identity, OBJECTS, TABLES, Table, VECTORS};
use crate::format::segment::{DELETED, FacetKind, REVISES};
use crate::interrupt::Interrupt;
use crate::types::is_failure;
use crate::write::{Draft, Postings};

/// The first broken rule of each section, and of the totals.
pub(super) fn check(catalog: &Catalog, interrupt: &Interrupt) -> Result<Vec<Error>> {
    let dictionary = &catalog.dictionary;
    let runs = dictionary
        .runs
        .iter()
        .map(|run| TABLES.iter().try_for_each(|&table| check_table(dictionary, run, table)));
    let segments = catalog
        .segments
        .iter()
        .enumerate()
        .map(|(ordinal, segment)| check_segment(catalog, ordinal, segment));
    let indexes = (0..catalog.segments.len())
        .flat_map(|ordinal| FacetKind::ALL.map(|facet| check_index(catalog, ordinal, facet)));
    let word_lists = dictionary.runs.iter().map(|run| check_word_lists(catalog, run));
    let lists = word_lists.chain(catalog.segments.iter().map(|segment| check_row_lists(catalog, segment)));
    runs.chain(segments)
        .chain(indexes)
        .chain(lists)
        .chain([check_totals(catalog)])
        .filter_map(|checked| interrupt.check().map(|()| checked.err()).transpose())
        .collect()
}

fn check_table(dictionary: &Dictionary, run: &DictionaryRun, table: Table) -> Result<()> {
    let rows = run.table(table);
    let follows = DictionaryRun::open(&run.section)?.table(table).ids == rows.ids;
    require(follows, &rows.entries, "its ids do not follow those of the run before")?;
    require(rows.lookup.all()?.is_sorted_by(|a, b| a < b), &rows.lookup, "it is out of order")?;
    for (id, entry) in rows.ids.clone().zip(rows.entries.all()?) {
        if table.index == VECTORS.index {
            dictionary.valid_vector(id)?;
        } else {
            require(
                entry.length > 0 && entry.source == ABSENT,
                &rows.entries,
                "an entry is empty or has a source",
            )?;
            if table.index == OBJECTS.index {
                dictionary.valid_object(id).and_then(|_| dictionary.read_object(id)).map(drop)?;
            } else if table.index == GOALS.index {
                dictionary.goal(id)?.iter().try_for_each(|&object| dictionary.object(object).map(drop))?;
            } else {
                dictionary.text(id)?;
            }
        }
        let identity = match entry.source {
            ABSENT => Identity::Bytes(run.heap.run(entry.offset, entry.length)?),
            text => Identity::EmbeddingOf(text),
        };
        let found = dictionary.find(table, identity, identity.key())?;
        require(found == Some(id), &rows.lookup, "an entry is stored twice or cannot be found")?;
    }
    Ok(())
}

fn check_segment(catalog: &Catalog, ordinal: usize, segment: &Segment) -> Result<()> {
    let (mut previous_id, mut rows, mut revisions) = ("", 0, Vec::new());
    for record in segment.all_records(ordinal) {
        let record = record?;
        require(previous_id < record.id, &segment.ids, "the ids are out of order")?;
        let owns_rows =
            segment.steps.slice(record.rows())?.iter().all(|step| step.record as usize == record.index);
        require(owns_rows && record.rows().start == rows, &segment.steps, "a step is outside its episode")?;
        check_succession(catalog, &record)?;
        (previous_id, rows) = (record.id, record.rows().end);
        let is_numbered = record.row.serial.saturating_add(1) <= catalog.totals.next_serial;
        require(is_numbered, &segment.records, "a serial number has not been given out yet")?;
        revisions.extend(record.has_flag(REVISES).then_some(record.index as u32));
    }
    require(rows == segment.steps.len(), &segment.steps, "a step is outside its episode")?;
    require(revisions == segment.revisions.all()?, &segment.revisions, "it disagrees with the records")?;
    segment.states.iter().try_for_each(|states| check_states(&catalog.dictionary, states))?;
    [&segment.tasks, &segment.observations, &segment.actions]
        .iter()
        .try_for_each(|facet| check_facet(&catalog.dictionary, facet))
}

fn check_states(dictionary: &Dictionary, states: &States) -> Result<()> {
    let expected = Postings::of(states.at(0..states.ends.len())?.map(Option::unwrap_or_default));
    let found = (states.distinct.all()?, states.block_starts.all()?, states.blocks.all()?);
    let agrees = found == (&expected.objects, &expected.starts, &expected.blocks);
    require(agrees, &states.blocks, "it disagrees with the states")?;
    for (row, &id) in expected.objects.iter().enumerate() {
        let agrees = states.names.vector_at(row)? == dictionary.object(id)?.name().vector;
        require(agrees, &states.names.keys, "it disagrees with the objects")?;
    }
    check_facet(dictionary, &states.names)
}

/// Checks a record against the version before it.
fn check_succession(catalog: &Catalog, record: &Record) -> Result<()> {
    let records = &record.segment.records;
    let before = catalog.find_among(0..record.ordinal, record.id)?.filter(|before| !before.has_flag(DELETED));
    require(
        before.is_none() || record.has_flag(REVISES),
        records,
        "a record overrides another without saying so",
    )?;
    require(!record.has_flag(DELETED) || record.positions().end == 0, records, "a tombstone has steps")?;
    let own = Draft::read(record)?;
    let expected = match before.filter(|_| own.first_step > 0) {
        Some(before) => Draft::continuing(&before)?,
        None => Draft { task: own.task, goal: own.goal, start_time: own.start_time, ..Draft::default() },
    };
    if let (Some(before), Some(step)) = (before.filter(|_| own.first_step > 0), own.steps.first()) {
        let is_kept = step.goal != ABSENT || catalog.goal_after(before, own.first_step)? == ABSENT;
        require(is_kept, records, "a goal is not carried forward")?;
    }
    let carried = |draft: &Draft| (draft.first_step, draft.lead_in, draft.task, draft.goal, draft.start_time);
    require(carried(&own) == carried(&expected), records, "an extent does not follow on from the one before")
}

fn check_facet(dictionary: &Dictionary, facet: &Facet) -> Result<()> {
    let (keys, vectors, starts) = (facet.keys.all()?, facet.vectors.all()?, facet.starts.all()?);
    require(vectors[0] == ABSENT, &facet.vectors, "key 0 has a vector")?;
    require(
        starts[0] == 0 && starts[vectors.len()] as usize == keys.len(),
        &facet.starts,
        "it leaves rows out",
    )?;
    for (key, &id) in vectors.iter().enumerate() {
        let rows = facet.rows.slice(facet.rows_of(key)?)?;
        let have_key =
            rows.iter().all(|&row| keys.get(row as usize).is_some_and(|&found| found as usize == key));
        require(have_key && rows.is_sorted_by(|a, b| a < b), &facet.rows, "it disagrees with the keys")?;
        let Some(coded) = key.checked_sub(1) else { continue };
        let vector = dictionary.vector(id)?;
        if !facet.scales.is_empty() {
            let groups = codes::groups(vector.len());
            let fit = Fit::of_code(facet.codes.slice(coded * groups..key * groups)?, &vector);
            let fits = fit.scale == *facet.scales.get(coded)? && fit.angle <= facet.angles.get(coded)? + 1e-6;
            require(fits, &facet.codes, "a code is further from its vector than it says")?;
        }
    }
    Ok(())
}

fn check_totals(catalog: &Catalog) -> Result<()> {
    let (heads, totals) = (catalog.heads()?, catalog.totals);
    let steps: u64 = heads.iter().map(|head| head.positions().end as u64).sum();
    let failed = heads.iter().filter(|head| is_failure(head.outcome())).count() as u64;
    if (totals.episodes, totals.steps, totals.failed_episodes) != (heads.len() as u64, steps, failed) {
        let near = catalog.segments.last().map_or(0, |segment| segment.section.link().end());
        return Err(Error::corrupt(near, "the commit's totals disagree with its segments"));
    }
    Ok(())
}
