//! Transcendental functions without branches or calls, so that loops over them vectorize.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

/// `e` to the power `x`, for `x ≤ 0`.
#[inline(always)]
pub(super) fn exp(x: f32) -> f32 {
    // Adding 1.5 × 2²³ rounds to an integer, and leaves that integer in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    // ln 2 in two parts, the first short enough to multiply exactly.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    const TAYLOR: [f32; 7] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];

    // Clamp the input so that the result is never subnormal, which is slow to multiply. NaN passes through.
    let x = if x < -50.0 { -50.0 } else { x };
    let rounded = x * LOG2_E + ROUNDER;
    let exponent = rounded - ROUNDER;
    let remainder = x - exponent * LN_2[0] - exponent * LN_2[1];
    polynomial(TAYLOR, remainder) * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// `x Φ(x)`, through Abramowitz and Stegun's formula 7.1.26 for the error function.
#[inline(always)]
pub(super) fn gelu(x: f32) -> f32 {
    const ERFC: [f32; 5] = [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6];

    let z = x.abs() * FRAC_1_SQRT_2;
    let t = 1.0 / (1.0 + 0.327_591_1 * z);
    let tail = 0.5 * t * polynomial(ERFC, t) * exp(-z * z);
    x * if x < 0.0 { tail } else { 1.0 - tail }
}

/// Coefficients come highest power first.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: [f32; N], x: f32) -> f32 {
    coefficients[1..].iter().fold(coefficients[0], |sum, coefficient| sum * x + coefficient)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_within_rounding_of_the_standard_one() {
        for x in (0..50_000).map(|step| step as f32 / -1000.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 5e-7, "{x}");
        }
        assert!(exp(f32::NEG_INFINITY) < 1e-20);
        assert!(exp(f32::NAN).is_nan());
    }

    #[test]
    fn gelu_follows_the_normal_distribution() {
        for (x, phi) in [(0.0, 0.5), (0.5, 0.691_462_46), (1.0, 0.841_344_8), (3.0, 0.998_650_1), (40.0, 1.0)]
        {
            assert!((gelu(x) - x * phi).abs() < 1e-6, "{x}");
            assert!((gelu(-x) + x * (1.0 - phi)).abs() < 1e-6, "-{x}");
        }
    }
}
