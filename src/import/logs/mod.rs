//! Logs that an agent appends to as it works. A record is one event, and only all of them show the episodes.

mod injected;
mod jobs;

mod claude_code;
mod codex;
mod events;
mod gemini_cli;

use super::entry::{Context, Entry};
use super::error::{ImportError, Place};
use super::options::Format;
use crate::json::Object;

pub(super) trait Log {
    /// Whether `record` is another of this log's.
    fn takes(&self, place: &Place, record: &Object) -> bool;

    fn add(&mut self, place: &Place, record: &Object, context: &Context) -> Result<(), ImportError>;

    fn finish(self: Box<Self>, context: &Context, visit: &mut Visit) -> Result<(), ImportError>;
}

pub(super) type Visit<'a> = dyn FnMut(&Place, Format, Entry) -> Result<(), ImportError> + 'a;

/// The log that `record` begins, if it is one of `format`.
pub(super) fn open(place: &Place, record: &Object, format: Option<Format>) -> Option<(Format, Box<dyn Log>)> {
    let is = |own, recognises: fn(&Object) -> bool| {
        format.map_or_else(|| recognises(record), |given| given == own)
    };
    Some(if is(Format::GeminiCli, gemini_cli::recognises) {
        jobs::log(place, gemini_cli::GeminiCli::default())
    } else if is(Format::Codex, codex::recognises) {
        jobs::log(place, codex::Codex::default())
    } else if is(Format::ClaudeCode, claude_code::recognises) {
        jobs::log(place, claude_code::ClaudeCode::default())
    } else if format.is_none_or(|given| given == Format::Chat) && events::recognises(record) {
        (Format::Chat, Box::new(events::Events::new(place, record)))
    } else {
        return None;
    })
}

/// Whether `record` is a whole log, which would otherwise pass for a chat.
pub(super) fn is_whole(record: &Object) -> bool {
    gemini_cli::recognises(record)
}
