//! The dictionaries of all of a catalog's files as one, for work that compares their entries.
//!
//! Each file's ids are *shifted* to follow those of the file below. A text that several files have therefore has
//! several ids. Looking it up gives the lowest, and so does reading an object, so that equal phrases have equal ids.

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use super::layers::Placed;
use super::lists::{Postings, Scanned, WordLists};
use super::{Bits, Catalog, Dictionary, DictionaryRun, States};
use crate::error::{Error, Result};
use crate::format::dictionary::{
    ABSENT, GoalId, Identity, OBJECTS, ObjectId, TEXTS, Table, TextId, VECTORS, VectorId,
};
use crate::format::object::StoredObject;
use crate::format::states::Content;

/// What one run shares with the files below it, worked out when it is first needed.
pub(super) struct Overlap {
    run: Arc<DictionaryRun>,
    repeats: Scanned<Repeats>,
    objects: OnceLock<Box<[ObjectRecords]>>,
}

/// One object, with the lowest id of each of its phrases.
type ObjectRecords = Scanned<Box<[Content]>>;

/// The texts of a run that a lower file has too.
struct Repeats {
    /// Counted from the run's first.
    texts: Bits,
    count: usize,
    words: u64,
}

impl Overlap {
    pub fn of(run: &Arc<DictionaryRun>, known: &[Arc<Self>]) -> Arc<Self> {
        let new =
            || Arc::new(Self { run: run.clone(), repeats: Scanned::default(), objects: OnceLock::new() });
        known.iter().find(|known| Arc::ptr_eq(&known.run, run)).cloned().unwrap_or_else(new)
    }

    fn repeats(&self, own: &Dictionary, lists: &[&WordLists], below: &[Placed]) -> Result<&Repeats> {
        self.repeats.get_or(|| {
            let table = self.run.table(TEXTS);
            let mut repeats = Repeats { texts: Bits::new(table.ids.len()), count: 0, words: 0 };
            // In the order of the keys, the lower files' look-up columns are read from end to end.
            for row in table.lookup.all()? {
                let identity = Identity::Bytes(own.text(row.id)?.unwrap_or_default().as_bytes());
                let find =
                    |lower: &Placed| lower.layer.file.dictionary.find(TEXTS, identity, row.key).transpose();
                let is_repeat = below.iter().find_map(find).transpose()?.is_some();
                repeats.texts.set(row.id.wrapping_sub(table.ids.start) as usize, is_repeat);
            }
            let lengths = lists.iter().map(|lists| lists.lengths()).collect::<Result<Vec<_>>>()?;
            for (_, &length) in
                lengths.into_iter().flatten().enumerate().filter(|&(at, _)| repeats.texts.has(at))
            {
                (repeats.count, repeats.words) = (repeats.count + 1, repeats.words + u64::from(length));
            }
            Ok(repeats)
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Union<'c>(&'c Catalog);

#[inline]
fn shifted(id: u32, table: Table, shift: u32) -> u32 {
    if id < table.lowest_id { id } else { id.saturating_add(shift) }
}

impl Catalog {
    #[inline]
    pub fn union(&self) -> Union<'_> {
        Union(self)
    }
}

impl<'c> Union<'c> {
    #[inline]
    fn shift(self, ordinal: usize, table: Table) -> u32 {
        self.0.placed_at(ordinal).map_or(0, |placed| placed.shifts[table.index])
    }

    /// The id of what the segment `ordinal` calls `id`.
    #[inline]
    pub fn id(self, ordinal: usize, table: Table, id: u32) -> u32 {
        shifted(id, table, self.shift(ordinal, table))
    }

    /// The ids of the objects that the segment `ordinal` calls `ids`.
    #[inline]
    pub fn objects(self, ordinal: usize, ids: &[ObjectId]) -> Cow<'_, [ObjectId]> {
        match self.shift(ordinal, OBJECTS) {
            0 => ids.into(),
            shift => ids.iter().map(|&id| shifted(id, OBJECTS, shift)).collect(),
        }
    }

    /// The objects of the goal that the segment `ordinal` calls `id`.
    pub fn goal(self, ordinal: usize, id: GoalId) -> Result<Cow<'c, [ObjectId]>> {
        Ok(self.objects(ordinal, self.0.dictionary_of(ordinal).goal(id)?))
    }

    pub fn states(self, ordinal: usize) -> Option<SegmentStates<'c>> {
        let states = self.0.segments[ordinal].states.as_deref()?;
        Some(SegmentStates {
            states,
            dictionary: self.0.dictionary_of(ordinal),
            shift: self.shift(ordinal, OBJECTS),
        })
    }

    /// Which file has entry `id`, its dictionary, and its id there.
    #[inline]
    pub fn locate(self, table: Table, id: u32) -> (usize, &'c Dictionary, u32) {
        let (all, number) = (self.0.placed(), id.checked_sub(table.lowest_id));
        let layer = all.iter().rposition(|placed| Some(placed.shifts[table.index]) <= number).unwrap_or(0);
        all.get(layer).map_or((0, &self.0.dictionary, id), |placed| {
            (layer, &placed.layer.file.dictionary, id - placed.shifts[table.index])
        })
    }

    pub fn next_id(self, table: Table) -> u32 {
        self.0.top().dictionary.next_id(table)
            + self.0.placed().last().map_or(0, |top| top.shifts[table.index])
    }

    #[inline]
    pub fn text(self, id: TextId) -> Result<&'c str> {
        let (_, dictionary, id) = self.locate(TEXTS, id);
        dictionary.text(id).map(Option::unwrap_or_default)
    }

    #[inline]
    pub fn vector(self, id: VectorId) -> Result<Cow<'c, [f32]>> {
        let (_, dictionary, id) = self.locate(VECTORS, id);
        dictionary.vector(id)
    }

    #[inline]
    pub fn object(self, id: ObjectId) -> Result<StoredObject<'c>> {
        match self.locate(OBJECTS, id) {
            (0, dictionary, id) => dictionary.object(id),
            (layer, _, id) => self.upper_object(&self.0.placed()[layer], id),
        }
    }

    #[inline(never)]
    fn upper_object(self, placed: &'c Placed, id: ObjectId) -> Result<StoredObject<'c>> {
        let dictionary = &placed.layer.file.dictionary;
        let holds = |overlap: &&Arc<Overlap>| overlap.run.table(OBJECTS).ids.contains(&id);
        let overlap = placed.overlaps.iter().find(holds).ok_or_else(|| dictionary.malformed(id))?;
        let ids = &overlap.run.table(OBJECTS).ids;
        let objects = overlap.objects.get_or_init(|| ids.clone().map(|_| Scanned::default()).collect());
        let lowest = |&record: &Content| {
            if record.is_mark() {
                return Ok(record);
            }
            let text = |id| dictionary.text(id).map(Option::unwrap_or_default);
            let vector = match record.vector {
                ABSENT => Some(ABSENT),
                vector => self.embedding(text(dictionary.source(vector)?)?)?,
            };
            let ids = self.find_text(text(record.text)?)?.zip(vector);
            ids.map(|(text, vector)| Content { text, vector }).ok_or_else(|| dictionary.malformed(id))
        };
        let records = objects[(id - ids.start) as usize]
            .get_or(|| dictionary.object(id)?.records.iter().map(lowest).collect())?;
        StoredObject::new(records).ok_or_else(|| dictionary.malformed(id))
    }

    #[cold]
    pub fn malformed(self, id: ObjectId) -> Error {
        let (_, dictionary, id) = self.locate(OBJECTS, id);
        dictionary.malformed(id)
    }

    fn lowest(self, table: Table, find: impl Fn(&Dictionary) -> Result<Option<u32>>) -> Result<Option<u32>> {
        for (layer, (file, _)) in self.0.files().enumerate() {
            if let Some(id) = find(&file.dictionary)? {
                let shift = self.0.placed().get(layer).map_or(0, |placed| placed.shifts[table.index]);
                return Ok(Some(shifted(id, table, shift)));
            }
        }
        Ok(None)
    }

    pub fn find_text(self, text: &str) -> Result<Option<TextId>> {
        self.lowest(TEXTS, |dictionary| dictionary.find_text(text))
    }

    /// The stored embedding of `text`, if it has one.
    pub fn embedding(self, text: &str) -> Result<Option<VectorId>> {
        self.lowest(VECTORS, |dictionary| dictionary.embedding(text))
    }

    /// The word lists of all the texts, in the order of their ids.
    pub fn vocabulary(self) -> Result<Vocabulary<'c>> {
        let mut all = Vocabulary { ranges: Vec::new(), texts: 0, words: 0 };
        for (layer, (file, _)) in self.0.files().enumerate() {
            let placed = self.0.placed().get(layer);
            let shift = placed.map_or(0, |placed| placed.shifts[TEXTS.index]);
            for (place, run) in file.dictionary.runs.iter().enumerate() {
                let lists = file.lists.words(&file.dictionary, run)?;
                let overlap = placed.and_then(|placed| placed.overlaps.get(place));
                let repeats =
                    overlap.map(|it| it.repeats(&file.dictionary, &lists, &self.0.placed()[..layer]));
                let repeats = repeats.transpose()?.filter(|repeats| repeats.count > 0);
                for lists in lists {
                    let Range { start, end } = lists.texts()?;
                    let repeats =
                        repeats.map(|it| (&it.texts, (start - run.table(TEXTS).ids.start) as usize));
                    all.ranges.push(TextRange { lists, texts: start + shift..end + shift, repeats });
                    all.texts += (end - start) as usize;
                    all.words = all.words.saturating_add(lists.words()?);
                }
                all.texts -= repeats.map_or(0, |repeats| repeats.count);
                all.words = all.words.saturating_sub(repeats.map_or(0, |repeats| repeats.words));
            }
        }
        Ok(all)
    }
}

/// Its counts take each distinct text once, however many files have it.
pub(crate) struct Vocabulary<'c> {
    pub ranges: Vec<TextRange<'c>>,
    pub texts: usize,
    pub words: u64,
}

pub(crate) struct TextRange<'c> {
    pub lists: &'c WordLists,
    pub texts: Range<TextId>,
    /// The run's repeats, and the place of this range's first text in them.
    repeats: Option<(&'c Bits, usize)>,
}

impl TextRange<'_> {
    /// How many texts of `list` no lower file has.
    pub fn count(&self, list: &Postings) -> Result<usize> {
        let Some((repeats, first)) = self.repeats else { return Ok(list.count) };
        Ok(list.to_vec()?.into_iter().filter(|&(text, _)| !repeats.has(first + text as usize)).count())
    }
}

/// A segment's states, with what it takes to name their objects in the union.
#[derive(Clone, Copy)]
pub(crate) struct SegmentStates<'c> {
    states: &'c States,
    /// That of the segment's file.
    pub dictionary: &'c Dictionary,
    shift: u32,
}

impl SegmentStates<'_> {
    /// The union's id of the `index`-th distinct object.
    pub fn object(&self, index: u32) -> Result<ObjectId> {
        Ok(shifted(*self.states.distinct.get(index as usize)?, OBJECTS, self.shift))
    }
}

impl Deref for SegmentStates<'_> {
    type Target = States;

    fn deref(&self) -> &States {
        self.states
    }
}
