//! Plain arrays as registers, for any CPU.

use std::array::from_fn;

use bytemuck::cast;

use super::{CodeGroup, Kernel, Simd};

#[derive(Clone, Copy)]
struct Portable;

/// Kept out of line, so that callers hold only calls.
#[inline(never)]
pub(super) fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Portable)
}

impl Simd for Portable {
    type Register = [u8; 16];
    const REGISTERS: usize = 16;

    #[inline(always)]
    fn splat(self, bytes: [u8; 4]) -> [u8; 16] {
        cast([bytes; 4])
    }

    #[inline(always)]
    fn unpack(self, code: &CodeGroup, part: usize) -> [u8; 16] {
        let low_halves = u128::MAX / 0xff * 15;
        (u128::from_le_bytes(self.load(code, part % 2)) >> (part / 2 * 4) & low_halves).to_le_bytes()
    }

    #[inline(always)]
    fn add_products(self, sums: [u8; 16], count: usize, pair: impl Fn(usize) -> [[u8; 16]; 2]) -> [u8; 16] {
        // Shifts of whole lanes vectorise on any CPU, where taking single bytes does not.
        let mut narrow = [0i16; 8];
        for index in 0..count {
            let [a, b]: [[i16; 8]; 2] = cast(pair(index));
            for lane in 0..8 {
                // Only a forged file has numbers that wrap.
                let (low, high) = ((a[lane] & 0xff) * (b[lane] << 8 >> 8), (a[lane] >> 8) * (b[lane] >> 8));
                narrow[lane] = narrow[lane].wrapping_add(low).wrapping_add(high);
            }
        }
        let (mut sums, halves): ([i32; 4], [i32; 4]) = (cast(sums), cast(narrow));
        for (sum, halves) in sums.iter_mut().zip(halves) {
            *sum += (halves << 16 >> 16) + (halves >> 16);
        }
        cast(sums)
    }

    #[inline(always)]
    fn totals(self, sums: [[u8; 16]; 4]) -> [i32; 4] {
        sums.map(|sums| cast::<_, [i32; 4]>(sums).iter().sum())
    }

    #[inline(always)]
    fn look_up(self, [low, high]: [[u8; 16]; 2], codes: [u8; 16]) -> [u8; 16] {
        codes.map(|code| low[usize::from(code & 15)].wrapping_add(high[usize::from(code >> 4)]))
    }

    #[inline(always)]
    fn add_words(self, a: [u8; 16], b: [u8; 16]) -> [u8; 16] {
        let (a, b): ([u16; 8], [u16; 8]) = (cast(a), cast(b));
        cast(from_fn::<u16, 8, _>(|i| a[i].wrapping_add(b[i])))
    }

    #[inline(always)]
    fn high_bytes(self, words: [u8; 16]) -> [u8; 16] {
        cast(cast::<_, [u16; 8]>(words).map(|word| word >> 8))
    }

    #[inline(always)]
    fn repeat(self, bytes: &[u8; 16]) -> [u8; 16] {
        *bytes
    }

    #[inline(always)]
    fn add_floats(self, a: [u8; 16], b: [u8; 16]) -> [u8; 16] {
        let (a, b): ([f32; 4], [f32; 4]) = (cast(a), cast(b));
        cast(from_fn::<f32, 4, _>(|i| a[i] + b[i]))
    }

    #[inline(always)]
    fn multiply(self, a: [u8; 16], b: [u8; 16]) -> [u8; 16] {
        let (a, b): ([f32; 4], [f32; 4]) = (cast(a), cast(b));
        cast(from_fn::<f32, 4, _>(|i| a[i] * b[i]))
    }

    #[inline(always)]
    fn multiply_add(self, a: [u8; 16], b: [u8; 16], c: [u8; 16]) -> [u8; 16] {
        let [a, b, c]: [[f32; 4]; 3] = cast([a, b, c]);
        cast(from_fn::<f32, 4, _>(|i| a[i] * b[i] + c[i]))
    }

    #[inline(always)]
    fn totals_of_fours(self, floats: [[u8; 16]; 4]) -> [u8; 16] {
        cast(cast::<_, [[f32; 4]; 4]>(floats).map(|[a, b, c, d]| (a + b) + (c + d)))
    }

    #[inline(always)]
    fn higher(self, a: [u8; 16], b: [u8; 16]) -> [u8; 16] {
        let (a, b): ([f32; 4], [f32; 4]) = (cast(a), cast(b));
        cast(from_fn::<f32, 4, _>(|i| a[i].max(b[i])))
    }

    #[inline(always)]
    fn highest(self, floats: [u8; 16]) -> f32 {
        cast::<_, [f32; 4]>(floats).into_iter().fold(f32::NEG_INFINITY, f32::max)
    }

    #[inline(always)]
    fn at_least(self, a: [u8; 16], b: [u8; 16]) -> u32 {
        let (a, b): ([f32; 4], [f32; 4]) = (cast(a), cast(b));
        (0..4).map(|i| u32::from(a[i] >= b[i]) << i).sum()
    }
}
