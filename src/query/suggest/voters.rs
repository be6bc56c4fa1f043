//! From the hits of `next` to a poll, and from its result back to their steps.

use std::sync::Arc;

use super::cosines::Cosines;
use super::model::Tally;
use super::poll::Poll;
use super::reading::{Reading, Readings};
use super::relevance::relevance;
use super::suggestion::Suggestion;
use super::transcript::Present;
use super::votes::{Vote, Voter};
use crate::catalog::Embeddings;
use crate::error::Result;
use crate::query::batch::sealed::Runnable;
use crate::query::{Continuation, Continuations, Plan, StepHit, StepView};

struct Member {
    hit: Continuation,
    reading: Arc<Reading>,
    /// For each step of the reading, whether it passes the filter.
    passes: Vec<bool>,
}

pub(super) struct Voters(Vec<Member>);

impl Voters {
    pub fn find(
        query: &Continuations,
        readings: &Readings,
        embeddings: &Embeddings,
        plan: &mut Plan,
    ) -> Result<Self> {
        let (hits, predicate) = (query.answer(embeddings, plan)?, query.predicate()?);
        let member = |hit: Continuation| {
            let (reading, start) = (readings.of(&hit)?, hit.episode().start_time());
            let passes = |step: &StepView| predicate.passes_at(step.position(), step.time().or(start));
            Ok(Member { passes: reading.steps.iter().map(passes).collect(), reading, hit })
        };
        hits.into_iter().map(member).collect::<Result<_>>().map(Self)
    }

    /// With `only_matches`, each episode votes with the one step that `query` found.
    pub fn poll(
        &self,
        (query, embeddings): (&Continuations, &Embeddings),
        present: &Present,
        only_matches: bool,
        horizon: usize,
    ) -> Result<Poll> {
        let (vectors, shares, usual) = (query.vectors(embeddings)?, query.shares()?, query.usual_cosine()?);
        let (mut cosines, mut voters) =
            (Cosines::new(&vectors, shares, usual), Vec::with_capacity(self.0.len()));
        for Member { hit, reading, passes } in &self.0 {
            let (transcript, start, facets) =
                (&reading.transcript, reading.steps[0].position(), hit.facets());
            let if_voting = |(at, likeness): (usize, _)| {
                let is_asked = !only_matches || start + at == hit.step().position();
                (is_asked && passes[at] && !transcript.turns[at].span.is_empty()).then_some(likeness)
            };
            let unfitted =
                shares.state * facets.state.unwrap_or(0.0) + shares.recency * facets.recency.unwrap_or(0.0);
            voters.push(Voter {
                transcript,
                start,
                likeness: cosines.likeness(hit, reading)?.into_iter().enumerate().map(if_voting).collect(),
                bonus: unfitted + hit.gain().map_or(0.0, |gain| gain.gain) - hit.penalty,
                outcome: hit.counted_outcome,
                relevance: relevance(hit, shares, usual),
            });
        }
        Ok(Poll::take(present, &voters, horizon))
    }

    pub fn suggestion(&self, Tally { action, score, confidence, votes, .. }: Tally) -> Suggestion {
        let evidence = |(vote, score): (&Vote, f32)| {
            let Member { hit, reading, .. } = &self.0[vote.voter];
            StepHit {
                met: None,
                episode: hit.episode().clone(),
                step: reading.steps[vote.step].clone(),
                score,
            }
        };
        Suggestion {
            action: action.into(),
            score,
            confidence,
            #[cfg(feature = "import")]
            call: None,
            evidence: votes.into_iter().map(evidence).collect(),
        }
    }

    /// Gives each suggestion of a tool its arguments, from the `task` and the `steps` of the present conversation.
    #[cfg(feature = "import")]
    pub fn add_calls<'a>(
        &self,
        suggestions: &mut [Suggestion],
        task: &str,
        steps: impl Iterator<Item = [&'a str; 2]>,
    ) {
        use super::arguments::{Precedents, Values, bind};
        use super::reading::texts;
        use super::terms::{hash, split_call};
        let values = std::cell::LazyCell::new(|| Values::of(task, steps));
        // A call that was listed whole has its arguments.
        for suggestion in suggestions.iter_mut().filter(|it| split_call(&it.action).is_none()) {
            let Some((tool, _)) = suggestion.evidence[0].step.action().and_then(split_call) else { continue };
            let called = hash(tool);
            let callers = self
                .0
                .iter()
                .filter(|it| it.reading.transcript.verbs.iter().any(|(verb, _)| *verb == called));
            let precedents = callers.map(|Member { hit, reading, passes }| {
                let read = || Precedents::of(hit.episode().task().unwrap_or_default(), texts(&reading.steps));
                (reading.calls.get_or_init(read), &passes[..])
            });
            suggestion.call = bind(tool, &values, precedents);
        }
    }
}
