//! Changing a database.

use episodb::ErrorKind;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::calls::call;
use crate::closing::{Handle, Held};
use crate::convert::{Any, Scalar};
use crate::episodes::{NewEpisode, NewStep};
use crate::errors::{OrRaise, RolledBackError, closed};
use crate::queries::Queries;

#[pyclass(module = "episodb")]
pub struct Transaction {
    /// The handle keeps the database among those closed at exit.
    open: Option<(episodb::Transaction, Held)>,
    /// Whether an exception has rolled it back, which a block that caught it must not take for a commit.
    is_lost: bool,
}

impl Transaction {
    pub fn begin(handle: Handle) -> episodb::Result<Self> {
        Ok(Self { open: Some((handle.write()?, Held(Some(handle)))), is_lost: false })
    }

    fn change<T: Send>(
        &mut self,
        py: Python,
        work: impl FnOnce(&mut episodb::Transaction) -> episodb::Result<T> + Send,
    ) -> PyResult<T> {
        if self.is_lost {
            return Err(RolledBackError::new_err(
                "an earlier exception rolled the transaction back; begin another",
            ));
        }
        let (transaction, _) = self.open.as_mut().ok_or_else(|| closed("transaction"))?;
        let mut is_stopped = false;
        let note = |error: &episodb::Error| is_stopped = error.kind() == ErrorKind::Interrupted;
        call(py, || work(transaction).inspect_err(note).or_raise()).inspect_err(|error| {
            // Ctrl-C may also come as the exception of a Python embedder.
            if is_stopped || error.is_instance_of::<PyKeyboardInterrupt>(py) {
                (self.open, self.is_lost) = (None, true);
            }
        })
    }
}

#[pymethods]
impl Transaction {
    fn insert(&mut self, py: Python, episode: NewEpisode) -> PyResult<()> {
        self.change(py, |transaction| transaction.insert(episode.0))
    }

    fn replace(&mut self, py: Python, episode: NewEpisode) -> PyResult<()> {
        self.change(py, |transaction| transaction.replace(episode.0))
    }

    fn append(&mut self, py: Python, id: &str, step: NewStep) -> PyResult<()> {
        self.change(py, |transaction| transaction.append(id, step.0))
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

    fn set_file_metadata(&mut self, py: Python, key: &str, value: Scalar) -> PyResult<()> {
        self.change(py, |transaction| transaction.set_file_metadata(key, value.0))
    }

    fn remove_file_metadata(&mut self, py: Python, key: &str) -> PyResult<()> {
        self.change(py, |transaction| transaction.remove_file_metadata(key))
    }

    fn delete(&mut self, py: Python, id: &str) -> PyResult<bool> {
        self.change(py, |transaction| transaction.delete(id))
    }

    fn merge(&mut self, py: Python, other: &Queries) -> PyResult<()> {
        let other = other.read(py, Ok)?;
        self.change(py, |transaction| transaction.merge(&other))
    }

    /// An embedder's failure leaves the transaction open.
    fn commit(&mut self, py: Python) -> PyResult<()> {
        self.change(py, episodb::Transaction::embed_pending)?;
        let open = self.open.take();
        call(py, || open.map_or(Ok(()), |(transaction, _handle)| transaction.commit()).or_raise())
    }

    fn rollback(&mut self) {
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
