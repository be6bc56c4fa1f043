//! Giving each argument the value of the source that it most reliably had.

use std::collections::BTreeMap;

use super::call::{Argument, ToolCall};
use super::precedents::{Given, Precedent, Precedents};
use super::source::{Origin, Pick};
use super::values::{Values, latest};
use crate::conversation::keys::{Holds, is_particular_inside};
use crate::conversation::personal::{may_be_name, role_by_shape};
use crate::query::suggest::terms::words;
use crate::types::JsonValue;

/// With less agreement than this, a value is a guess, and the argument is missing.
const LEAST_AGREEMENT: f32 = 0.3;
/// How many remembered calls are compared, from the best voters on.
const MOST_CALLS: usize = 64;

/// What a call counts for if it followed another tool than the present one does, and some did not.
const OTHER_MOMENT: f32 = 0.25;

/// An argument of a remembered call.
struct Example<'a> {
    episode: &'a Precedents,
    call: &'a Precedent,
    given: &'a Given,
    weight: f32,
}

/// The call of `tool` in the conversation that has `values`. Each of the `voters` says which of its steps may vote.
pub(in crate::query::suggest) fn bind<'a>(
    tool: &str,
    values: &Values,
    voters: impl Iterator<Item = (&'a Precedents, &'a [bool])>,
) -> Option<ToolCall> {
    let calls = voters.flat_map(|(episode, may_vote)| {
        episode
            .calls
            .iter()
            .filter(move |call| call.tool == tool && may_vote[call.step])
            .map(move |call| (episode, call))
    });
    let (calls, mut by_name) =
        (Vec::from_iter(calls.take(MOST_CALLS)), BTreeMap::<&str, Vec<Example>>::new());
    let (count, has_like) = (calls.len(), calls.iter().any(|(_, call)| call.after == values.last_tool));
    for (episode, call) in calls {
        let weight = if has_like && call.after != values.last_tool { OTHER_MOMENT } else { 1.0 };
        for given in &call.arguments {
            by_name.entry(&given.name).or_default().push(Example { episode, call, given, weight });
        }
    }
    let mut call = ToolCall { tool: tool.into(), arguments: Vec::new(), missing: Vec::new() };
    for (name, examples) in by_name.into_iter().filter(|(_, examples)| 2 * examples.len() > count) {
        let ways =
            || [as_said(values, &examples), from_source(tool, values, &examples)].into_iter().flatten();
        match constant(&examples).or_else(|| ways().max_by(|a, b| a.agreement.total_cmp(&b.agreement))) {
            Some(argument) if argument.agreement >= LEAST_AGREEMENT => call.arguments.push(argument),
            _ => call.missing.push(name.into()),
        }
    }
    // It would be rejected again, so the least certain argument must be the wrong one.
    let weakest = (0..call.arguments.len())
        .min_by(|&a, &b| call.arguments[a].agreement.total_cmp(&call.arguments[b].agreement));
    if let Some(weakest) = weakest.filter(|_| call.missing.is_empty() && values.was_rejected(&call)) {
        call.missing.push(call.arguments.remove(weakest).name);
    }
    (count > 0).then_some(call)
}

fn argument(like: &Given, value: JsonValue, source: String, right: f32, tried: f32) -> Argument {
    Argument { name: like.name.clone(), value, source, agreement: right / (tried + 1.0) }
}

fn weight<'a>(examples: impl IntoIterator<Item = &'a Example<'a>>) -> f32 {
    examples.into_iter().map(|example| example.weight).sum()
}

/// A source is judged only by the calls that had it to hand.
fn from_source(tool: &str, values: &Values, examples: &[Example]) -> Option<Argument> {
    let mut right = BTreeMap::<&(Origin, Pick), (f32, &Given)>::new();
    for Example { given, weight, .. } in examples {
        given.sources.iter().for_each(|source| right.entry(source).or_insert((0.0, given)).0 += weight);
    }
    let used = values.used(tool, &examples[0].given.name);
    let candidate = |((origin, pick), (right, like)): (&(Origin, Pick), (f32, &Given))| {
        let found = values.found.get(origin)?;
        // Any flag agrees with another half the time, so it has to have done so both ways.
        let gave =
            |it: &&Example| it.given.sources.iter().any(|source| (&source.0, source.1) == (origin, *pick));
        if matches!(like.value, JsonValue::Bool(_))
            && examples.iter().filter(gave).all(|it| it.given.value == like.value)
        {
            return None;
        }
        let value = Values::pick(found, *pick, &like.value, used)?;
        let had_it = |it: &&Example| it.episode.since.get(origin).is_some_and(|&turn| turn <= it.call.turn);
        let source = origin.describe(*pick, latest(found).len());
        Some((argument(like, value, source, right, weight(examples.iter().filter(had_it))), *pick))
    };
    let best = right
        .into_iter()
        .filter_map(candidate)
        .max_by(|a, b| a.0.agreement.total_cmp(&b.0.agreement).then(a.1.cmp(&b.1)));
    best.map(|(argument, _)| argument)
}

/// Of the values that the argument has had, such as `economy` and `business`, the one that this user wrote last.
fn as_said(values: &Values, examples: &[Example]) -> Option<Argument> {
    // A value that only one episode has may be that customer's.
    let is_common = |one: &&Example| {
        examples
            .iter()
            .any(|other| other.given.value == one.given.value && !std::ptr::eq(other.episode, one.episode))
            && !is_identifier(&one.given.name, &one.given.value)
    };
    let common = Vec::from_iter(examples.iter().filter(is_common));
    let said =
        Vec::from_iter(common.iter().filter_map(|it| Some((values.last_said(&it.given.value)?, it.given))));
    let &(place, given) =
        said.iter().max_by_key(|(place, given)| (*place, given.value.as_text().map(str::len)))?;
    // With two in one turn, as in "economy, not business", either is a guess.
    if said.iter().any(|(other, _)| other.0 == place.0 && *other != place) {
        return None;
    }
    let right = weight(common.into_iter().filter(|it| it.given.was_said));
    Some(argument(given, given.value.clone(), "what the user wrote".into(), right, weight(examples)))
}

/// The value that every call has, in two episodes or more. If their own conversations gave it, or it looks like a
/// person's, then the evidence may all be one customer's.
fn constant(examples: &[Example]) -> Option<Argument> {
    let first = examples[0].given;
    let is_own = |Example { given, .. }: &&Example| {
        given.was_said || given.sources.iter().any(|(origin, _)| !matches!(origin, Origin::Argument { .. }))
    };
    let is_constant = examples.iter().all(|it| it.given.value == first.value)
        && examples.iter().any(|it| !std::ptr::eq(it.episode, examples[0].episode))
        && (matches!(first.value, JsonValue::Bool(_))
            || 2 * examples.iter().filter(is_own).count() < examples.len())
        && !is_identifier(&first.name, &first.value)
        && !has_name(&first.value);
    let source = || "the same in every remembered call".into();
    is_constant.then(|| argument(first, first.value.clone(), source(), weight(examples), weight(examples)))
}

fn has_name(value: &JsonValue) -> bool {
    let mut found = false;
    value.walk(|_, value, _| {
        found |= words(value.as_text().unwrap_or_default()).any(|(_, word)| may_be_name(word))
    });
    found
}

/// Whether its key or its shape says that it is an id, or a person's.
fn is_identifier(name: &str, value: &JsonValue) -> bool {
    match value {
        JsonValue::Text(text) | JsonValue::Number(text) => {
            Holds::of(name).covers(text) || words(text).any(|(_, word)| role_by_shape(word).is_some())
        }
        JsonValue::List(items) => items.iter().any(|item| is_identifier(name, item)),
        JsonValue::Map(fields) => {
            is_particular_inside(name) || fields.iter().any(|(key, value)| is_identifier(key, value))
        }
        JsonValue::Null | JsonValue::Bool(_) => false,
    }
}
