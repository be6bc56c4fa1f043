//! Dot products of one quantised query with many rows.

use bytemuck::Zeroable;

use super::groups::{Group, QueryGroup};
use super::prefetch::prefetch_ahead;
use super::simd::{Instructions, Kernel, Simd};

/// Rows scored together, so that they share the query's loads and one horizontal sum.
const ROWS: usize = 4;
/// How far ahead of the scan memory is requested, in bytes.
const PREFETCH: usize = 3072;

/// Writes the dot product of `query` with each of `rows` into `out`.
#[inline]
pub(crate) fn dots<G: Group>(query: &[QueryGroup], rows: &[G], out: &mut [i32]) {
    Instructions::best().run(Scan { query, rows, out });
}

pub(super) struct Scan<'a, G> {
    pub query: &'a [QueryGroup],
    pub rows: &'a [G],
    pub out: &'a mut [i32],
}

impl<G: Group> Kernel for Scan<'_, G> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        // The commonest dimension gets a copy of the loop with its length known, which unrolls it.
        match self.query.len() {
            0 => {}
            6 => self.scan(simd, 6),
            groups => self.scan(simd, groups),
        }
    }
}

impl<G: Group> Scan<'_, G> {
    #[inline(always)]
    fn scan<S: Simd>(self, simd: S, groups: usize) {
        let (query, blocks) = (&self.query[..groups], self.rows.chunks_exact(ROWS * groups));
        let (rest, (out, out_rest)) = (blocks.remainder(), self.out.as_chunks_mut::<ROWS>());
        for (block, out) in blocks.zip(out) {
            let mut sums = [S::Register::zeroed(); ROWS];
            for (group, query) in query.iter().enumerate() {
                prefetch_ahead(&block[group * ROWS..][..ROWS], PREFETCH);
                for (row, sum) in sums.iter_mut().enumerate() {
                    *sum = add_group(simd, *sum, &block[row * groups + group], query);
                }
            }
            *out = simd.totals(sums);
        }
        for (row, out) in rest.chunks_exact(groups).zip(out_rest) {
            let mut sum = S::Register::zeroed();
            for (group, query) in row.iter().zip(query) {
                sum = add_group(simd, sum, group, query);
            }
            *out = simd.totals([sum; ROWS])[0];
        }
    }
}

#[inline(always)]
fn add_group<S: Simd, G: Group>(simd: S, mut sum: S::Register, group: &G, query: &QueryGroup) -> S::Register {
    let count = S::PARTS.min(G::NARROW_PRODUCTS / 2);
    for run in 0..S::PARTS / count {
        sum = simd.add_products(
            sum,
            count,
            #[inline(always)]
            |part| [group.part(simd, run * count + part), simd.load(query, run * count + part)],
        );
    }
    sum
}
