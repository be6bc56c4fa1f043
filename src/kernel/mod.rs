//! The arithmetic that queries spend their time in.

pub(crate) mod bytes;
#[cfg(feature = "unstable")]
pub mod exposed;
pub(crate) mod nibbles;
mod prefetch;
pub(crate) mod rotation;
pub(crate) mod signs;
mod widest;

pub(crate) use prefetch::prefetch;
pub(crate) use widest::with_widest_vectors;

/// The dot product, which is the cosine of two unit vectors. NaN if their lengths differ.
#[inline]
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    if a.len() == b.len() { sum_by(a, b, |a, b| a * b) } else { f32::NAN }
}

/// The sum of `term` over the pairs of `a` and `b`, as far as both go. It is the same on every CPU.
#[inline(always)]
pub(crate) fn sum_by(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let length = a.len().min(b.len());
    let ((a_blocks, a_rest), (b_blocks, b_rest)) =
        (a[..length].as_chunks::<32>(), b[..length].as_chunks::<32>());
    let total = with_widest_vectors(
        #[inline(always)]
        || {
            let mut lanes = [0.0; 32];
            for (a, b) in a_blocks.iter().zip(b_blocks) {
                // A `for_each` here is not always inlined, and is then five times slower.
                for lane in 0..32 {
                    lanes[lane] += term(a[lane], b[lane]);
                }
            }
            // `black_box` stops the optimiser from shuffling the loop's SIMD lanes to suit the final
            // additions.
            let lanes = std::hint::black_box(lanes);
            let eight: [f32; 8] =
                std::array::from_fn(|i| (lanes[i] + lanes[i + 8]) + (lanes[i + 16] + lanes[i + 24]));
            (0..4).map(|i| eight[i] + eight[i + 4]).sum()
        },
    );
    a_rest.iter().zip(b_rest).fold(total, |total, (&a, &b)| total + term(a, b))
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
    let highest = values.into_iter().map(ordered).fold(ordered(f32::NEG_INFINITY), i32::max);
    f32::from_bits(flip(highest) as u32)
}

/// An integer that orders as `value` does. The compiler can vectorise a maximum of these.
#[inline(always)]
pub(crate) fn ordered(value: f32) -> i32 {
    flip(value.to_bits() as i32)
}

#[inline(always)]
fn flip(bits: i32) -> i32 {
    bits ^ ((bits >> 31) & i32::MAX)
}
