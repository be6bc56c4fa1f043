//! The arithmetic that queries spend their time in.

mod cosines;
#[cfg(feature = "unstable")]
pub mod exposed;
pub(crate) mod floats;
mod groups;
#[cfg(feature = "embed")]
pub(crate) mod linear;
mod matrix;
mod prefetch;
pub(crate) mod rotation;
mod scan;
pub(crate) mod signs;
mod simd;
#[cfg(test)]
mod tests;

use std::hint::black_box;

pub(crate) use cosines::Columns;
pub(crate) use groups::{ByteGroup, CodeGroup, GROUP, LARGEST_FOR_BYTES, QueryGroup};
pub(crate) use matrix::{BLOCK_ROWS, COLUMNS, Panel};
pub(crate) use prefetch::prefetch;
pub(crate) use scan::dots;
#[cfg(test)]
use simd::Instructions;
pub(crate) use simd::with_widest_vectors;

/// The dot product, which is the cosine of two unit vectors. NaN if their lengths differ.
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    if a.len() != b.len() {
        return f32::NAN;
    }
    with_widest_vectors(
        #[inline(always)]
        || sum_by(a, b, |a, b| a * b),
    )
}

/// The sum of `term` over the pairs of `a` and `b`, as far as both go. It is the same on every CPU, and quick
/// within [`with_widest_vectors`].
#[inline(always)]
pub(crate) fn sum_by(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let length = a.len().min(b.len());
    let ((a_blocks, a_rest), (b_blocks, b_rest)) =
        (a[..length].as_chunks::<32>(), b[..length].as_chunks::<32>());
    let mut lanes = [0.0; 32];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        // A `for_each` here is not always inlined, and is then five times slower.
        for lane in 0..32 {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    a_rest.iter().zip(b_rest).fold(total(lanes), |total, (&a, &b)| total + term(a, b))
}

/// Adds up the lanes of a sum.
#[inline(always)]
pub(crate) fn total(lanes: [f32; 32]) -> f32 {
    // `black_box` stops the optimiser from shuffling the SIMD lanes of one stage to suit the next.
    let (lanes, mut eight) = (black_box(groups::Aligned(lanes)).0, [0.0; 8]);
    for i in 0..8 {
        eight[i] = (lanes[i] + lanes[i + 8]) + (lanes[i + 16] + lanes[i + 24]);
    }
    let eight = black_box(eight);
    (0..4).map(|i| eight[i] + eight[i + 4]).sum()
}

/// The dot product in f64, where no finite f32 overflows or vanishes, and the same on every CPU.
pub(crate) fn precise_dot(a: &[f32], b: &[f32]) -> f64 {
    let product = |(&a, &b): (&f32, &f32)| f64::from(a) * f64::from(b);
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let lanes = with_widest_vectors(
        #[inline(always)]
        || {
            let mut lanes = [0.0; 16];
            for (a, b) in a_blocks.iter().zip(b_blocks) {
                for (lane, pair) in lanes.iter_mut().zip(a.iter().zip(b)) {
                    *lane += product(pair);
                }
            }
            lanes
        },
    );
    lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(product)).sum()
}

/// The largest of `values`, of which none may be NaN; minus infinity if there are none.
#[inline(always)]
pub(crate) fn largest(values: impl IntoIterator<Item = f32>) -> f32 {
    let mut highest = ordered(f32::NEG_INFINITY);
    for value in values {
        highest = highest.max(ordered(value));
    }
    unordered(highest)
}

/// An integer that orders as `value` does. The compiler can vectorise a maximum of these.
#[inline(always)]
pub(crate) fn ordered(value: f32) -> i32 {
    flip(value.to_bits() as i32)
}

/// The inverse of [`ordered`].
#[inline(always)]
pub(crate) fn unordered(order: i32) -> f32 {
    f32::from_bits(flip(order) as u32)
}

#[inline(always)]
fn flip(bits: i32) -> i32 {
    bits ^ ((bits >> 31) & i32::MAX)
}
