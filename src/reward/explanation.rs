//! Why a state got its reward.

use std::sync::Arc;

use super::phrases::Phrased;
use super::routing::{Route, Router, attributes, reward};
use super::rule::NEARLY_ONE;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::types::{Object, State};

/// A reward, with the part of the state that each part of the goal was routed to.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Explanation {
    /// The mean of the objects' scores.
    pub reward: f32,
    /// One for each object of the goal, in its order.
    pub objects: Vec<ObjectRoute>,
}

/// How one object of the goal fared.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ObjectRoute {
    /// Its name in the goal.
    pub name: String,
    /// The name of the state's object that it was routed to; `None` if none scores above 0, or none is left.
    pub found: Option<String>,
    /// That object's place in the state.
    pub found_index: Option<usize>,
    /// The similarity of the two names.
    pub name_similarity: f32,
    /// That times the mean of the attributes' scores.
    pub score: f32,
    /// One for each of its attributes in the goal.
    pub attributes: Vec<AttributeRoute>,
}

/// How one attribute of a goal object fared.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AttributeRoute {
    /// Its key in the goal.
    pub key: String,
    /// The value that the goal asks for.
    pub value: String,
    /// The key and value that it was routed to; `None` if there is no object, or one without attributes.
    pub found: Option<(String, String)>,
    /// The similarity of the two keys, which chose the route.
    pub key_similarity: f32,
    /// The similarity of the two values, as the [rule](crate::Rule::strict) measures it.
    pub score: f32,
}

impl Explanation {
    /// The objects of the goal that score below `threshold`, the worst first.
    ///
    /// Only the goal's own words score 1, and an opposite can score above a paraphrase. So with a
    /// threshold of 1 nothing that is unmet is missed, and a lower one is no test of completion.
    pub fn unmet(&self, threshold: f32) -> Vec<&ObjectRoute> {
        let mut unmet: Vec<_> =
            self.objects.iter().filter(|route| !Self::is_met(route.score, threshold)).collect();
        unmet.sort_by(|a, b| a.score.total_cmp(&b.score));
        unmet
    }

    /// Whether an object's `score` reaches `threshold`, allowing for rounding.
    pub fn is_met(score: f32, threshold: f32) -> bool {
        score >= threshold * NEARLY_ONE
    }
}

/// A caller's state, and its objects with each phrase replaced by a vector id.
pub(super) type Numbered<'a> = (&'a State, &'a [Box<Phrased>]);

pub(super) fn explain(
    router: &mut Router<Arc<Catalog>>,
    goal: Numbered,
    state: Numbered,
) -> Result<Explanation> {
    let routes = router.route(goal.1, state.1)?;
    let explain_object = |((object, phrased), route): ((&Object, &Phrased), &Route)| {
        let found = route.slot.map(|slot| (&state.0.objects[slot], &*state.1[slot]));
        let mut explained = Vec::with_capacity(object.attributes.len());
        for ((key, value), &wanted) in object.attributes.iter().cloned().zip(attributes(phrased)) {
            let routed = found.map(|(_, phrased)| router.attribute(wanted, phrased)).transpose()?.flatten();
            explained.push(AttributeRoute {
                key,
                value,
                found: found.zip(routed).map(|((found, _), routed)| found.attributes[routed.index].clone()),
                key_similarity: routed.map_or(0.0, |routed| routed.key),
                score: routed.map_or(0.0, |routed| routed.value),
            });
        }
        Ok(ObjectRoute {
            name: object.name.clone(),
            found: found.map(|(found, _)| found.name.clone()),
            found_index: route.slot,
            name_similarity: found.map_or(Ok(0.0), |(_, found)| router.names(phrased, found))?,
            score: route.score,
            attributes: explained,
        })
    };
    let objects = goal
        .0
        .objects
        .iter()
        .zip(goal.1.iter().map(Box::as_ref))
        .zip(&routes)
        .map(explain_object)
        .collect::<Result<_>>()?;
    Ok(Explanation { reward: reward(routes.into_iter()), objects })
}
