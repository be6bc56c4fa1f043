//! Quantised vectors as the kernels take them: runs of *groups*, each of 64 dimensions.

use bytemuck::Pod;

use super::simd::Simd;

pub(crate) const GROUP: usize = 64;
/// The largest magnitude in a query that is compared with [`ByteGroup`]s.
pub(crate) const LARGEST_FOR_BYTES: i8 = 63;

pub(crate) type QueryGroup = [i8; GROUP];
/// Numbers from 0 to 127.
pub(crate) type ByteGroup = [u8; GROUP];
/// Numbers from 0 to 15. Byte `i` holds dimension `i` in its low half, and dimension `i + 32` in its high half.
pub(crate) type CodeGroup = [u8; GROUP / 2];

/// A value that begins a cache line, so that no load of a register straddles two.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Aligned<T>(pub T);

/// A group of a stored row.
pub(crate) trait Group: Pod {
    /// How many products of its numbers with a query's fit in 16 bits.
    const NARROW_PRODUCTS: usize;

    /// One register of its numbers, as bytes.
    fn part<S: Simd>(&self, simd: S, part: usize) -> S::Register;
}

impl Group for ByteGroup {
    const NARROW_PRODUCTS: usize = 4;

    #[inline(always)]
    fn part<S: Simd>(&self, simd: S, part: usize) -> S::Register {
        simd.load(self, part)
    }
}

impl Group for CodeGroup {
    const NARROW_PRODUCTS: usize = 16;

    #[inline(always)]
    fn part<S: Simd>(&self, simd: S, part: usize) -> S::Register {
        simd.unpack(self, part)
    }
}
