//! Messages with a role, as the providers and most frameworks write them. Real logs mix their fields freely.

use std::collections::HashSet;
use std::mem::{replace, take};

use super::content::{
    Block, answered, blocks, blocks_of_agent, failed, flagged, holds_results, text, text_of,
};
use super::{Call, Context, Reply, Turn, frameworks, items};
use crate::json::{Fault, Fields, Json, Kind, Mark, Object, Parsed};

const ROLE: &[&str] = &["role", "from"];
/// Vercel's `content` is only the text of its `parts`.
const CONTENT: &[&str] = &["parts", "content", "value", "text", "message", "refusal"];
const AGENTS: &[&str] = &[
    "assistant",
    "gpt",
    "ai",
    "agent",
    "model",
    "bot",
    "chatbot",
    "chatgpt",
    "bing",
    "bard",
    "claude",
    "gemini",
];
const TOOLS: &[&str] = &[
    "tool",
    "exit",
    "function",
    "observation",
    "environment",
    "ipython",
    "tool_response",
    "tool_result",
    "function_response",
    "function_call_output",
    "custom_tool_call_output",
];
/// The names that OpenAI's prompts give to the two sides of a demonstration.
const EXAMPLES: &[&str] = &["example_user", "example_assistant"];

pub(crate) fn is_message(message: &Object) -> bool {
    let has_any = |names: &[&str]| names.iter().any(|name| message.has(name));
    message.has("role") && has_any(&["tool_calls", "function_call", "system_prompt"])
        || has_any(ROLE) && has_any(CONTENT)
        || message.names().eq(["parts"])
        || frameworks::shape(message).is_some()
}

/// Whether it can stand among messages. The first versions of OpenHands marked an action by its name alone.
pub(crate) fn is_event_of_log(record: &Object) -> bool {
    is_message(record) || frameworks::is_bare_action(record)
}

/// Whether `list` begins with a message.
pub(crate) fn is_conversation(list: Json) -> bool {
    let is_pair = |first: Json| first.first().is_some_and(frameworks::is_event);
    list.first().is_some_and(|first| is_pair(first) || first.object().is_ok_and(|first| is_message(&first)))
}

/// Adds the turns of a message, or of a list of them.
pub(crate) fn read_all(value: Json, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    let mut one = |message: Json| read(&message.object()?, context, turns);
    let mut some =
        |value: Json| if value.kind() == Kind::List { value.list(&mut one).map(drop) } else { one(value) };
    if value.kind() == Kind::List { value.list(some).map(drop) } else { some(value) }
}

/// Adds the turns of one message.
pub(crate) fn read(message: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    if let Some(shape) = frameworks::shape(message) {
        return shape.read(message, context, turns);
    }
    let name = message.text(&["name"]).unwrap_or_default();
    if message.is_true("is_demo") || EXAMPLES.contains(&name.as_str()) {
        return Ok(());
    }
    match message.first_of(ROLE).or_else(|| message.first_of(&["type"])) {
        Some(field) => read_as(&message.require(field, Json::text)?, message, context, turns),
        // Gemini takes a lone turn without a role.
        None if message.has("parts") => read_as("user", message, context, turns),
        None if frameworks::is_bare_action(message) => frameworks::openhands_event(message, context, turns),
        None => Err(Fault::new("the message has no \"role\"")),
    }
}

pub(crate) fn read_as(role: &str, message: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    let content = |names| Ok(first(message, names, |content| blocks(content, context))?.unwrap_or_default());
    match role.trim().to_ascii_lowercase().as_str() {
        "system" | "developer" => turns.push(Turn::System(text_of(content(CONTENT)?))),
        "user" | "human" => user(content(CONTENT)?, turns),
        role if AGENTS.contains(&role) => agent(message, context, turns)?,
        "function_call" | "tool_call" | "custom_tool_call" => {
            let call = || Ok(Reply { calls: vec![Call::of(message)?], ..Reply::default() });
            let reply = message.any(CONTENT, calling)?.map_or_else(call, Ok)?;
            turns.push(Turn::Agent(Reply { continues: reply.acts(), ..reply }));
        }
        "reasoning" => {
            let thoughts = vec![text_of(content(&["content", "summary"])?)];
            turns.push(Turn::Agent(Reply { thoughts, ..Reply::default() }));
        }
        "tool" | "function" if message.any(&["parts", "content"], Ok)?.is_some_and(holds_results) => {
            user(content(CONTENT)?, turns);
        }
        role if TOOLS.contains(&role) => {
            let call = message.any(&["tool_call_id", "call_id", "tool_use_id", "id"], Json::name)?;
            let text = message.any(&[CONTENT, &["output"]].concat(), text)?.unwrap_or_default();
            // Inspect has the error beside an empty result.
            let error = message.text(&["error.message"]).filter(|_| text.is_empty()).map(failed);
            turns.push(Turn::Result { call, text: error.unwrap_or_else(|| flagged(message, text)) });
        }
        kind => match message.first_of(ROLE) {
            None => items::read(kind, message, context, turns)?,
            Some(field) => message
                .require(field, |role| Err(role.is_not("a role such as user, assistant, tool or system")))?,
        },
    }
    Ok(())
}

/// Like [`Object::any`], but an empty list gives way to a later field.
fn first<'a, T>(
    message: &Object<'a>,
    names: &[&str],
    read: impl FnOnce(Json<'a>) -> Parsed<T>,
) -> Parsed<Option<T>> {
    let filled = names.iter().find(|name| message.value(name).is_some_and(|value| !value.is_hollow()));
    message.any(filled.map_or(names, std::slice::from_ref), read)
}

fn user(content: Vec<Block>, turns: &mut Vec<Turn>) {
    let (before, mut said) = (turns.len(), Vec::new());
    for block in content {
        match block {
            Block::Result { call, text } => turns.push(Turn::Result { call, text }),
            Block::System(text) => turns.push(Turn::System(text)),
            other => said.push(other),
        }
    }
    if turns.len() == before || !said.is_empty() {
        turns.push(Turn::User(text_of(said)));
    }
}

/// Calls as JSON, which a chat template may have put in tags or after a thought; or calls that are written as text.
fn calling(content: Json) -> Parsed<Reply> {
    let is_marked_up = |text: &String| text.trim_start().starts_with('<') || text.contains("<function=");
    let (text, calls) = (content.text().ok().filter(is_marked_up), Call::read_all(content));
    let Some(text) = text.filter(|_| calls.is_err()) else {
        return Ok(Reply { calls: calls?, ..Reply::default() });
    };
    let mut reply = Reply { texts: vec![text], ..Reply::default() };
    reply.read_tags();
    if !reply.acts() {
        let rest = take(&mut reply.texts).concat();
        let calls = serde_json::from_str(&rest).map_err(|_| content.is_not("a call as JSON"))?;
        reply.calls = Call::read_all(Json(calls))?;
    }
    Ok(reply)
}

fn agent(message: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    let mut content =
        first(message, CONTENT, |content| blocks_of_agent(content, context))?.unwrap_or_default();
    if message.first_of(CONTENT) != Some("refusal") {
        content.extend(message.text(&["refusal"]).map(Block::Text));
    }
    let named = context.time_field.map(|name| message.spelling(name).unwrap_or(name));
    let names = Vec::from_iter(named.into_iter().chain(["timestamp", "created_at"]));
    let time = message.any(&names, |time| context.time(time, Mark::Point))?.flatten();
    let time = time.or_else(|| context.stamp(&Fields::of(message)));
    let loss = message.value("loss").and_then(Json::truth);
    let is_weightless =
        loss.is_none() && message.value("weight").and_then(|weight| weight.number().ok()) == Some(0.0);
    if is_weightless {
        context.note(
            "a reply with \"weight\": 0 is a step, unless it only agrees or a marked task follows; \
             give the turns of any other demonstration \"is_demo\": true",
        );
    }
    let is_learned = loss.or(is_weightless.then_some(false));
    let names = ["reasoning_content", "reasoning", "thinking", "additional_kwargs.reasoning_content"];
    let repeats_thought =
        message.has("parts") && content.iter().any(|block| matches!(block, Block::Thought(_)));
    let thoughts = Vec::from_iter(message.any(&names, text)?.filter(|_| !repeats_thought));
    add_calls(message, &mut content)?;
    split(Reply { thoughts, time, is_learned, is_weightless, ..Reply::default() }, content, turns);
    Ok(())
}

/// Adds the calls that stand beside the content. LangChain and Vercel may have them in both places.
fn add_calls(message: &Object, content: &mut Vec<Block>) -> Parsed<()> {
    let id = |block: &Block| match block {
        Block::Call(call) | Block::Answered(call, _) => call.id.clone(),
        _ => None,
    };
    let calls = |names: &[&str]| Ok(first(message, names, Call::read_all)?.unwrap_or_default());
    let mut beside = calls(&["tool_calls", "additional_kwargs.tool_calls"])?;
    beside.extend(calls(&["invalid_tool_calls"])?);
    if beside.is_empty() || message.has("function_call") {
        beside.extend(calls(&["function_call", "additional_kwargs.function_call"])?);
    }
    let whole = |calls: Json| calls.list(|call| answered(&call.object()?, None));
    let with_results = message.any(&["toolInvocations", "toolCalls"], whole)?.unwrap_or_default();
    let known: HashSet<_> = content.iter().filter_map(id).collect();
    let all = beside.into_iter().map(Block::Call).chain(with_results);
    content.extend(all.filter(|block| id(block).is_none_or(|id| !known.contains(&id))));
    Ok(())
}

/// A message may hold results, and go on after them. `reply` is what is known of its first turn.
fn split(mut reply: Reply, content: Vec<Block>, turns: &mut Vec<Turn>) {
    let (mut results, mut is_answered) = (Vec::new(), false);
    let mut is_first = true;
    for block in content.into_iter().map(Some).chain([None]) {
        let goes_on = match block {
            Some(Block::Result { .. }) => true,
            Some(Block::Answered(..)) => !is_answered,
            Some(Block::Break) => results.is_empty() && !reply.acts(),
            Some(_) => results.is_empty(),
            None => false,
        };
        if !goes_on {
            let is_wanted = replace(&mut is_first, false) || !reply.is_silent() || !reply.thoughts.is_empty();
            turns.extend(is_wanted.then(|| Turn::Agent(take(&mut reply))));
            turns.append(&mut results);
            is_answered = false;
        }
        match block {
            Some(Block::Text(text) | Block::System(text)) => reply.texts.push(text),
            Some(Block::Thought(thought)) => reply.thoughts.push(thought),
            Some(Block::Call(call)) => reply.calls.push(call),
            Some(Block::Answered(call, text)) => {
                results.extend(text.map(|text| Turn::Result { call: call.id.clone(), text }));
                reply.calls.push(call);
            }
            Some(Block::Result { call, text }) => {
                results.push(Turn::Result { call, text });
                is_answered = true;
            }
            Some(Block::Break) | None => {}
        }
    }
}
