//! How long an import will spend embedding, from a sample of its distinct texts.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use twox_hash::XxHash3_128;

use crate::catalog::Catalog;
use crate::error::Result;
use crate::secrets::Secrets;
use crate::types::{Embedder, Episode, State, embed_all};

/// This many give the number of distinct texts to within about a tenth.
const SAMPLED_TEXTS: usize = 128;
/// A model reads about this much of a text, so a longer one costs no more.
const READ_BYTES: usize = 8192;
/// What any text costs besides its bytes.
const OVERHEAD_BYTES: usize = 32;
/// Less than this is soon done by any model, and is not worth a trial.
const LEAST_TIMED_BYTES: f64 = 200e3;
/// The trial embeds batches of about this size, until it has run for so long.
const TRIAL_BYTES: usize = 8192;
const TRIAL_TIME: Duration = Duration::from_millis(300);

/// The texts with the least hashes. They are a uniform sample of the distinct ones, and how small those hashes are
/// tells how many there are.
#[derive(Debug, Default)]
pub(super) struct Workload(BTreeMap<u64, String>);

impl Workload {
    pub fn add(&mut self, episode: &Episode) {
        let inputs = episode.inputs().filter(|input| input.vector.is_none()).map(|input| input.as_text());
        let states = episode.steps.iter().flat_map(|step| [&step.state, &step.goal]).chain([&episode.goal]);
        for text in inputs.chain(states.flatten().flat_map(State::phrases)).filter(|text| !text.is_empty()) {
            self.offer(XxHash3_128::oneshot(text.as_bytes()) as u64, || text.to_owned());
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other.0.into_iter().for_each(|(hash, text)| self.offer(hash, || text));
    }

    fn offer(&mut self, hash: u64, text: impl FnOnce() -> String) {
        if self.greatest_hash().is_none_or(|greatest| hash < greatest) {
            self.0.entry(hash).or_insert_with(text);
            if self.0.len() > SAMPLED_TEXTS {
                self.0.pop_last();
            }
        }
    }

    /// `None` while the sample has every text.
    fn greatest_hash(&self) -> Option<u64> {
        self.0.last_key_value().filter(|_| self.0.len() == SAMPLED_TEXTS).map(|(&hash, _)| hash)
    }

    /// Times `model` on some of the texts that `stored` has not embedded, unless they are few.
    pub fn time(&self, stored: &Catalog, model: &dyn Embedder, secrets: &Secrets) -> Result<Duration> {
        // The model may be a server.
        let (texts, mut new) = (Vec::from_iter(self.0.values().map(|text| secrets.mask(text))), Vec::new());
        for text in &texts {
            new.extend(stored.union().embedding(text)?.is_none().then_some(&**text));
        }
        let cost = |text: &&str| OVERHEAD_BYTES + text.len().min(READ_BYTES);
        let sampled_share = self.greatest_hash().map_or(1.0, |hash| (hash as f64 + 1.0) / u64::MAX as f64);
        let total = new.iter().map(cost).sum::<usize>() as f64 / sampled_share;
        if total < LEAST_TIMED_BYTES {
            return Ok(Duration::ZERO);
        }
        // The first call may have to load the model.
        embed_all(model, &["trial"])?;
        let (start, mut rest, mut timed) = (Instant::now(), &new[..], 0);
        while !rest.is_empty() && start.elapsed() < TRIAL_TIME {
            let goal = timed + TRIAL_BYTES * crate::threads::count();
            let fills_batch = |text| {
                timed += cost(text);
                timed >= goal
            };
            let (batch, later) =
                rest.split_at(rest.iter().position(fills_batch).map_or(rest.len(), |last| last + 1));
            embed_all(model, batch)?;
            rest = later;
        }
        let seconds = start.elapsed().as_secs_f64() * total / timed as f64;
        Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }
}
