//! The arithmetic that queries spend their time in.

pub(crate) mod nibbles;
mod widest;

use simsimd::SpatialSimilarity;
pub(crate) use widest::with_widest_vectors;

/// The dot product, which is the cosine of two unit vectors. NaN if their lengths differ.
#[inline]
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    f32::dot(a, b).map_or(f32::NAN, |product| product as f32)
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
    // Floats order like these integers, whose maximum the compiler can vectorise.
    let flip = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let rank = |value: f32| flip(value.to_bits() as i32);
    f32::from_bits(flip(values.into_iter().map(rank).fold(rank(f32::NEG_INFINITY), i32::max)) as u32)
}
