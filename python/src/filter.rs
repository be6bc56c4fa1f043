//! A filter, from keywords.

use std::collections::BTreeMap;
use std::ops::Bound::{self as End, Included, Unbounded};

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{Many, Scalar, Time};
use crate::errors::InputError;
use crate::options::{Keywords, Maybe};

/// Both ends count, and None is no end.
type Span<T> = (Option<T>, Option<T>);

fn range<T>((low, high): Span<T>) -> (End<T>, End<T>) {
    (low.map_or(Unbounded, Included), high.map_or(Unbounded, Included))
}

#[derive(FromPyObject)]
enum OneOrMore {
    One(Scalar),
    More(Many<Scalar>),
}

#[pyclass(frozen, module = "episodb")]
pub struct Filter {
    pub conditions: episodb::Filter,
    /// The keywords that were given, and yet say nothing.
    blank: Vec<String>,
}

impl Filter {
    /// A query takes a blank for no condition. To a deletion, that would be more than was meant.
    pub fn for_deleting(&self) -> PyResult<&episodb::Filter> {
        let Some(name) = self.blank.first() else { return Ok(&self.conditions) };
        let problem =
            "is None or empty, and may stand for a missing value; to delete, give it one or leave it out";
        Err(InputError::new_err(format!("the filter's {name} {problem}")))
    }
}

#[pymethods]
impl Filter {
    #[new]
    #[pyo3(signature = (**conditions))]
    fn new(conditions: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let mut given = Keywords::new(conditions);
        let outcome = given.take::<Span<f64>>("outcome")?;
        let seconds = |end: Option<Time>| end.map(|Time(seconds)| seconds);
        let time = given.take("time")?.map(|(low, high)| (seconds(low), seconds(high)));
        let position = given.take::<Span<usize>>("position")?;
        let metadata = given.take::<BTreeMap<String, OneOrMore>>("metadata")?;
        let within = given.take::<BTreeMap<String, Span<f64>>>("metadata_within")?;

        let says_nothing = [
            ("outcome", outcome.as_ref().is_some_and(is_blank)),
            ("time", time.as_ref().is_some_and(is_blank)),
            ("position", position.as_ref().is_some_and(is_blank)),
            ("metadata", metadata.as_ref().is_some_and(BTreeMap::is_empty)),
            (
                "metadata_within",
                within.as_ref().is_some_and(|all| all.is_empty() || all.values().any(is_blank)),
            ),
        ];
        let nones = conditions.into_iter().flatten().filter(|(_, value)| value.is_none());
        let empties = says_nothing.into_iter().filter(|&(_, is)| is).map(|(name, _)| name.to_owned());
        let blank = nones.map(|(name, _)| name.to_string()).chain(empties).collect();

        let mut filter = episodb::Filter::new()
            .maybe(outcome.map(range), episodb::Filter::outcome)
            .maybe(time.map(range), episodb::Filter::time)
            .maybe(position.map(range), episodb::Filter::position)
            .maybe(given.take("failed")?, episodb::Filter::failed)
            .maybe(given.take("episodes")?, |filter, Many::<String>(ids)| filter.episodes(ids))
            .maybe(given.take("excluding")?, |filter, Many::<String>(ids)| filter.excluding(ids));
        for (key, wanted) in metadata.unwrap_or_default() {
            filter = match wanted {
                OneOrMore::One(Scalar(value)) => filter.metadata(key, value),
                OneOrMore::More(Many(values)) => {
                    filter.metadata_in(key, values.into_iter().map(|value| value.0))
                }
            };
        }
        for (key, span) in within.unwrap_or_default() {
            filter = filter.metadata_within(key, range(span));
        }
        given.finish().map(|()| Self { conditions: filter, blank })
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.conditions)
    }
}

/// Whether a span has no end, or nothing between its ends.
fn is_blank<T: PartialOrd>(span: &Span<T>) -> bool {
    match span {
        (Some(low), Some(high)) => low > high,
        (low, high) => low.is_none() && high.is_none(),
    }
}

pub fn conditions(given: &Option<Py<Filter>>) -> Option<&episodb::Filter> {
    given.as_ref().map(|filter| &filter.get().conditions)
}
