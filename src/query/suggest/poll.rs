//! Collecting the votes: every step of every voter is weighed, and the best are reworded for the present.

use super::analogy::Analogy;
use super::ballot::Ballot;
use super::features::{DEFAULTS, Features};
use super::milestones::Milestones;
use super::outcomes::demote_outdone;
use super::quoting::quotations;
use super::rewriting::Rewriter;
use super::steering::Steering;
use super::terms::{Key, Term};
use super::transcript::Present;
use super::usage::Usage;
use super::votes::{Vote, Voter, of_moment};
use crate::words::KeyMap;

/// What a voter's bonus of 1 adds to the logarithm of its votes' weights.
const BONUS: f32 = 14.0;
/// How many of the strongest steps vote, how many more of each verb may, and how many in all.
const STRONGEST: usize = 40;
const OF_EACH_VERB: usize = 3;
const MOST_HEARD: usize = 128;

/// The votes and the values of their features. It does not depend on a file's weights, so they can be fitted to it.
#[derive(Default)]
pub(super) struct Poll {
    /// The votes for each action.
    pub choices: Vec<Vec<Vote>>,
    pub wordings: Vec<String>,
    /// The outcome and the relevance of each voter.
    pub outcomes: Vec<f64>,
    pub relevances: Vec<f32>,
}

impl Poll {
    pub fn take(present: &Present, voters: &[Voter], horizon: usize) -> Self {
        let usage = Usage::of(voters.iter().map(|voter| voter.transcript));
        let things: Vec<Term> =
            present.task().iter().filter(|term| usage.may_be_thing(term)).copied().collect();
        let analogies: Vec<_> =
            voters.iter().map(|voter| Analogy::between(voter.transcript, present, &usage)).collect();
        let milestones =
            Milestones::new(present, &things, voters.iter().map(|it| it.transcript).zip(&analogies), &usage);
        // Only an agent that lists its choices is steered. Otherwise the answer is what others did.
        let steering = (present.admissible.is_some())
            .then(|| Steering::new(present, &things, (voters, &analogies), &milestones, horizon));

        let mut votes = Vec::with_capacity(voters.iter().map(|voter| voter.likeness.len()).sum());
        for (number, (voter, analogy)) in voters.iter().zip(&analogies).enumerate() {
            let in_sight: Vec<bool> =
                analogy.things.iter().map(|thing| present.sees(&thing.mine[0])).collect();
            for (step, (likeness, progress)) in
                voter.likeness.iter().zip(milestones.progress(number)).enumerate()
            {
                let Some(likeness) = *likeness else { continue };
                let moment = (&voter.transcript.turns[step], voter.start + step);
                let features = of_moment(present, analogy, &in_sight, moment, likeness, progress);
                let bonus = BONUS * voter.bonus;
                let vote =
                    Vote { voter: number, step, wording: 0, features, bonus, steering: 0.0, doubt: 0.0 };
                votes.push(Vote { steering: steering.as_ref().map_or(0.0, |it| it.of_step(&vote)), ..vote });
            }
        }

        let mut ballot = Ballot::new(present, &things, steering.as_ref());
        for vote in shortlist(&votes, voters) {
            let (voter, analogy, step) = (voters[vote.voter].transcript, &analogies[vote.voter], vote.step);
            let reworded = Rewriter { present, voter, analogy, usage: &usage, step }.rewrite();
            let others = quotations(present, voter, &voter.turns[step], &reworded);
            ballot.cast(vote, &voter.turns[step], reworded, others);
        }
        let (outcomes, relevances) = voters.iter().map(|voter| (voter.outcome, voter.relevance)).unzip();
        Self { choices: ballot.choices, wordings: ballot.texts, outcomes, relevances }
    }

    /// For each choice, the logarithm of its votes' total weight.
    pub fn logits(&self, weights: &Features) -> Vec<f32> {
        self.choices.iter().map(|votes| log_sum(votes.iter().map(|vote| vote.strength(weights)))).collect()
    }

    /// The share of each choice. They sum to 1.
    pub fn shares(&self, logits: &[f32]) -> Vec<f32> {
        let mut logits = logits.to_vec();
        demote_outdone(&self.choices, &self.outcomes, &mut logits);
        softmax(logits)
    }
}

/// The strongest votes by the default weights. Each verb has some, so that one which a tuned file prefers, or the
/// only one that is admissible, is there to choose.
fn shortlist<'a>(votes: &'a [Vote], voters: &[Voter]) -> impl Iterator<Item = &'a Vote> {
    let verb = move |vote: &Vote| voters[vote.voter].transcript.turns[vote.step].action.verb();
    // As whole numbers, which sort several times as fast: the strength, falling, and then the place.
    let falling =
        |strength: f32| if strength < 0.0 { strength.to_bits() } else { !strength.to_bits() & !(1 << 31) };
    let key = |(vote, at): (&Vote, u64)| u64::from(falling(vote.strength(&DEFAULTS))) << 32 | at;
    let (mut ranked, mut heard) =
        (Vec::from_iter(votes.iter().zip(0..).map(key)), KeyMap::<Key, usize>::default());
    ranked.sort_unstable();
    let is_heard = move |&(rank, vote): &(usize, &Vote)| {
        *heard.entry(verb(vote)).and_modify(|count| *count += 1).or_insert(1) <= OF_EACH_VERB
            || rank < STRONGEST
    };
    let ranked = ranked.into_iter().map(|key| &votes[key as u32 as usize]).enumerate();
    ranked.filter(is_heard).map(|(_, vote)| vote).take(MOST_HEARD)
}

fn log_sum(logs: impl Iterator<Item = f32>) -> f32 {
    let add = |(most, sum): (f32, f32), log: f32| match log > most {
        true => (log, sum * (most - log).exp() + 1.0),
        false => (most, sum + (log - most).exp()),
    };
    let (most, sum) = logs.fold((f32::MIN, 0.0), add);
    most + sum.ln()
}

pub(super) fn softmax(mut logits: Vec<f32>) -> Vec<f32> {
    let total = log_sum(logits.iter().copied());
    logits.iter_mut().for_each(|logit| *logit = (*logit - total).exp());
    logits
}
