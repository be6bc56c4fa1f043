//! The items of OpenAI's Responses API that are not messages. They have a type in place of a role.

use super::content::{failed, is_bookkeeping, legible, text};
use super::{Call, Context, Reply, Turn};
use crate::json::{Json, Object, Parsed};

/// Where a tool that the provider runs leaves what it got.
const RESULTS: &[&str] = &["output", "outputs", "results", "result", "action.sources", "tools"];
const FRAME: &[&str] = &["type", "id", "call_id", "status", "container_id", "name", "error"];
/// An item of an unknown type is the agent's doing if it has one of these.
const DEEDS: &[&str] = &["arguments", "input", "action", "query", "code", "command", "content", "text"];

pub(super) fn read(kind: &str, item: &Object, context: &Context, turns: &mut Vec<Turn>) -> Parsed<()> {
    let id = item.get("call_id", Json::name)?;
    let tool = kind.strip_suffix("_call");
    if is_bookkeeping(kind) || kind.starts_with("mcp_approval") {
        context.skip(kind);
    } else if kind.ends_with("_output") || kind.ends_with("_result") {
        let text = item.any(&[RESULTS, &["content"]].concat(), text)?.unwrap_or_else(|| legible(item, FRAME));
        turns.push(Turn::Result { call: id, text });
    } else if tool.is_some() || item.first_of(DEEDS).or_else(|| item.first_of(RESULTS)).is_some() {
        if tool.is_none() {
            context.keep(kind);
        }
        let name = item.text(&["name"]).unwrap_or_else(|| tool.unwrap_or(kind).to_owned());
        let calls = vec![Call::written(id.clone(), &name, &arguments(item)?)];
        turns.push(Turn::Agent(Reply { calls, continues: true, ..Reply::default() }));
        let got =
            item.any(RESULTS, |got| if kind.contains("image") { Ok("[image]".into()) } else { text(got) })?;
        let got = item.get("error", text)?.map(failed).or(got);
        turns.extend(got.map(|text| Turn::Result { call: id, text }));
    } else {
        context.skip(kind);
    }
    Ok(())
}

fn arguments(item: &Object) -> Parsed<String> {
    Ok(match item.any(&["action", "arguments"], Ok)? {
        Some(action) => {
            action.object().map_or_else(|_| action.words(), |action| Ok(legible(&action, &["sources"])))?
        }
        None => legible(item, &[FRAME, RESULTS].concat()),
    })
}
