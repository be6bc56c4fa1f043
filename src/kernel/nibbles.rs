//! Dot products of one 8-bit query with many rows of 4-bit codes.
//!
//! A row is a run of 32-byte groups. Byte `i` of a group holds dimension `i` of the group's 64 in
//! its low half, and dimension `i + 32` in its high half.
#![allow(unsafe_code)]

/// Dimensions in a group.
pub(crate) const GROUP: usize = 64;

/// The codes of one group.
pub(crate) type CodeGroup = [u8; GROUP / 2];
/// The query's values for one group.
pub(crate) type QueryGroup = [i8; GROUP];

/// Writes the dot product of `query` with each row of `codes` into `out`.
pub(crate) fn dots(query: &[QueryGroup], codes: &[CodeGroup], out: &mut [i32]) {
    if query.is_empty() {
        return;
    }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the CPU has just been seen to support AVX2.
        return unsafe { avx2::dots(query, codes, out) };
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        // SAFETY: the CPU has just been seen to support NEON.
        return unsafe { neon::dots(query, codes, out) };
    }
    portable(query, codes, out);
}

fn portable(query: &[QueryGroup], codes: &[CodeGroup], out: &mut [i32]) {
    for (row, out) in codes.chunks_exact(query.len()).zip(out) {
        // A lane gains at most 2 × 15 × 128 a group, so 16 bits hold it.
        let lane = |code: u8, low: i8, high: i8| {
            i32::from(i16::from(code & 15) * i16::from(low) + i16::from(code >> 4) * i16::from(high))
        };
        let group = |(codes, query): (&CodeGroup, &QueryGroup)| -> i32 {
            (0..GROUP / 2).map(|i| lane(codes[i], query[i], query[i + GROUP / 2])).sum()
        };
        *out = row.iter().zip(query).map(group).sum();
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use crate::kernel::prefetch::prefetch_line;

    use bytemuck::cast;

    use super::{CodeGroup, QueryGroup};

    /// Rows scored together, so that they share the query's loads and one horizontal sum.
    const ROWS: usize = 4;
    /// Groups summed in 16 bits before widening: a lane gains at most 4 × 15 × 128 a group.
    const NARROW_GROUPS: usize = 3;
    /// How far ahead of the scan memory is requested, in bytes.
    const PREFETCH: usize = 3072;

    #[target_feature(enable = "avx2")]
    pub(super) fn dots(query: &[QueryGroup], codes: &[CodeGroup], out: &mut [i32]) {
        // Common dimensions get a copy of the loop with its length known, which unrolls it.
        match query.len() {
            6 => scan::<6>(query, codes, out),
            12 => scan::<12>(query, codes, out),
            _ => scan::<0>(query, codes, out),
        }
    }

    /// `GROUPS` is the length of the query, or zero for any length.
    #[target_feature(enable = "avx2")]
    fn scan<const GROUPS: usize>(query: &[QueryGroup], codes: &[CodeGroup], out: &mut [i32]) {
        let groups = if GROUPS == 0 { query.len() } else { GROUPS };
        let (query, blocks) = (&query[..groups], codes.chunks_exact(ROWS * groups));
        let rest = blocks.remainder();
        let (out_blocks, out_rest) = out.as_chunks_mut::<ROWS>();
        let (zero, mask, ones) = (_mm256_setzero_si256(), _mm256_set1_epi8(15), _mm256_set1_epi16(1));
        for (block, out) in blocks.zip(out_blocks) {
            let mut wide = [zero; ROWS];
            for run in 0..groups.div_ceil(NARROW_GROUPS) {
                let mut narrow = [zero; ROWS];
                for group in run * NARROW_GROUPS..groups.min((run + 1) * NARROW_GROUPS) {
                    let ahead = block.as_ptr().cast::<i8>().wrapping_add(PREFETCH + group * 128);
                    prefetch_line(ahead);
                    prefetch_line(ahead.wrapping_add(64));
                    let [low, high]: [__m256i; 2] = cast(query[group]);
                    for (row, sum) in narrow.iter_mut().enumerate() {
                        let code: __m256i = cast(block[row * groups + group]);
                        let first = _mm256_maddubs_epi16(_mm256_and_si256(code, mask), low);
                        let second =
                            _mm256_maddubs_epi16(_mm256_and_si256(_mm256_srli_epi16::<4>(code), mask), high);
                        *sum = _mm256_add_epi16(*sum, _mm256_add_epi16(first, second));
                    }
                }
                for (wide, narrow) in wide.iter_mut().zip(narrow) {
                    *wide = _mm256_add_epi32(*wide, _mm256_madd_epi16(narrow, ones));
                }
            }
            let sums =
                _mm256_hadd_epi32(_mm256_hadd_epi32(wide[0], wide[1]), _mm256_hadd_epi32(wide[2], wide[3]));
            *out = cast(_mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums)));
        }
        for (row, out) in rest.chunks_exact(groups).zip(out_rest) {
            let mut wide = zero;
            for (&code, &query) in row.iter().zip(query) {
                let (code, [low, high]): (__m256i, [__m256i; 2]) = (cast(code), cast(query));
                let first = _mm256_maddubs_epi16(_mm256_and_si256(code, mask), low);
                let second = _mm256_maddubs_epi16(_mm256_and_si256(_mm256_srli_epi16::<4>(code), mask), high);
                wide = _mm256_add_epi32(wide, _mm256_madd_epi16(_mm256_add_epi16(first, second), ones));
            }
            *out = cast::<_, [i32; 8]>(wide).iter().sum();
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use super::{CodeGroup, QueryGroup};

    #[target_feature(enable = "neon")]
    pub(super) fn dots(query: &[QueryGroup], codes: &[CodeGroup], out: &mut [i32]) {
        let mask = vdupq_n_u8(15);
        for (row, out) in codes.chunks_exact(query.len()).zip(out) {
            let mut wide = vdupq_n_s32(0);
            for (group, query) in row.iter().zip(query) {
                let [first, second]: [uint8x16_t; 2] = cast(*group);
                let nibbles = [
                    vandq_u8(first, mask),
                    vandq_u8(second, mask),
                    vshrq_n_u8::<4>(first),
                    vshrq_n_u8::<4>(second),
                ];
                // A lane gains at most 8 × 15 × 128 a group, so 16 bits hold it.
                let mut narrow = vdupq_n_s16(0);
                for (code, query) in nibbles.into_iter().zip(cast::<_, [int8x16_t; 4]>(*query)) {
                    let code = vreinterpretq_s8_u8(code);
                    narrow =
                        vmlal_high_s8(vmlal_s8(narrow, vget_low_s8(code), vget_low_s8(query)), code, query);
                }
                wide = vpadalq_s16(wide, narrow);
            }
            *out = vaddvq_s32(wide);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(query: &[QueryGroup], row: &[CodeGroup]) -> i32 {
        let code = |dimension: usize| row[dimension / 64][dimension % 32] >> (dimension % 64 / 32 * 4) & 15;
        query.as_flattened().iter().enumerate().map(|(i, &q)| i32::from(q) * i32::from(code(i))).sum()
    }

    fn check(
        groups: usize,
        rows: usize,
        mut query_byte: impl FnMut() -> u8,
        mut code_byte: impl FnMut() -> u8,
    ) {
        let query: Vec<QueryGroup> =
            (0..groups).map(|_| std::array::from_fn(|_| query_byte() as i8)).collect();
        let codes: Vec<CodeGroup> =
            (0..groups * rows).map(|_| std::array::from_fn(|_| code_byte())).collect();
        let expected: Vec<i32> = codes.chunks(groups).map(|row| plain(&query, row)).collect();
        for kernel in [dots, portable] {
            let mut out = vec![0; rows];
            kernel(&query, &codes, &mut out);
            assert_eq!(out, expected, "{groups} groups, {rows} rows");
        }
    }

    fn noise(mut state: u32) -> impl FnMut() -> u8 {
        move || {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 24) as u8
        }
    }

    #[test]
    fn every_kernel_equals_the_plain_sum() {
        for groups in 1..=13 {
            for rows in 0..=9 {
                check(groups, rows, noise(1), noise(2));
            }
        }
    }

    #[test]
    fn extreme_values_do_not_overflow() {
        for groups in [4, 5, 6, 12, crate::limits::DIMENSION / GROUP] {
            check(groups, 5, || 0x80, || 0xff);
            check(groups, 5, || 0x7f, || 0xff);
        }
    }
}
