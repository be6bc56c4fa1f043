//! Table look-ups over the sign bits of 32 vectors at once.
//!
//! A row has one byte of each vector, for eight of the dimensions. Each half of the byte picks an
//! entry of a table, which a register shuffle does for all 32 in one instruction.

use std::array::from_fn;

use bytemuck::{Zeroable, cast};

use super::groups::Aligned;
use super::prefetch::prefetch_ahead;
use super::simd::{Instructions, Kernel, Simd};

/// The largest entry of a table, so that four of them fit in a byte.
pub(crate) const LARGEST: u8 = 63;
/// How far ahead of the scan memory is requested, in bytes.
const PREFETCH: usize = 2048;

/// One byte of each vector.
pub(crate) type SignRow = [u8; 32];
pub(crate) type Table = [u8; 16];

/// The tables of a query, laid out as the rows are: for each two rows, those of the low halves and then those of
/// the high ones, each twice over.
pub(crate) struct Tables(Vec<Aligned<[[[Table; 4]; 2]; 2]>>);

impl Tables {
    /// Takes a table for the low and then the high half of each row. The rows are a multiple of four, and at most 512.
    #[inline(always)]
    pub fn new(tables: &[Table]) -> Self {
        let of_pair =
            |four: &[Table]| [[four[0], four[0], four[2], four[2]], [four[1], four[1], four[3], four[3]]];
        Self(
            tables
                .as_chunks::<8>()
                .0
                .iter()
                .map(|it| Aligned([of_pair(&it[..4]), of_pair(&it[4..])]))
                .collect(),
        )
    }

    pub fn rows(&self) -> usize {
        4 * self.0.len()
    }

    /// Calls `visit`, which must be `#[inline(always)]`, for each block of `length` rows. It gets the sum of the
    /// entries that each vector picks, and the rows that come after the signs.
    #[inline]
    pub fn scan(&self, blocks: &[SignRow], length: usize, visit: impl FnMut([u16; 32], &[SignRow])) {
        Instructions::best().run(LookUp { tables: self, blocks, length, visit });
    }
}

pub(super) struct LookUp<'a, F> {
    pub tables: &'a Tables,
    pub blocks: &'a [SignRow],
    pub length: usize,
    pub visit: F,
}

impl<F: FnMut([u16; 32], &[SignRow])> Kernel for LookUp<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        for block in self.blocks.chunks_exact(self.length) {
            let (rows, rest) = block.split_at(self.tables.rows());
            // Each pair of bytes is summed as one 16-bit number, and the odd bytes apart. The difference of the
            // two gives the even bytes' sums.
            let (mut both, mut odd) = ([S::Register::zeroed(); 4], [S::Register::zeroed(); 4]);
            for (Aligned(tables), rows) in self.tables.0.iter().zip(rows.as_chunks::<4>().0) {
                prefetch_ahead(rows, PREFETCH);
                for part in 0..S::PARTS {
                    let mut bytes = S::Register::zeroed();
                    for (pair, [low, high]) in tables.iter().enumerate() {
                        let codes = simd.load(rows, pair * S::PARTS + part);
                        let entries = simd.look_up([simd.load(low, part), simd.load(high, part)], codes);
                        bytes = simd.add_words(bytes, entries);
                    }
                    both[part] = simd.add_words(both[part], bytes);
                    odd[part] = simd.add_words(odd[part], simd.high_bytes(bytes));
                }
            }
            prefetch_ahead(rest, PREFETCH);
            let (both, odd) = (of_both_rows(simd, both), of_both_rows(simd, odd));
            let pairs: [u32; 16] = from_fn(
                #[inline(always)]
                |i| u32::from(both[i].wrapping_sub(odd[i] << 8)) | u32::from(odd[i]) << 16,
            );
            (self.visit)(cast(pairs), rest);
        }
    }
}

#[inline(always)]
fn of_both_rows<S: Simd>(_: S, sums: [S::Register; 4]) -> [u16; 16] {
    let [mut first, second]: [[u16; 16]; 2] =
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&sums[..S::PARTS]));
    for (first, second) in first.iter_mut().zip(second) {
        *first = first.wrapping_add(second);
    }
    first
}
