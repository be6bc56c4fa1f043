//! The query: finding the episodes that a briefing draws on.

use super::briefing::{BUDGET, Briefing};
use super::chains::chains;
use super::divergence::divergence;
use super::entry::Writer;
use super::lesson::Lesson;
use super::likely;
use super::present::{Present, after_greetings};
use super::rejections::{culprit, rejections, same_line};
use super::relevance::{FLOOR, Scale};
use super::run::Run;
use crate::catalog::{Embeddings, Source};
use crate::conversation::vocabulary::is_function_word;
use crate::error::{Error, Result};
use crate::query::{Model, Runnable, familiarity};
use crate::{
    Continuation, Continuations, Filter, Plan, Query, Recorder, Situation, Snapshot, StepView, Suggestions,
    TextField, TextHit, TextSearch, Weights,
};

/// How many episodes that did not fail are drawn on, and how many that did.
const EPISODES: usize = 6;
/// Beside a much better precedent, one that is barely relevant only distracts.
const SHARE_OF_BEST: f32 = 0.4;
/// How many steps of each are read, and how many of one that met the present error.
const HORIZON: usize = 12;
const MENDING_STEPS: usize = 32;
/// How many steps are looked at for the present error.
const ERROR_HITS: usize = 8;

/// A query for a [`Briefing`], from [`Snapshot::advise`].
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Advise<'s> {
    snapshot: &'s Snapshot,
    situation: Situation<'s>,
    matches: Continuations<'s>,
    filter: Option<&'s Filter>,
    weights: Weights,
    budget: usize,
    limit: usize,
    min_score: f32,
    placeholders: bool,
}

impl Snapshot {
    /// Briefs a language model on `situation`: what worked in ones like it, and what to avoid. A
    /// [tuned](crate::Database::tune) file adds the likely next call, when it is confident. It needs the feature
    /// `import`. See [`Conversation`](crate::Conversation) for an example.
    pub fn advise<'q>(&'q self, situation: &Situation<'q>) -> Advise<'q> {
        let situation = after_greetings(situation);
        Advise {
            snapshot: self,
            matches: self.continuations(&situation).limit(EPISODES).horizon(HORIZON),
            situation,
            filter: None,
            weights: Weights::new(),
            budget: BUDGET,
            limit: 5,
            min_score: FLOOR,
            placeholders: true,
        }
    }
}

impl Recorder {
    /// [Briefs](Snapshot::advise) a language model on the present situation.
    pub fn advise(&self) -> Advise<'_> {
        self.memory().advise(&self.situation())
    }
}

impl<'s> Advise<'s> {
    /// The most bytes that the prompt may have. The default is 1,400, which is about 400 tokens.
    pub fn budget(self, budget: usize) -> Self {
        Self { budget, ..self }
    }

    /// The most precedents to show. The default is 5.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// The least [score](super::Precedent::score) of a precedent, in place of the default.
    pub fn min_score(self, min_score: f32) -> Self {
        Self { min_score, ..self }
    }

    /// Whether other conversations' ids, names and addresses become placeholders, as they do by default. A value
    /// that the situation has too is always shown.
    pub fn placeholders(self, placeholders: bool) -> Self {
        Self { placeholders, ..self }
    }

    /// Draws only on the steps that pass `filter`, which takes the place of any earlier one.
    pub fn filter(self, filter: &'s Filter) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// How much each facet counts.
    pub fn weights(self, weights: Weights) -> Self {
        Self { matches: self.matches.weights(weights), weights, ..self }
    }

    /// The share of the best episodes to find, as for [`Continuations::recall`].
    pub fn recall(self, recall: f32) -> Self {
        Self { matches: self.matches.recall(recall), ..self }
    }

    /// The briefing, which is empty if nothing is relevant.
    pub fn run(&self) -> Result<Briefing> {
        Ok(self.run_alone()?.pop().unwrap_or_default())
    }

    /// The best step of each of the best episodes, and how relevant it is.
    fn find_matches(
        &self,
        present: &Present,
        embeddings: &Embeddings,
        plan: &mut Plan,
    ) -> Result<(Vec<Continuation>, Scale)> {
        let (info, mut hits) = (self.snapshot.info(), Vec::new());
        // Where most episodes fail, one search would find few that did not.
        for (failed, count) in
            [(false, info.episodes.saturating_sub(info.failed_episodes)), (true, info.failed_episodes)]
        {
            if count > 0 {
                let filter = self.filter.cloned().unwrap_or_default().failed(failed);
                hits.extend(self.matches.clone().filter(&filter).answer(embeddings, plan)?);
            }
        }
        let subject = present.task.or(present.seen).unwrap_or_default();
        let familiarity = familiarity(self.snapshot.catalog(), subject, |word| !is_function_word(word))?;
        let scale = Scale::new(self.matches.usual_cosine()?, familiarity, info.texts);
        hits.retain(|hit| scale.relevance(hit) >= self.min_score && !present.is(hit.episode()));
        let best = hits
            .iter()
            .filter(|hit| !hit.episode().failed())
            .map(|hit| scale.relevance(hit))
            .fold(0.0, f32::max);
        hits.retain(|hit| scale.relevance(hit) >= best * SHARE_OF_BEST);
        Ok((hits, scale))
    }

    /// The line for the next call, if the file is tuned and sure of it.
    fn likely_call(&self, embeddings: &Embeddings) -> Result<Option<String>> {
        if !Model::read(self.snapshot.catalog().tuned(), false).is_calibrated() {
            return Ok(None);
        }
        let query = self.snapshot.suggestions(&self.situation).weights(self.weights).limit(1);
        let query =
            self.filter.into_iter().fold(query, Suggestions::filter).min_confidence(likely::LEAST_CONFIDENCE);
        Ok(query.answer(embeddings, &mut Plan::default())?.first().and_then(likely::line))
    }

    /// The steps that saw the present error, each with those around it. A vector cannot find a line in a long log.
    fn find_error(&self, present: &Present) -> Result<Vec<(TextHit, Vec<StepView>)>> {
        let Some(error) = present.error else { return Ok(Vec::new()) };
        // Quotes would make a phrase of what may be another's value.
        let words = error.replace('"', " ");
        let search = self.snapshot.search_text(&words).words_only(true).fields(&[TextField::Observation]);
        let hits = self.filter.into_iter().fold(search, TextSearch::filter).limit(ERROR_HITS).run()?;
        let with_steps = |hit: TextHit| {
            let position = hit.step().map_or(0, StepView::position);
            let steps = hit.episode().steps_in(position.saturating_sub(1)..position + MENDING_STEPS)?;
            Ok((hit, steps))
        };
        hits.into_iter().filter(|hit| !present.is(hit.episode())).map(with_steps).collect()
    }
}

impl Query for Advise<'_> {
    type Hit = Briefing;
}

impl Runnable<Briefing> for Advise<'_> {
    fn source(&self) -> Source<'_> {
        self.matches.source()
    }

    fn check_limits(&self) -> Result<()> {
        if self.min_score.is_nan() {
            return Err(Error::invalid("the least score", "it is not a number"));
        }
        self.matches.check_limits()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.matches.texts()
    }

    fn answer(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Vec<Briefing>> {
        // A conversation may have only its system prompt or a greeting so far.
        let (facets, present) = (self.situation.facets, &Present::of(&self.situation));
        let is_blank =
            self.situation.episode.is_some() && facets.task.is_none() && !facets.has_more_than_task();
        if self.snapshot.catalog().totals.episodes == 0 || is_blank {
            return Ok(vec![Briefing::default()]);
        }
        let ((hits, scale), errors) =
            (self.find_matches(present, embeddings, plan)?, self.find_error(present)?);
        let run = |hit| {
            let (score, task) = (scale.relevance(hit), scale.task(hit));
            Run { task, ..Run::new(Continuation::episode(hit), &hit.window, hit.step().position(), score) }
        };
        let (mut runs, mut met) = (Vec::from_iter(hits.iter().map(run)), Vec::new());
        for ((hit, steps), error) in errors.iter().zip(present.error.into_iter().cycle()) {
            let same = same_line(hit.text(), error).filter(|&(_, score)| score >= self.min_score);
            let Some((line, score)) = same else { continue };
            let run = Run::new(hit.episode(), steps, hit.step().map_or(0, StepView::position), score);
            if culprit(&run, error).is_some() {
                met.push(run);
            } else {
                // No call is to blame, so the lesson is what was done next.
                runs.retain(|other| other.episode.id() != hit.episode().id());
                runs.push(Run { seen: Some(line), ..run });
            }
        }
        runs.sort_by_key(|run| (!run.went_well(), run.task.is_some()));

        let (worked, rejected) =
            (chains(&runs, present.rejected_tool), rejections(present.error, &met, &runs));
        let mut lessons = in_order(worked, rejected, divergence(&runs), !met.is_empty());
        lessons.truncate(self.limit);
        if lessons.is_empty() {
            return Ok(vec![Briefing::default()]);
        }
        let writer = Writer {
            present,
            has_placeholders: self.placeholders,
            full_outcome: self.snapshot.full_outcome()?,
        };
        let likely =
            self.likely_call(embeddings)?.filter(|line| line.len() <= self.budget / 3).unwrap_or_default();
        let mut briefing = Briefing::of(&lessons, &writer, self.budget - likely.len())?;
        if !briefing.prompt.is_empty() {
            briefing.prompt.push_str(&likely);
        }
        Ok(vec![briefing])
    }
}

/// What worked and what to avoid take turns, so that a small budget has some of each. The present error comes first.
fn in_order<'r, 'a>(
    chains: Vec<Lesson<'r, 'a>>,
    rejections: Vec<Lesson<'r, 'a>>,
    divergence: Option<Lesson<'r, 'a>>,
    has_met_error: bool,
) -> Vec<Lesson<'r, 'a>> {
    let mut rejections = rejections.into_iter();
    let first = has_met_error.then(|| rejections.next()).flatten();
    let told = first.as_ref().map(|first| first.run.episode.id());
    let mut chains = chains.into_iter().filter(|chain| Some(chain.run.episode.id()) != told);
    let mut lessons = Vec::from_iter(first.into_iter().chain(chains.next()));
    let mut warnings = rejections.next().into_iter().chain(divergence).chain(rejections);
    loop {
        let before = lessons.len();
        lessons.extend(warnings.next().into_iter().chain(chains.next()));
        if lessons.len() == before {
            return lessons;
        }
    }
}
