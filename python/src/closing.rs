//! Closing the databases that are still open when Python exits, so that what they deleted is erased.
//!
//! Python need not free them. It never frees one whose embedder refers back to it, as a function does
//! through the globals of its module.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;

use crate::calls::call;
use crate::errors::OrRaise;
use crate::handle::{Handle, WeakHandle};

static OPENED: Mutex<Vec<WeakHandle>> = Mutex::new(Vec::new());

/// Under the GIL, no fork finds the mutex locked.
fn opened(_py: Python) -> MutexGuard<'static, Vec<WeakHandle>> {
    OPENED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn close_at_exit(py: Python, handle: &Handle) {
    let mut opened = opened(py);
    opened.retain(WeakHandle::is_alive);
    opened.push(handle.downgrade());
}

#[pyfunction]
fn close_all(py: Python) -> PyResult<()> {
    let handles: Vec<_> = opened(py).iter().filter_map(WeakHandle::upgrade).collect();
    // One failure must not keep the others from being tried.
    call(py, || handles.into_iter().map(Handle::close).fold(Ok(()), Result::and).or_raise())
}

pub fn watch_exit(module: &Bound<PyModule>) -> PyResult<()> {
    module.py().import("atexit")?.call_method1("register", (wrap_pyfunction!(close_all, module)?,)).map(drop)
}
