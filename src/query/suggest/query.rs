//! Choosing the voters, and running their poll.

use std::sync::Arc;

use super::fitting::Example;
use super::model::{Model, Tally};
use super::poll::Poll;
use super::relevance::relevance;
use super::suggestion::Suggestion;
use super::transcript::Present;
use super::voters::{Cosines, Reading, Readings};
use super::votes::{Vote, Voter};
use crate::catalog::{Embeddings, Source};
use crate::error::{Error, Result};
use crate::limits;
use crate::query::batch::{Query, sealed::Runnable};
use crate::query::{Continuation, Continuations, Filter, Plan, Probe, Situation, StepHit, StepView, Weights};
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
        let poll = self.poll(&self.source().embed(self.texts())?, &mut Plan::default())?.poll;
        let is_right = poll.choices.iter().map(|votes| is_right(&poll.wordings[votes[0].wording])).collect();
        Ok(Example { poll, is_right })
    }

    fn poll(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Polled> {
        let query = self.voters.clone();
        let query = if query.goal.is_some() { query.horizon(self.horizon) } else { query };
        let hits = query.answer(embeddings, plan)?;
        let readings = hits.iter().map(|hit| self.readings.of(hit)).collect::<Result<Vec<_>>>()?;
        let (vectors, shares, predicate) = (query.vectors(embeddings)?, query.shares()?, query.predicate()?);
        let (only_matches, usual) =
            (query.goal.is_some() || !self.situation.facets.has_more_than_task(), query.usual_cosine()?);
        let (mut voters, mut passes) = (Vec::with_capacity(hits.len()), Vec::with_capacity(hits.len()));
        let mut cosines = Cosines::new(&vectors, shares, usual);
        for (hit, reading) in hits.iter().zip(&readings) {
            let (transcript, facets, time) = (&reading.transcript, hit.facets(), hit.episode().start_time());
            let passing =
                reading.steps.iter().map(|step| predicate.passes_at(step.position(), step.time().or(time)));
            passes.push(Vec::from_iter(passing));
            let may_vote = |at: usize, step: &StepView| {
                let is_asked = !only_matches || step.position() == hit.step().position();
                is_asked && passes[voters.len()][at] && !transcript.turns[at].span.is_empty()
            };
            let steps = cosines.likeness(hit, reading)?.into_iter().zip(&reading.steps).enumerate();
            let likeness =
                steps.map(|(at, (likeness, step))| may_vote(at, step).then_some(likeness)).collect();
            let unfitted =
                shares.state * facets.state.unwrap_or(0.0) + shares.recency * facets.recency.unwrap_or(0.0);
            voters.push(Voter {
                transcript,
                start: reading.steps[0].position(),
                likeness,
                bonus: unfitted + hit.gain().map_or(0.0, |gain| gain.gain) - hit.penalty,
                outcome: hit.counted_outcome,
                relevance: relevance(hit, shares, usual),
            });
        }
        let [task, observation] = self.task_and_observation();
        let present = Present::new(task, self.situation.past(), observation, self.admissible.as_deref());
        Ok(Polled { poll: Poll::take(&present, &voters, self.horizon), hits, readings, passes })
    }

    fn task_and_observation(&self) -> [&str; 2] {
        let facets = &self.situation.facets;
        [facets.task, facets.observation].map(|probe| probe.and_then(Probe::text).unwrap_or_default())
    }

    /// Gives each suggestion of a tool its arguments.
    #[cfg(feature = "import")]
    fn add_calls(&self, suggestions: &mut [Suggestion], polled: &Polled) {
        use super::arguments::{Precedents, Values, bind};
        let ([task, observation], mut values) = (self.task_and_observation(), None);
        // A call that was listed whole has its arguments.
        for suggestion in suggestions.iter_mut().filter(|it| super::split_call(&it.action).is_none()) {
            let Some((tool, _)) = suggestion.evidence[0].step.action().and_then(super::split_call) else {
                continue;
            };
            let calls_it = |reading: &Reading| {
                reading.transcript.verbs.iter().any(|(verb, _)| *verb == super::terms::hash(tool))
            };
            let voters = polled
                .readings
                .iter()
                .zip(&polled.hits)
                .zip(&polled.passes)
                .filter(|((it, _), _)| calls_it(it));
            let voters = voters.map(|((reading, hit), passes)| {
                let read = || {
                    Precedents::of(
                        hit.episode().task().unwrap_or_default(),
                        super::voters::texts(&reading.steps),
                    )
                };
                (reading.calls.get_or_init(read), |step: usize| passes[step])
            });
            let values = values
                .get_or_insert_with(|| Values::of(task, self.situation.past().chain([[observation, ""]])));
            suggestion.call = bind(tool, values, voters);
        }
    }
}

/// A poll, and its voters.
struct Polled {
    poll: Poll,
    hits: Vec<Continuation>,
    readings: Vec<Arc<Reading>>,
    /// For each step of each, whether it passes the filter.
    #[cfg_attr(not(feature = "import"), expect(dead_code, reason = "only arguments need it"))]
    passes: Vec<Vec<bool>>,
}

impl Polled {
    fn suggestion(&self, Tally { action, score, confidence, votes, .. }: Tally) -> Suggestion {
        let evidence = |(vote, score): (&Vote, f32)| StepHit {
            met: None,
            episode: self.hits[vote.voter].episode().clone(),
            step: self.readings[vote.voter].steps[vote.step].clone(),
            score,
        };
        Suggestion {
            action: action.into(),
            score,
            confidence,
            #[cfg(feature = "import")]
            call: None,
            evidence: votes.into_iter().map(evidence).collect(),
        }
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
                "suggestions have none until the database is tuned",
            ));
        }
        let polled = self.poll(embeddings, plan)?;
        let tallies = model.count(&polled.poll, self.limit).into_iter().flat_map(|(tallies, _)| tallies);
        let sure = tallies.filter(|tally| tally.confidence >= self.min_confidence);
        #[cfg_attr(not(feature = "import"), expect(unused_mut))]
        let mut suggestions: Vec<_> = sure.map(|tally| polled.suggestion(tally)).collect();
        #[cfg(feature = "import")]
        self.add_calls(&mut suggestions, &polled);
        Ok(suggestions)
    }
}
