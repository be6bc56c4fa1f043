//! The attributes of an OpenTelemetry span, and the messages that are spread over them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::span::payload_of;
use crate::import::entry::Context;

/// The attributes that hold an input and an output, best first. A list may be spread over `name.0.role` and so on.
pub(super) const INPUTS: &[&str] = &[
    "gen_ai.input.messages",
    "llm.input_messages",
    "gen_ai.prompt",
    "ai.prompt.messages",
    "gen_ai.tool.call.arguments",
    "ai.toolCall.args",
    "gcp.vertex.agent.tool_call_args",
    "gcp.vertex.agent.llm_request",
    "langfuse.observation.input",
    "traceloop.entity.input",
    "input.value",
    "llm.prompts",
    "ai.prompt",
];
pub(super) const OUTPUTS: &[&str] = &[
    "gen_ai.output.messages",
    "llm.output_messages",
    "gen_ai.completion",
    "gen_ai.tool.call.result",
    "ai.toolCall.result",
    "gcp.vertex.agent.tool_response",
    "gcp.vertex.agent.llm_response",
    "langfuse.observation.output",
    "traceloop.entity.output",
    "output.value",
];
/// Names that OpenInference repeats inside each item of a list.
const WRAPPERS: &[&str] = &["message", "message_content", "tool_call"];
const DEPTH: usize = 8;

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of keys with values, or an object")]
pub(super) enum Attributes {
    Pairs(Vec<Pair>),
    Map(Map<String, Value>),
}

#[derive(Deserialize)]
pub(super) struct Pair {
    key: String,
    #[serde(default)]
    value: Value,
}

/// Attributes by their dotted names.
#[derive(Default)]
pub(super) struct Named(pub BTreeMap<String, Value>);

impl Named {
    pub fn of(attributes: Option<Attributes>) -> Self {
        let mut named = Self::default();
        match attributes {
            Some(Attributes::Pairs(pairs)) => {
                named.0.extend(pairs.into_iter().map(|pair| (pair.key, untyped(pair.value))))
            }
            Some(Attributes::Map(fields)) => {
                fields.into_iter().for_each(|(name, value)| named.add(name, value))
            }
            None => {}
        }
        named
    }

    /// Some exporters nest the attributes at their dots.
    fn add(&mut self, name: String, value: Value) {
        match value {
            Value::Object(fields) if !INPUTS.contains(&&*name) && !OUTPUTS.contains(&&*name) => {
                fields.into_iter().for_each(|(key, value)| self.add(format!("{name}.{key}"), value));
            }
            value => drop(self.0.insert(name, value)),
        }
    }

    pub fn text(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| Some(self.0.get(*name)?.as_str()?.to_owned()))
    }

    /// The message of an event of the first GenAI conventions.
    pub fn message(&self, role: &str) -> Value {
        let content =
            ["content", "message", "gen_ai.event.content"].iter().find_map(|name| self.0.get(*name));
        let content = content.map(|content| content.as_str().and_then(blocks).unwrap_or(content.clone()));
        json!({"role": role, "content": content, "id": self.0.get("id"), "tool_calls": self.0.get("tool_calls")})
    }

    /// The first of `names` that is there. A message without a role gets `role`.
    pub fn payload(&self, names: &[&str], role: &str, context: &Context) -> Option<Box<RawValue>> {
        let gathered = |name: &&str| {
            let prefix = format!("{name}.");
            let spread = self
                .0
                .range(prefix.clone()..)
                .map_while(|(key, value)| Some((key.strip_prefix(&prefix)?, value)));
            let mut whole = self.0.get(*name).cloned().unwrap_or_default();
            for (path, value) in
                spread.filter(|(path, _)| path.starts_with(|first: char| first.is_ascii_digit()))
            {
                *path.splitn(DEPTH, '.').fold(&mut whole, field) = value.clone();
            }
            let mut whole = as_messages(whole, name.contains("_messages") || !self.0.contains_key(*name));
            for message in whole.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
                message.entry("role").or_insert(role.into());
                if let Some(name) = message.remove("function_call_name") {
                    let arguments = message.remove("function_call_arguments_json");
                    message.insert("function_call".into(), json!({"name": name, "arguments": arguments}));
                }
                let content = message.entry("content").or_insert(Value::Null);
                *content = content.as_str().and_then(blocks).unwrap_or(content.take());
            }
            let payload = payload_of(&whole)?;
            let is_cut = name.ends_with("messages") && payload.get().starts_with("\"[");
            is_cut.then(|| context.count("left out", "lists of messages that their exporter cut short"));
            Some(payload).filter(|_| !is_cut)
        };
        names.iter().find_map(gathered)
    }
}

/// Content blocks that were written as one text.
fn blocks(text: &str) -> Option<Value> {
    let is_block = |block: &Value| {
        ["type", "text", "toolUse", "toolResult"].iter().any(|name| block.get(name).is_some())
    };
    serde_json::from_str(text).ok().filter(|list: &Value| list.get(0).is_some_and(is_block))
}

fn field<'v>(object: &'v mut Value, name: &str) -> &'v mut Value {
    if !object.is_object() {
        *object = json!({});
    }
    &mut object[name]
}

/// If it `is_spread`, makes lists of the objects whose keys are numbers, and takes off OpenInference's wrappers.
fn as_messages(value: Value, is_spread: bool) -> Value {
    match value {
        Value::Array(items) if is_spread => items.into_iter().map(|item| as_messages(item, true)).collect(),
        Value::Object(fields) if is_spread => {
            let mut fields =
                Vec::from_iter(fields.into_iter().map(|(name, value)| (name, as_messages(value, true))));
            fields.sort_by_key(|(name, _)| name.parse::<u64>().ok());
            let bare = |name: String| {
                WRAPPERS
                    .iter()
                    .find_map(|wrapper| name.strip_prefix(wrapper)?.strip_prefix('.'))
                    .unwrap_or(&name)
                    .to_owned()
            };
            match &fields[..] {
                [(first, _), ..] if first.parse::<u64>().is_ok() => {
                    fields.into_iter().map(|(_, item)| item).collect()
                }
                [(only, Value::Object(_))] if WRAPPERS.contains(&&**only) => fields.swap_remove(0).1,
                _ => fields
                    .into_iter()
                    .map(|(name, value)| (bare(name).replace("contents", "parts"), value))
                    .collect(),
            }
        }
        other => other,
    }
}

/// OTLP wraps each value in a field that names its type.
pub(super) fn untyped(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let Some((kind, mut inner)) = fields.into_iter().next() else { return Value::Null };
    let mut items =
        || inner.get_mut("values").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
    if kind.starts_with("array") {
        items().into_iter().map(untyped).collect()
    } else if kind.starts_with("kvlist") {
        let pairs = items().into_iter().filter_map(|pair| serde_json::from_value::<Pair>(pair).ok());
        pairs.map(|pair| (pair.key, untyped(pair.value))).collect()
    } else {
        inner
    }
}
