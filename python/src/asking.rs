//! Continuation and suggestion queries, as a database, a snapshot and a recorder all ask them.

use episodb::{Continuations, Plan, Situation, Snapshot, Suggestions};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::bytecode::run;
use crate::convert::{Input, Many, Time, World, result};
use crate::errors::{InputError, OrRaise};
use crate::filter::Filter;
use crate::hits::{Continuation, Found, Suggested, Suggestion};
use crate::options::{self, Keywords, Maybe, Rule, Weights};

/// The options that every query over vectors has.
pub struct Common {
    pub k: Option<usize>,
    pub filter: Option<Py<Filter>>,
    pub recall: Option<f32>,
    pub on_plan: Option<Py<PyAny>>,
}

impl Common {
    pub fn take(given: &mut Keywords) -> PyResult<Self> {
        let (k, filter, recall) = (given.take("k")?, given.take("filter")?, given.take("recall")?);
        let recall = given.take("exact")?.and_then(|exact: bool| exact.then_some(1.0)).or(recall);
        Ok(Self { k, filter, recall, on_plan: given.take("on_plan")? })
    }

    pub fn without_plan(self) -> PyResult<Self> {
        if self.on_plan.is_some() { Err(InputError::new_err("a batch has no on_plan")) } else { Ok(self) }
    }

    /// Passes on the hits, once the caller has been shown their plan.
    pub fn report<T>(&self, py: Python, (hits, plan): (T, Plan)) -> PyResult<T> {
        if let Some(on_plan) = &self.on_plan {
            let plan = result!(
                py,
                Plan {
                    used_index: plan.used_index,
                    listed_filter: plan.listed_filter,
                    lists_probed: plan.lists_probed,
                    codes_scanned: plan.codes_scanned,
                    vectors_scored: plan.vectors_scored,
                }
            )?;
            run(on_plan.bind(py), (plan,), None)?;
        }
        Ok(hits)
    }
}

/// Sets the [`Common`] options of any query.
macro_rules! with_common {
    ($query:expr, $common:expr) => {
        $query
            .maybe($common.k, |query, k| query.limit(k))
            .maybe($crate::filter::conditions(&$common.filter), |query, filter| query.filter(filter))
            .maybe($common.recall, |query, recall| query.recall(recall))
    };
}

pub(crate) use with_common;

/// A situation that owns its parts.
pub struct Facets {
    task: Option<Input>,
    observation: Option<Input>,
    history: Vec<Input>,
    state: Option<World>,
}

impl Facets {
    pub fn take(given: &mut Keywords) -> PyResult<Self> {
        let (task, observation) = (given.take("task")?, given.take("observation")?);
        let history = given.take("history")?.map(|Many(actions)| actions).unwrap_or_default();
        Ok(Self { task, observation, history, state: given.take("state")? })
    }

    pub fn situation(&self) -> Situation<'_> {
        Situation::new()
            .maybe(self.task.as_ref(), Situation::task)
            .maybe(self.observation.as_ref(), Situation::observing)
            .maybe(self.state.as_ref().map(|state| &state.0), Situation::state)
            .after(&self.history)
    }
}

/// The options that continuations and suggestions share.
pub struct Ranking {
    pub common: Common,
    horizon: Option<usize>,
    weights: Option<episodb::Weights>,
    include_failed: bool,
    goal: Option<World>,
    rule: episodb::Rule,
    /// The present time, and the half-life.
    recency: Option<(f64, f64)>,
}

impl Ranking {
    fn take(given: &mut Keywords) -> PyResult<Self> {
        let (common, horizon) = (Common::take(given)?, given.take("horizon")?);
        let clock = || std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let recency = match (given.take("now")?.map(|Time(now)| now), given.take("half_life")?) {
            (Some(_), None) => return Err(InputError::new_err("now has no effect without half_life")),
            (now, half_life) => half_life.map(|half_life| (now.unwrap_or_else(clock), half_life)),
        };
        Ok(Self {
            common,
            horizon,
            weights: given.take::<Py<Weights>>("weights")?.map(|weights| weights.get().0),
            include_failed: given.take("include_failed")?.unwrap_or(false),
            goal: given.take("goal")?,
            rule: options::rule(&given.take::<Py<Rule>>("rule")?),
            recency,
        })
    }

    fn timed<'q>(&self, situation: Situation<'q>) -> Situation<'q> {
        situation.maybe(self.recency, |situation, (now, half_life)| situation.recency(now, half_life))
    }
}

macro_rules! with_ranking {
    ($query:expr, $ranking:expr) => {
        with_common!($query, $ranking.common)
            .maybe($ranking.horizon, |query, horizon| query.horizon(horizon))
            .maybe($ranking.weights, |query, weights| query.weights(weights))
            .maybe($ranking.goal.as_ref(), |query, goal| query.toward(&goal.0))
            .include_failed($ranking.include_failed)
            .rule($ranking.rule)
    };
}

pub struct Next {
    pub ranking: Ranking,
    preceding: Option<usize>,
    pool: Option<usize>,
}

impl Next {
    pub fn take(mut given: Keywords) -> PyResult<Self> {
        let ranking = Ranking::take(&mut given)?;
        let next = Self { ranking, preceding: given.take("preceding")?, pool: given.take("pool")? };
        given.finish().map(|()| next)
    }

    fn query<'s, 'q>(&'q self, snapshot: &'s Snapshot, situation: Situation<'q>) -> Continuations<'s, 'q> {
        with_ranking!(snapshot.continuations(&self.ranking.timed(situation)), self.ranking)
            .maybe(self.preceding, Continuations::preceding)
            .maybe(self.pool, Continuations::pool)
    }

    pub fn run(&self, snapshot: Snapshot, situation: Situation) -> PyResult<(Vec<Continuation>, Plan)> {
        let mut plan = Plan::default();
        let found = Found::try_new(snapshot, |snapshot| {
            let (hits, used) = self.query(snapshot, situation).run_with_plan()?;
            plan = used;
            Ok::<_, episodb::Error>(vec![hits])
        });
        Ok((Continuation::all(found.or_raise()?).pop().unwrap_or_default(), plan))
    }

    pub fn run_batch(&self, snapshot: Snapshot, all: &[Facets]) -> PyResult<Vec<Vec<Continuation>>> {
        let found = Found::try_new(snapshot, |snapshot| {
            let queries: Vec<_> = all.iter().map(|facets| self.query(snapshot, facets.situation())).collect();
            episodb::run_batch(&queries).into_iter().collect::<episodb::Result<_>>()
        });
        Ok(Continuation::all(found.or_raise()?))
    }
}

pub struct Suggest {
    pub ranking: Ranking,
    voters: Option<usize>,
    admissible: Option<Many<PyBackedStr>>,
}

impl Suggest {
    pub fn take(admissible: Option<Many<PyBackedStr>>, mut given: Keywords) -> PyResult<Self> {
        let suggest = Self { ranking: Ranking::take(&mut given)?, voters: given.take("voters")?, admissible };
        given.finish().map(|()| suggest)
    }

    pub fn run(&self, snapshot: Snapshot, situation: Situation) -> PyResult<(Vec<Suggestion>, Plan)> {
        let mut plan = Plan::default();
        let found = Suggested::try_new(snapshot, |snapshot| {
            let query = with_ranking!(snapshot.suggestions(&self.ranking.timed(situation)), self.ranking)
                .maybe(self.voters, Suggestions::voters)
                .maybe(self.admissible.as_ref().map(|actions| &actions.0), Suggestions::admissible);
            query.run_with_plan().inspect(|&(_, used)| plan = used).map(|(found, _)| found)
        });
        Ok((Suggestion::all(found.or_raise()?), plan))
    }
}
