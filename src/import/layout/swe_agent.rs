//! SWE-agent's `.traj`. A row of its `trajectory` holds an action and the output that it gave.

use super::{Layout, about};
use crate::conversation::{content, task_in};
use crate::import::entry::{Context, Entry, Id, shifted, text_input};
use crate::import::options::Format;
use crate::json::{Json, Kind, Object, Parsed};
use crate::{Episode, Step};

pub(super) const LAYOUT: Layout =
    Layout { format: Format::SweAgent, recognises: |record, _| recognises(record), read };

fn recognises(record: &Object) -> bool {
    let Some(rows) = record.value("trajectory").filter(|rows| rows.kind() == Kind::List) else {
        return false;
    };
    let is_step = |row: Json| row.object().is_ok_and(|row| row.has("action") && row.has("observation"));
    (record.has("history") || record.has("environment") && record.has("info") || has_its_info(record))
        && rows.first().is_none_or(is_step)
}

/// Whether SWE-agent wrote the record's `info`, or mini-SWE-agent, whose files are chats.
pub(super) fn has_its_info(record: &Object) -> bool {
    record.first_of(&["info.exit_status", "info.model_stats"]).is_some()
}

fn read(record: &Object, context: &Context) -> Parsed<Vec<Entry>> {
    let mut steps = shifted(record.require("trajectory", |rows| rows.list(row))?);
    let query = |rows: Json| rows.first().map_or(Ok(None), |first| first.object()?.get("query", prompt));
    let prompt = match record.get("history", prompt)?.flatten() {
        None => record.require("trajectory", query)?.flatten(),
        found => found,
    };
    let task = prompt.as_deref().map(|prompt| task_in(prompt).to_owned());
    if let Some(first) = steps.first_mut() {
        first.observation = text_input(prompt);
    }
    let episode = Episode { task: text_input(task), steps, ..Episode::new("") };
    Ok(vec![completed(about::entry(record, &["replay_config"], context, episode)?, record, context)?])
}

/// Adds how the run ended, and the id that the file's name gives.
pub(super) fn completed(mut entry: Entry, record: &Object, context: &Context) -> Parsed<Entry> {
    // "submitted" does not mean that the patch was right, so the status is only metadata.
    let status = record.get("info.exit_status", Json::any_value)?;
    entry.episode.metadata.extend(status.map(|status| ("exit_status".to_owned(), status)));
    entry.id = entry.id.or_else(|| instance(context).map(Id::repeatable));
    Ok(entry)
}

/// Its `state` is the shell's, and no world state.
fn row(row: Json) -> Parsed<Step> {
    let row = row.object()?;
    let trimmed = |name| {
        Ok(row.get(name, Json::text)?.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
    };
    Ok(Step {
        action: text_input(trimmed("action")?),
        thought: trimmed("thought")?,
        observation: text_input(row.get("observation", content::text)?),
        ..Step::new()
    })
}

/// What the agent was last told before it first acted. Demonstrations come before that.
fn prompt(history: Json) -> Parsed<Option<String>> {
    let (mut prompt, mut has_acted) = (None, false);
    history.list(|message| {
        let message = message.object()?;
        if !has_acted && message.get("is_demo", Json::boolean)? != Some(true) {
            match message.require("role", Json::text)?.as_str() {
                "user" => prompt = message.get("content", content::text)?,
                role => has_acted = role == "assistant",
            }
        }
        Ok(())
    })?;
    Ok(prompt)
}

/// The file is called `<instance id>.traj`.
fn instance(context: &Context) -> Option<String> {
    let name = context.path?.file_name()?.to_str()?;
    Some(name[..name.to_ascii_lowercase().rfind(".traj")?].to_owned()).filter(|id| !id.is_empty())
}
