//! An episode as one attempt at a task.

use super::diagnosis::Place;
use crate::calls::Call;
use crate::query::Verdict;
use crate::{EpisodeView, StepView};

pub(super) struct Run {
    pub episode: EpisodeView,
    pub verdict: Verdict,
}

impl Run {
    pub fn has_succeeded(&self) -> bool {
        self.verdict == Verdict::Succeeded
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.verdict, Verdict::Failed | Verdict::Partial)
    }

    /// That of `call`, or else the end of the run.
    pub fn place(&self, call: Option<&Call>) -> Place {
        let step = call.map_or(self.episode.step_count().saturating_sub(1), |call| call.position);
        Place { episode: self.episode.id().to_owned(), step, index: call.map(|call| call.index) }
    }
}

/// The calls and commands of a whole episode, without its replies to the user.
pub(super) fn calls(steps: &[StepView]) -> Vec<Call<'_>> {
    let all = steps.iter().enumerate().flat_map(|(index, step)| Call::of(step, steps.get(index + 1)));
    all.filter(|call| !call.is_reply() && !call.exchange.text.trim().is_empty()).collect()
}
