//! Prefetching memory into the CPU's cache.
#![allow(unsafe_code)]

const CACHE_LINE: usize = 64;

/// Prefetches `values`. It does nothing except on x86-64.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T]) {
    prefetch_ahead(values, 0);
}

/// Prefetches as much memory as `values` take, so many `bytes` further on. That need not be valid.
#[inline(always)]
pub(super) fn prefetch_ahead<T>(values: &[T], bytes: usize) {
    for line in 0..size_of_val(values).div_ceil(CACHE_LINE) {
        prefetch_line(values.as_ptr().cast::<i8>().wrapping_add(bytes + line * CACHE_LINE));
    }
}

#[inline(always)]
fn prefetch_line(_line: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE, and a prefetch neither faults nor changes anything.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line);
    }
}
