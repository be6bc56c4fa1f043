//! AVX2 and AVX-512, each with or without the dot products of VNNI.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{CodeGroup, Kernel, Simd};

#[derive(Clone, Copy)]
pub(super) struct Avx2<const VNNI: bool>(());

/// The foundation, and the extensions that every CPU with it has had since the first Xeon.
#[derive(Clone, Copy)]
pub(super) struct Avx512<const VNNI: bool>(());

impl<const VNNI: bool> Avx2<VNNI> {
    pub fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        (has_all && (!VNNI || is_x86_feature_detected!("avxvnni"))).then_some(Self(()))
    }

    pub fn without_vnni(self) -> Avx2<false> {
        Avx2(())
    }

    #[inline(always)]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,fma")]
        fn plain<K: Kernel>(kernel: K) -> K::Output {
            kernel.run(Avx2::<false>(()))
        }
        #[target_feature(enable = "avx2,fma,avxvnni")]
        fn vnni<K: Kernel>(kernel: K) -> K::Output {
            kernel.run(Avx2::<true>(()))
        }
        // SAFETY: `self` shows that the CPU has the features.
        unsafe { if VNNI { vnni(kernel) } else { plain(kernel) } }
    }
}

impl<const VNNI: bool> Avx512<VNNI> {
    pub fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl");
        (has_all && (!VNNI || is_x86_feature_detected!("avx512vnni"))).then_some(Self(()))
    }

    pub fn without_vnni(self) -> Avx512<false> {
        Avx512(())
    }

    #[inline(always)]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
        fn plain<K: Kernel>(kernel: K) -> K::Output {
            kernel.run(Avx512::<false>(()))
        }
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn vnni<K: Kernel>(kernel: K) -> K::Output {
            kernel.run(Avx512::<true>(()))
        }
        // SAFETY: `self` shows that the CPU has the features.
        unsafe { if VNNI { vnni(kernel) } else { plain(kernel) } }
    }
}

impl<const VNNI: bool> Simd for Avx2<VNNI> {
    type Register = __m256i;
    const REGISTERS: usize = 16;
    const HAS_DOT_PRODUCT: bool = VNNI;

    #[inline(always)]
    fn splat(self, bytes: [u8; 4]) -> __m256i {
        // SAFETY: `self` shows that the CPU has AVX2.
        unsafe { _mm256_set1_epi32(cast(bytes)) }
    }

    #[inline(always)]
    fn unpack(self, code: &CodeGroup, part: usize) -> __m256i {
        // SAFETY: `self` shows that the CPU has AVX2.
        unsafe {
            let bytes = if part == 0 { cast(*code) } else { _mm256_srli_epi16::<4>(cast(*code)) };
            _mm256_and_si256(bytes, _mm256_set1_epi8(15))
        }
    }

    #[inline(always)]
    fn add_products(self, mut sums: __m256i, count: usize, pair: impl Fn(usize) -> [__m256i; 2]) -> __m256i {
        // SAFETY: `self` shows that the CPU has AVX2, and VNNI where that is used.
        unsafe {
            let mut narrow = _mm256_setzero_si256();
            for index in 0..count {
                let [unsigned, signed] = pair(index);
                match VNNI {
                    true => sums = _mm256_dpbusd_avx_epi32(sums, unsigned, signed),
                    false => narrow = _mm256_add_epi16(narrow, _mm256_maddubs_epi16(unsigned, signed)),
                }
            }
            if VNNI { sums } else { _mm256_add_epi32(sums, _mm256_madd_epi16(narrow, _mm256_set1_epi16(1))) }
        }
    }

    #[inline(always)]
    fn totals(self, [a, b, c, d]: [__m256i; 4]) -> [i32; 4] {
        // SAFETY: `self` shows that the CPU has AVX2.
        unsafe {
            let [low, high] = cast(_mm256_hadd_epi32(_mm256_hadd_epi32(a, b), _mm256_hadd_epi32(c, d)));
            cast(_mm_add_epi32(low, high))
        }
    }

    #[inline(always)]
    fn look_up(self, [low, high]: [__m256i; 2], codes: __m256i) -> __m256i {
        let codes = cast(codes);
        // SAFETY: `self` shows that the CPU has AVX2.
        unsafe {
            let (low, high) = (
                _mm256_shuffle_epi8(low, self.unpack(&codes, 0)),
                _mm256_shuffle_epi8(high, self.unpack(&codes, 1)),
            );
            _mm256_add_epi8(low, high)
        }
    }

    #[inline(always)]
    fn add_words(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` shows that the CPU has AVX2.
        unsafe { _mm256_add_epi16(a, b) }
    }

    #[inline(always)]
    fn high_bytes(self, words: __m256i) -> __m256i {
        // SAFETY: `self` shows that the CPU has AVX2.
        unsafe { _mm256_srli_epi16::<8>(words) }
    }

    #[inline(always)]
    fn repeat(self, bytes: &[u8; 16]) -> __m256i {
        // SAFETY: `self` shows that the CPU has AVX2 and FMA.
        unsafe { _mm256_broadcastsi128_si256(cast(*bytes)) }
    }

    #[inline(always)]
    fn add_floats(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` shows that the CPU has AVX2 and FMA.
        cast(unsafe { _mm256_add_ps(cast(a), cast(b)) })
    }

    #[inline(always)]
    fn multiply(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` shows that the CPU has AVX2.
        cast(unsafe { _mm256_mul_ps(cast(a), cast(b)) })
    }

    #[inline(always)]
    fn multiply_add(self, a: __m256i, b: __m256i, c: __m256i) -> __m256i {
        // SAFETY: `self` shows that the CPU has AVX2 and FMA.
        cast(unsafe { _mm256_fmadd_ps(cast(a), cast(b), cast(c)) })
    }

    #[inline(always)]
    fn totals_of_fours(self, floats: [__m256i; 4]) -> __m256i {
        // SAFETY: `self` shows that the CPU has AVX2 and FMA.
        unsafe {
            let [a, b, c, d] = cast(floats);
            cast(_mm256_hadd_ps(_mm256_hadd_ps(a, b), _mm256_hadd_ps(c, d)))
        }
    }

    #[inline(always)]
    fn higher(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` shows that the CPU has AVX2.
        cast(unsafe { _mm256_max_ps(cast(a), cast(b)) })
    }

    #[inline(always)]
    fn highest(self, floats: __m256i) -> f32 {
        // SAFETY: `self` shows that the CPU has AVX2.
        unsafe {
            let [low, high] = cast(floats);
            let four = _mm_max_ps(low, high);
            let two = _mm_max_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)))
        }
    }

    #[inline(always)]
    fn at_least(self, a: __m256i, b: __m256i) -> u32 {
        // SAFETY: `self` shows that the CPU has AVX2.
        unsafe { _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_GE_OQ>(cast(a), cast(b))) }.cast_unsigned()
    }
}

impl<const VNNI: bool> Simd for Avx512<VNNI> {
    type Register = __m512i;
    const REGISTERS: usize = 32;
    const HAS_DOT_PRODUCT: bool = VNNI;

    #[inline(always)]
    fn splat(self, bytes: [u8; 4]) -> __m512i {
        // SAFETY: `self` shows that the CPU has AVX-512.
        unsafe { _mm512_set1_epi32(cast(bytes)) }
    }

    #[inline(always)]
    fn unpack(self, code: &CodeGroup, _: usize) -> __m512i {
        // SAFETY: `self` shows that the CPU has AVX-512.
        unsafe {
            let (twice, shifts) =
                (_mm512_broadcast_i64x4(cast(*code)), _mm512_set_epi64(4, 4, 4, 4, 0, 0, 0, 0));
            _mm512_and_si512(_mm512_srlv_epi64(twice, shifts), _mm512_set1_epi8(15))
        }
    }

    #[inline(always)]
    fn add_products(self, mut sums: __m512i, count: usize, pair: impl Fn(usize) -> [__m512i; 2]) -> __m512i {
        // SAFETY: `self` shows that the CPU has AVX-512, and VNNI where that is used.
        unsafe {
            let mut narrow = _mm512_setzero_si512();
            for index in 0..count {
                let [unsigned, signed] = pair(index);
                match VNNI {
                    true => sums = _mm512_dpbusd_epi32(sums, unsigned, signed),
                    false => narrow = _mm512_add_epi16(narrow, _mm512_maddubs_epi16(unsigned, signed)),
                }
            }
            if VNNI { sums } else { _mm512_add_epi32(sums, _mm512_madd_epi16(narrow, _mm512_set1_epi16(1))) }
        }
    }

    #[inline(always)]
    fn totals(self, [a, b, c, d]: [__m512i; 4]) -> [i32; 4] {
        // SAFETY: `self` shows that the CPU has AVX-512.
        unsafe {
            let first = _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
            let second = _mm512_add_epi32(_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
            let all =
                _mm512_add_epi32(_mm512_unpacklo_epi64(first, second), _mm512_unpackhi_epi64(first, second));
            let [low, high] = cast(all);
            let [low, high] = cast(_mm256_add_epi32(low, high));
            cast(_mm_add_epi32(low, high))
        }
    }

    #[inline(always)]
    fn look_up(self, [low, high]: [__m512i; 2], codes: __m512i) -> __m512i {
        // SAFETY: `self` shows that the CPU has AVX-512.
        unsafe {
            let mask = _mm512_set1_epi8(15);
            let low = _mm512_shuffle_epi8(low, _mm512_and_si512(codes, mask));
            let high = _mm512_shuffle_epi8(high, _mm512_and_si512(_mm512_srli_epi16::<4>(codes), mask));
            _mm512_add_epi8(low, high)
        }
    }

    #[inline(always)]
    fn add_words(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` shows that the CPU has AVX-512.
        unsafe { _mm512_add_epi16(a, b) }
    }

    #[inline(always)]
    fn high_bytes(self, words: __m512i) -> __m512i {
        // SAFETY: `self` shows that the CPU has AVX-512.
        unsafe { _mm512_srli_epi16::<8>(words) }
    }

    #[inline(always)]
    fn repeat(self, bytes: &[u8; 16]) -> __m512i {
        // SAFETY: `self` shows that the CPU has AVX-512.
        unsafe { _mm512_broadcast_i32x4(cast(*bytes)) }
    }

    #[inline(always)]
    fn add_floats(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` shows that the CPU has AVX-512.
        cast(unsafe { _mm512_add_ps(cast(a), cast(b)) })
    }

    #[inline(always)]
    fn multiply(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` shows that the CPU has AVX-512.
        cast(unsafe { _mm512_mul_ps(cast(a), cast(b)) })
    }

    #[inline(always)]
    fn multiply_add(self, a: __m512i, b: __m512i, c: __m512i) -> __m512i {
        // SAFETY: `self` shows that the CPU has AVX-512.
        cast(unsafe { _mm512_fmadd_ps(cast(a), cast(b), cast(c)) })
    }

    #[inline(always)]
    fn totals_of_fours(self, floats: [__m512i; 4]) -> __m512i {
        // SAFETY: `self` shows that the CPU has AVX-512.
        unsafe {
            let [a, b, c, d] = cast(floats);
            let first = _mm512_add_ps(_mm512_shuffle_ps::<0x88>(a, b), _mm512_shuffle_ps::<0xdd>(a, b));
            let second = _mm512_add_ps(_mm512_shuffle_ps::<0x88>(c, d), _mm512_shuffle_ps::<0xdd>(c, d));
            cast(_mm512_add_ps(
                _mm512_shuffle_ps::<0x88>(first, second),
                _mm512_shuffle_ps::<0xdd>(first, second),
            ))
        }
    }

    #[inline(always)]
    fn higher(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` shows that the CPU has AVX-512.
        cast(unsafe { _mm512_max_ps(cast(a), cast(b)) })
    }

    #[inline(always)]
    fn highest(self, floats: __m512i) -> f32 {
        // SAFETY: `self` shows that the CPU has AVX-512.
        unsafe { _mm512_reduce_max_ps(cast(floats)) }
    }

    #[inline(always)]
    fn at_least(self, a: __m512i, b: __m512i) -> u32 {
        // SAFETY: `self` shows that the CPU has AVX-512.
        unsafe { _mm512_cmp_ps_mask::<_CMP_GE_OQ>(cast(a), cast(b)) }.into()
    }
}
