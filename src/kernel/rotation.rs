//! A fixed pseudo-random rotation, which spreads any vector's length evenly over its dimensions.
//!
//! It is a series of butterflies, each adding and subtracting a vector's two halves and interleaving the
//! results. With no signs flipped between them, they would be the Hadamard transform.

/// The longest vector that can be rotated.
const LONGEST: usize = 4096;

const fn passes(length: usize) -> usize {
    2 * length.next_power_of_two().ilog2() as usize
}

/// Pass `p` multiplies number `i` of the second half by sign `p + i`.
static SIGNS: [f32; LONGEST / 2 + passes(LONGEST)] = {
    const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
    let (mut signs, mut index) = ([1.0; _], 0);
    while index < signs.len() {
        let mixed = (index as u64 + 1).wrapping_mul(GOLDEN);
        if (mixed ^ mixed >> 32).wrapping_mul(GOLDEN) >> 63 == 1 {
            signs[index] = -1.0;
        }
        index += 1;
    }
    signs
};

/// Rotates `vector`, whose length is a multiple of 64, with the help of `spare`, which is as long. It is quick within
/// [`with_widest_vectors`](super::with_widest_vectors).
#[inline(always)]
pub(crate) fn rotate(vector: &mut [f32], spare: &mut [f32]) {
    let passes = passes(vector.len());
    for pass in (0..passes).step_by(2) {
        butterflies(vector, spare, &SIGNS[pass..]);
        butterflies(spare, vector, &SIGNS[pass + 1..]);
    }
    let shrink = 0.5f32.powi(passes as i32 / 2);
    for number in vector {
        *number *= shrink;
    }
}

#[inline(always)]
fn butterflies(from: &[f32], to: &mut [f32], signs: &[f32]) {
    let (first, second) = from.split_at(from.len() / 2);
    let blocks =
        first.as_chunks::<32>().0.iter().zip(second.as_chunks::<32>().0).zip(signs.as_chunks::<32>().0);
    // Whole blocks are copied in and out, or else the compiler may fear an overlap and not vectorise.
    for (to, ((&a, &b), &signs)) in to.as_chunks_mut::<64>().0.iter_mut().zip(blocks) {
        let mut pairs = [[0.0; 2]; 32];
        for i in 0..32 {
            pairs[i] = [a[i] + b[i] * signs[i], a[i] - b[i] * signs[i]];
        }
        *to = bytemuck::cast(pairs);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::precise_dot;

    #[test]
    fn it_keeps_angles_and_spreads_any_axis_or_constant() {
        for length in [64, 192, 384, 1024, LONGEST] {
            let rotated = |number: &dyn Fn(usize) -> f32| {
                let mut vector: Vec<f32> = (0..length).map(number).collect();
                rotate(&mut vector, &mut vec![0.0; length]);
                vector
            };
            let level = (length as f32).sqrt().recip();
            let flat = rotated(&|_| level);
            for axis in [0, 1, length / 2, length - 1] {
                let spike = rotated(&|i| f32::from(i == axis));
                assert!((precise_dot(&spike, &flat) - f64::from(level)).abs() < 1e-6);
                for vector in [&spike, &flat] {
                    // The cosine with its own signs is 0.8 for a Gaussian vector, and near 0 for an axis.
                    let fit: f32 = vector.iter().map(|number| number.abs() * level).sum();
                    assert!(
                        (precise_dot(vector, vector) - 1.0).abs() < 1e-5 && fit > 0.68,
                        "{length}: {fit}"
                    );
                }
            }
        }
    }
}
