//! States as a language model reads and writes them.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::thoughts::after_thoughts;
use crate::{Object, State};

/// A literal, to keep its order: a model fills in properties in the schema's order, and the name must come
/// first.
const OBJECTS_SCHEMA: &str = r#"{"type": "array", "items": {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "attributes": {"type": "array", "items": {
            "type": "object",
            "properties": {"key": {"type": "string"}, "value": {"type": "string"}},
            "required": ["key", "value"],
            "additionalProperties": false
        }}
    },
    "required": ["name", "attributes"],
    "additionalProperties": false
}}"#;

/// The `response_format` for a [`Reply`], with or without its list of objects that are gone.
pub(super) fn reply_format(with_gone: bool) -> Box<RawValue> {
    let (property, required) = match with_gone {
        true => (r#", "gone": {"type": "array", "items": {"type": "string"}}"#, r#", "gone""#),
        false => ("", ""),
    };
    let format = format!(
        r#"{{"type": "json_schema", "json_schema": {{"name": "objects", "strict": true, "schema": {{
            "type": "object",
            "properties": {{"objects": {OBJECTS_SCHEMA}{property}}},
            "required": ["objects"{required}],
            "additionalProperties": false
        }}}}}}"#
    );
    RawValue::from_string(format).expect("the formats are fixed, and valid")
}

#[derive(Deserialize)]
pub(super) struct Reply {
    pub objects: Objects,
    #[serde(default)]
    pub gone: Vec<String>,
}

impl Reply {
    /// Parses the reply, skipping any reasoning before it. On failure, the error is that of the text after
    /// the last reasoning block.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        let whole = Self::parse_answer(text.trim());
        after_thoughts(text).fold(whole, |so_far, answer| so_far.or_else(|_| Self::parse_answer(answer)))
    }

    /// A server that does not enforce the schema lets the model put a code fence around its answer, and words
    /// before that.
    fn parse_answer(text: &str) -> serde_json::Result<Self> {
        let fenced = || Some(text.strip_suffix("```")?.split_once("```")?.1);
        serde_json::from_str(fenced().map_or(text, |code| code.trim_start_matches(char::is_alphabetic)))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Objects(Vec<Described>);

#[derive(Serialize, Deserialize)]
struct Described {
    name: String,
    attributes: Vec<Attribute>,
}

#[derive(Serialize, Deserialize)]
struct Attribute {
    key: String,
    value: String,
}

impl From<&State> for Objects {
    fn from(state: &State) -> Self {
        let attribute = |(key, value): (&str, &str)| Attribute { key: key.into(), value: value.into() };
        let describe = |object: &Object| Described {
            name: object.name().into(),
            attributes: object.attributes().map(attribute).collect(),
        };
        Self(state.objects().iter().map(describe).collect())
    }
}

impl From<Objects> for State {
    fn from(Objects(objects): Objects) -> Self {
        let add =
            |object: Object, Attribute { key, value }: &Attribute| object.attribute(key.trim(), value.trim());
        let read = |found: &Described| found.attributes.iter().fold(Object::new(found.name.trim()), add);
        objects.iter().map(read).collect()
    }
}
