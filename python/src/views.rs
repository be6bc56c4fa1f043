//! Stored episodes and steps. They keep their commit, and read it when asked.

use std::borrow::Cow;

use episodb::State;
use pyo3::prelude::*;

use crate::calls::call;
use crate::convert::{Object, array, loads, repr};
use crate::errors::OrRaise;

/// The `pymethods` of a class: its properties, each an expression of `$it` and `$py`, and then any others.
macro_rules! properties {
    ($class:ty, |$it:ident, $py:ident| { $($name:ident: $type:ty = $value:expr,)* } $($other:tt)*) => {
        #[pymethods]
        impl $class {
            $(#[getter]
            #[allow(unused_variables, reason = "few properties need the interpreter")]
            fn $name(&self, $py: Python) -> PyResult<$type> {
                let $it = self;
                Ok($value)
            })*
            $($other)*
        }
    };
}

pub(crate) use properties;

fn vector(py: Python, stored: episodb::Result<Option<Cow<[f32]>>>) -> PyResult<Option<Object>> {
    stored.or_raise()?.map(|vector| array(py, &vector)).transpose()
}

fn state(py: Python, stored: episodb::Result<Option<State>>) -> PyResult<Option<Object>> {
    stored.or_raise()?.map(|state| loads(py, &state)).transpose()
}

#[pyclass(frozen, module = "episodb")]
pub struct EpisodeView(pub episodb::EpisodeView);

/// What `pickle` is to call, and with which arguments.
type Reduced<'a> = PyResult<(Object, (Vec<u8>, &'a str, Option<usize>))>;

pub fn native(py: Python, name: &str) -> PyResult<Object> {
    py.import("episodb._native")?.getattr(name).map(Bound::unbind)
}

#[pyfunction(name = "_read_episode")]
pub fn read_episode(py: Python, bytes: Vec<u8>, id: &str, position: Option<usize>) -> PyResult<Object> {
    let episode = call(py, || {
        episodb::Database::from_bytes(bytes).and_then(|one| one.snapshot()?.require(id)).or_raise()
    })?;
    let episode = Bound::new(py, EpisodeView(episode))?.into_any();
    position
        .map_or(Ok(episode.clone()), |position| episode.getattr("steps")?.get_item(position))
        .map(Bound::unbind)
}

fn reduce<'a>(py: Python, episode: &'a episodb::EpisodeView, position: Option<usize>) -> Reduced<'a> {
    Ok((native(py, "_read_episode")?, (call(py, || episode.to_bytes().or_raise())?, episode.id(), position)))
}

properties! {
    EpisodeView, |view, py| {
        id: &str = view.0.id(),
        base: Option<usize> = view.0.base(),
        file: Option<String> = view.0.file().map(|path| path.display().to_string()),
        task: Option<&str> = view.0.task(),
        task_vector: Option<Object> = vector(py, view.0.task_vector())?,
        goal: Option<Object> = state(py, view.0.goal())?,
        outcome: Option<f64> = view.0.outcome(),
        failed: bool = view.0.failed(),
        start_time: Option<f64> = view.0.start_time(),
        unfinished: bool = !view.0.is_finished(),
        metadata: Object = loads(py, &view.0.metadata().or_raise()?)?,
        steps: Vec<StepView> = StepView::all(&view.0, &view.0.steps().or_raise()?),
        cursor: u64 = view.0.cursor().into(),
    }

    fn __reduce__(&self, py: Python) -> Reduced<'_> {
        reduce(py, &self.0, None)
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        Ok(format!("<EpisodeView {} of {} steps>", repr(py, self.0.id())?, self.0.step_count()))
    }
}

#[pyclass(module = "episodb")]
pub struct EpisodeIterator(pub episodb::Episodes);

#[pymethods]
impl EpisodeIterator {
    fn __iter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __next__(&mut self) -> PyResult<Option<EpisodeView>> {
        Ok(self.0.next().transpose().or_raise()?.map(EpisodeView))
    }
}

#[pyclass(frozen, module = "episodb")]
pub struct StepView {
    episode: episodb::EpisodeView,
    step: episodb::StepView,
}

impl StepView {
    pub fn new(episode: &episodb::EpisodeView, step: &episodb::StepView) -> Self {
        Self { episode: episode.clone(), step: step.clone() }
    }

    pub fn all(episode: &episodb::EpisodeView, steps: &[episodb::StepView]) -> Vec<Self> {
        steps.iter().map(|step| Self::new(episode, step)).collect()
    }
}

properties! {
    StepView, |view, py| {
        position: usize = view.step.position(),
        observation: Option<&str> = view.step.observation(),
        vector: Option<Object> = vector(py, view.step.observation_vector())?,
        action: Option<&str> = view.step.action(),
        action_vector: Option<Object> = vector(py, view.step.action_vector())?,
        thought: Option<&str> = view.step.thought(),
        time: Option<f64> = view.step.time(),
        reward: Option<f64> = view.step.reward(),
        progress: Option<f64> = view.step.progress(),
        state: Option<Object> = state(py, view.step.state())?,
        goal: Option<Object> = state(py, view.step.goal())?,
    }

    fn __reduce__(&self, py: Python) -> Reduced<'_> {
        reduce(py, &self.episode, Some(self.step.position()))
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        Ok(format!("<StepView {} of {}>", self.step.position(), repr(py, self.episode.id())?))
    }
}
