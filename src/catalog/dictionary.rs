//! Distinct texts, vectors, objects and goals, by id and by content.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::lists::{Scanned, WordLists};
use super::reduced::{reduced_length, restore};
use crate::error::{Error, Result};
use crate::format::dictionary::{
    ABSENT, EMPTY_GOAL, EMPTY_TEXT, Entry, FIRST_IDS, GOALS, GoalId, HEAP, Identity, Lookup, OBJECTS,
    ObjectId, TABLES, TEXTS, Table, TextId, VECTORS, VectorId,
};
use crate::format::object::StoredObject;
use crate::format::states::Content;
use crate::kernel::precise_dot;
use crate::limits;
use crate::storage::{Column, Section};
use crate::types::vector::UNIT_TOLERANCE;
use crate::types::{Object, Typed};

/// One dictionary section.
pub(crate) struct DictionaryRun {
    pub section: Arc<Section>,
    pub heap: Column<u8>,
    tables: Vec<RunTable>,
    pub words: Scanned<Vec<WordLists>>,
}

pub(crate) struct RunTable {
    pub ids: Range<u32>,
    pub entries: Column<Entry>,
    pub lookup: Column<Lookup>,
}

impl DictionaryRun {
    pub fn open(section: &Arc<Section>) -> Result<Self> {
        Self::open_at(section, section.column::<u32>(FIRST_IDS)?.expect_len(TABLES.len())?.all()?)
    }

    /// Opens a run whose tables are known to begin at `first_ids`.
    pub fn open_at(section: &Arc<Section>, first_ids: &[u32]) -> Result<Self> {
        let open_table = |table: &Table| {
            let (first, entries) = (first_ids[table.index], section.column(table.entries)?);
            let end = u32::try_from(entries.len()).ok().and_then(|count| first.checked_add(count));
            let end = end.ok_or_else(|| section.corrupt("the ids run out"))?;
            Ok(RunTable {
                ids: first..end,
                lookup: section.column(table.lookup)?.expect_len(entries.len())?,
                entries,
            })
        };
        let tables = TABLES.iter().map(open_table).collect::<Result<_>>()?;
        Ok(Self { heap: section.column(HEAP)?, tables, section: section.clone(), words: Scanned::default() })
    }

    pub fn table(&self, table: Table) -> &RunTable {
        &self.tables[table.index]
    }

    /// The table's ids and entries, skipping any that are damaged.
    pub fn readable_entries(&self, table: Table) -> impl Iterator<Item = (u32, &Entry)> {
        let ids = self.table(table).ids.clone().take(self.section.readable_length() as usize);
        ids.filter_map(move |id| Some((id, self.entry(table, id).ok()?)))
    }

    fn entry(&self, table: Table, id: u32) -> Result<&Entry> {
        let table = self.table(table);
        table.entries.get(id.wrapping_sub(table.ids.start) as usize)
    }

    /// The bytes of entry `id`. If their block fails its checksum, they are still returned when their CRC
    /// matches the entry's look-up key. So damage to a neighbour does not cost a text that many episodes
    /// share.
    #[inline]
    fn bytes(&self, table: Table, id: u32) -> Result<&[u8]> {
        let checked = self.entry(table, id).and_then(|entry| self.heap.run(entry.offset, entry.length));
        checked.or_else(|damage| self.bytes_by_key(table, id).ok_or(damage))
    }

    #[cold]
    fn bytes_by_key(&self, table: Table, id: u32) -> Option<&[u8]> {
        let entry = self.unchecked_entry(table, id).filter(|entry| entry.source == ABSENT)?;
        let bytes = self.heap.unchecked_run(entry.offset, entry.length)?;
        self.has_key(table, id, Identity::Bytes(bytes)).then_some(bytes)
    }

    /// The text that vector `id` is the embedding of. If its entry is in a damaged block, the look-up column
    /// confirms it.
    fn source(&self, id: VectorId) -> Result<TextId> {
        let by_key = || match self.unchecked_entry(VECTORS, id)?.source {
            ABSENT => self.bytes_by_key(VECTORS, id).map(|_| ABSENT),
            text => self.has_key(VECTORS, id, Identity::EmbeddingOf(text)).then_some(text),
        };
        self.entry(VECTORS, id).map(|entry| entry.source).or_else(|damage| by_key().ok_or(damage))
    }

    fn unchecked_entry(&self, table: Table, id: u32) -> Option<&Entry> {
        let table = self.table(table);
        table.entries.unchecked_run(id.wrapping_sub(table.ids.start).into(), 1)?.first()
    }

    fn has_key(&self, table: Table, id: u32, identity: Identity) -> bool {
        let (lookup, wanted) = (&self.table(table).lookup, Lookup { key: identity.key(), id });
        let found = lookup.partition_point(|row| Ok(*row < wanted)).and_then(|place| lookup.get(place));
        found.is_ok_and(|row| *row == wanted)
    }

    pub fn find(&self, table: Table, identity: Identity, key: u32) -> Result<Option<u32>> {
        let lookup = &self.table(table).lookup;
        for index in lookup.partition_point(|row| Ok(row.key < key))?..lookup.len() {
            let row = lookup.get(index)?;
            if row.key != key {
                break;
            }
            let entry = self.entry(table, row.id)?;
            if identity
                .matches(entry, |bytes| Ok::<_, Error>(self.heap.run(entry.offset, entry.length)? == bytes))?
            {
                return Ok(Some(row.id));
            }
        }
        Ok(None)
    }
}

/// Every run of one commit, oldest first.
#[derive(Clone, Default)]
pub(crate) struct Dictionary {
    pub runs: Vec<Arc<DictionaryRun>>,
    /// Unknown until there is a vector or an embedder.
    pub dimension: Option<usize>,
    /// Whether the vectors are rounded to a byte a number.
    pub is_reduced: bool,
}

impl Dictionary {
    /// The id that the table's next entry gets.
    pub fn next_id(&self, table: Table) -> u32 {
        self.runs.last().map_or(table.lowest_id, |run| run.table(table).ids.end)
    }

    pub fn count(&self, table: Table) -> u64 {
        self.runs.iter().map(|run| run.table(table).entries.len() as u64).sum()
    }

    #[inline]
    fn find_run(&self, table: Table, id: u32) -> Option<&DictionaryRun> {
        let later = self.runs.partition_point(|run| run.table(table).ids.end <= id);
        self.runs.get(later).map(|run| &**run).filter(|run| run.table(table).ids.contains(&id))
    }

    #[inline]
    fn run_of(&self, table: Table, id: u32) -> Result<&DictionaryRun> {
        self.find_run(table, id)
            .ok_or_else(|| self.corrupt(format!("{} {id} is not in the dictionary", table.noun)))
    }

    /// Damage that cannot be put down to one run.
    #[cold]
    pub fn corrupt(&self, problem: impl Into<String>) -> Error {
        Error::corrupt(self.runs.last().map_or(0, |run| run.section.link().offset), problem)
    }

    pub fn text(&self, id: TextId) -> Result<Option<&str>> {
        match id {
            ABSENT => Ok(None),
            EMPTY_TEXT => Ok(Some("")),
            _ => {
                let run = self.run_of(TEXTS, id)?;
                str::from_utf8(run.bytes(TEXTS, id)?)
                    .map(Some)
                    .map_err(|_| run.heap.corrupt("a text is not UTF-8"))
            }
        }
    }

    /// What [`text`](Self::text) has returned for `id` before.
    pub fn text_again(&self, id: TextId) -> Option<&str> {
        match id {
            ABSENT => None,
            EMPTY_TEXT => Some(""),
            _ => {
                let run = self.run_of(TEXTS, id).ok()?;
                run.unchecked_entry(TEXTS, id).map(|entry| run.heap.text_again(entry.offset, entry.length))
            }
        }
    }

    pub fn text_length(&self, id: TextId) -> Result<usize> {
        if id <= EMPTY_TEXT { Ok(0) } else { Ok(self.run_of(TEXTS, id)?.entry(TEXTS, id)?.length as usize) }
    }

    #[inline]
    pub fn vector(&self, id: VectorId) -> Result<Cow<'_, [f32]>> {
        if self.is_reduced {
            let bytes = self.rows(VECTORS, id, |count| Some(count) == self.dimension.map(reduced_length))?;
            return Ok(Cow::Owned(restore(bytes)));
        }
        self.rows(VECTORS, id, |count| Some(count) == self.dimension).map(Cow::Borrowed)
    }

    /// Prefetches the entry that says where vector `id` is.
    #[inline]
    pub fn prefetch_vector_entry(&self, id: VectorId) {
        if let Some(table) = self.find_run(VECTORS, id).map(|run| run.table(VECTORS)) {
            table.entries.prefetch((id - table.ids.start) as usize, 1);
        }
    }

    /// Vector `id`, validated as a caller's input would be. Queries skip this, and trust the checksum.
    pub fn valid_vector(&self, id: VectorId) -> Result<Cow<'_, [f32]>> {
        let (run, vector) = (self.run_of(VECTORS, id)?, self.vector(id)?);
        let is_unit = (precise_dot(&vector, &vector).sqrt() - 1.0).abs() <= 2.0 * UNIT_TOLERANCE;
        if !is_unit {
            return Err(run.heap.corrupt("a vector is not of unit length"));
        }
        if self.text(run.source(id)?)? == Some("") {
            return Err(run.heap.corrupt("a vector is the embedding of no text"));
        }
        Ok(vector)
    }

    /// The text that vector `id` is the embedding of; absent if it was supplied.
    pub fn source(&self, id: VectorId) -> Result<TextId> {
        self.run_of(VECTORS, id)?.source(id)
    }

    #[inline]
    pub fn object(&self, id: ObjectId) -> Result<StoredObject<'_>> {
        StoredObject::new(self.rows(OBJECTS, id, |_| true)?).ok_or_else(|| self.malformed(id))
    }

    #[cold]
    pub fn malformed(&self, id: ObjectId) -> Error {
        let corrupt = |run: &DictionaryRun| run.heap.corrupt(format_args!("object {id} is malformed"));
        self.run_of(OBJECTS, id).map_or_else(|error| error, corrupt)
    }

    /// Object `id`, as it was written.
    pub fn read_object(&self, id: ObjectId) -> Result<Object> {
        let (stored, text) = (self.object(id)?, |id| self.text(id).map(Option::unwrap_or_default));
        let mut object = stored
            .attributes()
            .iter()
            .try_fold(Object::new(text(stored.name().text)?), |object, [key, value]| {
                Ok::<_, Error>(object.attribute(text(key.text)?, text(value.text)?))
            })?;
        if stored.is_typed() {
            let value = stored.value().ok_or_else(|| self.malformed(id))?.read(&text)?;
            value.check_limits("").map_err(|_| self.malformed(id))?;
            object.typed = Some(Typed::new(value, stored.is_item()));
        }
        Ok(object)
    }

    /// Object `id`, checked to be one that a caller could have written, but for its texts.
    pub fn valid_object(&self, id: ObjectId) -> Result<StoredObject<'_>> {
        let object = self.object(id)?;
        let mut is_valid =
            !object.phrases.iter().any(Content::is_mark) && (!object.is_typed() || object.value().is_some());
        for phrase in object.records.iter().filter(|record| !record.is_mark()) {
            is_valid &= phrase.vector == ABSENT || self.source(phrase.vector)? != ABSENT;
        }
        if is_valid { Ok(object) } else { Err(self.malformed(id)) }
    }

    /// The objects of goal `id`. An absent goal has none.
    pub fn goal(&self, id: GoalId) -> Result<&[ObjectId]> {
        if id <= EMPTY_GOAL {
            Ok(&[])
        } else {
            self.rows(GOALS, id, |count| (1..=limits::OBJECTS).contains(&count))
        }
    }

    #[inline]
    fn rows<T: bytemuck::Pod>(
        &self,
        table: Table,
        id: u32,
        is_possible: impl FnOnce(usize) -> bool,
    ) -> Result<&[T]> {
        let run = self.run_of(table, id)?;
        let rows = bytemuck::try_cast_slice(run.bytes(table, id)?).ok();
        let rows = rows.filter(|rows| is_possible(rows.len()));
        rows.ok_or_else(|| {
            run.heap.corrupt(format_args!("{} {id} is misplaced or of an impossible size", table.noun))
        })
    }

    /// The id of an entry, given its `identity` and that identity's `key`.
    pub fn find(&self, table: Table, identity: Identity, key: u32) -> Result<Option<u32>> {
        self.runs.iter().find_map(|run| run.find(table, identity, key).transpose()).transpose()
    }

    pub fn find_text(&self, text: &str) -> Result<Option<TextId>> {
        let identity = Identity::Bytes(text.as_bytes());
        if text.is_empty() { Ok(Some(EMPTY_TEXT)) } else { self.find(TEXTS, identity, identity.key()) }
    }

    /// The stored embedding of `text`, if it has one.
    pub fn embedding(&self, text: &str) -> Result<Option<VectorId>> {
        let Some(text) = self.find_text(text)? else { return Ok(None) };
        self.find(VECTORS, Identity::EmbeddingOf(text), text)
    }
}
