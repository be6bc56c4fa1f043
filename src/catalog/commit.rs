//! One commit as a whole: which episodes exist, and in which segments their steps lie.
//!
//! A *record* is one version of an episode, its *extent* is the steps stored with it, and an episode's *head*
//! is its newest record. A segment's *ordinal* is its position in the catalog, 0 being the oldest.

use std::collections::HashSet;
use std::sync::Arc;

use super::ivf::Ivf;
use super::lists::StoredLists;
use super::{Dictionary, DictionaryRun, Membership, Record, Segment};
use crate::error::{Error, Result};
use crate::format::commit::{
    COMMIT, DIMENSION, FINGERPRINT, LOGS, MODEL, NAME, RECEIPTS, Receipt, TOTALS, Totals,
};
use crate::format::dictionary::{DICTIONARY, GoalId, REDUCED, TABLES};
use crate::format::ivf;
use crate::format::lists::LIST_KINDS;
use crate::format::section::{Kind, NEEDED_TO_WRITE, OPTIONAL, Span, Tag};
use crate::format::segment::{DELETED, FacetKind, REVISES, SEGMENT};
use crate::limits;
use crate::storage::{Commit, Section};
use crate::types::EmbedderId;

#[derive(Clone, Default)]
pub(crate) struct Catalog {
    pub totals: Totals,
    pub embedder: Option<EmbedderId>,
    pub embedder_section: Option<Arc<Section>>,
    pub dictionary: Dictionary,
    /// Oldest first.
    pub segments: Vec<Arc<Segment>>,
    /// Each belongs to the segment that has its span.
    pub indexes: Vec<Arc<Ivf>>,
    pub lists: StoredLists,
    pub receipts: Option<Arc<Section>>,
    pub membership: Membership,
    /// Whether the file [has an origin](Self::has_origin), which a scope may hide.
    pub(super) has_hidden_origin: bool,
    /// A feature of a later release that this one may ignore when reading, but that forbids writing.
    pub(super) blocks_writing: Option<String>,
}

pub(crate) fn read_embedder(section: &Arc<Section>) -> Result<EmbedderId> {
    let text = |tag| {
        let column = section.column::<u8>(tag)?;
        column.text(0u64, column.len() as u32).map(str::to_owned)
    };
    let dimension = *section.column::<u32>(DIMENSION)?.get(0)? as usize;
    if !(1..=limits::DIMENSION).contains(&dimension) {
        return Err(section.corrupt("the dimension is impossible"));
    }
    Ok(EmbedderId::new(text(NAME)?, text(FINGERPRINT)?, dimension))
}

impl Catalog {
    /// Reads `commit`, sharing with `known` the sections that both have.
    pub fn open(commit: &Commit, known: &Self) -> Result<Self> {
        let mut catalog = Self::default();
        if let Err(Error::NewerFormat { feature, .. }) = commit.header.check_writable() {
            catalog.blocks_writing = Some(feature);
        }
        catalog.note_unknown_columns(&commit.record, COMMIT)?;
        catalog.totals = *commit.record.column(TOTALS)?.get(0)?;
        for section in &commit.sections {
            catalog.add(section, known)?;
        }
        let dimension = catalog.totals.dimension as usize;
        if dimension > limits::DIMENSION
            || catalog.embedder.as_ref().is_some_and(|id| id.dimension() != dimension)
        {
            return Err(commit.record.corrupt("the dimension is impossible"));
        }
        catalog.dictionary.dimension = Some(dimension).filter(|&dimension| dimension > 0);
        for section in &commit.sections {
            catalog.add_index(section, known)?;
            catalog.lists.add(section, &catalog.segments)?;
        }
        Ok(catalog)
    }

    /// An empty catalog whose vectors will be rounded.
    pub fn reduced() -> Self {
        Self { dictionary: Dictionary { is_reduced: true, ..Dictionary::default() }, ..Self::default() }
    }

    fn add_index(&mut self, section: &Arc<Section>, known: &Self) -> Result<()> {
        let Some(facet) = ivf::facet_of(section.header().kind) else { return Ok(()) };
        self.note_unknown_columns(section, ivf::kind(facet))?;
        let mut segments = self.segments.iter().filter(|segment| section.has_span_of(&segment.section));
        let (Some(columns), None) =
            (segments.next().and_then(|segment| segment.facet(facet)), segments.next())
        else {
            return Err(section.corrupt("it is not the index of one segment"));
        };
        let shared = known.indexes.iter().find(|index| Arc::ptr_eq(&index.section, section)).cloned();
        let open =
            || Ivf::open(section, facet, columns.vectors.len(), self.totals.dimension as usize).map(Arc::new);
        self.indexes.push(shared.map_or_else(open, Ok)?);
        Ok(())
    }

    /// The index of one facet of the segment `ordinal`.
    pub fn index_of(&self, ordinal: usize, facet: FacetKind) -> Option<&Ivf> {
        let is_it =
            |index: &&Ivf| index.facet == facet && index.section.has_span_of(&self.segments[ordinal].section);
        self.indexes.iter().map(|index| &**index).find(is_it)
    }

    /// Drops the indexes and lists of sections that have been merged away.
    pub fn drop_stale_indexes(&mut self) {
        self.lists.drop_stale(&self.dictionary, &self.segments);
        self.indexes
            .retain(|index| self.segments.iter().any(|segment| index.section.has_span_of(&segment.section)));
    }

    /// The distinct vectors of `facet`, summed over the segments. One that several segments use counts in
    /// each.
    pub fn distinct_vectors(&self, facet: FacetKind) -> usize {
        self.segments.iter().map(|segment| segment.distinct_vectors(facet)).sum()
    }

    fn add(&mut self, section: &Arc<Section>, known: &Self) -> Result<()> {
        let is_this = |open: &Arc<Section>| Arc::ptr_eq(open, section);
        let header = section.header();
        if header.kind == SEGMENT.tag {
            self.note_unknown_columns(section, SEGMENT)?;
            let shared = known.segments.iter().find(|segment| is_this(&segment.section)).cloned();
            self.segments.push(shared.map_or_else(|| Segment::open(section).map(Arc::new), Ok)?);
        } else if header.kind == DICTIONARY.tag {
            self.note_unknown_columns(section, DICTIONARY)?;
            let shared = known.dictionary.runs.iter().find(|run| is_this(&run.section)).cloned();
            let runs = &self.dictionary.runs;
            if header.span.first != Span::after(runs.last().map(|run| run.section.header().span)).first {
                return Err(section.corrupt("it does not follow the run before"));
            }
            // The ids follow from the runs before, so nothing of this one has to be read yet.
            let first_ids = TABLES.map(|table| self.dictionary.next_id(table));
            let shared = shared.filter(|run| TABLES.map(|table| run.table(table).ids.start) == first_ids);
            let open = || DictionaryRun::open_at(section, &first_ids).map(Arc::new);
            self.dictionary.runs.push(shared.map_or_else(open, Ok)?);
            self.dictionary.is_reduced |= section.has_column(REDUCED);
        } else if header.kind == MODEL.tag {
            self.note_unknown_columns(section, MODEL)?;
            self.embedder = Some(read_embedder(section)?);
            self.embedder_section = Some(section.clone());
        } else if let Some(kind) = LIST_KINDS.into_iter().find(|kind| kind.tag == header.kind) {
            self.note_unknown_columns(section, kind)?;
        } else if header.kind == RECEIPTS.tag {
            self.note_unknown_columns(section, RECEIPTS)?;
            self.receipts = Some(section.clone());
        } else if ivf::facet_of(header.kind).is_none() {
            self.note_unknown("section", header.kind, header.need)?;
        }
        Ok(())
    }

    fn note_unknown_columns(&mut self, section: &Section, kind: Kind) -> Result<()> {
        section.unknown_columns(kind).try_for_each(|entry| self.note_unknown("column", entry.tag, entry.need))
    }

    fn note_unknown(&mut self, noun: &str, tag: Tag, need: u32) -> Result<()> {
        let feature = format!("the {noun} {tag}");
        match need {
            OPTIONAL => {}
            NEEDED_TO_WRITE => self.blocks_writing = Some(feature),
            _ => return Err(Error::NewerFormat { action: "read", feature }),
        }
        Ok(())
    }

    pub fn check_writable(&self) -> Result<()> {
        if self.dictionary.is_reduced {
            return Err(Error::Reduced);
        }
        self.blocks_writing
            .clone()
            .map_or(Ok(()), |feature| Err(Error::NewerFormat { action: "write", feature }))
    }

    /// The sections that a commit of this catalog links to.
    pub fn sections(&self) -> Vec<Arc<Section>> {
        let runs = self.dictionary.runs.iter().map(|run| &run.section);
        let segments = self.segments.iter().map(|segment| &segment.section);
        let indexes = self
            .indexes
            .iter()
            .map(|index| &index.section)
            .chain(self.lists.sections())
            .chain(&self.receipts);
        self.embedder_section.iter().chain(runs).chain(indexes).chain(segments).cloned().collect()
    }

    pub fn receipts(&self) -> Result<Vec<Receipt>> {
        self.receipts.as_ref().map_or(Ok(Vec::new()), |section| Ok(section.column(LOGS)?.all()?.to_vec()))
    }

    /// Whether it is settled where the file's vectors come from: an embedder, or the callers themselves.
    pub fn has_origin(&self) -> bool {
        self.embedder.is_some()
            || self.totals.episodes > 0
            || self.dictionary.dimension.is_some()
            || self.has_hidden_origin
    }

    pub fn record(&self, ordinal: usize, index: usize) -> Result<Record<'_>> {
        self.segments[ordinal].record(ordinal, index)
    }

    /// The newest record of `id` in the `count` oldest segments, even if it is a tombstone.
    pub fn find_among(&self, count: usize, id: &str) -> Result<Option<Record<'_>>> {
        (0..count).rev().find_map(|ordinal| self.segments[ordinal].find(ordinal, id).transpose()).transpose()
    }

    /// The *head* of episode `id`: the record that says what it is now.
    pub fn find(&self, id: &str) -> Result<Option<Record<'_>>> {
        self.membership
            .admit(self.find_among(self.segments.len(), id)?.filter(|record| !record.has_flag(DELETED)))
    }

    /// The head of the episode that `record`'s steps are part of, unless they were deleted or replaced.
    #[inline]
    pub fn head_of<'a>(&'a self, record: Record<'a>) -> Result<Option<Record<'a>>> {
        let mut head = record;
        for (ordinal, segment) in self.segments.iter().enumerate().skip(record.ordinal + 1) {
            match segment.find_revision(ordinal, record.id)? {
                Some(newer) if newer.row.first_step == 0 => return Ok(None),
                Some(newer) => head = newer,
                None => {}
            }
        }
        self.membership.admit((!head.has_flag(DELETED)).then_some(head))
    }

    /// Whether `record` says what its episode is now.
    pub fn is_head(&self, record: Record) -> Result<bool> {
        Ok(self.head_of(record)?.is_some_and(|head| head.ordinal == record.ordinal))
    }

    /// The records that hold the steps of `head` from position `from` on, in order.
    pub fn extents<'a>(&'a self, head: Record<'a>, from: usize) -> Result<Vec<Record<'a>>> {
        let (mut extents, mut earliest) = (vec![head], head);
        while earliest.positions().start > from {
            let before = self.find_among(earliest.ordinal, head.id)?;
            let before = before.filter(|before| before.positions().end == earliest.positions().start);
            earliest = before
                .ok_or_else(|| earliest.segment.records.corrupt("an episode's earlier steps are missing"))?;
            extents.push(earliest);
        }
        extents.reverse();
        Ok(extents)
    }

    /// The goal in force after the first `steps` steps of the episode.
    pub fn goal_after(&self, head: Record, steps: usize) -> Result<GoalId> {
        let Some(last) = steps.checked_sub(1) else { return head.goal() };
        let extent = self.extents(head, last)?[0];
        extent.goal_at(extent.row_of(last))
    }

    /// The extent and row of the episode's earliest step for which `is_wanted` is true.
    pub fn first_step_where<'a>(
        &'a self,
        head: Record<'a>,
        is_wanted: impl Fn(&Record<'a>, usize) -> Result<bool>,
    ) -> Result<Option<(Record<'a>, usize)>> {
        for extent in self.extents(head, 0)? {
            for row in extent.rows() {
                if is_wanted(&extent, row)? {
                    return Ok(Some((extent, row)));
                }
            }
        }
        Ok(None)
    }

    /// The head of every episode, in the order of their arrival.
    pub fn heads(&self) -> Result<Vec<Record<'_>>> {
        if !self.membership.scope.is_empty() {
            return self.shortlisted_heads(&[]);
        }
        let (mut heads, mut overridden) = (Vec::new(), HashSet::new());
        for (ordinal, segment) in self.segments.iter().enumerate().rev() {
            for record in segment.all_records(ordinal) {
                let record = record?;
                if !record.has_flag(DELETED) && !overridden.contains(record.id) {
                    heads.push(record);
                }
                if record.has_flag(REVISES) {
                    overridden.insert(record.id);
                }
            }
        }
        heads.sort_by_key(|head| head.row.serial);
        Ok(heads)
    }
}
