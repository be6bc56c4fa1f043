//! The episodes with the nearest tasks.

use super::batch::{Query, sealed::Runnable};
use super::filter::{Filter, Predicate};
use super::nearest::{Admitted, Found, Nearest};
use super::plan::{Plan, Recall, recall_methods};
use super::probe::Probe;
use super::rank::selection::Selections;
use super::rank::top::Ranked;
use super::shared_scan::NearestTo;
use super::view::EpisodeView;
use crate::catalog::{Contenders, Embeddings, Source};
use crate::error::Result;
use crate::format::segment::FacetKind;

/// A query for the episodes with the nearest tasks, from [`Snapshot::similar`](crate::Snapshot::similar).
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Similar<'s> {
    source: Source<'s>,
    selections: &'s Selections,
    recall: Recall,
    task: Probe<'s>,
    limit: usize,
    filter: Option<&'s Filter>,
}

impl<'s> Similar<'s> {
    pub(crate) fn new(source: Source<'s>, selections: &'s Selections, task: Probe<'s>) -> Self {
        Self { source, selections, recall: Recall::default(), task, limit: 5, filter: None }
    }

    /// How many episodes to return, at most. The default is 5.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    recall_methods!(EpisodeHit, "0.95");

    /// Considers only the episodes that pass `filter`, which takes the place of any earlier one.
    pub fn filter(self, filter: &'s Filter) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// The best episodes first. Ties go to the lower id.
    pub fn run(&self) -> Result<Vec<EpisodeHit>> {
        self.run_alone()
    }
}

impl Query for Similar<'_> {
    type Hit = EpisodeHit;
}

impl<'s> Runnable<EpisodeHit> for Similar<'s> {
    fn source(&self) -> Source<'_> {
        self.source
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.task.text().into_iter()
    }

    fn answer(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Vec<EpisodeHit>> {
        self.answer_among(&[], embeddings, plan)
    }

    fn nearest_to(&self) -> Option<NearestTo<'_>> {
        let Self { task: probe, limit, recall, filter, .. } = *self;
        Some(NearestTo { facet: FacetKind::Tasks, probe, limit, recall, filter })
    }

    fn answer_among(
        &self,
        contenders: &[Option<Contenders>],
        embeddings: &Embeddings,
        plan: &mut Plan,
    ) -> Result<Vec<EpisodeHit>> {
        let catalog = self.source.catalog;
        let query = &self.source.resolve(self.task, embeddings, "the query's task")?;
        let predicate = &Predicate::new(self.filter, catalog)?;
        let nearest = Nearest::by_cosine(catalog, self.selections, query, predicate, self.recall, self.limit);
        let nearest = Nearest { contenders, ..nearest };
        let admitted = |head| Admitted { head, position: 0, recency: 0.0 };
        let found = nearest
            .episodes(plan, |head| Ok(predicate.passes_some_step(catalog, head)?.then(|| admitted(head))))?;
        let hit = |Ranked { rank, found }: Ranked<Found<'s>>| {
            Ok(EpisodeHit { episode: EpisodeView::new(catalog, found.row.head)?, score: rank.score })
        };
        found.into_iter().map(hit).collect()
    }
}

/// An episode that a [`Similar`] query found.
#[derive(Clone, Debug)]
pub struct EpisodeHit {
    pub(crate) episode: EpisodeView,
    pub(crate) score: f32,
}

impl EpisodeHit {
    /// The episode, whose [`steps`](EpisodeView::steps) are its whole trajectory.
    pub fn episode(&self) -> &EpisodeView {
        &self.episode
    }

    /// The cosine between the two tasks.
    pub fn score(&self) -> f32 {
        self.score
    }
}
