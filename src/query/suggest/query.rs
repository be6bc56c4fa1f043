//! The query, and its options.

use super::fitting::Example;
use super::model::Model;
use super::poll::Poll;
use super::reading::Readings;
use super::suggestion::Suggestion;
use super::transcript::Present;
use super::voters::Voters;
use crate::catalog::{Embeddings, Source};
use crate::error::{Error, Result};
use crate::limits;
use crate::query::batch::{Query, sealed::Runnable};
use crate::query::{Continuations, Filter, Plan, Probe, Situation, Weights};
use crate::reward::Rule;
use crate::types::State;

/// A query for what to do next, from [`Snapshot::suggestions`](crate::Snapshot::suggestions).
///
/// The episodes that [`Continuations`] finds are the voters. Each of their steps votes for its own action,
/// reworded by analogy, and counts for more the more its task, progress and surroundings are like yours, by
/// weights that can be [fitted to the file](crate::Database::tune).
/// Episodes that went worse, or are unfinished, cannot outvote a better one in a situation as like yours.
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Suggestions<'s> {
    voters: Continuations<'s>,
    situation: Situation<'s>,
    admissible: Option<Vec<&'s str>>,
    limit: usize,
    horizon: usize,
    min_confidence: Option<f32>,
    readings: &'s Readings,
    /// In place of the file's.
    model: Option<&'s Model>,
}

impl<'s> Suggestions<'s> {
    pub(crate) fn new(
        continuations: Continuations<'s>,
        situation: Situation<'s>,
        readings: &'s Readings,
    ) -> Self {
        // The facets' tuned weights serve the top hit of `next`. The features were fitted to the defaults' voters.
        let voters = continuations.limit(40).horizon(1).preceding(0).weights(Weights::new().or_defaults());
        Self {
            voters,
            situation,
            admissible: None,
            limit: 3,
            horizon: 5,
            min_confidence: None,
            readings,
            model: None,
        }
    }

    pub(crate) fn model(self, model: &'s Model) -> Self {
        Self { model: Some(model), ..self }
    }

    /// Leaves out the actions whose [confidence](Suggestion::confidence) is less than this, which is from 0 to 1. The
    /// query is refused unless the file is [tuned](crate::Database::tune).
    pub fn min_confidence(self, least: f32) -> Self {
        Self { min_confidence: Some(least), ..self }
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
        Self { voters: self.voters.weights(weights.or_defaults()), ..self }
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

    /// The poll, to fit a model to. `is_right` judges an action.
    pub(crate) fn example(&self, is_right: impl Fn(&str) -> bool) -> Result<Example> {
        let poll = self.poll(&self.source().embed(self.texts())?, &mut Plan::default())?.0;
        let is_right = poll.choices.iter().map(|votes| is_right(&poll.wordings[votes[0].wording])).collect();
        Ok(Example { poll, is_right })
    }

    fn poll(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<(Poll, Voters)> {
        let query = self.voters.clone();
        let query = if query.goal.is_some() { query.horizon(self.horizon) } else { query };
        let (voters, [task, observation]) =
            (Voters::find(&query, self.readings, embeddings, plan)?, self.task_and_observation());
        let mut present = Present::new(task, self.situation.past(), observation, self.admissible.as_deref());
        present.is_whole = self.situation.is_whole;
        let only_matches = query.goal.is_some() || !self.situation.facets.has_more_than_task();
        Ok((voters.poll((&query, embeddings), &present, only_matches, self.horizon)?, voters))
    }

    fn task_and_observation(&self) -> [&str; 2] {
        let facets = &self.situation.facets;
        [facets.task, facets.observation].map(|probe| probe.and_then(Probe::text).unwrap_or_default())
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
        if self.min_confidence.is_some_and(|least| !(0.0..=1.0).contains(&least)) {
            return Err(Error::invalid("the least confidence", "it must be from 0 to 1"));
        }
        self.voters.check_limits()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.voters.texts()
    }

    fn answer(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Vec<Suggestion>> {
        let own = || Model::read(self.source().catalog.tuned(), self.voters.hears_failed());
        let model = self.model.copied().unwrap_or_else(own);
        if self.min_confidence.is_some() && !model.is_calibrated() {
            return Err(Error::invalid(
                "the least confidence",
                "suggestions have none until the database is tuned, with `tune`",
            ));
        }
        let (poll, voters) = self.poll(embeddings, plan)?;
        let tallies = model.count(&poll, self.limit).into_iter().flat_map(|(tallies, _)| tallies);
        let sure = tallies.filter(|tally| tally.confidence >= self.min_confidence);
        #[cfg_attr(not(feature = "import"), expect(unused_mut, reason = "only arguments are added"))]
        let mut suggestions: Vec<_> = sure.map(|tally| voters.suggestion(tally)).collect();
        #[cfg(feature = "import")]
        {
            let [task, observation] = self.task_and_observation();
            voters.add_calls(&mut suggestions, task, self.situation.past().chain([[observation, ""]]));
        }
        Ok(suggestions)
    }
}
