//! Running requests.

use super::answer::Answer;
use super::fields::{Kind, Request, lacks};
use super::found::{Findings, Found};
use crate::catalog::{Contenders, Embeddings, Source};
use crate::error::{Error, Result};
use crate::query::{NearestTo, Runnable, answer_in_order};
use crate::{
    Advise, Continuations, Filter, Matches, Plan, Probe, Query, Recorder, Search, Similar, Situation,
    Snapshot, Suggestions, TextSearch,
};

impl Snapshot {
    /// Runs a request, and copies out all that its answer shows.
    pub fn answer(&self, kind: Kind, request: &Request) -> Result<Answer> {
        let filter = request.whole_filter();
        let query = AnyQuery::new(self, kind, request, request.situation(), filter.as_deref())?;
        Answer::new(self, kind, request, query.find()?, query.failed_left_out()?)
    }

    /// Like [`answer`](Self::answer) for each request, as a [batch](crate::run_batch). The results end with the
    /// first error.
    pub fn answer_all(&self, kind: Kind, requests: &[Request]) -> Vec<Result<Answer>> {
        self.run_all(kind, requests, |request, query, found| {
            Answer::new(self, kind, request, found, query.failed_left_out()?)
        })
    }

    /// Runs a request.
    pub fn find(&self, kind: Kind, request: &Request) -> Result<Findings> {
        AnyQuery::new(self, kind, request, request.situation(), request.whole_filter().as_deref())?.find()
    }

    /// Like [`find`](Self::find) for each request, as a [batch](crate::run_batch).
    pub fn find_all(&self, kind: Kind, requests: &[Request]) -> Result<Vec<Findings>> {
        self.run_all(kind, requests, |_, _, found| Ok(found)).into_iter().collect()
    }

    fn run_all<T>(
        &self,
        kind: Kind,
        requests: &[Request],
        finish: impl Fn(&Request, &AnyQuery, Findings) -> Result<T>,
    ) -> Vec<Result<T>> {
        let filters: Vec<_> = requests.iter().map(Request::whole_filter).collect();
        let mut queries = Vec::with_capacity(requests.len());
        let refusal = requests.iter().zip(&filters).try_for_each(|(request, filter)| {
            AnyQuery::new(self, kind, request, request.situation(), filter.as_deref())
                .map(|query| queries.push(query))
        });
        let mut results = Vec::with_capacity(requests.len());
        for ((request, query), found) in requests.iter().zip(&queries).zip(answer_in_order(&queries)) {
            results.push(found.and_then(|(found, plan)| finish(request, query, Findings { found, plan })));
            if results.last().is_some_and(Result::is_err) {
                return results;
            }
        }
        results.extend(refusal.err().map(Err));
        results
    }
}

impl Recorder {
    /// Runs a request for `next`, `advise` or `suggest` about the present [situation](Self::situation), in place of its own.
    pub fn find(&self, kind: Kind, request: &Request) -> Result<Findings> {
        AnyQuery::new(self.memory(), kind, request, self.situation(), request.whole_filter().as_deref())?
            .find()
    }
}

/// A query of any kind, and the least score of its results.
struct AnyQuery<'q> {
    query: Typed<'q>,
    min_score: Option<f32>,
}

enum Typed<'q> {
    Advise(Advise<'q>),
    Next(Continuations<'q>),
    Suggest(Suggestions<'q>),
    Similar(Similar<'q>),
    Search(Search<'q>),
    Text(TextSearch<'q>),
    Match(Matches<'q>),
}

/// Calls each of a builder's methods for which there is a value.
macro_rules! set {
    ($query:expr, { $($method:ident: $value:expr),* $(,)? }) => {{
        let query = $query;
        $(let query = if let Some(value) = $value { query.$method(value) } else { query };)*
        query
    }};
}

/// Evaluates `$body` for whichever kind of query it is.
macro_rules! with {
    ($any:expr, |$query:ident| $body:expr) => {
        match &$any.query {
            Typed::Advise($query) => $body,
            Typed::Next($query) => $body,
            Typed::Suggest($query) => $body,
            Typed::Similar($query) => $body,
            Typed::Search($query) => $body,
            Typed::Text($query) => $body,
            Typed::Match($query) => $body,
        }
    };
}

impl<'q> AnyQuery<'q> {
    fn new(
        snapshot: &'q Snapshot,
        kind: Kind,
        request: &'q Request,
        situation: Situation<'q>,
        filter: Option<&'q Filter>,
    ) -> Result<Self> {
        let &Request { k, horizon, preceding, pool, voters, include_failed, weights, rule, .. } = request;
        let recall = request.exact.and_then(|exact| exact.then_some(1.0)).or(request.recall);
        macro_rules! common {
            ($query:expr) => {
                set!($query, { limit: k, recall: recall, filter: filter })
            };
        }
        macro_rules! ranked {
            ($method:ident) => {
                set!(common!(snapshot.$method(&request.with_recency(situation)?)), {
                    horizon: horizon, include_failed: include_failed, weights: weights, rule: rule, toward: &request.goal,
                })
            };
        }
        if request.min_score.is_some_and(f32::is_nan) {
            return Err(Error::invalid("the least score", "it is not a number"));
        }
        let query = match kind {
            Kind::Advise => {
                Typed::Advise(set!(common!(snapshot.advise(&request.with_recency(situation)?)), {
                    budget: request.budget, min_score: request.min_score, placeholders: request.placeholders, weights: weights,
                }))
            }
            Kind::Next => Typed::Next(set!(ranked!(continuations), { preceding: preceding, pool: pool })),
            Kind::Suggest => Typed::Suggest(
                set!(ranked!(suggestions), { voters: voters, min_confidence: request.min_confidence, admissible: &request.admissible }),
            ),
            Kind::Similar => {
                let task = situation
                    .facets
                    .task
                    .or(request.observation().filter(|it| matches!(it, Probe::Vector(_))));
                Typed::Similar(common!(
                    snapshot.similar(task.ok_or_else(|| lacks("\"task\" or \"task_vector\""))?)
                ))
            }
            Kind::Search => match (&request.text, request.observation()) {
                (Some(text), None) => Typed::Text(set!(common!(snapshot.search_text(text)), {
                    words_only: request.words, fields: &request.fields,
                })),
                (None, Some(_)) if request.words == Some(true) || request.fields.is_some() => {
                    let problem = "\"words\" and \"fields\" go with a \"text\", and not with an observation";
                    return Err(Error::invalid("the query", problem));
                }
                (None, Some(observation)) => Typed::Search(common!(snapshot.search(observation))),
                (None, None) => return Err(lacks("\"text\", \"observation\" or \"vector\"")),
                (Some(_), Some(_)) => {
                    return Err(Error::invalid(
                        "the query",
                        "it has a text and an observation, and may have only one",
                    ));
                }
            },
            Kind::Match => Typed::Match(set!(common!(snapshot.matches(request.wanted()?)), { rule: rule })),
        };
        Ok(Self { query, min_score: request.min_score })
    }

    fn find(&self) -> Result<Findings> {
        self.run_planned().map(|(found, plan)| Findings { found, plan })
    }

    /// None for a query that does not leave failed episodes out.
    fn failed_left_out(&self) -> Result<Option<usize>> {
        match &self.query {
            Typed::Next(query) => query.failed_left_out().map(Some),
            Typed::Suggest(query) => query.failed_left_out().map(Some),
            _ => Ok(None),
        }
    }
}

impl Query for AnyQuery<'_> {
    type Hit = Found;
}

impl Runnable<Found> for AnyQuery<'_> {
    fn source(&self) -> Source<'_> {
        with!(self, |query| query.source())
    }

    fn check_limits(&self) -> Result<()> {
        with!(self, |query| query.check_limits())
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        with!(self, |query| Vec::from_iter(query.texts())).into_iter()
    }

    fn answer(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Vec<Found>> {
        self.answer_among(&[], embeddings, plan)
    }

    fn nearest_to(&self) -> Option<NearestTo<'_>> {
        with!(self, |query| query.nearest_to())
    }

    fn answer_among(
        &self,
        contenders: &[Option<Contenders>],
        embeddings: &Embeddings,
        plan: &mut Plan,
    ) -> Result<Vec<Found>> {
        fn all<Hit>(hits: Result<Vec<Hit>>, found: fn(Hit) -> Found) -> Result<Vec<Found>> {
            Ok(hits?.into_iter().map(found).collect())
        }
        let mut found = match &self.query {
            Typed::Advise(query) => all(query.answer(embeddings, plan), Found::Briefing),
            Typed::Next(query) => all(query.answer(embeddings, plan), Found::Continuation),
            Typed::Suggest(query) => all(query.answer(embeddings, plan), Found::Suggestion),
            Typed::Similar(query) => all(query.answer_among(contenders, embeddings, plan), Found::Episode),
            Typed::Search(query) => all(query.answer_among(contenders, embeddings, plan), Found::Step),
            Typed::Text(query) => all(query.answer(embeddings, plan), Found::Text),
            Typed::Match(query) => all(query.answer(embeddings, plan), Found::Match),
        }?;
        found.retain(|found| found.score().zip(self.min_score).is_none_or(|(score, least)| score >= least));
        Ok(found)
    }
}
