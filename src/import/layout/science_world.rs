//! ScienceWorld's gold paths. A record is a task, with a path for each of its variations.

use super::{Layout, about};
use crate::import::entry::{Context, Entry, Id, shifted, text_input};
use crate::import::options::Format;
use crate::json::{Json, Kind, Mark, Object, Parsed};
use crate::{Episode, Step};

const PATHS: &str = "goldActionSequences";
const TASK: &str = "taskDescription";

pub(super) const LAYOUT: Layout = Layout {
    format: Format::ScienceWorld,
    recognises: |record, _| record.has(PATHS) || record.has(TASK) && record.has("path"),
    read,
};

/// The file is one object, with a task under each key.
pub(super) fn is_task(value: Json) -> bool {
    value.kind() == Kind::Object
        && value.source().contains(PATHS)
        && value.object().is_ok_and(|task| task.value(PATHS).is_some_and(|paths| paths.kind() == Kind::List))
}

fn read(record: &Object, _: &Context) -> Parsed<Vec<Entry>> {
    if record.has("path") {
        return Ok(vec![variation(record, record)?]);
    }
    record.require(PATHS, |paths| paths.list(|path| variation(record, &path.object()?)))
}

fn variation(task: &Object, variation: &Object) -> Parsed<Entry> {
    let steps = shifted(variation.require("path", |path| path.list(row))?);
    let mut metadata = about::scalars(task, &[TASK])?;
    metadata.extend(about::scalars(variation, &[TASK])?);
    let name = task.any(&["taskName", "taskIdx"], Json::name)?;
    let id = name
        .zip(variation.get("variationIdx", Json::name)?)
        .map(|(name, number)| format!("{name}-variation-{number}"));
    let episode = Episode {
        task: text_input(variation.get(TASK, Json::text)?),
        outcome: steps.iter().rev().find_map(|step| step.reward),
        metadata,
        steps,
        ..Episode::new("")
    };
    Ok(Entry::new(id.map(Id::repeatable), episode))
}

/// The observation and the score are those after the action. The score is of the task so far.
fn row(row: Json) -> Parsed<Step> {
    let row = row.object()?;
    let score = row.get("score", |score| score.figure(Mark::Point))?.flatten();
    Ok(Step {
        action: text_input(Some(row.require("action", Json::text)?)),
        observation: text_input(row.get("observation", Json::text)?),
        reward: score,
        progress: score,
        ..Step::new()
    })
}
