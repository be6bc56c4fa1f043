//! The RewardPrediction benchmark, and what StateFactory writes when it has run on it.
//!
//! A row of either holds an action and what came after it.

use std::path::Path;

use super::Layout;
use crate::import::entry::{Context, Entry, Id, shifted, text_input};
use crate::import::options::Format;
use crate::import::state::state;
use crate::json::{Fault, Json, Kind, Object, Parsed};
use crate::types::{Episode, Step};

pub(super) const BENCHMARK: Layout = Layout {
    format: Format::RewardPrediction,
    recognises: |record, _| record.has(TASK) && has_rows(record, "action"),
    read: benchmark,
};
pub(super) const STATE_FACTORY: Layout = Layout {
    format: Format::StateFactory,
    recognises: |record, _| record.has("meta_info") && has_rows(record, "Action"),
    read: state_factory,
};

const TASK: &str = "goal_description";
const TASK_ID: &str = "task_id";

fn has_rows(record: &Object, action: &str) -> bool {
    let rows = record.value("trajectory").filter(|rows| rows.kind() == Kind::List);
    rows.is_some_and(|rows| rows.first().is_none_or(|row| row.object().is_ok_and(|row| row.has(action))))
}

fn benchmark(record: &Object, context: &Context) -> Parsed<Vec<Entry>> {
    let row = |row: Json| {
        let row = row.object()?;
        let labels = row.get("reward", |reward| {
            if reward.kind() == Kind::Number {
                return Ok((Some(reward.number()?), None));
            }
            let reward = reward.object()?;
            Ok((reward.get("raw", Json::number)?, reward.get("shaped", Json::number)?))
        })?;
        let (reward, progress) = labels.unwrap_or_default();
        Ok(Step { reward, progress, ..after(&row, ["action", "observation", "state", "goal"])? })
    };
    let mut episode = Episode {
        task: text_input(record.get(TASK, Json::text)?),
        goal: record.get("goal", state)?,
        metadata: record.metadata(&["id", TASK, "goal", "meta", "trajectory"], Json::any_value)?,
        steps: shifted(record.require("trajectory", |rows| rows.list(row))?),
        ..Episode::new("")
    };
    let meta = record.get("meta", |meta| meta.object()?.metadata(&[], Json::any_value))?;
    for (key, value) in meta.unwrap_or_default() {
        let key = if episode.metadata.contains_key(&key) { format!("meta.{key}") } else { key };
        episode.metadata.insert(key, value);
    }
    let mut id = record.get("id", Json::id)?;
    if let Some((task, kind)) = context.path.and_then(task_and_kind) {
        id.get_or_insert_with(|| format!("{task}_{kind}"));
        episode.metadata.entry(TASK_ID.to_owned()).or_insert_with(|| task.into());
    }
    Ok(judged(id, episode))
}

fn state_factory(record: &Object, _: &Context) -> Parsed<Vec<Entry>> {
    let row = |row: Json| after(&row.object()?, ["Action", "Observation", "CurState", "GoalState"]);
    let mut rows = record.require("trajectory", |rows| rows.list(row))?;
    let count = rows.len();
    let labels = |name| {
        let one_a_row = |labels: Json| match labels.list(Json::number::<f64>)? {
            labels if labels.is_empty() || labels.len() == count => Ok(labels),
            labels => Err(Fault::new(format!("{} labels for a trajectory of {count}", labels.len()))),
        };
        let labels = record.get("evaluation", |evaluation| evaluation.object()?.get(name, one_a_row))?;
        Ok(labels.flatten().unwrap_or_default())
    };
    rows.iter_mut().zip(labels("sparse_gt")?).for_each(|(row, label)| row.reward = Some(label));
    rows.iter_mut().zip(labels("shaped_gt")?).for_each(|(row, label)| row.progress = Some(label));
    record.require("meta_info", |about| {
        let about = about.object()?;
        let episode = Episode {
            task: text_input(about.get(TASK, Json::text)?),
            metadata: about.metadata(&[TASK], Json::any_value)?,
            steps: shifted(rows),
            ..Episode::new("")
        };
        Ok(judged(about.get(TASK_ID, Json::id)?, episode))
    })
}

fn after(row: &Object, [action, observation, world, goal]: [&str; 4]) -> Parsed<Step> {
    let lines = |seen: Json| match seen.kind() {
        Kind::List => Ok(seen.list(Json::text)?.join("\n")),
        _ => seen.text(),
    };
    Ok(Step {
        action: text_input(Some(row.require(action, Json::text)?)),
        observation: text_input(row.get(observation, lines)?),
        state: row.get(world, state)?,
        goal: row.get(goal, state)?,
        ..Step::new()
    })
}

/// The two parts of `<task>/positive.json` or `<task>/negative_0.json`.
fn task_and_kind(file: &Path) -> Option<(String, String)> {
    let kind = file.file_prefix()?.to_str().filter(|kind| is_positive(&format!("_{kind}")).is_some())?;
    let file = file.canonicalize().ok()?;
    Some((file.parent()?.file_name()?.to_string_lossy().into_owned(), kind.to_owned()))
}

fn is_positive(id: &str) -> Option<bool> {
    let negative = id.trim_end_matches(|last: char| last.is_ascii_digit()).ends_with("_negative_");
    (negative || id.ends_with("_positive")).then_some(!negative)
}

/// No field holds an outcome, so there is one only where the id and the rewards say the same.
fn judged(id: Option<String>, episode: Episode) -> Vec<Entry> {
    let best = episode.steps.iter().filter_map(|step| step.reward).reduce(f64::max);
    let outcome = best.filter(|&best| id.as_deref().and_then(is_positive) == Some(best > 0.0));
    vec![Entry::new(id.map(Id::unique), Episode { outcome, ..episode })]
}
