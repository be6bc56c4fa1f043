//! Reading serde types from JSON as trajectory files are read: in any encoding, and with places in errors.

use std::io::Read;

use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error};
use serde_json::value::RawValue;

use super::error::{ImportError, Place};
use super::layout::lone_episode;
use super::live::Conversation;
use super::options::Options;
use super::records::{Envelopes, Record, walk};
use super::state::state;
use super::text::Meter;
use crate::json::time::parse_time;
use crate::json::{Json, Kind, Parsed};
use crate::{Episode, State, Value};

/// Calls `visit` with each object of `source`: those at the top level, or in an array.
pub(crate) fn read_each<T: DeserializeOwned, E: From<ImportError>>(
    file: &str,
    source: &mut dyn Read,
    visit: &mut dyn FnMut(&Place, T) -> Result<(), E>,
) -> Result<(), E> {
    let no_envelopes = Envelopes { lists: &[], is_record: |_| false, open_ended: &[], by_lines: false };
    walk(file, source, &Meter::default(), &no_envelopes, &mut |place, record| {
        let object = match record {
            Record::Object(object) => object,
            Record::Other(value) => Err(value.is_not("an object")),
        };
        let parsed = object.and_then(|object| object.parse());
        visit(place, parsed.map_err(|fault| ImportError::invalid(place, fault))?)
    })
}

/// Implements `Deserialize`, for JSON alone, with one of the importers' readers.
macro_rules! read_with {
    ($($type:ty: $read:expr,)*) => {$(
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let read: fn(Json) -> Parsed<Self> = $read;
                read(Json(&Box::<RawValue>::deserialize(deserializer)?)).map_err(D::Error::custom)
            }
        }
    )*};
}

/// A text, or a whole number as its digits.
pub(crate) struct Id(pub String);

/// Unix time, or a date.
pub(crate) struct Time(pub f64);

/// What a query compares: a [`Probe`](crate::Probe) that owns its content.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum TextOrVector {
    /// A text to embed.
    Text(String),
    /// A ready vector.
    Vector(Vec<f32>),
}

/// One metadata value, or a list of them.
pub(crate) struct Values(pub Vec<Value>);

read_with! {
    State: state,
    Episode: lone_episode,
    Value: |json| json.scalar(),
    Conversation: |json| Conversation::parse(json, &Options::default()),
    Id: |json| json.id().map(Id),
    Time: |json| match json.is_integer() {
        true => parse_time(json.source()).map(Time).map_err(|error| json.is_not(error.expected())),
        false => json.time().map(Time),
    },
    TextOrVector: |json| match json.kind() {
        Kind::List => json.list(Json::number).map(TextOrVector::Vector),
        _ => json.text().map(TextOrVector::Text),
    },
    Values: |json| match json.kind() {
        Kind::List => json.list(Json::scalar).map(Values),
        _ => json.scalar().map(|value| Values(vec![value])),
    },
}

/// As OpenAI's chat.
impl serde::Serialize for Conversation {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        crate::export::Chat::of(self.episode()).serialize(serializer)
    }
}
