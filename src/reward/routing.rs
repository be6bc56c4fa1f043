//! The rule itself: routing each part of a goal to a part of a state.

use std::ops::Deref;

use super::assignment::assign;
use super::phrases::{Phrased, Phrases};
use super::rule::{Rule, mean};
use crate::catalog::Catalog;
use crate::error::Result;
use crate::format::states::Content;

/// The attribute that a goal attribute was matched with, and the similarities of their keys and their values.
#[derive(Clone, Copy)]
pub(super) struct AttributeMatch {
    pub index: usize,
    pub key: f32,
    pub value: f32,
}

/// The position in the state of the object that a goal object was matched with, and its score. `slot` is
/// `None` if nothing scores above 0.
#[derive(Clone, Copy, Default)]
pub(super) struct Route {
    pub slot: Option<usize>,
    pub score: f32,
}

/// The keys and values of an object.
#[inline]
pub(super) fn attributes(object: &Phrased) -> &[[Content; 2]] {
    object[1..].as_chunks().0
}

pub(super) fn reward(routes: impl ExactSizeIterator<Item = Route>) -> f32 {
    let objects = routes.len();
    mean(routes.fold(0.0, |total, route| total + route.score), objects)
}

pub(super) struct Router<C> {
    pub phrases: Phrases<C>,
    pub rule: Rule,
}

impl<C: Deref<Target = Catalog>> Router<C> {
    /// The similarity of the two objects' names. Its magnitude is an upper bound on the pair's score.
    #[inline]
    pub fn names(&mut self, wanted: &Phrased, object: &Phrased) -> Result<f32> {
        self.phrases.similarity(wanted[0].vector, object[0].vector)
    }

    #[inline]
    pub fn attribute(
        &mut self,
        [key, value]: [Content; 2],
        object: &Phrased,
    ) -> Result<Option<AttributeMatch>> {
        let mut best: Option<(usize, f32)> = None;
        for (index, [other, _]) in attributes(object).iter().enumerate() {
            let similarity = self.phrases.similarity(key.vector, other.vector)?;
            if best.is_none_or(|(_, best)| similarity > best) {
                best = Some((index, similarity));
            }
            if similarity == 1.0 {
                break;
            }
        }
        let Some((index, key)) = best else { return Ok(None) };
        let found = attributes(object)[index][1].vector;
        let value = match self.rule.strict {
            true => self.phrases.strict_similarity(value.vector, found)?,
            false => self.phrases.similarity(value.vector, found)?,
        };
        Ok(Some(AttributeMatch { index, key, value }))
    }

    /// The score of a goal object against a state object, given the similarity of their `names`.
    #[inline]
    pub fn pair(&mut self, wanted: &Phrased, object: &Phrased, names: f32) -> Result<f32> {
        let wanted = attributes(wanted);
        let mut total = if wanted.is_empty() { 1.0 } else { 0.0 };
        for &attribute in wanted {
            total += self.attribute(attribute, object)?.map_or(0.0, |found| found.value);
        }
        let score = names * mean(total, wanted.len());
        Ok(if score > 0.0 { score } else { 0.0 })
    }

    /// The route of each object of `goal`.
    pub fn route(
        &mut self,
        goal: &[impl AsRef<Phrased>],
        state: &[impl AsRef<Phrased>],
    ) -> Result<Vec<Route>> {
        let mut routes = vec![Route::default(); goal.len()];
        for (route, wanted) in routes.iter_mut().zip(goal) {
            for (slot, object) in state.iter().enumerate() {
                let names = self.names(wanted.as_ref(), object.as_ref())?;
                if names.abs() > route.score {
                    let score = self.pair(wanted.as_ref(), object.as_ref(), names)?;
                    *route = if score > route.score { Route { slot: Some(slot), score } } else { *route };
                }
            }
        }
        if self.breaks_rule(routes.iter().copied()) { self.route_one_to_one(goal, state) } else { Ok(routes) }
    }

    /// Whether the rule is one-to-one, and `routes` match two goal objects with the same object of the state.
    #[inline]
    pub fn breaks_rule(&self, routes: impl Iterator<Item = Route> + Clone) -> bool {
        let slots = routes.filter_map(|route| route.slot);
        let is_repeated = |(count, slot)| slots.clone().take(count).any(|earlier| earlier == slot);
        self.rule.one_to_one && slots.clone().enumerate().any(is_repeated)
    }

    pub fn route_one_to_one(
        &mut self,
        goal: &[impl AsRef<Phrased>],
        state: &[impl AsRef<Phrased>],
    ) -> Result<Vec<Route>> {
        let mut scores = vec![Vec::with_capacity(state.len()); goal.len()];
        for (scores, wanted) in scores.iter_mut().zip(goal) {
            for object in state {
                let names = self.names(wanted.as_ref(), object.as_ref())?;
                scores.push(self.pair(wanted.as_ref(), object.as_ref(), names)?);
            }
        }
        let route = |(slot, scores): (usize, &Vec<f32>)| match scores.get(slot) {
            Some(&score) if score > 0.0 => Route { slot: Some(slot), score },
            _ => Route::default(),
        };
        Ok(assign(&scores).into_iter().zip(&scores).map(route).collect())
    }
}
