//! Why a state got its reward.

use std::fmt;

use super::overlay::Overlay;
use super::pairs::{Pairs, Target};
use super::paper;
use super::rule::NEARLY_ONE;
use super::sound::{Goal, Matcher, Member, Routed, Subject, link};
use super::tracker::{Route, Tracker};
use crate::error::Result;
use crate::format::dictionary::ObjectId;
use crate::format::object::Node;
use crate::types::JsonValue;
use crate::types::json::joined;

/// A reward, with the part of the state that each part of the goal was routed to.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Explanation {
    /// From 0 to 1.
    pub reward: f32,
    /// Whether the goal is met, unless the rule is the [paper's](crate::Rule::paper), which cannot tell.
    pub met: Option<bool>,
    /// One for each object of the goal, in its order.
    pub objects: Vec<ObjectRoute>,
    /// The parts of the goal that are not met, in its order. The paper's rule lists none.
    pub left: Vec<Shortfall>,
}

/// A part of the goal that is not met.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Shortfall {
    /// Where it is in the goal, such as `order.items[1].quantity`.
    pub path: String,
    /// The value or the condition there.
    pub wanted: JsonValue,
    /// What it was compared with, if anything.
    pub found: Option<JsonValue>,
    /// Where that is in the state.
    pub found_path: Option<String>,
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: wants {}, has ", self.path, self.wanted)?;
        match self.found.as_ref().zip(self.found_path.as_ref()) {
            Some((found, path)) if *path == self.path => found.fmt(f),
            Some((found, path)) => write!(f, "{found} at {path}"),
            None => f.write_str("nothing"),
        }
    }
}

/// How one object of the goal fared.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "request", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ObjectRoute {
    /// Its name in the goal.
    pub name: String,
    /// The name of the state's object that it was routed to; `None` if there is none for it.
    pub found: Option<String>,
    /// That object's place in the state.
    pub found_index: Option<usize>,
    /// The similarity of the two names.
    pub name_similarity: f32,
    /// From 0 to 1.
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
    /// What it earned, from 0 to 1.
    pub score: f32,
}

impl Explanation {
    /// The objects of the goal that score below `threshold`, the worst first.
    ///
    /// A threshold below 1 is no test of completion. Nor is 1 under the paper's rule.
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

pub(super) fn explain(tracker: &mut Tracker, state: &[ObjectId]) -> Result<Explanation> {
    tracker.forget_state();
    let reward = tracker.reward(state)?;
    let routes: Vec<_> = tracker.routes().collect();
    let Tracker { pairs, goal, .. } = tracker;
    let mut explanation =
        Explanation { reward, met: pairs.rule.is_met(reward), objects: Vec::new(), left: Vec::new() };
    for (index, route) in routes {
        let (target, id) = (&goal[index].target, route.slot.map(|slot| state[slot]));
        match &target.member {
            None => explanation.objects.push(by_paper(pairs, target, route, id)?),
            Some(wanted) => {
                let mut tracer = Tracer { matcher: pairs.matcher(), explanation: &mut explanation };
                tracer.object(target, wanted, route, id)?;
            }
        }
    }
    Ok(explanation)
}

fn by_paper(pairs: &mut Pairs, target: &Target, route: Route, id: Option<ObjectId>) -> Result<ObjectRoute> {
    let (strict, mut phrases) = (pairs.rule.strict, pairs.phrases());
    let overlay = phrases.overlay;
    let (object, text) =
        (id.map(|id| overlay.object(id)).transpose()?, |id| overlay.text(id).map(str::to_owned));
    let mut attributes = Vec::new();
    for &wanted in overlay.object(target.id)?.attributes() {
        let routed = object
            .map(|object| paper::attribute(&mut phrases, wanted, object, strict))
            .transpose()?
            .flatten();
        let found = object.zip(routed).map(|(object, routed)| object.attributes()[routed.index]);
        attributes.push(AttributeRoute {
            key: text(wanted[0].text)?,
            value: text(wanted[1].text)?,
            found: found
                .map(|[key, value]| text(key.text).and_then(|key| Ok((key, text(value.text)?))))
                .transpose()?,
            key_similarity: routed.map_or(0.0, |routed| routed.key),
            score: routed.map_or(0.0, |routed| routed.value),
        });
    }
    let (name, found) = (text(target.name.text)?, object.map(|object| text(object.name().text)).transpose()?);
    Ok(ObjectRoute {
        name,
        found,
        found_index: route.slot,
        name_similarity: route.link,
        score: route.score,
        attributes,
    })
}

/// The name of object `id` or, for a list's item or a bare sentence, its `place`.
fn path_of(overlay: &Overlay, id: ObjectId, place: usize) -> Result<String> {
    let object = overlay.object(id)?;
    let is_sentence = matches!(object.attributes(), [[_, value]] if value.text == object.name().text);
    Ok(if object.is_item() || is_sentence && !object.is_typed() {
        format!("[{place}]")
    } else {
        overlay.text(object.name().text)?.into()
    })
}

/// Follows the default rule's routes down to each part.
struct Tracer<'a> {
    matcher: Matcher<'a>,
    explanation: &'a mut Explanation,
}

/// A value of the state, and its path.
type At<'n> = Option<(&'n Node, String)>;

impl Tracer<'_> {
    fn object(&mut self, target: &Target, wanted: &Member, route: Route, id: Option<ObjectId>) -> Result<()> {
        let (overlay, is_record) = (self.matcher.phrases.overlay, target.is_record);
        let (name, value) = (overlay.text(wanted.key.text)?, id.map(|id| overlay.value(id)).transpose()?);
        let found = id.map(|id| overlay.text(overlay.object(id)?.name().text)).transpose()?;
        let path = if is_record {
            String::new()
        } else {
            path_of(overlay, target.id, self.explanation.objects.len())?
        };
        let found_path = id.zip(route.slot).map(|(id, slot)| path_of(overlay, id, slot)).transpose()?;
        let subject = id.and_then(|id| self.matcher.subject(wanted, id, route.link));
        let mut attributes =
            self.value(wanted, route.score, path, value.as_ref().zip(found_path), subject)?;
        if matches!(wanted.goal, Goal::Scalar(_) | Goal::Condition(..)) {
            let shown = |value| overlay.json(value).map(|value| value.shown());
            let found = value.as_ref().map(shown).transpose()?.map(|value| (String::new(), value));
            let (key, value) = (String::new(), shown(&wanted.goal.node())?);
            attributes.push(AttributeRoute { key, value, found, key_similarity: 1.0, score: route.score });
        }
        let object = |name: &str, score, attributes| ObjectRoute {
            name: name.into(),
            found: found.map(Into::into),
            found_index: route.slot,
            name_similarity: link::weight(route.link),
            score,
            attributes,
        };
        match is_record {
            true => self.explanation.objects.extend(
                attributes.into_iter().map(|field| object(&field.key.clone(), field.score, vec![field])),
            ),
            false => self.explanation.objects.push(object(name, route.score / wanted.parts, attributes)),
        }
        Ok(())
    }

    /// Lists what `wanted`, which has `score`, lacks, and returns the routes of its members.
    fn value(
        &mut self,
        wanted: &Member,
        score: f32,
        path: String,
        at: At,
        subject: Option<Subject>,
    ) -> Result<Vec<AttributeRoute>> {
        let (overlay, keyless) = (self.matcher.phrases.overlay, self.matcher.constants.keyless.text);
        let (listed, is_list) = (self.explanation.left.len(), matches!(wanted.goal, Goal::List(_)));
        let members = at.as_ref().map(|(found, _)| self.matcher.members(wanted, found));
        let routes = members.as_ref().map(|members| self.matcher.route(members, subject)).transpose()?;
        let mut attributes = Vec::new();
        for (index, member) in
            members.as_ref().map_or(wanted.goal.members(), |members| members.wanted).iter().enumerate()
        {
            let routed = routes.as_ref().map_or(Routed::default(), |routes| routes[index]);
            let found = members.as_ref().zip(routed.index).map(|(members, index)| members.found[index]);
            let inner = match (&at, found.zip(routed.index)) {
                (Some((Node::List(_), outer)), Some(((_, value), index))) => {
                    Some((value, format!("{outer}[{index}]")))
                }
                (Some((_, outer)), Some(((key, value), _))) if key.text != keyless => {
                    Some((value, joined(outer, overlay.text(key.text)?)))
                }
                (at, found) => {
                    found.zip(at.as_ref()).map(|(((_, value), _), (_, outer))| (value, outer.clone()))
                }
            };
            if members.as_ref().is_some_and(|members| members.is_item) {
                if matches!(wanted.goal, Goal::Map(_)) {
                    return self.value(wanted, score, path, inner, None);
                }
                break;
            }
            let key = overlay.text(member.key.text)?;
            let shown = |value| overlay.json(value).map(|value| value.shown());
            attributes.push(AttributeRoute {
                key: key.into(),
                value: shown(&member.goal.node())?,
                found: found
                    .map(|(key, value)| {
                        Ok::<_, crate::Error>((overlay.text(key.text)?.into(), shown(value)?))
                    })
                    .transpose()?,
                key_similarity: link::weight(routed.link),
                score: routed.score / member.parts,
            });
            if score < wanted.parts && routed.score < member.parts && at.is_some() {
                let path = if is_list { format!("{path}[{index}]") } else { joined(&path, key) };
                self.value(member, routed.score, path, inner, None)?;
            }
        }
        // Nothing inside it is to blame if it is a single value, is missing, or was found under another name.
        if score < wanted.parts && self.explanation.left.len() == listed {
            let (found, found_path) = at.map(|(found, path)| (overlay.json(found), path)).unzip();
            let wanted = overlay.json(&wanted.goal.node())?;
            self.explanation.left.push(Shortfall { path, wanted, found: found.transpose()?, found_path });
        }
        Ok(attributes)
    }
}
