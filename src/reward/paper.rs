//! StateFactory's rule for one pair of objects, and its strict variant.

use super::phrases::Phrases;
use crate::error::Result;
use crate::format::dictionary::ABSENT;
use crate::format::object::StoredObject;
use crate::format::states::Content;

/// Only this many words of a value are read for their order, which bounds the work.
const MOST_WORDS: usize = 64;

/// The attribute that a goal attribute was matched with, and the similarities of their keys and their values.
#[derive(Clone, Copy)]
pub(super) struct AttributeMatch {
    pub index: usize,
    pub key: f32,
    pub value: f32,
}

/// The score of a goal object against a state object, given the similarity of their `names`.
#[inline]
pub(super) fn pair(
    phrases: &mut Phrases,
    wanted: &[[Content; 2]],
    object: StoredObject,
    names: f32,
    strict: bool,
) -> Result<f32> {
    phrases.memos.scorings += 1;
    let mut total = 0.0;
    for &wanted in wanted {
        total += attribute(phrases, wanted, object, strict)?.map_or(0.0, |found| found.value);
    }
    Ok(score(names, total, wanted.len()))
}

/// The same from the `total` of what the goal object's `attributes` score.
#[inline]
pub(super) fn score(names: f32, total: f32, attributes: usize) -> f32 {
    let score = names * if attributes == 0 { 1.0 } else { total / attributes as f32 };
    if score > 0.0 { score } else { 0.0 }
}

#[inline]
pub(super) fn attribute(
    phrases: &mut Phrases,
    [key, value]: [Content; 2],
    object: StoredObject,
    strict: bool,
) -> Result<Option<AttributeMatch>> {
    let mut best: Option<(usize, f32)> = None;
    for (index, [other, _]) in object.attributes().iter().enumerate() {
        let similarity = phrases.similarity(key.vector, other.vector)?;
        if best.is_none_or(|(_, best)| similarity > best) {
            best = Some((index, similarity));
        }
        if similarity == 1.0 {
            break;
        }
    }
    let Some((index, key)) = best else { return Ok(None) };
    let found = object.attributes()[index][1];
    let value =
        match strict && ![value.vector, found.vector].contains(&ABSENT) && value.vector != found.vector {
            true => strict_similarity(phrases, value, found)?,
            false => phrases.similarity(value.vector, found.vector)?,
        };
    Ok(Some(AttributeMatch { index, key, value }))
}

/// It is at most 1 in magnitude, which the upper bounds on rewards rely on.
fn strict_similarity(phrases: &mut Phrases, a: Content, b: Content) -> Result<f32> {
    phrases.remembered(
        |memos| &mut memos.values,
        [a.text, b.text],
        |phrases| {
            let order = agreement_in_order(
                &words(phrases.overlay.text(a.text)?),
                &words(phrases.overlay.text(b.text)?),
            );
            Ok(spread(phrases.similarity(a.vector, b.vector)?) * order)
        },
    )
}

/// Sentences about one object embed close together whatever they say, and the root spreads them out.
pub(super) fn spread(cosine: f32) -> f32 {
    1.0 - (1.0 - cosine).sqrt().sqrt()
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(MOST_WORDS).map(str::to_lowercase).collect()
}

/// Of the pairs of words that occur once in each text, the share that come in the same order in both.
fn agreement_in_order(a: &[String], b: &[String]) -> f32 {
    let only_place = |words: &[String], word: &String| {
        let place = words.iter().position(|other| other == word)?;
        (!words[place + 1..].contains(word)).then_some(place)
    };
    let places: Vec<_> = a.iter().filter_map(|word| only_place(a, word).and(only_place(b, word))).collect();
    let in_order = |(count, place)| places[..count].iter().filter(|&earlier| earlier < place).count();
    match places.len() {
        0 | 1 => 1.0,
        shared => {
            places.iter().enumerate().map(in_order).sum::<usize>() as f32 / (shared * (shared - 1) / 2) as f32
        }
    }
}
