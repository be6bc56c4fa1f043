//! The options of the reward rule, and its arithmetic.

use std::fmt;

use crate::error::Result;
use crate::limits;
use crate::types::{Object, State};

/// A similarity or a reward this close to 1 differs from it only by rounding.
pub(crate) const NEARLY_ONE: f32 = 1.0 - 1e-6;

/// How a state is scored against a goal.
///
/// By default each value of the goal is a *part*, and is matched with one of its own in the state. Numbers,
/// booleans, nulls, dates and identifiers are equal or not, however they are spelt. Similarity gives partial
/// credit to prose, and to keys and names in other words. The reward is 1 only if the goal is met, and at most
/// 0.5 if any part is wrong or missing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "request",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[must_use]
pub struct Rule {
    paper: bool,
    one_to_one: bool,
    pub(super) strict: bool,
}

impl Rule {
    /// The default rule.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to use StateFactory's rule, in which all texts are compared by the cosine of their embeddings,
    /// and an empty one scores 0. It does not say whether a goal is met.
    ///
    /// 1. A goal attribute is routed to the object's attribute with the most similar key, the first of
    ///    equals, and scores the similarity of the two values.
    /// 2. A goal object scores the similarity of the names times the mean of its attributes' scores. It is
    ///    routed to the object of the state that scores best, and never gets less than 0.
    /// 3. The reward is the mean over the goal's objects, from 0 to 1.
    pub fn paper(self, paper: bool) -> Self {
        Self { paper, ..self }
    }

    /// Whether each object of the state serves at most one of the goal under the paper's rule, as it always
    /// does by default. They are paired so that the reward is highest.
    pub fn one_to_one(self, one_to_one: bool) -> Self {
        Self { one_to_one, ..self }
    }

    /// Whether to use the variant of the paper's rule in which a near miss earns little, and "red on blue"
    /// differs from "blue on red".
    ///
    /// Two values score 1 − ⁴√(1 − cosine), times the share of the pairs of words that keep their order,
    /// among the words that occur once in each. [Progress](crate::Scorer::progress) is measured for each
    /// object of the goal that the first state had not met, and averaged.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Whether it is the default, and not the paper's rule or its variant.
    #[inline]
    pub(super) fn is_sound(self) -> bool {
        !self.paper && !self.strict
    }

    #[inline]
    pub(super) fn is_one_to_one(self) -> bool {
        self.one_to_one || self.is_sound()
    }

    /// Whether it is the paper's, with neither option.
    pub(super) fn is_plain(self) -> bool {
        self == Self::new().paper(true)
    }

    /// Whether a state with this `reward` meets its goal, if the rule can tell.
    pub(crate) fn is_met(self, reward: f32) -> Option<bool> {
        self.is_sound().then_some(reward == 1.0)
    }

    /// The reward for a `total` score out of `parts`. If the total was summed in the goal's order from upper
    /// bounds, this is an upper bound too, since rounding is monotonic.
    #[inline]
    pub(super) fn reward(self, total: f32, parts: f32) -> f32 {
        let mean = total / parts.max(1.0);
        // However many parts are right, half a part that is wrong halves the reward.
        let lacking = if self.is_sound() { (2.0 * (parts - total)).min(1.0) } else { 0.0 };
        mean / (1.0 + lacking * lacking)
    }

    /// The texts of `state` that must be embedded to score it.
    pub(crate) fn phrases(self, state: &State) -> impl Iterator<Item = &str> {
        state.objects().iter().flat_map(move |object| self.phrases_of(object))
    }

    pub(super) fn phrases_of(self, object: &Object) -> impl Iterator<Item = &str> {
        let (count, inner) = match self.is_sound() && object.typed.is_some() {
            true => (1, object.inner_phrases()),
            false => (usize::MAX, Vec::new()),
        };
        object.phrases().map(|(_, compared)| compared).take(count).chain(inner)
    }

    pub(super) fn check_size(self, objects: usize) -> Result<()> {
        let limit = if self.is_one_to_one() { limits::ASSIGNED_OBJECTS } else { limits::OBJECTS };
        limits::check("the goal", objects, "objects", limit)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairing = if self.one_to_one { ", one to one" } else { "" };
        match self.is_sound() {
            true => f.write_str("the default rule"),
            false => write!(f, "the {} rule{pairing}", if self.strict { "strict" } else { "paper's" }),
        }
    }
}
