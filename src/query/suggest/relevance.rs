//! Whether a remembered episode has anything to do with the present.
//!
//! The votes only compare the voters with each other, and even a useless memory has a best voter. Nor does
//! a cosine mean much by itself, so each is measured from the usual cosine between the file's own vectors.

use crate::query::weights::Shares;
use crate::query::{Continuation, FacetScores};

/// A match that is this part of the way from the usual cosine to 1 is wholly relevant.
const ENOUGH: f32 = 0.5;
/// What the other facets keep if the tasks are unrelated. Every shell session shows the same prompt.
const WITHOUT_TASK: f32 = 0.25;

/// From 0, if no facet of `hit` is nearer than the `usual` cosine, to 1.
pub(super) fn relevance(hit: &Continuation, shares: Shares, usual: f32) -> f32 {
    let FacetScores { task, observation, history, state, .. } = hit.facets();
    let nearness = |cosine: f32| ((cosine - usual) / (1.0 - usual)).max(0.0);
    let facets = [
        (task, shares.task),
        (observation, shares.observation),
        (history, shares.actions),
        (state, shares.state),
    ];
    let sum: f32 = facets.iter().map(|&(cosine, share)| share * cosine.map_or(0.0, nearness)).sum();
    let mean = sum / facets.iter().map(|(_, share)| share).sum::<f32>().max(f32::MIN_POSITIVE);
    let near = task.map_or(mean, |task| mean.min(nearness(task)).max(WITHOUT_TASK * mean));
    // The best of many unrelated texts is somewhat near by chance, so the first part of the way counts little.
    (near / ENOUGH).min(1.0).powi(3)
}
