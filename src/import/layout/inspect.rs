//! Inspect AI's samples. Their `target` and `metadata` hold the answer key, and are not kept.

use super::Layout;
use crate::conversation::{self, messages};
use crate::import::entry::{Context, Entry, Id};
use crate::import::keys::{MODEL, SCORE};
use crate::import::options::{Field, Format};
use crate::import::outcome;
use crate::json::{Json, Kind, Object, Parsed};

pub(super) const LAYOUT: Layout = Layout {
    format: Format::Inspect,
    recognises: |record, _| ["epoch", "messages", "target"].iter().all(|name| record.has(name)),
    read,
};

/// The field of a log that describes the whole evaluation. It is added to each sample.
pub(in crate::import) const EVAL: &str = "eval";
/// Correct, incorrect, partly correct, and no answer.
const GRADES: [(&str, f64); 4] = [("C", 1.0), ("I", 0.0), ("P", 0.5), ("N", 0.0)];

/// The samples of a whole log.
pub(super) fn samples<'r>(record: &Object<'r>) -> Option<Vec<Object<'r>>> {
    let about = record.value(EVAL).filter(|_| record.has("version") && record.has("status"))?;
    let mut samples = record.get("samples", |samples| samples.list(Json::object)).ok()?.unwrap_or_default();
    samples.iter_mut().for_each(|sample| sample.add(EVAL, about));
    Some(samples)
}

fn read(sample: &Object, context: &Context) -> Parsed<Vec<Entry>> {
    let mut turns = Vec::new();
    sample.require("messages", |list| messages::read_all(list, context, &mut turns))?;
    let mut episode = conversation::episode(turns, context);
    // A solver may have put the input in a template.
    episode.task.text = sample.text(&["input"]).map(|input| input.trim().to_owned()).or(episode.task.text);
    episode.start_time = context.moment(sample.value("started_at").or(sample.value("eval.created")));
    for (key, path) in [(MODEL, "eval.model"), ("eval", "eval.task"), ("sample", "id"), ("epoch", "epoch")] {
        episode.metadata.extend(sample.get(path, Json::any_value)?.map(|value| (key.to_owned(), value)));
    }
    let scorers = sample.get("scores", Json::fields)?.unwrap_or_default();
    let wanted = context.options.name_of(Field::Outcome);
    for (name, score) in scorers {
        let Some(grade) = score.object().ok().and_then(|score| grade(score.value("value")?)) else {
            continue;
        };
        episode.metadata.insert(format!("{SCORE}{name}"), grade.into());
        episode.outcome = episode.outcome.or(wanted.is_none_or(|wanted| wanted == name).then_some(grade));
    }
    if let Some(path) = wanted.filter(|_| episode.outcome.is_none()) {
        episode.outcome = sample
            .value(path)
            .map_or_else(|| outcome::named(sample, path, context), |value| Ok(grade(value)))?;
    }
    let name =
        format!("{}-epoch-{}", sample.require("id", Json::name)?, sample.require("epoch", Json::name)?);
    let id = match sample.text(&["eval.eval_id", "eval.run_id"]) {
        Some(run) => Id::unique(format!("{run}-{name}")),
        None => sample.text(&["uuid"]).map_or(Id::repeatable(name), Id::unique),
    };
    Ok(vec![Entry::new(Some(id), episode)])
}

fn grade(value: Json) -> Option<f64> {
    if value.kind() == Kind::Object {
        let scores = value.object().ok()?;
        return outcome::of_scores(&scores).or_else(|| {
            grade(scores.value(scores.order().first()?).filter(|first| first.kind() != Kind::Object)?)
        });
    }
    let letter = GRADES.iter().find(|(letter, _)| value.text().is_ok_and(|text| text == *letter));
    letter.map(|(_, grade)| *grade).or_else(|| value.verdict(value.mark()).ok()?)
}
