//! What of a text is hashed, and how much each part of it weighs.
//!
//! Weights are in sixteenths. They were chosen by `eval next` on other trajectories than the manual reports on.

use super::sketch::{Sketch, chain, hash, mix};
use crate::words::{Word, WordKind, for_each_word};

const WHOLE: i64 = 16;
/// These are shares of a word's own weight: for it and the word before, for its groups of letters together, and for
/// its parts together.
const PAIR: i64 = 12;
const SPELLING: i64 = 16;
const PARTS: i64 = 11;
/// Languages in other alphabets, such as Russian, Greek and Arabic, inflect far more than English does.
const FOREIGN_SPELLING: i64 = 32;
const OPERATOR: i64 = 8;

pub(super) fn embed(text: &str, dimension: usize) -> Vec<f32> {
    let sketch = Sketch::new(dimension, text.len() / 4 + 8);
    let (mut features, mut end) = (Features { sketch, last: None, last_pair: None }, 0);
    for_each_word(text, |word| {
        features.add_operators(&text[end..word.range.start], !word.is_joined && is_number(&word.folded));
        features.add_word(word);
        end = word.range.end;
    });
    match end {
        0 => features.add_punctuation(text),
        _ => features.add_operators(&text[end..], false),
    }
    features.sketch.into_unit_vector()
}

struct Features {
    sketch: Sketch,
    /// The hash and the weight of the word before.
    last: Option<(u64, i64)>,
    /// In a script without spaces, the hash of the last two characters.
    last_pair: Option<u64>,
}

impl Features {
    fn add_word(&mut self, word: &Word) {
        let (own, weight) = (hash(&word.folded), weight_of(word));
        let gain = self.sketch.count(own) * weight;
        if gain > 0 {
            self.sketch.add(own, gain * WHOLE);
            if word.kind == WordKind::Spaced {
                self.add_parts(word, gain);
                self.add_spelling(&word.folded, gain);
            }
        }
        let (last, last_pair) = (self.last.replace((own, weight)), self.last_pair.take());
        let Some((last, last_weight)) = last else { return };
        let pair = chain(last, own);
        if word.kind != WordKind::Unspaced || !word.is_joined {
            return self.sketch.note(pair, (last_weight + weight) / 2 * PAIR);
        }
        // Without spaces, runs of characters stand for words. The less one character says, the more three do.
        self.sketch.note(pair, WHOLE * PAIR);
        last_pair.inspect(|&last_pair| self.sketch.note(chain(last_pair, own), (WHOLE - weight) * WHOLE));
        self.last_pair = Some(pair);
    }

    /// So that `parseDate` is like `parse_date`.
    fn add_parts(&mut self, word: &Word, gain: i64) {
        if word.cuts.is_empty() {
            return;
        }
        let (each, mut start) = (shared(gain * PARTS, word.cuts.len() + 1), 0);
        for &end in word.cuts.iter().chain([&word.folded.len()]) {
            self.sketch.add(hash(&word.folded[start..end]), each);
            start = end;
        }
    }

    /// Groups of four letters, with a space at each end of the word, so that `drawer` is like `drawers`.
    fn add_spelling(&mut self, letters: &[u8], gain: i64) {
        let count = characters(letters);
        if count < 3 || is_number(letters) {
            return;
        }
        let share = if letters.is_ascii() { SPELLING } else { FOREIGN_SPELLING };
        let (each, mut group) = (shared(gain * share, count - 1), u64::from(b' '));
        let characters = letters.chunk_by(|_, &next| is_continuation(next)).chain([&b" "[..]]);
        for (index, character) in characters.enumerate() {
            let code = character.iter().fold(0_u16, |code, &byte| code << 6 ^ u16::from(byte));
            group = group << 16 | u64::from(code);
            if index >= 2 {
                self.sketch.add(mix(group), each);
            }
        }
    }

    /// What tells `x < y` from `x > y`, and `-5` from `5`. The `gap` stands between two words.
    fn add_operators(&mut self, gap: &str, is_before_number: bool) {
        if gap == " " {
            return;
        }
        let sign = (is_before_number && gap.ends_with('-')).then_some('-');
        for operator in gap.chars().filter(|&character| is_operator(character)).chain(sign) {
            self.sketch.note(mix(operator.into()), OPERATOR * WHOLE);
        }
    }

    /// For a text with no word, such as `[]`.
    fn add_punctuation(&mut self, text: &str) {
        let mut last = 0;
        for character in text.chars().filter(|character| !character.is_ascii_whitespace()) {
            let own = mix(character.into());
            self.sketch.note(own, WHOLE);
            self.sketch.note(chain(last, own), PAIR);
            last = own;
        }
    }
}

/// The weight of each of `count` features that together are as long as one of `weight`.
fn shared(weight: i64, count: usize) -> i64 {
    (weight * WHOLE / (count as i64 * WHOLE * WHOLE).isqrt()).max(1)
}

/// Short words and numbers say less. A Chinese character says about as much as a short word, and a letter of Thai or
/// kana very little.
fn weight_of(word: &Word) -> i64 {
    match word.kind {
        WordKind::Symbol => WHOLE,
        WordKind::Unspaced if word.folded[..] >= *"\u{3400}".as_bytes() => 12,
        WordKind::Unspaced => 4,
        WordKind::Spaced if is_number(&word.folded) => 10,
        WordKind::Spaced => match characters(&word.folded) {
            ..=2 => 8,
            3 => 12,
            _ => WHOLE,
        },
    }
}

fn is_number(folded: &[u8]) -> bool {
    folded.iter().all(u8::is_ascii_digit)
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

fn characters(folded: &[u8]) -> usize {
    folded.iter().filter(|&&byte| !is_continuation(byte)).count()
}

/// The ranges are those of currencies, and of arrows and mathematics.
fn is_operator(character: char) -> bool {
    matches!(character, '<' | '>' | '=' | '+' | '*' | '%' | '&' | '#' | '$' | '£' | '¥' | '±' | '×' | '÷')
        || matches!(character, '\u{20a0}'..='\u{20cf}' | '\u{2190}'..='\u{22ff}')
}
