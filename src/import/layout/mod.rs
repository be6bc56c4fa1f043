//! The layouts that episodes come in, and telling them apart.

mod about;
mod agent_instruct;
mod atif;
mod chat;
mod harbor;
mod inspect;
mod native;
mod nested;
mod react;
mod reward_prediction;
mod science_world;
mod swe_agent;

use super::entry::{Context, Entry, text_input};
use super::options::{Field, Format, Options};
use super::records::Envelopes;
use super::{outcome, table, trace};
use crate::json::{Json, Object, Parsed};
pub(super) use inspect::EVAL as INSPECT_EVAL;
pub(super) use native::EPISODE_FIELDS as NATIVE_FIELDS;
#[cfg(feature = "request")]
pub(super) use native::lone_episode;

pub(super) const ENVELOPES: Envelopes = Envelopes {
    lists: &["trajectories"],
    is_record: science_world::is_task,
    // A database takes more of these than any fixed limit would, and its export must import.
    open_ended: &["steps", "metadata", "goal"],
    by_lines: true,
};

struct Layout {
    format: Format,
    recognises: fn(&Object, &Options) -> bool,
    read: fn(&Object, &Context) -> Parsed<Vec<Entry>>,
}

/// The first that recognises a record reads it, so those with a mark of their own come first.
const LAYOUTS: [Layout; 11] = [
    inspect::LAYOUT,
    atif::LAYOUT,
    agent_instruct::LAYOUT,
    science_world::LAYOUT,
    reward_prediction::BENCHMARK,
    reward_prediction::STATE_FACTORY,
    swe_agent::LAYOUT,
    chat::LAYOUT,
    nested::LAYOUT,
    native::LAYOUT,
    react::LAYOUT,
];

/// A [table](Format::Table) stands for any record that is only a part of an episode: a step or a message.
pub(super) fn recognise(record: &Object, options: &Options) -> Option<Format> {
    let whole =
        || LAYOUTS.iter().find(|layout| (layout.recognises)(record, options)).map(|layout| layout.format);
    match options.format {
        Some(Format::Chat) if table::has_messages(record.names()) => Some(Format::Table),
        Some(format) => Some(format),
        None => whole().or_else(|| table::has_rows(record.names(), options).then_some(Format::Table)),
    }
}

/// The episodes or spans of a record such as `{"results": […]}`, if just one of its fields holds any.
pub(super) fn wrapped<'r>(record: &Object<'r>, options: &Options) -> Option<Vec<Object<'r>>> {
    let is_whole = |first: Object| {
        trace::recognise(&first)
            .or_else(|| recognise(&first, options))
            .is_some_and(|format| format != Format::Table)
    };
    let only_list = || {
        let mut lists = record
            .values()
            .filter(|(_, list)| list.first().is_some_and(|first| first.object().is_ok_and(is_whole)));
        lists.next().filter(|_| lists.next().is_none())?.1.list(Json::object).ok()
    };
    inspect::samples(record).or_else(|| recognise(record, options).is_none().then(only_list)?)
}

/// Whether a table with these columns has a whole episode in each row.
pub(super) fn has_episodes<'n>(mut columns: impl Iterator<Item = &'n str>, options: &Options) -> bool {
    let holds_steps = |name: &str| match options.name_of(Field::Steps) {
        Some(given) => crate::json::same_name(name, given),
        None => chat::LISTS.contains(&name) || react::TEXTS.contains(&name),
    };
    columns.any(holds_steps)
}

pub(super) fn read(format: Format, record: &Object, context: &Context) -> Parsed<Vec<Entry>> {
    let layout = LAYOUTS.iter().find(|layout| layout.format == format);
    let mut entries = layout.map_or(Ok(Vec::new()), |layout| (layout.read)(record, context))?;
    // The caller's own names overrule every layout's.
    let given = |field| context.options.name_of(field).map(|name| record.spelling(name).unwrap_or(name));
    for Entry { id, episode, .. } in &mut entries {
        if given(Field::Id).or(given(Field::Trial)).is_some() {
            *id = about::id(record, context.options)?;
        }
        if let Some(name) = given(Field::Task) {
            episode.task = text_input(Some(record.require(name, Json::words)?));
        }
        if let Some(name) = given(Field::Outcome).filter(|_| format != Format::Inspect) {
            episode.outcome = outcome::named(record, name, context)?;
        }
    }
    Ok(entries)
}
