//! Scoring states that are given on the spot, as a planner's are.

use std::fmt;
use std::sync::Arc;

use super::explanation::{Explanation, explain};
use super::phrases::{Phrased, Phrases};
use super::routing::{Router, reward};
use super::rule::Rule;
use crate::catalog::{Catalog, Source};
use crate::error::Result;
use crate::types::{CachedEmbedder, State};

/// Past this many phrases the scorer forgets them all, which bounds its memory. The database's embedding
/// cache may still have them.
const MOST_PHRASES: usize = 1 << 13;

/// Scores states against one goal, from [`Snapshot::scorer`](crate::Snapshot::scorer).
///
/// It remembers the phrases that it has compared, so keep it for as long as the goal lasts.
#[must_use]
pub struct Scorer {
    embedder: Option<Arc<CachedEmbedder>>,
    goal: State,
    router: Router<Arc<Catalog>>,
    /// The goal's objects as vector ids, once its phrases have been embedded.
    wanted: Option<Vec<Box<Phrased>>>,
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
}

impl Scorer {
    pub(crate) fn new(source: Source, goal: State) -> Self {
        let router = Router { phrases: Phrases::new(source.catalog.clone()), rule: Rule::default() };
        Self { embedder: source.embedder.cloned(), goal, router, wanted: None }
    }

    /// Scores by `rule` in place of the default.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.router.rule = rule;
        self
    }

    /// How close `state` is to the goal, from 0 to 1.
    pub fn reward(&mut self, state: &State) -> Result<f32> {
        Ok(self.rewards([state])?[0])
    }

    /// The reward of each of `states`, whose new phrases are embedded together.
    pub fn rewards<'a>(&mut self, states: impl IntoIterator<Item = &'a State>) -> Result<Vec<f32>> {
        let states = self.number(&states.into_iter().collect::<Vec<_>>())?;
        let wanted = self.wanted.as_deref().unwrap_or_default();
        states.iter().map(|state| Ok(reward(self.router.route(wanted, state)?.into_iter()))).collect()
    }

    /// How much of the gap between the `first` state's reward and 1 `state` has closed: max(0, (r − r₀) / (1
    /// − r₀)), or 0 if there was no gap. The [strict](Rule::strict) rule does so object by object.
    pub fn progress(&mut self, first: &State, state: &State) -> Result<f32> {
        let states = self.number(&[state, first])?;
        let mut scores = |state: &[Box<Phrased>]| -> Result<Vec<f32>> {
            let routes = self.router.route(self.wanted.as_deref().unwrap_or_default(), state)?;
            Ok(routes.into_iter().map(|route| route.score).collect())
        };
        let (scores, first) = (scores(&states[0])?, scores(&states[1])?);
        Ok(self.router.rule.progress(&scores, &first))
    }

    /// The reward of `state`, with where each part of the goal was routed.
    pub fn explain(&mut self, state: &State) -> Result<Explanation> {
        let numbered = self.number(&[state])?;
        let goal = (&self.goal, self.wanted.as_deref().unwrap_or_default());
        explain(&mut self.router, goal, (state, &numbered[0]))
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
        let candidate =
            |(action, &reward): (A, &f32)| Candidate { action, reward, gain: reward - rewards[0] };
        let mut ranked: Vec<_> = actions.into_iter().zip(&rewards[1..]).map(candidate).collect();
        ranked.sort_by(|a, b| b.reward.total_cmp(&a.reward));
        Ok(ranked)
    }

    /// Converts the phrases of `states` to vector ids, and those of the goal if need be, embedding any new
    /// ones.
    fn number(&mut self, states: &[&State]) -> Result<Vec<Vec<Box<Phrased>>>> {
        self.router.rule.check_goal(self.goal.objects.len())?;
        states.iter().try_for_each(|state| state.check_limits("the state"))?;
        let phrases = &mut self.router.phrases;
        if phrases.len() > MOST_PHRASES {
            (*phrases, self.wanted) = (Phrases::new(phrases.catalog.clone()), None);
        }
        let goal = self.wanted.is_none().then_some(&self.goal);
        goal.iter().try_for_each(|goal| goal.check_limits("the goal"))?;
        let texts = states.iter().copied().chain(goal).flat_map(State::phrases);
        let source = Source { catalog: &phrases.catalog, embedder: self.embedder.as_ref() };
        let embeddings = source.embed(texts.filter(|text| !phrases.knows(text)))?;
        if let Some(goal) = goal {
            self.wanted = Some(phrases.number(goal, &embeddings)?);
        }
        states.iter().map(|state| phrases.number(state, &embeddings)).collect()
    }
}

impl fmt::Debug for Scorer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scorer")
            .field("goal", &self.goal)
            .field("rule", &self.router.rule)
            .finish_non_exhaustive()
    }
}
