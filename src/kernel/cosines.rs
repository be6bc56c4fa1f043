//! [`dot`](super::dot) for every pair of many vectors, as a matrix product with the same sums in the same order.

use bytemuck::Zeroable;

use super::groups::Aligned;
use super::simd::{Instructions, Kernel, Simd};

/// The vectors in a panel.
const COLUMNS: usize = 16;
/// The registers of sums, which are enough to hide the latency of an addition.
const SUMS: usize = 8;

/// Equally long vectors in panels, in which each has a lane of a register to itself.
pub(crate) struct Columns {
    lines: Vec<Aligned<[f32; COLUMNS]>>,
    dimension: usize,
    count: usize,
}

impl Columns {
    /// A vector that is shorter than `dimension` is padded with zeros.
    pub fn new(vectors: &[impl AsRef<[f32]>], dimension: usize) -> Self {
        let mut lines = vec![Aligned([0.0; COLUMNS]); vectors.len().div_ceil(COLUMNS) * dimension];
        for (index, vector) in vectors.iter().enumerate() {
            let panel = &mut lines[index / COLUMNS * dimension..][..dimension];
            panel
                .iter_mut()
                .zip(vector.as_ref())
                .for_each(|(line, &number)| line.0[index % COLUMNS] = number);
        }
        Self { lines, dimension, count: vectors.len() }
    }

    /// Writes each of `rows`' dot products with all the vectors, one row after another. The rows must be as long as those,
    /// and few enough to stay in the L2 cache.
    pub fn dots(&self, rows: &[&[f32]], out: &mut [f32]) {
        Instructions::best().run(Cosines { columns: self, rows, out });
    }
}

pub(super) struct Cosines<'a> {
    pub columns: &'a Columns,
    pub rows: &'a [&'a [f32]],
    pub out: &'a mut [f32],
}

impl Kernel for Cosines<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (&Columns { ref lines, dimension, count }, height) = (self.columns, SUMS / S::PARTS);
        for (panel, first) in lines.chunks_exact(dimension.max(1)).zip((0..count).step_by(COLUMNS)) {
            for (given, out) in self.rows.chunks(height).zip(self.out.chunks_mut(height * count)) {
                let mut rows = [given[0]; SUMS];
                for (index, row) in rows.iter_mut().enumerate() {
                    *row = &given[index.min(given.len() - 1)][..dimension];
                }
                let sums = Tile { simd, panel: &panel[..dimension], rows }.dots();
                let sums: &[f32] = bytemuck::cast_slice(&sums);
                for (out, sums) in out.chunks_mut(count).zip(sums.as_chunks::<COLUMNS>().0) {
                    match out[first..].first_chunk_mut() {
                        Some(whole) => *whole = *sums,
                        None => out[first..].copy_from_slice(&sums[..count - first]),
                    }
                }
            }
        }
    }
}

struct Tile<'a, S> {
    simd: S,
    panel: &'a [Aligned<[f32; COLUMNS]>],
    rows: [&'a [f32]; SUMS],
}

type Sums<S> = [<S as Simd>::Register; SUMS];

impl<S: Simd> Tile<'_, S> {
    #[inline(always)]
    fn dots(&self) -> Sums<S> {
        let (mut total, whole) = (Zeroable::zeroed(), self.panel.len() / 32 * 32);
        for lane in 0..4 {
            total = self.add(total, self.add(self.four_lanes(lane, whole), self.four_lanes(lane + 4, whole)));
        }
        self.add_terms(total, whole, self.panel.len(), 1)
    }

    #[inline(always)]
    fn four_lanes(&self, first: usize, end: usize) -> Sums<S> {
        self.add(self.two_lanes(first, end), self.two_lanes(first + 16, end))
    }

    #[inline(always)]
    fn two_lanes(&self, first: usize, end: usize) -> Sums<S> {
        let zeros = Zeroable::zeroed();
        self.add(self.add_terms(zeros, first, end, 32), self.add_terms(zeros, first + 8, end, 32))
    }

    #[inline(always)]
    fn add_terms(&self, mut sums: Sums<S>, mut dimension: usize, end: usize, step: usize) -> Sums<S> {
        let simd = self.simd;
        while dimension < end.min(self.panel.len()) {
            for (index, sum) in sums.iter_mut().enumerate() {
                let number = simd.splat(self.rows[index / S::PARTS][dimension].to_ne_bytes());
                let product = simd.multiply(number, simd.load(&self.panel[dimension].0, index % S::PARTS));
                *sum = simd.add_floats(*sum, product);
            }
            dimension += step;
        }
        sums
    }

    #[inline(always)]
    fn add(&self, mut a: Sums<S>, b: Sums<S>) -> Sums<S> {
        for (a, b) in a.iter_mut().zip(b) {
            *a = self.simd.add_floats(*a, b);
        }
        a
    }
}
