//! How a key or a name of the goal relates to one of the state.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::super::phrases::Phrases;
use super::super::words::Words;
use crate::catalog::SegmentStates;
use crate::error::Result;
use crate::format::states::Content;
use crate::types::bare_key;

/// The link between texts that are the same to the letter. A link of up to 1 is the weight of one that is only
/// similar.
pub(in crate::reward) const IDENTICAL: f32 = 3.0;
/// The link between two spellings, or from a kind to one of its instances.
pub(in crate::reward) const EQUAL: f32 = 2.0;
/// The most that anything earns which is not provably what the goal wants.
pub(super) const UNPROVEN: f32 = 0.95;

/// A longer run of separators is kept, which keeps a scan linear.
const MOST_SEPARATORS: usize = 4;

/// 0 for a similar text, and more for a closer one. A part of the goal considers only its closest.
#[inline]
pub(in crate::reward) fn tier(link: f32) -> u8 {
    u8::from(link >= EQUAL) + u8::from(link >= IDENTICAL)
}

/// What a link multiplies a score by, at most.
#[inline]
pub(in crate::reward) fn weight(link: f32) -> f32 {
    link.abs().min(1.0)
}

/// The weight of two names that differ. It never falls as their cosine rises.
#[inline]
pub(in crate::reward) fn name_weight(cosine: f32) -> f32 {
    UNPROVEN * cosine.min(2.5 * (cosine - 0.3)).clamp(0.0, 1.0)
}

/// The link between two names, if they are equal.
pub(in crate::reward) fn equal_names(
    phrases: &mut Phrases,
    wanted: Content,
    found: Content,
) -> Result<Option<f32>> {
    if wanted.text == found.text {
        return Ok(Some(IDENTICAL));
    }
    let (name, other) = (phrases.overlay.text(wanted.text)?, phrases.overlay.text(found.text)?);
    let is_equal =
        [Some(other), kind_of(other)].into_iter().flatten().any(|other| spelling(name).eq(spelling(other)))
            || are_phrases(name, other) && phrases.words(wanted.text)? == phrases.words(found.text)?;
    Ok(is_equal.then_some(EQUAL))
}

/// The link between two names that differ.
pub(in crate::reward) fn similar_names(
    phrases: &mut Phrases,
    wanted: Content,
    found: Content,
) -> Result<f32> {
    let (name, other) = (phrases.overlay.text(wanted.text)?, phrases.overlay.text(found.text)?);
    // "order 17" is not nearly "order 18", though it may be the "order".
    let is_another = if are_phrases(name, other) {
        let (name, other) = (phrases.words(wanted.text)?, phrases.words(found.text)?);
        other.0.iter().any(|word| word.is_exact()) && !other.has_exact_words_of(&name)
    } else {
        let [name, other] = [name, other].map(|name| String::from_iter(name.matches(char::is_numeric)));
        !name.is_empty() && !other.is_empty() && name != other
    };
    Ok(if is_another { 0.0 } else { name_weight(phrases.similarity(wanted.vector, found.vector)?) })
}

/// Whether two names have several words, which may say more than their spelling does.
fn are_phrases(name: &str, other: &str) -> bool {
    name.contains(' ') && other.contains(' ') && !(Words::is_plain(name) && Words::is_plain(other))
}

/// The link between two keys if they are equal, and otherwise 0.
#[inline]
pub(super) fn equal_keys(phrases: &mut Phrases, wanted: Content, found: Content) -> Result<f32> {
    if wanted.text == found.text {
        return Ok(IDENTICAL);
    }
    phrases.remembered(
        |memos| &mut memos.keys,
        [wanted.text, found.text],
        |phrases| {
            let (key, other) = (phrases.overlay.text(wanted.text)?, phrases.overlay.text(found.text)?);
            let is_equal = [key, bare_key(key)].into_iter().any(|key| spelling(key).eq(spelling(other)));
            Ok(if is_equal { EQUAL } else { 0.0 })
        },
    )
}

/// The weight of two keys that differ. A sentence says much without its key, so unrelated ones keep a half.
pub(super) fn key_weight(cosine: f32) -> f32 {
    0.5 + (UNPROVEN - 0.5) * cosine.max(0.0)
}

/// A name in lower case, without what only separates its words: `firstName` is `first_name`.
fn spelling(name: &str) -> impl Iterator<Item = char> {
    let is_separator = |char: char| matches!(char, ' ' | '_' | '-' | '#');
    let mut before: Option<char> = None;
    // Separators matter at either end, and between digits.
    let kept = name.char_indices().filter_map(move |(at, char)| {
        if !is_separator(char) {
            return Some(*before.insert(char));
        }
        let after = name[at..].chars().take(MOST_SEPARATORS).find(|&char| !is_separator(char));
        match before.zip(after) {
            Some((before, after)) => (before.is_numeric() && after.is_numeric()).then_some('-'),
            None => Some(char),
        }
    });
    kept.flat_map(char::to_lowercase)
}

/// Whether two values are one code, as `inProgress` and `in_progress` are, or `ORD12` and `ORD-12`.
pub(super) fn is_same_code(a: &str, b: &str) -> bool {
    let is_joined = |text: &str| {
        let mut pairs = text.chars().zip(text.chars().skip(1));
        text.chars().all(char::is_alphanumeric)
            && pairs.any(|(a, b)| a.is_lowercase() && b.is_uppercase() || a.is_alphabetic() && b.is_numeric())
    };
    (is_joined(a) || is_joined(b)) && spelling(a).eq(spelling(b))
}

/// "order" for "order 17" or "order #abc".
fn kind_of(name: &str) -> Option<&str> {
    name.rsplit_once(' ').filter(|(_, id)| is_identifier(id)).map(|(kind, _)| kind)
}

/// Whether a word at the end of a name tells one thing from others of its kind.
pub(crate) fn is_identifier(word: &str) -> bool {
    word.starts_with('#') || word.contains(char::is_numeric)
}

/// Names that are equal share one of these: that of the spelling or, for a phrase, that of the words.
fn hashes(name: &str) -> impl Iterator<Item = u64> {
    let hash = |text: String| BuildHasherDefault::<DefaultHasher>::new().hash_one(text);
    let words = (name.contains(' ') && !Words::is_plain(name)).then(|| Words::new(name).texts().collect());
    [Some(spelling(name).collect()), words].into_iter().flatten().map(hash)
}

/// The keys of a segment's names that may be equal to `name`. Their vectors need not be close to its own.
pub(in crate::reward) fn namesakes(states: SegmentStates, name: &str) -> Result<Vec<u32>> {
    let dictionary = states.dictionary;
    if states.names_by_spelling.get().is_none() {
        let mut index = Vec::new();
        for (&vector, key) in states.names.vectors.all()?.iter().zip(0..).skip(1) {
            let name = dictionary.text(dictionary.source(vector)?)?.unwrap_or_default();
            index.extend(
                [Some(name), kind_of(name)].into_iter().flatten().flat_map(hashes).map(|hash| (hash, key)),
            );
        }
        index.sort_unstable();
        states.names_by_spelling.get_or_init(|| index);
    }
    // Key 0 has the names with no vector.
    let (index, mut keys) = (states.names_by_spelling.get().map_or(&[][..], Vec::as_slice), vec![0]);
    for hash in hashes(name) {
        let from = index.partition_point(|&(other, _)| other < hash);
        keys.extend(index[from..].iter().take_while(|&&(other, _)| other == hash).map(|&(_, key)| key));
    }
    keys.sort_unstable();
    keys.dedup();
    Ok(keys)
}
