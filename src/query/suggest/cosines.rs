//! How like the present each step of a remembered episode is, by its vectors.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use super::reading::Reading;
use super::votes::Likeness;
use crate::error::Result;
use crate::kernel::dot;
use crate::query::Continuation;
use crate::query::next::Vectors;
use crate::query::weights::Shares;
use crate::words::KeyMap;

/// The cosines of the present's vectors with the voters'. Many steps share a vector, so each is compared once.
pub(super) struct Cosines<'a> {
    vectors: &'a Vectors<'a>,
    shares: Shares,
    observations: KeyMap<u64, f32>,
    actions: KeyMap<u64, [f32; 3]>,
}

impl<'a> Cosines<'a> {
    /// Some embedders crowd their cosines toward 1, so they are stretched by the distance of the `usual` one from it.
    pub fn new(vectors: &'a Vectors<'a>, shares: Shares, usual: f32) -> Self {
        let [task, observation, actions] =
            [shares.task, shares.observation, shares.actions].map(|share| share / (1.0 - usual));
        let shares = Shares { task, observation, actions, ..shares };
        let (observations, actions) = (
            KeyMap::with_capacity_and_hasher(448, Default::default()),
            KeyMap::with_capacity_and_hasher(224, Default::default()),
        );
        Self { vectors, shares, observations, actions }
    }

    /// What each facet adds to each step's score in `next`.
    pub fn likeness(&mut self, hit: &Continuation, reading: &Reading) -> Result<Vec<Likeness>> {
        let ([_, observation, actions @ ..], shares) = (self.vectors, self.shares);
        let cosine = |mine: &Option<Cow<[f32]>>, theirs: &Option<Cow<[f32]>>| {
            mine.as_ref().zip(theirs.as_ref()).map_or(0.0, |(mine, theirs)| dot(mine, theirs))
        };
        let mut all =
            vec![[shares.task * hit.facets().task.unwrap_or(0.0), 0.0, 0.0, 0.0]; reading.steps.len()];
        for (at, (step, &[seen, done])) in reading.steps.iter().zip(&reading.vectors).enumerate() {
            all[at][1] = shares.observation
                * match self.observations.entry(seen) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => *new.insert(cosine(observation, &step.observation_vector()?)),
                };
            let cosines = match self.actions.entry(done) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(
                    step.action_vector()
                        .map(|theirs| actions.each_ref().map(|mine| cosine(mine, &theirs)))?,
                ),
            };
            for (lag, (later, cosine)) in all[at + 1..].iter_mut().zip(cosines).enumerate() {
                later[2 + lag.min(1)] += shares.actions * shares.lags[lag] * cosine;
            }
        }
        Ok(all)
    }
}
