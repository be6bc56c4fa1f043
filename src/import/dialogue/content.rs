//! What a message holds: a text, or blocks of several kinds.

use serde_json::value::RawValue;

use super::{Call, after, joined};
use crate::import::json::{Fault, Json, Kind, Object, Parsed};

const MEDIA: &[&str] = &["image", "audio", "video", "document", "file", "screenshot"];
/// Bedrock's blocks have no type, but a single field that is named for their kind.
const WRAPPERS: &[&str] = &["text", "json", "toolUse", "toolResult", "reasoningContent", "cachePoint"];

/// A part of a message's content.
pub(super) enum Block {
    Text(String),
    Thought(String),
    Call(Call),
    Result { call: Option<String>, text: String },
}

/// A block of an unknown kind is data, and is kept as its JSON.
pub(super) fn blocks(content: Json) -> Parsed<Vec<Block>> {
    let read = |written| block(written)?.map_or_else(|| plain(written).map(Block::Text), Ok);
    if content.kind() == Kind::List { content.list(read) } else { Ok(vec![read(content)?]) }
}

/// An agent's block of an unknown kind may be a call, so it is refused.
pub(super) fn blocks_of_agent(content: Json) -> Parsed<Vec<Block>> {
    if content.kind() != Kind::List {
        return blocks(content);
    }
    let mut is_cited = false;
    let mut blocks = content.list(|written| {
        let Ok(fields) = written.object() else { return written.words().map(Block::Text) };
        is_cited |= fields.value("citations").is_some();
        block(written)?.ok_or_else(|| {
            Fault::new(match type_of(written) {
                Some(kind) => format!("unknown content block, of the type {kind:?}"),
                None => {
                    format!("unknown content block, with the fields {:?}", Vec::from_iter(fields.names()))
                }
            })
        })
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
    content.first().is_some_and(|first| matches!(block(first), Ok(Some(Block::Result { .. }))))
}

fn block(written: Json) -> Parsed<Option<Block>> {
    let Some((kind, body)) = kind_of(written) else { return Ok(None) };
    let kind = kind.replace('-', "_");
    Ok(Some(match kind.as_str() {
        "thinking" | "reasoning" | "redacted_thinking" | "redacted_reasoning" | "reasoningContent" => {
            let names = ["thinking", "text", "reasoningText.text"];
            Block::Thought(body.object()?.any(&names, Json::text)?.unwrap_or_default())
        }
        "cachePoint" | "step_start" => Block::Text(String::new()),
        kind if kind.ends_with("tool_use") || matches!(kind, "tool_call" | "toolUse") => {
            Block::Call(Call::read(body)?)
        }
        kind if kind.ends_with("tool_result") || kind == "toolResult" => result(&body.object()?)?,
        _ => return Ok(shown(written)?.map(Block::Text)),
    }))
}

fn result(block: &Object) -> Parsed<Block> {
    let call = block.any(&["tool_use_id", "toolUseId", "toolCallId"], Json::name)?;
    let is_wrapped = block.value("output.type").is_some() && block.value("output.value").is_some();
    let names = ["content", if is_wrapped { "output.value" } else { "output" }, "result"];
    Ok(Block::Result { call, text: flagged(block, block.any(&names, text)?.unwrap_or_default()) })
}

/// The `text` of a `result`, marked if the call failed and it does not say so itself.
pub(super) fn flagged(result: &Object, text: String) -> String {
    let is_error = |name| {
        result.value(name).and_then(|word| word.text().ok()).is_some_and(|word| word.starts_with("error"))
    };
    let has_failed =
        ["is_error", "isError"].iter().any(|name| result.value(name).and_then(Json::truth) == Some(true))
            || is_error("status")
            || is_error("output.type");
    if has_failed && after(&text, "error").is_none() {
        format!("[error] {text}").trim_end().to_owned()
    } else {
        text
    }
}

/// Content in which there can be no call and no result. A list that holds no blocks is data.
pub(in crate::import) fn text(content: Json) -> Parsed<String> {
    match content.kind() {
        Kind::List if content.is_hollow() || content.first().and_then(kind_of).is_some() => {
            Ok(joined(content.list(plain)?).unwrap_or_default())
        }
        _ if type_of(content).is_some() => plain(content),
        _ => content.words(),
    }
}

fn plain(written: Json) -> Parsed<String> {
    if let Some(text) = shown(written)? {
        return Ok(text);
    }
    let Some(fields) = type_of(written).and_then(|_| written.fields().ok()) else { return written.words() };
    // What a provider encrypts is long, and means nothing to anyone else.
    let legible =
        Object::new(fields.into_iter().filter(|(name, _)| !name.starts_with("encrypted_")))?.to_json();
    Ok(serde_json::from_str::<&RawValue>(&legible).map_or(written, Json).canonical())
}

/// The text of a block that holds one. Images and the like leave only their kind, in brackets.
fn shown(written: Json) -> Parsed<Option<String>> {
    let Some((kind, body)) = kind_of(written) else { return Ok(None) };
    let block = written.object()?;
    if kind == "json" && !block.has("type") {
        return body.words().map(Some);
    }
    if (kind.ends_with("text") || kind == "refusal") && (block.has("text") || block.has("refusal")) {
        return Ok(Some(block.any(&["text", "refusal"], Json::words)?.unwrap_or_default()));
    }
    let has_data = block.first_of(&["source", "data", "image_url", "file_id", "file_data", &kind]).is_some();
    Ok(MEDIA.iter().find(|&media| has_data && kind.contains(media)).map(|media| format!("[{media}]")))
}

/// A block's kind, and the value that holds its fields.
fn kind_of(block: Json) -> Option<(String, Json)> {
    if let Some(kind) = type_of(block) {
        return Some((kind, block));
    }
    let fields = Some(block).filter(|block| block.kind() == Kind::Object)?.object().ok()?;
    let [(name, body)] = Vec::from_iter(fields.values())[..] else { return None };
    let is_media = MEDIA.contains(&name) && body.object().is_ok_and(|body| body.has("source"));
    (WRAPPERS.contains(&name) || is_media).then(|| (name.to_owned(), body))
}

fn type_of(block: Json) -> Option<String> {
    Some(block).filter(|block| block.kind() == Kind::Object)?.object().ok()?.value("type")?.text().ok()
}

pub(super) fn text_of(blocks: Vec<Block>) -> String {
    let text = |block| match block {
        Block::Text(text) | Block::Thought(text) | Block::Result { text, .. } => text,
        Block::Call(call) => call.action,
    };
    joined(blocks.into_iter().map(text)).unwrap_or_default()
}
