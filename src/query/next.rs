//! The continuation query: what happened next when someone was in a situation like this one?

use std::borrow::Cow;

use super::batch::{Query, sealed::Runnable};
use super::continuation::{Continuation, FacetScores};
use super::filter::{Filter, Predicate};
use super::gain::gain;
use super::nearest::{Admitted, Found, Mix, Nearest};
use super::plan::{Plan, Recall, recall_methods};
use super::probe::Probe;
use super::rank::preference::Preference;
use super::rank::selection::Selections;
use super::rank::top::Ranked;
use super::situation::{Facets, Situation};
use super::statistics::Statistics;
use super::view::EpisodeView;
use super::weighted::StateComponent;
use super::weighted::StepRanking;
use super::weights::{Shares, Weights};
use crate::catalog::{Embeddings, Record, Source};
use crate::error::Result;
use crate::limits;
use crate::reward::{Rule, Scorer, Tracker};
use crate::types::State;

/// The unit vectors of a query's task, its observation and its recent actions, the latest first.
pub(super) type Vectors<'a> = [Option<Cow<'a, [f32]>>; 5];

/// The best step of an episode, with the episode's head and the scores of the facets.
type Match<'s> = Ranked<'s, (Record<'s>, FacetScores)>;

/// A query for what happened next in situations like a given one, from
/// [`Snapshot::continuations`](crate::Snapshot::continuations).
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Continuations<'s> {
    source: Source<'s>,
    selections: &'s Selections,
    statistics: &'s Statistics,
    recall: Recall,
    situation: Facets<'s>,
    weights: Weights,
    pub(super) limit: usize,
    horizon: usize,
    preceding: usize,
    include_failed: bool,
    filter: Option<&'s Filter>,
    pub(super) goal: Option<&'s State>,
    pool: usize,
    rule: Rule,
}

impl<'s> Continuations<'s> {
    pub(crate) fn new(
        source: Source<'s>,
        selections: &'s Selections,
        statistics: &'s Statistics,
        situation: &Situation<'s>,
    ) -> Self {
        let weights = Weights::new().or_tuned(source.catalog.tuned());
        Self {
            source,
            selections,
            statistics,
            recall: Recall::default(),
            situation: situation.facets,
            weights,
            limit: 3,
            horizon: 5,
            preceding: 1,
            include_failed: false,
            filter: None,
            goal: None,
            pool: 10,
            rule: Rule::default(),
        }
    }

    /// How many episodes to return a step from, at most. The default is 3.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// How many steps each continuation runs for, the matched one included. The default is 5.
    pub fn horizon(self, horizon: usize) -> Self {
        Self { horizon, ..self }
    }

    /// How many steps from before each match to return with it. The default is 1.
    pub fn preceding(self, preceding: usize) -> Self {
        Self { preceding, ..self }
    }

    /// How much each facet counts.
    pub fn weights(self, weights: Weights) -> Self {
        Self { weights: weights.or_tuned(self.source.catalog.tuned()), ..self }
    }

    /// Whether to consider failed episodes, and let outcomes only break ties. By default they are left
    /// out, unless the filter has a condition on the outcome, which then decides alone.
    pub fn include_failed(self, include_failed: bool) -> Self {
        Self { include_failed, ..self }
    }

    recall_methods!(Continuation, "0.95");

    /// Considers only the steps that pass `filter`, which takes the place of any earlier one.
    pub fn filter(self, filter: &'s Filter) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// Ranks the continuations from the [`pool`](Self::pool) of steps most like the situation by how much
    /// reward they [gain](Continuation::gain) toward `goal`, and equals by their likeness.
    ///
    /// What an episode set out to do no longer matters, so the task is ignored unless the situation has
    /// nothing else. A step counts only if it and the next have states.
    pub fn toward(self, goal: &'s State) -> Self {
        Self { goal: Some(goal), ..self }
    }

    /// How many episodes a query [`toward`](Self::toward) a goal chooses among, if that is more than its
    /// limit. The default is 10.
    pub fn pool(self, pool: usize) -> Self {
        Self { pool, ..self }
    }

    /// The rule for the situation's state and for the goal, in place of the default.
    pub fn rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    /// The best step of each of the best episodes, best first. Only steps with an action count.
    /// With a task alone, each continuation starts at its episode's first such step.
    ///
    /// Hits are ranked by their scores, less up to 0.1 for an outcome that falls short of the file's best, or
    /// 0.2 for an unfinished episode. A finished one with no outcome counts as the best.
    pub fn run(&self) -> Result<Vec<Continuation>> {
        self.run_alone()
    }

    /// How many episodes pass the filter, and are left out only because they failed.
    pub fn failed_left_out(&self) -> Result<usize> {
        if !self.drops_failed() {
            return Ok(0);
        }
        self.statistics.failed(self.source.catalog, self.filter.unwrap_or(&Filter::new()))
    }

    /// The cosine of unrelated texts in this file.
    pub(crate) fn usual_cosine(&self) -> Result<f32> {
        self.statistics.median_cosine(self.source.catalog)
    }

    /// Whether failed episodes are among its hits on equal terms.
    pub(super) fn hears_failed(&self) -> bool {
        self.include_failed
    }

    fn drops_failed(&self) -> bool {
        !self.include_failed && !self.filter.is_some_and(Filter::mentions_outcome)
    }

    fn preference(&self) -> Result<Preference> {
        let best = self.statistics.best_outcome(self.source.catalog)?;
        Ok(Preference { best, breaks_ties_only: self.include_failed })
    }

    /// How many episodes to look for, capped at the number available: a result that never fills prunes
    /// nothing, so every step would be read.
    fn sought(&self) -> Result<usize> {
        let wanted = if self.goal.is_some() { self.limit.max(self.pool) } else { self.limit };
        limits::check("the query", wanted, "hits", limits::HITS)?;
        let totals = &self.source.catalog.totals;
        let dropped = if self.drops_failed() { totals.failed_episodes } else { 0 };
        Ok(totals.episodes.saturating_sub(dropped).min(wanted as u64) as usize)
    }

    /// The situation without the facets that are ignored: those of weight 0, and the task if a goal replaces
    /// it.
    fn counted(&self) -> Facets<'s> {
        let situation = self.weights.prune(&self.situation);
        let ignores_task = self.goal.is_some() && situation.has_more_than_task();
        Facets { task: situation.task.filter(|_| !ignores_task), ..situation }
    }

    pub(super) fn shares(&self) -> Result<Shares> {
        self.weights.shares(&self.counted())
    }

    pub(super) fn vectors<'a>(&'a self, embeddings: &'a Embeddings) -> Result<Vectors<'a>> {
        let Facets { task, observation, actions, .. } = self.counted();
        let resolve = |probe: Option<_>, place| {
            probe.map(|probe| self.source.resolve(probe, embeddings, place)).transpose()
        };
        let (task, observation) =
            (resolve(task, "the query's task")?, resolve(observation, "the query's observation")?);
        let [last, second, third] = actions.map(|action| resolve(action, "the query's recent action"));
        Ok([task, observation, last?, second?, third?])
    }

    pub(super) fn predicate(&self) -> Result<Predicate<'_>> {
        let mut predicate = Predicate::new(self.filter, self.source.catalog)?;
        predicate.drops_failed = self.drops_failed();
        Ok(predicate)
    }

    fn rank_by_gain(
        &self,
        goal: &State,
        embeddings: &Embeddings,
        pool: &mut Vec<Continuation>,
    ) -> Result<()> {
        let mut tracker = Tracker::toward(self.source.catalog, self.rule, goal, embeddings)?;
        let own = |state| Scorer::new(self.source, goal.clone()).rule(self.rule).reward(state);
        let own = self.situation.state.filter(|_| !pool.is_empty()).map(own).transpose()?;
        for continuation in pool.iter_mut() {
            continuation.gain = Some(gain(&mut tracker, continuation, own)?);
        }
        let gained = |continuation: &Continuation| continuation.gain.map_or(0.0, |gain| gain.gain);
        pool.sort_by(|a, b| gained(b).total_cmp(&gained(a)));
        pool.truncate(self.limit);
        Ok(())
    }

    /// Ranks by the task alone or by the observation alone, with or without recency. `None` if a full scan
    /// would be quicker.
    fn rank_by_one(
        &self,
        situation: &Facets,
        query: &[f32],
        shares: Shares,
        predicate: &Predicate,
        plan: &mut Plan,
    ) -> Result<Option<Vec<Match<'s>>>> {
        let (&Self { selections, recall, .. }, catalog) = (self, self.source.catalog);
        let (limit, preference) = (self.sought()?, Some(self.preference()?));
        let mix = Mix { cosine: shares.task + shares.observation, recency: shares.recency };
        let nearest = Nearest {
            catalog,
            selections,
            query,
            predicate,
            mix,
            recall,
            limit,
            preference,
            contenders: &[],
        };
        let recency = |record: &Record, row| {
            situation.recency.map_or(Ok(0.0), |recency| record.time_at(row).map(|time| recency.score(time)))
        };
        let found = if situation.task.is_some() {
            Some(nearest.episodes(plan, |head| {
                let can_start =
                    |record: &_, row| Ok(predicate.passes_step(record, row)? && record.has_action_at(row)?);
                let Some((record, row)) = catalog.first_step_where(head, can_start)? else { return Ok(None) };
                Ok(Some(Admitted {
                    head,
                    position: record.position_of(row),
                    recency: recency(&record, row)?,
                }))
            })?)
        } else {
            nearest.best_steps(plan, |record, row| {
                record.has_action_at(row)?.then(|| recency(record, row)).transpose()
            })?
        };
        let best_step = |Ranked { rank, found: Found { row, cosine } }: Ranked<'s, Found<'s>>| {
            let facets = FacetScores {
                task: situation.task.map(|_| cosine),
                observation: situation.observation.map(|_| cosine),
                recency: situation.recency.map(|_| row.recency),
                ..Default::default()
            };
            Ranked { rank, found: (row.head, facets) }
        };
        Ok(found.map(|found| found.into_iter().map(best_step).collect()))
    }

    fn continuation(&self, Ranked { rank, found: (head, facets) }: Match<'s>) -> Result<Continuation> {
        let episode = EpisodeView::new(self.source.catalog, head)?;
        let matched = self.preceding.min(rank.position);
        let length = self.horizon.max(1).saturating_add(self.goal.is_some().into());
        let range = rank.position - matched..rank.position.saturating_add(length);
        let window = episode.found_steps(range, rank.position)?;
        Ok(Continuation {
            episode,
            score: rank.score,
            penalty: rank.penalty,
            counted_outcome: rank.outcome,
            full_outcome: self.statistics.full_outcome(self.source.catalog)?,
            facets,
            gain: None,
            window,
            matched,
            horizon: self.horizon,
        })
    }
}

impl Query for Continuations<'_> {
    type Hit = Continuation;
}

impl<'s> Runnable<Continuation> for Continuations<'s> {
    fn source(&self) -> Source<'_> {
        self.source
    }

    fn check_limits(&self) -> Result<()> {
        self.situation.state.iter().try_for_each(|state| state.check_limits("the query's state"))?;
        self.goal.iter().try_for_each(|goal| self.rule.check_goal(goal))
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let Facets { task, observation, actions, state, .. } = self.counted();
        let phrases = state.into_iter().chain(self.goal).flat_map(|state| self.rule.phrases(state));
        [task, observation].into_iter().chain(actions).flatten().filter_map(Probe::text).chain(phrases)
    }

    fn answer(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Vec<Continuation>> {
        let (catalog, situation) = (self.source.catalog, self.counted());
        let (shares, vectors, predicate) = (self.shares()?, self.vectors(embeddings)?, self.predicate()?);
        let queries = vectors.each_ref().map(Option::as_deref);
        let rank_by_all = |recall, plan: &mut Plan| {
            let component =
                |state| StateComponent::new(catalog, Tracker::toward(catalog, self.rule, state, embeddings)?);
            let (state, needs_states) = (situation.state.map(component).transpose()?, self.goal.is_some());
            let (limit, preference, recency, predicate) =
                (self.sought()?, self.preference()?, situation.recency, &predicate);
            let mut ranking = StepRanking {
                catalog,
                queries,
                state,
                recency,
                needs_states,
                shares,
                predicate,
                recall,
                preference,
            };
            self.selections
                .run(catalog, predicate, limit, plan, |prefilter, plan| ranking.run(limit, prefilter, plan))
        };
        let ranked = match queries {
            [Some(query), None, None, None, None] | [None, Some(query), None, None, None]
                if situation.state.is_none() && self.goal.is_none() =>
            {
                match self.rank_by_one(&situation, query, shares, &predicate, plan)? {
                    Some(ranked) => ranked,
                    None => {
                        plan.used_index = false;
                        rank_by_all(Recall::EXACT, plan)?
                    }
                }
            }
            _ => rank_by_all(self.recall, plan)?,
        };
        let mut found = ranked.into_iter().map(|best| self.continuation(best)).collect::<Result<_>>()?;
        self.goal.map_or(Ok(()), |goal| self.rank_by_gain(goal, embeddings, &mut found))?;
        Ok(found)
    }
}
