//! A framework's messages or events, one a record.

use super::{Log, Visit};
use crate::conversation::{self, Turn, messages};
use crate::import::entry::{Context, Entry, Id};
use crate::import::error::{ImportError, Place};
use crate::import::options::Format;
use crate::json::{Fault, Fields, Object};

const CHATS: &[&str] = &["conversation_id", "session_id", "thread_id"];

pub(super) struct Events {
    place: Place,
    chat: Option<String>,
    turns: Vec<Turn>,
    first_stamp: Option<f64>,
    /// A bad event takes its episode with it, as the rest would pair actions with the wrong results.
    flaw: Option<(Place, Fault)>,
}

pub(super) fn recognises(record: &Object) -> bool {
    !record.has("role") && !record.has("from") && messages::is_message(record)
}

fn chat(record: &Object) -> Option<String> {
    record.value(record.first_of(CHATS)?)?.name().ok()
}

impl Events {
    pub fn new(place: &Place, first: &Object) -> Self {
        Self { place: place.clone(), chat: chat(first), turns: Vec::new(), first_stamp: None, flaw: None }
    }
}

impl Log for Events {
    fn takes(&self, place: &Place, record: &Object) -> bool {
        let begins_list = place.line > 0 && place.entry == Some(1);
        let is_other_chat = self.chat.is_some() && chat(record).is_some_and(|chat| Some(chat) != self.chat);
        !begins_list && !is_other_chat && messages::is_event_of_log(record)
    }

    fn add(&mut self, place: &Place, record: &Object, context: &Context) -> Result<(), ImportError> {
        self.first_stamp = self.first_stamp.or_else(|| context.stamp(&Fields::of(record)));
        if let Err(fault) = messages::read(record, context, &mut self.turns) {
            self.flaw.get_or_insert((place.clone(), fault));
        }
        Ok(())
    }

    fn finish(self: Box<Self>, context: &Context, visit: &mut Visit) -> Result<(), ImportError> {
        if let Some((place, fault)) = self.flaw {
            return Err(ImportError::invalid(&place, fault));
        }
        let mut episode = conversation::episode(self.turns, context);
        episode.start_time = episode.start_time.or(self.first_stamp);
        if episode.steps.is_empty() {
            return Ok(());
        }
        visit(&self.place, Format::Chat, Entry::new(self.chat.map(Id::repeatable), episode))
    }
}
