//! One-bit codes of the difference between a vector and its centre, after RaBitQ (Gao and Long, 2024).
//!
//! For a vector `x = c + r` and a query `q`, `q·x = q·c + c·r + (q − c)·r`. Only the last term is
//! estimated, from the signs `b` of the rotated `r`, as `s b·R(q − c)` with `s = |r|² / |Rr|₁`. That is
//! unbiased, and its error is in proportion to `s |q − c|`: small where the neighbours are. What does not
//! depend on the query is stored as an offset, so one set of tables serves every list.

use std::f32::consts::FRAC_PI_2;
use std::ops::Mul;

use crate::catalog::codes::possible;
use crate::format::ivf::{FACTOR_ROWS, SLOTS};
use crate::kernel::rotation::rotate;
use crate::kernel::signs::{self, LARGEST, SignRow, Tables};
use crate::kernel::{largest, sum_by, with_widest_vectors};

/// The sine of the angle between a Gaussian vector and its signs: √(1 − 2/π).
const SIGN_ERROR: f32 = 0.603;

fn rotated(vector: &[f32], width: usize) -> Vec<f32> {
    let mut both = vec![0.0; 2 * width];
    both[..vector.len()].copy_from_slice(vector);
    let (numbers, spare) = both.split_at_mut(width);
    rotate(numbers, spare);
    both.truncate(width);
    both
}

/// The rows in a block of vectors that are padded to `width` numbers.
pub(crate) fn block_rows(width: usize) -> usize {
    width / 8 + FACTOR_ROWS
}

/// Encodes the vectors of one list, to the same bits on every CPU.
pub(crate) struct Encoder {
    centre: Vec<f32>,
    rotated_centre: Vec<f32>,
    residual: Vec<f32>,
    spare: Vec<f32>,
}

impl Encoder {
    pub fn new(centre: Vec<f32>) -> Self {
        Self {
            rotated_centre: rotated(&centre, centre.len()),
            residual: centre.clone(),
            spare: centre.clone(),
            centre,
        }
    }

    /// Puts `vector` in one `slot` of `block`, and returns the square of its distance from the centre.
    pub fn encode(&mut self, vector: &[f32], block: &mut [SignRow], slot: usize) -> f32 {
        let Self { centre, rotated_centre, residual, spare } = self;
        residual[vector.len()..].fill(0.0);
        for ((residual, number), centre) in residual.iter_mut().zip(vector).zip(&*centre) {
            *residual = number - centre;
        }
        let (square, along) = (sum_by(residual, residual, Mul::mul), sum_by(centre, residual, Mul::mul));
        rotate(residual, spare);
        let scale = square / sum_by(residual, residual, |number, _| number.abs()).max(f32::MIN_POSITIVE);
        let signed = |number: f32, centre: f32| if number > 0.0 { centre } else { -centre };
        let offset = along - scale * sum_by(residual, rotated_centre, signed);

        let (rows, factors) = block.split_at_mut(residual.len() / 8);
        for (row, numbers) in rows.iter_mut().zip(residual.as_chunks::<8>().0) {
            row[slot] = (0..8).map(|bit| u8::from(numbers[bit] > 0.0) << bit).sum();
        }
        let factors = factors.as_flattened_mut().as_chunks_mut().0;
        (factors[slot], factors[SLOTS + slot]) = (scale.to_le_bytes(), offset.to_le_bytes());
        square
    }
}

/// A query as look-up tables, one for every four dimensions, for scanning one-bit codes.
pub(crate) struct SignQuery {
    tables: Vec<Tables>,
    /// What one unit of a table is worth.
    step: f32,
    /// The sum that a vector with all of the query's own signs would get.
    total: f32,
    /// The standard error that rounding adds to a dot product with signs.
    rounding: f32,
}

/// A query's dot product with the centre of one list, and its distance from it.
#[derive(Clone, Copy)]
pub(crate) struct Standing {
    dot: f32,
    pub distance: f32,
}

impl Standing {
    pub fn new(query: &[f32], centre: &[f32]) -> Self {
        let square = sum_by(query, centre, |a, b| (a - b) * (a - b));
        Self { dot: sum_by(query, centre, Mul::mul), distance: square.sqrt() }
    }

    /// The standard error of the estimate for a vector that is one unit from the centre, with `width` signs.
    pub fn error_per_radius(self, width: usize) -> f32 {
        SIGN_ERROR * self.distance * (FRAC_PI_2 / width as f32).sqrt()
    }
}

impl SignQuery {
    pub fn new(query: &[f32], width: usize) -> Self {
        let numbers = rotated(query, width);
        let quads = numbers.as_chunks::<4>().0;
        // Each of a table's four numbers may round up by a half.
        let step =
            largest(quads.iter().map(|quad| quad.iter().map(|x| x.abs()).sum())) / f32::from(LARGEST - 2);
        let (mut tables, mut total) = (vec![Tables::default(); width / 8], 0);
        for (table, quad) in tables.as_flattened_mut().iter_mut().zip(quads) {
            let mut entries = 0u128;
            for (number, ones) in quad.iter().zip(BIT_IS_SET) {
                let level = (number.abs() / step + 0.5) as u8;
                entries += (ones ^ (EVERY_ENTRY * u128::from(*number <= 0.0))) * u128::from(level);
                total += u32::from(level);
            }
            *table = entries.to_le_bytes();
        }
        Self { tables, step, total: total as f32, rounding: step * (width as f32 / 12.0).sqrt() }
    }

    /// Writes, for each slot of `blocks`, its estimated cosine plus `margin` standard errors.
    pub fn ceilings(&self, standing: Standing, margin: f32, blocks: &[SignRow], out: &mut [[f32; SLOTS]]) {
        let error = SIGN_ERROR * standing.distance;
        let shift = margin * (error * error + self.rounding * self.rounding).sqrt() - self.step * self.total;
        let (gain, base) = (2.0 * self.step, standing.dot);
        with_widest_vectors(
            #[inline(always)]
            || {
                for (block, out) in blocks.chunks_exact(self.tables.len() + FACTOR_ROWS).zip(out) {
                    let (rows, factors) = block.split_at(self.tables.len());
                    let sums = signs::sums(&self.tables, rows);
                    let [scales, offsets]: [[f32; SLOTS]; 2] =
                        bytemuck::pod_read_unaligned(factors.as_flattened());
                    for slot in 0..SLOTS {
                        let ceiling =
                            base + offsets[slot] + scales[slot] * (f32::from(sums[slot]) * gain + shift);
                        out[slot] = possible(ceiling);
                    }
                }
            },
        );
    }
}

/// A 16-byte table as one integer, with a 1 in every entry. `BIT_IS_SET[i]` has a 1 only in the entries whose
/// index has bit `i` set.
const EVERY_ENTRY: u128 = u128::MAX / 0xff;
const BIT_IS_SET: [u128; 4] = [
    0x0100_0100_0100_0100_0100_0100_0100_0100,
    0x0101_0000_0101_0000_0101_0000_0101_0000,
    0x0101_0101_0000_0000_0101_0101_0000_0000,
    0x0101_0101_0101_0101_0000_0000_0000_0000,
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::dot;
    use crate::types::vector::unit;

    #[test]
    fn estimates_are_unbiased_and_their_errors_are_as_stated() {
        let mut random = fastrand::Rng::with_seed(1);
        for (dimension, width) in [(20, 64), (384, 384)] {
            let mut near = |centre: &[f32], spread: f32| {
                let moved: Vec<f32> = centre.iter().map(|x| x + spread * (random.f32() - 0.5)).collect();
                unit(&moved, None, "").unwrap().into_owned()
            };
            let mut errors = Vec::new();
            for _ in 0..2000 {
                let mut centre = near(&vec![0.0; dimension], 1.0);
                let (query, vector) = (near(&centre, 0.1), near(&centre, 0.1));
                centre.resize(width, 0.0);
                let (standing, mut block) =
                    (Standing::new(&query, &centre), vec![[0; 32]; block_rows(width)]);
                Encoder::new(centre).encode(&vector, &mut block, 7);
                let [estimate, raised] = [0.0, -1.0].map(|margin| {
                    let mut out = [[0.0; SLOTS]];
                    SignQuery::new(&query, width).ceilings(standing, margin, &block, &mut out);
                    out[0][7]
                });
                errors.push((estimate - dot(&query, &vector)) / (estimate - raised));
            }
            let mean = errors.iter().sum::<f32>() / 2000.0;
            let deviation = (errors.iter().map(|error| error * error).sum::<f32>() / 2000.0).sqrt();
            assert!(
                mean.abs() < 0.15 && (0.8..1.1).contains(&deviation),
                "{dimension}: {mean} ± {deviation}"
            );
        }
    }
}
