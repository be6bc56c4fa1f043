//! The terms that a text is listed under, each as a 48-bit hash.

use std::ops::Range;

use super::{Word, WordKind, Words};

/// A word of more parts is a hash or random, and nobody looks for its parts.
const MOST_PARTS: usize = 8;

pub(crate) type TermKey = u64;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occurrence {
    /// As a word, or as two that are joined.
    Whole,
    /// Inside a word.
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
}

/// Visits each term with the bytes of `text` that it stands for, and returns the number of words.
#[inline]
pub(crate) fn for_each_term(text: &str, mut visit: impl FnMut(TermKey, Occurrence, Range<usize>)) -> usize {
    let (mut words, mut count, mut previous) = (Words::new(text), 0, (0, 0));
    while let Some(word) = words.next() {
        let (key, Range { start, end }) = (word.key(), word.range.clone());
        visit(key, Occurrence::Whole, start..end);
        if word.is_joined {
            visit(pair_key(previous.0, key), Occurrence::Whole, previous.1..end);
        }
        if let Some(letter) = word.escape {
            visit(key_of([&letter].into_iter().chain(&word.folded)), Occurrence::Part, start - 1..end);
        }
        if word.kind == WordKind::Spaced && (1..MOST_PARTS).contains(&word.cuts.len()) {
            let mut from = 0;
            for &cut in word.cuts.iter().chain([&word.folded.len()]) {
                if cut - from > 1 {
                    visit(key_of(&word.folded[from..cut]), Occurrence::Part, start..end);
                }
                from = cut;
            }
        }
        (count, previous) = (count + 1, (key, start));
    }
    count
}
