//! A filter, from keywords.

use std::collections::BTreeMap;

use episodb::Value;
use episodb::request::{Conditions, Span};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::convert::{Many, Scalar, Time, from_python};
use crate::errors::InputError;
use crate::options::{Keywords, as_call};

/// One metadata value, or several.
struct Values(Vec<Value>);

from_python!(Values, |object| match object.extract() {
    Ok(Scalar(value)) => Ok(Self(vec![value])),
    Err(error) if object.is_instance_of::<PyString>() || !object.hasattr("__iter__")? => Err(error),
    Err(_) =>
        object.extract().map(|Many(values)| Self(values.into_iter().map(|Scalar(value)| value).collect())),
});

#[pyclass(frozen, module = "episodb")]
pub struct Filter {
    filter: episodb::Filter,
    keywords: Py<PyDict>,
    /// A keyword that was given, and yet says nothing.
    blank: Option<String>,
}

impl Filter {
    /// A query takes a blank for no condition. To a deletion, that would be more than was meant.
    pub fn for_deleting(&self) -> PyResult<&episodb::Filter> {
        let Some(name) = &self.blank else { return Ok(&self.filter) };
        let problem =
            "is None or empty, and may stand for a missing value; to delete, give it one or leave it out";
        Err(InputError::new_err(format!("the filter's {name} {problem}")))
    }
}

#[pymethods]
impl Filter {
    #[new]
    #[pyo3(signature = (**keywords))]
    fn new(py: Python, keywords: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let values =
            |all: BTreeMap<String, Values>| all.into_iter().map(|(key, values)| (key, values.0)).collect();
        let seconds = |(low, high): Span<Time>| (low.map(|low| low.0), high.map(|high| high.0));
        let conditions = Keywords::read(keywords, |given| {
            Ok(Conditions {
                outcome: given.take("outcome")?,
                failed: given.take("failed")?,
                metadata: given.take("metadata")?.map(values),
                metadata_within: given.take("metadata_within")?,
                time: given.take("time")?.map(seconds),
                position: given.take("position")?,
                episodes: given.take("episodes")?.map(|Many(ids)| ids),
                excluding: given.take("excluding")?.map(|Many(ids)| ids),
            })
        })?;
        let keywords = keywords.cloned().unwrap_or_else(|| PyDict::new(py));
        let none = keywords.iter().find(|(_, value)| value.is_none()).map(|(name, _)| name.to_string());
        let blank = none.or(conditions.blank().map(Into::into));
        Ok(Self { filter: conditions.into(), keywords: keywords.unbind(), blank })
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        as_call("Filter", self.keywords.bind(py))
    }
}

impl Keywords<'_, '_> {
    pub fn filter(&mut self) -> PyResult<Option<episodb::Filter>> {
        Ok(self.take::<Py<Filter>>("filter")?.map(|given| given.get().filter.clone()))
    }
}

/// With no filter, everything passes.
pub fn or_all(given: Option<&Filter>) -> episodb::Filter {
    given.map(|given| given.filter.clone()).unwrap_or_default()
}
