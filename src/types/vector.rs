//! Validating and normalising every vector that comes from a caller or an embedder.

use std::borrow::Cow;
use std::fmt::Display;

use crate::error::{Error, Result};
use crate::{kernel, limits};

/// A vector this close to unit length is kept bit for bit, so that export and import change nothing.
pub(crate) const UNIT_TOLERANCE: f64 = 1e-6;

/// Checks `vector` against the file's `dimension`, if it has one yet, and scales it to unit length.
pub(crate) fn unit(vector: &[f32], dimension: Option<usize>, place: impl Display) -> Result<Cow<'_, [f32]>> {
    if let Some(expected) = dimension.filter(|&expected| expected != vector.len()) {
        return Err(Error::Dimension { place: place.to_string(), expected, found: vector.len() });
    }
    limits::check(&place, vector.len(), "dimensions", limits::DIMENSION)?;
    let length = kernel::precise_dot(vector, vector).sqrt();
    if !length.is_finite() {
        let index = vector.iter().take_while(|x| x.is_finite()).count();
        return Err(Error::NonFinite { place: format!("{place}, vector element {index}") });
    }
    if length == 0.0 {
        return Err(Error::ZeroVector { place: place.to_string() });
    }
    if (length - 1.0).abs() <= UNIT_TOLERANCE {
        return Ok(Cow::Borrowed(vector));
    }
    Ok(vector.iter().map(|&x| (f64::from(x) / length) as f32).collect())
}
