//! A span, whichever tool recorded it.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::json::Json;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Role {
    /// A call of a language model.
    Model,
    Tool,
    Agent,
    #[default]
    Other,
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::import) struct Span {
    pub trace: String,
    pub(super) id: String,
    pub(super) parent: Option<String>,
    /// A tool's span has the tool's name.
    pub(super) name: Option<String>,
    pub(super) role: Role,
    pub(super) start: Option<f64>,
    pub(super) end: Option<f64>,
    pub(super) input: Option<Box<RawValue>>,
    pub(super) output: Option<Box<RawValue>>,
    /// The id of the call that a tool answers.
    pub(super) call: Option<String>,
    /// Why it failed, which may be empty.
    pub(super) error: Option<String>,
    /// The episode's metadata.
    pub(super) about: BTreeMap<String, String>,
    /// How the whole trace was judged, by name.
    pub(super) scores: BTreeMap<String, Box<RawValue>>,
}

impl Span {
    pub(super) fn with(mut self, key: &str, value: Option<String>) -> Self {
        self.about.extend(value.filter(|value| !value.is_empty()).map(|value| (key.to_owned(), value)));
        self
    }

    pub fn bytes(&self) -> usize {
        self.input.iter().chain(&self.output).map(|value| value.get().len()).sum()
    }

    /// Fills its gaps from another record of the same span.
    fn absorb(&mut self, other: Self) {
        self.parent = self.parent.take().or(other.parent);
        self.name = self.name.take().or(other.name);
        self.role = if self.role == Role::Other { other.role } else { self.role };
        (self.start, self.end) = (self.start.or(other.start), self.end.or(other.end));
        self.input = other.input.or(self.input.take());
        self.output = other.output.or(self.output.take());
        self.call = self.call.take().or(other.call);
        self.error = self.error.take().or(other.error);
        self.about.extend(other.about);
        self.scores.extend(other.scores);
    }
}

/// Each span once, in the order in which they began.
pub(super) fn merged(records: Vec<Span>) -> Vec<Span> {
    let (mut spans, mut places) = (Vec::<Span>::new(), HashMap::new());
    for record in records {
        match *places.entry(record.id.clone()).or_insert(spans.len()) {
            place if place < spans.len() => spans[place].absorb(record),
            _ => spans.push(record),
        }
    }
    let times = |span: &Span| (span.start.unwrap_or_default(), span.end.unwrap_or_default());
    spans.sort_by(|one, other| {
        times(one).0.total_cmp(&times(other).0).then(times(one).1.total_cmp(&times(other).1))
    });
    spans
}

/// An input or an output. Exporters put JSON inside a text, and sometimes twice.
pub(super) fn payload(value: Json) -> Option<Box<RawValue>> {
    let mut value = value.0.to_owned();
    for _ in 0..2 {
        let text = Json(&value).text().ok().filter(|text| text.trim_start().starts_with(['{', '[', '"']));
        let Some(inner) = text.and_then(|text| serde_json::from_str(&text).ok()) else { break };
        value = inner;
    }
    Some(value).filter(|value| !Json(value).is_hollow())
}

pub(super) fn payload_of(value: &impl Serialize) -> Option<Box<RawValue>> {
    payload(Json(&to_raw_value(value).ok().filter(|value| value.get() != "null")?))
}
