//! The steps with the nearest observations.

use super::batch::{Query, sealed::Runnable};
use super::filter::{Filter, Predicate};
use super::nearest::{Found, Mix, Nearest};
use super::plan::{Plan, Recall, recall_methods};
use super::probe::Probe;
use super::rank::selection::Selections;
use super::rank::top::{Rank, Ranked};
use super::view::{EpisodeView, StepView};
use crate::catalog::{Catalog, Embeddings, Record, Source};
use crate::error::Result;

/// A query for the steps with the nearest observations, from [`Snapshot::search`](crate::Snapshot::search).
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Search<'s, 'q> {
    source: Source<'s>,
    selections: &'s Selections,
    recall: Recall,
    observation: Probe<'q>,
    limit: usize,
    filter: Option<&'q Filter>,
}

impl<'s, 'q> Search<'s, 'q> {
    pub(crate) fn new(source: Source<'s>, selections: &'s Selections, observation: Probe<'q>) -> Self {
        Self { source, selections, recall: Recall::default(), observation, limit: 10, filter: None }
    }

    /// How many steps to return, at most. The default is 10.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    recall_methods!(StepHit, "0.95");

    /// Considers only the steps that pass `filter`, which takes the place of any earlier one.
    pub fn filter(self, filter: &'q Filter) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// The best steps first. Ties go to the lower episode id, then the earlier step.
    pub fn run(&self) -> Result<Vec<StepHit<'s>>> {
        self.run_alone()
    }
}

impl<'s> Query<'s> for Search<'s, '_> {
    type Hit = StepHit<'s>;
}

impl<'s> Runnable<'s, StepHit<'s>> for Search<'s, '_> {
    fn source(&self) -> Source<'s> {
        self.source
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.observation.text().into_iter()
    }

    fn answer(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Vec<StepHit<'s>>> {
        let catalog = self.source.catalog;
        let query = &self.source.resolve(self.observation, embeddings, "the query's observation")?;
        let (&Self { selections, recall, limit, .. }, predicate) =
            (self, &Predicate::new(self.filter, catalog)?);
        let nearest = Nearest {
            catalog,
            selections,
            query,
            predicate,
            mix: Mix::COSINE,
            recall,
            limit,
            preference: None,
        };
        let hit = |Ranked { rank, found }: Ranked<Found<'s>>| StepHit::new(catalog, found.row.head, rank);
        nearest.steps(plan)?.into_iter().map(hit).collect()
    }
}

/// A step that a [`Search`] or [`Matches`](crate::Matches) query found.
#[derive(Clone, Copy, Debug)]
pub struct StepHit<'s> {
    pub(super) episode: EpisodeView<'s>,
    pub(super) step: StepView<'s>,
    pub(super) score: f32,
}

impl<'s> StepHit<'s> {
    pub(super) fn new(catalog: &'s Catalog, head: Record<'s>, rank: Rank) -> Result<Self> {
        let episode = EpisodeView::new(catalog, head)?;
        let step = episode.found_steps(rank.position..rank.position + 1, rank.position)?[0];
        Ok(Self { episode, step, score: rank.score })
    }

    /// The episode that the step is in.
    pub fn episode(&self) -> &EpisodeView<'s> {
        &self.episode
    }

    /// The step.
    pub fn step(&self) -> &StepView<'s> {
        &self.step
    }

    /// The cosine between the two observations, the state's reward, or a vote's part of its suggestion's
    /// score.
    pub fn score(&self) -> f32 {
        self.score
    }
}
