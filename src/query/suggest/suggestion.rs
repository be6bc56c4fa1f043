//! What to do next: the result of a suggestion query.

use super::ballot::Vote;
use super::scene::Voter;
use crate::query::StepHit;

/// An action to take, and the remembered steps that speak for it.
#[derive(Clone, Debug)]
pub struct Suggestion {
    pub(crate) action: String,
    pub(crate) score: f32,
    pub(crate) evidence: Vec<StepHit>,
}

impl Suggestion {
    /// The best `limit` of the actions that `groups` vote for. Each is worded as its strongest vote is.
    /// `relevances` has a number for each voter.
    pub(super) fn best(
        mut groups: Vec<Vec<Vote>>,
        voters: &[Voter],
        relevances: &[f32],
        limit: usize,
    ) -> Vec<Self> {
        groups.iter_mut().for_each(|votes| votes.sort_by(|a, b| b.strength.total_cmp(&a.strength)));
        let strongest = groups.iter().flatten().map(|vote| vote.strength).fold(f32::MIN, f32::max);
        let weight = |vote: &Vote| (vote.strength - strongest).exp();
        let total = |factor: &dyn Fn(&Vote) -> f32| {
            groups.iter().flatten().map(|vote| weight(vote) * factor(vote)).sum::<f32>()
        };
        let relevant = total(&|vote| relevances[vote.voter]);
        if relevant == 0.0 {
            return Vec::new();
        }
        let scale = relevant / total(&|_| 1.0) / total(&|vote| vote.doubt.exp());
        let evidence = |vote: &Vote| {
            let voter = &voters[vote.voter];
            StepHit {
                met: None,
                episode: voter.hit.episode().clone(),
                step: voter.steps[vote.step].clone(),
                score: weight(vote) * scale,
            }
        };
        let count = |votes: &Vec<Vote>| Self {
            action: votes[0].action.clone(),
            score: votes.iter().map(weight).sum::<f32>() * scale,
            evidence: votes.iter().map(evidence).collect(),
        };
        let mut suggestions: Vec<_> = groups.iter().map(count).collect();
        suggestions.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.action.cmp(&b.action)));
        suggestions.truncate(limit);
        suggestions
    }

    /// The action, exactly as it was listed if admissible ones were given. Otherwise, for a tool call, only
    /// the tool's name: the [evidence](Self::evidence) shows the arguments that others gave it.
    pub fn action(&self) -> &str {
        &self.action
    }

    /// Its share of all the votes, from 0 to 1, scaled down where the voters' situations are unlike this one.
    /// A vote for an action that is only like this one counts for a small part. It is no probability of success.
    pub fn score(&self) -> f32 {
        self.score
    }

    /// The steps that voted for it, strongest first. Each has its action as it was remembered, and its part of
    /// the score.
    pub fn evidence(&self) -> &[StepHit] {
        &self.evidence
    }
}
