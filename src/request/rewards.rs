//! Requests for rewards: of the states that they hold, and of those that are stored.

use serde::Serialize;

use super::episode::Location;
use super::explained::Explained;
use super::fields::Request;
use crate::error::{Error, Result};
use crate::{EpisodeView, Filter, RewardCurve, Snapshot, State, StepView};

/// How a request's `state` scores against its `goal`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scored {
    /// The request's [name](Request::name).
    pub id: Option<String>,
    /// From 0 to 1.
    pub reward: f32,
    /// Whether the goal is met, unless the rule is the [paper's](crate::Rule::paper).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub met: Option<bool>,
    /// That less the reward of the request's `from`, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gain: Option<f32>,
    /// The progress since `from`, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<f32>,
    /// How the reward came about, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explained>,
}

/// The rewards of one stored episode's states.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Curve {
    /// The episode's id.
    pub episode: String,
    /// Which file it is in.
    #[serde(flatten)]
    pub location: Location,
    /// One number for each step that has a state.
    pub rewards: Vec<f32>,
    /// Whether each of those meets its goal, unless the rule is the [paper's](crate::Rule::paper).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub met: Option<Vec<bool>>,
    /// The positions of those steps.
    pub positions: Vec<usize>,
    /// How each reward came about, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanations: Option<Vec<Explained>>,
}

/// A curve for each episode that passes a request's filter, in order. Each is explained only when it is reached.
#[derive(Debug)]
#[non_exhaustive]
pub struct Curves<'q> {
    /// How many of the episodes have no state.
    pub without_states: u64,
    /// How many score 0 throughout for want of a goal.
    pub without_goal: u64,
    snapshot: &'q Snapshot,
    request: &'q Request,
    curves: std::vec::IntoIter<RewardCurve>,
}

impl Snapshot {
    /// Scores the `state` of each request against its `goal`, embedding their phrases together. The results end
    /// with the first error.
    pub fn score_all(&self, requests: &[Request]) -> Vec<Result<Scored>> {
        let shares_a_scorer = |a: &Request, b: &Request| {
            a.state.is_some() == b.state.is_some()
                && (&a.goal, &a.from, a.rule, a.progress) == (&b.goal, &b.from, b.rule, b.progress)
        };
        let mut results = Vec::with_capacity(requests.len());
        let scored =
            requests.chunk_by(shares_a_scorer).try_for_each(|group| self.score_group(group, &mut results));
        results.into_iter().map(Ok).chain(scored.err().map(Err)).collect()
    }

    /// Scores `candidates` with the fields of `shared`, and gives the `k` that gain most over its `from`. Equals
    /// keep their order.
    pub fn rank(&self, candidates: Vec<Request>, shared: &Request) -> Result<Vec<Scored>> {
        let has_own = |it: &&Request| it.goal.is_some() || it.from.is_some() || it.rule.is_some();
        if let Some(odd) = candidates.iter().find(has_own) {
            return Err(refusal(
                odd,
                "ranked states share their goal, rule and present state, and cannot have their own",
            ));
        }
        let requests: Vec<_> = candidates.into_iter().map(|candidate| candidate.or(shared)).collect();
        let mut ranked = self.score_all(&requests).into_iter().collect::<Result<Vec<_>>>()?;
        ranked.sort_by(|a, b| b.reward.total_cmp(&a.reward));
        ranked.truncate(shared.k.unwrap_or(usize::MAX));
        Ok(ranked)
    }

    /// Scores the stored states against the request's `goal`, or else their own. An unknown id in its filter is
    /// refused.
    pub fn curves<'q>(&'q self, request: &'q Request) -> Result<Curves<'q>> {
        let filter = request.whole_filter().unwrap_or_else(|| std::borrow::Cow::Owned(Filter::new()));
        filter.check_ids(self.catalog())?;
        let query =
            self.rewards().rule(request.rule.unwrap_or_default()).progress(request.progress == Some(true));
        let curves = request.goal.iter().fold(query.filter(&filter), crate::Rewards::goal).run()?;
        let (mut without_states, mut without_goal) = (0, 0);
        for curve in &curves {
            match curve.positions().last() {
                None => without_states += 1,
                Some(last)
                    if request.goal.is_none() && curve.rewards().iter().all(|&reward| reward == 0.0) =>
                {
                    without_goal += u64::from(step_at(curve.episode(), last)?.goal()?.is_none());
                }
                Some(_) => {}
            }
        }
        Ok(Curves { without_states, without_goal, snapshot: self, request, curves: curves.into_iter() })
    }

    fn score_group(&self, group: &[Request], results: &mut Vec<Scored>) -> Result<()> {
        let (first, states) =
            (&group[0], Vec::from_iter(group.iter().filter_map(|request| request.state.as_ref())));
        let goal = match (&first.state, &first.goal, &first.from, first.progress) {
            (None, ..) => Err("there is no \"state\" to score"),
            (_, None, ..) => Err("there is no \"goal\" to score against"),
            (_, _, None, Some(true)) => Err("progress needs a state to measure \"from\""),
            (_, Some(goal), ..) => Ok(goal),
        };
        let mut scorer = self
            .scorer(goal.map_err(|problem| refusal(first, problem))?)
            .rule(first.rule.unwrap_or_default());
        let rewards = scorer.rewards(states.iter().copied().chain(&first.from))?;
        let present = rewards.get(states.len());
        for ((request, state), &reward) in group.iter().zip(states).zip(&rewards) {
            let from = first.from.as_ref().filter(|_| first.progress == Some(true));
            let explanation = (request.explain == Some(true)).then(|| scorer.explain(state)).transpose()?;
            results.push(Scored {
                id: request.name(),
                reward,
                met: first.rule.unwrap_or_default().is_met(reward),
                gain: present.map(|present| reward - present),
                progress: from.map(|from| scorer.progress(from, state)).transpose()?,
                explanation: explanation.map(|explanation| Explained::new(explanation, request.met_at)),
            });
        }
        Ok(())
    }
}

fn refusal(request: &Request, problem: &'static str) -> Error {
    Error::invalid(request.place.as_ref().map_or("the request".into(), ToString::to_string), problem)
}

fn step_at(episode: &EpisodeView, position: usize) -> Result<StepView> {
    Ok(episode.found_steps(position..position + 1, position)?.swap_remove(0))
}

impl Curves<'_> {
    fn copy(&self, curve: &RewardCurve) -> Result<Curve> {
        let Request { goal, rule, explain, met_at, .. } = self.request;
        let explain_step = |position| {
            let step = step_at(curve.episode(), position)?;
            let goal: State = goal.clone().map_or_else(|| step.goal().map(Option::unwrap_or_default), Ok)?;
            let mut scorer = self.snapshot.scorer(&goal).rule(rule.unwrap_or_default());
            Ok(Explained::new(scorer.explain(&step.state()?.unwrap_or_default())?, *met_at))
        };
        Ok(Curve {
            episode: curve.episode().id().into(),
            location: curve.episode().into(),
            rewards: curve.rewards().into(),
            met: curve.met().map(Into::into),
            positions: curve.positions().collect(),
            explanations: (*explain == Some(true))
                .then(|| curve.positions().map(explain_step).collect::<Result<_>>())
                .transpose()?,
        })
    }
}

impl Iterator for Curves<'_> {
    type Item = Result<Curve>;

    fn next(&mut self) -> Option<Self::Item> {
        self.curves.next().map(|curve| self.copy(&curve))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.curves.size_hint()
    }
}

impl ExactSizeIterator for Curves<'_> {}
