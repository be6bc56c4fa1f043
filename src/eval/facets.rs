//! Fitting the weights of the facets in `next`, by a search that doubles and halves them.

use std::collections::HashMap;

use super::questions::{Examiner, Question, answered};
use crate::Weights;
use crate::error::Result;
use crate::query::FOLDS;

/// How often the weights of the observation, the history and the state are doubled, beside that of the task.
type Doublings = [i32; 3];

const MOST_DOUBLINGS: i32 = 4;
const ROUNDS: usize = 2;

fn weights(doublings: Doublings) -> Weights {
    let [task, observation, history, state, _] = Weights::DEFAULTS;
    let [observation, history, state] =
        std::array::from_fn(|at| [observation, history, state][at] * 2f32.powi(doublings[at]));
    // Recency is not fitted, and keeps its share if these three keep their sum.
    let sum = task + observation + history;
    Weights::new().task(task / sum).observation(observation / sum).history(history / sum).state(state / sum)
}

pub(super) struct FacetSearch<'a> {
    examiner: Examiner<'a>,
    /// For each setting that was tried, the steps of each fold whose action the top hit names.
    right: HashMap<Doublings, [u32; FOLDS]>,
    steps: usize,
    has_states: bool,
}

impl<'a> FacetSearch<'a> {
    pub fn new(examiner: Examiner<'a>) -> Self {
        Self { examiner, right: HashMap::new(), steps: 0, has_states: false }
    }

    /// The best weights for the steps that are not in `fold`.
    pub fn without(&mut self, fold: usize) -> Result<Weights> {
        self.search(fold).map(weights)
    }

    /// The shares of the steps that are named with the defaults, and with weights fitted to the other folds.
    pub fn accuracies(&mut self) -> Result<[f64; 2]> {
        let mut right = [self.right([0; 3])?.iter().sum(), 0];
        for fold in 0..FOLDS {
            let best = self.search(fold)?;
            right[1] += self.right(best)?[fold];
        }
        Ok(right.map(|right| f64::from(right) / self.steps.max(1) as f64))
    }

    fn search(&mut self, fold: usize) -> Result<Doublings> {
        let elsewhere = |right: [u32; FOLDS]| right.iter().sum::<u32>() - right.get(fold).unwrap_or(&0);
        let mut best: (Doublings, u32) = ([0; 3], elsewhere(self.right([0; 3])?));
        for facet in (0..ROUNDS).flat_map(|_| 0..3) {
            let from = best.0;
            for change in [-2, -1, 1, 2] {
                let mut tried = from;
                tried[facet] += change;
                if tried[facet].abs() <= MOST_DOUBLINGS && (facet < 2 || self.has_states) {
                    let right = elsewhere(self.right(tried)?);
                    best = if right > best.1 { (tried, right) } else { best };
                }
            }
        }
        Ok(best.0)
    }

    fn right(&mut self, doublings: Doublings) -> Result<[u32; FOLDS]> {
        if let Some(&known) = self.right.get(&doublings) {
            return Ok(known);
        }
        let ask = |question: &Question| {
            let hits = answered(question.next().run())?;
            let is_right =
                hits.first().and_then(|hit| hit.step().action()).is_some_and(|it| question.is_met_by(it));
            Ok((question.fold, is_right, question.has_state))
        };
        let answers = Examiner { weights: weights(doublings), ..self.examiner }.ask_sample(ask, || {})?;
        let mut right = [0; FOLDS];
        answers.iter().for_each(|&(fold, is_right, _)| right[fold] += u32::from(is_right));
        (self.steps, self.has_states) = (answers.len(), answers.iter().any(|&(_, _, has_state)| has_state));
        self.right.insert(doublings, right);
        Ok(right)
    }
}
