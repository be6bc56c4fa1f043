//! The part of a stored episode that votes, kept from one query to the next.

use std::sync::{Arc, Mutex};

use super::transcript::Transcript;
use crate::error::Result;
use crate::mutex::hold;
use crate::query::{Continuation, StepView};
use crate::words::KeyMap;

/// An episode is read in blocks of steps, so that near matches share a reading: the match's block, three before it
/// and one after.
const BLOCK: usize = 32;
const MOST_KEPT_BYTES: usize = 32 << 20;

pub(super) struct Reading {
    pub steps: Vec<StepView>,
    /// What tells each one's vectors from others.
    pub vectors: Vec<[u64; 2]>,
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

/// The observation and the action of each step.
pub(super) fn texts(steps: &[StepView]) -> impl Iterator<Item = [&str; 2]> {
    steps.iter().map(|step| [step.observation(), step.action()].map(Option::unwrap_or_default))
}
