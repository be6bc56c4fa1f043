//! Arm's NEON.

use std::arch::aarch64::*;

use bytemuck::cast;

use super::{CodeGroup, Simd};

#[derive(Clone, Copy)]
pub(super) struct Neon(());

impl Neon {
    pub fn detect() -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(()))
    }
}

impl Simd for Neon {
    type Register = uint8x16_t;
    const REGISTERS: usize = 32;

    #[inline(always)]
    fn splat(self, bytes: [u8; 4]) -> uint8x16_t {
        // SAFETY: `self` shows that the CPU has NEON.
        cast(unsafe { vdupq_n_u32(cast(bytes)) })
    }

    #[inline(always)]
    fn unpack(self, code: &CodeGroup, part: usize) -> uint8x16_t {
        let bytes = self.load(code, part % 2);
        // SAFETY: `self` shows that the CPU has NEON.
        unsafe { if part < 2 { vandq_u8(bytes, vdupq_n_u8(15)) } else { vshrq_n_u8::<4>(bytes) } }
    }

    #[inline(always)]
    fn add_products(
        self,
        sums: uint8x16_t,
        count: usize,
        pair: impl Fn(usize) -> [uint8x16_t; 2],
    ) -> uint8x16_t {
        // SAFETY: `self` shows that the CPU has NEON.
        unsafe {
            let (mut low, mut high) = (vdupq_n_s16(0), vdupq_n_s16(0));
            for index in 0..count {
                // Seven-bit numbers read the same as signed bytes.
                let [a, b]: [int8x16_t; 2] = cast(pair(index));
                (low, high) = (vmlal_s8(low, vget_low_s8(a), vget_low_s8(b)), vmlal_high_s8(high, a, b));
            }
            cast(vpadalq_s16(cast(sums), vpaddq_s16(low, high)))
        }
    }

    #[inline(always)]
    fn totals(self, sums: [uint8x16_t; 4]) -> [i32; 4] {
        let [a, b, c, d]: [int32x4_t; 4] = cast(sums);
        // SAFETY: `self` shows that the CPU has NEON.
        cast(unsafe { vpaddq_s32(vpaddq_s32(a, b), vpaddq_s32(c, d)) })
    }

    #[inline(always)]
    fn look_up(self, [low, high]: [uint8x16_t; 2], codes: uint8x16_t) -> uint8x16_t {
        // SAFETY: `self` shows that the CPU has NEON.
        unsafe {
            vaddq_u8(
                vqtbl1q_u8(low, vandq_u8(codes, vdupq_n_u8(15))),
                vqtbl1q_u8(high, vshrq_n_u8::<4>(codes)),
            )
        }
    }

    #[inline(always)]
    fn add_words(self, a: uint8x16_t, b: uint8x16_t) -> uint8x16_t {
        // SAFETY: `self` shows that the CPU has NEON.
        cast(unsafe { vaddq_u16(cast(a), cast(b)) })
    }

    #[inline(always)]
    fn high_bytes(self, words: uint8x16_t) -> uint8x16_t {
        // SAFETY: `self` shows that the CPU has NEON.
        cast(unsafe { vshrq_n_u16::<8>(cast(words)) })
    }

    #[inline(always)]
    fn repeat(self, bytes: &[u8; 16]) -> uint8x16_t {
        cast(*bytes)
    }

    #[inline(always)]
    fn add_floats(self, a: uint8x16_t, b: uint8x16_t) -> uint8x16_t {
        // SAFETY: `self` shows that the CPU has NEON.
        cast(unsafe { vaddq_f32(cast(a), cast(b)) })
    }

    #[inline(always)]
    fn multiply(self, a: uint8x16_t, b: uint8x16_t) -> uint8x16_t {
        // SAFETY: `self` shows that the CPU has NEON.
        cast(unsafe { vmulq_f32(cast(a), cast(b)) })
    }

    #[inline(always)]
    fn multiply_add(self, a: uint8x16_t, b: uint8x16_t, c: uint8x16_t) -> uint8x16_t {
        // SAFETY: `self` shows that the CPU has NEON.
        cast(unsafe { vfmaq_f32(cast(c), cast(a), cast(b)) })
    }

    #[inline(always)]
    fn totals_of_fours(self, floats: [uint8x16_t; 4]) -> uint8x16_t {
        // SAFETY: `self` shows that the CPU has NEON.
        unsafe {
            let [a, b, c, d] = cast(floats);
            cast(vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d)))
        }
    }

    #[inline(always)]
    fn higher(self, a: uint8x16_t, b: uint8x16_t) -> uint8x16_t {
        // SAFETY: `self` shows that the CPU has NEON.
        cast(unsafe { vmaxq_f32(cast(a), cast(b)) })
    }

    #[inline(always)]
    fn highest(self, floats: uint8x16_t) -> f32 {
        // SAFETY: `self` shows that the CPU has NEON.
        unsafe { vmaxvq_f32(cast(floats)) }
    }

    #[inline(always)]
    fn at_least(self, a: uint8x16_t, b: uint8x16_t) -> u32 {
        // SAFETY: `self` shows that the CPU has NEON.
        unsafe { vaddvq_u32(vandq_u32(vcgeq_f32(cast(a), cast(b)), cast([1u32, 2, 4, 8]))) }
    }
}
