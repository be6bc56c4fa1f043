//! The matrix product, where nearly all the time goes.

use pulp::Simd;

use super::activations::{Lanes, vectorized};
use crate::embed::tensors::Weight;

/// Twelve sums, two inputs and a weight fill the sixteen registers of AVX2.
pub(super) const TILE_ROWS: usize = 6;

/// Adds `matrix × input` to `output`. The matrix has a row of `input.len()` weights for each output.
pub(super) fn add_product<S: Simd>(simd: S, matrix: &[Weight], input: &[Lanes<S>], output: &mut [Lanes<S>]) {
    vectorized(
        simd,
        #[inline(always)]
        || {
            let done = add_tiles::<S, TILE_ROWS>(simd, matrix, input, output);
            let done =
                done + add_tiles::<S, 2>(simd, &matrix[done * input.len()..], input, &mut output[done..]);
            add_tiles::<S, 1>(simd, &matrix[done * input.len()..], input, &mut output[done..]);
        },
    );
}

/// Computes as many whole tiles of `ROWS` rows as there are, and returns how many rows that was.
#[inline(always)]
fn add_tiles<S: Simd, const ROWS: usize>(
    simd: S,
    matrix: &[Weight],
    input: &[Lanes<S>],
    output: &mut [Lanes<S>],
) -> usize {
    let depth = input.len();
    let (tiles, _) = output.as_chunks_mut::<ROWS>();
    for (tile, weights) in tiles.iter_mut().zip(matrix.chunks_exact(ROWS * depth)) {
        let mut rows = [weights; ROWS];
        for (index, row) in rows.iter_mut().enumerate() {
            *row = &weights[index * depth..][..depth];
        }
        let mut sums = *tile;
        for column in 0..depth {
            let [left, right] = input[column];
            for row in 0..ROWS {
                let weight = simd.splat_f32s(f32::from_le_bytes(rows[row][column]));
                sums[row][0] = simd.mul_add_e_f32s(weight, left, sums[row][0]);
                sums[row][1] = simd.mul_add_e_f32s(weight, right, sums[row][1]);
            }
        }
        *tile = sums;
    }
    tiles.len() * ROWS
}
