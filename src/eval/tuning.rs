//! Fitting `suggest` and `next` to a file's own episodes.

use super::facets::FacetSearch;
use super::questions::{Examiner, Grouping, Question, answered};
use super::verdicts::{accuracy, calibration_error, coverage_at_90};
use crate::error::Result;
use crate::interrupt::Stage;
use crate::query::{FOLDS, Model, Trial, Validation};
use crate::types::Tuned;
use crate::{Database, Rule, Weights};

/// With fewer answers than this, a win is luck.
const FEWEST_ANSWERS: usize = 50;

/// What [`Database::tune`] found. Each figure is held out: a step is scored with weights that were fitted to other
/// episodes' steps.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Tuning {
    /// How many steps were asked about.
    pub steps: u64,
    /// Whether there were enough to learn from. Any earlier tuning is gone either way.
    pub stored: bool,
    /// The weights of a suggestion's features.
    pub suggest: Fit,
    /// The same for the queries that include failed episodes, if the file has any.
    pub suggest_with_failed: Option<Fit>,
    /// The weights of the facets.
    pub next: Fit,
}

/// One part of a [`Tuning`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Fit {
    /// The share of the steps whose tool, or whose action but for its digits, is named with the default weights.
    pub before: f64,
    /// The same with fitted ones.
    pub after: f64,
    /// Whether those won, and are stored.
    pub stored: bool,
    /// If suggestions now have a confidence, its [error](super::Accuracy::calibration_error).
    pub calibration_error: Option<f64>,
    /// If so, its [coverage](super::Accuracy::coverage_at_90).
    pub coverage_at_90: Option<f64>,
}

impl Fit {
    fn new([before, after]: [f64; 2], is_enough: bool) -> Self {
        Self {
            before,
            after,
            stored: is_enough && after > before,
            calibration_error: None,
            coverage_at_90: None,
        }
    }
}

impl Database {
    /// Fits the weights of [suggestions](crate::Suggestions) and [continuations](crate::Continuations) to this
    /// database's episodes, and calibrates the suggestions' [confidence](crate::Suggestion::confidence). Weights are
    /// stored only if they beat the defaults on steps that they were not fitted to, and a small file gets nothing.
    ///
    /// A step is asked about without its episode, and without those that have the same value of the metadata key
    /// `group_by`, or else of a usual one such as `task_id`. It needs no model, and takes the write lock only to store the result.
    pub fn tune(&self, group_by: Option<&str>) -> Result<Tuning> {
        // A file that cannot be written to is refused before the work.
        self.write()?.whole_file()?;
        let (snapshot, mut tuned) = (&self.snapshot()?, Tuned::new());
        let grouping = group_by.map_or(Grouping::Usual, Grouping::By);
        let (weights, rule) = (Weights::new(), Rule::new());
        let examiner = Examiner { snapshot, grouping, include_failed: false, weights, rule, recall: 0.95 };
        let (episodes, has_failed) = (snapshot.info().episodes as usize, snapshot.info().failed_episodes > 0);
        // The facets take about as long as a pass of polls.
        let (mut done, total) = (0, episodes * (2 + usize::from(has_failed)));
        let mut fit = |include_failed| {
            let trials = trials(&Examiner { include_failed, ..examiner }, || {
                done += 1;
                snapshot.interrupt().report_episode(Stage::Tuning, done, total);
            })?;
            let (fit, model, answers) = fit_suggestions(&trials);
            model.write(&mut tuned, include_failed);
            Ok::<_, crate::Error>((fit, trials.len() as u64, answers))
        };
        let ((suggest, steps, answers), with_failed) =
            (fit(false)?, has_failed.then(|| fit(true)).transpose()?);
        let mut search = FacetSearch::new(examiner);
        let next = Fit::new(search.accuracies()?, answers >= FEWEST_ANSWERS);
        if next.stored {
            search.without(FOLDS)?.write(&mut tuned);
        }
        snapshot.interrupt().report(Stage::Tuning, total, total);
        let stored = !tuned.is_empty();
        self.store_tuning(tuned)?;
        Ok(Tuning { steps, stored, suggest, suggest_with_failed: with_failed.map(|(fit, ..)| fit), next })
    }

    /// Removes what [`tune`](Self::tune) stored, and returns whether there was anything. A base keeps its own.
    pub fn untune(&self) -> Result<bool> {
        self.store_tuning(Tuned::new())
    }

    pub(crate) fn store_tuning(&self, tuned: Tuned) -> Result<bool> {
        let mut transaction = self.write()?;
        let changes = transaction.whole_file()?;
        let is_new = changes.base().properties.tuned != tuned;
        if is_new {
            changes.properties_mut().tuned = tuned;
        }
        transaction.commit().map(|()| is_new)
    }
}

pub(super) fn trials(examiner: &Examiner, on_episode: impl FnMut()) -> Result<Vec<Trial>> {
    let ask = |question: &Question| {
        let example = answered(question.suggest().example(|action| question.is_met_by(action)))?;
        Ok(Trial { example, fold: question.fold, teaches: question.teaches() })
    };
    examiner.ask_sample(ask, on_episode)
}

/// Also the parts of a model that won, and how many trials had an answer.
fn fit_suggestions(trials: &[Trial]) -> (Fit, Model, usize) {
    let both = [Validation::untuned(trials), Validation::untuned(trials).fitted()];
    let verdicts = both.each_ref().map(Validation::verdicts);
    let answers = verdicts[0].iter().flatten().count();
    let fit = Fit::new(verdicts.each_ref().map(|verdicts| accuracy(verdicts)), answers >= FEWEST_ANSWERS);
    let [untuned, fitted] = both;
    let best = if fit.stored { fitted } else { untuned };
    if answers < FEWEST_ANSWERS {
        return (fit, Model::default(), answers);
    }
    let calibrated = best.calibrated();
    let confident = calibrated.verdicts();
    let [calibration_error, coverage_at_90] =
        [calibration_error(&confident), coverage_at_90(&confident)].map(Some);
    (Fit { calibration_error, coverage_at_90, ..fit }, calibrated.models[FOLDS], answers)
}

/// The weights of the features, fitted to as many steps of each of `snapshots`.
#[cfg(feature = "unstable")]
pub fn fit_defaults(snapshots: &[crate::Snapshot], steps: usize) -> Result<Vec<(String, f32)>> {
    let (mut all, mut tuned) = (Vec::new(), Tuned::new());
    for snapshot in snapshots {
        let info = snapshot.info();
        // Where nearly all failed, the rest are too few to learn from.
        let (grouping, include_failed) = (Grouping::Usual, 5 * info.failed_episodes >= 4 * info.episodes);
        let examiner = Examiner {
            snapshot,
            grouping,
            include_failed,
            weights: Weights::new(),
            rule: Rule::new(),
            recall: 1.0,
        };
        all.push(Vec::from_iter(trials(&examiner, || {})?.into_iter().filter(|trial| trial.teaches)));
    }
    let examples = all
        .iter()
        .flat_map(|own| (0..steps).filter_map(move |at| Some(&own.get(at * own.len() / steps)?.example)));
    Model::fitted_to(&Vec::from_iter(examples)).write(&mut tuned, false);
    Ok(tuned.into_values().flatten().collect())
}
