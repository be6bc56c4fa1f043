//! What a message holds: a text, or blocks of several kinds.

use serde_json::value::RawValue;

use super::reply::call_id;
use super::{Call, Context, after, joined};
use crate::json::{Json, Kind, Object, Parsed, same_name};

const MEDIA: &[&str] = &["image", "audio", "video", "document", "file", "screenshot"];
/// Bedrock's and Gemini's blocks have no type, but a single field that is named for their kind.
const WRAPPERS: &[&str] = &[
    "text",
    "json",
    "toolUse",
    "toolResult",
    "reasoningContent",
    "cachePoint",
    "functionCall",
    "function_call",
    "functionResponse",
    "function_response",
    "executableCode",
    "executable_code",
    "codeExecutionResult",
    "code_execution_result",
    "inlineData",
    "inline_data",
    "fileData",
    "file_data",
];
/// What Gemini puts beside that field.
const REMARKS: &[&str] = &["thought", "thoughtSignature", "partMetadata", "videoMetadata", "mediaResolution"];
/// Blocks that only a provider or a user interface needs.
const BOOKKEEPING: &[&str] = &[
    "container_upload",
    "compaction",
    "mcp_list_tools",
    "item_reference",
    "source",
    "source_url",
    "source_document",
    "opaque",
];
const CALL_IDS: &[&str] =
    &["tool_use_id", "toolUseId", "toolCallId", "tool_call_id", "call_id", "call", "id"];

/// A part of a message's content.
pub(super) enum Block {
    Text(String),
    Thought(String),
    System(String),
    Call(Call),
    Result {
        call: Option<String>,
        text: String,
    },
    /// A call that holds its own result, once it has one.
    Answered(Call, Option<String>),
    /// The model was called again here.
    Break,
}

/// A block, taken apart once.
struct Part<'a> {
    kind: String,
    fields: Object<'a>,
    /// What a block without a type has in the field that names its kind.
    wrapped: Option<Json<'a>>,
}

/// A block of an unknown kind is data, and is kept as its JSON.
pub(super) fn blocks(content: Json, context: &Context) -> Parsed<Vec<Block>> {
    let read = |written| {
        let known = Part::of(written).map(|part| part.block(context)).transpose()?.flatten();
        known.map_or_else(|| plain(written).map(Block::Text), Ok)
    };
    if content.kind() == Kind::List { content.list(read) } else { Ok(vec![read(content)?]) }
}

/// An agent's block of an unknown kind is counted, and is a call if it has a call's fields.
pub(super) fn blocks_of_agent(content: Json, context: &Context) -> Parsed<Vec<Block>> {
    if content.kind() != Kind::List {
        return blocks(content, context);
    }
    let mut is_cited = false;
    let mut blocks = content.list(|written| {
        let Some(part) = Part::of(written) else {
            let fields = written.object().ok().filter(|fields| fields.values().next().is_some());
            fields.inspect(|fields| context.keep(fields.values().next().map_or("", |(name, _)| name)));
            return written.words().map(Block::Text);
        };
        is_cited |= part.fields.value("citations").is_some();
        if let Some(block) = part.block(context)? {
            return Ok(block);
        }
        context.keep(&part.kind);
        let name = part.fields.text(&["name"]).unwrap_or(part.kind);
        match part.fields.any(&["input", "arguments", "args", "action"], Ok)? {
            None => plain(written).map(Block::Text),
            arguments => Call::new(part.fields.text(CALL_IDS), &name, arguments).map(Block::Call),
        }
    })?;
    // A text with citations is split into blocks in mid-sentence, so they join without a line break.
    blocks.dedup_by(|next, last| match (last, next) {
        (Block::Text(last), Block::Text(next)) if is_cited => {
            last.push_str(next);
            true
        }
        _ => false,
    });
    Ok(blocks)
}

/// Whether `content` is a list of results, each with the id of its call.
pub(super) fn holds_results(content: Json) -> bool {
    let first = content.first().and_then(Part::of).map(|part| part.block(&Context::default()));
    matches!(first, Some(Ok(Some(Block::Result { .. }))))
}

impl<'a> Part<'a> {
    fn of(block: Json<'a>) -> Option<Self> {
        let fields = Some(block).filter(|block| block.kind() == Kind::Object)?.object().ok()?;
        if let Some(kind) = fields.text(&["type", "part_kind"]) {
            return Some(Self { kind, fields, wrapped: None });
        }
        let is_remark = |name| REMARKS.iter().any(|remark| same_name(name, remark));
        let [(name, body)] = Vec::from_iter(fields.values().filter(|(name, _)| !is_remark(*name)))[..] else {
            return None;
        };
        let is_media = MEDIA.contains(&name) && body.object().is_ok_and(|body| body.has("source"));
        let kind = (WRAPPERS.contains(&name) || is_media).then(|| name.to_owned())?;
        Some(Self { kind, fields, wrapped: Some(body) })
    }

    fn block(&self, context: &Context) -> Parsed<Option<Block>> {
        let inner = self.wrapped.and_then(|inner| inner.object().ok());
        let (body, kind) = (inner.as_ref().unwrap_or(&self.fields), snake_case(&self.kind));
        let content = || Ok(body.any(&["content", "text"], text)?.unwrap_or_default());
        let is_any = |endings: &[&str]| endings.iter().any(|ending| kind.ends_with(ending));
        Ok(Some(match kind.as_str() {
            "text" if self.fields.is_true("thought") => Block::Thought(content()?),
            "text" if !body.has("text") && body.has("content") => Block::Text(content()?),
            "thinking" | "reasoning" | "redacted_thinking" | "redacted_reasoning" | "reasoning_content" => {
                let names = ["thinking", "text", "reasoningText.text", "content", "reasoning", "summary"];
                // Inspect keeps the encrypted form where the text would be.
                let names = if body.is_true("redacted") { &["summary"] } else { &names[..] };
                Block::Thought(body.any(names, text)?.unwrap_or_default())
            }
            "user_prompt" => {
                let item = |item: Json| item.object().map_or_else(|_| item.words(), |data| Ok(medium(&data)));
                let items = body.value("content").and_then(|items| items.list(item).ok());
                Block::Text(items.map_or_else(content, |items| Ok(joined(items).unwrap_or_default()))?)
            }
            "system_prompt" => Block::System(content()?),
            "step_start" => Block::Break,
            "cache_point" => Block::Text(String::new()),
            "inline_data" | "file_data" | "blob" | "uri" => Block::Text(medium(body)),
            "tool_invocation" => body.require("toolInvocation", |call| answered(&call.object()?, None))?,
            _ if body.has("toolCallId") && body.has("state") => {
                answered(body, self.kind.strip_prefix("tool-"))?
            }
            "executable_code" => Block::Call(Call::new(None, "code_execution", self.wrapped)?),
            // Inspect's block for a tool that the provider runs.
            "tool_use" if body.has("result") => answered(body, None)?,
            _ if is_any(&["tool_use", "tool_call", "toolcall", "function_call"]) => {
                Block::Call(Call::of(body)?)
            }
            "retry_prompt" => Block::Result { call: body.text(CALL_IDS), text: failed(content()?) },
            _ if is_any(&[
                "tool_result",
                "toolresult",
                "tool_return",
                "call_response",
                "function_response",
                "execution_result",
            ]) =>
            {
                Block::Result { call: body.any(CALL_IDS, call_id)?, text: result(body)? }
            }
            _ => match self.shown()? {
                Some(text) => Block::Text(text),
                None if is_bookkeeping(&kind) => {
                    context.skip(&self.kind);
                    Block::Text(String::new())
                }
                None => return Ok(None),
            },
        }))
    }

    /// The text of a block that holds one. Images and the like leave only their kind, in brackets.
    fn shown(&self) -> Parsed<Option<String>> {
        let Self { kind, fields, wrapped } = self;
        if let Some(json) = wrapped.or_else(|| fields.value("value")).filter(|_| kind == "json") {
            return json.words().map(Some);
        }
        if (kind.ends_with("text") || kind == "refusal") && (fields.has("text") || fields.has("refusal")) {
            return Ok(Some(fields.any(&["text", "refusal"], Json::words)?.unwrap_or_default()));
        }
        // A tool's own records may have such a type, and a `source` or `data` of another kind.
        let is = |name, wanted| fields.value(name).is_some_and(|value| value.kind() == wanted);
        let named = ["image_url", "file_id", "file_data", kind, "mediaType", "mime_type", "image_urls"];
        let has_data =
            is("source", Kind::Object) || is("data", Kind::Text) || fields.first_of(&named).is_some();
        let words = snake_case(kind);
        let medium = MEDIA.iter().find(|&&medium| has_data && words.split('_').any(|word| word == medium));
        Ok(medium.map(|medium| format!("[{medium}]")))
    }
}

pub(super) fn is_bookkeeping(kind: &str) -> bool {
    BOOKKEEPING.contains(&kind) || kind.starts_with("data_") || kind.contains("compaction")
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for char in name.chars() {
        snake.extend((char == '-' || char.is_ascii_uppercase()).then_some('_'));
        snake.extend((char != '-').then_some(char.to_ascii_lowercase()));
    }
    snake
}

fn medium(data: &Object) -> String {
    let kind = data.text(&["mimeType", "mime_type", "modality", "media_type", "kind"]).unwrap_or_default();
    format!("[{}]", MEDIA.iter().find(|&media| kind.starts_with(media)).unwrap_or(&"file"))
}

/// A call with its result, as Vercel's UI messages and Gemini CLI keep them.
pub(super) fn answered(call: &Object, name: Option<&str>) -> Parsed<Block> {
    let name = call.text(&["toolName", "name"]).or(name.map(str::to_owned)).unwrap_or_default();
    let arguments = call.any(&["input", "args", "arguments", "rawInput"], Ok)?;
    let error = call.text(&["errorText", "error"]).filter(|error| !error.is_empty());
    let denial = || call.text(&["state"]).filter(|state| state.ends_with("denied"));
    let output = || call.first_of(&["output", "result"]).map(|_| result(call)).transpose();
    let answer = error.or_else(denial).map_or_else(output, |error| Ok(Some(failed(error))))?;
    Ok(Block::Answered(Call::new(call.text(CALL_IDS), &name, arguments)?, answer))
}

/// What a block or an item says that a call gave.
pub(super) fn result(block: &Object) -> Parsed<String> {
    if let Some(response) = block.value("response").filter(|_| !block.has("content")) {
        return Ok(flagged(block, response_text(response)?));
    }
    let is_wrapped = block.value("output.type").is_some() && block.value("output.value").is_some();
    let names = [
        "content",
        if is_wrapped { "output.value" } else { "output" },
        "result",
        "server_tool_call_response",
    ];
    Ok(flagged(block, block.any(&names, text)?.unwrap_or_default()))
}

/// A result that had to be an object, as Gemini's and MCP's do, without what only wraps it.
pub(crate) fn response_text(response: Json) -> Parsed<String> {
    let Ok(fields) = response.object() else { return text(response) };
    match Vec::from_iter(fields.values())[..] {
        [("output" | "result", inner)] => text(inner),
        [("error", inner)] => text(inner).map(failed),
        _ if fields.value("content").and_then(Json::first).and_then(Part::of).is_some() => result(&fields),
        _ => text(response),
    }
}

/// The `text` of a `result`, marked if the call failed and it does not say so itself.
pub(crate) fn flagged(result: &Object, text: String) -> String {
    let begins = |name, words: &[&str]| {
        result.text(&[name]).is_some_and(|found| words.iter().any(|word| found.starts_with(word)))
    };
    let has_failed = result.is_true("is_error")
        || result.is_true("isError")
        || begins("status", &["error"])
        || begins("output.type", &["error"])
        || begins("outcome", &["failed", "denied", "retried", "OUTCOME_FAILED", "OUTCOME_DEADLINE"]);
    if has_failed { failed(text) } else { text }
}

pub(crate) fn failed(text: String) -> String {
    if after(&text, "error").or_else(|| text.strip_prefix("[error]")).is_some() {
        return text;
    }
    format!("[error] {text}").trim_end().to_owned()
}

/// Content in which there can be no call and no result. A list that holds no blocks is data.
pub(crate) fn text(content: Json) -> Parsed<String> {
    match content.kind() {
        Kind::List if content.is_hollow() || content.first().and_then(Part::of).is_some() => {
            Ok(joined(content.list(plain)?).unwrap_or_default())
        }
        Kind::Object if Part::of(content).is_some_and(|part| part.wrapped.is_none()) => plain(content),
        _ => content.words(),
    }
}

pub(super) fn plain(written: Json) -> Parsed<String> {
    let Some(part) = Part::of(written) else { return written.words() };
    match (part.shown()?, part.wrapped) {
        (Some(text), _) => Ok(text),
        (None, Some(inner)) if same_name(&part.kind, "functionResponse") => result(&inner.object()?),
        (None, Some(inner)) if same_name(&part.kind, "inlineData") => Ok(medium(&inner.object()?)),
        (None, _) => Ok(legible(&part.fields, &[])),
    }
}

/// An object as canonical JSON, without the fields in `except`, and without what a provider has encrypted.
pub(super) fn legible(fields: &Object, except: &[&str]) -> String {
    let json = fields.retaining(|name| !name.starts_with("encrypted_") && !except.contains(&name)).to_json();
    serde_json::from_str::<&RawValue>(&json).map_or_else(|_| json.clone(), |raw| Json(raw).canonical())
}

pub(super) fn text_of(blocks: Vec<Block>) -> String {
    let text = |block| match block {
        Block::Text(text) | Block::Thought(text) | Block::System(text) | Block::Result { text, .. } => text,
        Block::Call(call) | Block::Answered(call, _) => call.action,
        Block::Break => String::new(),
    };
    joined(blocks.into_iter().map(text)).unwrap_or_default()
}
