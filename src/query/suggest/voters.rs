//! From the hits of `next` to voters.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use super::transcript::Transcript;
use super::votes::Likeness;
use crate::error::Result;
use crate::kernel::dot;
use crate::mutex::hold;
use crate::query::next::Vectors;
use crate::query::weights::Shares;
use crate::query::{Continuation, StepView};
use crate::words::KeyMap;

/// An episode is read in blocks of steps, so that near matches share a reading: the match's block, three before it
/// and one after.
const BLOCK: usize = 32;
const MOST_KEPT_BYTES: usize = 32 << 20;

/// The part of an episode that votes.
pub(super) struct Reading {
    pub steps: Vec<StepView>,
    /// What tells each one's vectors from others.
    vectors: Vec<[u64; 2]>,
    pub transcript: Transcript,
    #[cfg(feature = "import")]
    pub calls: std::sync::OnceLock<super::arguments::Precedents>,
}

/// The episodes of one commit that have voted, since splitting them into terms takes longer than the vote.
#[derive(Default)]
pub(crate) struct Readings(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    /// By the episode's place, and the range of its steps.
    readings: KeyMap<[u64; 4], Arc<Reading>>,
    bytes: usize,
}

impl std::fmt::Debug for Readings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Readings").finish_non_exhaustive()
    }
}

impl Readings {
    pub(super) fn of(&self, hit: &Continuation) -> Result<Arc<Reading>> {
        let (episode, block) = (hit.episode(), hit.step().position() / BLOCK);
        let range = block.saturating_sub(3) * BLOCK..(block + 2) * BLOCK;
        let (head, end) = (episode.head(), episode.step_count().min(range.end));
        let key = [head.ordinal, head.index, range.start, end].map(|number| number as u64);
        if let Some(known) = hold(&self.0).readings.get(&key) {
            return Ok(known.clone());
        }
        let steps = episode.found_steps(range, hit.step().position())?;
        let transcript = Transcript::new(episode.task().unwrap_or_default(), texts(&steps));
        // The calls keep their arguments whole.
        let actions: usize = texts(&steps).map(|[_, action]| action.len()).sum();
        let size = transcript.bytes() + size_of_val(&steps[..]) + actions;
        let reading = Arc::new(Reading {
            vectors: steps.iter().map(StepView::vector_keys).collect::<Result<_>>()?,
            steps,
            transcript,
            #[cfg(feature = "import")]
            calls: Default::default(),
        });
        let mut kept = hold(&self.0);
        if kept.bytes > MOST_KEPT_BYTES {
            *kept = Kept::default();
        }
        kept.bytes += size;
        kept.readings.insert(key, reading.clone());
        Ok(reading)
    }
}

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

/// The observation and the action of each step.
pub(super) fn texts(steps: &[StepView]) -> impl Iterator<Item = [&str; 2]> {
    steps.iter().map(|step| [step.observation(), step.action()].map(Option::unwrap_or_default))
}
