//! Letting the compiler use the CPU's widest vectors in a portable build.
#![allow(unsafe_code)]

/// Runs `work`, compiled for AVX2 where the CPU has it. The result is the same either way.
///
/// Only code inlined into `work` benefits, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn with_widest_vectors<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the CPU has just been seen to support AVX2.
        return unsafe { with_avx2(work) };
    }
    work()
}
