//! What a file has learnt about its suggestions, and counting a poll with it.

use super::calibration::{Calibration, Lead};
use super::features::{DEFAULTS, Features, NAMES};
use super::fitting::{Example, fit};
use super::poll::Poll;
use super::votes::Vote;
use crate::types::Tuned;

/// The names of a calibration's numbers.
const CALIBRATION: [&str; 5] = ["Bias", "Share", "Fit", "Others", "LeastRelevance"];

/// The default is that of a file which is not tuned.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Model {
    pub(super) weights: Option<Features>,
    pub(super) calibration: Option<Calibration>,
}

/// A choice of a poll, once the votes are counted.
pub(super) struct Tally<'p> {
    pub choice: usize,
    pub action: &'p str,
    pub score: f32,
    pub confidence: Option<f32>,
    /// Each with its part of the score, the strongest first.
    pub votes: Vec<(&'p Vote, f32)>,
}

/// Failed episodes change what a poll looks like, so a file that has some keeps a model for either kind of query.
fn prefix(with_failed: bool) -> &'static str {
    if with_failed { "suggest_with_failed" } else { "suggest" }
}

impl Model {
    pub fn fitted_to(examples: &[&Example]) -> Self {
        Self { weights: Some(fit(examples)), calibration: None }
    }

    pub fn read(tuned: &Tuned, with_failed: bool) -> Self {
        let part = |with_failed, part| tuned.get(&*format!("{}.{part}", prefix(with_failed)));
        let parts = |with_failed| ["features", "confidence"].map(|name| part(with_failed, name));
        let [features, confidence] =
            Some(parts(with_failed)).filter(|it| *it != [None; 2]).unwrap_or_else(|| parts(false));
        let weights = features.map(|stored| {
            Features(std::array::from_fn(|at| stored.get(NAMES[at]).copied().unwrap_or(DEFAULTS.0[at])))
        });
        let calibration = confidence.and_then(|stored| {
            let [bias, share, fit, others, least_relevance] =
                CALIBRATION.map(|name| stored.get(name).copied());
            Some(Calibration {
                weights: [bias?, share?, fit?],
                others: others?,
                least_relevance: least_relevance?,
            })
        });
        Self { weights, calibration }
    }

    pub fn write(&self, tuned: &mut Tuned, with_failed: bool) {
        let mut put = |part, names: &[&str], numbers: &[f32]| {
            let named = names.iter().zip(numbers).map(|(&name, &number)| (name.into(), number));
            tuned.insert(format!("{}.{part}", prefix(with_failed)), named.collect());
        };
        self.weights.iter().for_each(|weights| put("features", &NAMES, &weights.0));
        if let Some(Calibration { weights: [bias, share, fit], others, least_relevance }) = self.calibration {
            put("confidence", &CALIBRATION, &[bias, share, fit, others, least_relevance]);
        }
    }

    pub fn is_fitted(&self) -> bool {
        self.weights.is_some()
    }

    pub fn is_calibrated(&self) -> bool {
        self.calibration.is_some()
    }

    /// The best `limit` choices, best first. There are none if no voter is relevant.
    pub(super) fn count<'p>(&self, poll: &'p Poll, limit: usize) -> Option<(Vec<Tally<'p>>, Lead)> {
        let weights = self.weights.as_ref().unwrap_or(&DEFAULTS);
        let (logits, mut relevance, mut exactness) = (poll.logits(weights), 0.0, 0.0);
        let shares = poll.shares(&logits);
        let (logits, shares) = (&logits, &shares);
        let parts = |choice: usize| {
            let part = move |vote: &Vote| shares[choice] * (vote.strength(weights) - logits[choice]).exp();
            poll.choices[choice].iter().map(move |vote| (vote, part(vote)))
        };
        for (vote, part) in (0..shares.len()).flat_map(parts) {
            relevance += part * poll.relevances[vote.voter];
            exactness += part * (-vote.doubt).exp();
        }
        let tally = |choice: usize| {
            let mut votes: Vec<_> =
                parts(choice).map(|(vote, part)| (vote, part * relevance * exactness)).collect();
            votes.sort_by(|a, b| b.1.total_cmp(&a.1));
            let (action, score) =
                (&*poll.wordings[votes[0].0.wording], (shares[choice] * relevance * exactness).min(1.0));
            Tally { choice, action, score, confidence: None, votes }
        };
        let mut order: Vec<usize> = (0..shares.len()).collect();
        let wording = |choice: usize| &poll.wordings[poll.choices[choice][0].wording];
        order.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]).then_with(|| wording(a).cmp(wording(b))));
        let leader = *order.first().filter(|_| relevance > 0.0)?;
        let fit = poll.choices[leader].iter().map(|vote| vote.fit(weights)).fold(f32::MIN, f32::max);
        let lead = Lead { share: shares[leader] * exactness, fit, relevance };
        let rest = order[1..].iter().map(|&choice| shares[choice]).sum::<f32>().max(f32::MIN_POSITIVE);
        let confident = |choice: usize| {
            let confidence = self.calibration.map(|calibration| match choice == leader {
                true => calibration.of_leader(lead),
                false => calibration.of_other(lead, shares[choice] / rest * exactness),
            });
            Tally { confidence, ..tally(choice) }
        };
        Some((order.into_iter().take(limit).map(confident).collect(), lead))
    }
}
