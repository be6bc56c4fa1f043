//! Gemini CLI's chats: one document, or a header and then each message, written again whenever it changes.

use std::collections::{HashMap, HashSet};

use super::jobs::{Agent, Event, Events, Said};
use crate::conversation::{Turn, content, joined, messages};
use crate::import::entry::Context;
use crate::import::keys::{CHAT, MODEL, PARENT_CHAT, PROJECT};
use crate::import::options::Format;
use crate::json::{Json, Object, Parsed};

/// What the program tells the user.
const NOTICES: &[&str] = &["info", "warning", "error"];

#[derive(Default)]
pub(super) struct GeminiCli {
    chat: Option<String>,
    parent: Option<String>,
    project: Option<String>,
    /// The id and the latest event of each message, and where in that list each id is.
    live: Vec<(String, usize)>,
    places: HashMap<String, usize>,
    /// The calls that hold their results. A user's turn may repeat those.
    answered: HashSet<String>,
}

pub(super) fn recognises(record: &Object) -> bool {
    record.has("sessionId") && record.has("projectHash")
}

impl GeminiCli {
    fn describe(&mut self, header: &Object, context: &Context) {
        let folders =
            Vec::from_iter(context.path.into_iter().flat_map(|path| path.ancestors().skip(1).take(3)));
        let name = |depth: usize| Some(folders.get(depth)?.file_name()?.to_str()?.to_owned());
        self.chat = header.text(&["sessionId"]);
        // A subagent's log is in a folder that is named for its parent's chat.
        let is_subagent = header.text(&["kind"]).is_some_and(|kind| kind == "subagent");
        let parent = name(0).filter(|_| name(1).is_some_and(|above| above == "chats"));
        self.parent = parent.or(self.chat.clone()).filter(|_| is_subagent);
        let marked =
            folders.iter().find_map(|folder| std::fs::read_to_string(folder.join(".project_root")).ok());
        let listed = || header.value("directories")?.first()?.text().ok();
        self.project =
            marked.map(|root| root.trim().to_owned()).or_else(listed).or(header.text(&["projectHash"]));
    }

    fn message(&mut self, message: &Object, context: &Context, events: &mut Events) -> Parsed<()> {
        let (kind, mut turns) = (message.require("type", Json::text)?, Vec::new());
        match &*kind {
            "user" | "gemini" => messages::read_as(&kind, message, context, &mut turns)?,
            kind if NOTICES.contains(&kind) => {}
            _ if message.has("toolCalls") => {
                context.keep(&kind);
                messages::read_as("gemini", message, context, &mut turns)?;
            }
            _ => context.skip(&kind),
        }
        let thought = |thought: Json| {
            let thought = thought.object()?;
            Ok(joined(["subject", "description"].into_iter().filter_map(|name| thought.text(&[name]))))
        };
        if let Some(Turn::Agent(reply)) = turns.first_mut() {
            reply
                .thoughts
                .extend(message.get("thoughts", |all| all.list(thought))?.into_iter().flatten().flatten());
        }
        turns.retain(|turn| match turn {
            Turn::Result { call: Some(id), .. } => self.answered.insert(id.clone()) || kind != "user",
            _ => true,
        });
        let id = message.text(&["id"]).unwrap_or_else(|| self.live.len().to_string());
        let name = if id.len() > 16 {
            id.clone()
        } else {
            format!("{}-{id}", self.chat.as_deref().unwrap_or_default())
        };
        let mut event = Event::new(name, context.moment(message.value("timestamp")), turns)
            .with(CHAT, self.chat.clone())
            .with(PARENT_CHAT, self.parent.clone())
            .with(PROJECT, self.project.clone())
            .with(MODEL, message.text(&["model"]));
        // The content of a slash command is what it stands for.
        if let Some(typed) =
            message.get("displayContent", content::text)?.filter(|typed| typed.starts_with('/'))
        {
            event.said = vec![Said::Command(typed)];
        }
        let (event, next) = (events.push(event), self.live.len());
        match *self.places.entry(id.clone()).or_insert(next) {
            place if place < next => self.live[place].1 = event,
            _ => self.live.push((id, event)),
        }
        Ok(())
    }
}

impl Agent for GeminiCli {
    const FORMAT: Format = Format::GeminiCli;

    fn takes(&self, record: &Object) -> bool {
        !recognises(record) || record.text(&["sessionId"]) == self.chat
    }

    fn read(&mut self, record: &Object, context: &Context, events: &mut Events) -> Parsed<()> {
        if recognises(record) {
            self.describe(record, context);
        } else if let Some(id) = record.text(&["$rewindTo"]) {
            for (id, _) in self.live.split_off(self.places.get(&id).copied().unwrap_or(self.live.len())) {
                self.places.remove(&id);
                context.count("left out", "messages that were rewound");
            }
        } else if record.has("type") {
            self.message(record, context, events)?;
        } else if !record.has("$set") {
            // Such as `$patch`, which shortens the history for the model. What happened stays as it was.
            context.skip(record.names().next().unwrap_or_default());
        }
        let mut add = |message: Json| self.message(&message.object()?, context, events);
        record.any(&["messages", "$set.messages"], |all| all.list(&mut add)).map(drop)
    }

    fn threads(self, _: &Context) -> Vec<Vec<usize>> {
        vec![self.live.into_iter().map(|(_, event)| event).collect()]
    }
}
