//! A Bloom filter over the runs and segments that a large transaction has written, so that looking for something
//! new does not cost a search of each.

use std::ops::Range;

use crate::catalog::Catalog;
use crate::error::Result;
use crate::format::dictionary::{TABLES, Table};

/// 32 MiB, which lets one look-up in 25 through when it holds 30 million keys.
const WORD_BITS: u32 = 22;

#[derive(Default)]
pub(super) struct Spilled {
    words: Vec<u64>,
    /// The places in the catalog of those that it covers.
    runs: Range<usize>,
    segments: Range<usize>,
}

/// The word and the bits of `key` in a table or, past the last, among the episodes' ids.
fn place(table: usize, key: u32) -> (usize, u64) {
    let hash = (u64::from(key) << 3 | table as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let bits = (hash ^ hash >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    ((hash >> (64 - WORD_BITS)) as usize, 1 << (bits >> 58) | 1 << (bits >> 52 & 63) | 1 << (bits >> 46 & 63))
}

impl Spilled {
    /// A filter for what will be written after `base`.
    pub fn after(base: &Catalog) -> Self {
        let (runs, segments) = (base.dictionary.runs.len(), base.segments.len());
        Self { words: Vec::new(), runs: runs..runs, segments: segments..segments }
    }

    /// Covers all that `catalog` has by now.
    pub fn extend(&mut self, catalog: &Catalog) -> Result<()> {
        self.words.resize(1 << WORD_BITS, 0);
        let mut add = |(word, bits): (usize, u64)| self.words[word] |= bits;
        for run in &catalog.dictionary.runs[self.runs.end..] {
            for table in TABLES {
                run.table(table).lookup.all()?.iter().for_each(|row| add(place(table.index, row.key)));
            }
        }
        for record in catalog.segments[self.segments.end..].iter().flat_map(|segment| segment.all_records(0))
        {
            add(place(TABLES.len(), crc32fast::hash(record?.id.as_bytes())));
        }
        (self.runs.end, self.segments.end) = (catalog.dictionary.runs.len(), catalog.segments.len());
        Ok(())
    }

    /// `covered`, if none of those has the key.
    fn lacking(&self, covered: &Range<usize>, table: usize, key: impl FnOnce() -> u32) -> Range<usize> {
        let lacks = |(word, bits): (usize, u64)| self.words[word] & bits != bits;
        if !covered.is_empty() && lacks(place(table, key())) { covered.clone() } else { 0..0 }
    }

    /// Runs that are known not to have `key`.
    pub fn runs_without(&self, table: Table, key: u32) -> Range<usize> {
        self.lacking(&self.runs, table.index, || key)
    }

    /// Segments that are known not to have `id`.
    pub fn segments_without(&self, id: &str) -> Range<usize> {
        self.lacking(&self.segments, TABLES.len(), || crc32fast::hash(id.as_bytes()))
    }
}
