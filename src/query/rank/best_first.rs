//! A priority queue of rows by their upper bound (*ceiling*), which sorts only as many as are visited.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::kernel;

/// Rows that share a place in the heap, under the highest of their ceilings.
const CHUNK: usize = 32;
/// The ceiling of a row that is excluded, or has been visited.
pub(in crate::query) const NEVER: f32 = f32::NEG_INFINITY;

struct Chunk {
    ceiling: f32,
    ordinal: u32,
    start: u32,
}

impl Ord for Chunk {
    fn cmp(&self, other: &Self) -> Ordering {
        self.ceiling.total_cmp(&other.ceiling).then_with(|| other.start.cmp(&self.start))
    }
}

impl PartialOrd for Chunk {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Chunk {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Chunk {}

/// Row `index` of run `ordinal`.
pub(in crate::query) struct Visit {
    pub ordinal: usize,
    pub index: usize,
    pub ceiling: f32,
}

fn highest(ceilings: &[f32]) -> f32 {
    kernel::with_widest_vectors(
        #[inline(always)]
        || kernel::largest(ceilings.iter().copied()),
    )
}

/// A queue over several runs of rows: usually one run for each segment.
#[derive(Default)]
pub(in crate::query) struct BestFirst {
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
        for rows in runs {
            let ordinal = self.ceilings.len() as u32;
            self.chunks.extend(rows.chunks(CHUNK).enumerate().map(|(index, chunk)| Chunk {
                ceiling: highest(chunk),
                ordinal,
                start: (index * CHUNK) as u32,
            }));
            self.ceilings.push(rows);
        }
    }

    /// The ceilings, with `NEVER` for the rows that were visited.
    pub fn into_runs(self) -> Vec<Vec<f32>> {
        self.ceilings
    }

    /// The highest ceiling left.
    pub fn highest(&self) -> f32 {
        self.chunks.peek().map_or(NEVER, |best| best.ceiling)
    }

    /// The run that has the highest ceiling left.
    pub fn best_run(&self) -> Option<usize> {
        self.chunks.peek().map(|best| best.ordinal as usize)
    }

    /// Lowers the ceiling of each row still to be visited to its value in `ceilings`, where that is less.
    pub fn lower(&mut self, mut ceilings: Vec<Vec<f32>>) {
        for (new, &old) in ceilings.iter_mut().flatten().zip(self.ceilings.iter().flatten()) {
            *new = new.min(old);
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
        let mut best = self.chunks.peek_mut().filter(|best| best.ceiling > NEVER && worth(best.ceiling))?;
        let (ordinal, start) = (best.ordinal as usize, best.start as usize);
        let chunk = self.ceilings[ordinal][start..].chunks_mut(CHUNK).next()?;
        let offset = chunk.iter().position(|&ceiling| ceiling == best.ceiling)?;
        let ceiling = std::mem::replace(&mut chunk[offset], NEVER);
        best.ceiling = highest(chunk);
        Some(Visit { ordinal, index: start + offset, ceiling })
    }
}
