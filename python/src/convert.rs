//! Vectors, states and other values, to and from Python.

use std::iter::repeat_with;
use std::path::PathBuf;

use episodb::import::read_state;
use episodb::{Probe, State, Value};
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::{PyStopIteration, PyTypeError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyByteArray, PyFloat, PyInt, PyList, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

use crate::bytecode::{run, run_named};
use crate::errors::{InputError, OrRaise};

pub type Any<'py> = Bound<'py, PyAny>;

/// Implements `FromPyObject` with a function of the object.
macro_rules! from_python {
    ($type:ty, |$object:ident| $body:expr) => {
        impl<'py> FromPyObject<'_, 'py> for $type {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
                let $object: &Bound<PyAny> = &object;
                $body
            }
        }
    };
}

/// Makes one of the dataclasses of `episodb/results.py`.
macro_rules! result {
    ($py:expr, $class:ident { $($field:ident: $value:expr),* $(,)? }) => {{
        static CLASS: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
        let fields = pyo3::types::PyDict::new($py);
        $(fields.set_item(pyo3::intern!($py, stringify!($field)), $value)?;)*
        $crate::bytecode::run(CLASS.import($py, "episodb.results", stringify!($class))?, (), Some(&fields))
    }};
}

pub(crate) use {from_python, result};

/// Converts `value`, and says in any error that it was given as `name`.
pub fn named<'py, T: FromPyObjectOwned<'py>>(value: &Any<'py>, name: &str) -> PyResult<T> {
    value
        .extract()
        .map_err(Into::into)
        .inspect_err(|error: &PyErr| drop(error.add_note(value.py(), format!("in {name}"))))
}

pub fn list_of<'py, T>(
    items: &[T],
    convert: impl FnMut(&T) -> PyResult<Any<'py>>,
) -> PyResult<Vec<Any<'py>>> {
    items.iter().map(convert).collect()
}

/// The numbers of anything that numpy takes for an array of `dimensions`, and the length of its rows.
pub fn numbers(object: &Any, dimensions: usize) -> PyResult<(Vec<f32>, usize)> {
    static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = object.py();
    // PyO3 takes big-endian floats for native ones.
    let is_ready = |buffer: &PyBuffer<f32>| buffer.format() == c"f" && buffer.dimensions() == dimensions;
    let buffer = match PyBuffer::get(object).ok().filter(is_ready) {
        Some(buffer) => buffer,
        None => {
            let array =
                run(AS_ARRAY.import(py, "numpy", "asarray")?, (object, intern!(py, "float32")), None)?;
            let shape: Vec<usize> = array.getattr(intern!(py, "shape"))?.extract()?;
            if shape.len() != dimensions {
                let wanted = if dimensions == 1 { "a vector" } else { "a vector for each text" };
                return Err(InputError::new_err(format!(
                    "expected {wanted}, not an array of shape {shape:?}"
                )));
            }
            PyBuffer::get(&array)?
        }
    };
    Ok((buffer.to_vec(py)?, buffer.shape()[dimensions - 1]))
}

pub fn array<'py>(py: Python<'py>, vector: &[f32]) -> PyResult<Any<'py>> {
    let bytes = PyByteArray::new(py, bytemuck::cast_slice(vector));
    py.import("numpy")?.call_method1("frombuffer", (bytes, "float32"))
}

pub struct Vector(pub Vec<f32>);

from_python!(Vector, |object| Ok(Self(numbers(object, 1)?.0)));

/// A text or a vector.
pub enum Input {
    Text(PyBackedStr),
    Vector(Vec<f32>),
}

from_python!(Input, |object| match object.is_instance_of::<PyString>() {
    true => Ok(Self::Text(object.extract()?)),
    false => Ok(Self::Vector(numbers(object, 1)?.0)),
});

impl<'q> From<&'q Input> for Probe<'q> {
    fn from(input: &'q Input) -> Self {
        match input {
            Input::Text(text) => Self::Text(text),
            Input::Vector(vector) => Self::Vector(vector),
        }
    }
}

/// The items of any iterable but a string, which is never meant as its characters.
pub struct Many<T>(pub Vec<T>);

impl<'py, T: FromPyObjectOwned<'py>> FromPyObject<'_, 'py> for Many<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyString>() {
            return Err(PyTypeError::new_err("expected a list, not one string"));
        }
        let extract = |item: PyResult<Any<'py>>| item?.extract().map_err(Into::into);
        if object.is_exact_instance_of::<PyList>() || object.is_exact_instance_of::<PyTuple>() {
            return object.try_iter()?.map(extract).collect::<PyResult<_>>().map(Self);
        }
        let py = object.py();
        let next = run_named(py, ("builtins", "iter"), (object,), None)?.getattr(intern!(py, "__next__"))?;
        let has_ended = |error: &PyErr| error.is_instance_of::<PyStopIteration>(py);
        let items =
            repeat_with(|| run(&next, (), None)).take_while(|item| !item.as_ref().is_err_and(has_ended));
        items.map(extract).collect::<PyResult<_>>().map(Self)
    }
}

/// A string or a path-like object.
pub struct FilePath(pub PathBuf);

from_python!(FilePath, |object| run_named(object.py(), ("os", "fspath"), (object,), None)?
    .extract()
    .map(Self));

/// Seconds since the Unix epoch, or a `datetime`.
pub struct Time(pub f64);

from_python!(Time, |object| {
    let py = object.py();
    if object.is_instance_of::<PyFloat>() || object.is_instance_of::<PyInt>() {
        return object.extract().map(Self);
    }
    if let Some(timestamp) = object.getattr_opt(intern!(py, "timestamp"))? {
        return run(&timestamp, (), None)?.extract().map(Self);
    }
    // As a number, this would be in a unit of its own, such as nanoseconds.
    if run_named(py, ("numpy", "asarray"), (object,), None)?.getattr("dtype")?.getattr("kind")?.eq("M")? {
        return Err(PyTypeError::new_err("a time is a datetime or seconds since 1970, not a datetime64"));
    }
    object.extract().map(Self)
});

/// A state or goal, in any of its JSON shapes.
pub struct World(pub State);

from_python!(World, |object| {
    static DUMPS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let json: PyBackedStr = run(DUMPS.import(object.py(), "json", "dumps")?, (object,), None)?.extract()?;
    read_state("the state", json.as_bytes()).map(Self).or_raise()
});

pub fn world<'py>(py: Python<'py>, state: &State) -> PyResult<Any<'py>> {
    run_named(py, ("json", "loads"), (serde_json::to_string(state).or_raise()?,), None)
}

pub struct Scalar(pub Value);

from_python!(Scalar, |object| {
    // numpy's numbers become Python's.
    let object =
        &if object.hasattr("item")? { run(&object.getattr("item")?, (), None)? } else { object.clone() };
    Ok(Self(if object.is_instance_of::<PyString>() {
        Value::Text(object.extract()?)
    } else if object.is_instance_of::<PyBool>() {
        Value::Bool(object.extract()?)
    } else if object.hasattr("__index__")? {
        Value::Integer(object.extract()?)
    } else {
        let wrong =
            |_| PyTypeError::new_err(format!("metadata must be a string, number or bool, not {object:?}"));
        Value::Float(object.extract().map_err(wrong)?)
    }))
});

pub fn scalar<'py>(py: Python<'py>, value: &Value) -> PyResult<Any<'py>> {
    match value {
        Value::Integer(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Bool(truth) => truth.into_bound_py_any(py),
        text => text.to_string().into_bound_py_any(py),
    }
}
