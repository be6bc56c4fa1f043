//! How much of a text's vocabulary a file has.

use crate::catalog::{Catalog, TextRange};
use crate::error::Result;
use crate::words::for_each_word;

/// How much of the text is looked at.
const BYTES: usize = 600;

/// The share that the file has of the words of `text` that count, each weighted by its rarity there, as in BM25. Words with digits
/// are new in every case, and do not count.
pub(crate) fn familiarity(catalog: &Catalog, text: &str, counts: impl Fn(&str) -> bool) -> Result<f32> {
    let mut keys = Vec::new();
    for_each_word(&text[..text.floor_char_boundary(BYTES)], |word| {
        let is_plain = !word.folded.iter().any(u8::is_ascii_digit);
        keys.extend((is_plain && counts(&text[word.range.clone()])).then(|| word.key()));
    });
    keys.sort_unstable();
    keys.dedup();
    let (vocabulary, mut known, mut all) = (catalog.union().vocabulary()?, 0.0, 0.0);
    for key in keys {
        let count = |range: &TextRange| range.lists.table.get(key)?.map_or(Ok(0), |list| range.count(&list));
        let having = vocabulary.ranges.iter().map(count).sum::<Result<usize>>()?;
        let weight = ((vocabulary.texts.max(having) as f32 + 2.0) / (having.max(1) as f32 + 0.5)).ln();
        (known, all) = (known + if having > 0 { weight } else { 0.0 }, all + weight);
    }
    Ok(if all > 0.0 { known / all } else { 1.0 })
}
