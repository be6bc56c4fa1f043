//! OpenTelemetry's spans, as OTLP or one a record, under the conventions for language models that are in use.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::attributes::{Attributes, INPUTS, Named, OUTPUTS, untyped};
use super::span::{Role, Span, payload_of};
use crate::import::entry::Context;
use crate::import::keys::{AGENT, CHAT, MODEL};
use crate::json::{Fault, Json, Object, Parsed};

/// Grafana Tempo says `batches`.
const RESOURCES: &[&str] = &[
    "resourceSpans",
    "resource_spans",
    "batches",
    "trace.resourceSpans",
    "result.resourceSpans",
    "resourceLogs",
];
const KINDS: &[&str] = &[
    "openinference.span.kind",
    "gen_ai.operation.name",
    "traceloop.span.kind",
    "langfuse.observation.type",
    "llm.request.type",
];
#[derive(Deserialize)]
struct Resource {
    #[serde(
        default,
        rename = "scopeSpans",
        alias = "scope_spans",
        alias = "instrumentationLibrarySpans",
        alias = "scopeLogs"
    )]
    scopes: Vec<Scope>,
}

#[derive(Deserialize)]
struct Scope {
    #[serde(default)]
    spans: Vec<Written>,
    #[serde(default, rename = "logRecords", alias = "log_records")]
    logs: Vec<Logged>,
}

/// An event that is sent apart from its span.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Logged {
    #[serde(flatten)]
    ids: Ids,
    #[serde(alias = "event_name")]
    event_name: Option<String>,
    attributes: Option<Attributes>,
    #[serde(default)]
    body: Value,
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
    /// Jaeger has the parent here, and a duration in microseconds.
    references: Option<Vec<Ids>>,
    duration: Option<Value>,
    #[serde(alias = "operationName")]
    name: Option<String>,
    #[serde(default, alias = "start_time_unix_nano", alias = "start_time", alias = "startTime")]
    start_time_unix_nano: Value,
    #[serde(default, alias = "end_time_unix_nano", alias = "end_time", alias = "endTime")]
    end_time_unix_nano: Value,
    /// Phoenix has it beside the attributes.
    #[serde(alias = "span_kind")]
    span_kind: Option<String>,
    #[serde(alias = "tags")]
    attributes: Option<Attributes>,
    events: Option<Vec<Event>>,
    #[serde(default)]
    status: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ids {
    #[serde(alias = "trace_id", alias = "context.trace_id", alias = "traceID")]
    trace_id: Option<String>,
    #[serde(alias = "span_id", alias = "context.span_id", alias = "spanID")]
    span_id: Option<String>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(default)]
    name: String,
    attributes: Option<Attributes>,
}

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
        || record.has("traceID") && record.has("spans")
        || record.has("resourceLogs")
        || record.has("resourceMetrics")
        || record.has("resourceSpans")
        || record.first_of(RESOURCES).and_then(|path| record.value(path)).is_some_and(has_scopes)
}

pub(super) fn read(record: &Object, context: &Context) -> Parsed<Vec<Span>> {
    let (mut written, mut logs) = (Vec::new(), Vec::new());
    match record.any(RESOURCES, Json::parse::<Vec<Resource>>)? {
        Some(resources) => {
            for mut scope in resources.into_iter().flat_map(|resource| resource.scopes) {
                written.append(&mut scope.spans);
                logs.append(&mut scope.logs);
            }
        }
        None if record.has("resourceMetrics") => context.skip("resourceMetrics"),
        None => {
            written =
                record.get("spans", Json::parse)?.map_or_else(|| record.parse().map(|span| vec![span]), Ok)?
        }
    }
    let spans = written.into_iter().map(|written| span(written, context));
    spans.chain(logged(logs, context).into_iter().map(Ok)).collect()
}

/// The messages among log records, as parts of their spans.
fn logged(logs: Vec<Logged>, context: &Context) -> Vec<Span> {
    let mut calls = BTreeMap::<_, (Vec<_>, Vec<_>, Named)>::new();
    for Logged { ids, event_name, attributes, body } in logs {
        let (named, mut body) = (Named::of(attributes), untyped(body));
        let name = event_name.or(named.text(&["event.name"])).unwrap_or_default();
        let (Some(name), Some(ids)) = (name.strip_prefix("gen_ai."), ids.trace_id.zip(ids.span_id)) else {
            context.skip("log records");
            continue;
        };
        let (said, replied, details) = calls.entry(ids).or_default();
        let (list, role, message) = match name.strip_suffix(".message") {
            Some(role) => (said, role, Some(&mut body)),
            None => (replied, "assistant", body.get_mut("message")),
        };
        if let Some(Value::Object(fields)) = message {
            fields.entry("role").or_insert(role.into());
            list.push(std::mem::take(fields));
        }
        details.0.extend(named.0);
    }
    let part = |((trace, id), (said, replied, details)): (_, (Vec<_>, Vec<_>, Named))| Span {
        trace,
        id,
        role: Role::Model,
        input: details.payload(INPUTS, "user", context).or_else(|| payload_of(&said)),
        output: details.payload(OUTPUTS, "assistant", context).or_else(|| payload_of(&replied)),
        ..Span::default()
    };
    calls.into_iter().map(part).collect()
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
    // Pydantic AI once kept them in an attribute.
    let listed = named.text(&["events"]).and_then(|events| serde_json::from_str::<Vec<Value>>(&events).ok());
    for event in listed.into_iter().flatten() {
        match event.get("message") {
            Some(reply) => replied.push(reply.clone()),
            None => said.extend(event.get("role").is_some().then_some(event)),
        }
    }
    let role = role(&named, written.span_kind);
    let time = |time: &Value| context.moment(payload_of(time).as_deref().map(Json));
    let start = time(&written.start_time_unix_nano);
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
        parent: written
            .parent_span_id
            .or_else(|| written.references?.into_iter().next()?.span_id)
            .filter(|parent| !parent.is_empty()),
        name: named
            .text(&["gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"])
            .or(written.name),
        role,
        start,
        end: time(&written.end_time_unix_nano).or_else(|| Some(start? + written.duration?.as_f64()? / 1e6)),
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
