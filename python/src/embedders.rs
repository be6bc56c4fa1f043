//! What turns a database's texts into vectors: a model, a server or any Python callable.

use std::sync::Arc;

use episodb::embed::DEFAULT_MODEL;
use episodb::llm::ServerEmbedder;
use episodb::{Database, EmbedError, EmbedderId, Models, OpenOptions};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyEllipsis;

use crate::bytecode::run;
use crate::calls::{call, call_back};
use crate::convert::{FilePath, Many, Object, array, from_python, numbers};
use crate::errors::{OrRaise, exception};
use crate::llm::{Client, log};

/// About a second's embedding, after which Ctrl-C is heard.
const TEXTS_BETWEEN_SIGNALS: usize = 256;
/// The name that a file records for a callable of no stated identity.
const CALLABLE: &str = "a Python callable";

#[pyclass(frozen, module = "episodb")]
pub struct Model(Arc<dyn episodb::Embedder>);

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (name_or_folder=None))]
    fn new(py: Python, name_or_folder: Option<FilePath>) -> PyResult<Self> {
        let name = name_or_folder.map_or_else(|| DEFAULT_MODEL.into(), |given| given.0);
        call(py, || Models::default().on_wait(log).load(name).map(Self).or_raise())
    }

    #[staticmethod]
    fn served(py: Python, client: &Client) -> PyResult<Self> {
        Ok(Self(Arc::new(call(py, || ServerEmbedder::connect(client.client.clone()).or_raise())?)))
    }

    #[getter]
    fn name(&self) -> String {
        self.0.id().name().into()
    }

    #[getter]
    fn dimension(&self) -> usize {
        self.0.id().dimension()
    }

    fn __call__(&self, py: Python, texts: Many<PyBackedStr>) -> PyResult<Object> {
        let texts: Vec<&str> = texts.0.iter().map(|text| &**text).collect();
        let mut numbers = Vec::new();
        for batch in texts.chunks(TEXTS_BETWEEN_SIGNALS) {
            numbers.extend(call(py, || self.0.embed(batch).map_err(|error| exception(&*error)))?.concat());
        }
        array(py, &numbers)?.call_method1(py, "reshape", (texts.len(), self.dimension()))
    }
}

struct Callable {
    function: Py<PyAny>,
    id: EmbedderId,
}

fn embed(function: &Py<PyAny>, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
    let (numbers, dimension) = call_back(|py| numbers(&run(function.bind(py), (texts,), None)?, 2))?;
    Ok(numbers.chunks(dimension.max(1)).map(<[f32]>::to_vec).collect())
}

impl episodb::Embedder for Callable {
    fn id(&self) -> EmbedderId {
        self.id.clone()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        embed(&self.function, texts)
    }
}

#[pyclass(frozen, module = "episodb")]
pub struct Embedder(Arc<Callable>);

#[pymethods]
impl Embedder {
    #[new]
    #[pyo3(signature = (function, *, name, dimension, fingerprint=None))]
    fn new(function: Py<PyAny>, name: &str, dimension: usize, fingerprint: Option<&str>) -> Self {
        Self(Arc::new(Callable {
            function,
            id: EmbedderId::new(name, fingerprint.unwrap_or(name), dimension),
        }))
    }
}

/// The `embedder` argument, as the options that it stands for.
pub struct Choice(pub OpenOptions);

impl Choice {
    /// The file's own model, or the one that a new file's first episodes call for.
    pub fn automatic() -> Self {
        Self(Database::options().models(Models::from_env().on_wait(log)))
    }
}

from_python!(Choice, |object| Ok(Self(if object.is_none() {
    Database::options()
} else if object.is_instance_of::<PyEllipsis>() {
    Self::automatic().0
} else if let Ok(model) = object.cast::<Model>() {
    Database::options().embedder(model.get().0.clone())
} else if let Ok(embedder) = object.cast::<Embedder>() {
    Database::options().embedder(embedder.get().0.clone())
} else if object.is_callable() {
    let function = object.clone().unbind();
    Database::options().embedding_function(CALLABLE, move |texts| embed(&function, texts))
} else {
    return Err(PyTypeError::new_err("an embedder is a Model, an Embedder, a callable or None"));
})));
