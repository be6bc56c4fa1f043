//! Messages as OpenAI, Anthropic and ShareGPT write them, which real logs mix freely.

use std::collections::HashSet;
use std::mem::{replace, take};

use super::content::{Block, blocks, blocks_of_agent, flagged, holds_results, text, text_of};
use super::{Call, Reply, Turn};
use crate::import::entry::Context;
use crate::import::json::{Fault, Fields, Json, Mark, Object, Parsed};
use crate::import::options::Field;
use crate::import::start;

const ROLE: &[&str] = &["role", "from"];
const CONTENT: &[&str] = &["content", "value", "text", "message", "refusal"];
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
/// The names that OpenAI's prompts give to the two sides of a demonstration.
const EXAMPLES: &[&str] = &["example_user", "example_assistant"];

pub(in crate::import) fn is_message(message: &Object) -> bool {
    let has_any = |names: &[&str]| names.iter().any(|name| message.has(name));
    message.has("role") && has_any(&["tool_calls", "function_call", "system_prompt"])
        || has_any(ROLE) && has_any(CONTENT)
}

/// Adds the turns of one message.
pub(in crate::import) fn read(message: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    let name = message.value("name").and_then(|name| name.text().ok()).unwrap_or_default();
    if message.value("is_demo").and_then(Json::truth) == Some(true) || EXAMPLES.contains(&name.as_str()) {
        return Ok(());
    }
    // The items of OpenAI's Responses API that are not messages have a type in place of a role.
    let Some(field) = message.first_of(ROLE).or_else(|| message.first_of(&["type"])) else {
        return Err(Fault::new("the message has no \"role\""));
    };
    let role = message.require(field, Json::text)?.trim().to_ascii_lowercase();
    let content = |names| Ok(message.any(names, blocks)?.unwrap_or_default());
    let item = |reply| Turn::Agent(Reply { continues: true, ..reply });
    match role.as_str() {
        "system" | "developer" => turns.push(Turn::System(text_of(content(CONTENT)?))),
        "user" | "human" => user(content(CONTENT)?, turns),
        role if AGENTS.contains(&role) => agent(message, context, turns)?,
        "function_call" | "tool_call" | "custom_tool_call" => {
            turns.push(item(match message.any(CONTENT, calling)? {
                Some(reply) => reply,
                None => {
                    let (id, name) =
                        (message.any(&["call_id", "id"], Json::name)?, message.require("name", Json::text)?);
                    let calls = vec![Call::new(id, &name, message.any(&["arguments", "input"], Ok)?)?];
                    Reply { calls, ..Reply::default() }
                }
            }));
        }
        "reasoning" => {
            turns.push(Turn::Agent(Reply {
                thoughts: vec![text_of(content(&["content", "summary"])?)],
                ..Reply::default()
            }));
        }
        "tool" if message.value("content").is_some_and(holds_results) => user(content(CONTENT)?, turns),
        "tool"
        | "exit"
        | "function"
        | "observation"
        | "environment"
        | "ipython"
        | "tool_response"
        | "tool_result"
        | "function_response"
        | "function_call_output"
        | "custom_tool_call_output" => {
            let call = message.any(&["tool_call_id", "call_id", "tool_use_id", "id"], Json::name)?;
            let text = message.any(&[CONTENT, &["output"]].concat(), text)?.unwrap_or_default();
            turns.push(Turn::Result { call, text: flagged(message, text) });
        }
        // Tools that the provider runs itself, such as `web_search_call`.
        built_in if field == "type" && built_in.ends_with("_call") => {
            let (id, arguments) =
                (message.get("call_id", Json::name)?, message.any(&["action", "arguments"], Ok)?);
            let calls = vec![Call::new(id, built_in.trim_end_matches("_call"), arguments)?];
            turns.push(item(Reply { calls, ..Reply::default() }));
        }
        built_in if field == "type" && built_in.ends_with("_call_output") => {
            let text = message.get("output", text)?.unwrap_or_default();
            turns.push(Turn::Result { call: message.get("call_id", Json::name)?, text });
        }
        _ => {
            return message
                .require(field, |role| Err(role.is_not("a role such as user, assistant, tool or system")));
        }
    }
    Ok(())
}

/// Joins the messages that are parts of one turn: a thought and what follows it, or parallel calls.
pub(in crate::import) fn gathered(turns: Vec<Turn>) -> Vec<Turn> {
    let mut answered_together = vec![false; turns.len()];
    let (mut answers, mut is_fresh) = (HashSet::new(), false);
    for (index, turn) in turns.iter().enumerate().rev() {
        match turn {
            Turn::Agent(reply) => {
                let ids = reply.calls.iter().filter_map(|call| call.id.as_ref());
                answered_together[index] = ids.filter(|id| answers.remove(id)).count() > 0;
                is_fresh = false;
            }
            other => {
                if !replace(&mut is_fresh, true) {
                    answers = HashSet::new();
                }
                if let Turn::Result { call: Some(id), .. } = other {
                    answers.insert(id);
                }
            }
        }
    }
    let (mut gathered, mut is_waiting) = (Vec::<Turn>::new(), false);
    for (turn, is_answered) in turns.into_iter().zip(answered_together) {
        match (gathered.last_mut(), turn) {
            (Some(Turn::Agent(last)), Turn::Agent(next))
                if next.continues || is_waiting || last.is_silent() =>
            {
                last.absorb(next);
                is_waiting |= is_answered;
            }
            (_, turn) => {
                gathered.push(turn);
                is_waiting = is_answered;
            }
        }
    }
    gathered
}

fn user(content: Vec<Block>, turns: &mut Vec<Turn>) {
    let (results, said): (Vec<_>, Vec<_>) =
        content.into_iter().partition(|block| matches!(block, Block::Result { .. }));
    let says_anything = results.is_empty() || !said.is_empty();
    for block in results {
        if let Block::Result { call, text } = block {
            turns.push(Turn::Result { call, text });
        }
    }
    turns.extend(says_anything.then(|| Turn::User(text_of(said))));
}

/// Calls as JSON, which a chat template may have put in tags or after a thought.
fn calling(content: Json) -> Parsed<Reply> {
    let Some(text) = content.text().ok().filter(|text| text.trim_start().starts_with('<')) else {
        return Ok(Reply { calls: Call::read_all(content)?, ..Reply::default() });
    };
    let mut reply = Reply { texts: vec![text], ..Reply::default() };
    reply.read_tags();
    if reply.calls.is_empty() {
        let rest = take(&mut reply.texts).concat();
        let calls = serde_json::from_str(&rest).map_err(|_| content.is_not("a call as JSON"))?;
        reply.calls = Call::read_all(Json(calls))?;
    }
    Ok(reply)
}

fn agent(message: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    let mut content = message.any(CONTENT, blocks_of_agent)?.unwrap_or_default();
    if message.first_of(CONTENT) != Some("refusal") {
        content.extend(message.value("refusal").and_then(|refusal| refusal.text().ok()).map(Block::Text));
    }
    let named = context.options.name_of(Field::Time).map(|name| message.spelling(name).unwrap_or(name));
    let names = Vec::from_iter(named.into_iter().chain(["timestamp", "created_at"]));
    let time = message.any(&names, |time| context.time(time, Mark::Point))?.flatten();
    let time = time.or_else(|| start::stamped(&Fields::of(message), context));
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
    let thoughts = Vec::from_iter(message.any(&["reasoning_content", "reasoning", "thinking"], text)?);
    let (mut reply, mut is_open) =
        (Reply { thoughts, time, is_learned, is_weightless, ..Reply::default() }, true);
    for block in content {
        let was_open = replace(&mut is_open, !matches!(block, Block::Result { .. }));
        match block {
            Block::Text(text) => reply.texts.push(text),
            Block::Thought(thought) => reply.thoughts.push(thought),
            Block::Call(call) => reply.calls.push(call),
            // A tool that the provider runs is answered inside the message, which then goes on.
            Block::Result { call, text } => {
                turns.extend(was_open.then(|| Turn::Agent(take(&mut reply))));
                turns.push(Turn::Result { call, text });
            }
        }
    }
    for field in ["tool_calls", "function_call"] {
        reply.calls.extend(message.get(field, Call::read_all)?.unwrap_or_default());
    }
    turns.extend((is_open || reply.acts()).then_some(Turn::Agent(reply)));
    Ok(())
}
