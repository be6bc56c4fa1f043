//! Calling the library without the GIL, in a process that may fork.
//!
//! A child has none of its parent's threads. So it must not inherit a lock that one of them held, nor hand
//! work to the parent's pool.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use episodb::UpkeepPause;
use pyo3::exceptions::{PyOSError, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::signals;

const POLL: Duration = Duration::from_micros(200);
/// A call that takes longer is waiting or computing, and holds no mutex for that.
const PATIENCE: Duration = Duration::from_millis(250);

/// The calls that are in the library now. It rises only under the GIL.
static RUNNING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);
static FIRST_PROCESS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static PAUSE: Cell<Option<UpkeepPause>> = const { Cell::new(None) };
}

/// Runs `work` with the GIL released. Ctrl-C stops it wherever the library allows.
pub fn call<T: Send>(py: Python, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    // A signal may have come while the arguments were converted.
    py.check_signals()?;
    call_to_the_end(py, || signals::watching(work))
}

/// The same for work that has nobody to raise an exception to.
pub fn call_to_the_end<T: Send>(py: Python, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    leave_inherited_pool()?;
    enter(py);
    py.detach(|| {
        let _running = Running;
        work()
    })
}

/// Runs Python code from inside a [`call`]. The library holds no mutex while it embeds.
pub fn call_back<T>(work: impl FnOnce(Python) -> PyResult<T>) -> PyResult<T> {
    let attached = Python::try_attach(|py| {
        RUNNING.fetch_sub(1, SeqCst);
        let result = work(py);
        enter(py);
        result
    });
    attached.unwrap_or_else(|| Err(exiting()))
}

/// For a call that needs the GIL back when there is none to be had.
pub fn exiting() -> PyErr {
    PyRuntimeError::new_err("Python is exiting")
}

struct Running;

impl Drop for Running {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, SeqCst);
    }
}

fn enter(py: Python) {
    while FORKING.load(SeqCst) > 0 {
        py.detach(|| std::thread::sleep(POLL));
    }
    RUNNING.fetch_add(1, SeqCst);
}

/// In a child, makes the calling thread a pool of its own. A shared pool would have to run whole calls, and
/// those that wait for the write lock could fill it.
fn leave_inherited_pool() -> PyResult<()> {
    if rayon::current_thread_index().is_none() && std::process::id() != FIRST_PROCESS.load(SeqCst) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
        std::mem::forget(pool.map_err(|error| PyOSError::new_err(error.to_string()))?);
    }
    Ok(())
}

#[pyfunction]
fn before(py: Python) {
    FORKING.fetch_add(1, SeqCst);
    let start = Instant::now();
    while RUNNING.load(SeqCst) > 0 && start.elapsed() < PATIENCE {
        py.detach(|| std::thread::sleep(POLL));
    }
    PAUSE.set(Some(py.detach(UpkeepPause::begin)));
}

#[pyfunction]
fn after_in_parent() {
    PAUSE.take();
    FORKING.fetch_sub(1, SeqCst);
}

#[pyfunction]
fn after_in_child() {
    episodb::after_fork();
    PAUSE.take();
    FORKING.store(0, SeqCst);
    RUNNING.store(0, SeqCst);
}

/// Makes `os.fork` wait for upkeep and for the calls of other threads, and the child let go of its parent's write locks.
pub fn watch_forks(module: &Bound<PyModule>) -> PyResult<()> {
    FIRST_PROCESS.store(std::process::id(), SeqCst);
    let hooks = [
        ("before", wrap_pyfunction!(before, module)?),
        ("after_in_parent", wrap_pyfunction!(after_in_parent, module)?),
        ("after_in_child", wrap_pyfunction!(after_in_child, module)?),
    ];
    let py = module.py();
    py.import("os")?.call_method("register_at_fork", (), Some(&hooks.into_py_dict(py)?)).map(drop)
}
