//! The ids of the objects that a transaction has met, so that one that recurs costs a single look-up.

use std::collections::HashMap;

use crate::format::dictionary::ObjectId;
use crate::types::Object;

/// Past this size, the cache is cleared.
const MOST_BYTES: usize = 32 << 20;
/// What a string and its allocation add to a phrase.
const PHRASE_BYTES: usize = 48;

#[derive(Default)]
pub(super) struct RecentObjects {
    ids: HashMap<Object, ObjectId>,
    bytes: usize,
}

impl RecentObjects {
    pub fn get(&self, object: &Object) -> Option<ObjectId> {
        self.ids.get(object).copied()
    }

    pub fn insert(&mut self, object: &Object, id: ObjectId) {
        let phrases = object.phrases().map(|(text, _)| text).chain(object.inner_phrases());
        self.bytes += phrases.map(|text| PHRASE_BYTES + text.len()).sum::<usize>();
        if self.bytes > MOST_BYTES {
            *self = Self::default();
        } else {
            self.ids.insert(object.clone(), id);
        }
    }
}
