//! Finding the highest of many numbers, and those that reach a threshold. None may be NaN.

use super::simd::{Instructions, Kernel, Simd};

/// The numbers that are searched at a time.
pub(crate) const CHUNK: usize = 32;
pub(crate) type Chunk = [f32; CHUNK];

/// Calls `visit`, which must be `#[inline(always)]`, with the highest number of each chunk.
#[inline]
pub(crate) fn each_highest(chunks: &[Chunk], visit: impl FnMut(f32)) {
    Instructions::best().run(EachHighest { chunks, visit });
}

/// Replaces the first number that is at least `least` by minus infinity. Returns its place, and the highest left.
#[inline]
pub(crate) fn take_first(chunk: &mut Chunk, least: f32) -> (usize, f32) {
    Instructions::best().run(TakeFirst { chunk, least })
}

/// Calls `visit`, which must be `#[inline(always)]`, for each row with a bit for each number that reaches the
/// threshold of its column.
#[inline]
pub(crate) fn each_reaching(rows: &[[f32; 64]], thresholds: &[f32; 64], visit: impl FnMut(u64)) {
    Instructions::best().run(EachReaching { rows, thresholds, visit });
}

pub(super) struct EachHighest<'a, F> {
    pub chunks: &'a [Chunk],
    pub visit: F,
}

impl<F: FnMut(f32)> Kernel for EachHighest<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        for chunk in self.chunks {
            (self.visit)(highest(simd, chunk));
        }
    }
}

pub(super) struct TakeFirst<'a> {
    pub chunk: &'a mut Chunk,
    pub least: f32,
}

impl Kernel for TakeFirst<'_> {
    type Output = (usize, f32);

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> (usize, f32) {
        let (least, mut reaching) = (simd.splat(self.least.to_ne_bytes()), 0);
        for part in 0..2 * S::PARTS {
            reaching |= simd.at_least(simd.load(self.chunk, part), least) << (part * S::LANES);
        }
        let first = reaching.trailing_zeros() as usize % CHUNK;
        self.chunk[first] = f32::NEG_INFINITY;
        (first, highest(simd, self.chunk))
    }
}

pub(super) struct EachReaching<'a, F> {
    pub rows: &'a [[f32; 64]],
    pub thresholds: &'a [f32; 64],
    pub visit: F,
}

impl<F: FnMut(u64)> Kernel for EachReaching<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        for row in self.rows {
            let mut reaching = 0;
            for part in 0..4 * S::PARTS {
                let bits = simd.at_least(simd.load(row, part), simd.load(self.thresholds, part));
                reaching |= u64::from(bits) << (part * S::LANES);
            }
            (self.visit)(reaching);
        }
    }
}

#[inline(always)]
fn highest<S: Simd>(simd: S, chunk: &Chunk) -> f32 {
    let mut highest = simd.load(chunk, 0);
    for part in 1..2 * S::PARTS {
        highest = simd.higher(highest, simd.load(chunk, part));
    }
    simd.highest(highest)
}
