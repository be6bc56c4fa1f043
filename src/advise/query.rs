//! The query: finding the episodes that a briefing draws on.

use super::briefing::{BUDGET, Briefing, Writer};
use super::chains::chains;
use super::divergence::divergence;
use super::lesson::Lesson;
use super::placeholders::Present;
use super::rejections::{culprit, rejections, same_line};
use super::relevance::{FLOOR, Scale};
use super::run::Run;
use crate::catalog::{Embeddings, Source};
use crate::conversation::exchange::Exchange;
use crate::conversation::rejection::error_line;
use crate::error::{Error, Result};
use crate::query::{Runnable, familiarity};
use crate::{
    Continuation, Continuations, EpisodeView, Filter, Plan, Probe, Query, Recorder, Situation, Snapshot,
    TextField, TextHit, Value, Weights,
};

/// How many episodes that did not fail are drawn on, and how many that did.
const EPISODES: usize = 6;
/// How many steps of each are read, and how many of one that met the present error.
const HORIZON: usize = 12;
const MENDING_STEPS: usize = 32;
/// How many steps are looked at for the present error.
const ERROR_HITS: usize = 8;
/// An observation that is given alone is searched for by its words, if it is no longer than this.
const MESSAGE_BYTES: usize = 400;

/// A query for a [`Briefing`], from [`Snapshot::advise`].
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Advise<'s> {
    snapshot: &'s Snapshot,
    situation: Situation<'s>,
    matches: Continuations<'s>,
    filter: Option<&'s Filter>,
    budget: usize,
    limit: usize,
    min_score: f32,
    placeholders: bool,
}

impl Snapshot {
    /// Briefs a language model on `situation`: what worked in ones like it, and what to avoid. It needs the feature
    /// `import`. See [`Conversation`](crate::Conversation) for an example.
    pub fn advise<'q>(&'q self, situation: &Situation<'q>) -> Advise<'q> {
        Advise {
            snapshot: self,
            situation: situation.clone(),
            matches: self.continuations(situation).limit(EPISODES).horizon(HORIZON),
            filter: None,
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
        Self { matches: self.matches.weights(weights), ..self }
    }

    /// The share of the best episodes to find, as for [`Continuations::recall`].
    pub fn recall(self, recall: f32) -> Self {
        Self { matches: self.matches.recall(recall), ..self }
    }

    /// The briefing, which is empty if nothing is relevant.
    pub fn run(&self) -> Result<Briefing> {
        Ok(self.run_alone()?.pop().unwrap_or_default())
    }

    /// The line that says what has just gone wrong, if something has.
    fn error(&self) -> Option<&'s str> {
        let seen = self.situation.facets.observation?.text()?;
        let is_given_alone =
            self.situation.episode.is_none() && self.situation.history().flatten().next().is_none();
        error_line(seen).or(Some(seen.trim()).filter(|seen| is_given_alone && seen.len() <= MESSAGE_BYTES))
    }

    fn rejected_tool(&self) -> Option<&'s str> {
        let (action, seen) =
            (self.situation.history().last()??.text()?, self.situation.facets.observation?.text()?);
        Exchange::of(action, Some(seen))
            .into_iter()
            .find(|call| call.is_rejected() == Some(true))
            .map(|call| call.tool)
    }

    /// The steps that saw the same error. A vector cannot find a line in a long log.
    fn find_error(&self, error: &str, filter: &Filter) -> Result<Vec<(TextHit, f32)>> {
        // Quotes would make a phrase of what may be another's value.
        let words = error.replace('"', " ");
        let search = self.snapshot.search_text(&words).words_only(true).fields(&[TextField::Observation]);
        let hits = search.filter(filter).limit(ERROR_HITS).run()?.into_iter();
        let scored = hits.filter_map(|hit| Some(same_line(hit.text(), error)?.1).map(|score| (hit, score)));
        Ok(scored.filter(|(hit, score)| *score >= self.min_score && !self.is_own(hit.episode())).collect())
    }

    /// Whether an episode is the present conversation, which is being stored as it grows.
    fn is_own(&self, stored: &EpisodeView) -> bool {
        let Some(own) = self.situation.episode.filter(|_| !stored.is_finished()) else { return false };
        let is_ours = |step: &crate::StepView| {
            let ours = own.steps.get(step.position());
            ours.is_some_and(|ours| step.action().is_none_or(|action| action == ours.action.as_text()))
        };
        stored.task() == own.task.text.as_deref()
            && stored.steps().is_ok_and(|steps| steps.iter().all(is_ours))
    }

    fn scale(&self) -> Result<Scale> {
        let (task, seen) = (self.situation.facets.task, self.situation.facets.observation);
        let subject = task.or(seen).and_then(Probe::text);
        let familiarity = subject.map_or(Ok(1.0), |text| familiarity(self.snapshot.catalog(), text))?;
        Ok(Scale::new(self.matches.usual_cosine()?, familiarity, self.snapshot.info().texts))
    }

    /// The texts of the situation, and what its metadata holds, such as the system prompt.
    fn present(&self) -> Present<'s> {
        let facets = self.situation.facets;
        let given = [facets.task, facets.observation].into_iter().flatten().filter_map(Probe::text);
        let Some(episode) = self.situation.episode else {
            return Present(
                given.chain(self.situation.history().flatten().filter_map(Probe::text)).collect(),
            );
        };
        let text = |value: &'s Value| if let Value::Text(text) = value { Some(&**text) } else { None };
        let said = episode.inputs().map(|input| input.as_text());
        Present(given.chain(said).chain(episode.metadata.values().filter_map(text)).collect())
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
        let info = self.snapshot.info();
        // A conversation may have only its system prompt so far.
        let is_blank = self
            .situation
            .episode
            .is_some_and(|episode| episode.steps.is_empty() && episode.task.text.is_none());
        if info.episodes == 0 || is_blank {
            return Ok(vec![Briefing::default()]);
        }
        let (filter, scale) = (self.filter.cloned().unwrap_or_default(), self.scale()?);
        // Where most episodes fail, one search would find few that did not.
        let mut hits = Vec::<Continuation>::new();
        for (failed, count) in [(false, info.episodes - info.failed_episodes), (true, info.failed_episodes)] {
            if count > 0 {
                hits.extend(
                    self.matches.clone().filter(&filter.clone().failed(failed)).answer(embeddings, plan)?,
                );
            }
        }
        let mut runs = Vec::new();
        for hit in &hits {
            let score = scale.relevance(hit);
            if score >= self.min_score && !self.is_own(hit.episode()) {
                let task = scale.task(hit);
                runs.push(Run { task, ..Run::new(hit.episode(), &hit.window, hit.step().position(), score) });
            }
        }

        let error = self.error();
        let mut found = Vec::new();
        for (hit, score) in error.map_or(Ok(Vec::new()), |error| self.find_error(error, &filter))? {
            let position = hit.step().map_or(0, |step| step.position());
            found.push((
                hit.episode().steps_in(position.saturating_sub(1)..position + MENDING_STEPS)?,
                hit,
                position,
                score,
            ));
        }
        let mut met = Vec::new();
        for ((steps, hit, position, score), error) in
            found.iter().zip(std::iter::repeat(error.unwrap_or_default()))
        {
            let run = Run::new(hit.episode(), steps, *position, *score);
            if culprit(&run, error).is_some() {
                met.push(run);
            } else {
                // No call is to blame, so the lesson is what was done next.
                runs.retain(|other| other.episode.id() != hit.episode().id());
                runs.push(Run { seen: same_line(hit.text(), error).map(|(line, _)| line), ..run });
            }
        }
        runs.sort_by(|one, other| {
            other.went_well().cmp(&one.went_well()).then(other.task.is_none().cmp(&one.task.is_none()))
        });

        let (worked, rejected) = (chains(&runs, self.rejected_tool()), rejections(error, &met, &runs));
        let mut lessons = in_order(worked, rejected, divergence(&runs), !met.is_empty());
        lessons.truncate(self.limit);
        let task = self.situation.facets.task.and_then(Probe::text).unwrap_or_default();
        let (present, full_outcome) =
            (self.placeholders.then(|| self.present()), self.snapshot.full_outcome()?);
        Ok(vec![
            Writer { budget: self.budget, present: present.as_ref(), task, error, full_outcome }
                .write(&lessons)?,
        ])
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
