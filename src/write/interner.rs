//! Giving texts, vectors, objects and goals their ids, and streaming the new ones into a dictionary section.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::recent_objects::RecentObjects;
use super::spilled::Spilled;
use crate::catalog::reduced::reduce;
use crate::catalog::{Catalog, Dictionary, DictionaryRun};
use crate::error::Result;
use crate::format::dictionary::{
    ABSENT, DICTIONARY, EMPTY_GOAL, EMPTY_TEXT, Entry, FIRST_IDS, GOALS, GoalId, HEAP, Identity, Lookup,
    OBJECTS, ObjectId, REDUCED, TABLES, TEXTS, Table, TextId, VECTORS, VectorId,
};
use crate::format::section::Span;
use crate::format::states::Content;
use crate::limits;
use crate::storage::SectionWriter;
use crate::types::{Embedder, embed_all};

/// Texts embedded at a time: enough to batch well by length, few enough to show progress.
const EMBED_TEXTS: usize = 1024;
/// Fewer, where the caller may want to stop between them.
const INTERRUPTIBLE_TEXTS: usize = 64;
const EMBED_BYTES: usize = 8 << 20;
/// The memory of a new entry, with its place in the look-up tree.
const ENTRY_BYTES: usize = 32;

pub(super) struct Interner {
    base: Dictionary,
    tables: [Additions; TABLES.len()],
    /// Embeddings that have an id and a text, but have not been computed yet.
    pending: Vec<(VectorId, Box<str>)>,
    pending_bytes: usize,
    section_begun: bool,
    pub recent_objects: RecentObjects,
    pub spilled: Spilled,
}

struct Additions {
    first_id: u32,
    entries: Vec<Entry>,
    lookup: BTreeSet<Lookup>,
}

impl Additions {
    fn after(base: &Dictionary) -> [Self; TABLES.len()] {
        TABLES.map(|table| Self {
            first_id: base.next_id(table),
            entries: Vec::new(),
            lookup: BTreeSet::new(),
        })
    }

    fn entry(&mut self, id: u32) -> &mut Entry {
        &mut self.entries[(id - self.first_id) as usize]
    }
}

impl Interner {
    pub fn new(base: &Catalog) -> Self {
        Self {
            tables: Additions::after(&base.dictionary),
            base: base.dictionary.clone(),
            spilled: Spilled::after(base),
            pending: Vec::new(),
            pending_bytes: 0,
            section_begun: false,
            recent_objects: RecentObjects::default(),
        }
    }

    fn find(&self, out: &SectionWriter, table: Table, identity: Identity, key: u32) -> Result<Option<u32>> {
        let added = &self.tables[table.index];
        for row in added.lookup.range(Lookup { key, id: 0 }..=Lookup { key, id: u32::MAX }) {
            let entry = &added.entries[(row.id - added.first_id) as usize];
            if identity.matches(entry, |bytes| out.holds(entry.offset, bytes))? {
                return Ok(Some(row.id));
            }
        }
        let skipped = self.spilled.runs_without(table, key);
        let mut runs = self.base.runs[..skipped.start].iter().chain(&self.base.runs[skipped.end..]);
        runs.find_map(|run| run.find(table, identity, key).transpose()).transpose()
    }

    fn add(&mut self, table: Table, key: u32, entry: Entry) -> Result<u32> {
        let added = &mut self.tables[table.index];
        let id = limits::narrow(added.first_id as usize + added.entries.len(), "dictionary entries")?;
        added.entries.push(entry);
        added.lookup.insert(Lookup { key, id });
        Ok(id)
    }

    fn begin_section(&mut self, out: &mut SectionWriter) -> Result<()> {
        if !self.section_begun {
            let span = Span::after(self.base.runs.last().map(|run| run.section.header().span));
            let columns = DICTIONARY.columns.len() - usize::from(!self.base.is_reduced);
            out.begin_with_room(DICTIONARY, span, columns)?;
            self.section_begun = true;
        }
        Ok(())
    }

    fn store(
        &mut self,
        out: &mut SectionWriter,
        table: Table,
        bytes: &[u8],
        source: TextId,
    ) -> Result<Entry> {
        self.begin_section(out)?;
        out.align(if self.base.is_reduced {
            table.alignment.min(align_of::<f32>())
        } else {
            table.alignment
        })?;
        Ok(Entry { offset: out.write(bytes)?, length: bytes.len() as u32, source })
    }

    fn intern(&mut self, out: &mut SectionWriter, table: Table, bytes: &[u8], source: TextId) -> Result<u32> {
        let identity = if source == ABSENT { Identity::Bytes(bytes) } else { Identity::EmbeddingOf(source) };
        let key = identity.key();
        if let Some(id) = self.find(out, table, identity, key)? {
            return Ok(id);
        }
        let entry = self.store(out, table, bytes, source)?;
        self.add(table, key, entry)
    }

    pub fn is_untouched(&self) -> bool {
        !self.section_begun
    }

    pub fn find_text(&self, out: &SectionWriter, text: &str) -> Result<Option<TextId>> {
        let identity = Identity::Bytes(text.as_bytes());
        if text.is_empty() { Ok(Some(EMPTY_TEXT)) } else { self.find(out, TEXTS, identity, identity.key()) }
    }

    pub fn text(&mut self, out: &mut SectionWriter, text: Option<&str>) -> Result<TextId> {
        match text {
            None => Ok(ABSENT),
            Some("") => Ok(EMPTY_TEXT),
            Some(text) => self.intern(out, TEXTS, text.as_bytes(), ABSENT),
        }
    }

    /// Interns a unit vector: the embedding of text `source`, or a supplied one if that is absent.
    pub fn vector(&mut self, out: &mut SectionWriter, vector: &[f32], source: TextId) -> Result<VectorId> {
        let reduced = self.base.is_reduced.then(|| reduce(vector));
        self.intern(out, VECTORS, reduced.as_deref().unwrap_or(bytemuck::cast_slice(vector)), source)
    }

    pub fn object(&mut self, out: &mut SectionWriter, phrases: &[Content]) -> Result<ObjectId> {
        self.intern(out, OBJECTS, bytemuck::cast_slice(phrases), ABSENT)
    }

    pub fn goal(&mut self, out: &mut SectionWriter, objects: &[ObjectId]) -> Result<GoalId> {
        if objects.is_empty() {
            Ok(EMPTY_GOAL)
        } else {
            self.intern(out, GOALS, bytemuck::cast_slice(objects), ABSENT)
        }
    }

    /// The id of the embedding of `text`, whose id is `source`. If it is new, it is computed later.
    pub fn embedding(&mut self, out: &SectionWriter, source: TextId, text: &str) -> Result<VectorId> {
        if let Some(id) = self.find(out, VECTORS, Identity::EmbeddingOf(source), source)? {
            return Ok(id);
        }
        let id = self.add(VECTORS, source, Entry { offset: 0, length: 0, source })?;
        self.pending.push((id, text.into()));
        self.pending_bytes += text.len();
        Ok(id)
    }

    /// About the memory that the run being written takes.
    pub fn bytes(&self) -> usize {
        self.tables.iter().map(|added| added.entries.len() * ENTRY_BYTES).sum()
    }

    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    pub fn has_full_batch(&self) -> bool {
        self.pending.len() >= EMBED_TEXTS || self.pending_bytes >= EMBED_BYTES
    }

    /// Computes the embeddings that were put off. Those that the embedder fails on stay pending.
    pub fn embed_pending(&mut self, out: &mut SectionWriter, embedder: &dyn Embedder) -> Result<()> {
        let mut batch = EMBED_TEXTS;
        if out.interrupt().is_watched() {
            // Small batches waste little on padding only if their texts are alike in length.
            self.pending.sort_by_key(|(_, text)| text.len());
            batch = INTERRUPTIBLE_TEXTS;
        }
        while !self.pending.is_empty() {
            out.check_interrupt()?;
            let count = if self.pending.len() < 2 * batch { self.pending.len() } else { batch };
            let start = self.pending.len() - count;
            let texts: Vec<&str> = self.pending[start..].iter().map(|(_, text)| &**text).collect();
            let vectors = embed_all(embedder, &texts)?;
            for ((id, _), vector) in self.pending.split_off(start).into_iter().zip(vectors) {
                let source = self.tables[VECTORS.index].entry(id).source;
                let entry = self.store(out, VECTORS, bytemuck::cast_slice(&vector), source)?;
                *self.tables[VECTORS.index].entry(id) = entry;
            }
        }
        self.pending_bytes = 0;
        Ok(())
    }

    /// Ends the run, if anything was new. Nothing may be pending.
    pub fn finish_run(
        &mut self,
        out: &mut SectionWriter,
        dimension: u32,
    ) -> Result<Option<Arc<DictionaryRun>>> {
        // The dictionary section is what marks a file as reduced, so it is written even if it is empty.
        if self.base.is_reduced && self.base.runs.is_empty() {
            self.begin_section(out)?;
        }
        if !std::mem::take(&mut self.section_begun) {
            return Ok(None);
        }
        let rows = self.tables.each_mut().map(|added| TableRows {
            first_id: added.first_id,
            entries: std::mem::take(&mut added.entries),
            lookup: std::mem::take(&mut added.lookup).into_iter().collect(),
        });
        let run = finish_run(out, &rows, self.base.is_reduced.then_some(dimension))?;
        self.base.runs.push(run.clone());
        self.tables = Additions::after(&self.base);
        Ok(Some(run))
    }
}

/// One table of a dictionary run, ready to be written.
pub(super) struct TableRows {
    pub first_id: u32,
    pub entries: Vec<Entry>,
    pub lookup: Vec<Lookup>,
}

/// Ends a dictionary section whose heap has just been written, with the dimension if its vectors are
/// `reduced`.
pub(super) fn finish_run(
    out: &mut SectionWriter,
    tables: &[TableRows],
    reduced: Option<u32>,
) -> Result<Arc<DictionaryRun>> {
    out.end_column(HEAP)?;
    out.column(REDUCED, reduced.as_slice())?;
    out.column(FIRST_IDS, &tables.iter().map(|rows| rows.first_id).collect::<Vec<_>>())?;
    TABLES.iter().zip(tables).try_for_each(|(table, rows)| out.column(table.entries, &rows.entries))?;
    TABLES.iter().zip(tables).try_for_each(|(table, rows)| out.column(table.lookup, &rows.lookup))?;
    DictionaryRun::open(&out.finish()?).map(Arc::new)
}
