//! One facet (vector field) of one segment: its distinct vectors, the rows that have each, and their
//! quantised codes.
//!
//! A *key* numbers a distinct vector within the facet, and key 0 means no vector. A *ceiling* is an upper
//! bound on a cosine.

use std::sync::Arc;

use super::Dictionary;
use super::codes::{Fit, HIGHEST, RoundedQuery};
use crate::error::Result;
use crate::format::segment::FacetTags;
use crate::kernel::floats::CHUNK;
use crate::kernel::{self, CodeGroup};
use crate::storage::{Column, Section};
use crate::threads;

/// Code groups scanned at a time: few enough that several queries find them in the nearest cache.
const BLOCK_GROUPS: usize = 768;
/// A scan of fewer code groups is over before other threads could be woken.
const PARALLEL_GROUPS: usize = 1 << 17;
const ROWS_AT_ONCE: usize = 1024;
/// Codes prefetched at the start of a run of consecutive keys. The scan prefetches the rest itself.
const PREFETCHED_CODES: usize = 16;
/// How many runs ahead a run's first code is prefetched. A lone code is scanned far sooner than it is fetched.
const RUNS_AHEAD: usize = 12;

pub(crate) struct Facet {
    pub keys: Column<u32>,
    pub vectors: Column<u32>,
    pub starts: Column<u32>,
    pub rows: Column<u32>,
    /// One for each key from 1 on, or none at all.
    pub codes: Column<CodeGroup>,
    pub scales: Column<f32>,
    pub angles: Column<f32>,
}

impl Facet {
    pub(super) fn open(section: &Arc<Section>, tags: FacetTags, rows: usize) -> Result<Self> {
        let (vectors, scales) = (section.column::<u32>(tags.vectors)?, section.column::<f32>(tags.scales)?);
        if vectors.is_empty() || !scales.is_empty() && scales.len() != vectors.len() - 1 {
            return Err(vectors.corrupt("the facet's columns disagree about its keys"));
        }
        Ok(Self {
            keys: section.column(tags.keys)?.expect_len(rows)?,
            starts: section.column(tags.starts)?.expect_len(vectors.len() + 1)?,
            rows: section.column(tags.rows)?.expect_len(rows)?,
            codes: section.column(tags.codes)?,
            angles: section.column(tags.angles)?.expect_len(scales.len())?,
            vectors,
            scales,
        })
    }

    /// The id of the vector at `row`, which may be absent.
    pub fn vector_at(&self, row: usize) -> Result<u32> {
        self.vectors.get(*self.keys.get(row)? as usize).copied()
    }

    /// The range of the `rows` column that lists the rows with `key`, in ascending order.
    pub fn rows_of(&self, key: usize) -> Result<std::ops::Range<usize>> {
        let bounds = self.starts.slice(key..key + 2)?;
        Ok(bounds[0] as usize..bounds[1] as usize)
    }

    /// Prefetches the first row with `key`. Damage is ignored here, and reported when the row is read.
    #[inline]
    pub fn prefetch_rows_of(&self, key: usize) {
        self.starts.get(key).into_iter().for_each(|&start| self.rows.prefetch(start as usize, 1));
    }

    /// The rows with `key`. Checksums are verified a chunk at a time, since most callers stop early.
    pub fn each_row_of(&self, key: usize) -> Result<impl Iterator<Item = Result<usize>>> {
        let places = self.rows_of(key)?;
        Ok(places.clone().step_by(ROWS_AT_ONCE).flat_map(move |start| {
            let (rows, error) = match self.rows.slice(start..places.end.min(start + ROWS_AT_ONCE)) {
                Ok(rows) => (rows, None),
                Err(error) => (&[][..], Some(Err(error))),
            };
            rows.iter().map(|&row| Ok(row as usize)).chain(error)
        }))
    }

    /// The true cosine between a unit `query` and the vector of `key`.
    pub fn cosine(&self, key: usize, query: &[f32], dictionary: &Dictionary) -> Result<f32> {
        if key == 0 {
            return Ok(0.0);
        }
        self.checked_cosine(query, &dictionary.vector(*self.vectors.get(key)?)?)
    }

    #[inline]
    pub fn checked_cosine(&self, query: &[f32], vector: &[f32]) -> Result<f32> {
        let cosine = kernel::dot(query, vector);
        if !cosine.is_finite() {
            return Err(self.vectors.corrupt("a vector is not finite"));
        }
        // Adding zero turns -0 into 0, so that the two tie.
        Ok(cosine.clamp(-1.0, HIGHEST) + 0.0)
    }

    /// For each key, a number that its cosine with `query` does not exceed.
    pub fn ceilings(&self, query: &RoundedQuery) -> Result<Vec<f32>> {
        // With room to be padded to whole chunks.
        let mut ceilings = vec![0.0; self.vectors.len() + CHUNK];
        ceilings.truncate(self.vectors.len());
        if self.scales.is_empty() {
            ceilings[1..].fill(HIGHEST);
            return Ok(ceilings);
        }
        let block_rows = (BLOCK_GROUPS / query.groups()).next_multiple_of(16).max(16);
        let scan = |(block, out): (usize, &mut [f32])| {
            self.scales.prefetch((block + 1) * block_rows, block_rows);
            self.angles.prefetch((block + 1) * block_rows, block_rows);
            self.scan(1 + block * block_rows, query, out)
        };
        let mut blocks = ceilings[1..].chunks_mut(block_rows).enumerate();
        match self.codes.len() >= PARALLEL_GROUPS && threads::count() > 1 {
            true => drop(threads::try_map(blocks, scan)?),
            false => blocks.try_for_each(scan)?,
        }
        Ok(ceilings)
    }

    /// The ceilings of the given `keys` only, which must ascend.
    pub fn ceilings_of(&self, keys: &[u32], query: &RoundedQuery) -> Result<Vec<f32>> {
        let mut ceilings = vec![0.0; keys.len()];
        let (mut done, mut runs) = (0, keys.chunk_by(|&a, &b| a != 0 && b == a + 1).peekable());
        let mut ahead = runs.clone().skip(RUNS_AHEAD);
        while let Some(run) = runs.next() {
            ahead.next().into_iter().for_each(|far| self.prefetch_code(far[0], query));
            if let Some(next) = runs.peek().filter(|next| next.len() > 1 && !self.scales.is_empty()) {
                kernel::prefetch(self.codes_of(next[0] as usize, next.len().min(PREFETCHED_CODES), query)?);
            }
            self.scan(run[0] as usize, query, &mut ceilings[done..done + run.len()])?;
            done += run.len();
        }
        Ok(ceilings)
    }

    #[inline]
    pub fn prefetch_code(&self, key: u32, query: &RoundedQuery) {
        if let Some(row) = (key as usize).checked_sub(1) {
            self.codes.prefetch(row * query.groups(), query.groups());
            self.scales.prefetch(row, 1);
            self.angles.prefetch(row, 1);
        }
    }

    /// The cosine of `key` with `query` as estimated from its code, if it has one.
    #[inline]
    pub fn estimate_of(&self, key: usize, query: &RoundedQuery) -> Result<Option<f32>> {
        if key == 0 || self.scales.is_empty() {
            return Ok(None);
        }
        let fit = Fit { scale: *self.scales.get(key - 1)?, angle: *self.angles.get(key - 1)? };
        Ok(Some(query.estimate(self.codes_of(key, 1, query)?, fit)))
    }

    pub fn ceiling_of(&self, key: u32, query: &RoundedQuery) -> Result<f32> {
        let mut ceiling = [0.0];
        self.scan(key as usize, query, &mut ceiling).map(|()| ceiling[0])
    }

    /// Writes the ceilings of the keys from `first` on, or of key 0 alone.
    #[inline]
    fn scan(&self, first: usize, query: &RoundedQuery, out: &mut [f32]) -> Result<()> {
        if first == 0 || self.scales.is_empty() {
            out.fill(if first == 0 { 0.0 } else { HIGHEST });
            return Ok(());
        }
        let (codes, rows) = (self.codes_of(first, out.len(), query)?, first - 1..first - 1 + out.len());
        query.ceilings(codes, self.scales.slice(rows.clone())?, self.angles.slice(rows)?, out);
        Ok(())
    }

    #[inline(always)]
    fn codes_of(&self, first: usize, count: usize, query: &RoundedQuery) -> Result<&[CodeGroup]> {
        self.codes.slice((first - 1) * query.groups()..(first - 1 + count) * query.groups())
    }
}
