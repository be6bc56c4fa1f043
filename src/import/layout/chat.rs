//! Records that hold a conversation.

use super::{Layout, about, swe_agent};
use crate::conversation::{self, messages};
use crate::import::entry::{Context, Entry};
use crate::import::options::{Field, Format, Options};
use crate::json::{Fault, Fields, Json, Kind, Object, Parsed};

pub(super) const LAYOUT: Layout =
    Layout { format: Format::Chat, recognises: |record, options| list(record, options).is_some(), read };

/// Where the messages usually are. Any other list of messages will do, if it is the only one.
pub(super) const LISTS: &[&str] = &[
    "messages",
    "conversations",
    "conversation",
    "traj",
    "trajectory",
    "request.messages",
    "body.messages",
    "request.contents",
    "values.messages",
    "channel_values.messages",
];
/// Where a log of requests has the answer to the last message.
const RESPONSES: &[&str] = &[
    "choices",
    "response.choices",
    "response.body.choices",
    "candidates",
    "response.candidates",
    "response",
    "output",
];

fn list<'r>(record: &'r Object, options: &'r Options) -> Option<&'r str> {
    let holds_messages = |path: &&str| record.value(path).is_some_and(is_conversation);
    // A run that crashed leaves its id, and no messages.
    let is_empty_run = |path: &&str| {
        record.value(path).is_some_and(|list| list.kind() == Kind::List && list.is_hollow())
            && about::id(record, options).is_ok_and(|id| id.is_some())
    };
    if let Some(name) = options.name_of(Field::Steps) {
        return Some(record.spelling(name).unwrap_or(name)).filter(holds_messages);
    }
    let only_one = || {
        let lists =
            record.values().filter(|(name, value)| value.kind() == Kind::List && !RESPONSES.contains(name));
        let mut lists = lists.map(|(name, _)| name).filter(holds_messages);
        lists.next().filter(|_| lists.next().is_none())
    };
    LISTS
        .iter()
        .copied()
        .find(holds_messages)
        .or_else(only_one)
        .or_else(|| LISTS.iter().copied().find(is_empty_run))
}

fn is_conversation(list: Json) -> bool {
    list.unquoted(|list| Ok(messages::is_conversation(list))).unwrap_or(false)
}

fn read(record: &Object, context: &Context) -> Parsed<Vec<Entry>> {
    let named = || context.options.name_of(Field::Steps).or_else(|| record.first_of(LISTS));
    let path = list(record, context.options).or_else(named).ok_or_else(|| {
        Fault::new(format!("no list of messages is among the fields {:?}", Vec::from_iter(record.names())))
    })?;
    let (mut turns, mut first_stamp) = (Vec::new(), None);
    let mut add = |message: Json| {
        first_stamp = first_stamp.or_else(|| context.stamp(&Fields::of(&message.object().ok()?)));
        messages::read_all(message, context, &mut turns)
    };
    record.require(path, |list| list.unquoted(|list| list.list(&mut add)))?;
    for response in RESPONSES.iter().filter(|&&response| response != path) {
        record.get(response, |response| {
            let choice = response.first().and_then(|choice| {
                let choice = choice.object().ok()?;
                choice
                    .value("message")
                    .or(choice.value("content").filter(|content| content.kind() == Kind::Object))
            });
            let message = choice.unwrap_or(response);
            let is_item =
                |item: Json| item.object().is_ok_and(|item| messages::is_message(&item) || item.has("type"));
            if message.object().is_ok_and(|message| messages::is_message(&message)) {
                add(message)?;
            } else if response.first().is_some_and(is_item) {
                response.list(&mut add)?;
            }
            Ok(())
        })?;
    }
    let mut episode = conversation::episode(turns, context);
    episode.start_time = episode.start_time.or(first_stamp);
    let entry = about::entry(record, &[path], context, episode)?;
    Ok(vec![if swe_agent::has_its_info(record) {
        swe_agent::completed(entry, record, context)?
    } else {
        entry
    }])
}
