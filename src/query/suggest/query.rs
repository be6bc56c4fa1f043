//! Choosing the voters, and running their election.

use super::election::vote;
use super::likeness::scores;
use super::relevance::relevance;
use super::scene::{Present, Voter};
use super::suggestion::Suggestion;
use super::terms::Action;
use crate::catalog::{Embeddings, Source};
use crate::error::Result;
use crate::limits;
use crate::query::batch::{Query, sealed::Runnable};
use crate::query::{Continuations, Filter, Plan, Situation, StepView, Weights};
use crate::reward::Rule;
use crate::types::State;

/// A query for what to do next, from [`Snapshot::suggestions`](crate::Snapshot::suggestions).
///
/// The episodes that [`Continuations`] finds are the voters. Each of their steps votes for its own action,
/// reworded by analogy, and counts for more the more its task, progress and surroundings are like yours.
/// Episodes that went worse, or are unfinished, cannot outvote a better one in a situation as like yours.
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Suggestions<'s> {
    voters: Continuations<'s>,
    situation: Situation<'s>,
    admissible: Option<Vec<&'s str>>,
    limit: usize,
    horizon: usize,
}

impl<'s> Suggestions<'s> {
    pub(crate) fn new(continuations: Continuations<'s>, situation: Situation<'s>) -> Self {
        let voters = continuations.limit(40).horizon(1).preceding(0);
        Self { voters, situation, admissible: None, limit: 3, horizon: 5 }
    }

    /// Suggests only these actions. A vote goes to the one most like its own action, or to none.
    pub fn admissible<A: AsRef<str> + ?Sized + 's>(self, actions: impl IntoIterator<Item = &'s A>) -> Self {
        Self { admissible: Some(actions.into_iter().map(A::as_ref).collect()), ..self }
    }

    /// How many actions to return, at most. The default is 3.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// How many episodes vote, at most. The default is 40.
    pub fn voters(self, voters: usize) -> Self {
        Self { voters: self.voters.limit(voters), ..self }
    }

    /// Among admissible actions, a vote counts for more if its episode made progress within this many steps.
    /// The default is 5.
    pub fn horizon(self, horizon: usize) -> Self {
        Self { horizon, ..self }
    }

    /// How much each facet's cosine counts. The words of a facet are compared even if its weight is 0.
    pub fn weights(self, weights: Weights) -> Self {
        Self { voters: self.voters.weights(weights), ..self }
    }

    /// Whether failed episodes vote, as for [`Continuations::include_failed`].
    pub fn include_failed(self, include_failed: bool) -> Self {
        Self { voters: self.voters.include_failed(include_failed), ..self }
    }

    /// Lets only the steps that pass `filter` vote. It takes the place of any earlier one.
    pub fn filter(self, filter: &'s Filter) -> Self {
        Self { voters: self.voters.filter(filter), ..self }
    }

    /// Weighs each episode's vote by the reward that its continuation [gains](Continuations::toward) toward
    /// `goal` within the horizon. Only the step that matched votes.
    pub fn toward(self, goal: &'s State) -> Self {
        Self { voters: self.voters.toward(goal), ..self }
    }

    /// The rule for the situation's state and for the goal, in place of the default.
    pub fn rule(self, rule: Rule) -> Self {
        Self { voters: self.voters.rule(rule), ..self }
    }

    /// The share of the best voters to find, as for [`Continuations::recall`].
    pub fn recall(self, recall: f32) -> Self {
        Self { voters: self.voters.recall(recall), ..self }
    }

    /// Finds the true best voters, whatever that costs.
    pub fn exact(self) -> Self {
        Self { voters: self.voters.exact(), ..self }
    }

    /// The actions with the most votes, best first. There are none if no remembered situation is at all
    /// like this one, or no remembered action like an admissible one.
    pub fn run(&self) -> Result<Vec<Suggestion>> {
        self.run_alone()
    }

    /// Like [`run`](Self::run), and also says how the voters were found.
    pub fn run_with_plan(&self) -> Result<(Vec<Suggestion>, Plan)> {
        self.run_planned()
    }

    /// How many episodes pass the filter, and may not vote only because they failed.
    pub fn failed_left_out(&self) -> Result<usize> {
        self.voters.failed_left_out()
    }
}

impl Query for Suggestions<'_> {
    type Hit = Suggestion;
}

impl<'s> Runnable<Suggestion> for Suggestions<'s> {
    fn source(&self) -> Source<'_> {
        self.voters.source()
    }

    fn check_limits(&self) -> Result<()> {
        let admissible = self.admissible.as_ref().map_or(0, Vec::len);
        limits::check("the query", admissible, "admissible actions", limits::ADMISSIBLE)?;
        limits::check("the query", self.voters.limit, "voters", limits::VOTERS)?;
        self.voters.check_limits()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.voters.texts()
    }

    fn answer(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Vec<Suggestion>> {
        let query = self.voters.clone();
        let query = if query.goal.is_some() { query.horizon(self.horizon) } else { query };
        let hits = query.answer(embeddings, plan)?;
        let steps = hits.iter().map(Voter::read_steps).collect::<Result<Vec<_>>>()?;
        let voters: Vec<_> = hits.iter().zip(&steps).map(|(hit, steps)| Voter::new(hit, steps)).collect();
        let (vectors, shares, predicate) = (query.vectors(embeddings)?, query.shares()?, query.predicate()?);
        let only_matches = query.goal.is_some() || !self.situation.facets.has_more_than_task();
        let eligible = |voter: &Voter| {
            let (matched, start) = (voter.hit.step().position(), voter.hit.episode().start_time());
            let bonus = voter.hit.gain().map_or(0.0, |gain| gain.gain) - voter.hit.penalty;
            let steps = voter.steps.iter().zip(&voter.actions).zip(scores(voter, &vectors, shares)?);
            let score = |((step, action), score): ((&StepView, &Action), f32)| {
                let may_vote = !action.text.is_empty() && (step.position() == matched || !only_matches);
                (may_vote && predicate.passes_at(step.position(), step.time().or(start)))
                    .then_some(score + bonus)
            };
            Ok(steps.map(score).collect())
        };
        let scores = voters.iter().map(eligible).collect::<Result<Vec<_>>>()?;
        let present = Present::new(&self.situation, self.admissible.as_deref());
        let usual = query.usual_cosine()?;
        let relevances: Vec<f32> = voters.iter().map(|voter| relevance(voter.hit, shares, usual)).collect();
        Ok(Suggestion::best(vote(&present, &voters, &scores, self.horizon), &voters, &relevances, self.limit))
    }
}
