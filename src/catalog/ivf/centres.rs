//! Vectors rounded to seven bits, for comparing one with many centres at once.

use crate::catalog::codes::round_to;
use crate::format::ivf::CENTRE_ZERO;
use crate::kernel::{
    BLOCK_ROWS, ByteGroup, COLUMNS, LARGEST_FOR_BYTES as LARGEST, Panel, QueryGroup, dots,
    with_widest_vectors,
};

/// A vector that is to be compared with centres.
pub(crate) struct Point {
    levels: Vec<QueryGroup>,
    scale: f32,
    sum: i32,
}

impl Point {
    pub fn new(vector: &[f32]) -> Self {
        let (levels, scale) = round_to(vector, LARGEST);
        Self { sum: levels.as_flattened().iter().map(|&level| i32::from(level)).sum(), levels, scale }
    }

    /// The rounded vector as floats, padded to whole groups.
    #[inline(always)]
    pub fn numbers(&self) -> impl Iterator<Item = f32> {
        self.levels.as_flattened().iter().map(|&level| f32::from(level) * self.scale)
    }

    /// Writes its dot product with each of the centres.
    pub fn dots(&self, centres: &[ByteGroup], scales: &[f32], out: &mut [f32]) {
        dots(&self.levels, centres, bytemuck::cast_slice_mut(out));
        let (bias, own_scale) = (i32::from(CENTRE_ZERO) * self.sum, self.scale);
        with_widest_vectors(
            #[inline(always)]
            || {
                for (out, scale) in out.iter_mut().zip(scales) {
                    *out = (out.to_bits() as i32 - bias) as f32 * scale * own_scale;
                }
            },
        );
    }
}

/// Up to [`COLUMNS`] points, laid out to be compared with centres together.
pub(crate) struct Points {
    panel: Panel,
    biases: [i32; COLUMNS],
    scales: [f32; COLUMNS],
    pub count: usize,
}

impl Points {
    pub fn new(points: &[Point]) -> Self {
        let (mut biases, mut scales) = ([0; COLUMNS], [0.0; COLUMNS]);
        for ((bias, scale), point) in biases.iter_mut().zip(&mut scales).zip(points) {
            (*bias, *scale) = (i32::from(CENTRE_ZERO) * point.sum, point.scale);
        }
        let panel = Panel::new(points.iter().map(|point| &point.levels[..]));
        Self { panel, biases, scales, count: points.len() }
    }

    /// Calls `visit`, which must be `#[inline(always)]`, with each centre's index and its dot product with each point.
    #[inline(always)]
    pub fn compare(&self, centres: &Centres, mut visit: impl FnMut(usize, [f32; COLUMNS])) {
        let blocks =
            centres.rows.chunks(BLOCK_ROWS * centres.groups()).zip(centres.scales.chunks(BLOCK_ROWS));
        let mut products = [[0; COLUMNS]; BLOCK_ROWS];
        for (block, (rows, scales)) in blocks.enumerate() {
            self.panel.dots(rows, &mut products);
            with_widest_vectors(
                #[inline(always)]
                || {
                    for (row, (products, scale)) in products.iter().zip(scales).enumerate() {
                        let mut dots = [0.0; COLUMNS];
                        for point in 0..COLUMNS {
                            dots[point] =
                                (products[point] - self.biases[point]) as f32 * scale * self.scales[point];
                        }
                        visit(block * BLOCK_ROWS + row, dots);
                    }
                },
            );
        }
    }
}

/// Centres as the file stores them. The rounded vector *is* the centre, so rounding costs no accuracy.
#[derive(Default)]
pub(crate) struct Centres {
    pub rows: Vec<ByteGroup>,
    pub scales: Vec<f32>,
}

impl Centres {
    pub fn push(&mut self, vector: &[f32]) {
        let (levels, scale) = round_to(vector, LARGEST);
        self.rows
            .extend(levels.iter().map(|group| group.map(|level| CENTRE_ZERO.wrapping_add_signed(level))));
        self.scales.push(scale);
    }

    pub fn len(&self) -> usize {
        self.scales.len()
    }

    /// The groups in a centre.
    pub fn groups(&self) -> usize {
        self.rows.len() / self.len().max(1)
    }

    pub fn get(&self, index: usize) -> Centre<'_> {
        Centre { row: &self.rows[index * self.groups()..][..self.groups()], scale: self.scales[index] }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Centre<'a> {
    pub row: &'a [ByteGroup],
    pub scale: f32,
}

impl Centre<'_> {
    #[inline(always)]
    pub fn number(self, byte: u8) -> f32 {
        (i32::from(byte) - i32::from(CENTRE_ZERO)) as f32 * self.scale
    }

    /// Its numbers, padded to whole groups.
    pub fn to_vec(self) -> Vec<f32> {
        self.row.as_flattened().iter().map(|&byte| self.number(byte)).collect()
    }
}
