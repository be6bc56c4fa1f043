//! How much nearer to a goal a continuation leads.

use super::continuation::{Continuation, Gain};
use super::view::StepView;
use crate::error::Result;
use crate::reward::Tracker;

/// The most that `continuation` gains within its horizon.
///
/// A stored step may begin further from the goal than the agent does, and to catch up is no gain. So
/// gains count from the agent's `own` reward, where that is known and higher.
pub(super) fn gain(tracker: &mut Tracker, continuation: &Continuation, own: Option<f32>) -> Result<Gain> {
    let rule = tracker.rule();
    let mut reward = |step: &StepView| step.state_to_score()?.map(|state| tracker.reward(&state)).transpose();
    let start = reward(continuation.step())?.unwrap_or(0.0).max(own.unwrap_or(0.0));
    let mut best: Option<Gain> = None;
    for (step, actions) in continuation.results().iter().zip(1..) {
        if let Some(reward) = reward(step)?.filter(|&reward| best.is_none_or(|best| reward > best.reward)) {
            best = Some(Gain { gain: reward - start, reward, actions, met: rule.is_met(reward) });
        }
    }
    Ok(best.unwrap_or(Gain { gain: 0.0, reward: start, actions: 0, met: rule.is_met(start) }))
}
