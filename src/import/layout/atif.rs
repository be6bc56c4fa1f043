//! Harbor's Agent Trajectory Interchange Format, in its versions 1.x.

use std::collections::HashSet;

use super::{Layout, about, harbor};
use crate::Episode;
use crate::conversation::{self, Call, Reply, Turn, content};
use crate::import::entry::{Context, Entry, Id};
use crate::import::keys::SUBAGENT;
use crate::import::options::Format;
use crate::json::{Fault, Json, Mark, Object, Parsed};

pub(super) const LAYOUT: Layout =
    Layout { format: Format::Atif, recognises: |record, _| recognises(record), read };

const VERSION: &str = "schema_version";
const SEQUEL: &str = "continued_trajectory_ref";
/// How many generations of subagents a document may hold.
const DEPTH: usize = 16;

fn recognises(record: &Object) -> bool {
    let version = record.value(VERSION).and_then(|version| version.text().ok());
    version.is_some_and(|version| version.starts_with("ATIF"))
        || record.has("agent")
            && record
                .value("steps")
                .and_then(Json::first)
                .is_some_and(|step| step.object().is_ok_and(|step| step.has("source")))
}

fn read(record: &Object, context: &Context) -> Parsed<Vec<Entry>> {
    let sequels = context.sequels.iter().map(|sequel| Json(sequel).object()).collect::<Parsed<Vec<_>>>()?;
    let mut entries = trajectory(record, &sequels, context, DEPTH)?;
    harbor::judge(&mut entries[0].episode, context).map(|()| entries)
}

/// The episode of `first` and the documents that continue it, and then one for each subagent.
fn trajectory(first: &Object, sequels: &[Object], context: &Context, depth: usize) -> Parsed<Vec<Entry>> {
    let depth = depth
        .checked_sub(1)
        .ok_or_else(|| Fault::new(format!("subagents are nested more than {DEPTH} deep")))?;
    let (mut log, mut subagents) = (Log::default(), Vec::new());
    for document in [first].into_iter().chain(sequels) {
        document.get(VERSION, |version| match version.text()?.starts_with("ATIF-v1.") {
            true => Ok(()),
            false => Err(version.is_not("a version that begins with \"ATIF-v1.\"")),
        })?;
        let mut last_number = None;
        document.require("steps", |steps| {
            steps.list(|step| log.add(&step.object()?, &mut last_number, context))
        })?;
        let subagent = |inner: Json| trajectory(&inner.object()?, &[], context, depth);
        let found = document.get("subagent_trajectories", |list| list.list(subagent))?;
        subagents.extend(found.into_iter().flatten().flatten());
    }
    for subagent in &mut subagents {
        subagent.episode.metadata.insert(SUBAGENT.to_owned(), true.into());
    }

    let last = sequels.last().unwrap_or(first);
    let mut entry = about::entry(first, &[SEQUEL], context, conversation::episode(log.turns, context))?;
    let start_time = entry.episode.start_time;
    entry.episode = Episode { start_time, ..about::completed(last, context, entry.episode)? };
    for (key, path) in
        [("agent", "agent.name"), ("agent_version", "agent.version"), ("model", "agent.model_name")]
    {
        entry.episode.metadata.extend(first.get(path, Json::any_value)?.map(|value| (key.to_owned(), value)));
    }
    // A session holds several documents, and a subagent's id is unique only under its parent.
    let names = ["trajectory_id", "session_id"].into_iter().filter_map(|name| first.value(name)?.name().ok());
    entry.id = names.into_iter().find(|name| !about::is_placeholder(name)).map(Id::repeatable);
    entry.sequel = last.get(SEQUEL, Json::text)?;
    Ok([entry].into_iter().chain(subagents).collect())
}

#[derive(Default)]
struct Log {
    turns: Vec<Turn>,
    /// The source, message and calls of every step so far.
    seen: HashSet<[Option<String>; 3]>,
}

impl Log {
    fn add(&mut self, step: &Object, last_number: &mut Option<f64>, context: &Context) -> Parsed<()> {
        super::agent_instruct::check_order(step, last_number)?;
        let is_new = self
            .seen
            .insert(["source", "message", "tool_calls"].map(|name| step.value(name).map(Json::canonical)));
        if !is_new && step.get("is_copied_context", Json::boolean)? == Some(true) {
            return Ok(());
        }
        let message = step.get("message", content::text)?.unwrap_or_default();
        let results = step.get("observation", |observation| {
            observation.object()?.get("results", |results| results.list(result))
        })?;
        let results: Vec<_> = results.into_iter().flatten().flatten().flatten().collect();
        self.turns.push(match step.require("source", Json::text)?.as_str() {
            "system" => Turn::System(message),
            "user" => Turn::User(message),
            "agent" => Turn::Agent(Reply {
                thoughts: Vec::from_iter(step.get("reasoning_content", Json::text)?),
                texts: vec![message],
                calls: step.get("tool_calls", |calls| calls.list(call))?.unwrap_or_default(),
                was_executed: !results.is_empty(),
                time: step.get("timestamp", |time| context.time(time, Mark::Point))?.flatten(),
                ..Reply::default()
            }),
            _ => return step.require("source", |source| Err(source.is_not("system, user or agent"))),
        });
        self.turns.extend(results);
        Ok(())
    }
}

fn call(call: Json) -> Parsed<Call> {
    let call = call.object()?;
    Call::new(
        call.get("tool_call_id", Json::name)?,
        &call.require("function_name", Json::text)?,
        call.value("arguments"),
    )
}

/// A result without content only points to a subagent.
fn result(result: Json) -> Parsed<Option<Turn>> {
    let result = result.object()?;
    let call = result.get("source_call_id", Json::name)?;
    Ok(result.get("content", content::text)?.map(|text| Turn::Result { call, text }))
}
