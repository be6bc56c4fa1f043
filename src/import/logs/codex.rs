//! Codex CLI's rollouts: the items of OpenAI's Responses API, among events that repeat them.

use std::mem::take;

use serde::Deserialize;

use super::injected::is_inserted_block;
use super::jobs::{Agent, Event, Events};
use crate::conversation::content::{self, failed};
use crate::conversation::{Turn, joined, messages};
use crate::import::entry::Context;
use crate::import::keys::{BRANCH, CHAT, MODEL, PARENT_CHAT, PROJECT};
use crate::import::options::Format;
use crate::json::{Json, Kind, Object, Parsed};

const KINDS: &[&str] = &["session_meta", "response_item", "event_msg", "turn_context", "compacted"];

#[derive(Default)]
pub(super) struct Codex {
    chat: Option<String>,
    parent: Option<String>,
    /// A fork repeats the header and the turns of the chat that it came from.
    is_fork: bool,
    /// The chat at the root of the forks. Requests are numbered under it, so that inherited ones are known again.
    origin: Option<String>,
    project: Option<String>,
    branch: Option<String>,
    model: Option<String>,
    turn: Option<String>,
    /// Whether this turn has had its request.
    is_asked: bool,
    /// How many requests there have been, rolled back or not.
    requests: usize,
    /// Each event that counts, and whether it begins a turn.
    live: Vec<(usize, bool)>,
}

/// What a shell's result was in early versions.
#[derive(Deserialize)]
struct ShellOutput {
    output: String,
    metadata: ShellStatus,
}

#[derive(Deserialize)]
struct ShellStatus {
    exit_code: i64,
}

pub(super) fn recognises(record: &Object) -> bool {
    is_header(record)
        || record.has("payload") && record.text(&["type"]).is_some_and(|kind| KINDS.contains(&&*kind))
}

/// The first versions wrote no envelopes.
fn is_header(record: &Object) -> bool {
    ["id", "timestamp", "instructions"].iter().all(|name| record.has(name)) && record.names().count() <= 4
}

impl Codex {
    fn describe(&mut self, header: &Object) {
        self.origin = header.text(&["forked_from_id", "id"]);
        if self.chat.is_none() {
            self.chat = header.text(&["id"]);
            self.is_fork = header.value("forked_from_id").is_some();
            let parent = header.text(&["source.subagent.thread_spawn.parent_thread_id", "parent_thread_id"]);
            self.parent = parent.or_else(|| header.value("source.subagent").and(self.chat.clone()));
            (self.project, self.branch) = (header.text(&["cwd"]), header.text(&["git.branch"]));
        }
    }

    fn begin_turn(&mut self, payload: &Object) {
        if let Some(turn) = payload.text(&["turn_id"]).filter(|turn| Some(turn) != self.turn.as_ref()) {
            (self.turn, self.is_asked) = (Some(turn), false);
        }
    }

    /// Ids are UUIDs that begin with their time, so a turn that a subagent inherited sorts before its chat.
    fn is_inherited(&self) -> bool {
        self.is_fork && self.parent.is_some() && self.turn.is_some() && self.turn < self.chat
    }

    fn item(
        &mut self,
        item: &Object,
        time: Option<f64>,
        context: &Context,
        events: &mut Events,
    ) -> Parsed<()> {
        let mut turns = Vec::new();
        match item.value("content").filter(|content| content.kind() == Kind::List) {
            Some(blocks) if item.text(&["role"]).is_some_and(|role| role == "user") => {
                let (inserted, typed): (Vec<_>, _) =
                    blocks.list(content::text)?.into_iter().partition(|block| is_inserted_block(block));
                turns.extend(
                    joined(inserted).map(Turn::System).into_iter().chain(joined(typed).map(Turn::User)),
                );
            }
            _ => messages::read(item, context, &mut turns)?,
        }
        for turn in &mut turns {
            match turn {
                Turn::Agent(reply) if item.text(&["phase"]).is_some_and(|phase| phase == "commentary") => {
                    reply.thoughts.append(&mut reply.texts);
                }
                Turn::Result { text, .. } if text.starts_with("{\"output\"") => *text = unwrapped(take(text)),
                _ => {}
            }
        }
        let mut event = Event::new(String::new(), time, turns)
            .with(CHAT, self.chat.clone())
            .with(PARENT_CHAT, self.parent.clone())
            .with(PROJECT, self.project.clone())
            .with(BRANCH, self.branch.clone());
        // The user may steer a turn that is under way.
        if self.is_asked && self.turn.is_some() {
            event = event.within_job();
        }
        let is_request = event.is_request();
        (self.is_asked, self.requests) =
            (self.is_asked || is_request, self.requests + usize::from(is_request));
        let numbered = || Some(format!("{}-{}", self.origin.as_ref()?, self.requests));
        event.id = self.turn.clone().filter(|turn| turn.len() > 16).or_else(numbered).unwrap_or_default();
        // Early versions name the model only after the request.
        self.live
            .push((events.push(event.with(MODEL, self.model.clone().filter(|_| !is_request))), is_request));
        Ok(())
    }
}

fn unwrapped(text: String) -> String {
    match serde_json::from_str(&text).ok().and_then(|raw| Json(raw).parse().ok()) {
        Some(ShellOutput { output, metadata: ShellStatus { exit_code: 0 } }) => output,
        Some(ShellOutput { output, .. }) => failed(output),
        None => text,
    }
}

impl Agent for Codex {
    const FORMAT: Format = Format::Codex;

    fn takes(&self, record: &Object) -> bool {
        let is_header = record.text(&["type"]).is_some_and(|kind| kind == "session_meta");
        let is_other_chat = is_header && !self.is_fork && record.text(&["payload.id"]) != self.chat;
        record.first_of(&["type", "record_type", "role"]).is_some() && !is_other_chat
    }

    fn read(&mut self, record: &Object, context: &Context, events: &mut Events) -> Parsed<()> {
        let (kind, time) =
            (record.text(&["type"]).unwrap_or_default(), context.moment(record.value("timestamp")));
        let payload = record.value("payload").and_then(|payload| payload.object().ok());
        match (&*kind, payload) {
            ("session_meta", Some(header)) => self.describe(&header),
            ("turn_context", Some(settings)) => {
                self.begin_turn(&settings);
                self.project = settings.text(&["cwd"]).or(self.project.take());
                self.model = settings.text(&["model"]).or(self.model.take());
            }
            ("event_msg", Some(event)) => match event.text(&["type"]).as_deref() {
                Some("task_started" | "turn_started") => self.begin_turn(&event),
                Some("task_complete" | "turn_complete" | "turn_aborted") => self.turn = None,
                Some("thread_rolled_back") => {
                    for _ in 0..event.require("num_turns", Json::number::<usize>)?.min(self.live.len()) {
                        while self.live.pop().is_some_and(|(_, begins_turn)| !begins_turn) {}
                        context.count("left out", "turns that were rolled back");
                    }
                }
                _ => {}
            },
            ("compacted", _) => {}
            ("response_item", _) if self.is_inherited() => {}
            ("response_item", Some(item)) => {
                self.item(&item, time, context, events).map_err(|fault| fault.in_field("payload"))?;
            }
            _ if record.has("payload") => context.skip(&kind),
            _ if is_header(record) => self.describe(record),
            _ if record.has("record_type") => {}
            _ => self.item(record, time, context, events)?,
        }
        Ok(())
    }

    fn threads(self, _: &Context) -> Vec<Vec<usize>> {
        vec![self.live.into_iter().map(|(event, _)| event).collect()]
    }
}
