//! One commit as a whole: which episodes exist, and in which segments their steps lie.
//!
//! A *record* is one version of an episode, its *extent* is the steps stored with it, and an episode's *head*
//! is its newest record. A segment's *ordinal* is its position in the catalog, 0 being the oldest.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::ivf::Ivf;
use super::layers::Placed;
use super::lists::StoredLists;
use super::{Dictionary, DictionaryRun, Membership, Record, Segment, read_properties};
use crate::error::{Error, Result};
use crate::format::commit::{
    COMMIT, DIMENSION, FAILURES, FINGERPRINT, LOGS, MODEL, NAME, RECEIPTS, Receipt, TOTALS, Totals,
};
use crate::format::dictionary::{DICTIONARY, GoalId, REDUCED, TABLES};
use crate::format::ivf;
use crate::format::lists::LIST_KINDS;
use crate::format::properties::PROPERTIES;
use crate::format::section::{Kind, NEEDED_TO_WRITE, OPTIONAL, Tag};
use crate::format::segment::{DELETED, FacetKind, REVISES, SEGMENT, SPARE};
use crate::limits;
use crate::storage::{Commit, Section};
use crate::types::{EmbedderId, Properties};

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
    pub properties: Arc<Properties>,
    pub properties_section: Option<Arc<Section>>,
    pub receipts: Option<Arc<Section>>,
    pub failures: Option<Arc<Section>>,
    /// Each belongs to the segment that has its span.
    pub spares: Vec<Arc<Section>>,
    pub membership: Membership,
    /// The [files](super::layers) that it spans, if they are several.
    pub(super) layers: Option<Arc<[Placed]>>,
    /// Whether the file [has an origin](Self::has_origin), which a scope or an upper file may hide.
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
        catalog.with_derived(&commit.sections, known)
    }

    /// The catalog of a commit of `sections` and `totals`, which shares with this one the sections that both have.
    pub fn with_sections(&self, sections: &[Arc<Section>], totals: Totals) -> Result<Self> {
        let mut catalog = Self { totals, ..Self::default() };
        sections.iter().try_for_each(|section| catalog.add(section, self))?;
        catalog.with_derived(sections, self)
    }

    /// Adds the indexes and lists among `sections`.
    fn with_derived(mut self, sections: &[Arc<Section>], known: &Self) -> Result<Self> {
        self.dictionary.dimension = Some(self.totals.dimension as usize).filter(|&dimension| dimension > 0);
        for section in sections {
            self.add_index(section, known)?;
            self.lists.add(section, &self.segments)?;
        }
        Ok(self)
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
        self.file_of(ordinal).indexes.iter().map(|index| &**index).find(is_it)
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
            if !header.span.follows(self.segments.last().map(|segment| segment.section.header().span)) {
                return Err(section.corrupt("it does not follow the segment before"));
            }
            let shared = known.segments.iter().find(|segment| is_this(&segment.section)).cloned();
            self.segments.push(shared.map_or_else(|| Segment::open(section).map(Arc::new), Ok)?);
        } else if header.kind == DICTIONARY.tag {
            self.note_unknown_columns(section, DICTIONARY)?;
            let shared = known.dictionary.runs.iter().find(|run| is_this(&run.section)).cloned();
            if !header.span.follows(self.dictionary.runs.last().map(|run| run.section.header().span)) {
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
        } else if header.kind == PROPERTIES.tag {
            self.note_unknown_columns(section, PROPERTIES)?;
            self.properties = match known.properties_section.as_ref().is_some_and(is_this) {
                true => known.properties.clone(),
                false => Arc::new(read_properties(section)?),
            };
            self.properties_section = Some(section.clone());
        } else if header.kind == RECEIPTS.tag {
            self.note_unknown_columns(section, RECEIPTS)?;
            self.receipts = Some(section.clone());
        } else if header.kind == FAILURES.tag {
            self.note_unknown_columns(section, FAILURES)?;
            self.failures = Some(section.clone());
        } else if header.kind == SPARE.tag {
            self.note_unknown_columns(section, SPARE)?;
            self.spares.push(section.clone());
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
        self.check_understood()
    }

    /// Fails if a copy would lose something that a later release has added.
    pub fn check_understood(&self) -> Result<()> {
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
            .chain(&self.properties_section)
            .chain(&self.receipts)
            .chain(&self.failures)
            .chain(&self.spares);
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

    /// The newest record of `id` in the segments `ordinals`, even if it is a tombstone.
    pub fn find_among(&self, ordinals: Range<usize>, id: &str) -> Result<Option<Record<'_>>> {
        ordinals.rev().find_map(|ordinal| self.segments[ordinal].find(ordinal, id).transpose()).transpose()
    }

    /// The *head* of episode `id`: the record that says what it is now.
    pub fn find(&self, id: &str) -> Result<Option<Record<'_>>> {
        self.membership.admit(self.find_in_any_scope(id)?)
    }

    pub fn find_in_any_scope(&self, id: &str) -> Result<Option<Record<'_>>> {
        let newest = self.files().rev().filter_map(|(_, ordinals)| self.find_among(ordinals, id).transpose());
        let is_live = |found: &Result<Record>| !found.as_ref().is_ok_and(|record| record.has_flag(DELETED));
        { newest }.find(is_live).transpose()
    }

    /// The head of the episode that `record`'s steps are part of, unless they were deleted or replaced.
    #[inline]
    pub fn head_of<'a>(&'a self, record: Record<'a>) -> Result<Option<Record<'a>>> {
        let mut head = record;
        for ordinal in self.newer_segments(record.ordinal) {
            match self.segments[ordinal].find_revision(ordinal, record.id)? {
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
            let before = self.find_among(0..earliest.ordinal, head.id)?;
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

    /// The time of the episode's latest step or, if it has none, of its start.
    pub fn latest_time(&self, head: Record) -> Result<Option<f64>> {
        let mut latest = head.start_time().filter(|_| head.positions().end == 0);
        for extent in self.extents(head, 0)? {
            for row in extent.rows() {
                latest = latest.into_iter().chain(extent.time_at(row)?).reduce(f64::max);
            }
        }
        Ok(latest)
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
        let mut heads = self.gather_heads(0, |head| head)?;
        heads.sort_by_cached_key(|head| self.serial(head));
        Ok(heads)
    }

    /// Like [`heads`](Self::heads) in a third of the memory, for those in the segments from `first` on.
    pub fn each_head(&self, first: usize) -> Result<impl ExactSizeIterator<Item = Result<Record<'_>>>> {
        let mut places =
            self.gather_heads(first, |head| (self.serial(&head), head.ordinal as u32, head.index as u32))?;
        places.sort_unstable();
        places.shrink_to_fit();
        Ok(places.into_iter().map(|(_, ordinal, index)| self.record(ordinal as usize, index as usize)))
    }

    fn gather_heads<'a, T>(&'a self, first: usize, keep: impl Fn(Record<'a>) -> T) -> Result<Vec<T>> {
        let (mut heads, mut overridden) = (Vec::new(), HashSet::new());
        for (ordinal, segment) in self.segments.iter().enumerate().skip(first).rev() {
            // A file's records override only its own.
            if self.newer_segments(ordinal).is_empty() {
                overridden.clear();
            }
            for record in segment.all_records(ordinal) {
                let record = record?;
                if !record.has_flag(DELETED) && !overridden.contains(record.id) {
                    heads.extend(self.membership.admit(Some(record))?.map(&keep));
                }
                if record.has_flag(REVISES) {
                    overridden.insert(record.id);
                }
            }
        }
        Ok(heads)
    }

    /// The ids of the episodes that may differ in `later`, another commit of the same file.
    pub fn ids_changed_by<'a>(&'a self, later: &'a Self) -> Result<BTreeSet<&'a str>> {
        let mut ids = BTreeSet::new();
        // A merge drops an episode with its tombstone, so the segments that are gone count too.
        for (one, other) in [(self, later), (later, self)] {
            for (ordinal, segment) in one.segments.iter().enumerate() {
                if other.segments.iter().all(|other| other.section.link() != segment.section.link()) {
                    segment
                        .all_records(ordinal)
                        .try_for_each(|record| record.map(|found| _ = ids.insert(found.id)))?;
                }
            }
        }
        Ok(ids)
    }
}
