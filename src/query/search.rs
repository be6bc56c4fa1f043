//! The steps with the nearest observations.

use std::sync::Arc;

use super::batch::{Query, sealed::Runnable};
use super::filter::{Filter, Predicate};
use super::nearest::{Found, Nearest};
use super::plan::{Plan, Recall, recall_methods};
use super::probe::Probe;
use super::rank::selection::Selections;
use super::rank::top::{Rank, Ranked};
use super::shared_scan::NearestTo;
use super::view::{EpisodeView, StepView};
use crate::catalog::{Catalog, Contenders, Embeddings, Record, Source};
use crate::error::Result;
use crate::format::segment::FacetKind;

/// A query for the steps with the nearest observations, from [`Snapshot::search`](crate::Snapshot::search).
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Search<'s> {
    source: Source<'s>,
    selections: &'s Selections,
    recall: Recall,
    observation: Probe<'s>,
    limit: usize,
    filter: Option<&'s Filter>,
}

impl<'s> Search<'s> {
    pub(crate) fn new(source: Source<'s>, selections: &'s Selections, observation: Probe<'s>) -> Self {
        Self { source, selections, recall: Recall::default(), observation, limit: 10, filter: None }
    }

    /// How many steps to return, at most. The default is 10.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    recall_methods!(StepHit, "0.95");

    /// Considers only the steps that pass `filter`, which takes the place of any earlier one.
    pub fn filter(self, filter: &'s Filter) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// The best steps first. Ties go to the lower episode id, then the earlier step.
    pub fn run(&self) -> Result<Vec<StepHit>> {
        self.run_alone()
    }
}

impl Query for Search<'_> {
    type Hit = StepHit;
}

impl<'s> Runnable<StepHit> for Search<'s> {
    fn source(&self) -> Source<'_> {
        self.source
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.observation.text().into_iter()
    }

    fn answer(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Vec<StepHit>> {
        self.answer_among(&[], embeddings, plan)
    }

    fn nearest_to(&self) -> Option<NearestTo<'_>> {
        let Self { observation: probe, limit, recall, filter, .. } = *self;
        Some(NearestTo { facet: FacetKind::Observations, probe, limit, recall, filter })
    }

    fn answer_among(
        &self,
        contenders: &[Option<Contenders>],
        embeddings: &Embeddings,
        plan: &mut Plan,
    ) -> Result<Vec<StepHit>> {
        let catalog = self.source.catalog;
        let query = &self.source.resolve(self.observation, embeddings, "the query's observation")?;
        let predicate = &Predicate::new(self.filter, catalog)?;
        let nearest = Nearest::by_cosine(catalog, self.selections, query, predicate, self.recall, self.limit);
        let nearest = Nearest { contenders, ..nearest };
        let hit = |Ranked { rank, found }: Ranked<Found<'s>>| StepHit::new(catalog, found.row.head, rank);
        nearest.steps(FacetKind::Observations, plan)?.into_iter().map(hit).collect()
    }
}

/// A step that a [`Search`] or [`Matches`](crate::Matches) query found.
#[derive(Clone, Debug)]
pub struct StepHit {
    pub(crate) episode: EpisodeView,
    pub(crate) step: StepView,
    pub(crate) score: f32,
    pub(crate) met: Option<bool>,
}

impl StepHit {
    pub(super) fn new(catalog: &Arc<Catalog>, head: Record, rank: Rank) -> Result<Self> {
        let episode = EpisodeView::new(catalog, head)?;
        let step = match head.positions().contains(&rank.position) {
            true => StepView::new(catalog, &head, rank.position)?,
            false => episode.found_steps(rank.position..rank.position + 1, rank.position)?.swap_remove(0),
        };
        Ok(Self { episode, step, score: rank.score, met: None })
    }

    /// The episode that the step is in.
    pub fn episode(&self) -> &EpisodeView {
        &self.episode
    }

    /// The step.
    pub fn step(&self) -> &StepView {
        &self.step
    }

    /// The cosine between the two observations, the state's reward, or a vote's part of its suggestion's
    /// score.
    pub fn score(&self) -> f32 {
        self.score
    }

    /// For a match, whether the step's state has all that was asked for, unless the rule is the
    /// [paper's](crate::Rule::paper).
    pub fn met(&self) -> Option<bool> {
        self.met
    }
}
