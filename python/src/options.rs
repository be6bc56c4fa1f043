//! The options of queries.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::named;

/// A query's keyword arguments. Each is taken once, and any that is left over is refused.
pub struct Keywords<'a, 'py> {
    given: Option<&'a Bound<'py, PyDict>>,
    left: usize,
    known: Vec<&'static str>,
}

impl<'a, 'py> Keywords<'a, 'py> {
    pub fn new(given: Option<&'a Bound<'py, PyDict>>) -> Self {
        Self { given, left: given.map_or(0, |given| given.len()), known: Vec::new() }
    }

    /// None stands for the default.
    pub fn take<T: FromPyObjectOwned<'py>>(&mut self, name: &'static str) -> PyResult<Option<T>> {
        let Some(given) = self.given.filter(|_| self.left > 0) else { return Ok(None) };
        self.known.push(name);
        let Some(value) = given.get_item(name)? else { return Ok(None) };
        self.left -= 1;
        (!value.is_none()).then(|| named(&value, name)).transpose()
    }

    pub fn finish(self) -> PyResult<()> {
        let Some(given) = self.given.filter(|_| self.left > 0) else { return Ok(()) };
        let names = given.keys().into_iter().map(|name| name.to_string());
        let unknown: Vec<_> = names.filter(|name| !self.known.contains(&&**name)).collect();
        let (unknown, known) = (unknown.join(", "), self.known.join(", "));
        Err(PyTypeError::new_err(format!("unexpected keyword {unknown}; there are {known}")))
    }
}

/// Applies a builder's method if there is a value for it.
pub trait Maybe: Sized {
    fn maybe<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<T> Maybe for T {}

#[pyclass(frozen, module = "episodb")]
pub struct Weights(pub episodb::Weights);

#[pymethods]
impl Weights {
    #[new]
    #[pyo3(signature = (*, task=None, observation=None, history=None, state=None, recency=None))]
    fn new(
        task: Option<f32>,
        observation: Option<f32>,
        history: Option<f32>,
        state: Option<f32>,
        recency: Option<f32>,
    ) -> Self {
        let weights = episodb::Weights::new()
            .maybe(task, episodb::Weights::task)
            .maybe(observation, episodb::Weights::observation)
            .maybe(history, episodb::Weights::history)
            .maybe(state, episodb::Weights::state);
        Self(weights.maybe(recency, episodb::Weights::recency))
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.0)
    }
}

#[pyclass(frozen, module = "episodb")]
pub struct Rule(pub episodb::Rule);

#[pymethods]
impl Rule {
    #[new]
    #[pyo3(signature = (*, one_to_one=false, strict=false))]
    fn new(one_to_one: bool, strict: bool) -> Self {
        Self(episodb::Rule::new().one_to_one(one_to_one).strict(strict))
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.0)
    }
}

pub fn rule(given: &Option<Py<Rule>>) -> episodb::Rule {
    given.as_ref().map(|rule| rule.get().0).unwrap_or_default()
}
