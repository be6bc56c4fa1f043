//! World states and goals as JSON: StateFactory's shapes, and any other.

use std::io::Read;

use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::RawValue;

use super::error::ImportError;
use super::records::read_value;
use crate::json::{Json, Kind, Parsed};
use crate::types::SENTENCE_KEY;
use crate::{JsonValue, Object, State};

/// The field that holds an item's object in the full shape.
const ITEM: &str = "object";
/// StateFactory's names for a whole state.
const WRAPPERS: [&str; 2] = ["CurState", "GoalState"];

/// Reads a file that holds one state or goal, which may be any JSON but `null`. Errors call the file `name`.
///
/// ```
/// use episodb::import::read_state;
/// use episodb::{Object, State};
///
/// let state = read_state("the example", r#"{"mug": {"location": "on the table"}}"#.as_bytes())?;
/// assert_eq!(state, State::new().object(Object::new("mug").attribute("location", "on the table")));
/// # Ok::<(), episodb::import::ImportError>(())
/// ```
pub fn read_state(name: &str, mut reader: impl Read) -> Result<State, ImportError> {
    read_value(name, &mut reader, state)
}

pub(super) fn state(state: Json) -> Parsed<State> {
    match only_field(state)? {
        Some((wrapper, inner)) if WRAPPERS.contains(&wrapper.as_str()) => {
            unwrapped(inner).map_err(|fault| fault.in_field(&wrapper))
        }
        _ => unwrapped(state),
    }
}

fn only_field(value: Json) -> Parsed<Option<(String, Json)>> {
    let mut fields = if value.kind() == Kind::Object { value.fields()? } else { Vec::new() };
    Ok(fields.pop().filter(|_| fields.is_empty()))
}

fn unwrapped(state: Json) -> Parsed<State> {
    let objects = match state.kind() {
        Kind::Null => return Err(state.is_not("a state")),
        Kind::List => {
            let items = state.list(item)?;
            // One list is read in one way.
            let is_record =
                |item: &Item| matches!(item, Item::Value(map @ JsonValue::Map(_)) if !holds_an_object(map));
            let has_records = items.iter().any(is_record);
            items.into_iter().flat_map(|item| item.objects(has_records)).collect()
        }
        Kind::Object => full_shape(state)?.map_or_else(|| named(state, Object::with_value), Ok)?,
        _ => item(state)?.objects(false),
    };
    Ok(objects.into_iter().collect())
}

/// The objects of `{"object": …}`, if `item` is that.
fn full_shape(item: Json) -> Parsed<Option<Vec<Object>>> {
    let objects = match only_field(item)? {
        Some((name, inner)) if name == ITEM && inner.kind() == Kind::Text => {
            inner.text().map(|sentence| vec![Object::sentence(sentence)])
        }
        Some((name, inner)) if name == ITEM && inner.is_hollow() && inner.kind() == Kind::Object => {
            Ok(vec![Object::new("")])
        }
        Some((name, inner)) if name == ITEM && inner.kind() == Kind::Object => named(inner, with_attributes),
        _ => return Ok(None),
    };
    objects.map(Some).map_err(|fault| fault.in_field(ITEM))
}

enum Item {
    Full(Vec<Object>),
    Value(JsonValue),
}

fn item(item: Json) -> Parsed<Item> {
    full_shape(item)?.map_or_else(|| item.value().map(Item::Value), |objects| Ok(Item::Full(objects)))
}

impl Item {
    /// Those of one of StateFactory's shapes, or else the value with no name.
    fn objects(self, is_among_records: bool) -> Vec<Object> {
        let is_words =
            |items: &[JsonValue]| !items.is_empty() && items.iter().all(|item| item.as_text().is_some());
        match self {
            Self::Full(objects) => objects,
            Self::Value(JsonValue::Text(sentence)) => vec![Object::sentence(sentence)],
            Self::Value(JsonValue::List(words)) if is_words(&words) => {
                let words: Vec<_> = words.iter().filter_map(JsonValue::as_text).collect();
                vec![Object::new(words.join(" ")).attribute("description", words[0])]
            }
            Self::Value(JsonValue::Map(fields)) if !is_among_records => {
                fields.into_iter().map(|(name, value)| with_attributes(name, value)).collect()
            }
            Self::Value(other) => vec![Object::of(String::new(), other, true)],
        }
    }
}

/// Whether a list's item is one name with its attributes or a sentence, and not a record.
fn holds_an_object(item: &JsonValue) -> bool {
    let JsonValue::Map(fields) = item else { return false };
    let is_attribute = |entry: &JsonValue| {
        matches!(entry, JsonValue::Map(pair) if pair.len() == 1) || entry.as_text().is_some()
    };
    match &fields[..] {
        [(_, JsonValue::Text(text))] => text.ends_with('.') || text.split_whitespace().nth(2).is_some(),
        [(_, JsonValue::List(entries))] => entries.len() == 1 || entries.iter().all(is_attribute),
        [(_, JsonValue::Map(_))] => true,
        _ => false,
    }
}

fn named(map: Json, object: fn(String, JsonValue) -> Object) -> Parsed<Vec<Object>> {
    let read = |(name, written): (String, Json)| {
        let value = written.value().map_err(|fault| fault.in_field(&name))?;
        Ok(object(name, value))
    };
    map.fields()?.into_iter().map(read).collect()
}

/// In StateFactory's shapes, a list under a name holds its attributes and sentences.
fn with_attributes(name: String, value: JsonValue) -> Object {
    let entries = match value {
        JsonValue::Null => Vec::new(),
        JsonValue::Text(text) if text.is_empty() => Vec::new(),
        JsonValue::List(entries) => entries,
        other => vec![other],
    };
    let fields = entries.into_iter().flat_map(|entry| match entry {
        JsonValue::Map(fields) => fields,
        other => vec![(SENTENCE_KEY.to_owned(), other)],
    });
    Object::with_value(name, JsonValue::Map(fields.collect()))
}

/// JSON that reads back as the same state. That is the full shape, `[{"object": {NAME: [{KEY: VALUE}, …]}}, …]`,
/// unless an object is a value that is no map: then it is the plain JSON that the state was given as.
impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let objects = self.objects();
        let is_item = |object: &Object| object.typed.as_ref().is_some_and(|typed| typed.is_item);
        let is_no_map = |object: &Object| {
            object.typed.as_ref().is_some_and(|typed| !matches!(typed.value, JsonValue::Map(_)))
        };
        let is_wrapper = |name| name == ITEM || WRAPPERS.contains(&name);
        let is_plain = objects.iter().any(is_no_map)
            && !objects.iter().any(is_item)
            && !matches!(objects, [only] if is_wrapper(only.name()));
        if is_plain {
            return serializer.collect_map(objects.iter().map(|object| (object.name(), object.value())));
        }
        let single = |key: &str, value| JsonValue::from_iter([(key, value)]);
        serializer.collect_seq(objects.iter().map(|object| {
            let attributes = match object.value() {
                value if is_item(object) => return value,
                JsonValue::Map(fields) => {
                    fields.into_iter().map(|(key, value)| single(&key, value)).collect()
                }
                other => vec![single(SENTENCE_KEY, other)],
            };
            single(ITEM, single(object.name(), attributes.into()))
        }))
    }
}

/// JSON only, since that alone keeps a number's every digit.
impl Serialize for JsonValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(truth) => serializer.serialize_bool(*truth),
            Self::Number(number) => {
                serde_json::from_str::<&RawValue>(number).map_err(S::Error::custom)?.serialize(serializer)
            }
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(fields) => serializer.collect_map(fields.iter().map(|(key, value)| (key, value))),
        }
    }
}
