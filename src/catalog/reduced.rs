//! Vectors quantised to one byte a dimension, for the read-only copies that are shipped.

use super::codes::round_to;
use crate::kernel::precise_dot;

/// The bytes of a unit `vector`: the scale that gives its levels unit length again, then the levels.
pub(crate) fn reduce(vector: &[f32]) -> Vec<u8> {
    let (levels, _) = round_to(vector, i8::MAX);
    let levels = &levels.as_flattened()[..vector.len()];
    let numbers: Vec<f32> = levels.iter().map(|&level| f32::from(level)).collect();
    let scale = precise_dot(&numbers, &numbers).sqrt().recip() as f32;
    [&scale.to_le_bytes(), bytemuck::cast_slice(levels)].concat()
}

pub(super) fn reduced_length(dimension: usize) -> usize {
    size_of::<f32>() + dimension
}

pub(super) fn restore(bytes: &[u8]) -> Vec<f32> {
    let Some((scale, levels)) = bytes.split_first_chunk() else { return Vec::new() };
    let scale = f32::from_le_bytes(*scale);
    levels.iter().map(|level| f32::from(level.cast_signed()) * scale).collect()
}
