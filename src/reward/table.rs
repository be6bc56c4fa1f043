//! The paper's rule for a long scan: every phrase of the goals is compared with every stored one beforehand.
//!
//! That is a matrix product, in which a comparison costs a small part of what it does alone. The rewards are the
//! [tracker](super::Tracker)'s, to the bit.

use std::collections::HashMap;
use std::hint::black_box;
use std::ops::Range;

use super::overlay::Overlay;
use super::paper;
use super::phrases::similarity_of;
use super::rule::Rule;
use super::tracker::Tracker;
use crate::format::dictionary::{ABSENT, OBJECTS, ObjectId, VectorId};
use crate::kernel::{Columns, prefetch};
use crate::threads;

/// The most similarities in a table: 128 MiB.
const MOST_CELLS: usize = 1 << 25;
/// The numbers of the goal phrases that are compared at a time: few enough to stay in the L2 cache.
const NUMBERS_AT_ONCE: usize = 1 << 16;
/// An episode reads so many cells of a row for each step, or their neighbours, that it pays to fetch the whole.
const FETCHED_PER_STEP: usize = 128;
/// What other work costs, in cells of the table: reading an object, and what the tracker loses on a comparison of phrases
/// and on scoring a pair of objects.
const CELLS_PER_OBJECT: usize = 24;
const CELLS_PER_COMPARISON: usize = 12;
const CELLS_PER_SCORING: usize = 3;

/// Numbers phrases in the order in which they are met.
#[derive(Default)]
struct Numbering {
    numbers: HashMap<VectorId, u32>,
    ids: Vec<VectorId>,
}

impl Numbering {
    fn number(&mut self, id: VectorId) -> u32 {
        *self.numbers.entry(id).or_insert_with(|| {
            self.ids.push(id);
            self.ids.len() as u32 - 1
        })
    }
}

/// Objects whose phrases are rows or columns of the table.
#[derive(Default)]
struct Objects {
    phrases: Numbering,
    /// The name of each, and where its attributes are.
    objects: Vec<(u32, Range<u32>)>,
    attributes: Vec<[u32; 2]>,
}

impl Objects {
    fn push(&mut self, id: ObjectId, overlay: &Overlay) -> Option<()> {
        let (object, start) = (overlay.object(id).ok()?, self.attributes.len() as u32);
        let numbered =
            object.attributes().iter().map(|pair| pair.map(|phrase| self.phrases.number(phrase.vector)));
        self.attributes.extend(numbered);
        let end = u32::try_from(self.attributes.len()).ok()?;
        self.objects.push((self.phrases.number(object.name().vector), start..end));
        Some(())
    }

    #[inline]
    fn get(&self, index: usize) -> Option<(usize, &[[u32; 2]])> {
        let (name, attributes) = self.objects.get(index)?;
        Some((*name as usize, &self.attributes[attributes.start as usize..attributes.end as usize]))
    }
}

pub(crate) struct Table {
    wanted: Objects,
    places: HashMap<ObjectId, usize>,
    /// Every object of the dictionary, in the order of the ids.
    stored: Objects,
    similarities: Vec<f32>,
}

impl Table {
    /// The work that a table would have saved `tracker` so far, in cells.
    pub fn saving(tracker: &Tracker) -> usize {
        let memos = &tracker.pairs.memos;
        memos.comparisons * CELLS_PER_COMPARISON + memos.scorings * CELLS_PER_SCORING
    }

    /// A table for the objects of `goals`, if it costs less than its `saving`. Damage gives
    /// `None` too, and is for the tracker to report if it matters.
    pub fn if_quicker(
        tracker: &Tracker,
        saving: usize,
        goals: impl FnOnce() -> Option<Vec<ObjectId>>,
    ) -> Option<Self> {
        if !tracker.rule().is_plain() {
            return None;
        }
        let (overlay, mut places) = (&tracker.pairs.overlay, HashMap::new());
        let ids = OBJECTS.lowest_id..overlay.catalog.union().next_id(OBJECTS);
        let most_cells = saving.checked_sub(ids.len() * CELLS_PER_OBJECT)?.min(MOST_CELLS);
        let (mut wanted, mut stored) = (Objects::default(), Objects::default());
        for id in goals()? {
            if *places.entry(id).or_insert(wanted.objects.len()) == wanted.objects.len() {
                wanted.push(id, overlay)?;
            }
        }
        // The stored phrases are copied, and so are the objects.
        let dimension = overlay.catalog.dictionary.dimension?;
        let copies = |stored: &Objects| stored.phrases.ids.len() * dimension + 2 * stored.attributes.len();
        for id in ids {
            stored.push(id, overlay)?;
            if wanted.phrases.ids.len() * stored.phrases.ids.len() + copies(&stored) > most_cells {
                return None;
            }
        }
        let similarities = compare(&wanted.phrases, &stored.phrases, overlay)?;
        Some(Self { wanted, places, stored, similarities })
    }

    #[inline]
    fn row(&self, phrase: usize) -> &[f32] {
        let width = self.stored.phrases.ids.len();
        &self.similarities[phrase * width..][..width]
    }

    /// For scoring about so many `steps` against the present goal of `tracker`.
    pub fn toward(&self, tracker: &Tracker, steps: usize) -> Option<Aimed<'_>> {
        let rows_of = |id| {
            let (name, attributes) = self.wanted.get(*self.places.get(&id)?)?;
            Some((
                self.row(name),
                attributes.iter().map(|pair| pair.map(|phrase| self.row(phrase as usize))).collect(),
            ))
        };
        let goal: Vec<Rows> = tracker.goal_objects().map(rows_of).collect::<Option<_>>()?;
        if self.stored.phrases.ids.len() <= steps * FETCHED_PER_STEP {
            // They are read, since the CPU drops most of so many prefetches.
            for [_, values] in goal.iter().flat_map(|(_, attributes)| attributes) {
                black_box(values.as_chunks::<16>().0.iter().fold(0, |all, line| all | line[0].to_bits()));
            }
        }
        Some(Aimed { stored: &self.stored, goal, ids: Vec::new(), changed: Vec::new(), scores: Vec::new() })
    }
}

fn compare(rows: &Numbering, columns: &Numbering, overlay: &Overlay) -> Option<Vec<f32>> {
    let dimension = overlay.catalog.dictionary.dimension?;
    let vector = |&id| if id == ABSENT { Some(vec![0.0; dimension].into()) } else { overlay.vector(id).ok() };
    let [wanted, stored] = [rows, columns].map(|all| all.ids.iter().map(vector).collect::<Option<Vec<_>>>());
    let (wanted, stored) = (wanted?, stored.filter(|stored| !stored.is_empty())?);
    let (packed, height) =
        (Columns::new(&stored, dimension), (NUMBERS_AT_ONCE / dimension).next_multiple_of(8));
    let mut table = vec![0.0; wanted.len() * stored.len()];
    let blocks = wanted.chunks(height).zip(table.chunks_mut(height * stored.len()));
    let are_finite = threads::map_if(wanted.len() > 2 * height, blocks, |(wanted, cells)| {
        packed.dots(&Vec::from_iter(wanted.iter().map(|vector| &**vector)), cells);
        let is_finite = cells.iter().fold(true, |so_far, cell| so_far & cell.is_finite());
        cells.iter_mut().for_each(|cell| *cell = similarity_of(*cell));
        is_finite
    });
    for (row, id) in rows.ids.iter().enumerate().filter(|&(_, &id)| id != ABSENT) {
        columns
            .numbers
            .get(id)
            .into_iter()
            .for_each(|&column| table[row * stored.len() + column as usize] = 1.0);
    }
    are_finite.into_iter().all(|is_finite| is_finite).then_some(table)
}

/// The rows of a goal object's name, and of each key and its value.
type Rows<'t> = (&'t [f32], Vec<[&'t [f32]; 2]>);

pub(crate) struct Aimed<'t> {
    stored: &'t Objects,
    goal: Vec<Rows<'t>>,
    /// The objects of the last state, and each one's score against each of the goal.
    ids: Vec<ObjectId>,
    scores: Vec<f32>,
    changed: Vec<(usize, usize, &'t [[u32; 2]])>,
}

impl Aimed<'_> {
    /// `None` if an object is not in the dictionary, after which it is of no more use.
    #[inline]
    pub fn reward(&mut self, state: &[ObjectId]) -> Option<f32> {
        let count = self.goal.len();
        // An id that differs makes each new slot count as changed.
        self.ids.truncate(state.len());
        self.ids.extend(state[self.ids.len()..].iter().map(|id| !id));
        self.scores.resize(state.len() * count, 0.0);
        // The changed objects are all found before any is read, so that their cache misses overlap.
        for (slot, (&id, known)) in state.iter().zip(&mut self.ids).enumerate() {
            if std::mem::replace(known, id) != id {
                let (name, attributes) = self.stored.get(id.checked_sub(OBJECTS.lowest_id)? as usize)?;
                prefetch(attributes);
                self.changed.push((slot, name, attributes));
            }
        }
        for (slot, name, attributes) in self.changed.drain(..) {
            for (score, (names, wanted)) in self.scores[slot * count..].iter_mut().zip(&self.goal) {
                let total = wanted.iter().fold(0.0, |total, rows| total + routed_value(rows, attributes));
                *score = paper::score(names[name], total, wanted.len());
            }
        }
        let higher = |best: f32, score: f32| if score > best { score } else { best };
        let best =
            |wanted: usize| (0..state.len()).map(|slot| self.scores[slot * count + wanted]).fold(0.0, higher);
        let total = (0..count).map(best).fold(0.0, |total, best| total + best);
        Some(Rule::new().paper(true).reward(total, count as f32))
    }
}

/// The similarity of the value under the first of the most similar keys.
#[inline]
fn routed_value([keys, values]: &[&[f32]; 2], attributes: &[[u32; 2]]) -> f32 {
    let (mut best, mut routed) = (f32::NEG_INFINITY, u32::MAX);
    for &[key, value] in attributes {
        let similarity = keys[key as usize];
        routed = std::hint::select_unpredictable(similarity > best, value, routed);
        best = if similarity > best { similarity } else { best };
    }
    values.get(routed as usize).copied().unwrap_or(0.0)
}
