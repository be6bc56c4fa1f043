//! Vectors rounded to seven bits, for comparing one with many centres at once.

use crate::catalog::codes::round_to;
use crate::format::ivf::CENTRE_ZERO;
use crate::kernel::bytes::{self, ByteGroup, LARGEST};
use crate::kernel::nibbles::QueryGroup;
use crate::kernel::with_widest_vectors;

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
        bytes::dots(&self.levels, centres, bytemuck::cast_slice_mut(out));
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

    pub fn vector(&self, index: usize) -> Vec<f32> {
        decode(&self.rows[index * self.groups()..][..self.groups()], self.scales[index])
    }
}

/// The numbers of one centre, padded to whole groups.
pub(crate) fn decode(row: &[ByteGroup], scale: f32) -> Vec<f32> {
    let mut numbers = vec![0.0; row.as_flattened().len()];
    with_widest_vectors(
        #[inline(always)]
        || {
            for (number, &byte) in numbers.iter_mut().zip(row.as_flattened()) {
                *number = (i32::from(byte) - i32::from(CENTRE_ZERO)) as f32 * scale;
            }
        },
    );
    numbers
}
