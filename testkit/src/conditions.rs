//! A filter, and what it should pass.

use std::ops::Range;

use episodb::{Filter, Value};

use crate::model::with;
use crate::{Dice, Model, ModelEpisode, World};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conditions {
    least_outcome: Option<f64>,
    failed: Option<bool>,
    equals: Option<(String, Vec<Value>)>,
    within: Option<(String, Range<f64>)>,
    time: Option<Range<f64>>,
    position: Option<Range<usize>>,
    only: Option<Vec<String>>,
    excluded: Vec<String>,
}

/// In quarters, which hold every number that a world has, exactly.
fn exact_number(value: &Value) -> Option<i128> {
    match *value {
        Value::Integer(whole) => Some(i128::from(whole) * 4),
        Value::Float(float) => Some((float * 4.0) as i128),
        _ => None,
    }
}

impl Conditions {
    pub fn draw(world: &World, dice: &mut Dice) -> Self {
        if !dice.one_in(2) {
            return Self::default();
        }
        Self {
            least_outcome: dice.maybe(8, |dice| world.outcome(dice)),
            failed: dice.maybe(8, |dice| dice.one_in(2)),
            equals: dice.maybe(6, |dice| (world.key(dice), dice.several(6, |dice| world.value(dice)))),
            within: dice
                .maybe(10, |dice| (world.key(dice), dice.pick(&[-3.0, 1.0])..dice.pick(&[2.5, 1e17]))),
            time: dice.maybe(5, |dice| world.time(dice) - 21.0..world.time(dice) + 42.0),
            position: dice.maybe(4, |dice| dice.below(4)..dice.below(12)),
            only: dice.maybe(8, |dice| dice.several(8, |dice| world.id(dice))),
            excluded: dice.several(3, |dice| world.id(dice)),
        }
    }

    pub fn to_filter(&self) -> Filter {
        let this = self.clone();
        let mut filter = Filter::new().excluding(this.excluded);
        filter = with(filter, this.least_outcome, |filter, least| filter.outcome(least..));
        filter = with(filter, this.failed, Filter::failed);
        filter = with(filter, this.equals, |filter, (key, values)| filter.metadata_in(key, values));
        filter = with(filter, this.within, |filter, (key, range)| filter.metadata_within(key, range));
        filter = with(filter, this.time, Filter::time);
        filter = with(filter, this.position, Filter::position);
        with(filter, this.only, Filter::episodes)
    }

    pub fn mentions_outcome(&self) -> bool {
        self.least_outcome.is_some() || self.failed.is_some()
    }

    pub fn passes_episode(&self, episode: &ModelEpisode) -> bool {
        let same = |a: &Value, b: &Value| match (a, b) {
            (Value::Text(a), Value::Text(b)) => a == b,
            (Value::Text(text), other) | (other, Value::Text(text)) => *text == other.to_string(),
            _ => exact_number(a).map_or(a == b, |number| Some(number) == exact_number(b)),
        };
        let equals = |(key, values): &(String, Vec<Value>)| {
            episode.metadata.get(key).is_some_and(|stored| values.iter().any(|value| same(stored, value)))
        };
        let within = |(key, range): &(String, Range<f64>)| {
            episode
                .metadata
                .get(key)
                .and_then(exact_number)
                .is_some_and(|number| range.contains(&(number as f64 / 4.0)))
        };
        self.least_outcome.is_none_or(|least| episode.outcome.is_some_and(|outcome| outcome >= least))
            && self.failed.is_none_or(|failed| failed == episode.failed())
            && self.equals.as_ref().is_none_or(equals)
            && self.within.as_ref().is_none_or(within)
            && self.only.as_ref().is_none_or(|only| only.contains(&episode.id))
            && !self.excluded.contains(&episode.id)
    }

    fn passes_time(&self, time: Option<f64>) -> bool {
        self.time.as_ref().is_none_or(|range| time.is_some_and(|time| range.contains(&time)))
    }

    pub fn passes_step(&self, episode: &ModelEpisode, position: usize) -> bool {
        self.passes_episode(episode)
            && self.passes_time(episode.time_at(position))
            && self.position.as_ref().is_none_or(|range| range.contains(&position))
    }

    /// Whether deleting by these conditions is refused.
    pub fn are_unfit_to_delete(&self, model: &Model) -> bool {
        let mut ids = self.only.iter().flatten().chain(&self.excluded);
        *self == Self::default() || ids.any(|id| model.0.iter().all(|episode| episode.id != *id))
    }

    /// Whether the episode is selected, and has no step after the times or the positions.
    pub fn deletes(&self, episode: &ModelEpisode) -> bool {
        let is_later = |position| {
            self.position.as_ref().is_some_and(|range| position >= range.end)
                || self
                    .time
                    .as_ref()
                    .zip(episode.time_at(position))
                    .is_some_and(|(range, time)| time >= range.end)
        };
        self.selects(episode) && !(0..episode.steps.len()).any(is_later)
    }

    /// Whether the episode is selected as a whole.
    pub fn selects(&self, episode: &ModelEpisode) -> bool {
        if episode.steps.is_empty() {
            return self.passes_episode(episode)
                && self.position.is_none()
                && self.passes_time(episode.start_time);
        }
        (0..episode.steps.len()).any(|position| self.passes_step(episode, position))
    }
}
