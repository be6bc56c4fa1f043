//! OpenTelemetry's spans, as OTLP or one a record, under the conventions for language models that are in use.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::span::{Role, Span, payload_of};
use crate::import::entry::Context;
use crate::import::keys::{AGENT, CHAT, MODEL};
use crate::json::{Fault, Json, Object, Parsed};

/// Grafana Tempo says `batches`.
const RESOURCES: &[&str] =
    &["resourceSpans", "resource_spans", "batches", "trace.resourceSpans", "result.resourceSpans"];
/// The attributes that hold an input and an output, best first. A list may be spread over `name.0.role` and so on.
const INPUTS: &[&str] = &[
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
const OUTPUTS: &[&str] = &[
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
const KINDS: &[&str] = &[
    "openinference.span.kind",
    "gen_ai.operation.name",
    "traceloop.span.kind",
    "langfuse.observation.type",
    "llm.request.type",
];
/// Names that OpenInference repeats inside each item of a list.
const WRAPPERS: &[&str] = &["message", "message_content", "tool_call"];
const DEPTH: usize = 8;

#[derive(Deserialize)]
struct Resource {
    #[serde(default, rename = "scopeSpans", alias = "scope_spans", alias = "instrumentationLibrarySpans")]
    scopes: Vec<Scope>,
}

#[derive(Deserialize)]
struct Scope {
    #[serde(default)]
    spans: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    #[serde(flatten)]
    ids: Ids,
    /// Where the SDKs' own exporters have the ids.
    context: Option<Ids>,
    #[serde(alias = "parent_span_id", alias = "parent_id", alias = "parentId")]
    parent_span_id: Option<String>,
    name: Option<String>,
    #[serde(default, alias = "start_time_unix_nano", alias = "start_time", alias = "startTime")]
    start_time_unix_nano: Value,
    #[serde(default, alias = "end_time_unix_nano", alias = "end_time", alias = "endTime")]
    end_time_unix_nano: Value,
    /// Phoenix has it beside the attributes.
    #[serde(alias = "span_kind")]
    span_kind: Option<String>,
    attributes: Option<Attributes>,
    events: Option<Vec<Event>>,
    #[serde(default)]
    status: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ids {
    #[serde(alias = "trace_id", alias = "context.trace_id")]
    trace_id: Option<String>,
    #[serde(alias = "span_id", alias = "context.span_id")]
    span_id: Option<String>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(default)]
    name: String,
    attributes: Option<Attributes>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of keys with values, or an object")]
enum Attributes {
    Pairs(Vec<Pair>),
    Map(Map<String, Value>),
}

#[derive(Deserialize)]
struct Pair {
    key: String,
    #[serde(default)]
    value: Value,
}

/// Attributes by their dotted names.
#[derive(Default)]
struct Named(BTreeMap<String, Value>);

pub(super) fn recognises(record: &Object) -> bool {
    let has_scopes = |list: Json| {
        list.first().is_some_and(|first| {
            first
                .object()
                .is_ok_and(|first| first.names().any(|name| name.to_ascii_lowercase().ends_with("spans")))
        })
    };
    let is_span =
        record.has("attributes") && record.first_of(&["spanId", "span_id", "context.span_id"]).is_some();
    is_span
        || record.has("resourceSpans")
        || record.first_of(RESOURCES).and_then(|path| record.value(path)).is_some_and(has_scopes)
}

pub(super) fn read(record: &Object, context: &Context) -> Parsed<Vec<Span>> {
    let written = match record.any(RESOURCES, Json::parse::<Vec<Resource>>)? {
        Some(resources) => {
            resources.into_iter().flat_map(|resource| resource.scopes).flat_map(|scope| scope.spans).collect()
        }
        None => vec![record.parse()?],
    };
    written.into_iter().map(|written| span(written, context)).collect()
}

fn span(written: Written, context: &Context) -> Parsed<Span> {
    let ids = written.context.unwrap_or(written.ids);
    let (trace, id) =
        ids.trace_id.zip(ids.span_id).ok_or_else(|| Fault::new("a span lacks its id or its trace's"))?;
    let mut named = Named::of(written.attributes);
    let (mut said, mut replied, mut scores) = (Vec::new(), Vec::new(), BTreeMap::new());
    let mut error =
        written.status["message"].as_str().or(written.status["description"].as_str()).map(str::to_owned);
    for Event { name, attributes } in written.events.into_iter().flatten() {
        let event = Named::of(attributes);
        match name.strip_prefix("gen_ai.").unwrap_or(&name) {
            "choice" => replied.push(event.message("assistant")),
            "exception" => {
                error = error.filter(|error| !error.is_empty()).or(event.text(&["exception.message"]))
            }
            "evaluation.result" => {
                let score = ["value", "label"]
                    .iter()
                    .find_map(|end| event.0.get(&format!("gen_ai.evaluation.score.{end}")));
                scores.extend(event.text(&["gen_ai.evaluation.name"]).zip(score.and_then(payload_of)));
            }
            name => match name.strip_suffix(".message") {
                Some(role) => said.push(event.message(role)),
                None => named.0.extend(event.0),
            },
        }
    }
    let role = role(&named, written.span_kind);
    let time = |time: &Value| context.moment(payload_of(time).as_deref().map(Json));
    let code = written.status.get("code").or(written.status.get("status_code")).map(Value::to_string);
    let has_failed =
        code.is_some_and(|code| code == "2" || code.contains("ERROR")) || named.0.contains_key("error.type");
    // An event of a tool has its arguments or its result as the content.
    let told = |events: &[Value]| match events.first().filter(|_| role == Role::Tool) {
        Some(event) => payload_of(&event["content"]),
        None => payload_of(&events),
    };
    let streamed = named.0.get("ai.response.toolCalls").or(named.0.get("ai.response.text")).map(|_| {
        json!({"role": "assistant", "content": named.0.get("ai.response.text"), "tool_calls": named.0.get("ai.response.toolCalls")})
    });
    let span = Span {
        trace,
        id,
        parent: written.parent_span_id.filter(|parent| !parent.is_empty()),
        name: named
            .text(&["gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"])
            .or(written.name),
        role,
        start: time(&written.start_time_unix_nano),
        end: time(&written.end_time_unix_nano),
        input: named.payload(INPUTS, "user", context).or_else(|| told(&said)),
        output: named
            .payload(OUTPUTS, "assistant", context)
            .or_else(|| payload_of(&streamed))
            .or_else(|| told(&replied)),
        call: named.text(&["gen_ai.tool.call.id", "ai.toolCall.id", "tool.id", "tool_call.id"]),
        error: has_failed.then(|| error.unwrap_or_default()),
        about: BTreeMap::new(),
        scores,
    };
    Ok(span
        .with(MODEL, named.text(&["gen_ai.response.model", "gen_ai.request.model", "llm.model_name"]))
        .with(CHAT, named.text(&["gen_ai.conversation.id", "session.id"]))
        .with("user", named.text(&["user.id"]))
        .with(AGENT, named.text(&["gen_ai.agent.name", "agent.name"])))
}

fn role(named: &Named, kind: Option<String>) -> Role {
    let has = |start: &str| named.0.keys().any(|key| key.starts_with(start));
    match named.text(KINDS).or(kind).unwrap_or_default().to_ascii_lowercase().as_str() {
        "llm" | "chat" | "generate_content" | "text_completion" | "completion" | "generation"
        | "response" => Role::Model,
        "tool" | "execute_tool" => Role::Tool,
        "agent" | "invoke_agent" => Role::Agent,
        kind if kind.starts_with("embed") => Role::Other,
        _ if has("ai.toolCall.name") || has("gen_ai.tool.name") => Role::Tool,
        _ if INPUTS[..4].iter().any(|name| has(name)) || has("gcp.vertex.agent.llm_request") => Role::Model,
        _ => Role::Other,
    }
}

impl Named {
    fn of(attributes: Option<Attributes>) -> Self {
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

    fn text(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| Some(self.0.get(*name)?.as_str()?.to_owned()))
    }

    /// The message of an event of the first GenAI conventions.
    fn message(&self, role: &str) -> Value {
        let content =
            ["content", "message", "gen_ai.event.content"].iter().find_map(|name| self.0.get(*name));
        let content = content.map(|content| content.as_str().and_then(blocks).unwrap_or(content.clone()));
        json!({"role": role, "content": content, "id": self.0.get("id"), "tool_calls": self.0.get("tool_calls")})
    }

    /// The first of `names` that is there. A message without a role gets `role`.
    fn payload(&self, names: &[&str], role: &str, context: &Context) -> Option<Box<RawValue>> {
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
fn untyped(value: Value) -> Value {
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
