//! Splitting a text into words, without their case or accents.
//!
//! The built-in embedder's vectors and a file's word lists both depend on every detail of this, so it cannot change.
//! `format-spec.md` gives the rules.

mod characters;
mod escapes;
mod hasher;
mod reader;
mod terms;

pub(crate) use hasher::KeyMap;
pub(crate) use reader::{Word, WordKind, Words};
pub(crate) use terms::{Occurrence, TermKey, for_each_term, pair_key};

pub(crate) fn for_each_word(text: &str, mut visit: impl FnMut(&Word)) {
    let mut words = Words::new(text);
    while let Some(word) = words.next() {
        visit(word);
    }
}
