//! Finding the messages in what a span was given, and in what it gave back.

use super::span::Span;
use crate::conversation::content::{self, failed, response_text};
use crate::conversation::{Call, Context, Reply, Turn, gathered, messages};
use crate::json::{Json, Kind, Parsed};

/// Where a request has its messages, and a response its reply.
const REQUESTS: &[&str] =
    &["messages", "contents", "input", "prompt", "prompts", "kwargs.messages", "inputs", "args"];
const RESPONSES: &[&str] =
    &["choices", "generations", "candidates", "message", "messages", "output", "outputs", "content", "text"];
/// Where a function has the one text that it was asked, or that it answered.
const TEXTS: &[&str] = &[
    "input", "query", "question", "task", "prompt", "message", "args", "kwargs", "inputs", "output",
    "answer", "result", "response", "outputs",
];
/// What smolagents says to a plan, which is a thought and no reply.
const AFTER_PLAN: &str = "Now proceed and carry out this plan.";
const DEPTH: usize = 6;

pub(super) fn input(span: &Span, context: &Context) -> Parsed<Vec<Turn>> {
    let mut turns = Vec::new();
    span.input.iter().try_for_each(|input| find(Json(input), REQUESTS, DEPTH, context, &mut turns))?;
    for at in (1..turns.len()).rev() {
        if let [Turn::Agent(plan), Turn::User(text)] = &mut turns[at - 1..=at]
            && text == AFTER_PLAN
        {
            plan.thoughts.append(&mut plan.texts);
            turns.remove(at);
        }
    }
    Ok(gathered(turns))
}

/// Some give back the whole conversation, of which only what follows the `asked` turns is new.
pub(super) fn output(span: &Span, asked: &[Turn], context: &Context) -> Parsed<Vec<Turn>> {
    let mut turns = Vec::new();
    span.output.iter().try_for_each(|output| find(Json(output), RESPONSES, DEPTH, context, &mut turns))?;
    let mut turns = gathered(turns);
    if turns.iter().any(|turn| matches!(turn, Turn::User(_))) {
        let last = asked.iter().rev().find_map(Turn::heard);
        let repeated = turns.iter().rposition(|turn| turn.heard().is_some() && turn.heard() == last);
        turns.drain(..repeated.map_or(0, |position| position + 1));
    }
    if let Some(Turn::Agent(reply)) = turns.first_mut() {
        reply.time = span.start;
    }
    Ok(turns)
}

fn find(value: Json, paths: &[&str], depth: usize, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    let (is_request, Some(depth)) = (paths == REQUESTS, depth.checked_sub(1)) else { return Ok(()) };
    let said = |text| {
        if is_request {
            Turn::User(text)
        } else {
            Turn::Agent(Reply { texts: vec![text], ..Reply::default() })
        }
    };
    match (value.kind(), value.first()) {
        (Kind::Text, _) => turns.push(said(value.text()?)),
        // LangChain takes a role and a text as a pair.
        (Kind::List, Some(role)) if role.kind() == Kind::Text => {
            let mut texts = value.list(content::text)?;
            let is_pair = texts.len() == 2 && ["user", "human"].contains(&&*texts[0]);
            turns.push(said(texts.swap_remove(usize::from(is_pair))));
        }
        (Kind::List, Some(first)) if is_item(first) => messages::read_all(value, context, turns)?,
        // A batch, or several choices.
        (Kind::List, Some(first)) => find(first, paths, depth, context, turns)?,
        (Kind::Object, _) => {
            let fields = value.object()?;
            if messages::is_message(&fields) {
                messages::read(&fields, context, turns)?;
            } else if !is_request && fields.first_of(&["tool_calls", "toolCalls"]).is_some() {
                messages::read_as("assistant", &fields, context, turns)?;
            } else if let Some(path) = fields.first_of(paths) {
                turns.extend(
                    fields.text(&["system", "instructions"]).filter(|_| is_request).map(Turn::System),
                );
                fields.require(path, |inner| find(inner, paths, depth, context, turns))?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Whether it is a message, or an item of OpenAI's Responses API.
fn is_item(value: Json) -> bool {
    let is_typed = |kind: String| {
        kind == "reasoning" || kind.contains("_call") || kind.contains('_') && !kind.ends_with("text")
    };
    value.object().is_ok_and(|item| messages::is_message(&item) || item.text(&["type"]).is_some_and(is_typed))
}

/// The text that a function was given or gave back, if there is plainly one.
pub(super) fn sole_text(value: Json) -> Option<String> {
    let inner = |value: &Json<'_>| -> Option<Box<serde_json::value::RawValue>> {
        let inner = match value.object() {
            Ok(fields) => {
                let filled = Vec::from_iter(fields.values().filter(|(_, value)| !value.is_hollow()));
                let usual = filled.iter().find(|(name, _)| TEXTS.contains(name));
                usual.or(filled.first().filter(|_| filled.len() == 1))?.1
            }
            Err(_) => value.first().filter(|first| first.kind() == Kind::Text)?,
        };
        Some(inner.0.to_owned())
    };
    let mut layers = std::iter::successors(Some(value.0.to_owned()), |value| inner(&Json(value))).take(DEPTH);
    layers.find_map(|value| Json(&value).text().ok())
}

/// The call that a tool's span stands for.
pub(super) fn call(tool: &Span) -> Parsed<Call> {
    let given = tool.input.as_deref().map(Json);
    // A decorator records Python's arguments, and LangChain a text.
    let fields = given.and_then(|given| given.object().ok());
    let inner = fields.and_then(|fields| {
        match Vec::from_iter(fields.values().filter(|(_, value)| !value.is_hollow()))[..] {
            [("kwargs" | "input", inner)] => Some(inner),
            _ => None,
        }
    });
    Call::new(tool.call.clone(), tool.name.as_deref().unwrap_or("tool"), inner.or(given))
}

pub(super) fn result(tool: &Span) -> Parsed<Turn> {
    let read = |output: Json| {
        let message =
            |path| output.object().ok()?.value(path).filter(|_| output.source().contains("tool_call_id"));
        let content = ["output.kwargs.content", "output.content", "kwargs.content", "content"]
            .into_iter()
            .find_map(message);
        content.map_or_else(|| response_text(output), content::text)
    };
    let output = tool.output.as_deref().map(|output| read(Json(output))).transpose()?;
    let text = match &tool.error {
        Some(error) => failed(output.filter(|output| !output.is_empty()).unwrap_or(error.clone())),
        None => output.unwrap_or_default(),
    };
    Ok(Turn::Result { call: tool.call.clone(), text })
}
