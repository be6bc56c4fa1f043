//! What the database tells apart, however alike it looks: two names of objects, or two values of one attribute.

use super::super::phrases::Phrases;
use super::link;
use crate::catalog::{Catalog, SegmentStates, States, Values};
use crate::error::Result;
use crate::format::dictionary::{ABSENT, TEXTS, TextId};
use crate::format::states::{BLOCK_STEPS, Content};
use crate::mutex::hold;

/// Past this many names, a segment forgets their values.
const MOST_NAMES: usize = 1 << 12;

/// Whether a state of a live episode has an object called `name`, or an instance of that.
pub(in crate::reward) fn has_name(phrases: &mut Phrases, name: Content) -> Result<bool> {
    let (overlay, question) = (phrases.overlay, [name.text, ABSENT, ABSENT]);
    if let Some(&known) = phrases.memos.occurrences.get(&question) {
        return Ok(known);
    }
    let mut is_found = false;
    for ordinal in 0..overlay.catalog.segments.len() {
        let Some(states) = overlay.catalog.union().states(ordinal).filter(|_| !is_found) else { continue };
        for key in link::namesakes(states, overlay.text(name.text)?)? {
            for &index in states.objects_named(key)? {
                let found = overlay.object(states.object(index)?)?.name();
                // The objects of one key have one name.
                if is_found || link::equal_names(phrases, name, found)?.is_none() {
                    break;
                }
                is_found = is_live(&overlay.catalog, ordinal, &states, index as usize)?;
            }
        }
    }
    phrases.memos.occurrences.insert(question, is_found);
    Ok(is_found)
}

/// Whether a state of a live episode has an object called `name` with this `key` and `value`.
pub(super) fn occurs(phrases: &mut Phrases, name: Content, key: TextId, value: TextId) -> Result<bool> {
    let overlay = phrases.overlay;
    if !overlay.is_stored_text(key) || !overlay.is_stored_text(value) {
        return Ok(false);
    }
    if let Some(&known) = phrases.memos.occurrences.get(&[name.text, key, value]) {
        return Ok(known);
    }
    let mut is_found = false;
    for ordinal in 0..overlay.catalog.segments.len() {
        let Some(states) = overlay.catalog.union().states(ordinal).filter(|_| !is_found) else { continue };
        let own_id = |id| match overlay.catalog.union().locate(TEXTS, id) {
            (_, dictionary, id) if std::ptr::eq(dictionary, states.dictionary) => Ok(Some(id)),
            _ => states.dictionary.find_text(overlay.text(id)?),
        };
        let (Some(key), Some(value)) = (own_id(key)?, own_id(value)?) else { continue };
        let values = values_of(phrases, states, name)?;
        let from = values.partition_point(|row| row[..2] < [key, value][..]);
        for row in values[from..].iter().take_while(|row| row[..2] == [key, value]) {
            is_found = is_live(&overlay.catalog, ordinal, &states, row[2] as usize)?;
            if is_found {
                break;
            }
        }
    }
    phrases.memos.occurrences.insert([name.text, key, value], is_found);
    Ok(is_found)
}

/// Each key and value of the segment's objects called `name`, with the object's index, in order. The ids are those
/// of its own file, since other catalogs share the segment.
fn values_of(phrases: &mut Phrases, states: SegmentStates, name: Content) -> Result<Values> {
    let (overlay, text) = (phrases.overlay, phrases.overlay.text(name.text)?);
    if let Some(known) = hold(&states.values_by_name).get(text) {
        return Ok(known.clone());
    }
    let mut values = Vec::new();
    for key in link::namesakes(states, text)? {
        for &index in states.objects_named(key)? {
            if link::equal_names(phrases, name, overlay.object(states.object(index)?)?.name())?.is_some() {
                let object = states.dictionary.object(*states.distinct.get(index as usize)?)?;
                values.extend(object.attributes().iter().map(|[key, value]| [key.text, value.text, index]));
            }
        }
    }
    values.sort_unstable();
    let mut known = hold(&states.values_by_name);
    if known.len() >= MOST_NAMES {
        known.clear();
    }
    Ok(known.entry(text.into()).or_insert(values.into()).clone())
}

/// Whether the segment's object at `index` is in a step that has not been deleted or replaced.
fn is_live(catalog: &Catalog, ordinal: usize, states: &States, index: usize) -> Result<bool> {
    let (segment, id) = (&catalog.segments[ordinal], states.distinct.get(index)?);
    for &block in states.blocks_of(index)? {
        let rows = block as usize * BLOCK_STEPS..segment.steps.len().min((block as usize + 1) * BLOCK_STEPS);
        let mut live = Vec::with_capacity(rows.len());
        for row in rows.clone() {
            live.push(catalog.head_of(segment.record_of(ordinal, row)?)?.is_some());
        }
        // The block has the object, so its states need reading only if some are dead.
        let has_it =
            |(state, &is_live): (Option<&[_]>, _)| is_live && state.is_some_and(|state| state.contains(id));
        if !live.contains(&false) || states.at(rows)?.zip(&live).any(has_it) {
            return Ok(true);
        }
    }
    Ok(false)
}
