//! Changing a database.

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;

use crate::calls::call;
use crate::convert::{Any, Scalar};
use crate::embedders::check_merge;
use crate::episodes::NewStep;
use crate::errors::{OrRaise, RolledBackError, closed};
use crate::handle::Origin;
use crate::queries::Queries;
use crate::staging::Staging;
use crate::storing::{Whole, has_vectors, origin_of_texts};

#[pyclass(module = "episodb")]
pub struct Transaction {
    open: Option<Staging>,
    has_stored: bool,
    /// Whether an exception has rolled it back, which a block that caught it must not take for a commit.
    is_lost: bool,
    process: u32,
}

impl Transaction {
    pub fn new(staging: Staging) -> Self {
        Self { open: Some(staging), has_stored: false, is_lost: false, process: std::process::id() }
    }

    /// To roll back in a child would cut off what the parent is writing, and release its lock.
    fn disown_if_inherited(&mut self) -> bool {
        let is_inherited = self.process != std::process::id();
        std::mem::forget(self.open.take_if(|_| is_inherited));
        is_inherited
    }

    fn own(&mut self) -> PyResult<&mut Staging> {
        if self.disown_if_inherited() {
            return Err(PyRuntimeError::new_err("the transaction belongs to the process that began it"));
        }
        if self.is_lost {
            return Err(RolledBackError::new_err(
                "an earlier exception rolled the transaction back; begin another",
            ));
        }
        self.open.as_mut().ok_or_else(|| closed("transaction"))
    }

    /// Gives a new file the model of `origin`. If that cannot be loaded, the transaction is as it was.
    fn settle(&mut self, py: Python, origin: Option<Origin>) -> PyResult<()> {
        let Some((handle, origin)) = self.own()?.unsettled().zip(origin) else { return Ok(()) };
        let embedder = call(py, || handle.embedder_for(origin))?;
        let staging = self.open.take();
        let settled = call(py, || staging.map(|staging| staging.settle(embedder)).transpose().or_raise());
        self.open = settled.inspect_err(|_| self.is_lost = true)?;
        Ok(())
    }

    fn store(
        &mut self,
        py: Python,
        whole: Whole,
        store: fn(&mut episodb::Transaction, episodb::Episode) -> episodb::Result<()>,
    ) -> PyResult<()> {
        let origin = whole.origin();
        self.change(py, |transaction| store(transaction, whole.episode))?;
        self.has_stored = true;
        self.settle(py, origin)
    }

    fn change<T: Send>(
        &mut self,
        py: Python,
        work: impl FnOnce(&mut episodb::Transaction) -> episodb::Result<T> + Send,
    ) -> PyResult<T> {
        let transaction = self.own()?.transaction();
        let mut is_stopped = false;
        let note = |error: &episodb::Error| is_stopped = matches!(error, episodb::Error::Interrupted);
        call(py, || work(transaction).inspect_err(note).or_raise()).inspect_err(|error| {
            // Ctrl-C may also come as the exception of a Python embedder.
            if is_stopped || error.is_instance_of::<PyKeyboardInterrupt>(py) {
                (self.open, self.is_lost) = (None, true);
            }
        })
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.disown_if_inherited();
    }
}

#[pymethods]
impl Transaction {
    fn insert(&mut self, py: Python, episode: Whole) -> PyResult<()> {
        self.store(py, episode, episodb::Transaction::insert)
    }

    fn replace(&mut self, py: Python, episode: Whole) -> PyResult<()> {
        self.store(py, episode, episodb::Transaction::replace)
    }

    fn append(&mut self, py: Python, id: &str, step: NewStep) -> PyResult<()> {
        let origin = has_vectors(&step.0).then_some(Origin::Known(None));
        self.change(py, |transaction| transaction.append(id, step.0))?;
        self.settle(py, origin)
    }

    fn finish(&mut self, py: Python, id: &str) -> PyResult<()> {
        self.change(py, |transaction| transaction.finish(id))
    }

    fn set_outcome(&mut self, py: Python, id: &str, outcome: Option<f64>) -> PyResult<()> {
        self.change(py, |transaction| transaction.set_outcome(id, outcome))
    }

    fn set_metadata(&mut self, py: Python, id: &str, key: &str, value: Scalar) -> PyResult<()> {
        self.change(py, |transaction| transaction.set_metadata(id, key, value.0))
    }

    fn remove_metadata(&mut self, py: Python, id: &str, key: &str) -> PyResult<()> {
        self.change(py, |transaction| transaction.remove_metadata(id, key))
    }

    fn delete(&mut self, py: Python, id: &str) -> PyResult<bool> {
        self.change(py, |transaction| transaction.delete(id))
    }

    fn merge(&mut self, py: Python, other: &Queries) -> PyResult<()> {
        let other = other.read(py, Ok)?;
        if let Some(given) = self.own()?.handle.given() {
            call(py, || check_merge(given, &other))?;
        }
        let info = other.info();
        self.settle(py, (!info.is_new()).then_some(Origin::Known(info.embedder)))?;
        self.change(py, |transaction| transaction.merge(&other))
    }

    /// An embedder's failure leaves the transaction open.
    fn commit(&mut self, py: Python) -> PyResult<()> {
        self.settle(py, Some(origin_of_texts(self.has_stored)))?;
        self.change(py, episodb::Transaction::embed_pending)?;
        let staging = self.open.take();
        call(py, || staging.map_or(Ok(()), Staging::commit).or_raise())
    }

    fn rollback(&mut self) {
        self.disown_if_inherited();
        (self.open, self.is_lost) = (None, false);
    }

    fn __contains__(&mut self, py: Python, id: &str) -> PyResult<bool> {
        self.change(py, |transaction| transaction.contains(id))
    }

    fn __enter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __exit__(&mut self, py: Python, kind: Any, _error: Any, _traceback: Any) -> PyResult<()> {
        let committed =
            if kind.is_none() && (self.open.is_some() || self.is_lost) { self.commit(py) } else { Ok(()) };
        self.rollback();
        committed
    }
}
