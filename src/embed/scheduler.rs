//! Running windows through the model in batches: on the thread pool if that has room, or else on the caller's thread.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::windows::Window;
use crate::threads;

/// Below this many tokens, a batch spends its time waiting for the weights to arrive from memory.
const SMALLEST_BATCH: usize = 64;
/// Above this many, its activations no longer stay in the cache.
const LARGEST_BATCH: usize = 512;
/// More tokens than this are bulk work, which gains more from the whole pool than it loses by waiting for it.
const LARGEST_QUERY: usize = 8192;

#[derive(Default)]
pub(super) struct Scheduler {
    /// The batches that have been given to the pool, and are not done.
    queued: AtomicUsize,
}

impl Scheduler {
    /// Returns what `embed` gives for each window, in order.
    pub fn run(
        &self,
        windows: &[&Window],
        embed: impl Fn(&[&Window]) -> Vec<Vec<f32>> + Sync,
    ) -> Vec<Vec<f32>> {
        let tokens: usize = windows.iter().map(|window| window.len()).sum();
        // The pool finishes what it has before it takes more, so a short query would wait for others' long ones.
        let is_busy = || tokens <= LARGEST_QUERY && self.queued.load(Ordering::Relaxed) >= threads::count();
        if windows.len() == 1 || tokens <= SMALLEST_BATCH || is_busy() {
            return batches(windows, LARGEST_BATCH).into_iter().flat_map(embed).collect();
        }
        let batches =
            batches(windows, tokens.div_ceil(threads::count()).clamp(SMALLEST_BATCH, LARGEST_BATCH));
        self.queued.fetch_add(batches.len(), Ordering::Relaxed);
        let embed = |batch| {
            let vectors = embed(batch);
            self.queued.fetch_sub(1, Ordering::Relaxed);
            vectors
        };
        threads::map(batches, embed).into_iter().flatten().collect()
    }
}

/// Splits windows into runs that just reach `batch_tokens`. Nothing is padded, so lengths may mix.
fn batches<'a>(windows: &'a [&'a Window], batch_tokens: usize) -> Vec<&'a [&'a Window]> {
    let mut batches = Vec::new();
    let (mut start, mut tokens) = (0, 0);
    for (index, window) in windows.iter().enumerate() {
        tokens += window.len();
        if tokens >= batch_tokens || index + 1 == windows.len() {
            batches.push(&windows[start..=index]);
            (start, tokens) = (index + 1, 0);
        }
    }
    batches
}
