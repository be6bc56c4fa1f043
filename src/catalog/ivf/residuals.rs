//! One-bit codes of the difference between a vector and its centre, after RaBitQ (Gao and Long, 2024).
//!
//! For a vector `x = c + r` and a query `q`, `q·x = q·c + c·r + (q − c)·r`. Only the last term is
//! estimated, from the signs `b` of the rotated `r`, as `s b·R(q − c)` with `s = |r|² / |Rr|₁`. That is
//! unbiased, and its error is in proportion to `s |q − c|`: small where the neighbours are. What does not
//! depend on the query is stored as an offset, so one set of tables serves every list.

use std::f32::consts::FRAC_PI_2;
use std::hint::black_box;
use std::ops::Mul;

use super::centres::Centre;
use crate::catalog::codes::{groups, possible, round_to_byte};
use crate::format::ivf::{FACTOR_ROWS, SLOTS};
use crate::kernel::rotation::rotate;
use crate::kernel::signs::{LARGEST, SignRow, Table, Tables};
use crate::kernel::{GROUP, largest, sum_by, total, with_widest_vectors};

/// The sine of the angle between a Gaussian vector and its signs: √(1 − 2/π).
const SIGN_ERROR: f32 = 0.603;

/// Room for two vectors of `width` numbers, each on whole cache lines, so that no load straddles two.
struct Buffers(Vec<f32>);

impl Buffers {
    const SLACK: usize = 16;

    fn new(width: usize) -> Self {
        Self(vec![0.0; 2 * width + Self::SLACK])
    }

    #[inline(always)]
    fn split(&mut self) -> (&mut [f32], &mut [f32]) {
        let (start, length) = (self.0.as_ptr().align_offset(64) % Self::SLACK, self.0.len() - Self::SLACK);
        self.0[start..][..length].split_at_mut(length / 2)
    }

    /// `vector` must be as long as the buffers.
    #[inline(always)]
    fn rotated(&mut self, vector: &[f32]) -> &[f32] {
        let (numbers, spare) = self.split();
        numbers.copy_from_slice(vector);
        rotate(numbers, spare);
        numbers
    }
}

/// The rows in a block of vectors that are padded to `width` numbers.
pub(super) fn block_rows(width: usize) -> usize {
    width / 8 + FACTOR_ROWS
}

/// Encodes the vectors of one list, to the same bits on every CPU.
pub(crate) struct Encoder {
    centre: Vec<f32>,
    rotated_centre: Vec<f32>,
    buffers: Buffers,
}

impl Encoder {
    pub fn new(centre: Centre) -> Self {
        let centre = centre.to_vec();
        let mut buffers = Buffers::new(centre.len());
        let rotated_centre = with_widest_vectors(
            #[inline(always)]
            || buffers.rotated(&centre).to_vec(),
        );
        Self { centre, rotated_centre, buffers }
    }

    /// The rows in a block.
    pub fn block_rows(&self) -> usize {
        block_rows(self.centre.len())
    }

    /// Puts `vector` in one `slot` of `block`, and returns the square of its distance from the centre.
    pub fn encode(&mut self, vector: &[f32], block: &mut [SignRow], slot: usize) -> f32 {
        with_widest_vectors(
            #[inline(always)]
            || self.encode_inline(vector, block, slot),
        )
    }

    #[inline(always)]
    fn encode_inline(&mut self, vector: &[f32], block: &mut [SignRow], slot: usize) -> f32 {
        let Self { centre, rotated_centre, buffers } = self;
        let (residual, spare) = buffers.split();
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
        for (rows, numbers) in rows.as_chunks_mut::<4>().0.iter_mut().zip(residual.as_chunks::<32>().0) {
            let mut signs = 0u32;
            for (bit, &number) in numbers.iter().enumerate() {
                signs |= u32::from(number > 0.0) << bit;
            }
            rows.iter_mut().zip(signs.to_le_bytes()).for_each(|(row, byte)| row[slot] = byte);
        }
        let factors = factors.as_flattened_mut().as_chunks_mut().0;
        (factors[slot], factors[SLOTS + slot]) = (scale.to_le_bytes(), offset.to_le_bytes());
        square
    }
}

/// A query as look-up tables, one for every four dimensions, for scanning one-bit codes.
pub(crate) struct SignQuery {
    /// Padded to whole groups.
    query: Vec<f32>,
    tables: Tables,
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
    /// The standard error of the estimate for a vector that is one unit from the centre, with `width` signs.
    pub fn error_per_radius(self, width: usize) -> f32 {
        SIGN_ERROR * self.distance * (FRAC_PI_2 / width as f32).sqrt()
    }
}

impl SignQuery {
    pub fn new(query: &[f32]) -> Self {
        with_widest_vectors(
            #[inline(always)]
            || Self::new_inline(query),
        )
    }

    #[inline(always)]
    fn new_inline(given: &[f32]) -> Self {
        let width = groups(given.len()) * GROUP;
        let (mut query, mut buffers) = (vec![0.0; width], Buffers::new(width));
        query[..given.len()].copy_from_slice(given);
        let numbers = buffers.rotated(&query);
        let mut spans = vec![0.0; width / 4];
        for (span, [a, b, c, d]) in spans.iter_mut().zip(numbers.as_chunks::<4>().0) {
            *span = a.abs() + b.abs() + c.abs() + d.abs();
        }
        // Each of a table's four numbers may round up by a half.
        let step = largest(spans) / f32::from(LARGEST - 2);
        let (mut tables, mut total, gain) = (vec![Table::default(); width / 4], 0, step.recip());
        for (tables, numbers) in
            tables.as_chunks_mut::<{ GROUP / 4 }>().0.iter_mut().zip(numbers.as_chunks::<GROUP>().0)
        {
            // What each number adds to an entry in which its bit is set, and to one in which it is not.
            let (mut if_set, mut if_clear) = ([0; GROUP], [0; GROUP]);
            for (i, &number) in numbers.iter().enumerate() {
                // The limit matters only for a vector from a forged file.
                let level = round_to_byte(number.abs() * gain).min(LARGEST);
                (if_set[i], if_clear[i]) = if number > 0.0 { (level, 0) } else { (0, level) };
                total += u32::from(level);
            }
            let [if_set, if_clear]: [[u32; GROUP / 4]; 2] = black_box(bytemuck::cast([if_set, if_clear]));
            for ((table, set), clear) in tables.iter_mut().zip(if_set).zip(if_clear) {
                *table = table_of(set, clear);
            }
        }
        let rounding = step * (width as f32 / 12.0).sqrt();
        Self { query, tables: Tables::new(&tables), step, total: total as f32, rounding }
    }

    /// The number of signs in a code.
    pub fn width(&self) -> usize {
        self.query.len()
    }

    pub fn standing(&self, centre: Centre) -> Standing {
        let blocks = self.query.as_chunks::<32>().0.iter().zip(centre.row.as_flattened().as_chunks::<32>().0);
        with_widest_vectors(
            #[inline(always)]
            || {
                let (mut dot, mut square) = ([0.0; 32], [0.0; 32]);
                for (query, bytes) in blocks {
                    for lane in 0..32 {
                        let (own, other) = (query[lane], centre.number(bytes[lane]));
                        dot[lane] += own * other;
                        square[lane] += (own - other) * (own - other);
                    }
                }
                Standing { dot: total(dot), distance: total(square).sqrt() }
            },
        )
    }

    /// For each slot of `blocks`, its estimated cosine plus `margin` standard errors.
    pub fn ceilings(&self, standing: Standing, margin: f32, blocks: &[SignRow]) -> Vec<f32> {
        let error = SIGN_ERROR * standing.distance;
        let shift = margin * (error * error + self.rounding * self.rounding).sqrt() - self.step * self.total;
        let (gain, base, length) = (2.0 * self.step, standing.dot, block_rows(self.width()));
        let mut all = Vec::with_capacity(blocks.len() / length);
        self.tables.scan(
            blocks,
            length,
            #[inline(always)]
            |sums, factors| {
                let [mut ceilings, offsets]: [[f32; SLOTS]; 2] =
                    bytemuck::pod_read_unaligned(factors.as_flattened());
                for ((ceiling, offset), sum) in ceilings.iter_mut().zip(offsets).zip(sums) {
                    *ceiling = possible(base + offset + *ceiling * (f32::from(sum) * gain + shift));
                }
                all.push(ceilings);
            },
        );
        all.into_flattened()
    }
}

/// The table of four numbers, from a byte for each in `if_set` and in `if_clear`. Four entries are worked out at a time,
/// as the bytes of an integer.
#[inline(always)]
fn table_of(if_set: u32, if_clear: u32) -> Table {
    const ALL: u32 = 0x0101_0101;
    let part = |bit: u32, set_in: u32| {
        (if_set >> (8 * bit) & 0xff) * set_in + (if_clear >> (8 * bit) & 0xff) * (ALL ^ set_in)
    };
    let low = part(0, 0x0100_0100) + part(1, 0x0101_0000);
    let (third, fourth) = ([part(2, 0), part(2, ALL)], [low + part(3, 0), low + part(3, ALL)]);
    bytemuck::cast([third[0] + fourth[0], third[1] + fourth[0], third[0] + fourth[1], third[1] + fourth[1]])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::ivf::centres::Centres;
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
                let (centre, mut centres) = (near(&vec![0.0; dimension], 1.0), Centres::default());
                let (query, vector) = (near(&centre, 0.1), near(&centre, 0.1));
                centres.push(&centre);
                let (signs, mut block) = (SignQuery::new(&query), vec![[0; 32]; block_rows(width)]);
                Encoder::new(centres.get(0)).encode(&vector, &mut block, 7);
                let [estimate, raised] = [0.0, -1.0]
                    .map(|margin| signs.ceilings(signs.standing(centres.get(0)), margin, &block)[7]);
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
