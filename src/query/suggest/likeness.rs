//! How like the present each step of a remembered episode is.

use super::analogy::Analogy;
use super::scene::{Present, Voter};
use super::terms::Term;
use crate::error::Result;
use crate::kernel::dot;
use crate::query::next::Vectors;
use crate::query::situation::Shares;

/// The score that a continuation query gives each of the voter's steps. State and recency count as at the match.
pub(super) fn scores(
    voter: &Voter,
    [_, observation, actions @ ..]: &Vectors,
    shares: Shares,
) -> Result<Vec<f32>> {
    let matched = voter.hit.facets();
    let own = shares.observation * matched.observation.unwrap_or(0.0)
        + shares.actions * matched.history.unwrap_or(0.0);
    let mut scores = vec![voter.hit.score() - own; voter.steps.len()];
    for (at, step) in voter.steps.iter().enumerate() {
        if let (Some(mine), Some(theirs)) = (observation, step.observation_vector()?) {
            scores[at] += shares.observation * dot(mine, &theirs);
        }
        let Some(theirs) = step.action_vector()? else { continue };
        for ((score, mine), share) in scores[at + 1..].iter_mut().zip(actions).zip(shares.lags) {
            *score += mine.as_ref().map_or(0.0, |mine| shares.actions * share * dot(mine, &theirs));
        }
    }
    Ok(scores)
}

/// For each step, the share of the tasks' things that are in sight for only one of us.
pub(super) fn differences_in_sight(present: &Present, voter: &Voter, analogy: &Analogy) -> Vec<f32> {
    let things = analogy.things.iter().filter(|_| !present.observation.is_empty());
    let in_sight: Vec<_> = things.map(|thing| (&thing.theirs[0], present.sees(&thing.mine[0]))).collect();
    let share = |seen: &Vec<Term>| {
        let differs =
            |&&(theirs, i_see): &&(&Term, bool)| seen.iter().any(|term| theirs.names(term)) != i_see;
        in_sight.iter().filter(differs).count() as f32 / in_sight.len().max(1) as f32
    };
    voter.observations.iter().map(share).collect()
}
