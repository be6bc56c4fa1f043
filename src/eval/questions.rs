//! A file's own steps as questions, each asked without its episode.

use std::hash::Hasher;

use crate::error::{Error, Result};
use crate::query::{FOLDS, split_call};
use crate::types::TASK_KEYS;
use crate::{Continuations, EpisodeView, Filter, Rule, Situation, Snapshot, Suggestions, Weights, threads};

/// About how many steps weights are fitted to, at most.
const SAMPLE: u64 = 5000;

/// Which episodes are left out with a step's own.
#[derive(Clone, Copy)]
pub(super) enum Grouping<'a> {
    None,
    /// Those with its value of a metadata key, which every episode must have.
    By(&'a str),
    /// Those that the usual metadata of evaluations shows to be runs of its task, which would make a model look
    /// surer than it is.
    Usual,
}

#[derive(Clone, Copy)]
pub(super) struct Examiner<'a> {
    pub snapshot: &'a Snapshot,
    pub grouping: Grouping<'a>,
    pub include_failed: bool,
    pub weights: Weights,
    pub rule: Rule,
    /// 1 for exact searches.
    pub recall: f32,
}

pub(super) struct Question<'a> {
    examiner: &'a Examiner<'a>,
    situation: Situation<'a>,
    others: &'a Filter,
    pub episode: &'a EpisodeView,
    /// The action that was taken.
    pub expected: &'a str,
    /// The same for all the episodes of a group.
    pub fold: usize,
    pub has_state: bool,
}

/// The same in every run and on every machine.
fn hash(text: &str, number: usize) -> u64 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(text.as_bytes());
    // A CRC is linear, so ids that count up would fall into a pattern.
    (hasher.finish() << 24 ^ number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

impl Examiner<'_> {
    /// Asks about the steps of a sample that is spread over the file, and calls `on_episode` after each episode.
    pub fn ask_sample<T: Send>(
        &self,
        ask: impl Fn(&Question) -> Result<T> + Sync,
        mut on_episode: impl FnMut(),
    ) -> Result<Vec<T>> {
        let (steps, mut answers) = (self.snapshot.info().steps.max(1), Vec::new());
        for episode in self.snapshot.episodes() {
            let episode = episode?;
            let is_sampled = |&position: &usize| hash(episode.id(), position) % steps < SAMPLE;
            answers.extend(self.ask(&episode, (0..episode.step_count()).filter(is_sampled), &ask)?);
            on_episode();
        }
        Ok(answers)
    }

    /// Asks, on all threads, about those of the `positions` that have an action.
    pub fn ask<T: Send>(
        &self,
        episode: &EpisodeView,
        positions: impl Iterator<Item = usize>,
        ask: impl Fn(&Question) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (positions, mut answers) = (Vec::from_iter(positions), Vec::new());
        if positions.is_empty() {
            return Ok(answers);
        }
        let ((others, fold), whole) = (self.others(episode)?, episode.to_episode()?);
        // A file of supplied vectors cannot embed texts. Either way it has every vector.
        let compares_texts = self.snapshot.catalog().embedder.is_some();
        let question = |&position: &usize| {
            let step = whole.steps.get(position).filter(|step| !step.action.as_text().is_empty())?;
            let situation = Situation::before(&whole, position, compares_texts);
            let (expected, has_state) = (step.action.as_text(), step.state.is_some());
            Some(ask(&Question {
                examiner: self,
                situation,
                others: &others,
                episode,
                expected,
                fold,
                has_state,
            }))
        };
        for positions in positions.chunks(256) {
            self.snapshot.interrupt().check()?;
            answers
                .extend(threads::map(positions, question).into_iter().flatten().collect::<Result<Vec<T>>>()?);
        }
        Ok(answers)
    }

    fn others(&self, episode: &EpisodeView) -> Result<(Filter, usize)> {
        let (metadata, fold) = (episode.metadata()?, |group: &str| hash(group, 0) as usize % FOLDS);
        let has = |keys: &&&[&str]| keys.iter().all(|key| metadata.contains_key(key));
        let keys: &[&str] = match &self.grouping {
            Grouping::None => &[],
            Grouping::Usual => TASK_KEYS.iter().find(has).map_or(&[], |keys| keys),
            Grouping::By(key) if metadata.contains_key(key) => std::slice::from_ref(key),
            Grouping::By(key) => {
                let place = format!("episode {:?}", episode.id());
                return Err(Error::Invalid {
                    place,
                    problem: format!("it has no metadata {key:?} to group by"),
                });
            }
        };
        if keys.is_empty() {
            return Ok((Filter::new().excluding([episode.id()]), fold(episode.id())));
        }
        let group = keys.iter().fold(Filter::new(), |group, &key| group.metadata(key, metadata[key].clone()));
        let name = String::from_iter(keys.iter().map(|key| metadata[key].plain_spelling()));
        Ok((
            Filter::new().excluding(group.select(self.snapshot.catalog())?.iter().map(|head| head.id)),
            fold(&name),
        ))
    }
}

macro_rules! query {
    ($question:expr, $kind:ident) => {{
        let &Examiner { snapshot, include_failed, weights, rule, recall, .. } = $question.examiner;
        let query =
            snapshot.$kind(&$question.situation).filter($question.others).include_failed(include_failed);
        query.weights(weights).rule(rule).recall(recall).limit(1)
    }};
}

impl Question<'_> {
    pub fn next(&self) -> Continuations<'_> {
        query!(self, continuations).horizon(1).preceding(0)
    }

    pub fn suggest(&self) -> Suggestions<'_> {
        query!(self, suggestions)
    }

    /// Whether `action` calls the expected tool or, if that is no call, is the expected action but for its digits.
    pub fn is_met_by(&self, action: &str) -> bool {
        match split_call(self.expected) {
            Some((tool, _)) => split_call(action).map_or(action, |(tool, _)| tool) == tool,
            None => words(action) == words(self.expected),
        }
    }

    /// Whether weights may be fitted to this step: its episode has ended, and could have voted.
    pub fn teaches(&self) -> bool {
        self.episode.is_finished() && (self.examiner.include_failed || !self.episode.failed())
    }
}

/// A step that has no facet to ask with gets no answer.
pub(super) fn answered<T: Default>(answer: Result<T>) -> Result<T> {
    if matches!(answer, Err(Error::Invalid { .. })) { Ok(T::default()) } else { answer }
}

/// Without digits, since one episode's "mug 2" is another's "mug 1".
pub(super) fn words(action: &str) -> Vec<String> {
    action.replace(|char: char| char.is_ascii_digit(), "").split_whitespace().map(str::to_owned).collect()
}
