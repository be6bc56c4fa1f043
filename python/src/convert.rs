//! Vectors, states and other values, to and from Python.

use std::iter::repeat_with;
use std::path::PathBuf;
use std::str::FromStr;

use episodb::import::read_state;
use episodb::request::TextOrVector;
use episodb::{Conversation, State, Value};
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::{PyStopIteration, PyTypeError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyByteArray, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use pyo3::{BoundObject, IntoPyObjectExt, intern};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::bytecode::{run, run_named};
use crate::calls::call;
use crate::errors::{InputError, OrRaise};

pub type Any<'py> = Bound<'py, PyAny>;
pub type Dict<'py> = Bound<'py, PyDict>;
pub type Object = Py<PyAny>;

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

pub(crate) use from_python;

/// The dataclass `class` of `episodb/results.py`, from the JSON that the library gives for `value`.
pub fn result(py: Python, class: &str, value: &impl Serialize) -> PyResult<Object> {
    run_named(py, ("episodb.results", "_read"), (class, serde_json::to_string(value).or_raise()?), None)
        .map(Bound::unbind)
}

/// The same for one that holds Python objects.
pub fn result_of<'py>(
    py: Python<'py>,
    class: &str,
    fields: impl IntoPyObject<'py, Target = PyDict>,
) -> PyResult<Object> {
    let fields = fields.into_pyobject_or_pyerr(py)?.into_bound();
    run_named(py, ("episodb.results", class), (), Some(&fields)).map(Bound::unbind)
}

/// A score with the digits that it has in JSON: 0.8, and not 0.800000011920929.
pub fn float(score: f32) -> f64 {
    score.to_string().parse().unwrap_or(score.into())
}

/// The dicts and lists of the JSON for `value`.
pub fn loads(py: Python, value: &impl Serialize) -> PyResult<Object> {
    run_named(py, ("json", "loads"), (serde_json::to_string(value).or_raise()?,), None).map(Bound::unbind)
}

/// Python's `repr`.
pub fn repr<'py>(py: Python<'py>, value: impl IntoPyObject<'py>) -> PyResult<String> {
    run_named(py, ("builtins", "repr"), (value,), None)?.extract()
}

/// Converts `value`, and says in any error that it was given as `name`.
pub fn named<'py, T: FromPyObjectOwned<'py>>(value: &Any<'py>, name: &str) -> PyResult<T> {
    value
        .extract()
        .map_err(Into::into)
        .inspect_err(|error: &PyErr| drop(error.add_note(value.py(), format!("in {name}"))))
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
                let shape = repr(py, array.getattr(intern!(py, "shape"))?)?;
                let wanted = if dimensions == 1 { "a vector" } else { "a vector for each text" };
                return Err(InputError::new_err(format!("expected {wanted}, not an array of shape {shape}")));
            }
            PyBuffer::get(&array)?
        }
    };
    Ok((buffer.to_vec(py)?, buffer.shape()[dimensions - 1]))
}

pub fn array(py: Python, vector: &[f32]) -> PyResult<Object> {
    let bytes = PyByteArray::new(py, bytemuck::cast_slice(vector));
    py.import("numpy")?.call_method1("frombuffer", (bytes, "float32")).map(Bound::unbind)
}

pub struct Vector(pub Vec<f32>);

from_python!(Vector, |object| Ok(Self(numbers(object, 1)?.0)));

pub struct Input(pub TextOrVector);

from_python!(Input, |object| Ok(Self(match object.is_instance_of::<PyString>() {
    true => TextOrVector::Text(object.extract()?),
    false => TextOrVector::Vector(numbers(object, 1)?.0),
})));

/// One of the library's named enums.
pub struct Named<T>(pub T);

impl<T: FromStr<Err = episodb::Error>> FromPyObject<'_, '_> for Named<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        object.extract::<&str>()?.parse().map(Self).or_raise()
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

/// An agent's messages, as JSON.
pub struct Messages(pub Box<RawValue>);

from_python!(Messages, |object| {
    let json = run_named(object.py(), ("episodb.messages", "_dumps"), (object,), None)?.extract()?;
    RawValue::from_string(json).map(Self).or_raise()
});

/// The same, read.
pub struct Chat(pub Conversation);

from_python!(Chat, |object| {
    let Messages(json) = object.extract()?;
    call(object.py(), || Conversation::new(&json).map(Self).or_raise())
});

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
        let kind = object.get_type().name()?;
        let wrong =
            |_| PyTypeError::new_err(format!("metadata must be a string, number or bool, not {kind}"));
        Value::Float(object.extract().map_err(wrong)?)
    }))
});
