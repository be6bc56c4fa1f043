//! The few operations on vector registers that the kernels are written in, and choosing an instruction set
//! at run time.
#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fmt;
use std::sync::LazyLock;

use bytemuck::Pod;

use super::{CodeGroup, GROUP};

/// An instruction set. A value of such a type exists only on a CPU that has the instructions.
///
/// They are used only in code that is inlined into [`Kernel::run`], so all of that is `#[inline(always)]`.
#[cfg_attr(not(feature = "embed"), allow(dead_code, reason = "only models multiply floats"))]
pub(crate) trait Simd: Copy {
    type Register: Pod;
    /// How many there are.
    const REGISTERS: usize;
    /// The registers that a group of bytes fills.
    const PARTS: usize = GROUP / size_of::<Self::Register>();
    /// The 32-bit numbers in a register.
    const LANES: usize = size_of::<Self::Register>() / 4;
    /// Whether one instruction multiplies bytes and adds the products to 32-bit sums.
    const HAS_DOT_PRODUCT: bool = false;

    #[inline(always)]
    fn load<T: Pod>(self, values: &T, part: usize) -> Self::Register {
        let size = size_of::<Self::Register>();
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(values)[part * size..][..size])
    }

    #[inline(always)]
    fn store<T: Pod>(self, values: &mut T, part: usize, register: Self::Register) {
        let size = size_of::<Self::Register>();
        bytemuck::bytes_of_mut(values)[part * size..][..size].copy_from_slice(bytemuck::bytes_of(&register));
    }

    fn repeat(self, bytes: &[u8; 16]) -> Self::Register;

    fn splat(self, bytes: [u8; 4]) -> Self::Register;

    /// One part of a code's nibbles as bytes, in the order of their dimensions.
    fn unpack(self, code: &CodeGroup, part: usize) -> Self::Register;

    /// Adds to each 32-bit sum the products of its four bytes in `count` pairs of registers. The first of a pair
    /// has numbers from 0 to 127, and the second signed ones. Any `2 * count` products must fit in 16 bits.
    fn add_products(
        self,
        sums: Self::Register,
        count: usize,
        pair: impl Fn(usize) -> [Self::Register; 2],
    ) -> Self::Register;

    /// The total of the 32-bit numbers in each register.
    fn totals(self, sums: [Self::Register; 4]) -> [i32; 4];

    /// For each byte of `codes`, the sum of the entries that its low and its high half pick from `tables`. Each 16
    /// bytes have tables of their own.
    fn look_up(self, tables: [Self::Register; 2], codes: Self::Register) -> Self::Register;

    /// Adds 16-bit numbers, which may wrap.
    fn add_words(self, a: Self::Register, b: Self::Register) -> Self::Register;

    /// The high byte of each 16-bit number.
    fn high_bytes(self, words: Self::Register) -> Self::Register;

    fn add_floats(self, a: Self::Register, b: Self::Register) -> Self::Register;

    fn multiply(self, a: Self::Register, b: Self::Register) -> Self::Register;

    /// `a × b + c`, which is rounded once where the CPU can do that.
    fn multiply_add(self, a: Self::Register, b: Self::Register, c: Self::Register) -> Self::Register;

    /// In each 16 bytes, the total of the four floats that each of the registers has there.
    fn totals_of_fours(self, floats: [Self::Register; 4]) -> Self::Register;

    /// The higher of each two floats.
    fn higher(self, a: Self::Register, b: Self::Register) -> Self::Register;

    fn highest(self, floats: Self::Register) -> f32;

    /// A bit for each float of `a`, set if it is at least that of `b`.
    fn at_least(self, a: Self::Register, b: Self::Register) -> u32;
}

/// Work that is compiled once for each instruction set.
pub(super) trait Kernel {
    type Output;

    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy)]
pub struct Instructions(Set);

impl fmt::Debug for Instructions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Set::Portable => "portable",
            #[cfg(target_arch = "aarch64")]
            Set::Neon(_) => "NEON",
            #[cfg(target_arch = "x86_64")]
            Set::Avx2(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Set::Avx2Vnni(_) => "AVX2 with VNNI",
            #[cfg(target_arch = "x86_64")]
            Set::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Set::Avx512Vnni(_) => "AVX-512 with VNNI",
        })
    }
}

#[derive(Clone, Copy)]
enum Set {
    Portable,
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2<false>),
    #[cfg(target_arch = "x86_64")]
    Avx2Vnni(x86::Avx2<true>),
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512<false>),
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni(x86::Avx512<true>),
}

impl Instructions {
    /// All that this CPU has, the best last.
    pub fn all() -> impl Iterator<Item = Self> {
        let sets = [
            Some(Set::Portable),
            #[cfg(target_arch = "aarch64")]
            neon::Neon::detect().map(Set::Neon),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Set::Avx2),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Set::Avx2Vnni),
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::detect().map(Set::Avx512),
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::detect().map(Set::Avx512Vnni),
        ];
        sets.into_iter().flatten().map(Self)
    }

    #[inline]
    pub(super) fn best() -> Self {
        static BEST: LazyLock<Instructions> =
            LazyLock::new(|| Instructions::all().last().unwrap_or(Instructions(Set::Portable)));
        *BEST
    }

    #[inline(always)]
    pub(super) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            Set::Portable => portable::run(kernel),
            #[cfg(target_arch = "aarch64")]
            Set::Neon(simd) => kernel.run(simd),
            #[cfg(target_arch = "x86_64")]
            Set::Avx2(simd) => simd.run(kernel),
            #[cfg(target_arch = "x86_64")]
            Set::Avx2Vnni(simd) => simd.run(kernel),
            #[cfg(target_arch = "x86_64")]
            Set::Avx512(simd) => simd.run(kernel),
            #[cfg(target_arch = "x86_64")]
            Set::Avx512Vnni(simd) => simd.run(kernel),
        }
    }

    /// Lets the compiler vectorise `work` for these instructions.
    #[inline(always)]
    pub(super) fn vectorise<T>(self, work: impl FnOnce() -> T) -> T {
        struct Plain<F>(F);

        impl<T, F: FnOnce() -> T> Kernel for Plain<F> {
            type Output = T;

            #[inline(always)]
            fn run<S: Simd>(self, _: S) -> T {
                self.0()
            }
        }

        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Set::Avx2(simd) => simd.run(Plain(work)),
            #[cfg(target_arch = "x86_64")]
            Set::Avx2Vnni(simd) => simd.without_vnni().run(Plain(work)),
            #[cfg(target_arch = "x86_64")]
            Set::Avx512(simd) => simd.run(Plain(work)),
            #[cfg(target_arch = "x86_64")]
            Set::Avx512Vnni(simd) => simd.without_vnni().run(Plain(work)),
            _ => portable::run(Plain(work)),
        }
    }
}

/// Runs `work`, compiled for the CPU's widest vectors. The result is the same on every CPU.
///
/// Only code inlined into `work` benefits, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn with_widest_vectors<T>(work: impl FnOnce() -> T) -> T {
    Instructions::best().vectorise(work)
}
