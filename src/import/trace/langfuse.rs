//! Langfuse's traces with their observations and scores, or each of the three on its own.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use super::span::{Role, Span, payload};
use crate::import::entry::Context;
use crate::import::keys::{CHAT, MODEL};
use crate::json::{Json, Kind, Object, Parsed};

/// The API writes camel case, and the SDK and the exports snake case.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Score {
    name: String,
    value: Option<Box<RawValue>>,
    #[serde(alias = "string_value")]
    string_value: Option<String>,
    #[serde(alias = "data_type")]
    data_type: Option<String>,
    #[serde(alias = "observation_id")]
    observation_id: Option<String>,
}

const TRACE: &[&str] = &["traceId", "trace_id"];
const START: &[&str] = &["startTime", "start_time"];

pub(super) fn recognises(record: &Object) -> bool {
    let has = |names: &[&str]| names.iter().any(|name| record.has(name));
    let is_trace = has(&["id"])
        && (has(&["htmlPath", "html_path", "bookmarked"]) || has(&["scores"]) && has(&["observations"]));
    let first = record.value("observations").and_then(Json::first).and_then(|first| first.object().ok());
    is_trace
        || is_observation(record)
        || is_score(record)
        || first.is_some_and(|first| is_observation(&first))
}

fn is_observation(record: &Object) -> bool {
    let is_kind = |kind: String| !kind.contains(char::is_lowercase);
    record.first_of(TRACE).and(record.first_of(START)).is_some()
        && record.text(&["type"]).is_some_and(is_kind)
}

fn is_score(record: &Object) -> bool {
    record.first_of(TRACE).and(record.first_of(&["dataType", "data_type"])).is_some() && record.has("name")
}

pub(super) fn read(record: &Object, context: &Context) -> Parsed<Vec<Span>> {
    if is_observation(record) {
        return Ok(vec![observation(record, "", context)?]);
    }
    let trace = record.get("trace", Json::object)?.unwrap_or_else(|| record.clone());
    let id = trace.require(trace.first_of(TRACE).unwrap_or("id"), Json::name)?;
    let mut root = Span { trace: id.clone(), id: format!("trace {id}"), ..Span::default() };
    // A list of traces has only the ids of their observations and scores.
    let objects = |list: Json<'_>| list.first().is_some_and(|first| first.kind() == Kind::Object);
    let listed = |name| {
        [record, &trace].into_iter().find_map(|holder| holder.value(name).filter(|list| objects(*list)))
    };
    if is_score(record) {
        return Ok(vec![Span { scores: scores(vec![record.parse()?]), ..root }]);
    }
    root.scores = scores(listed("scores").map(Json::parse).transpose()?.unwrap_or_default());
    root.start = context.moment(trace.value("timestamp"));
    (root.input, root.output) =
        (trace.value("input").and_then(payload), trace.value("output").and_then(payload));
    let root = root
        .with(CHAT, trace.text(&["sessionId", "session_id"]))
        .with("user", trace.text(&["userId", "user_id"]))
        .with("name", trace.text(&["name"]));
    let each = |list: Json| list.list(|inner| observation(&inner.object()?, &id, context));
    let spans =
        listed("observations").map(each).transpose().map_err(|fault| fault.in_field("observations"))?;
    Ok(spans.into_iter().flatten().chain([root]).collect())
}

fn scores(all: Vec<Score>) -> BTreeMap<String, Box<RawValue>> {
    let named = |score: Score| {
        let word = score.string_value.filter(|_| score.data_type.as_deref() == Some("CATEGORICAL"));
        Some((score.name, word.and_then(|word| to_raw_value(&word).ok()).or(score.value)?))
    };
    all.into_iter().filter(|score| score.observation_id.is_none()).filter_map(named).collect()
}

fn observation(fields: &Object, trace: &str, context: &Context) -> Parsed<Span> {
    let metadata = fields.value("metadata").and_then(payload);
    let attributes = metadata
        .as_deref()
        .and_then(|metadata| Json(metadata).object().ok()?.value("attributes")?.object().ok());
    let attribute = |names| attributes.as_ref()?.text(names);
    let (tool, trace) = (
        attribute(&["ai.toolCall.name", "gen_ai.tool.name", "tool.name"]),
        fields.text(TRACE).unwrap_or(trace.into()),
    );
    let time = |names| context.moment(fields.value(fields.first_of(names)?));
    let has_failed = fields.text(&["level"]).is_some_and(|level| level == "ERROR");
    let span = Span {
        id: fields.require("id", Json::name)?,
        parent: fields
            .text(&["parentObservationId", "parent_observation_id"])
            .or(Some(format!("trace {trace}"))),
        role: match fields.text(&["type"]).unwrap_or_default().as_str() {
            kind if kind == "TOOL" || tool.is_some() => Role::Tool,
            "GENERATION" => Role::Model,
            "AGENT" => Role::Agent,
            _ => Role::Other,
        },
        name: tool.or(fields.text(&["name"])),
        start: time(START),
        end: time(&["endTime", "end_time"]),
        input: fields.value("input").and_then(payload),
        output: fields.value("output").and_then(payload),
        call: attribute(&["ai.toolCall.id", "gen_ai.tool.call.id"]),
        error: has_failed.then(|| fields.text(&["statusMessage", "status_message"]).unwrap_or_default()),
        trace,
        ..Span::default()
    };
    Ok(span.with(MODEL, fields.text(&["model", "providedModelName", "provided_model_name"])))
}
