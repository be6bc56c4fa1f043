//! Lending hashed words to another model, for the text that it does not read.
//!
//! Hashed vectors are nearly orthogonal to a model's own. So the cosine of two blends is about the weighted sum of
//! the model's cosine and the hashed one.

use super::features::embed;
use crate::kernel::precise_dot;

/// The share that all the words of a text get, if it is so long that the model reads only samples of it. More would
/// tell such texts further apart, and lower their cosine with every short query.
pub(crate) const SKIPPED_SHARE: f64 = 0.25;

/// A unit vector, of whose squared length `share` goes to the words of `text`, and the rest to `vector`.
pub(crate) fn blend(vector: &[f32], text: &str, share: f64) -> Vec<f32> {
    let length = |vector: &[f32]| precise_dot(vector, vector).sqrt().max(f64::MIN_POSITIVE);
    let (kept, lent) = ((1.0 - share).sqrt() / length(vector), share.sqrt());
    let add = |(&own, hashed): (&f32, f32)| (kept * f64::from(own) + lent * f64::from(hashed)) as f32;
    let sum: Vec<f32> = vector.iter().zip(embed(text, vector.len())).map(add).collect();
    let length = length(&sum);
    sum.iter().map(|&value| (f64::from(value) / length) as f32).collect()
}
