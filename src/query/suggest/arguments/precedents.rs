//! Where the arguments of a remembered episode's calls could have come from.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::source::{Origin, PICKS, Pick};
use super::values::{Values, latest, parse};
use crate::conversation::exchange::Exchange;
use crate::types::JsonValue;

pub(in crate::query::suggest) struct Precedents {
    /// Of parallel calls, only the first.
    pub(super) calls: Vec<Precedent>,
    /// The first turn at which each origin had a value.
    pub(super) since: BTreeMap<Origin, usize>,
}

pub(super) struct Precedent {
    pub step: usize,
    pub turn: usize,
    pub tool: String,
    /// The tool that was called just before.
    pub after: Option<Arc<str>>,
    pub arguments: Vec<Given>,
}

pub(super) struct Given {
    pub name: String,
    pub value: JsonValue,
    /// Each source that would have given this very value.
    pub sources: Vec<(Origin, Pick)>,
    /// Whether the user had written it.
    pub was_said: bool,
}

impl Precedents {
    /// `steps` are pairs of an observation and an action.
    pub(in crate::query::suggest) fn of<'a>(
        task: &str,
        steps: impl IntoIterator<Item = [&'a str; 2]>,
    ) -> Self {
        let mut calls = Vec::new();
        let values = Values::walk(task, steps, |values, step, action| {
            let first = Exchange::of(action, None).into_iter().next().filter(|call| !call.is_reply());
            let Some((tool, arguments)) = first.as_ref().and_then(parse) else { return };
            let given = |(name, value): (String, JsonValue)| {
                let (used, mut sources) = (values.used(tool, &name), Vec::new());
                for (origin, found) in values.found.iter().filter(|(_, found)| may_give(found, &value)) {
                    let gives =
                        |&pick: &Pick| Values::pick(found, pick, &value, used).as_ref() == Some(&value);
                    sources.extend(PICKS.into_iter().filter(gives).map(|pick| (origin.clone(), pick)));
                }
                Given { was_said: values.last_said(&value).is_some(), name, value, sources }
            };
            let arguments = arguments.into_iter().map(given).collect();
            calls.push(Precedent {
                step,
                turn: values.turn,
                tool: tool.into(),
                after: values.last_tool.clone(),
                arguments,
            });
        });
        Self { calls, since: values.found.into_iter().map(|(origin, found)| (origin, found[0].0)).collect() }
    }
}

/// A quick test that spares picking from nearly every origin: a value that may be picked holds the first scalar of `value`.
fn may_give(found: &[(usize, JsonValue)], value: &JsonValue) -> bool {
    fn holds(one: &JsonValue, wanted: &JsonValue) -> bool {
        use JsonValue::{List, Map, Number, Text};
        match (one, wanted) {
            (Text(one) | Number(one), Text(wanted) | Number(wanted)) => one == wanted,
            (List(one), List(wanted)) => {
                one.len() == wanted.len() && one.iter().zip(wanted).take(1).all(|(a, b)| holds(a, b))
            }
            (_, List(wanted)) => matches!(&wanted[..], [only] if holds(one, only)),
            (Map(one), Map(wanted)) => wanted
                .first()
                .is_none_or(|(key, wanted)| one.iter().any(|(own, one)| own == key && holds(one, wanted))),
            _ => one == wanted,
        }
    }
    latest(found).iter().chain(found.first()).any(|(_, one)| holds(one, value))
}
