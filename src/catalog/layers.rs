//! A catalog that spans several files: read-only bases, and a top file.
//!
//! Its segments are those of each file in turn, the lowest base first. No id is live in two files, and an episode's
//! records are all in one. A segment's ids of texts and vectors are those of its own file, so they are read from
//! [`dictionary_of`](Catalog::dictionary_of). The catalog's own dictionary is empty.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::union::Overlap;
use super::{Catalog, Dictionary, Record};
use crate::error::Result;
use crate::format::commit::Totals;
use crate::format::dictionary::TABLES;
use crate::limits;

/// In the order of arrival, each file's serial numbers are kept apart by the bits from here up.
const LAYER_BIT: u32 = 56;
const _: () = assert!(limits::BASES < 1 << (u64::BITS - LAYER_BIT));

/// One of the files.
#[derive(Clone)]
pub(crate) struct Layer {
    /// A base is without the episodes that the files above it hide or replace.
    pub file: Arc<Catalog>,
    pub path: Option<Arc<Path>>,
    /// The serial number of the episode that each of these ids has replaced.
    pub replaced: HashMap<Box<str>, u64>,
}

pub(super) struct Placed {
    pub layer: Layer,
    segments: Range<usize>,
    /// For each table, what its ids are raised by in the [union](super::Union).
    pub shifts: [u32; TABLES.len()],
    /// One for each run of its dictionary, unless it is the lowest.
    pub overlaps: Vec<Arc<Overlap>>,
}

/// A value for each file of a catalog.
pub(crate) struct PerFile<T> {
    top: T,
    /// Each with the end of its segments.
    bases: Vec<(usize, T)>,
}

impl<T> PerFile<T> {
    pub fn new(catalog: &Catalog, make: impl Fn(&Dictionary) -> Result<T>) -> Result<Self> {
        let base = |placed: &Placed| Ok((placed.segments.end, make(&placed.layer.file.dictionary)?));
        let bases = catalog.placed()[..catalog.bases()].iter().map(base).collect::<Result<_>>()?;
        Ok(Self { top: make(&catalog.top().dictionary)?, bases })
    }

    /// That of the file which has the segment `ordinal`.
    #[inline]
    pub fn at(&self, ordinal: usize) -> &T {
        self.bases.iter().find(|(end, _)| ordinal < *end).map_or(&self.top, |(_, value)| value)
    }
}

/// The place in the order of arrival of the episode that has `serial` in the file `layer`.
pub(crate) fn layered_serial(layer: usize, serial: u64) -> u64 {
    (layer as u64) << LAYER_BIT | serial & ((1 << LAYER_BIT) - 1)
}

impl Catalog {
    /// Joins files of one model. It keeps what `earlier` has worked out about those that have not changed.
    pub fn layered(layers: Vec<Layer>, earlier: &Self) -> Result<Self> {
        let (mut joined, mut all) = (Self::default(), Vec::<Placed>::new());
        let (mut shifts, mut is_as_before) = ([0; TABLES.len()], true);
        for (index, layer) in layers.into_iter().enumerate() {
            let (file, first) = (layer.file.clone(), joined.segments.len());
            let before = earlier.placed().get(index).filter(|_| is_as_before);
            let known = before.map_or(&[][..], |before| &before.overlaps);
            let runs = file.dictionary.runs.iter().filter(|_| index > 0);
            let overlaps = runs.map(|run| Overlap::of(run, known)).collect();
            is_as_before = before.is_some_and(|before| Arc::ptr_eq(&before.layer.file, &file));
            joined.absorb(&file);
            all.push(Placed { layer, segments: first..joined.segments.len(), shifts, overlaps });
            for table in TABLES {
                let end = shifts[table.index] as usize + file.dictionary.next_id(table) as usize;
                shifts[table.index] = limits::narrow(end, "dictionary entries")? - table.lowest_id;
            }
        }
        Ok(Self { layers: Some(all.into()), ..joined })
    }

    /// Whether its overrides go with its episodes into another file. Over bases they have been applied already, and
    /// a scope must not learn the ids of other tenants.
    pub fn passes_on_overrides(&self) -> bool {
        self.bases() == 0 && self.membership.scope.is_empty()
    }

    /// That of the highest of its files which is tuned.
    pub fn tuned(&self) -> &crate::types::Tuned {
        let mut all = self.files().rev().map(|(file, _)| &file.properties.tuned);
        all.find(|tuned| !tuned.is_empty()).unwrap_or(&self.properties.tuned)
    }

    /// Puts `file` on top.
    fn absorb(&mut self, file: &Self) {
        let (ours, theirs) = (self.totals, file.totals);
        self.totals = Totals {
            episodes: ours.episodes.saturating_add(theirs.episodes),
            steps: ours.steps.saturating_add(theirs.steps),
            failed_episodes: ours.failed_episodes.saturating_add(theirs.failed_episodes),
            dimension: ours.dimension.max(theirs.dimension),
            ..Totals::default()
        };
        // If any file's vectors may be misread, so may those of the whole.
        if self
            .embedder
            .as_ref()
            .is_none_or(|ours| file.embedder.as_ref().is_some_and(|id| ours.supersedes(id)))
        {
            self.embedder.clone_from(&file.embedder);
        }
        self.dictionary.dimension = self.dictionary.dimension.or(file.dictionary.dimension);
        self.dictionary.is_reduced |= file.dictionary.is_reduced;
        self.has_hidden_origin |= file.has_origin();
        self.blocks_writing = self.blocks_writing.take().or_else(|| file.blocks_writing.clone());
        self.segments.extend_from_slice(&file.segments);
        self.indexes.extend_from_slice(&file.indexes);
        (self.properties, self.receipts) = (file.properties.clone(), file.receipts.clone());
    }

    /// Keeps what is true of the file `original`, of which this is an amended view.
    pub fn take_after(&mut self, original: &Self) {
        (self.has_hidden_origin, self.blocks_writing) =
            (original.has_origin(), original.blocks_writing.clone());
    }

    #[inline]
    pub(super) fn placed(&self) -> &[Placed] {
        self.layers.as_deref().unwrap_or_default()
    }

    #[inline]
    pub(super) fn placed_at(&self, ordinal: usize) -> Option<&Placed> {
        self.placed().iter().find(|placed| ordinal < placed.segments.end)
    }

    pub fn bases(&self) -> usize {
        self.placed().len().saturating_sub(1)
    }

    /// The bases and then the top file, or none if there is only one file.
    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.placed().iter().map(|placed| &placed.layer)
    }

    pub fn top(&self) -> &Self {
        self.placed().last().map_or(self, |top| &top.layer.file)
    }

    /// Each file with the ordinals of its segments, the lowest first.
    pub fn files(&self) -> impl DoubleEndedIterator<Item = (&Self, Range<usize>)> {
        let alone = self.layers.is_none().then_some((self, 0..self.segments.len()));
        self.placed().iter().map(|placed| (&*placed.layer.file, placed.segments.clone())).chain(alone)
    }

    /// Which of the files has the segment `ordinal`.
    pub fn layer_of(&self, ordinal: usize) -> usize {
        self.placed().partition_point(|placed| placed.segments.end <= ordinal)
    }

    /// The file that has the segment `ordinal`. Its own ordinals begin at 0.
    #[inline]
    pub fn file_of(&self, ordinal: usize) -> &Self {
        self.placed_at(ordinal).map_or(self, |placed| &placed.layer.file)
    }

    #[inline]
    pub fn dictionary_of(&self, ordinal: usize) -> &Dictionary {
        &self.file_of(ordinal).dictionary
    }

    /// The segments that may override the records of the segment `ordinal`.
    #[inline]
    pub fn newer_segments(&self, ordinal: usize) -> Range<usize> {
        ordinal + 1..self.placed_at(ordinal).map_or(self.segments.len(), |placed| placed.segments.end)
    }

    /// The place of a record's episode in the order of arrival.
    #[inline]
    pub fn serial(&self, record: &Record) -> u64 {
        self.serial_of_replaced(record).unwrap_or_else(|| self.own_serial(record.ordinal, record.row.serial))
    }

    /// The same for an episode of the segment `ordinal` that has replaced none of a base.
    #[inline]
    pub fn own_serial(&self, ordinal: usize, serial: u64) -> u64 {
        if self.layers.is_some() { layered_serial(self.layer_of(ordinal), serial) } else { serial }
    }

    #[inline]
    pub fn serial_of_replaced(&self, record: &Record) -> Option<u64> {
        self.placed_at(record.ordinal)?.layer.replaced.get(record.id).copied()
    }
}
