//! LangSmith's runs: whole, as the two halves that its client sends, or with their children inside.

use super::span::{Role, Span, payload};
use crate::import::entry::Context;
use crate::import::keys::{CHAT, MODEL};
use crate::json::{Fault, Json, Object, Parsed};

const DEPTH: usize = 64;

pub(super) fn recognises(record: &Object) -> bool {
    let is_feedback = record.has("run_id") && record.has("key") && record.has("score");
    record.has("run_type") && (record.has("id") || record.has("run_id"))
        || record.has("dotted_order")
        || is_feedback
}

pub(super) fn read(record: &Object, context: &Context) -> Parsed<Vec<Span>> {
    let mut spans = Vec::new();
    add(record, None, DEPTH, context, &mut spans).map(|()| spans)
}

fn add(
    run: &Object,
    above: Option<(&str, &str)>,
    depth: usize,
    context: &Context,
    spans: &mut Vec<Span>,
) -> Parsed<()> {
    let depth =
        depth.checked_sub(1).ok_or_else(|| Fault::new(format!("runs are nested more than {DEPTH} deep")))?;
    let id = run.require(run.first_of(&["run_id"]).unwrap_or("id"), Json::name)?;
    // Each part of the dotted order is a time, `Z` and the id of a run, from the root down.
    let root = || Some(run.text(&["dotted_order"])?.split('.').next()?.split_once('Z')?.1.to_owned());
    let trace = run
        .text(&["trace_id"])
        .or_else(root)
        .or(above.map(|(trace, _)| trace.to_owned()))
        .unwrap_or(id.clone());
    let mut span = Span {
        trace: trace.clone(),
        id: id.clone(),
        parent: run.text(&["parent_run_id"]).or(above.map(|(_, parent)| parent.to_owned())),
        name: run.text(&["name"]),
        role: match run.text(&["run_type"]).unwrap_or_default().to_ascii_lowercase().as_str() {
            "llm" | "chat_model" => Role::Model,
            "tool" => Role::Tool,
            _ => Role::Other,
        },
        start: context.moment(run.value("start_time")),
        end: context.moment(run.value("end_time")),
        input: run.value("inputs").and_then(payload),
        output: run.value("outputs").and_then(payload),
        call: run.text(&["extra.tool_call_id", "outputs.output.tool_call_id"]),
        error: run.text(&["error"]).filter(|error| !error.is_empty()),
        ..Span::default()
    };
    let averages = run.get("feedback_stats", Json::object)?;
    let average = |(name, stats): (&str, Json)| {
        Some((name.to_owned(), stats.object().ok()?.value("avg")?.0.to_owned()))
    };
    let given = run.text(&["key"]).zip(run.value("score").map(|score| score.0.to_owned()));
    if id == trace {
        span.scores.extend(averages.iter().flat_map(Object::values).filter_map(average).chain(given));
    }
    let chat = ["extra.metadata.thread_id", "extra.metadata.session_id", "extra.metadata.conversation_id"];
    spans.push(span.with(MODEL, run.text(&["extra.metadata.ls_model_name"])).with(CHAT, run.text(&chat)));
    let child = |child: Json| add(&child.object()?, Some((&trace, &id)), depth, context, spans);
    run.get("child_runs", |children| children.list(child)).map(drop)
}
