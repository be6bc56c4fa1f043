//! Dot products of many quantised queries with many rows: a matrix product.

use bytemuck::Zeroable;

use super::groups::{Aligned, ByteGroup, GROUP, Group, QueryGroup};
use super::simd::{Instructions, Kernel, Simd};

/// The queries in a panel.
pub(crate) const COLUMNS: usize = 64;
/// The rows to multiply at a time: few enough that their products stay in the L1 cache.
pub(crate) const BLOCK_ROWS: usize = 32;
/// Rows scored together, so that they share the panel's loads.
const ROWS: usize = 4;
/// The fours of dimensions in a group.
const QUADS: usize = GROUP / 4;

/// Queries interleaved four dimensions at a time, so that each has a lane of a register to itself.
pub(crate) struct Panel(Vec<Aligned<[[[i8; 4]; COLUMNS]; QUADS]>>);

impl Panel {
    /// Takes the first [`COLUMNS`] queries, which are equally long. Any columns that are left hold zeros.
    pub fn new<'a>(queries: impl IntoIterator<Item = &'a [QueryGroup]>) -> Self {
        let mut panel = Self(Vec::new());
        for (column, query) in (0..COLUMNS).zip(queries) {
            panel.0.resize(query.len(), Aligned(Zeroable::zeroed()));
            for (Aligned(quads), group) in panel.0.iter_mut().zip(query) {
                quads.iter_mut().zip(group.as_chunks().0).for_each(|(quads, quad)| quads[column] = *quad);
            }
        }
        panel
    }

    /// Writes, for each of `rows`, its dot product with each query.
    pub fn dots<G: Group>(&self, rows: &[G], out: &mut [[i32; COLUMNS]]) {
        Instructions::best().run(Product { panel: self, rows, out });
    }
}

pub(super) struct Product<'a, G> {
    pub panel: &'a Panel,
    pub rows: &'a [G],
    pub out: &'a mut [[i32; COLUMNS]],
}

impl<G: Group> Kernel for Product<'_, G> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        // The sums take half of the registers.
        if S::PARTS == 1 { self.multiply::<S, 4>(simd) } else { self.multiply::<S, 2>(simd) }
    }
}

impl<G: Group> Product<'_, G> {
    /// Works on tiles of [`ROWS`] rows and `WIDTH` registers of columns.
    #[inline(always)]
    fn multiply<S: Simd, const WIDTH: usize>(self, simd: S) {
        let (groups, size) = (self.panel.0.len().max(1), size_of::<S::Register>());
        let count = if S::HAS_DOT_PRODUCT { 1 } else { G::NARROW_PRODUCTS / 2 };
        let mut tile = vec![Aligned([ByteGroup::zeroed(); ROWS]); groups];
        for (rows, out) in self.rows.chunks(ROWS * groups).zip(self.out.chunks_mut(ROWS)) {
            for (index, row) in rows.chunks_exact(groups).enumerate() {
                for (Aligned(tile), group) in tile.iter_mut().zip(row) {
                    for part in 0..S::PARTS {
                        simd.store(&mut tile[index], part, group.part(simd, part));
                    }
                }
            }
            for first in (0..4 * S::PARTS).step_by(WIDTH) {
                let mut sums = [[S::Register::zeroed(); WIDTH]; ROWS];
                for (Aligned(tile), Aligned(quads)) in tile.iter().zip(&self.panel.0) {
                    for run in 0..QUADS / count {
                        for (row, sums) in tile.iter().zip(&mut sums) {
                            for (register, sum) in sums.iter_mut().enumerate() {
                                *sum = simd.add_products(
                                    *sum,
                                    count,
                                    #[inline(always)]
                                    |step| {
                                        let quad = run * count + step;
                                        let four = row.as_chunks().0[quad];
                                        [simd.splat(four), simd.load(&quads[quad], first + register)]
                                    },
                                );
                            }
                        }
                    }
                }
                for (out, sums) in out.iter_mut().zip(sums) {
                    bytemuck::bytes_of_mut(out)[first * size..][..WIDTH * size]
                        .copy_from_slice(bytemuck::cast_slice(&sums));
                }
            }
        }
    }
}
