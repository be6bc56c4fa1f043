//! Cross-validation: each poll is counted with a model that was fitted to the other folds.

use super::calibration::{Calibration, Lead, Placing};
use super::fitting::Example;
use super::model::Model;
use crate::threads;

pub(crate) const FOLDS: usize = 5;

pub(crate) struct Trial {
    pub example: Example,
    pub fold: usize,
    /// Whether weights may be fitted to it. Every trial is scored, and shows how sure a model can be.
    pub teaches: bool,
}

pub(crate) struct Validation<'t> {
    trials: &'t [Trial],
    /// The model for each fold, and last the one fitted to them all.
    pub models: [Model; FOLDS + 1],
}

impl<'t> Validation<'t> {
    pub fn untuned(trials: &'t [Trial]) -> Self {
        Self { trials, models: Default::default() }
    }

    pub fn fitted(mut self) -> Self {
        let without = |fold| {
            let teachers = self.trials.iter().filter(|trial| trial.teaches && trial.fold != fold);
            Model::fitted_to(&Vec::from_iter(teachers.map(|trial| &trial.example)))
        };
        for (fold, model) in threads::map(0..=FOLDS, without).into_iter().enumerate() {
            self.models[fold] = model;
        }
        self
    }

    pub fn calibrated(mut self) -> Self {
        let judge = |Trial { example: Example { poll, is_right }, fold, .. }: &Trial| {
            let (tallies, lead) = self.models[*fold].count(poll, 1)?;
            let later = if is_right.contains(&true) { Placing::Later } else { Placing::Absent };
            Some((*fold, (lead, if is_right[tallies[0].choice] { Placing::First } else { later })))
        };
        let judged: Vec<(usize, (Lead, Placing))> = self.trials.iter().filter_map(judge).collect();
        for (fold, model) in self.models.iter_mut().enumerate() {
            let others = judged.iter().filter(|(own, _)| *own != fold).map(|(_, poll)| *poll);
            model.calibration = Calibration::fit(&Vec::from_iter(others));
        }
        self
    }

    /// For each trial that has an answer, its confidence or else its score, and whether it is right.
    pub fn verdicts(&self) -> Vec<Option<(f32, bool)>> {
        let verdict = |Trial { example, fold, .. }: &Trial| {
            let leader = self.models[*fold].count(&example.poll, 1)?.0.pop()?;
            Some((leader.confidence.unwrap_or(leader.score), example.is_right[leader.choice]))
        };
        self.trials.iter().map(verdict).collect()
    }
}
