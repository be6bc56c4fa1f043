//! Writing episodes as OpenAI's chats, for fine-tuning.

use std::io::{BufWriter, Write};

use serde::Serialize;

use crate::conversation::exchange::Exchange;
use crate::conversation::{SYSTEM_PROMPT, TOOLS};
use crate::error::{Error, Result};
use crate::json::{Json, Object};
use crate::{Episode, Filter, JsonValue, Secrets, Snapshot};

/// The longest name that OpenAI takes for a function.
const NAME_CHARS: usize = 64;
const ASSISTANT: &str = "assistant";
/// Stands for a result that could not be told from those of parallel calls.
const SHARED: &str = "(included in the first result)";

/// Writes the episodes that pass `filter` as JSON Lines of OpenAI's chats, and returns how many it wrote.
///
/// Each has its roles, tool calls and results, and the system prompt and the tools if its import
/// [kept](crate::import::Import::keep_prompts) them. It ends with the agent's last turn. A turn in which a call was
/// rejected gets `"weight": 0`, so that it is not learned. An episode with nothing to learn from is left out, and
/// the well-known kinds of [`Secrets`] are masked.
pub fn export_chats(snapshot: &Snapshot, filter: &Filter, writer: impl Write) -> Result<u64> {
    let (mut writer, mut written, failed) = (BufWriter::new(writer), 0, |source| Error::Write { source });
    for episode in snapshot.episodes_where(filter) {
        snapshot.interrupt().check()?;
        let mut episode = episode?.to_episode()?;
        Secrets::new().redact(&mut episode);
        let mut chat = Chat::of(&episode);
        chat.messages
            .truncate(chat.messages.iter().rposition(|it| it.role == ASSISTANT).map_or(0, |last| last + 1));
        if chat.messages.iter().any(|message| message.role == ASSISTANT && message.weight.is_none()) {
            serde_json::to_writer(&mut writer, &chat).map_err(|error| failed(error.into()))?;
            writer.write_all(b"\n").map_err(failed)?;
            written += 1;
        }
    }
    writer.flush().map(|()| written).map_err(failed)
}

#[derive(Serialize)]
pub(crate) struct Chat {
    messages: Vec<Message>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<JsonValue>,
}

#[derive(Default, Serialize)]
struct Message {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<JsonValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weight: Option<u8>,
}

impl Message {
    fn new(role: &'static str, content: impl Into<String>) -> Self {
        Self { role, content: Some(content.into()), ..Self::default() }
    }
}

impl Chat {
    pub fn of(episode: &Episode) -> Self {
        let kept = |key| episode.metadata.get(key).map(ToString::to_string);
        let mut messages = Vec::from_iter(kept(SYSTEM_PROMPT).map(|prompt| Message::new("system", prompt)));
        let (task, first) =
            (episode.task.as_text(), episode.steps.first().map_or("", |step| step.observation.as_text()));
        let opening = if episode.steps.iter().take(2).any(|step| step.observation.as_text().contains(task)) {
            first.into()
        } else {
            format!("{task}\n\n{first}").trim().to_owned()
        };
        messages.extend((!opening.is_empty()).then(|| Message::new("user", opening)));
        for (position, step) in episode.steps.iter().enumerate() {
            let next = episode.steps.get(position + 1).and_then(|next| next.observation.text.as_deref());
            let calls = Exchange::of(step.action.as_text(), next);
            let weight = calls.iter().any(|call| call.is_rejected() == Some(true)).then_some(0);
            let said = match calls[..] {
                [] => None,
                [only] if only.arguments.is_none() => Some(only.text.to_owned()),
                [only] if only.reply().is_some() => only.reply(),
                _ => {
                    add_calls(&calls, step.thought.clone(), weight, &mut messages);
                    continue;
                }
            };
            messages.extend(said.map(|said| Message { weight, ..Message::new(ASSISTANT, said) }));
            messages.extend(next.filter(|next| !next.is_empty()).map(|next| Message::new("user", next)));
        }
        Self { messages, tools: kept(TOOLS).map(|tools| functions(&tools)).unwrap_or_default() }
    }
}

fn add_calls(calls: &[Exchange], content: Option<String>, weight: Option<u8>, messages: &mut Vec<Message>) {
    let first = messages.len();
    let id = |index| format!("call_{first}_{index}");
    let call = |(index, call): (usize, &Exchange)| {
        let arguments = match call.arguments.map_or("{}", Json::source) {
            object if object.starts_with('{') => object.to_owned(),
            text => format!("{{\"input\":{text}}}"),
        };
        let function = JsonValue::from_iter([("name", name(call.tool)), ("arguments", arguments.into())]);
        JsonValue::from_iter([("id", id(index).into()), ("type", "function".into()), ("function", function)])
    };
    let tool_calls = calls.iter().enumerate().map(call).collect();
    messages.push(Message { role: ASSISTANT, content, tool_calls, weight, tool_call_id: None });
    for (index, call) in calls.iter().enumerate() {
        let result = if index > 0 && call.is_shared { SHARED } else { call.result.unwrap_or_default() };
        messages.push(Message { tool_call_id: Some(id(index)), ..Message::new("tool", result) });
    }
}

fn name(tool: &str) -> JsonValue {
    let allowed = |char: char| if char.is_ascii_alphanumeric() || char == '-' { char } else { '_' };
    String::from_iter(tool.chars().map(allowed).take(NAME_CHARS)).into()
}

/// Any provider's definitions of tools, as OpenAI's. Those that the provider runs itself are left out.
fn functions(tools: &str) -> Vec<JsonValue> {
    let objects = |list| Json::list(list, Json::object).unwrap_or_default();
    let declared = |tool: Object<'_>| -> Vec<JsonValue> {
        let several = tool
            .first_of(&["functionDeclarations", "function_declarations"])
            .and_then(|name| tool.value(name));
        let inner = tool.value("function").and_then(|inner| inner.object().ok());
        let all =
            several.and_then(|list| list.list(Json::object).ok()).unwrap_or(vec![inner.unwrap_or(tool)]);
        all.iter().filter_map(function).collect()
    };
    let tools = serde_json::from_str(tools).map(Json).map(objects).unwrap_or_default();
    tools.into_iter().flat_map(declared).collect()
}

fn function(tool: &Object) -> Option<JsonValue> {
    let field = |key, names: &[&str]| Some((key, tool.any(names, Json::value).ok()??));
    tool.text(&["type"]).is_none_or(|kind| kind == "function" || tool.has("input_schema")).then_some(())?;
    let fields = [
        Some(("name", name(&tool.text(&["name"])?))),
        field("description", &["description"]),
        field("parameters", &["parameters", "input_schema", "inputSchema"])
            .map(|(key, schema)| (key, standard(schema))),
        field("strict", &["strict"]),
    ];
    Some(JsonValue::from_iter([
        ("type", "function".into()),
        ("function", fields.into_iter().flatten().collect()),
    ]))
}

/// Gemini writes a schema's types in capitals.
fn standard(schema: JsonValue) -> JsonValue {
    let field = |(key, value): (String, JsonValue)| match value {
        JsonValue::Text(kind) if key == "type" => (key, kind.to_lowercase().into()),
        other => (key, standard(other)),
    };
    match schema {
        JsonValue::Map(fields) => fields.into_iter().map(field).collect(),
        JsonValue::List(items) => JsonValue::List(items.into_iter().map(standard).collect()),
        other => other,
    }
}
