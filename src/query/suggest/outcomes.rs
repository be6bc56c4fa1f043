//! Keeping the episodes that went worse from outvoting one that went better.
//!
//! To have been done often is no merit in an action that led to less. An episode that was abandoned in a
//! loop may alone cast a hundred votes. This is a rule and not a feature, so that it holds whatever the weights.

use super::features::DEFAULTS;
use super::votes::Vote;

/// Two votes that differ by less than this fit the present equally well.
const AS_GOOD_A_FIT: f32 = 0.5;
/// A vote that is no further than this below another is still about much the same situation.
const RELATED_FIT: f32 = 4.0;
/// How far below its rival an action is put.
const OUTDONE: f32 = 1.0;

/// An action's *rival* is the vote with the best outcome among all that fit as well as its own best. Unless the
/// action has led to as good an outcome in much the same situation, its logit is put below that of the rival's.
pub(super) fn demote_outdone(choices: &[Vec<Vote>], outcomes: &[f64], logits: &mut [f32]) {
    if outcomes.iter().all(|&outcome| outcome == outcomes[0]) {
        return;
    }
    let outcome = |vote: &Vote| outcomes[vote.voter];
    let fits = |choice: usize| choices[choice].iter().map(move |vote| (choice, vote, vote.fit(&DEFAULTS)));
    let all: Vec<_> = (0..logits.len()).flat_map(fits).collect();
    let mut outdone = Vec::new();
    for own in all.chunk_by(|a, b| a.0 == b.0) {
        let best_fit = own.iter().map(|&(_, _, fit)| fit).fold(f32::MIN, f32::max);
        let rivals = all.iter().filter(|&&(_, _, fit)| fit >= best_fit - AS_GOOD_A_FIT);
        let rival = rivals.max_by(|a, b| outcome(a.1).total_cmp(&outcome(b.1)).then(a.2.total_cmp(&b.2)));
        let Some(&(better, rival, rival_fit)) = rival else { continue };
        // The rival's own episode proves this action only if it took it here too, and not at another stage.
        let leeway = |vote: &Vote| if vote.voter == rival.voter { AS_GOOD_A_FIT } else { RELATED_FIT };
        let is_related = |&&(_, vote, fit): &&(_, &Vote, f32)| fit >= rival_fit.min(best_fit) - leeway(vote);
        if own.iter().filter(is_related).all(|(_, vote, _)| outcome(vote) < outcome(rival)) {
            outdone.push((outcome(rival), own[0].0, better));
        }
    }
    // A rival may be outdone in its turn, and so is settled first.
    outdone.sort_by(|a, b| b.0.total_cmp(&a.0));
    outdone
        .into_iter()
        .for_each(|(_, worse, better)| logits[worse] = logits[worse].min(logits[better] - OUTDONE));
}
