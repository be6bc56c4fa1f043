//! Keeping the episodes that went worse from outvoting one that went better.
//!
//! To have been done often is no merit in an action that led to less. An episode that was abandoned in a
//! loop may alone cast a hundred votes.

use super::ballot::Vote;
use super::scene::Voter;
use super::tuning::{AS_GOOD_A_FIT, OUTDONE, RELATED_FIT};
use crate::query::rank::preference::LOWEST;

/// An action's *rival* is the vote with the best outcome among all that fit as well as its own best. The action's
/// votes with worse outcomes are weakened, until together they weigh less than that one. If the action has led
/// to as good an outcome too, only those of unfinished episodes are.
pub(super) fn discount_outdone(groups: &mut [Vec<Vote>], voters: &[Voter]) {
    let outcome = |vote: &Vote| voters[vote.voter].hit.counted_outcome;
    // The promise of a step is judged by what most voters do, which is the very thing in doubt here.
    let fit = |vote: &Vote| vote.strength - vote.promise;
    for place in 0..groups.len() {
        let best_fit = groups[place].iter().map(fit).fold(f32::MIN, f32::max);
        let rivals = groups.iter().flatten().filter(|&vote| fit(vote) >= best_fit - AS_GOOD_A_FIT);
        let rival = rivals.max_by(|a, b| outcome(a).total_cmp(&outcome(b)).then(fit(a).total_cmp(&fit(b))));
        let Some(rival) = rival else { continue };
        let (better, rival_strength) = (outcome(rival), rival.strength);
        // The rival's own episode proves this action only if it took it here too, and not at another stage.
        let leeway = |vote: &Vote| if vote.voter == rival.voter { AS_GOOD_A_FIT } else { RELATED_FIT };
        let is_proven = groups[place]
            .iter()
            .any(|vote| outcome(vote) >= better && fit(vote) >= fit(rival) - leeway(vote));
        let is_outdone = |vote: &Vote| outcome(vote) < better && (!is_proven || outcome(vote) == LOWEST);
        let worse: Vec<_> = groups[place].iter_mut().filter(|vote| is_outdone(vote)).collect();
        let strongest = worse.iter().map(|vote| vote.strength).fold(f32::MIN, f32::max);
        let together =
            strongest + worse.iter().map(|vote| (vote.strength - strongest).exp()).sum::<f32>().ln();
        let excess = together - strongest.min(rival_strength) + OUTDONE;
        worse.into_iter().for_each(|vote| vote.strength -= excess);
    }
}
