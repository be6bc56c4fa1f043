//! Keeping an IVF search's recall for a query that is far from the index's vectors, or from those that pass
//! its filter.
//!
//! The index's stored search parameters (*efforts*) were calibrated on queries like its own vectors, whose
//! neighbours lie in the nearest lists. For a far query, the cosines of a list's members are roughly normally
//! distributed about that of its centre, and the hits are outliers of any list. So the parameters come from
//! that model instead. A list's *radius* is its members' RMS distance from its centre.

/// Hits within this many radii of the query are those that the stored efforts were measured on.
pub(super) const NEAR_RADII: f32 = 1.2;
/// Hits beyond this many are far enough for the spread to be worth measuring.
pub(super) const FAR_RADII: f32 = 1.4;
/// Standard deviations taken off the bound on the maximum of many normal draws. That bound is too high here,
/// since most lists are nowhere near the hits.
const SLACK: f32 = 0.8;
/// Scales the error margin so that the codes cause under half of the allowed misses. It gives 2 standard
/// errors at a recall of 0.95.
const MARGIN: f32 = 1.15;

/// The cosine of two unit vectors that are this `distance` apart.
#[inline(always)]
pub(super) fn cosine_at(distance: f32) -> f32 {
    1.0 - distance * distance / 2.0
}

#[derive(Clone, Copy)]
pub(crate) struct FarEffort {
    /// A list's ceiling is its centre's cosine plus this many standard deviations of its members' cosines.
    pub deviations: f32,
    /// A vector's ceiling is its estimate plus this many standard errors.
    pub margin: f32,
}

impl FarEffort {
    /// For a search of an index of `vectors` that may miss the share `missed` of the nearest.
    pub(super) fn new(missed: f32, vectors: usize) -> Self {
        let highest_of_all = (2.0 * (vectors as f32 / missed).ln()).sqrt();
        Self { deviations: highest_of_all - SLACK, margin: MARGIN * (-missed.ln()).sqrt() }
    }
}

/// A pooled estimate of the variance of one query's cosines within a list.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spread {
    /// The sum of the squares of their deviations, in radii.
    squares: f32,
    count: f32,
}

impl Spread {
    /// Adds the `estimates` of one list's cosines, subtracting the variance due to their own standard
    /// `error`, which is in radii.
    pub(super) fn add(&mut self, estimates: &[f32], radius: f32, error: f32) {
        let (count, freedom) = (estimates.len() as f32, estimates.len().saturating_sub(1) as f32);
        let mean = estimates.iter().sum::<f32>() / count;
        let squares: f32 = estimates.iter().map(|estimate| ((estimate - mean) / radius).powi(2)).sum();
        self.squares += squares - freedom * error * error;
        self.count += freedom;
    }

    /// The standard deviation of a list's cosines, in radii. It is taken to be at least what it is for
    /// members that scatter equally in every direction.
    pub(super) fn per_radius(self, dimension: usize) -> f32 {
        (self.squares / self.count.max(1.0)).max((dimension as f32).recip()).sqrt()
    }
}
