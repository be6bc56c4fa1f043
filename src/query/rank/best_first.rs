//! A priority queue of rows by their upper bound (*ceiling*), which sorts only as many as are visited.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::kernel::floats::{CHUNK, each_highest, take_first};
use crate::kernel::{ordered, unordered};

/// The ceiling of a row that is excluded, or has been visited.
pub(in crate::query) const NEVER: f32 = f32::NEG_INFINITY;

/// Rows that share a place in the heap.
struct Chunk {
    /// The highest ceiling, and then the earliest start.
    order: i64,
    ordinal: u32,
}

impl Chunk {
    #[inline(always)]
    fn new(ordinal: u32, start: usize, highest: f32) -> Self {
        Self { order: i64::from(ordered(highest)) << 32 | i64::from(!(start as u32)), ordinal }
    }

    #[inline]
    fn ceiling(&self) -> f32 {
        unordered((self.order >> 32) as i32)
    }

    #[inline]
    fn start(&self) -> usize {
        !(self.order as u32) as usize
    }
}

impl Ord for Chunk {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order.cmp(&other.order)
    }
}

impl PartialOrd for Chunk {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Chunk {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl Eq for Chunk {}

/// Row `index` of run `ordinal`.
pub(in crate::query) struct Visit {
    pub ordinal: usize,
    pub index: usize,
    pub ceiling: f32,
}

/// A queue over several runs of rows: usually one run for each segment.
#[derive(Default)]
pub(in crate::query) struct BestFirst {
    /// Each run is padded to whole chunks.
    ceilings: Vec<Vec<f32>>,
    chunks: BinaryHeap<Chunk>,
}

impl BestFirst {
    /// Takes the ceilings of each run's rows, of which none may be NaN.
    pub fn new(ceilings: Vec<Vec<f32>>) -> Self {
        let mut rows = Self::default();
        rows.extend(ceilings);
        rows
    }

    pub fn extend(&mut self, runs: impl IntoIterator<Item = Vec<f32>>) {
        for mut rows in runs {
            rows.resize(rows.len().next_multiple_of(CHUNK), NEVER);
            let (ordinal, mut chunks) = (self.ceilings.len() as u32, Vec::with_capacity(rows.len() / CHUNK));
            each_highest(
                rows.as_chunks().0,
                #[inline(always)]
                |highest| chunks.push(Chunk::new(ordinal, chunks.len() * CHUNK, highest)),
            );
            self.chunks.extend(chunks);
            self.ceilings.push(rows);
        }
    }

    /// The ceilings, with `NEVER` for the rows that were visited, and for some more at the end of each run.
    pub fn into_runs(self) -> Vec<Vec<f32>> {
        self.ceilings
    }

    /// The highest ceiling left.
    pub fn highest(&self) -> f32 {
        self.chunks.peek().map_or(NEVER, Chunk::ceiling)
    }

    /// The run that has the highest ceiling left.
    pub fn best_run(&self) -> Option<usize> {
        self.chunks.peek().map(|best| best.ordinal as usize)
    }

    /// Lowers the ceiling of each row still to be visited to its value in `ceilings`, where that is less.
    pub fn lower(&mut self, mut ceilings: Vec<Vec<f32>>) {
        for (new, old) in ceilings.iter_mut().zip(&self.ceilings) {
            new.iter_mut().zip(old).for_each(|(new, &old)| *new = new.min(old));
        }
        *self = Self::new(ceilings);
    }

    /// Drops the remaining rows of run `ordinal`.
    pub fn retire(&mut self, ordinal: usize) {
        self.ceilings[ordinal].fill(NEVER);
        self.chunks.retain(|chunk| chunk.ordinal as usize != ordinal);
    }

    /// Takes the row with the highest ceiling left, if `worth` accepts that ceiling. Equal rows of one run
    /// come in order.
    pub fn next(&mut self, worth: impl FnOnce(f32) -> bool) -> Option<Visit> {
        let mut best =
            self.chunks.peek_mut().filter(|best| best.ceiling() > NEVER && worth(best.ceiling()))?;
        let (ordinal, start, ceiling) = (best.ordinal, best.start(), best.ceiling());
        let (offset, highest) =
            take_first(self.ceilings[ordinal as usize][start..].first_chunk_mut()?, ceiling);
        *best = Chunk::new(ordinal, start, highest);
        Some(Visit { ordinal: ordinal as usize, index: start + offset, ceiling })
    }
}
