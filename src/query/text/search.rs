//! The query.

use std::sync::Arc;

use super::bm25::Bm25;
use super::hit::TextHit;
use super::parse::Parsed;
use super::ranking::{Ranking, Vectors};
use super::steps::BestSteps;
use crate::catalog::{Embeddings, Source};
use crate::error::Result;
use crate::format::lists::TextField;
use crate::limits;
use crate::query::batch::{Query, sealed::Runnable};
use crate::query::filter::{Filter, Predicate};
use crate::query::nearest::Nearest;
use crate::query::plan::{Plan, Recall, recall_methods};
use crate::query::rank::selection::Selections;
use crate::query::view::EpisodeView;

/// A search of tasks, observations, actions and thoughts, from
/// [`Snapshot::search_text`](crate::Snapshot::search_text).
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct TextSearch<'s> {
    source: Source<'s>,
    selections: &'s Selections,
    recall: Recall,
    text: &'s str,
    words_only: bool,
    fields: &'s [TextField],
    limit: usize,
    filter: Option<&'s Filter>,
}

impl<'s> TextSearch<'s> {
    pub(crate) fn new(source: Source<'s>, selections: &'s Selections, text: &'s str) -> Self {
        let (recall, fields) = (Recall::default(), TextField::ALL);
        Self { source, selections, recall, text, words_only: false, fields, limit: 10, filter: None }
    }

    /// How many steps to return, at most. The default is 10.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Ranks by words alone, which needs no model, and finds only texts that have one of them. A file without a model
    /// is always searched so.
    pub fn words_only(self, words_only: bool) -> Self {
        Self { words_only, ..self }
    }

    /// Looks only in these fields.
    pub fn fields(self, fields: &'s [TextField]) -> Self {
        Self { fields, ..self }
    }

    recall_methods!(TextHit, "0.95");

    /// Considers only the steps that pass `filter`, which takes the place of any earlier one.
    pub fn filter(self, filter: &'s Filter) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// The best steps first, each once. Ties go to the lower episode id, then the earlier step.
    pub fn run(&self) -> Result<Vec<TextHit>> {
        self.run_alone()
    }

    fn uses_vectors(&self) -> bool {
        !self.words_only && self.source.catalog.embedder.is_some()
    }
}

impl Query for TextSearch<'_> {
    type Hit = TextHit;
}

impl Runnable<TextHit> for TextSearch<'_> {
    fn source(&self) -> Source<'_> {
        self.source
    }

    fn check_limits(&self) -> Result<()> {
        limits::check("the query", self.text.len(), "bytes", limits::TEXT_BYTES)?;
        limits::check("the query", self.limit, "hits", limits::HITS)
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.uses_vectors().then_some(self.text).into_iter()
    }

    fn answer(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Vec<TextHit>> {
        let &Self { source: Source { catalog, .. }, selections, recall, limit, .. } = self;
        let (query, predicate) = (&Parsed::new(self.text), &Predicate::new(self.filter, catalog)?);
        let is_exact = recall.is_exact()?;
        if self.text.trim().is_empty() || limit == 0 {
            return Ok(Vec::new());
        }
        let fields =
            &Vec::from_iter(TextField::ALL.iter().copied().filter(|field| self.fields.contains(field)));
        let resolve = || self.source.resolve(self.text.into(), embeddings, "the query");
        let vector = self.uses_vectors().then(resolve).transpose()?;
        let vectors = match &vector {
            Some(vector) if query.phrases.is_empty() => {
                let nearest = Nearest::by_cosine(catalog, selections, vector, predicate, recall, limit);
                Some(Vectors::search(&nearest, fields, plan)?)
            }
            vector => vector.as_deref().map(Vectors::reordering),
        };
        let (bm25, used_index) = (&Bm25::new(catalog, query)?, plan.used_index);
        let best = selections.run(catalog, predicate, limit, plan, |prefilter, plan| {
            let (vectors, best) = (vectors.as_ref(), BestSteps::new(limit));
            Ranking { catalog, query, bm25, vectors, fields, predicate, prefilter, is_exact, best }
                .run(limit, plan)
        })?;
        plan.used_index |= used_index;
        let asked = Arc::new((self.text.to_owned(), bm25.weights.clone()));
        let hits = best.into_sorted().map(|(rank, head, field)| {
            TextHit::new(EpisodeView::new(catalog, head)?, rank.position, rank.score, field, asked.clone())
        });
        hits.collect()
    }
}
