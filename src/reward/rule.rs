//! The options of the reward rule, and its arithmetic.

use std::borrow::Cow;
use std::fmt;

use crate::error::Result;
use crate::limits;

/// A similarity or a reward this close to 1 differs from it only by rounding.
pub(crate) const NEARLY_ONE: f32 = 1.0 - 1e-6;

/// How a state is scored against a goal. The default is StateFactory's rule, in which texts are
/// compared by the cosine of their embeddings, and an empty one scores 0:
///
/// 1. A goal attribute is routed to the object's attribute with the most similar key, the first of
///    equals, and scores the similarity of the two values.
/// 2. A goal object scores the similarity of the names times the mean of its attributes' scores. It is
///    routed to the object of the state that scores best, and never gets less than 0.
/// 3. The reward is the mean over the goal's objects, from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "request",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[must_use]
pub struct Rule {
    pub(super) one_to_one: bool,
    pub(super) strict: bool,
}

impl Rule {
    /// The default rule.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether each object of the state serves at most one of the goal, so that one apple cannot
    /// satisfy a goal of two. They are paired so that the reward is highest.
    pub fn one_to_one(mut self, one_to_one: bool) -> Self {
        self.one_to_one = one_to_one;
        self
    }

    /// Whether a near miss earns little, and "red on blue" differs from "blue on red". Rewards then follow
    /// the course of a task more closely, but a paraphrase of the goal earns much less than its own words.
    ///
    /// Two values score 1 − ⁴√(1 − cosine), times the share of the pairs of words that keep their order,
    /// among the words that occur once in each. [Progress](crate::Scorer::progress) is measured for each
    /// object of the goal that the first state had not met, and averaged.
    pub fn strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// The progress from the `first` scores of the goal's objects to the present `scores`.
    pub(crate) fn progress(self, scores: &[f32], first: &[f32]) -> f32 {
        if !self.strict {
            let reward =
                |scores: &[f32]| mean(scores.iter().fold(0.0, |total, score| total + score), scores.len());
            return made_up(reward(scores), reward(first)).unwrap_or(0.0);
        }
        let mut both = [scores, first].map(Cow::Borrowed);
        if self.one_to_one {
            // Two like objects of the goal may swap matches between states. Sorting keeps that from counting
            // as progress.
            both.iter_mut().for_each(|scores| scores.to_mut().sort_by(f32::total_cmp));
        }
        let shares = both[0].iter().zip(&*both[1]).filter_map(|(&score, &first)| made_up(score, first));
        let (total, unmet) = shares.fold((0.0, 0), |(total, count), share| (total + share, count + 1));
        mean(total, unmet)
    }

    pub(super) fn check_goal(self, objects: usize) -> Result<()> {
        let limit = if self.one_to_one { limits::ASSIGNED_OBJECTS } else { limits::OBJECTS };
        limits::check("the goal", objects, "objects", limit)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairing = if self.one_to_one { ", one to one" } else { "" };
        write!(f, "the {} rule{pairing}", if self.strict { "strict" } else { "default" })
    }
}

/// The mean score of the goal's `objects`. If `total` was summed in the goal's order from upper bounds, this
/// is an upper bound too, since rounding is monotonic.
#[inline]
pub(super) fn mean(total: f32, objects: usize) -> f32 {
    total / objects.max(1) as f32
}

/// The share of the gap between `first` and 1 that `score` has closed. `None` if there was no gap.
#[inline]
fn made_up(score: f32, first: f32) -> Option<f32> {
    (first < NEARLY_ONE).then(|| ((score - first) / (1.0 - first)).max(0.0))
}
