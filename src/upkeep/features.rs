//! What an episode shows, as a small set of hashes.
//!
//! It goes by words and not by cosines, whose scale differs from one model to the next.

use crate::catalog::Dictionary;
use crate::error::Result;
use crate::format::dictionary::ABSENT;
use crate::format::states::Content;
use crate::words::{for_each_word, pair_key};
use crate::write::Draft;

/// A long episode keeps only its least hashes, which are a fair sample.
const MOST: usize = 128;
/// Only so much of each end of a long text is read.
const END_BYTES: usize = 1000;
/// A vector that has no text is known by the signs of this many numbers at a time.
const SIGNS: usize = 8;

/// The pairs of words in its task and actions, each whole action, and each two actions in a row.
pub(super) fn of(episode: &Draft, dictionary: &Dictionary) -> Result<Box<[u32]>> {
    let task = words(episode.task, dictionary)?;
    let mut all = Vec::from_iter(pairs(&task).map(|pair| pair_key(0, pair)));
    let acts = episode.steps.iter().any(|step| step.action.text != ABSENT || step.action.vector != ABSENT);
    let mut before = 0;
    for step in &episode.steps {
        let words = words(if acts { step.action } else { step.observation }, dictionary)?;
        if let Some(whole) = words.iter().copied().reduce(pair_key) {
            let in_a_row = pair_key(std::mem::replace(&mut before, whole), whole);
            all.extend(pairs(&words).chain([whole, in_a_row]).map(|feature| pair_key(1, feature)));
        }
    }
    let mut all = Vec::from_iter(all.into_iter().map(|feature| feature as u32));
    all.sort_unstable();
    all.dedup();
    Ok(all[..all.len().min(MOST)].into())
}

fn pairs(words: &[u64]) -> impl Iterator<Item = u64> {
    let alone = words.first().copied().filter(|_| words.len() == 1);
    words.windows(2).map(|pair| pair_key(pair[0], pair[1])).chain(alone)
}

/// Without those that have a digit, since one episode's "mug 2" is another's "mug 1".
fn words(content: Content, dictionary: &Dictionary) -> Result<Vec<u64>> {
    let text = dictionary.text(content.text)?.unwrap_or_default();
    if text.is_empty() && content.vector != ABSENT {
        let signs = |(numbers, place): (&[f32], u64)| {
            numbers.iter().fold(place, |signs, &number| signs << 1 | u64::from(number > 0.0))
        };
        return Ok(dictionary.vector(content.vector)?.chunks(SIGNS).zip(1..).map(signs).collect());
    }
    let ((start, rest), mut words) = (text.split_at(text.floor_char_boundary(END_BYTES)), Vec::new());
    for part in [start, &rest[rest.floor_char_boundary(rest.len().saturating_sub(END_BYTES))..]] {
        for_each_word(part, |word| {
            words.extend((!word.folded.iter().any(u8::is_ascii_digit)).then(|| word.key()))
        });
    }
    Ok(words)
}
