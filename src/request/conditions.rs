//! A filter as data.

use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Included, Unbounded};

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::import::deserialize::{Id, Time, Values};
use crate::json::Json;
use crate::query::Condition;
use crate::{Filter, Value};

/// The lowest and the highest that pass. Both count, and `None` is no end.
pub type Span<T> = (Option<T>, Option<T>);

/// The conditions of a [`Filter`], whose methods of the same names describe them. In JSON a filter is one such
/// object, or a list of them that must all hold.
///
/// End a literal with `..Default::default()`, since fields may be added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs, reason = "they are the filter's methods")]
pub struct Conditions {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Span<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<bool>,
    /// For each key, the values that pass. In JSON, one value needs no list.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "metadata")]
    pub metadata: Option<BTreeMap<String, Vec<Value>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata_within: Option<BTreeMap<String, Span<f64>>>,
    /// In JSON, an end may be a date.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "times")]
    pub time: Option<Span<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<Span<usize>>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "ids")]
    pub episodes: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "ids")]
    pub excluding: Option<Vec<String>>,
}

impl Conditions {
    /// The name of a condition that is given, and yet is an empty map, or a span with no end or nothing between
    /// its ends. That may stand for a missing value, which matters to a deletion.
    pub fn blank(&self) -> Option<&'static str> {
        let within = self.metadata_within.as_ref();
        let blanks = [
            ("outcome", self.outcome.as_ref().is_some_and(is_blank)),
            ("time", self.time.as_ref().is_some_and(is_blank)),
            ("position", self.position.as_ref().is_some_and(is_blank)),
            ("metadata", self.metadata.as_ref().is_some_and(BTreeMap::is_empty)),
            ("metadata_within", within.is_some_and(|all| all.is_empty() || all.values().any(is_blank))),
        ];
        blanks.into_iter().find_map(|(name, is_blank)| is_blank.then_some(name))
    }
}

fn is_blank<T: PartialOrd>(span: &Span<T>) -> bool {
    match span {
        (Some(low), Some(high)) => low > high,
        (low, high) => low.is_none() && high.is_none(),
    }
}

impl From<Conditions> for Filter {
    fn from(given: Conditions) -> Self {
        fn range<T>((low, high): Span<T>) -> (Bound<T>, Bound<T>) {
            (low.map_or(Unbounded, Included), high.map_or(Unbounded, Included))
        }
        let mut filter = given.outcome.map(range).into_iter().fold(Self::new(), Self::outcome);
        filter = given.failed.into_iter().fold(filter, Self::failed);
        filter = given.time.map(range).into_iter().fold(filter, Self::time);
        filter = given.position.map(range).into_iter().fold(filter, Self::position);
        filter = given.episodes.into_iter().fold(filter, Self::episodes);
        for (key, values) in given.metadata.into_iter().flatten() {
            filter = filter.metadata_in(key, values);
        }
        for (key, span) in given.metadata_within.into_iter().flatten() {
            filter = filter.metadata_within(key, range(span));
        }
        filter.excluding(given.excluding.into_iter().flatten())
    }
}

/// JSON only.
impl<'de> Deserialize<'de> for Filter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let all: Result<Vec<Conditions>, _> = if json.get().starts_with('[') {
            Json(&json).parse()
        } else {
            Json(&json).parse().map(|one| vec![one])
        };
        Ok(all.map_err(D::Error::custom)?.into_iter().map(Self::from).fold(Self::new(), Self::and))
    }
}

/// A list with one condition in each item.
impl Serialize for Filter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut all, none) = (Vec::new(), Conditions::default);
        all.extend(self.outcomes.iter().map(|range| Conditions { outcome: Some(numbers(range)), ..none() }));
        all.extend(self.failed.iter().map(|&failed| Conditions { failed: Some(failed), ..none() }));
        all.extend(self.times.iter().map(|range| Conditions { time: Some(numbers(range)), ..none() }));
        all.extend(
            self.positions.iter().map(|range| Conditions { position: Some(positions(range)), ..none() }),
        );
        all.extend(self.metadata.iter().map(|(key, condition)| match condition {
            Condition::OneOf(values) => {
                Conditions { metadata: Some([(key.clone(), values.clone())].into()), ..none() }
            }
            Condition::Within(range) => {
                Conditions { metadata_within: Some([(key.clone(), numbers(range))].into()), ..none() }
            }
        }));
        let sorted = |ids: &std::collections::HashSet<String>| {
            Some(Vec::from_iter(std::collections::BTreeSet::from_iter(ids.iter().cloned())))
        };
        all.extend(self.only.iter().map(|ids| Conditions { episodes: sorted(ids), ..none() }));
        all.extend(
            (!self.excluded.is_empty()).then(|| Conditions { excluding: sorted(&self.excluded), ..none() }),
        );
        all.serialize(serializer)
    }
}

fn numbers(&(low, high): &(Bound<f64>, Bound<f64>)) -> Span<f64> {
    (closed(low, f64::next_up), closed(high, f64::next_down))
}

fn positions(&(low, high): &(Bound<usize>, Bound<usize>)) -> Span<usize> {
    if high == Excluded(0) {
        return (Some(1), Some(0));
    }
    (closed(low, |low| low.saturating_add(1)), closed(high, |high| high - 1))
}

/// The end of a range as one that counts.
fn closed<T>(bound: Bound<T>, inward: fn(T) -> T) -> Option<T> {
    match bound {
        Included(end) => Some(end),
        Excluded(end) => Some(inward(end)),
        Unbounded => None,
    }
}

fn metadata<'de, D: Deserializer<'de>>(given: D) -> Result<Option<BTreeMap<String, Vec<Value>>>, D::Error> {
    let plain =
        |all: BTreeMap<String, Values>| all.into_iter().map(|(key, Values(values))| (key, values)).collect();
    Ok(Option::deserialize(given)?.map(plain))
}

fn times<'de, D: Deserializer<'de>>(given: D) -> Result<Option<Span<f64>>, D::Error> {
    let plain = |span: Span<Time>| (span.0.map(|Time(low)| low), span.1.map(|Time(high)| high));
    Ok(Option::deserialize(given)?.map(plain))
}

pub(super) fn ids<'de, D: Deserializer<'de>>(given: D) -> Result<Option<Vec<String>>, D::Error> {
    Ok(Option::deserialize(given)?.map(|ids: Vec<Id>| ids.into_iter().map(|Id(id)| id).collect()))
}
