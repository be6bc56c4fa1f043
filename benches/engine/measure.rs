//! Clocks, and the vectors that the driver leaves in the folder.

use std::path::Path;
use std::time::Instant;

use crate::Outcome;

pub const DIMENSION: usize = 384;
pub type Vector = [f32; DIMENSION];

/// The rows of `vectors.f32`.
pub fn vectors(folder: &Path) -> Outcome<Vec<Vector>> {
    let bytes = std::fs::read(folder.join("vectors.f32"))?;
    let numbers: Vec<f32> = bytes.as_chunks().0.iter().map(|&number| f32::from_le_bytes(number)).collect();
    Ok(numbers.as_chunks().0.to_vec())
}

/// How many microseconds `work` takes.
pub fn micros<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<f64> {
    let start = Instant::now();
    drop(std::hint::black_box(work()?));
    Ok(start.elapsed().as_secs_f64() * 1e6)
}

pub fn median(times: &[f64]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

/// The median microseconds of `work` on each of `inputs`.
pub fn median_micros<I, T>(
    inputs: impl IntoIterator<Item = I>,
    mut work: impl FnMut(I) -> Outcome<T>,
) -> Outcome<f64> {
    let times: Outcome<Vec<f64>> = inputs.into_iter().map(|input| micros(|| work(input))).collect();
    Ok(median(&times?))
}
