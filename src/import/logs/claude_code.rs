//! Claude Code's transcripts, and its `stream-json` output. The records form a tree, which forks at a rewind.

use std::collections::{HashMap, HashSet};

use super::jobs::{Agent, Event, Events};
use crate::conversation::{Turn, content, messages};
use crate::import::entry::Context;
use crate::import::keys::{BRANCH, CHAT, MODEL, PARENT_CHAT, PROJECT};
use crate::import::options::Format;
use crate::json::{Object, Parsed};

/// Too common to be worth a note.
const BOOKKEEPING: &[&str] = &[
    "system",
    "progress",
    "summary",
    "attachment",
    "result",
    "stream_event",
    "queue-operation",
    "file-history-snapshot",
    "custom-title",
    "last-prompt",
];
/// The model of what the program says in the agent's name, such as that it hit a limit.
const NO_MODEL: &str = "<synthetic>";
/// How the ids of the helpers begin that write summaries and suggest prompts.
const HELPERS: &[&str] = &["acompact", "aprompt_suggestion"];

#[derive(Default)]
pub(super) struct ClaudeCode {
    nodes: Vec<Node>,
    by_uuid: HashMap<String, usize>,
    /// The number of each subagent's thread. The agent's own is 0.
    threads: HashMap<String, usize>,
    /// The last node of each thread.
    last: HashMap<usize, usize>,
    /// Only the first record of `stream-json` has it.
    project: Option<String>,
    /// The id that `stream-json` gives its run.
    run: Option<String>,
}

struct Node {
    parent: Option<usize>,
    thread: usize,
    event: Option<usize>,
    is_request: bool,
    /// The id of the response that it is a block of.
    reply: Option<String>,
}

pub(super) fn recognises(record: &Object) -> bool {
    let has_all = |names: &[&str]| names.iter().all(|name| record.has(name));
    record.has("type")
        && (record.has("sessionId") && !record.has("messageId")
            || record.has("leafUuid")
            || has_all(&["messageId", "snapshot"])
            || has_all(&["uuid", "parentUuid"])
            || has_all(&["session_id", "subtype"])
            || has_all(&["session_id", "parent_tool_use_id"]))
}

impl ClaudeCode {
    fn thread(&mut self, record: &Object, parent: Option<usize>) -> usize {
        if !record.is_true("isSidechain") && record.value("parent_tool_use_id").is_none() {
            return 0;
        }
        let named = record.text(&["agentId", "parent_tool_use_id"]);
        let inherited =
            parent.map(|parent| self.nodes[parent].thread).filter(|&thread| thread > 0 && named.is_none());
        let (name, next) =
            (named.or_else(|| record.text(&["uuid"])).unwrap_or_default(), self.threads.len() + 1);
        inherited.unwrap_or_else(|| *self.threads.entry(name).or_insert(next))
    }

    /// What the record says, and the id of the response if the agent said it.
    fn event(
        &self,
        record: &Object,
        is_subagent: bool,
        context: &Context,
    ) -> Parsed<Option<(Event, Option<String>)>> {
        let (kind, mut turns) = (record.text(&["type"]).unwrap_or_default(), Vec::new());
        let event = |turns| {
            let chat = record.text(&["sessionId", "session_id"]);
            Event::new(
                record.text(&["uuid"]).unwrap_or_default(),
                context.moment(record.value("timestamp")),
                turns,
            )
            .with(PARENT_CHAT, chat.clone().filter(|_| is_subagent))
            .with(CHAT, chat)
            .with(PROJECT, record.text(&["cwd"]).or(self.project.clone()))
            .with(BRANCH, record.text(&["gitBranch"]))
        };
        // What the user typed while the agent was at work.
        if kind == "attachment"
            && record.text(&["attachment.type"]).is_some_and(|kind| kind == "queued_command")
        {
            turns.extend(record.get("attachment.prompt", content::text)?.map(Turn::User));
            return Ok(Some((event(turns).within_job(), None)));
        }
        let message = record.value("message").and_then(|message| message.object().ok());
        let role = message.as_ref().and_then(|message| message.text(&["role"])).unwrap_or(kind.clone());
        let Some(message) = message.filter(|_| role == "assistant" || kind == "user") else {
            if !BOOKKEEPING.contains(&&*kind) {
                context.skip(&kind);
            }
            return Ok(None);
        };
        let model = message.text(&["model"]);
        let is_helper =
            record.text(&["agentId"]).is_some_and(|id| HELPERS.iter().any(|start| id.starts_with(start)));
        if is_helper || record.is_true("isCompactSummary") || model.as_deref() == Some(NO_MODEL) {
            return Ok(None);
        } else if role == "assistant" && kind != role {
            context.keep(&kind);
        }
        messages::read_as(&role, &message, context, &mut turns).map_err(|fault| fault.in_field("message"))?;
        let (id, is_meta) =
            (message.text(&["id"]), record.is_true("isMeta") || record.is_true("isSynthetic"));
        for turn in &mut turns {
            match turn {
                Turn::Agent(reply) => reply.id.clone_from(&id),
                Turn::User(text) if is_meta => *turn = Turn::System(std::mem::take(text)),
                _ => {}
            }
        }
        let has_results = turns.iter().any(|turn| matches!(turn, Turn::Result { .. }));
        let event = event(turns).with(MODEL, model);
        let event = if has_results { event.within_job() } else { event };
        Ok(Some((event, (role == "assistant").then(|| id.unwrap_or_default()))))
    }
}

impl Agent for ClaudeCode {
    const FORMAT: Format = Format::ClaudeCode;

    fn takes(&self, record: &Object) -> bool {
        let is_other_run =
            self.run.is_some() && record.text(&["session_id"]).is_some_and(|run| Some(run) != self.run);
        record.has("type") && !is_other_run
    }

    fn read(&mut self, record: &Object, context: &Context, events: &mut Events) -> Parsed<()> {
        let uuid = record.text(&["uuid"]);
        if uuid.as_ref().is_some_and(|uuid| self.by_uuid.contains_key(uuid)) {
            return Ok(());
        }
        self.run = self.run.take().or(record.text(&["session_id"]));
        self.project = record.text(&["cwd"]).or(self.project.take());
        let named = record
            .text(&["parentUuid", "logicalParentUuid"])
            .and_then(|uuid| self.by_uuid.get(&uuid).copied());
        let thread = self.thread(record, named);
        let (event, reply) = self.event(record, thread > 0, context)?.unzip();
        if uuid.is_none() && event.is_none() {
            return Ok(());
        }
        // A parent may be missing, or in another file. What came before is then not taken to be abandoned.
        let before = self.last.insert(thread, self.nodes.len());
        let parent = named.filter(|&parent| self.nodes[parent].thread == thread).or(before);
        self.by_uuid.extend(uuid.map(|uuid| (uuid, self.nodes.len())));
        let is_request = event.as_ref().is_some_and(Event::is_request);
        let event = event.map(|event| events.push(event));
        self.nodes.push(Node { parent, thread, event, is_request, reply: reply.flatten() });
        Ok(())
    }

    /// The live branch leads to a thread's last message. Parallel calls and their results hang from its sides.
    fn threads(self, context: &Context) -> Vec<Vec<usize>> {
        let (mut is_live, mut leaves) = (vec![false; self.nodes.len()], vec![None; self.threads.len() + 1]);
        for (index, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.event.is_some()) {
            leaves[node.thread] = Some(index);
        }
        let mut replies = HashSet::new();
        for &leaf in &leaves {
            for index in std::iter::successors(leaf, |&index| self.nodes[index].parent) {
                is_live[index] = true;
                replies.extend(&self.nodes[index].reply);
            }
        }
        let mut threads = vec![Vec::new(); leaves.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            let hangs_on =
                !node.is_request && node.reply.as_ref().is_none_or(|reply| replies.contains(reply));
            is_live[index] |= hangs_on && node.parent.is_some_and(|parent| is_live[parent]);
            match node.event {
                Some(event) if is_live[index] => threads[node.thread].push(event),
                Some(_) => context.count("left out", "messages that were rewound"),
                None => {}
            }
        }
        threads
    }
}
