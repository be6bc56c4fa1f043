//! The terms that a text is listed under, each as a 48-bit hash.

use std::ops::Range;

use super::{Word, WordKind, Words};

/// A word of more parts is a hash or random, and nobody looks for its parts.
const MOST_PARTS: usize = 8;
/// Past this, a word with a digit is a code and no name like `Base64Encoder`, so its runs of parts are not listed.
const MOST_PARTS_WITH_DIGIT: usize = 4;

pub(crate) type TermKey = u64;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occurrence {
    /// As a word, or as a name: all the words that are joined, as in `a/b.py`.
    Whole,
    /// Inside a word or a name.
    Part,
}

#[inline]
fn mix(number: u64) -> TermKey {
    (number ^ number >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 16
}

/// FNV-1a, mixed so that its high bits depend on the last byte too.
#[inline]
fn key_of<'b>(bytes: impl IntoIterator<Item = &'b u8>) -> TermKey {
    let step = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
    mix(bytes.into_iter().fold(0xCBF2_9CE4_8422_2325, step))
}

/// Pairs let a path, a name in snake case or a Chinese word be found whole, with no positions stored.
#[inline]
pub(crate) fn pair_key(first: TermKey, second: TermKey) -> TermKey {
    mix(first.wrapping_mul(0xD6E8_FEB8_6659_FD93).wrapping_add(second))
}

impl Word {
    #[inline]
    pub fn key(&self) -> TermKey {
        key_of(&self.folded)
    }

    /// Its key if the escape before it is none, as in `C:\temp`.
    #[inline]
    pub fn restored_key(&self) -> Option<TermKey> {
        self.escape.map(|letter| key_of([&letter].into_iter().chain(&self.folded)))
    }
}

/// What is kept of a word for the terms that it shares with the next.
struct Previous {
    key: TermKey,
    restored: Option<TermKey>,
    range: Range<usize>,
}

/// Visits each term with the bytes of `text` that it stands for, and returns the number of words.
#[inline]
pub(crate) fn for_each_term(text: &str, mut visit: impl FnMut(TermKey, Occurrence, Range<usize>)) -> usize {
    let (mut words, mut count) = (Words::new(text), 0);
    let mut previous = Previous { key: 0, restored: None, range: 0..0 };
    // The joined words up to the previous one, if there are several.
    let mut name: Option<(TermKey, Range<usize>)> = None;
    while let Some(word) = words.next() {
        let (key, restored, Range { start, end }) = (word.key(), word.restored_key(), word.range.clone());
        let both = previous.range.start..end;
        visit(key, Occurrence::Whole, start..end);
        if !word.is_joined {
            name.take().into_iter().for_each(|(key, range)| visit(key, Occurrence::Whole, range));
        } else if word.kind == WordKind::Unspaced {
            visit(pair_key(previous.key, key), Occurrence::Whole, both.clone());
        } else {
            for first in [previous.key].into_iter().chain(previous.restored) {
                visit(pair_key(first, key), Occurrence::Part, both.clone());
            }
            let (so_far, range) = name.take().unwrap_or((previous.key, both.clone()));
            name = Some((pair_key(so_far, key), range.start..end));
        }
        if let Some(restored) = restored {
            visit(restored, Occurrence::Part, start - 1..end);
            let between = &text.as_bytes()[previous.range.end..start - 1];
            if count > 0 && between.iter().all(|byte| matches!(byte, b'\\' | b':')) {
                visit(pair_key(previous.restored.unwrap_or(previous.key), restored), Occurrence::Part, both);
            }
        }
        if !word.cuts.is_empty() {
            for_each_part(word, |part| visit(key_of(part), Occurrence::Part, start..end));
        }
        (count, previous) = (count + 1, Previous { key, restored, range: start..end });
    }
    name.into_iter().for_each(|(key, range)| visit(key, Occurrence::Whole, range));
    count
}

/// Visits what a word is also found by: `timeout` and `timeouterror` in `ReadTimeoutError`.
fn for_each_part(word: &Word, mut visit: impl FnMut(&[u8])) {
    let (folded, cuts, parts) = (&word.folded[..], &word.cuts, word.cuts.len() + 1);
    folded.strip_prefix(b"0x").filter(|digits| digits.len() > 1).into_iter().for_each(&mut visit);
    if parts > MOST_PARTS {
        return;
    }
    let is_code = parts > MOST_PARTS_WITH_DIGIT && folded.iter().any(u8::is_ascii_digit);
    let longest = if is_code { 1 } else { parts - 1 };
    for (first, &start) in [&0].into_iter().chain(cuts).enumerate() {
        for &end in cuts[first..].iter().chain([&folded.len()]).take(longest).filter(|&&end| end - start > 1)
        {
            visit(&folded[start..end]);
        }
    }
}
