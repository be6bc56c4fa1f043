//! Scoring states that are given on the spot, as a planner's are.

use std::fmt;
use std::sync::Arc;

use super::explanation::{Explanation, explain};
use super::progress::Progress;
use super::rule::Rule;
use super::tracker::Tracker;
use crate::catalog::{Catalog, Source};
use crate::error::Result;
use crate::format::dictionary::ObjectId;
use crate::types::{CachedEmbedder, State};

/// Past this many phrases and objects the scorer forgets them all, which bounds its memory. The database's embedding
/// cache may still have them.
const MOST_PHRASES: usize = 1 << 13;

/// Scores states against one goal, from [`Snapshot::scorer`](crate::Snapshot::scorer).
///
/// It remembers the phrases that it has compared, so keep it for as long as the goal lasts.
#[must_use]
pub struct Scorer {
    embedder: Option<Arc<CachedEmbedder>>,
    goal: State,
    catalog: Arc<Catalog>,
    rule: Rule,
    /// There is one once the goal's phrases have been embedded.
    tracker: Option<Box<Tracker>>,
    progress: Progress,
}

/// An action, and how its predicted state scores.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate<A> {
    /// The action, as it was given.
    pub action: A,
    /// The reward of the state that it is predicted to lead to.
    pub reward: f32,
    /// That reward less the present one. A good move may have to lose some.
    pub gain: f32,
    /// Whether that state meets the goal, unless the rule is the [paper's](Rule::paper).
    pub met: Option<bool>,
}

impl Scorer {
    pub(crate) fn new(source: Source, goal: State) -> Self {
        let (embedder, catalog) = (source.embedder.cloned(), source.catalog.clone());
        Self { embedder, goal, catalog, rule: Rule::default(), tracker: None, progress: Progress::default() }
    }

    /// Scores by `rule` in place of the default.
    pub fn rule(self, rule: Rule) -> Self {
        Self { rule, tracker: None, ..self }
    }

    /// How close `state` is to the goal, from 0 to 1.
    pub fn reward(&mut self, state: &State) -> Result<f32> {
        Ok(self.rewards([state])?[0])
    }

    /// Whether `state` meets the goal, which is when its reward is 1. The [paper's rule](Rule::paper) cannot tell.
    pub fn met(&mut self, state: &State) -> Result<Option<bool>> {
        self.reward(state).map(|reward| self.rule.is_met(reward))
    }

    /// The reward of each of `states`, whose new phrases are embedded together.
    pub fn rewards<'a>(&mut self, states: impl IntoIterator<Item = &'a State>) -> Result<Vec<f32>> {
        let states: Vec<_> = states.into_iter().collect();
        self.with_ids(&states, |tracker, states| states.iter().map(|state| tracker.reward(state)).collect())
    }

    /// How much `state` has made up of what the `first` state lacked, from 0 to 1.
    ///
    /// That is measured for each object of the goal that either state leaves unmet, and averaged. Where the
    /// stored episodes show the changes that lead an object to the goal, it is the share of those that are made.
    /// By the [paper's rule](Rule::paper) it is max(0, (r − r₀) / (1 − r₀)), or 0 if r₀ is 1.
    pub fn progress(&mut self, first: &State, state: &State) -> Result<f32> {
        let mut progress = std::mem::take(&mut self.progress);
        let measured = self.with_ids(&[first, state], |tracker, states| {
            progress.start(tracker, &states[0], None)?;
            progress.of(tracker, &states[1])
        });
        self.progress = progress;
        measured
    }

    /// The reward of `state`, with where each part of the goal was routed, and what is left to do.
    pub fn explain(&mut self, state: &State) -> Result<Explanation> {
        self.with_ids(&[state], |tracker, states| explain(tracker, &states[0]))
    }

    /// Ranks actions, each with the state that it is predicted to lead to, by their gain in reward
    /// over the `present` state. The best is first, and equals keep their order.
    pub fn rank<'a, A>(
        &mut self,
        present: &'a State,
        candidates: impl IntoIterator<Item = (A, &'a State)>,
    ) -> Result<Vec<Candidate<A>>> {
        let (actions, states): (Vec<A>, Vec<&State>) = candidates.into_iter().unzip();
        let rewards = self.rewards([present].into_iter().chain(states))?;
        let candidate = |(action, &reward): (A, &f32)| Candidate {
            action,
            reward,
            gain: reward - rewards[0],
            met: self.rule.is_met(reward),
        };
        let mut ranked: Vec<_> = actions.into_iter().zip(&rewards[1..]).map(candidate).collect();
        ranked.sort_by(|a, b| b.reward.total_cmp(&a.reward));
        Ok(ranked)
    }

    /// Gives the objects of `states` their ids, embedding any new phrases, and does `work` with those.
    fn with_ids<T>(
        &mut self,
        states: &[&State],
        work: impl FnOnce(&mut Tracker, &[Vec<ObjectId>]) -> Result<T>,
    ) -> Result<T> {
        states.iter().try_for_each(|state| state.check_limits("the state"))?;
        let known = self.tracker.take().filter(|tracker| tracker.pairs.overlay.len() <= MOST_PHRASES);
        let goal = known.is_none().then_some(&self.goal);
        goal.iter().try_for_each(|goal| self.rule.check_goal(goal))?;
        let mut tracker = known.map_or_else(|| Tracker::new(&self.catalog, self.rule).map(Box::new), Ok)?;
        tracker.pairs.scores_given_states = true;
        let texts = states.iter().copied().chain(goal).flat_map(|state| tracker.pairs.new_phrases(state));
        let embeddings = Source { catalog: &self.catalog, embedder: self.embedder.as_ref() }.embed(texts)?;
        goal.iter().try_for_each(|goal| tracker.aim_at_given(goal, &embeddings))?;
        let ids =
            states.iter().map(|state| tracker.pairs.add(state, &embeddings)).collect::<Result<Vec<_>>>()?;
        // After an error a tracker is of no more use.
        work(&mut tracker, &ids).inspect(|_| self.tracker = Some(tracker))
    }
}

impl fmt::Debug for Scorer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scorer").field("goal", &self.goal).field("rule", &self.rule).finish_non_exhaustive()
    }
}
