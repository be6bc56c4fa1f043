//! Running Python code from Rust, on a thread that may outlive the interpreter.
//!
//! Before 3.14, a daemon thread that wants the GIL while Python exits is ended with `pthread_exit`. On glibc
//! that unwinds the stack, and aborts the process when it meets PyO3's `catch_unwind`. Any bytecode may give up
//! the GIL, so every call that may run some goes through [`run`], where such a thread stops and sleeps until
//! the process ends. Later versions of Python do the same by themselves.

use std::thread;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{BoundObject, IntoPyObjectExt};

/// Calls `function`.
pub fn run<'py>(
    function: &Bound<'py, PyAny>,
    arguments: impl IntoPyObject<'py, Target = PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let arguments = arguments.into_pyobject_or_pyerr(function.py())?.into_bound();
    let backstop = Backstop;
    let result = call_owning_nothing(function, &arguments, keywords);
    std::mem::forget(backstop);
    result
}

/// Calls the function or class `name` of a module that is already imported.
pub fn run_named<'py>(
    py: Python<'py>,
    (module, name): (&str, &str),
    arguments: impl IntoPyObject<'py, Target = PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    run(&py.import(module)?.getattr(name)?, arguments, keywords)
}

/// A first import runs bytecode too, so none is left to a later call.
pub fn import_modules(py: Python) -> PyResult<()> {
    ["json", "logging", "numpy"].into_iter().try_for_each(|module| py.import(module).map(drop))
}

/// The compiler takes Python's functions never to unwind, so the frame that calls one must need no clean-up.
#[inline(never)]
fn call_owning_nothing<'py>(
    function: &Bound<'py, PyAny>,
    arguments: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    function.call(arguments, keywords)
}

/// Dropped only by unwinding. It lets a panic pass.
struct Backstop;

impl Drop for Backstop {
    fn drop(&mut self) {
        while !thread::panicking() {
            thread::park();
        }
    }
}
