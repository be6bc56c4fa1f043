//! Choosing the episodes that a file can best spare: near-duplicates of those that stay, and then the old.

use std::collections::{BinaryHeap, HashMap};

use super::features;
use crate::catalog::{Bits, Catalog, Record};
use crate::error::Result;
use crate::format::dictionary::{OBJECTS, TABLES, TEXTS, VECTORS};
use crate::format::segment::{TEXT_VALUE, UNFINISHED};
use crate::interrupt::Interrupt;
use crate::write::Draft;

/// The oldest episode counts for this much of the newest.
const OLDEST: f64 = 0.5;
/// What many episodes have in common is likely to be needed again, so its weight is raised to this power.
const COMMON: f64 = 1.5;

// About what each takes in a compacted file, with its share of the indexes and lists.
const EPISODE_BYTES: usize = 140;
const STEP_BYTES: usize = 50;
const STATE_OBJECT_BYTES: usize = 5;
const ENTRY_BYTES: usize = 40;
const BYTES_PER_TEXT_BYTE: f64 = 1.3;
const BYTES_PER_DIMENSION: f64 = 4.6;

/// The episodes to evict, so that the others take about `share` of the bytes that all do.
pub(super) fn choose<'c>(catalog: &'c Catalog, share: f64, interrupt: &Interrupt) -> Result<Vec<Record<'c>>> {
    let (mut tally, mut sized) = (Tally::new(catalog), Vec::new());
    for head in by_worth(catalog, interrupt)? {
        interrupt.check()?;
        let before = tally.bytes;
        tally.add(head)?;
        sized.push((head, tally.bytes - before));
    }
    let mut room = share * tally.bytes;
    // One huge episode must not push out all the others.
    sized.sort_by_key(|&(_, bytes)| bytes > room / 2.0);
    let fits = |&(_, bytes): &(Record, f64)| {
        room -= bytes;
        room >= 0.0
    };
    Ok(sized.into_iter().skip_while(fits).map(|(head, _)| head).collect())
}

/// Every episode, with the last to go first.
fn by_worth<'c>(catalog: &'c Catalog, interrupt: &Interrupt) -> Result<Vec<Record<'c>>> {
    // One with no time is as old as the one that was added before it.
    let (mut aged, mut time) = (Vec::new(), f64::MIN);
    for head in catalog.heads()? {
        time = catalog.latest_time(head)?.unwrap_or(time);
        aged.push((time, head));
    }
    aged.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut weights, mut features) = (HashMap::<u32, f64>::new(), Vec::new());
    for (place, &(_, head)) in aged.iter().enumerate() {
        interrupt.check()?;
        let recency = OLDEST.powf(1.0 - place as f64 / aged.len() as f64);
        features.push(features::of(&Draft::whole(catalog, head)?, &catalog.dictionary)?);
        features[place].iter().for_each(|&feature| *weights.entry(feature).or_default() += recency);
    }
    weights.values_mut().for_each(|weight| *weight = weight.powf(COMMON));

    // The mean weight of what an episode would add. Its bits sort as it does, since it is not negative.
    let worth = |place: usize, weights: &HashMap<u32, f64>| {
        let (head, features) = (aged[place].1, &features[place]);
        let corrects_a_base = catalog.properties.overrides.contains_key(head.id);
        let added = features.iter().fold(0.0, |sum, feature| sum + weights[feature]);
        let success = 1.0 + head.outcome().unwrap_or(1.0).clamp(0.0, 1.0);
        let worth =
            if corrects_a_base { f64::INFINITY } else { success * added / features.len().max(1) as f64 };
        (worth.to_bits(), place)
    };
    // Greedy coverage. Worth only falls as others are kept, so only the leader's needs working out again.
    let mut waiting = BinaryHeap::from_iter((0..aged.len()).map(|place| worth(place, &weights)));
    let mut kept = Vec::new();
    while let Some((before, place)) = waiting.pop() {
        interrupt.check()?;
        let (head, now) = (aged[place].1, worth(place, &weights));
        if head.has_flag(UNFINISHED) {
            // It may still be running, so it is nobody's duplicate.
            kept.push(head);
        } else if now.0 < before {
            waiting.push(now);
        } else {
            weights.extend(features[place].iter().map(|&feature| (feature, 0.0)));
            kept.push(head);
        }
    }
    Ok(kept)
}

/// The bytes of some episodes, in which what they share counts once.
struct Tally<'c> {
    catalog: &'c Catalog,
    counted: [Bits; TABLES.len()],
    bytes: f64,
}

impl<'c> Tally<'c> {
    fn new(catalog: &'c Catalog) -> Self {
        let counted = TABLES.map(|table| Bits::new(catalog.dictionary.next_id(table) as usize));
        Self { catalog, counted, bytes: 0.0 }
    }

    fn add(&mut self, head: Record) -> Result<()> {
        let (dictionary, draft) = (&self.catalog.dictionary, Draft::whole(self.catalog, head)?);
        let rows = size_of_val(&draft.metadata[..]) + STEP_BYTES * draft.steps.len();
        self.bytes +=
            (EPISODE_BYTES + head.id.len() + rows + STATE_OBJECT_BYTES * draft.objects.len()) as f64;
        let values = draft.metadata.iter().filter(|row| row.kind == TEXT_VALUE);
        let mut waiting =
            Vec::from_iter(draft.entries().chain(values.map(|row| (TEXTS.index, row.value as u32))));
        while let Some((table, id)) = waiting.pop() {
            if id < TABLES[table].lowest_id || self.counted[table].has(id as usize) {
                continue;
            }
            self.counted[table].set(id as usize, true);
            self.bytes += ENTRY_BYTES as f64;
            if table == TEXTS.index {
                self.bytes += BYTES_PER_TEXT_BYTE * dictionary.text_length(id)? as f64;
            } else if table == VECTORS.index {
                self.bytes += BYTES_PER_DIMENSION * dictionary.dimension.unwrap_or(0) as f64;
            } else if table == OBJECTS.index {
                let records = dictionary.object(id)?.records;
                self.bytes += size_of_val(records) as f64;
                let phrases = records.iter().filter(|record| !record.is_mark());
                waiting.extend(phrases.flat_map(|it| [(TEXTS.index, it.text), (VECTORS.index, it.vector)]));
            } else {
                waiting.extend(dictionary.goal(id)?.iter().map(|&object| (OBJECTS.index, object)));
            }
        }
        Ok(())
    }
}
