//! episodb's own layout, which holds all that a database does.

use super::Layout;
use crate::export::names::ROUNDED;
use crate::import::entry::{Context, Entry, Id};
use crate::import::options::Format;
use crate::import::state::state;
use crate::import::table;
use crate::json::{Json, Kind, Object, Parsed};
use crate::types::{Episode, Input, Step};

pub(super) const LAYOUT: Layout = Layout {
    format: Format::Native,
    // A table may count its steps in a column of that name.
    recognises: |record, options| {
        let is_list = record.value("steps").is_some_and(|steps| steps.kind() == Kind::List);
        is_list || record.has("steps") && !table::has_rows(record.names(), options)
    },
    read,
};

pub(in crate::import) const EPISODE_FIELDS: &[&str] = &[
    "id",
    "task",
    "task_vector",
    "outcome",
    "start_time",
    "metadata",
    "unfinished",
    "goal",
    "embedder",
    ROUNDED,
    "steps",
];
const STEP_FIELDS: &[&str] = &[
    "observation",
    "vector",
    "action",
    "action_vector",
    "thought",
    "time",
    "reward",
    "progress",
    "state",
    "goal",
];

pub(super) fn has_only_its_fields(record: &Object) -> bool {
    record.allow_only(EPISODE_FIELDS).is_ok()
}

/// An episode by itself, to be inserted. It gets a new id if it has none.
#[cfg(feature = "request")]
pub(in crate::import) fn lone_episode(json: Json) -> Parsed<Episode> {
    let record = &json.object()?;
    // Only an import checks that an export's vectors fit the database.
    let fields = EPISODE_FIELDS.iter().copied().filter(|field| !["embedder", ROUNDED].contains(field));
    record.allow_only(&Vec::from_iter(fields))?;
    Ok(Episode { id: record.get("id", Json::id)?.unwrap_or_else(Episode::new_id), ..episode(record)? })
}

fn episode(record: &Object) -> Parsed<Episode> {
    let metadata = record.get("metadata", |metadata| metadata.object()?.metadata(&[], Json::scalar))?;
    Ok(Episode {
        goal: record.get("goal", state)?,
        task: input(record, "task", "task_vector")?,
        outcome: record.get("outcome", outcome)?,
        start_time: record.get("start_time", Json::time)?,
        metadata: metadata.unwrap_or_default(),
        unfinished: record.get("unfinished", Json::boolean)?.unwrap_or(false),
        steps: record.require("steps", |steps| steps.list(step))?,
        ..Episode::default()
    })
}

fn read(record: &Object, _: &Context) -> Parsed<Vec<Entry>> {
    record.allow_only(EPISODE_FIELDS)?;
    let episode = episode(record)?;
    let id = record.get("id", Json::id)?.map(Id::unique);
    let is_rounded = record.get(ROUNDED, Json::boolean)?.unwrap_or(false);
    Ok(vec![Entry {
        embedder: record.get("embedder", Json::text)?,
        is_backup: true,
        is_rounded,
        ..Entry::new(id, episode)
    }])
}

fn step(step: Json) -> Parsed<Step> {
    let step = step.object()?;
    step.allow_only(STEP_FIELDS)?;
    Ok(Step {
        observation: input(&step, "observation", "vector")?,
        action: input(&step, "action", "action_vector")?,
        thought: step.get("thought", Json::text)?,
        time: step.get("time", Json::time)?,
        reward: step.get("reward", Json::number)?,
        progress: step.get("progress", Json::number)?,
        state: step.get("state", state)?,
        goal: step.get("goal", state)?,
    })
}

fn input(object: &Object, text: &str, vector: &str) -> Parsed<Input> {
    Ok(Input::new(object.get(text, Json::text)?, object.vector(vector)?))
}

fn outcome(outcome: Json) -> Parsed<f64> {
    outcome.truth().map_or_else(|| outcome.number(), |truth| Ok(truth.into()))
}
