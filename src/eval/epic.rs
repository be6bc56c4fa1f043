//! The EPIC distance between predicted rewards and labels, task by task.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::{EpisodeView, StepView};

/// Predictions that differ by no more than this differ by their rounding alone.
const ROUNDING: f64 = 1e-6;

#[derive(Default)]
pub(super) struct Tasks(BTreeMap<String, Task>);

#[derive(Default)]
struct Task {
    has_positive: bool,
    has_negative: bool,
    /// Pairs of a prediction and its label.
    shaped: Vec<[f64; 2]>,
    raw: Vec<[f64; 2]>,
}

/// The mean distances over the tasks that have such labels.
pub(super) struct Distances {
    pub shaped: Option<f64>,
    pub raw: Option<f64>,
    pub tasks: u64,
    pub skipped_tasks: u64,
    pub steps: u64,
}

impl Tasks {
    /// Joins an episode to the others of its task.
    pub fn add(&mut self, episode: &EpisodeView, predictions: &[(StepView, f32)]) -> Result<()> {
        let task_id = episode.metadata()?.get("task_id").map(ToString::to_string);
        let (marked_task, marked_id) = (task_id.as_deref().and_then(split_kind), split_kind(episode.id()));
        let name = (marked_task.map(|(task, _)| task).or(task_id.as_deref()))
            .or(marked_id.map(|(task, _)| task))
            .or(episode.task());
        let task = self.0.entry(name.unwrap_or(episode.id()).to_owned()).or_default();
        if let Some((_, is_positive)) = marked_task.or(marked_id) {
            task.has_positive |= is_positive;
            task.has_negative |= !is_positive;
        }
        for (step, prediction) in predictions {
            let pair = |label| [f64::from(*prediction), label];
            task.shaped.extend(step.progress().map(pair));
            task.raw.extend(step.reward().map(pair));
        }
        Ok(())
    }

    pub fn distances(&self) -> Distances {
        let (whole, lopsided): (Vec<_>, Vec<_>) =
            self.0.values().partition(|task| task.has_positive == task.has_negative);
        let mean_distance = |pairs: fn(&Task) -> &[[f64; 2]]| {
            let labelled = whole.iter().map(|task| pairs(task)).filter(|pairs| !pairs.is_empty());
            let distances: Vec<_> = labelled.map(distance).collect();
            (!distances.is_empty()).then(|| distances.iter().sum::<f64>() / distances.len() as f64)
        };
        Distances {
            shaped: mean_distance(|task| &task.shaped),
            raw: mean_distance(|task| &task.raw),
            tasks: whole.len() as u64,
            skipped_tasks: lopsided.len() as u64,
            steps: whole.iter().map(|task| task.shaped.len().max(task.raw.len()) as u64).sum(),
        }
    }
}

/// What precedes an ending `_positive` or `_negative_N`, and whether it is the former.
fn split_kind(id: &str) -> Option<(&str, bool)> {
    let unnumbered = id.trim_end_matches(|last: char| last.is_ascii_digit());
    let negative = unnumbered.strip_suffix("_negative_").map(|task| (task, false));
    id.strip_suffix("_positive").map(|task| (task, true)).or(negative)
}

fn distance(pairs: &[[f64; 2]]) -> f64 {
    ((1.0 - pearson(pairs).clamp(-1.0, 1.0)) / 2.0).sqrt()
}

/// 1 for equal series, and otherwise 0 if either is constant.
fn pearson(pairs: &[[f64; 2]]) -> f64 {
    let is_constant =
        |side: usize, slack| pairs.iter().all(|pair| (pair[side] - pairs[0][side]).abs() <= slack);
    if pairs.iter().all(|[prediction, label]| (prediction - label).abs() <= ROUNDING) {
        return 1.0;
    }
    if is_constant(0, ROUNDING) || is_constant(1, 0.0) {
        return 0.0;
    }
    let [predictions, labels] = [0, 1].map(|side| centred(pairs.iter().map(|pair| pair[side]).collect()));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    dot(&predictions, &labels) / (dot(&predictions, &predictions) * dot(&labels, &labels)).sqrt()
}

/// Scaled too, so that the squares of huge or tiny labels stay in range.
fn centred(series: Vec<f64>) -> Vec<f64> {
    let scale = series.iter().fold(0.0, |most, value| value.abs().max(most));
    let mean = series.iter().map(|value| value / scale).sum::<f64>() / series.len() as f64;
    series.into_iter().map(|value| value / scale - mean).collect()
}
