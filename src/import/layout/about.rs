//! What other tools write around the steps: an id, a task, an outcome and metadata, under many names.

use std::collections::BTreeMap;

use crate::conversation::{SYSTEM_PROMPT, TOOLS, content};
use crate::import::entry::{Context, Entry, Id};
use crate::import::options::{Field, Options};
use crate::import::outcome;
use crate::import::table::{EPISODE_IDS, SHARED_IDS, TASKS, TRIALS};
use crate::json::{Fields, Json, Kind, Mark, Object, Parsed};
use crate::{Episode, Value};

/// The nested objects whose fields are kept. Others may hold a benchmark's answer key.
const KEPT_GROUPS: &[&str] = &["metadata", "meta"];
/// The same for every episode, and long.
const PROMPTS: &[&str] = &["system", "system_prompt", "tools", "functions"];
const SYSTEM_PROMPTS: &[&str] =
    &["system", "system_prompt", "instructions", "systemInstruction", "system_instruction"];
const TOOL_LISTS: &[&str] = &["tools", "functions", "agent.tool_definitions"];
const REQUESTS: &[&str] = &["", "request.", "body."];
const PLACEHOLDERS: &[&str] =
    &["", "unknown", "none", "null", "n/a", "placeholder", "00000000-0000-0000-0000-000000000000"];

/// Completes `episode` with what `record` says about it, outside the fields already `used`.
pub(super) fn entry(record: &Object, used: &[&str], context: &Context, episode: Episode) -> Parsed<Entry> {
    let mut metadata = scalars(record, &[used, PROMPTS, &["id"]].concat())?;
    for group in KEPT_GROUPS {
        let inner =
            record.value(group).and_then(|inner| inner.unquoted(|inner| scalars(&inner.object()?, &[])).ok());
        if let Some(inner) = inner {
            metadata.remove(*group);
            metadata = inner.into_iter().chain(metadata).collect();
        }
    }
    if context.keeps_prompts {
        metadata.extend(prompts(record)?.into_iter().chain(episode.metadata));
    }
    Ok(Entry::new(id(record, context.options)?, completed(record, context, Episode { metadata, ..episode })?))
}

/// The system prompt and the tools' definitions, where a record or a logged request has them beside its messages.
fn prompts(record: &Object) -> Parsed<Vec<(String, Value)>> {
    let find = |names: &[&str]| {
        let paths =
            REQUESTS.iter().flat_map(|request| names.iter().map(move |name| format!("{request}{name}")));
        paths.filter_map(|path| record.value(&path)).find(|value| !value.is_hollow())
    };
    // Gemini's instruction is a message.
    let parts =
        |prompt| Json::object(prompt).ok().and_then(|message| message.value("parts")).unwrap_or(prompt);
    let system = find(SYSTEM_PROMPTS).map(parts).map(content::text).transpose()?;
    // The order of a schema's fields is part of what a model sees.
    let tools =
        find(TOOL_LISTS).map(|tools| tools.unquoted(|tools| Ok(tools.value()?.to_string()))).transpose()?;
    let kept = [(SYSTEM_PROMPT, system), (TOOLS, tools)].into_iter();
    Ok(kept
        .filter_map(|(key, text)| Some((key.to_owned(), text.filter(|text| !text.is_empty())?.into())))
        .collect())
}

/// Adds the outcome and the start time that `record` gives.
pub(super) fn completed(record: &Object, context: &Context, mut episode: Episode) -> Parsed<Episode> {
    let fields = Fields::of(record);
    if context.options.name_of(Field::Outcome).is_none() {
        episode.outcome =
            outcome::reconciled(outcome::stated(&fields, context)?.or(episode.outcome), &fields);
    }
    let named = context.options.name_of(Field::Time).map(|name| record.spelling(name).unwrap_or(name));
    let named = record.any(named.as_slice(), |time| context.time(time, Mark::Point))?.flatten();
    episode.start_time = named
        .map_or_else(|| context.start(&fields, Mark::Point), |time| Ok(Some(time)))?
        .or(episode.start_time)
        .or_else(|| context.stamp(&fields));
    Ok(episode)
}

pub(super) fn id(record: &Object, options: &Options) -> Parsed<Option<Id>> {
    let given = |field| {
        let read = |name| record.require(record.spelling(name).unwrap_or(name), Json::name);
        options.name_of(field).map(read).transpose()
    };
    let fields = Fields::of(record);
    let usual = |names: &[&str]| {
        names.iter().find_map(|name| fields.value(name)?.name().ok().filter(|id| !is_placeholder(id)))
    };
    let unique = given(Field::Id)?
        .or_else(|| record.value(record.spelling("id")?)?.name().ok().filter(|id| !is_placeholder(id)));
    let id = unique.or_else(|| usual(EPISODE_IDS)).map(Id::unique);
    let id = id.or_else(|| usual(&[SHARED_IDS, &["name"]].concat()).map(Id::repeatable));
    let trial = given(Field::Trial)?.or_else(|| usual(TRIALS));
    Ok(id.map(|id| id.of_trial(trial)))
}

/// Whether `id` is a filler such as `unknown`, or a template's unfilled variable: `SESSION_ID`, `<id>`.
pub(super) fn is_placeholder(id: &str) -> bool {
    let is_variable = id.ends_with("_ID") && id.chars().all(|char| char.is_ascii_uppercase() || char == '_');
    is_variable
        || id.starts_with('<') && id.ends_with('>')
        || PLACEHOLDERS.iter().any(|word| word.eq_ignore_ascii_case(id))
}

/// The field that holds the task, and its text.
pub(super) fn task<'r>(record: &'r Object) -> Option<(&'r str, String)> {
    TASKS
        .iter()
        .filter_map(|name| record.spelling(name))
        .find_map(|name| Some((name, record.value(name)?.text().ok()?)))
}

pub(super) fn scalars(record: &Object, except: &[&str]) -> Parsed<BTreeMap<String, Value>> {
    let is_kept = |(name, value): &(&str, Json)| {
        !except.contains(name) && !matches!(value.kind(), Kind::List | Kind::Object)
    };
    let pair = |(name, value): (&str, Json)| {
        Ok((name.to_owned(), value.any_value().map_err(|fault| fault.in_field(name))?))
    };
    record.values().filter(is_kept).map(pair).collect()
}
