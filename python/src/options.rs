//! Keywords, and the options of queries that are objects.

use episodb::Secrets;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;

use crate::convert::{Any, Many, loads, named, repr};
use crate::errors::{InputError, OrRaise};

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

    pub fn rule(&mut self) -> PyResult<Option<episodb::Rule>> {
        Ok(self.take::<Py<Rule>>("rule")?.map(|rule| rule.get().0))
    }

    pub fn weights(&mut self) -> PyResult<Option<episodb::Weights>> {
        Ok(self.take::<Py<Weights>>("weights")?.map(|weights| weights.get().0))
    }

    /// Reads the keywords with `take`, and refuses any others.
    pub fn read<T>(
        given: Option<&'a Bound<'py, PyDict>>,
        take: impl FnOnce(&mut Self) -> PyResult<T>,
    ) -> PyResult<T> {
        let mut given = Self::new(given);
        take(&mut given).and_then(|taken| given.finish().map(|()| taken))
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

    fn __repr__(&self, py: Python) -> PyResult<String> {
        describe(py, "Weights", &self.0)
    }
}

#[pyclass(frozen, module = "episodb")]
pub struct Rule(pub episodb::Rule);

#[pymethods]
impl Rule {
    #[new]
    #[pyo3(signature = (*, paper=false, one_to_one=false, strict=false))]
    fn new(paper: bool, one_to_one: bool, strict: bool) -> Self {
        Self(episodb::Rule::new().paper(paper).one_to_one(one_to_one).strict(strict))
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        describe(py, "Rule", &self.0)
    }
}

fn describe(py: Python, class: &str, options: &impl Serialize) -> PyResult<String> {
    as_call(class, loads(py, options)?.bind(py))
}

/// How `class` is called with the dict `keywords`.
pub fn as_call(class: &str, keywords: &Any) -> PyResult<String> {
    let keyword = |(name, value)| Ok(format!("{name}={}", repr(keywords.py(), value)?));
    let keywords = keywords.cast::<PyDict>()?.iter().map(keyword).collect::<PyResult<Vec<_>>>()?;
    Ok(format!("{class}({})", keywords.join(", ")))
}

/// The keywords `keep_secrets` and `secret_patterns`.
pub fn secrets(are_kept: bool, patterns: Option<Many<String>>) -> PyResult<Secrets> {
    let patterns = patterns.map(|Many(patterns)| patterns).unwrap_or_default();
    match are_kept {
        true if patterns.is_empty() => Ok(Secrets::keep()),
        true => Err(InputError::new_err("secret_patterns cannot be used with keep_secrets")),
        false => {
            patterns.iter().try_fold(Secrets::new(), |secrets, pattern| secrets.pattern(pattern)).or_raise()
        }
    }
}
