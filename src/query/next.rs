//! The continuation query: what happened next when someone was in a situation like this one?

use super::batch::{Query, sealed::Runnable};
use super::continuation::{Continuation, FacetScores};
use super::filter::{Filter, Sieve};
use super::nearest::{Admitted, Found, Mix, Nearest};
use super::probe::{Embeddings, Probe, Source};
use super::situation::{Recency, Shares, Situation, Weights};
use super::step_ranking::{BestStep, StepRanking};
use super::top::Ranked;
use super::view::EpisodeView;
use crate::error::Result;

/// A query for what happened next in situations like a given one, from
/// [`Snapshot::continuations`](crate::Snapshot::continuations).
#[derive(Clone, Copy, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Continuations<'s, 'q> {
    source: Source<'s>,
    situation: Situation<'q>,
    weights: Weights,
    limit: usize,
    horizon: usize,
    preceding: usize,
    include_failed: bool,
    filter: Option<&'q Filter>,
}

impl<'s, 'q> Continuations<'s, 'q> {
    pub(crate) fn new(source: Source<'s>, situation: Situation<'q>) -> Self {
        let weights = Weights::default();
        Self {
            source,
            situation,
            weights,
            limit: 3,
            horizon: 5,
            preceding: 1,
            include_failed: false,
            filter: None,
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
        Self { weights, ..self }
    }

    /// Whether to consider failed episodes. By default they are left out, unless the filter has a
    /// condition on the outcome, which then decides alone.
    pub fn include_failed(self, include_failed: bool) -> Self {
        Self { include_failed, ..self }
    }

    /// Considers only the steps that pass `filter`, which takes the place of any earlier one.
    pub fn filter(self, filter: &'q Filter) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// The best step of each of the best episodes, best first. Only steps with an action count.
    /// With a task alone, each continuation starts at its episode's first such step.
    pub fn run(&self) -> Result<Vec<Continuation<'s>>> {
        self.run_alone()
    }

    fn rank_by_task(
        &self,
        query: &[f32],
        recency: Option<Recency>,
        shares: Shares,
        sieve: &Sieve,
    ) -> Result<Vec<Ranked<'s, BestStep<'s>>>> {
        let (catalog, mix) = (self.source.catalog, Mix { cosine: shares.task, recency: shares.recency });
        let found = Nearest { catalog, query, mix, limit: self.limit }.episodes(sieve, |head| {
            let can_start =
                |record: &_, row| Ok(sieve.passes_step(record, row)? && record.has_action_at(row)?);
            let Some((record, row)) = catalog.first_step_where(head, can_start)? else { return Ok(None) };
            let time = record.time_at(row)?;
            let recency = recency.map_or(0.0, |recency| recency.score(time));
            Ok(Some(Admitted { head, position: record.position_of(row), recency }))
        })?;
        let best_step = |Ranked { rank, found: Found { row, cosine } }: Ranked<'s, Found<'s>>| {
            let facets = FacetScores {
                task: Some(cosine),
                recency: recency.map(|_| row.recency),
                ..Default::default()
            };
            Ranked { rank, found: BestStep { head: row.head, facets } }
        };
        Ok(found.into_iter().map(best_step).collect())
    }

    fn continuation(&self, Ranked { rank, found }: Ranked<BestStep<'s>>) -> Result<Continuation<'s>> {
        let episode = EpisodeView::new(self.source.catalog, found.head)?;
        let matched = self.preceding.min(rank.position);
        let range = rank.position - matched..rank.position.saturating_add(self.horizon.max(1));
        let window = episode.found_steps(range, rank.position)?;
        Ok(Continuation {
            episode,
            score: rank.score,
            facets: found.facets,
            window,
            matched,
            horizon: self.horizon,
        })
    }
}

impl<'s> Query<'s> for Continuations<'s, '_> {
    type Hit = Continuation<'s>;
}

impl<'s> Runnable<'s, Continuation<'s>> for Continuations<'s, '_> {
    fn source(&self) -> Source<'s> {
        self.source
    }

    fn probes(&self) -> impl Iterator<Item = Probe<'_>> {
        let Situation { task, observation, actions, .. } = self.weights.prune(&self.situation);
        [task, observation].into_iter().chain(actions).flatten()
    }

    fn run_with(&self, embeddings: &Embeddings) -> Result<Vec<Continuation<'s>>> {
        let (catalog, situation) = (self.source.catalog, self.weights.prune(&self.situation));
        let shares = self.weights.shares(&situation)?;
        let resolve = |probe: Option<_>, place| {
            probe.map(|probe| self.source.resolve(probe, embeddings, place)).transpose()
        };
        let task = resolve(situation.task, "the query's task")?;
        let observation = resolve(situation.observation, "the query's observation")?;
        let [last, second, third] =
            situation.actions.map(|action| resolve(action, "the query's recent action"));
        let vectors = [task, observation, last?, second?, third?];

        let mut sieve = Sieve::new(self.filter, catalog)?;
        sieve.drops_failed = !self.include_failed && !self.filter.is_some_and(Filter::mentions_outcome);
        let ranked = match vectors.each_ref().map(Option::as_deref) {
            [Some(task), None, None, None, None] => {
                self.rank_by_task(task, situation.recency, shares, &sieve)?
            }
            queries => {
                StepRanking { catalog, queries, recency: situation.recency, shares, sieve }.run(self.limit)?
            }
        };
        ranked.into_iter().map(|best| self.continuation(best)).collect()
    }
}
