//! What turns a database's texts into vectors: a model, a server or any Python callable.

use std::sync::Arc;

use episodb::embed::{DEFAULT_MODEL, SentenceModel};
use episodb::llm::ServerEmbedder;
use episodb::{EmbedError, Embedder as _, EmbedderId, Snapshot};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyEllipsis;

use crate::bytecode::run;
use crate::calls::{call, call_back};
use crate::convert::{Any, FilePath, Many, array, from_python, numbers};
use crate::errors::{EmbedderError, OrRaise, exception};
use crate::llm::Client;
use crate::models::Shared;

/// Two runs of one model agree far better than this, and its relatives, such as a fine-tuning, far worse.
const SAME_MODEL_COSINE: f64 = 0.99;
/// About a second's embedding, after which Ctrl-C is heard.
const TEXTS_BETWEEN_SIGNALS: usize = 256;
/// The name that a file records for a callable of no stated identity.
const CALLABLE: &str = "a Python callable";
/// What it is known by.
const PROBES: [&str; 4] =
    ["Open the door.", "a red apple on the table", "What is your order number?", "error 404"];

#[pyclass(frozen, module = "episodb")]
pub struct Model {
    embedder: Shared,
    /// A server answers to any name, so its id proves nothing.
    served: Option<ServerEmbedder>,
}

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (name_or_folder=None))]
    fn new(py: Python, name_or_folder: Option<FilePath>) -> PyResult<Self> {
        let load = || match name_or_folder.map_or_else(|| DEFAULT_MODEL.into(), |given| given.0) {
            folder if folder.is_dir() => SentenceModel::from_dir(folder),
            name => SentenceModel::from_hub(&name.to_string_lossy()),
        };
        Ok(Self { embedder: Arc::new(call(py, || load().or_raise())?), served: None })
    }

    #[staticmethod]
    fn served(py: Python, client: &Client) -> PyResult<Self> {
        let served = call(py, || ServerEmbedder::connect(client.0.clone()).or_raise())?;
        Ok(Self { embedder: Arc::new(served.clone()), served: Some(served) })
    }

    #[getter]
    fn name(&self) -> String {
        self.embedder.id().name().into()
    }

    #[getter]
    fn dimension(&self) -> usize {
        self.embedder.id().dimension()
    }

    fn __call__<'py>(&self, py: Python<'py>, texts: Many<PyBackedStr>) -> PyResult<Any<'py>> {
        let texts: Vec<&str> = texts.0.iter().map(|text| &**text).collect();
        let mut numbers = Vec::new();
        for batch in texts.chunks(TEXTS_BETWEEN_SIGNALS) {
            numbers.extend(
                call(py, || self.embedder.embed(batch).map_err(|error| exception(&*error)))?.concat(),
            );
        }
        array(py, &numbers)?.call_method1("reshape", (texts.len(), self.dimension()))
    }
}

struct Callable {
    function: Py<PyAny>,
    id: EmbedderId,
}

fn rows(function: &Any, texts: &[&str]) -> PyResult<Vec<Vec<f32>>> {
    let (numbers, dimension) = numbers(&run(function, (texts,), None)?, 2)?;
    Ok(numbers.chunks(dimension.max(1)).map(<[f32]>::to_vec).collect())
}

impl episodb::Embedder for Callable {
    fn id(&self) -> EmbedderId {
        self.id.clone()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        Ok(call_back(|py| rows(self.function.bind(py), texts))?)
    }
}

#[pyclass(frozen, module = "episodb")]
pub struct Embedder(Shared);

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

/// The `embedder` argument.
pub enum Choice {
    /// The file's own, or the one that a new file's first episodes call for.
    Automatic,
    None,
    Known(Shared),
    Served(Box<ServerEmbedder>),
    Callable(Py<PyAny>),
}

from_python!(Choice, |object| Ok(if object.is_none() {
    Self::None
} else if object.is_instance_of::<PyEllipsis>() {
    Self::Automatic
} else if let Ok(model) = object.cast::<Model>() {
    let Model { embedder, served } = model.get();
    served.clone().map_or_else(|| Self::Known(embedder.clone()), |served| Self::Served(served.into()))
} else if let Ok(embedder) = object.cast::<Embedder>() {
    Self::Known(embedder.get().0.clone())
} else if object.is_callable() {
    Self::Callable(object.clone().unbind())
} else {
    return Err(PyTypeError::new_err("an embedder is a Model, an Embedder, a callable or None"));
}));

impl Choice {
    /// The embedder that the caller gave, once it has shown that it fits `file`. Call it without the GIL.
    pub fn given(self, file: &Snapshot) -> PyResult<Option<Shared>> {
        Ok(Some(match self {
            Self::Automatic | Self::None => return Ok(None),
            Self::Known(embedder) => embedder,
            Self::Served(served) => {
                served.check_against(file).map_err(|error| exception(&*error))?;
                Arc::new(*served)
            }
            Self::Callable(function) => Arc::new(identify(function, file)?),
        }))
    }
}

/// A callable takes the file's id if it embeds a stored text as the file did. Otherwise it gets its own.
fn identify(function: Py<PyAny>, file: &Snapshot) -> PyResult<Callable> {
    let recorded = file.info().embedder;
    let mut callable =
        Callable { function, id: recorded.clone().unwrap_or_else(|| EmbedderId::new("", "", 0)) };
    if recorded.is_some() && reproduces(&callable, file)? {
        return Ok(callable);
    }
    let vectors = callable.embed(&PROBES).map_err(|error| exception(&*error))?;
    // Which component is largest survives the rounding that differs between machines.
    let peak =
        |vector: &Vec<f32>| (0..vector.len()).max_by(|&a, &b| vector[a].total_cmp(&vector[b])).unwrap_or(0);
    let fingerprint = format!("peaks {:?}", vectors.iter().map(peak).collect::<Vec<_>>());
    callable.id = EmbedderId::new(CALLABLE, fingerprint, vectors.first().map_or(0, Vec::len));
    Ok(callable)
}

/// Related models can share a callable's fingerprint, so a file to be merged is tested as one to be opened is.
pub fn check_merge(embedder: &dyn episodb::Embedder, other: &Snapshot) -> PyResult<()> {
    let seems_ours = |id: EmbedderId| id.name() == CALLABLE && id.is_same_model(&embedder.id());
    if other.info().embedder.is_some_and(seems_ours) { reproduces(embedder, other).map(drop) } else { Ok(()) }
}

/// Refuses an embedder that gives a stored text another vector. False if `file` has no text to try.
fn reproduces(embedder: &dyn episodb::Embedder, file: &Snapshot) -> PyResult<bool> {
    match file.likeness_of(embedder).map_err(|error| exception(&*error))? {
        Some(cosine) if cosine >= SAME_MODEL_COSINE => Ok(true),
        Some(cosine) => Err(EmbedderError::new_err(format!(
            "wrong embedder: the database uses {}, and this one's vector for a stored text has a cosine of \
             {cosine:.3} with the stored one",
            embedder.id()
        ))),
        None => Ok(false),
    }
}
