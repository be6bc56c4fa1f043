//! From the spans of a trace to its episodes: the agent's, and one for each subagent.
//!
//! Each call of a model repeats the conversation so far, so only what it adds is taken. A tool's span is used
//! where no later call shows its result.

use std::collections::{BTreeMap, HashMap};
use std::mem::take;

use super::exchange;
use super::span::{Role, Span};
use crate::conversation::content::failed;
use crate::conversation::label::is_go_ahead;
use crate::conversation::{self, Reply, Turn, joined, looks_like_result, task_in};
use crate::import::entry::{Context, Entry, Id};
use crate::import::keys::{AGENT, END_TIME, PARENT, SUBAGENT};
use crate::import::options::Field;
use crate::import::outcome;
use crate::json::{Json, Object, Parsed};

/// How far up a span's ancestors are followed. It also ends a loop among them.
const DEPTH: usize = 256;
/// How many of the latest threads a span may belong to.
const OPEN_THREADS: usize = 64;

/// The calls that one agent made in one conversation.
#[derive(Default)]
struct Thread {
    /// Its first span, and the nearest tool and agent above it.
    first: usize,
    tool: Option<usize>,
    agent: Option<usize>,
    system: Option<String>,
    opening: String,
    turns: Vec<Turn>,
    calls: usize,
    /// How many turns the last call was given, and the last that it heard.
    asked: (usize, String),
    is_answered: bool,
    /// The tools that have run since.
    tools: Vec<usize>,
    /// A span that encloses the last call, and may have its reply.
    outer: Option<usize>,
    end: Option<f64>,
    about: BTreeMap<String, String>,
}

struct Tree<'a> {
    spans: &'a [Span],
    parents: Vec<Option<usize>>,
}

impl Tree<'_> {
    fn ancestors(&self, span: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[span], |&above| self.parents[above]).take(DEPTH)
    }

    fn nearest(&self, span: usize, role: Role) -> Option<usize> {
        self.ancestors(span).find(|&above| self.spans[above].role == role)
    }

    /// Those ancestors that record the same call again, as a framework does around its SDK.
    fn wrappers(&self, span: usize) -> impl Iterator<Item = usize> {
        let within_tool = self.ancestors(span).take_while(|&above| self.spans[above].role != Role::Tool);
        within_tool.filter(|&above| self.spans[above].role == Role::Model)
    }
}

pub(super) fn episodes(spans: Vec<Span>, context: &Context) -> Parsed<Vec<Entry>> {
    let by_id: HashMap<_, _> = spans.iter().zip(0..).map(|(span, index)| (&span.id, index)).collect();
    let parents = spans.iter().map(|span| by_id.get(span.parent.as_ref()?).copied()).collect();
    let tree = Tree { spans: &spans, parents };
    let mut is_call =
        Vec::from_iter(spans.iter().map(|span| span.role == Role::Model && span.input.is_some()));
    for span in Vec::from_iter((0..spans.len()).filter(|&span| is_call[span])) {
        tree.wrappers(span).for_each(|wrapper| is_call[wrapper] = false);
    }
    let is_run =
        |&span: &usize| !is_call[span] && spans[span].role != Role::Tool && spans[span].input.is_some();
    let run = (0..spans.len()).filter(is_run).min_by_key(|&span| tree.ancestors(span).count());
    let request = run.and_then(|run| exchange::sole_text(Json(spans[run].input.as_deref()?)));

    let mut threads = Vec::<Thread>::new();
    for (index, span) in spans.iter().enumerate() {
        let (tool, agent) = (tree.nearest(index, Role::Tool), tree.nearest(index, Role::Agent));
        if is_call[index] {
            let asked = exchange::input(span, context)?;
            let mut thread = take_thread(&mut threads, tool, &asked).unwrap_or(Thread {
                first: index,
                tool,
                ..Thread::default()
            });
            (thread.agent, thread.outer) =
                (agent, tree.wrappers(index).find(|&above| spans[above].output.is_some()));
            thread.add_call(&tree, index, asked, context)?;
            threads.push(thread);
        } else if span.role == Role::Tool {
            let open = || (0..threads.len()).rev().take(OPEN_THREADS).filter(|&at| threads[at].tool == tool);
            match open().find(|&at| threads[at].agent == agent).or_else(|| open().next()) {
                Some(at) => threads[at].tools.push(index),
                None if tool.is_none() => {
                    threads.push(Thread { first: index, agent, tools: vec![index], ..Thread::default() })
                }
                None => {}
            }
        }
    }
    threads.sort_by_key(|thread| thread.first);
    if threads.iter().all(|thread| thread.calls == 0)
        && let Some(run) = run
    {
        threads = vec![Thread::of_run(&tree, run, request.clone(), threads, context)?];
    }
    threads.iter_mut().try_for_each(|thread| thread.finish(&tree, context))?;
    let Some((main, subagents)) = arranged(threads) else {
        context.count("left out", "traces with no messages or tool calls");
        return Ok(Vec::new());
    };

    let trace = &spans[main.first].trace;
    let id_of = |thread: &Thread| format!("{trace}-{}", spans[thread.first].id);
    let caller = |thread: &Thread| {
        let above = thread.tool.map(|tool| tree.nearest(tool, Role::Tool)).filter(Option::is_some)?;
        subagents.iter().rfind(|other| other.tool == above && other.first < thread.first).map(id_of)
    };
    let ids = Vec::from_iter(
        subagents.iter().map(|thread| (id_of(thread), caller(thread).unwrap_or(trace.clone()))),
    );
    let mut entries = vec![main.into_entry(trace.clone(), &tree, context)];
    let episode = &mut entries[0].episode;
    // The prompt may be a template around what the user asked.
    let is_within =
        |request: &String| !request.trim().is_empty() && episode.task.as_text().contains(request.trim());
    episode.task.text =
        request.filter(is_within).map(|request| request.trim().to_owned()).or(episode.task.text.take());
    judge(episode, &spans, context)?;
    for (thread, (id, parent)) in subagents.into_iter().zip(ids) {
        let mut entry = thread.into_entry(id, &tree, context);
        entry.episode = entry.episode.metadata(SUBAGENT, true).metadata(PARENT, parent);
        entries.push(entry);
    }
    Ok(entries)
}

/// The thread that a call with these turns goes on with.
fn take_thread(threads: &mut Vec<Thread>, tool: Option<usize>, asked: &[Turn]) -> Option<Thread> {
    let (system, opening) = (system_of(asked), opening_of(asked));
    let has_history = asked.iter().any(|turn| matches!(turn, Turn::Agent(_) | Turn::Result { .. }));
    let open = || (0..threads.len()).rev().take(OPEN_THREADS).filter(|&at| threads[at].tool == tool);
    // Without a history, the same prompt is either a retry or a prompt that holds the history itself.
    let goes_on = |thread: &Thread| match opening
        .strip_prefix(&thread.opening)
        .filter(|_| !thread.opening.is_empty())
    {
        Some(rest) => {
            has_history || thread.system.as_deref() == system && (!rest.is_empty() || !thread.is_answered)
        }
        None => false,
    };
    // The start of a long history may have been cut off, or kept by the server.
    let is_same_agent =
        |thread: &Thread| has_history && (thread.system.as_deref() == system || opening.is_empty());
    let is_same = |thread: &Thread| goes_on(thread) && thread.system.as_deref() == system;
    let tests: [&dyn Fn(&Thread) -> bool; 3] = [&is_same, &goes_on, &is_same_agent];
    let at = tests.iter().find_map(|test| open().find(|&at| test(&threads[at])))?;
    Some(threads.remove(at))
}

fn system_of(turns: &[Turn]) -> Option<&str> {
    if let Some(Turn::System(text)) = turns.first() { Some(text) } else { None }
}

fn opening_of(turns: &[Turn]) -> &str {
    turns.iter().find(|turn| matches!(turn, Turn::User(_))).and_then(Turn::heard).unwrap_or_default()
}

/// The agent's own thread, and its subagents'. A lone call that only gives text, such as a plan or a check, is a
/// thought of the agent.
fn arranged(mut threads: Vec<Thread>) -> Option<(Thread, Vec<Thread>)> {
    threads.retain(|thread| thread.turns.iter().any(|turn| matches!(turn, Turn::Agent(_))));
    let acts = |thread: &Thread| thread.calls != 1 || thread.replies().any(Reply::acts);
    let own = || (0..threads.len()).filter(|&at| threads[at].tool.is_none());
    let main = own().find(|&at| acts(&threads[at])).or_else(|| own().next_back());
    let mut main = threads.remove(main.or((!threads.is_empty()).then_some(0))?);
    let (subagents, asides): (Vec<_>, Vec<_>) = threads.into_iter().partition(acts);
    let is_known = |text: &&String| {
        let mut said = [&main]
            .into_iter()
            .chain(&subagents)
            .flat_map(|thread| thread.replies().flat_map(|reply| reply.texts.iter().chain(&reply.thoughts)));
        said.any(|known| known.contains(text.trim()))
    };
    let thought = |reply: &Reply| {
        Some((reply.time, joined(reply.texts.iter().filter(|text| !is_known(text)).cloned())?))
    };
    let asides =
        asides.iter().filter(|aside| aside.tool.is_none()).flat_map(Thread::replies).filter_map(thought);
    for (time, thought) in Vec::from_iter(asides).into_iter().rev() {
        let mut replies: Vec<_> = main.turns.iter_mut().filter_map(Turn::reply_mut).collect();
        let next =
            replies.iter().position(|reply| reply.time >= time).unwrap_or(replies.len().saturating_sub(1));
        replies[next].thoughts.insert(0, thought);
    }
    Some((main, subagents))
}

impl Thread {
    /// The thread of a trace that shows no calls of a model, but what the whole run was given and gave back.
    fn of_run(
        tree: &Tree,
        run: usize,
        request: Option<String>,
        of_tools: Vec<Self>,
        context: &Context,
    ) -> Parsed<Self> {
        let mut turns = exchange::input(&tree.spans[run], context)?;
        if turns.is_empty() {
            turns.extend(request.map(Turn::User));
        }
        let mut thread = Self { first: run, end: tree.spans[run].end, ..Self::default() };
        let added = exchange::output(&tree.spans[run], &turns, context)?;
        turns.drain(..earlier_runs(&turns));
        if added.iter().any(|turn| matches!(turn, Turn::Result { .. })) {
            turns.extend(added);
        } else {
            (thread.tools, thread.outer) =
                (of_tools.into_iter().flat_map(|thread| thread.tools).collect(), Some(run));
        }
        Ok(Self { turns, ..thread })
    }

    fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.turns.iter().filter_map(|turn| if let Turn::Agent(reply) = turn { Some(reply) } else { None })
    }

    fn add_call(&mut self, tree: &Tree, index: usize, mut asked: Vec<Turn>, context: &Context) -> Parsed<()> {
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

    fn finish(&mut self, tree: &Tree, context: &Context) -> Parsed<()> {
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

    fn into_entry(self, id: String, tree: &Tree, context: &Context) -> Entry {
        let mut episode = conversation::episode(self.turns, context);
        // As smolagents introduces it.
        let bare = episode.task.as_text().strip_prefix("New task:").map(|task| task_in(task).to_owned());
        episode.task.text = bare.or(episode.task.text);
        episode.start_time = tree.spans[self.first].start;
        let roots = tree.spans.iter().filter(|span| span.parent.is_none());
        let above = tree.ancestors(self.first).map(|above| &tree.spans[above]).chain(roots);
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

/// Keeps the trace's scores as metadata, and takes the outcome from one that is named like an outcome.
fn judge(episode: &mut crate::Episode, spans: &[Span], context: &Context) -> Parsed<()> {
    let scores: BTreeMap<_, _> = spans.iter().flat_map(|span| &span.scores).collect();
    let scores = Object::new(scores.into_iter().map(|(name, value)| (name.clone(), Json(value))))?;
    for (name, value) in scores.values() {
        episode.metadata.insert(format!("score.{name}"), value.any_value()?);
    }
    episode.outcome = match context.options.name_of(Field::Outcome) {
        Some(name) => outcome::named(&scores, scores.spelling(name).unwrap_or(name), context)?,
        None => outcome::of_scores(&scores),
    };
    if episode.outcome.is_none() && scores.values().next().is_some() {
        context.note("no score is plainly the outcome; if one is, name it as outcome");
    }
    Ok(())
}
