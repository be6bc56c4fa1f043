//! Four-bit scalar quantisation of unit vectors, and the guaranteed upper bound (*ceiling*) that a vector's
//! code puts on its cosine with a query.
//!
//! A code is a direction, and with it is stored its angle to the true vector. The query is rounded
//! to eight bits likewise. Angles obey the triangle inequality, so the true angle is within the sum
//! `d` of those two of the angle `t` between the rounded directions, and by Taylor's theorem the
//! true cosine is at most `cos t + d sin t + d²/2`. Unlike a bound on lengths, this one narrows as
//! a row nears the query, which is where the contenders are.

use crate::kernel::{CodeGroup, GROUP, QueryGroup, dots, largest, precise_dot, with_widest_vectors};

/// Covers f32 rounding in the ceiling and in the dot product that it is compared with.
const SLACK: f32 = 1e-4;
/// No ceiling is higher, as no cosine is.
pub(crate) const HIGHEST: f32 = 1.0;

/// How many groups of 64 dimensions a code of `dimension` numbers takes.
pub(crate) fn groups(dimension: usize) -> usize {
    dimension.div_ceil(GROUP)
}

/// The scale and the angular error of one quantised vector.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Fit {
    /// One over the length of the integer vector.
    pub scale: f32,
    /// Radians between the integer vector and the true one.
    pub angle: f32,
}

impl Fit {
    fn of(levels: &[f32], vector: &[f32]) -> Self {
        let length = precise_dot(levels, levels).sqrt();
        let cosine = precise_dot(levels, vector) / (length * precise_dot(vector, vector).sqrt());
        Self { scale: length.recip() as f32, angle: cosine.clamp(-1.0, 1.0).acos() as f32 }
    }

    /// The scale and error of `code` as an approximation of `vector`. Nibble `n` stands for the level
    /// `2n - 15`.
    #[inline(always)]
    pub fn of_code(code: &[CodeGroup], vector: &[f32]) -> Self {
        let level = |nibble: u8| f32::from(nibble) * 2.0 - 15.0;
        let mut levels = vec![[0.0; GROUP]; code.len()];
        for (levels, group) in levels.iter_mut().zip(code) {
            for (i, byte) in group.iter().enumerate() {
                (levels[i], levels[i + GROUP / 2]) = (level(byte & 15), level(byte >> 4));
            }
        }
        Self::of(&levels.as_flattened()[..vector.len()], vector)
    }
}

#[inline(always)]
fn largest_magnitude(vector: &[f32]) -> f32 {
    largest(vector.iter().map(|x| x.abs()))
}

/// Rounds to the nearest integer, of which only the low eight bits are kept.
#[inline(always)]
pub(super) fn round_to_byte(x: f32) -> u8 {
    // Adding 1.5 × 2²³ leaves the integer in the low bits, and vectorises where a cast does not.
    (x + 12_582_912.0).to_bits() as u8
}

/// Quantises `vector` to integers of magnitude at most `most`, padded to whole groups. Returns them and the
/// size of one step.
pub(crate) fn round_to(vector: &[f32], most: i8) -> (Vec<QueryGroup>, f32) {
    let mut levels = vec![[0; GROUP]; groups(vector.len())];
    let gain = with_widest_vectors(
        #[inline(always)]
        || {
            let gain = f32::from(most) / largest_magnitude(vector).max(f32::EPSILON);
            for (level, value) in levels.as_flattened_mut().iter_mut().zip(vector) {
                // The clamp matters only for vectors from a forged file.
                *level = (round_to_byte(value * gain) as i8).min(most).max(-most);
            }
            gain
        },
    );
    (levels, gain.recip())
}

/// Clamps `ceiling` to the range of a cosine. NaN, which only a forged file produces, becomes 1.
#[inline(always)]
pub(crate) fn possible(ceiling: f32) -> f32 {
    let ceiling = if ceiling < HIGHEST { ceiling } else { HIGHEST };
    if ceiling > -HIGHEST { ceiling } else { -HIGHEST }
}

/// Writes the code of a unit `vector`.
pub(crate) fn encode(vector: &[f32], code: &mut [CodeGroup]) -> Fit {
    with_widest_vectors(
        #[inline(always)]
        || {
            let gain = 8.0 / largest_magnitude(vector);
            for (values, group) in vector.chunks(GROUP).zip(code.iter_mut()) {
                let mut nibbles = [0; GROUP];
                for (nibble, value) in nibbles.iter_mut().zip(values) {
                    *nibble = round_to_byte((value * gain + 7.5).clamp(0.0, 15.0));
                }
                for (i, byte) in group.iter_mut().enumerate() {
                    *byte = nibbles[i] | nibbles[i + GROUP / 2] << 4;
                }
            }
            Fit::of_code(code, vector)
        },
    )
}

/// A unit query, rounded for scanning codes.
pub(crate) struct RoundedQuery {
    pub(super) levels: Vec<QueryGroup>,
    pub(super) sum: i32,
    pub(super) fit: Fit,
}

impl RoundedQuery {
    pub fn new(vector: &[f32]) -> Self {
        let (levels, _) = round_to(vector, i8::MAX);
        let flat = &levels.as_flattened()[..vector.len()];
        let fit = Fit::of(&flat.iter().map(|&level| f32::from(level)).collect::<Vec<_>>(), vector);
        Self { sum: flat.iter().map(|&level| i32::from(level)).sum(), levels, fit }
    }

    /// The groups in a code of the query's dimension.
    pub fn groups(&self) -> usize {
        self.levels.len()
    }

    /// An estimate of the query's cosine with the vector that `code` stands for.
    #[inline]
    pub fn estimate(&self, code: &[CodeGroup], fit: Fit) -> f32 {
        let mut dot = [0];
        dots(&self.levels, code, &mut dot);
        estimate(dot[0], self.sum, self.fit, fit)
    }

    /// Writes, for each coded row, a number that its cosine with the query does not exceed.
    pub fn ceilings(&self, codes: &[CodeGroup], scales: &[f32], angles: &[f32], out: &mut [f32]) {
        dots(&self.levels, codes, bytemuck::cast_slice_mut(out));
        let (sum, fit) = (self.sum, self.fit);
        with_widest_vectors(
            #[inline(always)]
            || {
                for ((out, &scale), &angle) in out.iter_mut().zip(scales).zip(angles) {
                    *out = ceiling(out.to_bits() as i32, sum, fit, Fit { scale, angle });
                }
            },
        );
    }
}

/// The cosine of two rounded directions, from the `dot` product of a query's levels with a code's nibbles, and the
/// `sum` of those levels.
#[inline(always)]
fn rounded_cosine(dot: i32, sum: i32, query: Fit, code: Fit) -> f32 {
    (2 * dot - 15 * sum) as f32 * code.scale * query.scale
}

#[inline(always)]
pub(super) fn estimate(dot: i32, sum: i32, query: Fit, code: Fit) -> f32 {
    // Quantising a vector shrinks its cosines by about cos(angle), so correct for that.
    possible(rounded_cosine(dot, sum, query, code) * (1.0 + 0.5 * code.angle * code.angle))
}

#[inline(always)]
pub(super) fn ceiling(dot: i32, sum: i32, query: Fit, code: Fit) -> f32 {
    let (cosine, spread) = (rounded_cosine(dot, sum, query, code), code.angle + query.angle);
    // The excess over 1 keeps the sine an overestimate where rounding would shrink it.
    let sine = (1.000_002 - cosine * cosine).sqrt();
    possible(cosine + spread * (sine + 0.5 * spread) + SLACK)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::types::vector::unit;

    fn ceiling(query: &[f32], row: &[f32]) -> f32 {
        let mut code = vec![CodeGroup::default(); groups(row.len())];
        let fit = encode(row, &mut code);
        let mut out = [0.0];
        RoundedQuery::new(query).ceilings(&code, &[fit.scale], &[fit.angle], &mut out);
        out[0]
    }

    /// Pairs from unrelated to equal to opposite, with flat, spiky and sparse elements.
    fn pairs() -> impl Strategy<Value = (Vec<f32>, Vec<f32>)> {
        let element = prop_oneof![8 => -1.0f32..1.0, 4 => Just(0.0), 1 => -50.0f32..50.0];
        let sign = prop_oneof![Just(1.0f32), Just(-1.0)];
        (prop::collection::vec((element.clone(), element), 1..400), -8..3, sign).prop_map(
            |(pairs, power, sign)| {
                pairs.into_iter().map(|(x, noise)| (x, sign * x + noise * 4f32.powi(power))).unzip()
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_cosine_exceeds_its_ceiling((a, b) in pairs()) {
            if let (Ok(query), Ok(row)) = (unit(&a, None, ""), unit(&b, None, "")) {
                prop_assert!(crate::kernel::dot(&query, &row).min(1.0) <= ceiling(&query, &row));
            }
        }
    }

    #[test]
    fn the_ceiling_is_low_enough_to_exclude_rows() {
        let wave = |speed: f32| (0..384).map(|i| (i as f32 * speed).sin()).collect::<Vec<_>>();
        let (a, b) = (wave(0.7), wave(1.9));
        let (query, row) = (unit(&a, None, "").unwrap(), unit(&b, None, "").unwrap());
        assert!(ceiling(&query, &row) - crate::kernel::dot(&query, &row) < 0.1);
    }
}
