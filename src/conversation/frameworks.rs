//! The records in which agent frameworks keep a turn, where those are more than a role and its content.

use super::content::{failed, flagged, legible, text};
use super::messages::{self, read_as};
use super::{Call, Context, Reply, Turn, joined};
use crate::json::{Json, Kind, Object, Parsed};

pub(super) struct Shape {
    recognises: fn(&Object) -> bool,
    read: fn(&Object, &Context, &mut Vec<Turn>) -> Parsed<()>,
}

const SHAPES: [Shape; 7] = [
    Shape { recognises: |record| langchain_kind(record).is_some(), read: langchain },
    Shape { recognises: is_adk_event, read: adk_event },
    Shape { recognises: is_pydantic, read: pydantic },
    Shape { recognises: is_smolagents_step, read: smolagents_step },
    Shape { recognises: |record| record.has("class_"), read: protocol_item },
    Shape { recognises: is_openhands_event, read: openhands_event },
    Shape { recognises: is_openhands_sdk_event, read: openhands_sdk_event },
];

/// Events of OpenHands that only drive its own loop.
const OPENHANDS_NOISE: &[&str] = &["null", "change_agent_state", "agent_state_changed", "system"];
const OPENHANDS_BOOKKEEPING: &[&str] = &["recall", "condensation", "condensation_request", "condense"];
/// What it puts among an action's arguments for itself.
const OPENHANDS_SETTINGS: &[&str] = &[
    "action",
    "id",
    "timestamp",
    "source",
    "thought",
    "blocking",
    "hidden",
    "keep_prompt",
    "is_confirmed",
    "confirmation_state",
    "security_risk",
    "kernel_init_code",
    "impl_source",
    "include_extra",
];

impl Shape {
    pub fn read(&self, record: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
        (self.read)(record, context, turns)
    }
}

pub(super) fn shape(record: &Object) -> Option<&'static Shape> {
    if record.has("role") { None } else { SHAPES.iter().find(|shape| (shape.recognises)(record)) }
}

/// Whether it is an event of OpenHands, which may keep each in a file, or an action in a pair with its result.
pub(crate) fn is_event(value: Json) -> bool {
    value.object().is_ok_and(|event| is_openhands_event(&event) || is_openhands_sdk_event(&event))
}

/// The role, and the field that holds the message unless the record itself does.
fn langchain_kind(record: &Object) -> Option<(String, Option<&'static str>)> {
    let inner = ["kwargs", "data"]
        .into_iter()
        .find(|name| record.value(name).is_some_and(|inner| inner.kind() == Kind::Object));
    let class = || record.value("id")?.list(Json::text).ok()?.pop();
    let kind = if record.has("lc") {
        class().filter(|class| class.contains("Message"))
    } else {
        record.text(&["type"])
    }?;
    let kind = kind.trim_end_matches("Chunk").trim_end_matches("Message").to_ascii_lowercase();
    let has_content =
        inner.map_or(record.has("content"), |inner| record.value(&format!("{inner}.content")).is_some());
    let is_known = ["human", "ai", "system", "tool", "function", "chat", "remove"].contains(&&*kind);
    (is_known && has_content).then_some((kind, inner))
}

fn langchain(record: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    let Some((kind, inner)) = langchain_kind(record).filter(|(kind, _)| kind != "remove") else {
        return Ok(());
    };
    let inner = inner.map(|inner| record.require(inner, Json::object)).transpose()?;
    let message = inner.as_ref().unwrap_or(record);
    read_as(&message.text(&["role"]).unwrap_or(kind), message, context, turns)
}

fn is_adk_event(record: &Object) -> bool {
    record.has("author") && record.first_of(&["content.parts", "invocation_id", "invocationId"]).is_some()
}

fn adk_event(event: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    // A streamed piece is repeated by the whole.
    let Some(mut content) = event.get("content", Json::object)?.filter(|_| !event.is_true("partial")) else {
        turns.extend(event.text(&["errorMessage", "error_message"]).map(|error| Turn::System(failed(error))));
        return Ok(());
    };
    event.value("timestamp").into_iter().for_each(|time| content.add("timestamp", time));
    let by_author =
        if event.text(&["author"]).is_some_and(|author| author == "user") { "user" } else { "model" };
    read_as(&content.text(&["role"]).unwrap_or(by_author.into()), &content, context, turns)
}

fn is_pydantic(record: &Object) -> bool {
    record.has("parts") && matches!(record.text(&["kind"]).as_deref(), Some("request" | "response"))
}

fn pydantic(message: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    let is_request = message.text(&["kind"]).is_some_and(|kind| kind == "request");
    read_as(if is_request { "user" } else { "assistant" }, message, context, turns)
}

fn is_smolagents_step(record: &Object) -> bool {
    record.has("task") && record.has("task_images")
        || record.has("model_output_message") && (record.has("plan") || record.has("observations"))
        || record.has("model_output") && record.has("step_number") && record.has("observations")
}

fn smolagents_step(step: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    if let Some(task) = step.get("task", text)? {
        turns.push(Turn::User(task));
        return Ok(());
    }
    let (said, command) = (step.get("model_output", text)?, step.text(&["code_action"]));
    // The model's text ends with the code.
    let before_code = |said: &String| {
        let before = said[..said.rfind(command.as_deref()?)?].trim_end();
        Some(before.rsplit_once('\n').map_or("", |(thought, _)| thought).trim_end_matches("Code:").to_owned())
    };
    let said = said.map(|said| before_code(&said).unwrap_or(said));
    turns.push(Turn::Agent(Reply {
        thoughts: Vec::from_iter(step.get("plan", text)?),
        texts: Vec::from_iter(said.map(|said| said.trim_start().trim_start_matches("Thought:").to_owned())),
        calls: step.get("tool_calls", Call::read_all)?.unwrap_or_default(),
        command,
        time: context.moment(step.value("timing.start_time").or(step.value("start_time"))),
        ..Reply::default()
    }));
    let error = step.any(&["error.message", "error"], text)?.map(failed);
    let heard = step.get("observations", text)?.into_iter().chain(error);
    turns.extend(heard.map(|text| Turn::Result { call: None, text }));
    Ok(())
}

/// An item of the agent data protocol.
fn protocol_item(item: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    let (class, content) =
        (item.require("class_", Json::text)?, item.any(&["content", "axtree", "html"], text)?);
    let thoughts =
        ["reasoning_content", "description"].into_iter().filter_map(|name| item.text(&[name])).collect();
    let reply = Reply { thoughts, ..Reply::default() };
    turns.push(match class.as_str() {
        "message_action" => Turn::Agent(Reply { texts: Vec::from_iter(content), ..reply }),
        "code_action" => Turn::Agent(Reply { command: content, ..reply }),
        "api_action" => {
            let calls = vec![Call::new(None, &item.require("function", Json::text)?, item.value("kwargs"))?];
            Turn::Agent(Reply { calls, ..reply })
        }
        "image_observation" => Turn::User("[image]".into()),
        // It gives a tool's results the source `user` too.
        _ if class.ends_with("observation") => {
            Turn::User(joined(item.text(&["url"]).into_iter().chain(content)).unwrap_or_default())
        }
        _ => {
            context.keep(&class);
            let calls = vec![Call::written(None, &class, &legible(item, &["class_", "description"]))];
            Turn::Agent(Reply { calls, ..reply })
        }
    });
    Ok(())
}

fn is_openhands_event(record: &Object) -> bool {
    match (record.text(&["action"]), record.text(&["observation"])) {
        (Some(_), None) if record.has("args") && (record.has("source") || record.has("message")) => true,
        (Some(_), None) => record.has("wait_for_response"),
        (None, Some(kind)) => !kind.contains(' ') && !record.has("action") && record.has("content"),
        _ => false,
    }
}

/// An action of OpenHands with its arguments beside its name. Only its place among messages shows what it is.
pub(super) fn is_bare_action(record: &Object) -> bool {
    !record.has("observation") && record.text(&["action"]).is_some()
}

pub(super) fn openhands_event(event: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    let kind = event.text(&["action", "observation"]).unwrap_or_default();
    if OPENHANDS_NOISE.contains(&&*kind) {
        return Ok(());
    } else if OPENHANDS_BOOKKEEPING.contains(&&*kind) {
        context.skip(&kind);
        return Ok(());
    }
    let (id, source) = (event.text(&["tool_call_metadata.tool_call_id"]), event.text(&["source"]));
    if !event.has("action") {
        let text = event.get("content", text)?.unwrap_or_default();
        let code = event.any(&["extras.metadata.exit_code", "extras.exit_code", "exit_code"], Ok)?;
        let has_failed = kind == "error" || code.and_then(|code| code.number().ok()) > Some(0);
        turns.push(Turn::Result { call: id, text: if has_failed { failed(text) } else { text } });
        return Ok(());
    }
    let arguments = event.get("args", Json::object)?.unwrap_or_else(|| event.clone());
    let mut reply = Reply {
        id: event.text(&["tool_call_metadata.model_response.id"]),
        thoughts: Vec::from_iter(arguments.text(&["thought"])),
        time: context.moment(event.value("timestamp")),
        ..Reply::default()
    };
    if kind == "message" {
        let said = arguments.get("content", text)?.unwrap_or_default();
        // Without sources, the user speaks first, and after each message of the agent.
        let is_asked = |last: &Turn| matches!(last, Turn::Agent(last) if !last.acts());
        if source.map_or_else(|| turns.last().is_none_or(is_asked), |source| source == "user") {
            turns.push(Turn::User(said));
            return Ok(());
        }
        reply.texts.push(said);
    } else {
        // The event's arguments are those of the runtime, which may lack some of the model's.
        let choice = event.value("tool_call_metadata.model_response.choices").and_then(Json::first);
        let made =
            choice.and_then(|choice| Call::read_all(choice.object().ok()?.value("message.tool_calls")?).ok());
        let name = event.text(&["tool_call_metadata.function_name"]).unwrap_or(kind);
        let made = made.into_iter().flatten().find(|call| call.id == id);
        let given = arguments.retaining(|name| arguments.value(name).is_some());
        reply
            .calls
            .push(made.unwrap_or_else(|| Call::written(id, &name, &legible(&given, OPENHANDS_SETTINGS))));
    }
    turns.push(Turn::Agent(reply));
    Ok(())
}

fn is_openhands_sdk_event(record: &Object) -> bool {
    let is_kind = |kind: String| kind.starts_with(char::is_uppercase);
    record.has("source") && record.has("timestamp") && record.text(&["kind"]).is_some_and(is_kind)
}

fn openhands_sdk_event(event: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    let (kind, id) = (event.require("kind", Json::text)?, event.text(&["tool_call_id"]));
    if let Some(mut message) = event.get("llm_message", Json::object)? {
        event.value("timestamp").into_iter().for_each(|time| message.add("timestamp", time));
        messages::read(&message, context, turns)?;
    } else if let Some(call) = event.get("tool_call", Call::read)? {
        turns.push(Turn::Agent(Reply {
            id: event.text(&["llm_response_id"]),
            thoughts: Vec::from_iter(event.text(&["reasoning_content"])),
            texts: Vec::from_iter(event.get("thought", text)?),
            calls: vec![call],
            time: context.moment(event.value("timestamp")),
            ..Reply::default()
        }));
    } else if let Some(seen) = event.get("observation", Json::object)? {
        let text = seen.any(&["content", "output"], text)?.unwrap_or_else(|| legible(&seen, &["kind"]));
        turns.push(Turn::Result { call: id, text: flagged(&seen, text) });
    } else if let Some(error) = event.text(&["error", "rejection_reason"]) {
        turns.push(Turn::Result { call: id, text: failed(error) });
    } else if event.text(&["source"]).is_some_and(|source| source == "agent") && kind != "SystemPromptEvent" {
        context.keep(&kind);
        let thoughts = vec![legible(event, &["id", "timestamp", "source"])];
        turns.push(Turn::Agent(Reply { thoughts, ..Reply::default() }));
    } else {
        context.skip(&kind);
    }
    Ok(())
}
