//! What other tools write around the steps: an id, a task, an outcome and metadata, under many names.

use std::collections::BTreeMap;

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
    Ok(Entry::new(id(record, context.options)?, completed(record, context, Episode { metadata, ..episode })?))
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
