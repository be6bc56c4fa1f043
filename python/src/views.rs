//! Stored episodes and steps. They keep their snapshot, and read it when asked.

use std::collections::BTreeMap;
use std::sync::Arc;

use episodb::{Info, Snapshot};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::convert::{Any, array, scalar, world};
use crate::errors::{NoSuchEpisodeError, OrRaise};

#[pyclass(frozen, module = "episodb")]
#[derive(Clone)]
pub struct EpisodeView {
    snapshot: Snapshot,
    id: Arc<str>,
}

impl EpisodeView {
    pub fn new(snapshot: &Snapshot, episode: &episodb::EpisodeView) -> Self {
        Self { snapshot: snapshot.clone(), id: episode.id().into() }
    }

    pub fn find<'s>(snapshot: &'s Snapshot, id: &str) -> PyResult<episodb::EpisodeView<'s>> {
        snapshot
            .episode(id)
            .or_raise()?
            .ok_or_else(|| NoSuchEpisodeError::new_err(format!("there is no episode {id:?}")))
    }

    pub fn read(&self) -> PyResult<episodb::EpisodeView<'_>> {
        Self::find(&self.snapshot, &self.id)
    }

    pub fn database(&self) -> Info {
        self.snapshot.info()
    }

    pub fn step(&self, position: usize) -> StepView {
        StepView { episode: self.clone(), position }
    }
}

#[pymethods]
impl EpisodeView {
    #[getter]
    pub fn id(&self) -> &str {
        &self.id
    }

    #[getter]
    fn task(&self) -> PyResult<Option<&str>> {
        Ok(self.read()?.task())
    }

    #[getter]
    fn task_vector<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        self.read()?.task_vector().or_raise()?.map(|vector| array(py, &vector)).transpose()
    }

    #[getter]
    fn goal<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        self.read()?.goal().or_raise()?.map(|goal| world(py, &goal)).transpose()
    }

    #[getter]
    fn outcome(&self) -> PyResult<Option<f64>> {
        Ok(self.read()?.outcome())
    }

    #[getter]
    fn failed(&self) -> PyResult<bool> {
        Ok(self.read()?.failed())
    }

    #[getter]
    fn start_time(&self) -> PyResult<Option<f64>> {
        Ok(self.read()?.start_time())
    }

    #[getter]
    fn unfinished(&self) -> PyResult<bool> {
        Ok(!self.read()?.is_finished())
    }

    #[getter]
    fn metadata<'py>(&self, py: Python<'py>) -> PyResult<BTreeMap<&str, Any<'py>>> {
        self.read()?
            .metadata()
            .or_raise()?
            .iter()
            .map(|(&key, value)| Ok((key, scalar(py, value)?)))
            .collect()
    }

    #[getter]
    fn steps(&self) -> PyResult<Vec<StepView>> {
        Ok((0..self.read()?.step_count()).map(|position| self.step(position)).collect())
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<EpisodeView {:?} of {} steps>", self.id, self.read()?.step_count()))
    }
}

#[pyclass(frozen, module = "episodb")]
pub struct StepView {
    episode: EpisodeView,
    #[pyo3(get)]
    position: usize,
}

impl StepView {
    fn read(&self) -> PyResult<episodb::StepView<'_>> {
        let step = self.episode.read()?.steps_in(self.position..self.position + 1).or_raise()?.pop();
        step.ok_or_else(|| PyIndexError::new_err("the episode has no such step"))
    }
}

#[pymethods]
impl StepView {
    #[getter]
    fn observation(&self) -> PyResult<Option<&str>> {
        Ok(self.read()?.observation())
    }

    #[getter]
    fn vector<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        self.read()?.observation_vector().or_raise()?.map(|vector| array(py, &vector)).transpose()
    }

    #[getter]
    fn action(&self) -> PyResult<Option<&str>> {
        Ok(self.read()?.action())
    }

    #[getter]
    fn action_vector<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        self.read()?.action_vector().or_raise()?.map(|vector| array(py, &vector)).transpose()
    }

    #[getter]
    fn thought(&self) -> PyResult<Option<&str>> {
        Ok(self.read()?.thought())
    }

    #[getter]
    fn time(&self) -> PyResult<Option<f64>> {
        Ok(self.read()?.time())
    }

    #[getter]
    fn reward(&self) -> PyResult<Option<f64>> {
        Ok(self.read()?.reward())
    }

    #[getter]
    fn progress(&self) -> PyResult<Option<f64>> {
        Ok(self.read()?.progress())
    }

    #[getter]
    fn state<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        self.read()?.state().or_raise()?.map(|state| world(py, &state)).transpose()
    }

    #[getter]
    fn goal<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        self.read()?.goal().or_raise()?.map(|goal| world(py, &goal)).transpose()
    }

    fn __repr__(&self) -> String {
        format!("<StepView {} of {:?}>", self.position, self.episode.id)
    }
}
