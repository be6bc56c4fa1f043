//! How far a state has come from the first.

use std::collections::HashMap;

use super::rule::NEARLY_ONE;
use super::sound::link;
use super::tracker::Tracker;
use super::transitions::{Distances, Form, MISSING, Transitions, form};
use crate::error::Result;
use crate::format::dictionary::{ObjectId, TextId};

/// Past this many names, their transitions are forgotten.
const MOST_NAMES: usize = 1 << 10;

/// Measures progress with one tracker.
#[derive(Default)]
pub(crate) struct Progress {
    transitions: HashMap<TextId, Transitions>,
    first: Standing,
    /// For each group of the first state, its name and how far its object is from the goal.
    distances: Vec<Option<(TextId, Distances)>>,
}

/// How a state fares against the goal.
#[derive(Default)]
struct Standing {
    total: f32,
    /// None if the goal was matched as one record.
    groups: Vec<Group>,
}

/// An object of the goal. By the default rule those of one name, which may trade partners, count as one.
#[derive(Clone, Copy)]
struct Group {
    place: usize,
    score: f32,
    parts: f32,
    /// What its object is like in the state, if the stored episodes may have seen that.
    form: Option<Form>,
}

impl Progress {
    /// Counts from `first`, for the tracker's present goal. `episode` is the serial number of the stored episode that
    /// is being scored, if one is.
    pub fn start(&mut self, tracker: &mut Tracker, first: &[ObjectId], episode: Option<u64>) -> Result<()> {
        self.first = Standing::of(tracker, first)?;
        self.distances.clear();
        if self.transitions.len() > MOST_NAMES {
            self.transitions.clear();
        }
        for group in &self.first.groups {
            let target = &tracker.goal[group.place].target;
            let is_known =
                |name: &TextId| tracker.pairs.overlay.is_stored_text(*name) && group.form.is_some();
            let name = Some(target.name.text).filter(|name| is_known(name) && group.score < group.parts);
            if let Some(name) = name.filter(|name| !self.transitions.contains_key(name)) {
                self.transitions.insert(name, Transitions::of(&tracker.pairs.overlay, target.name)?);
            }
            let distances =
                name.map(|name| self.transitions[&name].distances(&mut tracker.pairs, target, episode));
            self.distances
                .push(name.zip(distances.transpose()?.filter(|distances| distances.best > group.score)));
        }
        Ok(())
    }

    pub fn of(&self, tracker: &mut Tracker, state: &[ObjectId]) -> Result<f32> {
        let (now, first, rule) = (Standing::of(tracker, state)?, &self.first, tracker.rule());
        if !rule.is_sound() && !rule.strict {
            let [reward, first] = [now.total, first.total].map(|total| rule.reward(total, tracker.parts));
            return Ok(if first < NEARLY_ONE { made_up(reward, first, 1.0) } else { 0.0 });
        }
        if now.groups.is_empty() || first.groups.is_empty() {
            return Ok(made_up(now.total, first.total, tracker.parts));
        }
        let (mut total, mut weights) = (0.0, 0.0);
        for ((now, first), distances) in now.groups.iter().zip(&first.groups).zip(&self.distances) {
            // By default what was met and is undone counts again, so that progress is 1 only if the goal is met.
            let counts =
                if rule.strict { first.score < NEARLY_ONE } else { now.score.min(first.score) < first.parts };
            let changes = |group: &Group| {
                let (name, distances) = distances.as_ref()?;
                self.transitions[name].changes(distances, group.form?).map(|changes| changes as f32)
            };
            let share = match (distances, changes(first), changes(now)) {
                (Some((_, distances)), Some(all @ 1.0..), Some(left)) => {
                    (1.0 - left / all).max(0.0) * made_up(distances.best, first.score, first.parts)
                }
                _ => made_up(now.score, first.score, first.parts),
            };
            let weight = if counts { changes(first).map_or(first.parts, |all| all.max(1.0)) } else { 0.0 };
            (total, weights) = (total + weight * share, weights + weight);
        }
        Ok(total / f32::max(weights, 1.0))
    }
}

impl Standing {
    fn of(tracker: &mut Tracker, state: &[ObjectId]) -> Result<Self> {
        let (total, rule) = (tracker.total(state)?, tracker.rule());
        let mut groups = Vec::new();
        for (place, route) in tracker.routes().filter(|&(place, _)| !tracker.goal[place].target.is_record) {
            let target = &tracker.goal[place].target;
            let form = match (route.slot, link::tier(route.link)) {
                _ if !rule.is_sound() || target.is_absence() => None,
                (Some(slot), _) if route.link == link::IDENTICAL => {
                    Some(form(&tracker.pairs.overlay, state[slot])?)
                }
                (_, tier) => (tier == 0).then_some(MISSING),
            };
            groups.push(Group { place, score: route.score, parts: target.parts, form });
        }
        if rule.is_sound() {
            let name = |group: &Group| tracker.goal[group.place].target.name.text;
            groups.sort_by_key(name);
            groups.dedup_by(|other, group| {
                let is_namesake = name(other) == name(group);
                if is_namesake {
                    *group = Group {
                        score: group.score + other.score,
                        parts: group.parts + other.parts,
                        form: None,
                        ..*group
                    };
                }
                is_namesake
            });
        } else if rule.is_one_to_one() {
            // Two like objects of the goal may swap matches between states. Sorting keeps that from counting
            // as progress.
            groups.sort_by(|a, b| a.score.total_cmp(&b.score));
        }
        Ok(Self { total, groups })
    }
}

/// The share of the gap between `first` and `most` that `score` has closed, or 0 if there was none.
fn made_up(score: f32, first: f32, most: f32) -> f32 {
    if first < most { ((score - first) / (most - first)).max(0.0) } else { 0.0 }
}
