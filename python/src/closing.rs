//! Closing the databases that are still open when Python exits, so that what they deleted is erased.
//!
//! Python need not free them. It never frees one whose embedder refers back to it, as a function does
//! through the globals of its module.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use pyo3::prelude::*;

use crate::calls::{call, call_to_the_end};
use crate::errors::OrRaise;

/// An open database, which its transactions and recorders share.
pub type Handle = Arc<episodb::Database>;
type WeakHandle = Weak<episodb::Database>;

/// A handle that is let go of without the GIL. The last one waits for upkeep and erases what was deleted, and
/// meanwhile another thread's upkeep may need the GIL.
pub struct Held(pub Option<Handle>);

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(last) = self.0.take().and_then(Arc::into_inner) {
            Python::try_attach(|py| {
                call_to_the_end(py, || {
                    drop(last);
                    Ok(())
                })
            });
        }
    }
}

static OPENED: Mutex<Vec<WeakHandle>> = Mutex::new(Vec::new());

/// Under the GIL, no fork finds the mutex locked.
fn opened(_py: Python) -> MutexGuard<'static, Vec<WeakHandle>> {
    OPENED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn close_at_exit(py: Python, handle: &Handle) {
    let mut opened = opened(py);
    opened.retain(|handle| handle.strong_count() > 0);
    opened.push(Arc::downgrade(handle));
}

/// Erases what was deleted. Other holders can go on.
pub fn close(handle: Handle) -> episodb::Result<()> {
    Arc::unwrap_or_clone(handle).close()
}

#[pyfunction]
fn close_all(py: Python) -> PyResult<()> {
    let handles: Vec<_> = opened(py).iter().filter_map(WeakHandle::upgrade).collect();
    // One failure must not keep the others from being tried.
    call(py, || handles.into_iter().map(close).fold(Ok(()), Result::and).or_raise())
}

pub fn watch_exit(module: &Bound<PyModule>) -> PyResult<()> {
    module.py().import("atexit")?.call_method1("register", (wrap_pyfunction!(close_all, module)?,)).map(drop)
}
