//! Fixed lists of words.

use std::collections::HashSet;
use std::sync::OnceLock;

/// Words in lower case, between spaces.
pub(crate) struct WordList(&'static str, OnceLock<HashSet<&'static str>>);

impl WordList {
    pub const fn new(words: &'static str) -> Self {
        Self(words, OnceLock::new())
    }

    /// `word` must be in lower case.
    pub fn has(&self, word: &str) -> bool {
        self.1.get_or_init(|| self.0.split(' ').collect()).contains(word)
    }
}
