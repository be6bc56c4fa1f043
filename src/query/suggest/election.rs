//! Every step of every voter votes, with a strength that says how well it fits the present.

use super::analogy::Analogy;
use super::ballot::{Ballot, Vote};
use super::fit::Standing;
use super::likeness::differences_in_sight;
use super::milestones::Milestones;
use super::outcomes::discount_outdone;
use super::prospects::Prospects;
use super::rewriting::Rewriter;
use super::scene::{Present, Voter};
use super::terms::{Action, Term};
use super::tuning::{INAUDIBLE, MILESTONE, MOST_HEARD, PROMISE, PROMISE_FADE, PROSPECT, SCORE, SIGHT, START};
use super::usage::Usage;

/// The votes of the steps that have `scores`, in groups that are each for one action.
pub(super) fn vote<'t>(
    present: &Present<'t>,
    voters: &[Voter<'t>],
    scores: &[Vec<Option<f32>>],
    horizon: usize,
) -> Vec<Vec<Vote>> {
    let usage = Usage::of(voters);
    let things: Vec<Term> = present.task.iter().filter(|term| usage.may_be_thing(term)).copied().collect();
    let analogies: Vec<_> = voters.iter().map(|voter| Analogy::between(voter, present, &usage)).collect();
    let milestones = Milestones::new(present, &things, voters, &analogies, &usage);
    // Only an agent that lists its choices is steered toward progress. Otherwise the answer is what others did.
    let prospects = present
        .admissible
        .as_ref()
        .map(|_| Prospects::new(present, &things, voters, &analogies, &milestones));
    let horizon = if present.admissible.is_some() { horizon } else { 0 };

    let mut steps = Vec::new();
    for (number, (voter, analogy)) in voters.iter().zip(&analogies).enumerate() {
        let (agreement, sight) =
            (milestones.agreement(number), differences_in_sight(present, voter, analogy));
        for (step, score) in scores[number].iter().enumerate() {
            let Some(score) = score else { continue };
            let ahead = (step..voter.steps.len()).take(horizon).rev();
            let promise =
                ahead.fold(0.0, |later: f32, step| milestones.weight(number, step).max(later * PROMISE_FADE));
            // No history may as well be an unknown one, so it says little.
            let start = if voter.steps[step].position() == 0 { START } else { 0.0 };
            let progress = if present.history.is_empty() { start } else { MILESTONE * agreement[step] };
            let promise = PROMISE * promise;
            let strength = SCORE * score - analogy.strain + progress - SIGHT * sight[step] + promise;
            steps.push((strength, promise, number, step));
        }
    }
    steps.sort_by(|a, b| b.0.total_cmp(&a.0));

    let (mut ballot, mut strongest) = (Ballot::new(present, &things), f32::MIN);
    for (strength, promise, number, step) in steps.into_iter().take(MOST_HEARD) {
        if strength < strongest - INAUDIBLE {
            break;
        }
        let voter = &voters[number];
        let action = Rewriter { present, voter, analogy: &analogies[number], usage: &usage }.rewrite(step);
        let theirs = Standing::of(&voter.actions[step], &voter.actions[..step]);
        let search =
            prospects.as_ref().and_then(|prospects| Some((prospects, prospects.sought(number, step)?)));
        let appeal =
            |mine: &Action| search.map_or(0.0, |(prospects, thing)| PROSPECT * prospects.of(mine, thing));
        let counted =
            ballot.cast(Vote { action, voter: number, step, strength, promise, doubt: 0.0 }, &theirs, appeal);
        strongest = strongest.max(counted.unwrap_or(f32::MIN));
    }
    discount_outdone(&mut ballot.votes, voters);
    ballot.votes
}
