//! What a value earns against one of the goal, from their words and their cosine.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::super::paper::spread;
use super::super::words::Words;
use super::link::UNPROVEN;
use crate::error::Result;

/// What a value earns that lacks one of the goal's words. No similarity can tell "shut" for "closed" from "open"
/// for "closed", so that is under a half.
const REWORDED: RangeInclusive<f32> = 0.2..=0.48;
/// English words that a rewording adds or drops freely.
const FILLERS: [&str; 16] = [
    "a", "an", "is", "are", "was", "were", "be", "been", "being", "has", "have", "had", "of", "it", "its",
    "there",
];
const NEGATIONS: [&str; 26] = [
    "not", "no", "never", "none", "nothing", "nobody", "neither", "without", "non", "pas", "jamais", "sans",
    "nicht", "kein", "keine", "ohne", "nunca", "sin", "não", "niet", "не", "нет", "不", "没", "未", "안",
];
const OPPOSING_PREFIXES: [&str; 4] = ["un", "in", "dis", "non"];
const ENDINGS: [&str; 5] = ["ing", "ed", "es", "s", "e"];

/// 1 for the same words, and 0 for a different number or identifier or for the opposite.
pub(super) fn score(wanted: &Words, found: &Words, cosine: impl FnOnce() -> Result<f32>) -> Result<f32> {
    if wanted.means(found) {
        return Ok(1.0);
    }
    if !wanted.is_prose()
        || !found.is_prose()
        || !found.has_exact_words_of(wanted)
        || negations(wanted) != negations(found)
    {
        return Ok(0.0);
    }
    let [wanted_stems, found_stems]: [HashSet<_>; 2] = [wanted, found].map(|words| stems(words).collect());
    let opposes = |stems: &HashSet<&str>, others: &HashSet<&str>| {
        let roots = stems
            .difference(others)
            .flat_map(|stem| OPPOSING_PREFIXES.map(|prefix| stem.strip_prefix(prefix)));
        roots.flatten().any(|root| root.len() > 2 && others.contains(root))
    };
    if opposes(&wanted_stems, &found_stems) || opposes(&found_stems, &wanted_stems) {
        return Ok(0.0);
    }
    let (likeness, places) = (spread(cosine()?.max(0.0)), places(wanted, found));
    let reworded = (REWORDED.start() + likeness / 2.0).min(*REWORDED.end());
    // "B was paid by A" has the roles of "A paid B" in the other order.
    let is_turned = is_passive(wanted) != is_passive(found) && places.len() > 2;
    let has_new_words = found_stems.iter().any(|stem| !wanted_stems.contains(stem) && *stem != "by");
    Ok(match (has_swap(&places) != is_turned, has_new_words) {
        (true, false) => 0.0,
        // "B is under A" may well say that A is on B.
        (true, true) => reworded / 4.0,
        _ if !wanted_stems.is_subset(&found_stems) || !places.is_sorted() => reworded,
        // "Premium economy" has all of "economy", and is something else.
        (false, true) => 0.5,
        (false, false) => (0.5 + likeness / 2.0).min(UNPROVEN),
    })
}

fn is_passive(words: &Words) -> bool {
    words
        .0
        .windows(3)
        .any(|three| ["is", "are", "was", "were", "been"].contains(&&*three[0].text) && three[2].text == "by")
}

/// What is left of a `score` once the two values are known to be alternatives: less than any rewording earns.
pub(super) fn of_alternative(score: f32) -> f32 {
    0.35 * score.min(*REWORDED.end())
}

fn negations(words: &Words) -> usize {
    words.texts().filter(|word| NEGATIONS.contains(word)).count()
}

fn stems(words: &Words) -> impl Iterator<Item = &str> {
    words.texts().filter(|word| !FILLERS.contains(word)).map(|word| {
        ENDINGS
            .iter()
            .find_map(|ending| word.strip_suffix(ending).filter(|stem| stem.len() > 2))
            .unwrap_or(word)
    })
}

/// Where the words that occur once in each text stand in `found`, in the order of `wanted`.
fn places(wanted: &Words, found: &Words) -> Vec<usize> {
    // For each word, how often each text has it, and where `found` does.
    let mut counts = HashMap::<&str, (usize, usize, usize)>::new();
    wanted.texts().for_each(|word| counts.entry(word).or_default().0 += 1);
    for (place, word) in found.texts().enumerate() {
        counts.entry(word).and_modify(|count| *count = (count.0, count.1 + 1, place));
    }
    wanted
        .texts()
        .map(|word| counts[word])
        .filter(|count| (count.0, count.1) == (1, 1))
        .map(|count| count.2)
        .collect()
}

/// Whether two words have changed places around a third, as roles do.
fn has_swap(places: &[usize]) -> bool {
    let (mut highest, mut pivot) = (0, 0);
    places.iter().any(|&place| {
        let is_swapped = place < pivot;
        (highest, pivot) = if place < highest { (highest, place.max(pivot)) } else { (place, pivot) };
        is_swapped
    })
}
