//! Lists by key.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::array::Array;
use super::postings::{Postings, encode, take_posting};
use super::varint;
use crate::error::Result;
use crate::format::lists::{GROUP_KEYS, GROUPS, Group, KEYS, POSTINGS};
use crate::format::section::Tag;
use crate::storage::Section;

pub(crate) struct Table {
    groups: Array<Group>,
    keys: Array<u8>,
    postings: Array<u8>,
    /// Every number in the lists is below this.
    limit: u32,
}

/// What follows a key.
enum Entry<'a> {
    /// Most keys have one posting, which stands beside the key.
    Single(&'a [u8]),
    Several {
        count: usize,
        bytes: usize,
    },
}

fn take_entry<'a>(bytes: &mut &'a [u8]) -> Option<(u64, Entry<'a>)> {
    let (code, rest) = (varint::take(bytes)?, *bytes);
    let entry = if code & 1 == 1 {
        take_posting(bytes).map(|_| Entry::Single(&rest[..rest.len() - bytes.len()]))?
    } else {
        let count = varint::take(bytes).filter(|&count| count > 1)? as usize;
        Entry::Several { count, bytes: varint::take(bytes)? as usize }
    };
    Some((code >> 1, entry))
}

impl Table {
    pub fn open(section: &Arc<Section>, limit: usize) -> Result<Self> {
        Ok(Self {
            groups: Array::Stored(section.column(GROUPS)?),
            keys: Array::Stored(section.column(KEYS)?),
            postings: Array::Stored(section.column(POSTINGS)?),
            limit: limit as u32,
        })
    }

    /// Encodes `lists`, whose keys ascend. See [`encode`] for `lengths`.
    pub(super) fn build<'l>(
        lists: impl Iterator<Item = (u64, &'l [(u32, u8)])>,
        lengths: &[u16],
        limit: usize,
    ) -> Self {
        let (mut groups, mut keys, mut postings, mut previous) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (index, (key, list)) in lists.enumerate() {
            if index % GROUP_KEYS == 0 {
                let (keys_start, postings_start) = (keys.len() as u64, postings.len() as u64);
                groups.push(Group { first_key: key, keys_start, postings_start });
                previous = key;
            }
            varint::put(&mut keys, (key - previous) << 1 | u64::from(list.len() == 1));
            if list.len() == 1 {
                encode(list, lengths, &mut keys);
            } else {
                let start = postings.len();
                encode(list, lengths, &mut postings);
                varint::put(&mut keys, list.len() as u64);
                varint::put(&mut keys, (postings.len() - start) as u64);
            }
            previous = key;
        }
        let (groups, keys, postings) = (Array::Built(groups), Array::Built(keys), Array::Built(postings));
        Self { groups, keys, postings, limit: limit as u32 }
    }

    pub fn columns(&self) -> Result<Vec<(Tag, &[u8])>> {
        Ok(vec![
            (GROUPS, self.groups.bytes()?),
            (KEYS, self.keys.bytes()?),
            (POSTINGS, self.postings.bytes()?),
        ])
    }

    pub fn get(&self, key: u64) -> Result<Option<Postings<'_>>> {
        let mut found = None;
        self.for_each_in(key..=key, |_, list| found = Some(list)).map(|()| found)
    }

    /// Visits the keys in `wanted`, with their lists.
    pub fn for_each_in<'t>(
        &'t self,
        wanted: RangeInclusive<u64>,
        mut visit: impl FnMut(u64, Postings<'t>),
    ) -> Result<()> {
        let groups = self.groups.all()?;
        let first = groups.partition_point(|group| group.first_key <= *wanted.start()).saturating_sub(1);
        for (index, group) in groups.iter().enumerate().skip(first) {
            let end = groups.get(index + 1).map_or(self.keys.len(), |next| next.keys_start as usize);
            let mut bytes = self.keys.slice(group.keys_start as usize..end)?;
            let (mut key, mut start) = (group.first_key, group.postings_start as usize);
            while !bytes.is_empty() {
                let (gap, entry) = take_entry(&mut bytes).ok_or_else(|| self.keys.malformed())?;
                key = key.saturating_add(gap);
                let list = |count, bytes: &'t [u8], column| Postings {
                    count,
                    bytes: bytes.into(),
                    limit: self.limit,
                    column,
                };
                match entry {
                    _ if key > *wanted.end() => return Ok(()),
                    Entry::Single(posting) if key >= *wanted.start() => {
                        visit(key, list(1, posting, &self.keys))
                    }
                    Entry::Single(_) => {}
                    Entry::Several { count, bytes } => {
                        let range = start..start.saturating_add(bytes);
                        start = range.end;
                        if key >= *wanted.start() {
                            visit(key, list(count, self.postings.slice(range)?, &self.postings));
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
