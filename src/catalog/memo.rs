//! Carrying what was worked out about a segment's live records from one commit to the next.
//!
//! A segment never changes, but later ones override its records. So a result is kept with the number of the
//! newest segment that it took into account, and brought up to date from the `revises` columns of those after.

use std::any::Any;
use std::sync::{Arc, Mutex};

use super::{Catalog, Record};
use crate::error::Result;
use crate::mutex::hold;

/// A cache, the most recently used first. Its entries may be of any type, so that a segment can hold those of
/// the layers that use it.
#[derive(Debug)]
pub(crate) struct Memo {
    entries: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
    most: usize,
}

impl Memo {
    pub fn new(most: usize) -> Self {
        Self { entries: Mutex::default(), most }
    }

    pub fn find<T: Any + Send + Sync>(&self, is_wanted: impl Fn(&T) -> bool) -> Option<Arc<T>> {
        let mut all = hold(&self.entries);
        let place = all.iter().position(|entry| entry.downcast_ref().is_some_and(&is_wanted))?;
        all[..=place].rotate_right(1);
        all[0].clone().downcast().ok()
    }

    pub fn keep<T: Any + Send + Sync>(&self, new: Arc<T>, is_replaced: impl Fn(&T) -> bool) {
        let mut all = hold(&self.entries);
        all.retain(|entry| !entry.downcast_ref().is_some_and(&is_replaced));
        all.insert(0, new);
        all.truncate(self.most);
    }
}

/// What a carried result is looked up by.
pub(crate) trait MemoKey: Any + Send + Sync + PartialEq {
    type Value: Send + Sync;
}

/// A result of an earlier commit, and the segment's records that may have been overridden since, ascending.
pub(crate) struct Earlier<V> {
    pub value: Arc<V>,
    pub revised: Vec<u32>,
}

struct Carried<K: MemoKey> {
    key: Arc<K>,
    newest_segment: u32,
    value: Arc<K::Value>,
}

impl Catalog {
    /// The number of the newest segment in the file of the segment `ordinal`. Merging leaves it as it is.
    fn newest_segment(&self, ordinal: usize) -> u32 {
        self.file_of(ordinal).segments.last().map_or(0, |segment| segment.section.header().span.last)
    }

    fn find_carried<K: MemoKey>(&self, ordinal: usize, memo: &Memo, key: &K) -> Option<Arc<Carried<K>>> {
        // An old snapshot cannot undo what later commits did to a result.
        memo.find(|known: &Carried<K>| {
            known.newest_segment <= self.newest_segment(ordinal) && *known.key == *key
        })
    }

    /// Whether [`carry`](Self::carry) would have an earlier result to start from.
    pub fn can_carry(&self, ordinal: usize, memo: &Memo, key: &impl MemoKey) -> bool {
        self.find_carried(ordinal, memo, key).is_some()
    }

    /// The result for `key` in the segment `ordinal`, which `memo` belongs to.
    pub fn carry<K: MemoKey>(
        &self,
        ordinal: usize,
        memo: &Memo,
        key: &Arc<K>,
        work_out: impl FnOnce(Option<Earlier<K::Value>>) -> Result<Arc<K::Value>>,
    ) -> Result<Arc<K::Value>> {
        let earlier = match self.find_carried(ordinal, memo, &**key) {
            Some(known) => {
                let is_new =
                    |newer: usize| self.segments[newer].section.header().span.last > known.newest_segment;
                let revised = self.revised(ordinal, is_new, |_, _| true)?;
                Some(Earlier { value: known.value.clone(), revised })
            }
            None => None,
        };
        let (value, newest_segment) = (work_out(earlier)?, self.newest_segment(ordinal));
        let new = Arc::new(Carried { key: key.clone(), newest_segment, value: value.clone() });
        memo.keep(new, |known| known.newest_segment <= newest_segment && known.key == *key);
        Ok(value)
    }

    /// The records of the segment `ordinal` that are overridden from a newer one, ascending. Only the segments
    /// that `reads` accepts are looked at, and of their records those whose ordinal and index `counts` accepts.
    pub fn revised(
        &self,
        ordinal: usize,
        reads: impl Fn(usize) -> bool,
        counts: impl Fn(usize, usize) -> bool,
    ) -> Result<Vec<u32>> {
        let mut indexes = Vec::new();
        for newer in self.newer_segments(ordinal).filter(|&newer| reads(newer)) {
            for &index in self.segments[newer].revisions.all()? {
                if counts(newer, index as usize) {
                    let Record { id, .. } = self.record(newer, index as usize)?;
                    indexes
                        .extend(self.segments[ordinal].find(ordinal, id)?.map(|record| record.index as u32));
                }
            }
        }
        indexes.sort_unstable();
        indexes.dedup();
        Ok(indexes)
    }
}
