//! The `f32` matrix product of a model's layers.
//!
//! A register holds four features of each of a few tokens, and is multiplied by four weights of a row, repeated. So
//! weights are read as a model's file has them, and a short text wastes few lanes. No operation mixes tokens, so a
//! token's arithmetic is the same wherever it lies in a batch.

use bytemuck::{Pod, Zeroable};

use super::prefetch::prefetch_ahead;
use super::simd::{Instructions, Kernel, Simd};

/// The tokens in a block.
pub(crate) const TOKENS: usize = 4;
/// A matrix's rows must number a multiple of this.
pub(crate) const ROWS: usize = 8;
/// The blocks of input that all weights are applied to before the next are: few enough to stay in the L2 cache.
const BLOCKS_PER_PASS: usize = 4 << 10;

/// Four features of each of four tokens. A *group* is the blocks of all their features.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Block(pub [[f32; 4]; TOKENS]);

/// Four little-endian `f32`s, which need no alignment.
pub(crate) type Quad = [u8; 16];

pub(crate) struct Linear<'a> {
    /// Rows of `depth` quads.
    pub weights: &'a [Quad],
    pub depth: usize,
    /// One for each row, or none.
    pub biases: &'a [Quad],
    /// Each group has `depth` blocks, and begins `stride` blocks after the one before.
    pub input: &'a [Block],
    pub stride: usize,
    /// Groups with a feature for each row, one after another.
    pub output: &'a mut [Block],
    /// Whether the products are added to the output, or take its place.
    pub adds: bool,
}

impl Linear<'_> {
    pub fn apply(self) {
        Instructions::best().run(self);
    }
}

impl Kernel for Linear<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        // The sums take three quarters of the registers.
        if S::REGISTERS >= 32 { self.multiply::<S, 2>(simd) } else { self.multiply::<S, 1>(simd) }
    }
}

impl Linear<'_> {
    /// Works on tiles of `QUADS` times four rows, and up to three *columns*: registers of tokens.
    #[inline(always)]
    fn multiply<S: Simd, const QUADS: usize>(mut self, simd: S) {
        let width = self.weights.len() / (4 * self.depth);
        let columns = self.output.len() / width * S::PARTS;
        let passes = (columns / S::PARTS * self.depth).div_ceil(BLOCKS_PER_PASS).max(1);
        let per_pass = columns.div_ceil(passes).next_multiple_of(3).max(3);
        for first in (0..columns).step_by(per_pass) {
            let end = columns.min(first + per_pass);
            let tiles = (end - first).div_ceil(3);
            // The tiles take turns to prefetch the next rows, so that memory is never idle.
            let pace = (QUADS * 4 * size_of::<Quad>()).div_ceil(tiles);
            for quad in (0..width).step_by(QUADS) {
                for tile in 0..tiles {
                    let (column, ahead) = (first + 3 * tile, (tile * pace * self.depth, pace));
                    match end - column {
                        1 => self.tile::<S, QUADS, 1>(simd, quad, column, width, ahead),
                        2 => self.tile::<S, QUADS, 2>(simd, quad, column, width, ahead),
                        _ => self.tile::<S, QUADS, 3>(simd, quad, column, width, ahead),
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const QUADS: usize, const COLUMNS: usize>(
        &mut self,
        simd: S,
        quad: usize,
        column: usize,
        width: usize,
        (ahead, pace): (usize, usize),
    ) {
        let depth = self.depth;
        let weights = &self.weights[4 * quad * depth..][..4 * QUADS * depth];
        let (mut rows, mut inputs) = ([[weights; 4]; QUADS], [self.input; COLUMNS]);
        for (index, row) in rows.as_flattened_mut().iter_mut().enumerate() {
            *row = &weights[index * depth..][..depth];
        }
        for (index, input) in inputs.iter_mut().enumerate() {
            *input = &self.input[(column + index) / S::PARTS * self.stride..][..depth];
        }
        let mut sums = [[[S::Register::zeroed(); 4]; COLUMNS]; QUADS];
        for step in 0..depth {
            prefetch_ahead(&weights[..4 * QUADS], size_of_val(weights) + ahead + step * pace);
            let mut tokens = [S::Register::zeroed(); COLUMNS];
            for (index, tokens) in tokens.iter_mut().enumerate() {
                *tokens = simd.load(&inputs[index][step], (column + index) % S::PARTS);
            }
            for (rows, sums) in rows.iter().zip(&mut sums) {
                for (row, weights) in rows.iter().enumerate() {
                    let weights = simd.repeat(&weights[step]);
                    for (sums, &tokens) in sums.iter_mut().zip(&tokens) {
                        sums[row] = simd.multiply_add(weights, tokens, sums[row]);
                    }
                }
            }
        }
        for (quad, sums) in (quad..).zip(sums) {
            let bias = simd.repeat(self.biases.get(quad).unwrap_or(&[0; 16]));
            for (column, sums) in (column..).zip(sums) {
                let (block, part) = (&mut self.output[column / S::PARTS * width + quad], column % S::PARTS);
                let mut result = simd.add_floats(simd.totals_of_fours(sums), bias);
                if self.adds {
                    result = simd.add_floats(result, simd.load(block, part));
                }
                simd.store(block, part, result);
            }
        }
    }
}
