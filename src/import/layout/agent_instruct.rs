//! AgentInstruct's trajectories, as lists of state and action pairs.

use super::{Layout, about};
use crate::import::entry::{Context, Entry, Id, text_input};
use crate::import::options::Format;
use crate::json::{Fault, Json, Object, Parsed};
use crate::{Episode, Step};

const PAIRS: &str = "state_action_pairs";

pub(super) const LAYOUT: Layout =
    Layout { format: Format::AgentInstruct, recognises: |record, _| record.has(PAIRS), read };

/// Any other field of a trajectory is kept as metadata.
const TRAJECTORY_FIELDS: &[&str] = &["task_instance_id", "task_description", PAIRS, "total_steps"];

fn read(record: &Object, context: &Context) -> Parsed<Vec<Entry>> {
    let mut last_number = None;
    let episode = Episode {
        task: text_input(record.get("task_description", Json::text)?),
        steps: record.require(PAIRS, |pairs| pairs.list(|pair| step(&pair.object()?, &mut last_number)))?,
        metadata: record.metadata(TRAJECTORY_FIELDS, Json::any_value)?,
        ..Episode::new("")
    };
    let id = record.get("task_instance_id", Json::id)?.map(Id::unique);
    Ok(vec![Entry::new(id, about::completed(record, context, episode)?)])
}

/// The `state` is what was seen before the action, so a pair is a step as it stands.
fn step(pair: &Object, last_number: &mut Option<f64>) -> Parsed<Step> {
    pair.allow_only(&["step_id", "state", "action"])?;
    check_order(pair, last_number)?;
    let text = |name| pair.get(name, Json::text).map(text_input);
    Ok(Step { observation: text("state")?, action: text("action")?, ..Step::new() })
}

pub(super) fn check_order(step: &Object, last_number: &mut Option<f64>) -> Parsed<()> {
    if let Some(number) = step.get("step_id", Json::number)?
        && let Some(last) = last_number.replace(number)
        && number <= last
    {
        return Err(Fault::new(format!("step_id {number} follows {last}; put the steps in order")));
    }
    Ok(())
}
