//! Ctrl-C during a write. Python runs its signal handlers only when asked, and only under the GIL.

use std::cell::Cell;
use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// The least time between two looks.
const PAUSE: Duration = Duration::from_millis(1);
/// If other threads keep the GIL busy, the pause is this many times the wait for it.
const WORK_PER_WAIT: u32 = 20;

thread_local! {
    static NEXT_LOOK: Cell<Option<Instant>> = const { Cell::new(None) };
    /// What a handler raised during the present call.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Runs `work`, which may ask [`is_interrupted`]. What a handler raises meanwhile replaces its result.
pub fn watching<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    NEXT_LOOK.set(Some(Instant::now() + PAUSE));
    let result = work();
    RAISED.take().map_or(result, Err)
}

/// Whether a signal's handler has raised an exception. It stays so until the call ends.
pub fn is_interrupted() -> bool {
    let raised = RAISED.take().or_else(look);
    let is_raised = raised.is_some();
    RAISED.set(raised);
    is_raised
}

/// Interrupts the present call, as if a handler had raised `error`.
pub fn raise_later(error: PyErr) {
    RAISED.set(Some(RAISED.take().unwrap_or(error)));
}

fn look() -> Option<PyErr> {
    let start = Instant::now();
    NEXT_LOOK.get().filter(|&next| next <= start)?;
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    NEXT_LOOK.set(Some(Instant::now() + PAUSE.max(start.elapsed() * WORK_PER_WAIT)));
    raised
}
