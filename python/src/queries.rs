//! All that can be read, from a database's newest commit or from a snapshot.

use std::sync::{Mutex, PoisonError};

use episodb::Order;
use episodb::eval::{Actions, Query, Rewards};
use episodb::import::{ExportFormat, export_to};
use episodb::report::Report;
use episodb::request::{Kind, Request};
use pyo3::prelude::*;
use serde_json::json;

use crate::calls::call;
use crate::closing::{Handle, Held, close};
use crate::convert::{
    Any, Chat, Dict, FilePath, Input, Many, Named, Object, World, array, result, result_of,
};
use crate::copying::Copying;
use crate::errors::{OrRaise, closed};
use crate::filter::{Filter, or_all};
use crate::hits::objects;
use crate::options::{Keywords, Maybe, Rule};
use crate::requests::{ADMISSIBLE, ADVICE, Asked, NEXT, RANKING, RULE, SITUATION, VOTING, WORDS, situation};
use crate::scorer::Scorer;
use crate::views::{EpisodeIterator, EpisodeView};

type Batch = PyResult<Vec<Vec<Object>>>;

#[derive(IntoPyObject)]
struct Curve {
    episode: EpisodeView,
    positions: Vec<usize>,
    rewards: Object,
    met: Option<Vec<bool>>,
}

#[derive(IntoPyObject)]
struct Page {
    episodes: Vec<EpisodeView>,
    cursor: Option<String>,
}

#[derive(Clone)]
pub enum Source {
    Newest(Handle),
    Fixed(episodb::Snapshot),
}

#[pyclass(frozen, subclass, module = "episodb")]
pub struct Queries(Mutex<Option<Source>>);

impl Queries {
    pub fn new(source: Source) -> Self {
        Self(Mutex::new(Some(source)))
    }

    /// Call it under the GIL, so that no fork finds the mutex locked.
    pub fn source(&self) -> PyResult<Source> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone().ok_or_else(|| closed("database"))
    }

    /// Leaves it closed.
    fn take_handle(&self) -> Option<Handle> {
        let source = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(Source::Newest(handle)) = source { Some(handle) } else { None }
    }

    pub fn read<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(episodb::Snapshot) -> episodb::Result<T> + Send,
    ) -> PyResult<T> {
        let source = self.source()?;
        call(py, || match source {
            Source::Newest(handle) => handle.snapshot().and_then(work).or_raise(),
            Source::Fixed(snapshot) => work(snapshot).or_raise(),
        })
    }

    fn find(&self, py: Python, kind: Kind, asked: &Asked) -> PyResult<Vec<Object>> {
        let request = &asked.request;
        asked.hits(py, self.read(py, |snapshot| snapshot.find(kind, request))?)
    }

    fn find_all(&self, py: Python, kind: Kind, requests: &[Request]) -> Batch {
        let all = self.read(py, |snapshot| snapshot.find_all(kind, requests))?;
        all.into_iter().map(|findings| objects(py, findings.found)).collect()
    }

    fn eval_actions(&self, py: Python, query: Query, options: Option<&Dict>) -> PyResult<Object> {
        let actions = Keywords::read(options, |given| {
            Ok(Actions {
                query,
                include_failed: given.take("include_failed")?.unwrap_or_default(),
                group_by: given.take("group_by")?,
                weights: given.weights()?.unwrap_or_default(),
                rule: given.rule()?.unwrap_or_default(),
            })
        })?;
        result(py, "Accuracy", &self.read(py, |snapshot| actions.run(&snapshot, || {}))?)
    }
}

impl Drop for Queries {
    fn drop(&mut self) {
        drop(Held(self.take_handle()));
    }
}

#[pymethods]
impl Queries {
    #[pyo3(signature = (observation, **options))]
    fn search(&self, py: Python, observation: Input, options: Option<&Dict>) -> PyResult<Vec<Object>> {
        let mut asked = Asked::new(options, &[])?;
        asked.request.observation = Some(observation.0);
        self.find(py, Kind::Search, &asked)
    }

    #[pyo3(signature = (observations, **options))]
    fn search_batch(&self, py: Python, observations: Many<Input>, options: Option<&Dict>) -> Batch {
        let request = |Input(seen)| Request { observation: Some(seen), ..Request::default() };
        let own = observations.0.into_iter().map(request);
        self.find_all(py, Kind::Search, &Asked::new(options, &[])?.for_each(own)?)
    }

    #[pyo3(signature = (text, **options))]
    fn search_text(&self, py: Python, text: String, options: Option<&Dict>) -> PyResult<Vec<Object>> {
        let mut asked = Asked::new(options, &[WORDS])?;
        asked.request.text = Some(text);
        self.find(py, Kind::Search, &asked)
    }

    #[pyo3(signature = (task, **options))]
    fn similar(&self, py: Python, task: Input, options: Option<&Dict>) -> PyResult<Vec<Object>> {
        let mut asked = Asked::new(options, &[])?;
        asked.request.task = Some(task.0);
        self.find(py, Kind::Similar, &asked)
    }

    #[pyo3(signature = (messages=None, **options))]
    fn advise(&self, py: Python, messages: Option<Chat>, options: Option<&Dict>) -> PyResult<Option<Object>> {
        let mut asked = Asked::new(options, &[SITUATION, ADVICE])?;
        asked.request.messages = messages.map(|Chat(messages)| messages);
        Ok(self.find(py, Kind::Advise, &asked)?.pop())
    }

    #[pyo3(signature = (**options))]
    fn continuations(&self, py: Python, options: Option<&Dict>) -> PyResult<Vec<Object>> {
        self.find(py, Kind::Next, &Asked::new(options, &[SITUATION, RANKING, NEXT])?)
    }

    #[pyo3(signature = (**options))]
    fn causal_search(&self, py: Python, options: Option<&Dict>) -> PyResult<Vec<Object>> {
        self.continuations(py, options)
    }

    #[pyo3(signature = (situations, **options))]
    fn continuations_batch(&self, py: Python, situations: Many<Dict>, options: Option<&Dict>) -> Batch {
        let own = situations.0.iter().map(situation).collect::<PyResult<Vec<_>>>()?;
        self.find_all(py, Kind::Next, &Asked::new(options, &[RANKING, NEXT])?.for_each(own.into_iter())?)
    }

    #[pyo3(signature = (**options))]
    fn suggest(&self, py: Python, options: Option<&Dict>) -> PyResult<Vec<Object>> {
        self.find(py, Kind::Suggest, &Asked::new(options, &[SITUATION, ADMISSIBLE, RANKING, VOTING])?)
    }

    #[pyo3(signature = (state, **options))]
    fn matches(&self, py: Python, state: World, options: Option<&Dict>) -> PyResult<Vec<Object>> {
        let mut asked = Asked::new(options, &[RULE])?;
        asked.request.state = Some(state.0);
        self.find(py, Kind::Match, &asked)
    }

    #[pyo3(signature = (*, goal=None, progress=false, rule=None, filter=None))]
    fn rewards(
        &self,
        py: Python,
        goal: Option<World>,
        progress: bool,
        rule: Option<&Rule>,
        filter: Option<&Filter>,
    ) -> PyResult<Vec<Object>> {
        let (goal, filter) = (goal.as_ref().map(|goal| &goal.0), or_all(filter));
        let curves = self.read(py, |snapshot| {
            let query =
                snapshot.rewards().maybe(rule.map(|rule| rule.0), episodb::Rewards::rule).progress(progress);
            query.maybe(goal, episodb::Rewards::goal).filter(&filter).run()
        })?;
        let convert = |curve: &episodb::RewardCurve| {
            let (episode, positions) =
                (EpisodeView(curve.episode().clone()), Vec::from_iter(curve.positions()));
            result_of(
                py,
                "RewardCurve",
                Curve {
                    episode,
                    positions,
                    rewards: array(py, curve.rewards())?,
                    met: curve.met().map(Vec::from),
                },
            )
        };
        curves.iter().map(convert).collect()
    }

    #[pyo3(signature = (goal, *, rule=None))]
    fn scorer(&self, py: Python, goal: World, rule: Option<&Rule>) -> PyResult<Scorer> {
        self.read(py, |snapshot| {
            Ok(Scorer(snapshot.scorer(&goal.0).maybe(rule.map(|rule| rule.0), episodb::Scorer::rule)))
        })
    }

    #[pyo3(signature = (filter=None, *, after=None, limit=None))]
    fn episodes(
        &self,
        py: Python,
        filter: Option<&Filter>,
        after: Option<u64>,
        limit: Option<usize>,
    ) -> PyResult<Vec<EpisodeView>> {
        self.read(py, |snapshot| {
            let episodes = snapshot
                .episodes_where(&or_all(filter))
                .maybe(after.map(Into::into), episodb::Episodes::after);
            episodes.take(limit.unwrap_or(usize::MAX)).map(|episode| episode.map(EpisodeView)).collect()
        })
    }

    #[pyo3(signature = (filter=None, *, order=None, reverse=false, limit=100, cursor=None))]
    fn page(
        &self,
        py: Python,
        filter: Option<&Filter>,
        order: Option<Named<Order>>,
        reverse: bool,
        limit: usize,
        cursor: Option<&str>,
    ) -> PyResult<Object> {
        let order = order.map_or(Order::Added, |Named(order)| order);
        let page = self.read(py, |snapshot| {
            snapshot.episodes_where(&or_all(filter)).ordered_by(order).reversed(reverse).page(limit, cursor)
        })?;
        result_of(
            py,
            "Page",
            Page { episodes: page.episodes.into_iter().map(EpisodeView).collect(), cursor: page.cursor },
        )
    }

    #[pyo3(signature = (by=None, *, filter=None))]
    fn stats(&self, py: Python, by: Option<&str>, filter: Option<&Filter>) -> PyResult<Vec<Object>> {
        let groups = self.read(py, |snapshot| snapshot.stats(by, &or_all(filter)))?;
        groups.iter().map(|group| result(py, "Stats", group)).collect()
    }

    #[pyo3(signature = (*, task_keys=None, filter=None))]
    fn diagnose(
        &self,
        py: Python,
        task_keys: Option<Many<String>>,
        filter: Option<&Filter>,
    ) -> PyResult<Object> {
        let keys = task_keys.map(|Many(keys)| keys).unwrap_or_default();
        result(py, "Diagnosis", &self.read(py, |snapshot| snapshot.diagnose(&keys, &or_all(filter)))?)
    }

    #[pyo3(signature = (**options))]
    fn eval_next(&self, py: Python, options: Option<&Dict>) -> PyResult<Object> {
        self.eval_actions(py, Query::Next, options)
    }

    #[pyo3(signature = (**options))]
    fn eval_suggest(&self, py: Python, options: Option<&Dict>) -> PyResult<Object> {
        self.eval_actions(py, Query::Suggest, options)
    }

    #[pyo3(signature = (**options))]
    fn eval_reward(&self, py: Python, options: Option<&Dict>) -> PyResult<Object> {
        let rewards = Keywords::read(options, |given| {
            Ok(Rewards {
                representation: given.take("representation")?.map(|Named(one)| one),
                progress: given.take("progress")?.unwrap_or_default(),
                rule: given.rule()?.unwrap_or_default(),
                filter: given.filter()?.unwrap_or_default(),
            })
        })?;
        result(py, "Epic", &self.read(py, |snapshot| rewards.run(&snapshot, || {}))?)
    }

    #[pyo3(signature = (path, **options))]
    fn report(&self, py: Python, path: FilePath, options: Option<&Dict>) -> PyResult<Object> {
        let usual = Report::default();
        let report = Keywords::read(options, |given| {
            Ok(Report {
                name: given.take("name")?.unwrap_or(usual.name),
                filter: given.filter()?.unwrap_or_default(),
                task_keys: given.take("task_keys")?.map(|Many(keys)| keys).unwrap_or_default(),
                rule: given.rule()?.unwrap_or_default(),
                max_episodes: given.take("max_episodes")?.unwrap_or(usual.max_episodes),
                steps_shown: given.take("steps_shown")?.unwrap_or(usual.steps_shown),
            })
        })?;
        let page = self.read(py, |snapshot| report.write(&snapshot, path.0))?;
        result(py, "Report", &json!({"episodes": page.episodes, "left_out": page.left_out}))
    }

    fn info(&self, py: Python) -> PyResult<Object> {
        result(py, "Info", &self.read(py, |snapshot| Ok(snapshot.info()))?)
    }

    fn verify(&self, py: Python) -> PyResult<Object> {
        result(py, "Verification", &self.read(py, |snapshot| snapshot.verify())?)
    }

    #[pyo3(signature = (path, **options))]
    fn copy_to(&self, py: Python, path: FilePath, options: Option<&Dict>) -> PyResult<()> {
        let copying = Copying::read(options)?;
        self.read(py, |snapshot| copying.run(&snapshot, path))
    }

    #[pyo3(signature = (path, *, format=None, parquet=None, filter=None))]
    fn export(
        &self,
        py: Python,
        path: FilePath,
        format: Option<Named<ExportFormat>>,
        parquet: Option<bool>,
        filter: Option<&Filter>,
    ) -> PyResult<()> {
        let by_flag = parquet.map(|is| if is { ExportFormat::Parquet } else { ExportFormat::JsonLines });
        let format = format.map(|Named(format)| format).or(by_flag);
        self.read(py, |snapshot| export_to(&snapshot, &or_all(filter), path.0, format))
    }

    fn close(&self, py: Python) -> PyResult<()> {
        self.take_handle().map_or(Ok(()), |handle| call(py, || close(handle).or_raise()))
    }

    fn __enter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __exit__(&self, py: Python, _kind: Any, _error: Any, _traceback: Any) -> PyResult<()> {
        self.close(py)
    }

    fn __len__(&self, py: Python) -> PyResult<usize> {
        self.read(py, |snapshot| Ok(snapshot.info().episodes as usize))
    }

    fn __contains__(&self, py: Python, id: &str) -> PyResult<bool> {
        self.read(py, |snapshot| Ok(snapshot.episode(id)?.is_some()))
    }

    fn __getitem__(&self, py: Python, id: &str) -> PyResult<EpisodeView> {
        self.read(py, |snapshot| snapshot.require(id).map(EpisodeView))
    }

    fn __iter__(&self, py: Python) -> PyResult<EpisodeIterator> {
        self.read(py, |snapshot| Ok(EpisodeIterator(snapshot.episodes())))
    }
}

#[pyclass(frozen, extends = Queries, module = "episodb")]
pub struct Snapshot;

impl Snapshot {
    pub fn new(py: Python, snapshot: episodb::Snapshot) -> PyResult<Py<Self>> {
        Py::new(py, PyClassInitializer::from(Queries::new(Source::Fixed(snapshot))).add_subclass(Self))
    }
}
