//! The calls that one agent made in one conversation.
//!
//! Each call of a model repeats the conversation so far, so only what it adds is taken. A tool's span is used
//! where no later call shows its result.

use std::collections::BTreeMap;
use std::mem::take;

use super::exchange;
use super::tree::Tree;
use crate::conversation::content::failed;
use crate::conversation::label::is_go_ahead;
use crate::conversation::{self, Reply, Turn, looks_like_result, task_in};
use crate::import::entry::{Context, Entry, Id};
use crate::import::keys::{AGENT, END_TIME};
use crate::json::{Json, Parsed};

#[derive(Default)]
pub(super) struct Thread {
    /// Its first span, and the nearest tool and agent above it.
    pub first: usize,
    pub tool: Option<usize>,
    pub agent: Option<usize>,
    pub system: Option<String>,
    pub opening: String,
    pub turns: Vec<Turn>,
    pub calls: usize,
    /// How many turns the last call was given, and the last that it heard.
    pub asked: (usize, String),
    pub is_answered: bool,
    /// The tools that have run since.
    pub tools: Vec<usize>,
    /// A span that encloses the last call, and may have its reply.
    pub outer: Option<usize>,
    pub end: Option<f64>,
    pub about: BTreeMap<String, String>,
}

impl Thread {
    /// For a trace that shows no calls of a model, but what the whole run was given and gave back.
    pub fn add_run(
        &mut self,
        tree: &Tree,
        run: usize,
        request: Option<String>,
        context: &Context,
    ) -> Parsed<()> {
        (self.turns, self.end) = (exchange::input(&tree.spans[run], context)?, tree.spans[run].end);
        if self.turns.is_empty() {
            self.turns.extend(request.map(Turn::User));
        }
        let added = exchange::output(&tree.spans[run], &self.turns, context)?;
        self.turns.drain(..earlier_runs(&self.turns));
        if added.iter().any(|turn| matches!(turn, Turn::Result { .. })) {
            self.tools.clear();
            self.turns.extend(added);
        } else {
            self.outer = Some(run);
        }
        Ok(())
    }

    pub fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.turns.iter().filter_map(|turn| if let Turn::Agent(reply) = turn { Some(reply) } else { None })
    }

    pub fn add_call(
        &mut self,
        tree: &Tree,
        index: usize,
        mut asked: Vec<Turn>,
        context: &Context,
    ) -> Parsed<()> {
        let span = &tree.spans[index];
        let replied = exchange::output(span, &asked, context)?;
        let last = asked.last().and_then(Turn::heard).unwrap_or_default().to_owned();
        let (length, before) = std::mem::replace(&mut self.asked, (asked.len(), last));
        let is_reply = |turn: &Turn| matches!(turn, Turn::Agent(_));
        if self.calls == 0 {
            (self.system, self.opening) =
                (system_of(&asked).map(str::to_owned), opening_of(&asked).to_owned());
            // Where each call is a trace of its own, its history may be in no other.
            let known = if tree.spans.len() > 1 { earlier_runs(&asked) } else { 0 };
            asked
                .drain(..known)
                .filter(is_reply)
                .for_each(|_| context.count("left out", "replies from before a trace began"));
        } else if let Some(rest) = asked
            .get(length.wrapping_sub(1))
            .and_then(Turn::heard)
            .and_then(|text| text.strip_prefix(&before))
        {
            // A prompt that holds the history ends with the latest result.
            let grown = rest
                .rsplit_once("Observation:")
                .map(|(_, result)| result.trim().trim_end_matches("Thought:").trim());
            let grown = grown.map(|result| Turn::User(result.to_owned()));
            let repeated =
                asked[length..].iter().take_while(|turn| self.is_answered && is_reply(turn)).count();
            asked.splice(..length + repeated, grown);
        } else {
            let last_reply = asked.iter().rposition(is_reply);
            asked.drain(..last_reply.map_or(0, |at| at + usize::from(self.is_answered)));
            asked.retain(|turn| !matches!(turn, Turn::System(_)));
        }
        if self.calls == 0 && !asked.iter().any(is_reply) {
            self.turns.append(&mut asked);
        }
        if asked.is_empty() {
            self.add_tools(tree)?;
        }
        for tool in take(&mut self.tools)
            .into_iter()
            .map(|tool| &tree.spans[tool])
            .filter(|tool| tool.error.is_some())
        {
            let said = exchange::result(tool)?;
            for turn in &mut asked {
                if let Turn::Result { call, text } = turn
                    && (call.is_some() && *call == tool.call || said.heard() == Some(&failed(text.clone())))
                {
                    *text = failed(take(text));
                }
            }
        }
        (self.calls, self.is_answered, self.end) =
            (self.calls + 1, !replied.is_empty(), span.end.or(self.end));
        self.turns.extend(asked.into_iter().chain(replied));
        self.about.extend(span.about.clone());
        Ok(())
    }

    /// Adds the results of the tools that have run, and their calls too if the reply that made them is missing.
    fn add_tools(&mut self, tree: &Tree) -> Parsed<()> {
        let is_called = self.is_answered && matches!(self.turns.last(), Some(Turn::Agent(_)));
        let mut last_end = None;
        for tool in take(&mut self.tools).into_iter().map(|tool| &tree.spans[tool]) {
            if !is_called {
                // Tools that overlap were called together.
                let batch = self.turns.iter().rposition(|turn| matches!(turn, Turn::Agent(_)));
                match batch.filter(|_| tool.start < last_end).and_then(|at| self.turns[at].reply_mut()) {
                    Some(reply) => reply.calls.push(exchange::call(tool)?),
                    None => {
                        let calls = vec![exchange::call(tool)?];
                        self.turns.push(Turn::Agent(Reply { calls, time: tool.start, ..Reply::default() }));
                    }
                }
            }
            self.turns.push(exchange::result(tool)?);
            (last_end, self.end) = (tool.end, tool.end.or(self.end));
        }
        Ok(())
    }

    pub fn finish(&mut self, tree: &Tree, context: &Context) -> Parsed<()> {
        self.add_tools(tree)?;
        if let Some(outer) = self.outer.map(|outer| &tree.spans[outer]).filter(|_| !self.is_answered) {
            let mut replied = exchange::output(outer, &self.turns, context)?;
            let text = || exchange::sole_text(Json(outer.output.as_deref()?));
            if replied.is_empty() {
                replied
                    .extend(text().map(|text| Turn::Agent(Reply { texts: vec![text], ..Reply::default() })));
            }
            replied.iter_mut().filter_map(Turn::reply_mut).for_each(|reply| reply.time = outer.end);
            self.turns.extend(replied);
        }
        Ok(())
    }

    pub fn into_entry(self, id: String, tree: &Tree, context: &Context) -> Entry {
        let mut episode = conversation::episode(self.turns, context);
        // As smolagents introduces it.
        let bare = episode.task.as_text().strip_prefix("New task:").map(|task| task_in(task).to_owned());
        episode.task.text = bare.or(episode.task.text);
        episode.start_time = tree.spans[self.first].start;
        let above = tree.ancestors(self.first).map(|above| &tree.spans[above]).chain(tree.root);
        let agent =
            self.agent.and_then(|agent| tree.spans[agent].name.clone()).map(|name| (AGENT.to_owned(), name));
        for (key, value) in
            self.about.into_iter().chain(above.flat_map(|span| span.about.clone())).chain(agent)
        {
            episode.metadata.entry(key).or_insert(value.into());
        }
        episode.metadata.extend(self.end.map(|time| (END_TIME.to_owned(), time.into())));
        Entry::new(Some(Id::revisable(id)), episode)
    }
}

/// How many turns come before the user's latest request. In a chat, they are the traces before this one.
fn earlier_runs(turns: &[Turn]) -> usize {
    let is_request = |pair: &[Turn]| match pair {
        [Turn::Agent(reply), Turn::User(text)] => {
            !reply.acts() && !is_go_ahead(text) && !looks_like_result(text)
        }
        _ => false,
    };
    turns.windows(2).rposition(is_request).map_or(0, |reply| reply + 1)
}

pub(super) fn system_of(turns: &[Turn]) -> Option<&str> {
    if let Some(Turn::System(text)) = turns.first() { Some(text) } else { None }
}

pub(super) fn opening_of(turns: &[Turn]) -> &str {
    turns.iter().find(|turn| matches!(turn, Turn::User(_))).and_then(Turn::heard).unwrap_or_default()
}
