//! Table look-ups over the sign bits of 32 vectors at once.
//!
//! A row has one byte of each vector, for eight of the dimensions. Each half of the byte picks an
//! entry of a table, which a register shuffle does for all 32 in one instruction.
#![allow(unsafe_code)]

/// The largest entry of a table, so that four of them fit in a byte.
pub(crate) const LARGEST: u8 = 63;

/// One byte of each vector.
pub(crate) type SignRow = [u8; 32];
/// The tables for the low and the high half of a row's bytes.
pub(crate) type Tables = [[u8; 16]; 2];

/// For each vector, the sum of the entries that it picks. The rows are even in number, and at most 512.
#[inline]
pub(crate) fn sums(tables: &[Tables], rows: &[SignRow]) -> [u16; 32] {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the CPU has just been seen to support AVX2.
        return unsafe { avx2::sums(tables, rows) };
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        // SAFETY: the CPU has just been seen to support NEON.
        return unsafe { neon::sums(tables, rows) };
    }
    portable(tables, rows)
}

fn portable(tables: &[Tables], rows: &[SignRow]) -> [u16; 32] {
    let mut sums = [0u16; 32];
    for ([low, high], row) in tables.iter().zip(rows) {
        for (sum, &byte) in sums.iter_mut().zip(row) {
            *sum += u16::from(low[usize::from(byte & 15)] + high[usize::from(byte >> 4)]);
        }
    }
    sums
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use crate::kernel::prefetch::prefetch_line;

    use bytemuck::cast;

    use super::{SignRow, Tables};

    /// How far ahead of the scan memory is requested, in bytes.
    const PREFETCH: usize = 2048;

    #[target_feature(enable = "avx2")]
    pub(super) fn sums(tables: &[Tables], rows: &[SignRow]) -> [u16; 32] {
        let mask = _mm256_set1_epi8(15);
        let look_up = |[low, high]: &Tables, row: &SignRow| {
            let (row, table): (__m256i, _) =
                (cast(*row), |table| _mm256_broadcastsi128_si256(cast::<[u8; 16], _>(table)));
            let first = _mm256_shuffle_epi8(table(*low), _mm256_and_si256(row, mask));
            let second =
                _mm256_shuffle_epi8(table(*high), _mm256_and_si256(_mm256_srli_epi16::<4>(row), mask));
            _mm256_add_epi8(first, second)
        };
        // Accumulate each pair of bytes as one 16-bit number, and the odd bytes separately. Subtracting the
        // two afterwards recovers the even bytes' sums.
        let (mut both, mut odd) = (_mm256_setzero_si256(), _mm256_setzero_si256());
        for (tables, rows) in tables.as_chunks::<2>().0.iter().zip(rows.as_chunks::<2>().0) {
            prefetch_line(rows.as_ptr().cast::<i8>().wrapping_add(PREFETCH));
            let bytes = _mm256_add_epi8(look_up(&tables[0], &rows[0]), look_up(&tables[1], &rows[1]));
            both = _mm256_add_epi16(both, bytes);
            odd = _mm256_add_epi16(odd, _mm256_srli_epi16::<8>(bytes));
        }
        let even = _mm256_sub_epi16(both, _mm256_slli_epi16::<8>(odd));
        let (low, high) = (_mm256_unpacklo_epi16(even, odd), _mm256_unpackhi_epi16(even, odd));
        cast([_mm256_permute2x128_si256::<0x20>(low, high), _mm256_permute2x128_si256::<0x31>(low, high)])
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use super::{SignRow, Tables};

    #[target_feature(enable = "neon")]
    pub(super) fn sums(tables: &[Tables], rows: &[SignRow]) -> [u16; 32] {
        let mask = vdupq_n_u8(15);
        let look_up = |tables: &Tables, row: &SignRow, half: usize| {
            let ([low, high], bytes): ([uint8x16_t; 2], _) =
                (cast(*tables), cast::<_, [uint8x16_t; 2]>(*row)[half]);
            vaddq_u8(vqtbl1q_u8(low, vandq_u8(bytes, mask)), vqtbl1q_u8(high, vshrq_n_u8::<4>(bytes)))
        };
        let mut sums = [[vdupq_n_u16(0); 2]; 2];
        for (tables, rows) in tables.as_chunks::<2>().0.iter().zip(rows.as_chunks::<2>().0) {
            for (half, [low, high]) in sums.iter_mut().enumerate() {
                let bytes =
                    vaddq_u8(look_up(&tables[0], &rows[0], half), look_up(&tables[1], &rows[1], half));
                (*low, *high) = (vaddw_u8(*low, vget_low_u8(bytes)), vaddw_high_u8(*high, bytes));
            }
        }
        cast(sums)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_equals_the_plain_sum() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, least) in [(0, 0), (2, 0), (8, 0), (48, 0), (512, 0), (512, LARGEST)] {
            let mut table = |_| std::array::from_fn(|_| random.u8(least..=LARGEST));
            let tables: Vec<Tables> = (0..count).map(|_| std::array::from_fn(&mut table)).collect();
            let rows: Vec<SignRow> = (0..count).map(|_| std::array::from_fn(|_| random.u8(..))).collect();
            let entry = |half: usize, slot: usize| {
                u16::from(
                    tables[half / 2][half % 2][usize::from(rows[half / 2][slot] >> (half % 2 * 4) & 15)],
                )
            };
            let expected: [u16; 32] =
                std::array::from_fn(|slot| (0..2 * count).map(|half| entry(half, slot)).sum());
            assert_eq!(
                (sums(&tables, &rows), portable(&tables, &rows)),
                (expected, expected),
                "{count} rows"
            );
        }
    }
}
