//! A step's score as a sum of components.

use super::cosines::Cosines;
use crate::catalog::{Facet, Segment};
use crate::format::segment::{RECENT_ACTIONS, RecordRow};
use crate::query::weights::Shares;

pub(super) const TASK: usize = 0;
pub(super) const OBSERVATION: usize = 1;
/// The index of the latest action. The earlier actions take the indexes after it.
pub(super) const LAST_ACTION: usize = 2;
pub(super) const COMPONENTS: usize = LAST_ACTION + RECENT_ACTIONS;
/// Allows for rounding error between an upper bound and a step's score, which are summed in different orders.
pub(super) const MARGIN: f32 = 1e-5;

/// The components of one segment.
pub(super) type Components<'a> = [Cosines<'a>; COMPONENTS];

/// The facet that `component` compares with its query.
#[inline]
pub(super) fn facet_of(segment: &Segment, component: usize) -> &Facet {
    [&segment.tasks, &segment.observations, &segment.actions][component.min(LAST_ACTION)]
}

/// The scores of a step's components, or upper bounds on them.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    pub cosines: [f32; COMPONENTS],
    pub state: f32,
    pub recency: f32,
}

impl Shares {
    /// The weighted sum. Rounding is monotonic, so if any parts are upper bounds, the result is one too.
    #[inline]
    pub(super) fn score(
        &self,
        Parts { cosines: [task, observation, actions @ ..], state, recency }: Parts,
    ) -> f32 {
        self.task * task
            + self.observation * observation
            + self.actions * self.actions_score(actions)
            + self.state * state
            + self.recency * recency
    }

    /// What each component's cosine is multiplied by.
    pub fn of_components(&self) -> [f32; COMPONENTS] {
        let [last, second, third] = self.lags.map(|lag| self.actions * lag);
        [self.task, self.observation, last, second, third]
    }

    #[inline]
    pub fn actions_score(&self, cosines: [f32; RECENT_ACTIONS]) -> f32 {
        self.lags.iter().zip(cosines).map(|(share, cosine)| share * cosine).sum()
    }
}

/// For each step of `record`, whose own action keys are `actions`, the keys of those before it.
#[inline]
pub(super) fn recent_actions(
    record: &RecordRow,
    actions: &[u32],
) -> impl Iterator<Item = [u32; RECENT_ACTIONS]> {
    actions.iter().scan(record.lead_in, |recent, &action| {
        Some(std::mem::replace(recent, [action, recent[0], recent[1]]))
    })
}
