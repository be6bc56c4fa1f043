//! From the spans of a trace to its episodes: the agent's, and one for each subagent.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::exchange;
use super::span::{Role, Span};
use super::thread::{Thread, opening_of, system_of};
use super::tree::Tree;
use crate::conversation::{Reply, Turn, joined};
use crate::import::entry::{Context, Entry, Id};
use crate::import::keys::{PARENT, SCORE, SUBAGENT};
use crate::import::options::Field;
use crate::import::outcome;
use crate::json::{Json, Object, Parsed};

/// How many of the latest threads a span may belong to.
const OPEN_THREADS: usize = 64;
/// A text as short as this may be in another by chance.
const SHORT_BYTES: usize = 40;

pub(super) fn episodes(spans: Vec<Span>, context: &Context) -> Parsed<Vec<Entry>> {
    let tree = Tree::new(&spans);
    let mut is_call =
        Vec::from_iter(spans.iter().map(|span| span.role == Role::Model && span.input.is_some()));
    for span in Vec::from_iter((0..spans.len()).filter(|&span| is_call[span])) {
        tree.wrappers(span).for_each(|wrapper| is_call[wrapper] = false);
    }
    let is_run =
        |&span: &usize| !is_call[span] && spans[span].role != Role::Tool && spans[span].input.is_some();
    let run = (0..spans.len()).filter(is_run).min_by_key(|&span| tree.ancestors(span).count());
    let request = run.and_then(|run| exchange::sole_text(Json(spans[run].input.as_deref()?)));

    // The tools that ran before any model was called.
    let (mut threads, mut early_tools) = (Vec::<Thread>::new(), Vec::new());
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
            thread.tools.extend(early_tools.extract_if(.., |_| tool.is_none()));
            thread.add_call(&tree, index, asked, context)?;
            threads.push(thread);
        } else if span.role == Role::Tool {
            let open = || (0..threads.len()).rev().take(OPEN_THREADS).filter(|&at| threads[at].tool == tool);
            match open().find(|&at| threads[at].agent == agent).or_else(|| open().next()) {
                Some(at) => threads[at].tools.push(index),
                None => early_tools.extend(tool.is_none().then_some(index)),
            }
        }
    }
    threads.sort_by_key(|thread| thread.first);
    if threads.iter().all(|thread| thread.tool.is_some())
        && let Some(first) = run.or(early_tools.first().copied())
    {
        let mut whole = Thread { first, tools: early_tools, ..Thread::default() };
        run.map_or(Ok(()), |run| whole.add_run(&tree, run, request.clone(), context))?;
        threads.insert(0, whole);
    }
    threads.iter_mut().try_for_each(|thread| thread.finish(&tree, context))?;
    let start = threads.first().and_then(|first| spans[first.first].start);
    let Some((main, subagents)) = arranged(threads, request.as_deref(), tree.root.is_some(), context) else {
        if let Some(scored) = spans.iter().find(|span| !span.scores.is_empty()) {
            let mut episode = crate::Episode::new("");
            judge(&mut episode, &spans, context)?;
            return Ok(vec![Entry::new(Some(Id::revisable(scored.trace.clone())), episode)]);
        }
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
    episode.start_time = start;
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

/// The agent's own thread, and its subagents'. A lone call that only gives text about the same request, such as a
/// check or a title, is a thought of the agent.
fn arranged(
    mut threads: Vec<Thread>,
    request: Option<&str>,
    has_ended: bool,
    context: &Context,
) -> Option<(Thread, Vec<Thread>)> {
    threads.retain(|thread| thread.replies().next().is_some());
    // Among lone calls, a bare request is shorter than a prompt that is built around it.
    let rank = |(at, thread): &(usize, &Thread)| {
        let goes_on = thread.calls != 1
            || !has_ended && thread.replies().any(Reply::acts)
            || thread.turns.iter().any(|turn| matches!(turn, Turn::Result { .. }));
        let is_asked = request.is_some_and(|request| request.trim() == thread.opening.trim());
        let lone = (!goes_on).then_some((Reverse(thread.opening.len()), *at));
        (thread.tool.is_none(), goes_on, is_asked, lone, Reverse(*at))
    };
    let mut main = threads.remove(threads.iter().enumerate().max_by_key(rank)?.0);
    let is_lone = |thread: &Thread| thread.calls == 1 && !thread.replies().any(Reply::acts);
    let (lone, mut subagents): (Vec<_>, Vec<_>) = threads.into_iter().partition(is_lone);
    let agents = subagents.len().min(OPEN_THREADS);
    // One inside a tool is the tool's own business.
    for aside in lone.into_iter().filter(|aside| aside.tool.is_none()) {
        let said = joined(aside.replies().flat_map(|reply| reply.texts.clone())).unwrap_or_default();
        // A plan is often put into the history whole.
        let has_it =
            |reply: &Reply| reply.texts.iter().chain(&reply.thoughts).any(|text| text.contains(said.trim()));
        if said.len() > SHORT_BYTES
            && [&main].into_iter().chain(&subagents[..agents]).flat_map(Thread::replies).any(has_it)
        {
            continue;
        }
        let shares = |text: &str| !text.trim().is_empty() && aside.opening.contains(text.trim());
        if !(shares(&main.opening) || request.is_some_and(shares) || main.opening.contains(said.trim())) {
            // What it belongs to may be still to come.
            if has_ended {
                subagents.push(aside)
            } else {
                context.count("left out", "lone calls of traces that have no root yet")
            }
            continue;
        }
        let time = aside.replies().next().and_then(|reply| reply.time);
        let mut replies: Vec<_> = main.turns.iter_mut().filter_map(Turn::reply_mut).collect();
        let next = replies.iter().position(|reply| reply.time >= time).unwrap_or(replies.len() - 1);
        replies[next].thoughts.push(said);
    }
    Some((main, subagents))
}

/// Keeps the trace's scores as metadata, and takes the outcome from one that is named like an outcome.
fn judge(episode: &mut crate::Episode, spans: &[Span], context: &Context) -> Parsed<()> {
    let scores: BTreeMap<_, _> = spans.iter().flat_map(|span| &span.scores).collect();
    let scores = Object::new(scores.into_iter().map(|(name, value)| (name.clone(), Json(value))))?;
    for (name, value) in scores.values() {
        episode.metadata.insert(format!("{SCORE}{name}"), value.any_value()?);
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
