//! All that can be read, from a database's newest commit or from a snapshot.

use std::sync::{Mutex, PoisonError};

use episodb::Rewards;
use episodb::import::{ExportFormat, export_to};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::asking::{Common, Facets, Next, Suggest, with_common};
use crate::calls::{call, call_to_the_end};
use crate::convert::{Any, FilePath, Input, Many, World, list_of, result};
use crate::errors::{OrRaise, closed};
use crate::filter::{Filter, conditions};
use crate::handle::Handle;
use crate::hits::{Continuation, Hit, Suggestion};
use crate::options::{self, Keywords, Maybe, Rule};
use crate::scorer::Scorer;
use crate::views::EpisodeView;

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
        work: impl FnOnce(episodb::Snapshot) -> PyResult<T> + Send,
    ) -> PyResult<T> {
        let source = self.source()?;
        call(py, || match source {
            Source::Newest(handle) => work(handle.snapshot().or_raise()?),
            Source::Fixed(snapshot) => work(snapshot),
        })
    }
}

impl Drop for Queries {
    /// The last handle erases what was deleted, which is too slow to keep the GIL for.
    fn drop(&mut self) {
        if let Some(handle) = self.take_handle() {
            Python::try_attach(|py| {
                call_to_the_end(py, || {
                    drop(handle);
                    Ok(())
                })
            });
        }
    }
}

fn common(options: Option<&Bound<PyDict>>) -> PyResult<Common> {
    let mut given = Keywords::new(options);
    let common = Common::take(&mut given)?;
    given.finish().map(|()| common)
}

#[pymethods]
impl Queries {
    #[pyo3(signature = (observation, **options))]
    fn search(&self, py: Python, observation: Input, options: Option<&Bound<PyDict>>) -> PyResult<Vec<Hit>> {
        let common = common(options)?;
        let found = self.read(py, |snapshot| {
            let (hits, plan) =
                with_common!(snapshot.search(&observation), common).run_with_plan().or_raise()?;
            Ok((Hit::steps(&snapshot, &hits), plan))
        })?;
        common.report(py, found)
    }

    #[pyo3(signature = (observations, **options))]
    fn search_batch(
        &self,
        py: Python,
        observations: Many<Input>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Vec<Vec<Hit>>> {
        let common = common(options)?.without_plan()?;
        self.read(py, |snapshot| {
            let queries: Vec<_> =
                observations.0.iter().map(|seen| with_common!(snapshot.search(seen), common)).collect();
            episodb::run_batch(&queries)
                .into_iter()
                .map(|hits| Ok(Hit::steps(&snapshot, &hits.or_raise()?)))
                .collect()
        })
    }

    #[pyo3(signature = (task, **options))]
    fn similar(&self, py: Python, task: Input, options: Option<&Bound<PyDict>>) -> PyResult<Vec<Hit>> {
        let common = common(options)?;
        let found = self.read(py, |snapshot| {
            let (hits, plan) = with_common!(snapshot.similar(&task), common).run_with_plan().or_raise()?;
            Ok((Hit::episodes(&snapshot, &hits), plan))
        })?;
        common.report(py, found)
    }

    #[pyo3(signature = (**options))]
    fn continuations(&self, py: Python, options: Option<&Bound<PyDict>>) -> PyResult<Vec<Continuation>> {
        let mut given = Keywords::new(options);
        let (facets, next) = (Facets::take(&mut given)?, Next::take(given)?);
        next.ranking.common.report(py, self.read(py, |snapshot| next.run(snapshot, facets.situation()))?)
    }

    #[pyo3(signature = (**options))]
    fn causal_search(&self, py: Python, options: Option<&Bound<PyDict>>) -> PyResult<Vec<Continuation>> {
        self.continuations(py, options)
    }

    #[pyo3(signature = (situations, **options))]
    fn continuations_batch(
        &self,
        py: Python,
        situations: Many<Bound<PyDict>>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Vec<Vec<Continuation>>> {
        let facets = |situation| {
            let mut given = Keywords::new(Some(situation));
            let facets = Facets::take(&mut given)?;
            given.finish().map(|()| facets)
        };
        let all = situations.0.iter().map(facets).collect::<PyResult<Vec<_>>>()?;
        let mut next = Next::take(Keywords::new(options))?;
        next.ranking.common = next.ranking.common.without_plan()?;
        self.read(py, |snapshot| next.run_batch(snapshot, &all))
    }

    #[pyo3(signature = (**options))]
    fn suggest(&self, py: Python, options: Option<&Bound<PyDict>>) -> PyResult<Vec<Suggestion>> {
        let mut given = Keywords::new(options);
        let (facets, suggest) = (Facets::take(&mut given)?, Suggest::take(given.take("admissible")?, given)?);
        suggest
            .ranking
            .common
            .report(py, self.read(py, |snapshot| suggest.run(snapshot, facets.situation()))?)
    }

    #[pyo3(signature = (state, *, rule=None, **options))]
    fn matches(
        &self,
        py: Python,
        state: World,
        rule: Option<Py<Rule>>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Vec<Hit>> {
        let common = common(options)?;
        let found = self.read(py, |snapshot| {
            let query = snapshot.matches(&state.0).rule(options::rule(&rule));
            let (hits, plan) = with_common!(query, common).run_with_plan().or_raise()?;
            Ok((Hit::steps(&snapshot, &hits), plan))
        })?;
        common.report(py, found)
    }

    #[pyo3(signature = (*, goal=None, progress=false, rule=None, filter=None))]
    fn rewards<'py>(
        &self,
        py: Python<'py>,
        goal: Option<World>,
        progress: bool,
        rule: Option<Py<Rule>>,
        filter: Option<Py<Filter>>,
    ) -> PyResult<Vec<Any<'py>>> {
        let curves: Vec<(_, Vec<_>, _)> = self.read(py, |snapshot| {
            let query = snapshot.rewards().rule(options::rule(&rule)).progress(progress);
            let query = query.maybe(goal.as_ref().map(|goal| &goal.0), Rewards::goal);
            let curves = query.maybe(conditions(&filter), Rewards::filter).run().or_raise()?;
            let owned = |curve: &episodb::RewardCurve| {
                (
                    EpisodeView::new(&snapshot, curve.episode()),
                    curve.positions().collect(),
                    curve.rewards().to_vec(),
                )
            };
            Ok(curves.iter().map(owned).collect())
        })?;
        list_of(&curves, |(episode, positions, rewards)| {
            result!(
                py,
                RewardCurve {
                    episode: episode.clone(),
                    positions: positions,
                    rewards: crate::convert::array(py, rewards)?
                }
            )
        })
    }

    #[pyo3(signature = (goal, *, rule=None))]
    fn scorer(&self, py: Python, goal: World, rule: Option<Py<Rule>>) -> PyResult<Scorer> {
        self.read(py, |snapshot| Ok(Scorer::new(snapshot, &goal.0, options::rule(&rule))))
    }

    #[pyo3(signature = (filter=None))]
    fn episodes(&self, py: Python, filter: Option<Py<Filter>>) -> PyResult<Vec<EpisodeView>> {
        self.read(py, |snapshot| {
            let episodes =
                snapshot.episodes_where(conditions(&filter).unwrap_or(&episodb::Filter::new())).or_raise()?;
            Ok(episodes.iter().map(|episode| EpisodeView::new(&snapshot, episode)).collect())
        })
    }

    fn info<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let info = self.read(py, |snapshot| Ok(snapshot.info()))?;
        result!(
            py,
            Info {
                episodes: info.episodes,
                failed_episodes: info.failed_episodes,
                steps: info.steps,
                texts: info.texts,
                vectors: info.vectors,
                objects: info.objects,
                dimension: info.dimension,
                embedder: info.embedder.as_ref().map(episodb::EmbedderId::name),
                indexed_vectors: info.indexed_vectors,
                is_reduced: info.is_reduced,
                segments: info.segments,
                file_bytes: info.file_bytes,
                dead_bytes: info.dead_bytes,
                is_erasure_due: info.is_erasure_due,
            }
        )
    }

    fn verify<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let found = self.read(py, |snapshot| snapshot.verify().or_raise())?;
        let damage: Vec<_> = found.damage.iter().map(ToString::to_string).collect();
        result!(
            py,
            Verification { is_sound: found.is_sound(), damage: damage, hurt_episodes: &found.hurt_episodes }
        )
    }

    #[pyo3(signature = (path, *, reduced=false))]
    fn copy_to(&self, py: Python, path: FilePath, reduced: bool) -> PyResult<()> {
        self.read(py, |snapshot| {
            if reduced { snapshot.copy_reduced_to(path.0) } else { snapshot.copy_to(path.0) }.or_raise()
        })
    }

    #[pyo3(signature = (path, *, parquet=None, filter=None))]
    fn export(
        &self,
        py: Python,
        path: FilePath,
        parquet: Option<bool>,
        filter: Option<Py<Filter>>,
    ) -> PyResult<()> {
        let format = parquet.map(|is| if is { ExportFormat::Parquet } else { ExportFormat::JsonLines });
        self.read(py, |snapshot| {
            export_to(&snapshot, conditions(&filter).unwrap_or(&episodb::Filter::new()), path.0, format)
                .or_raise()
        })
    }

    fn close(&self, py: Python) -> PyResult<()> {
        self.take_handle().map_or(Ok(()), |handle| call(py, || handle.close().or_raise()))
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
        self.read(py, |snapshot| Ok(snapshot.episode(id).or_raise()?.is_some()))
    }

    fn __getitem__(&self, py: Python, id: &str) -> PyResult<EpisodeView> {
        self.read(py, |snapshot| Ok(EpisodeView::new(&snapshot, &EpisodeView::find(&snapshot, id)?)))
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyIterator>> {
        self.episodes(py, None)?.into_pyobject(py)?.try_iter()
    }
}

#[pyclass(frozen, extends = Queries, module = "episodb")]
pub struct Snapshot;

impl Snapshot {
    pub fn new(py: Python, snapshot: episodb::Snapshot) -> PyResult<Py<Self>> {
        Py::new(py, PyClassInitializer::from(Queries::new(Source::Fixed(snapshot))).add_subclass(Self))
    }
}
