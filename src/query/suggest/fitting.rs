//! Fitting the features' weights to polls whose answers are known: a conditional logit, by AdaGrad.

use super::features::{COUNT, DEFAULTS, Features};
use super::poll::{Poll, softmax};
use super::terms::{Key, join};

const PASSES: usize = 6;
const RATE: f32 = 0.05;
/// Where the sums of squared gradients start, which keeps the first steps short.
const CAUTION: f32 = 4.0;
/// A feature that seldom varies would otherwise take huge steps.
const LEAST_SPREAD: f32 = 0.05;

/// A poll, and whether each of its choices is what was done.
#[derive(Default)]
pub(crate) struct Example {
    pub(super) poll: Poll,
    pub(super) is_right: Vec<bool>,
}

/// It starts from the defaults, so that a few examples move it little. A feature may lose its say, but is never
/// reversed: no file teaches an agent to repeat itself, or to prefer another task.
pub(super) fn fit(examples: &[&Example]) -> Features {
    let examples: Vec<&Example> = examples.iter().copied().filter(|it| it.is_right.contains(&true)).collect();
    let (mut weights, spread, mut squares) = (DEFAULTS, spread(&examples), [CAUTION; COUNT]);
    let mut order: Vec<usize> = (0..PASSES * examples.len()).collect();
    order.sort_by_cached_key(|&at| (at / examples.len(), join(0, at as Key)));
    for example in order.into_iter().map(|at| examples[at % examples.len()]) {
        for (at, slope) in gradient(example, &weights).into_iter().enumerate() {
            let (slope, sign) = (slope / spread[at], DEFAULTS.0[at].signum());
            squares[at] += slope * slope;
            let moved = weights.0[at] - RATE * slope / squares[at].sqrt() / spread[at];
            weights.0[at] = sign * (sign * moved).max(0.0);
        }
    }
    weights
}

/// That of the negative logarithm of the right choices' share.
fn gradient(Example { poll, is_right }: &Example, weights: &Features) -> [f32; COUNT] {
    let (logits, mut gradient) = (poll.logits(weights), [0.0; COUNT]);
    let right =
        logits.iter().zip(is_right).map(|(&logit, &is_right)| if is_right { logit } else { f32::MIN });
    let (shares, wanted) = (softmax(logits.clone()), softmax(right.collect()));
    for (choice, votes) in poll.choices.iter().enumerate() {
        for vote in votes {
            let part = (shares[choice] - wanted[choice]) * (vote.strength(weights) - logits[choice]).exp();
            gradient.iter_mut().zip(vote.features.0).for_each(|(sum, value)| *sum += part * value);
        }
    }
    gradient
}

/// How much each feature varies among the votes of a poll, so that all can take steps of one size.
fn spread(examples: &[&Example]) -> [f32; COUNT] {
    let (mut sums, mut count) = ([0.0; COUNT], 1.0);
    for Example { poll, .. } in examples {
        let votes = || poll.choices.iter().flatten().map(|vote| &vote.features.0);
        for (one, next) in votes().zip(votes().skip(1)) {
            (0..COUNT).for_each(|at| sums[at] += (one[at] - next[at]).powi(2));
            count += 1.0;
        }
    }
    sums.map(|sum| (sum / count).sqrt().max(LEAST_SPREAD))
}
