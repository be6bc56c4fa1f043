//! The call that most likely comes next, in a file that is tuned.

use crate::calls::only_reads;
use crate::conversation::exchange::Exchange;
use crate::{JsonValue, Suggestion};

/// A model that is told of a call tends to make it, so it must be right far more often than not.
pub(super) const LEAST_CONFIDENCE: f32 = 0.75;
/// An argument with less agreement is left for the model to fill in.
const LEAST_AGREEMENT: f32 = 0.6;

/// The line of a briefing, unless the action is no tool's. Its values are the conversation's own, or everyone's.
pub(super) fn line(suggestion: &Suggestion) -> Option<String> {
    let call = suggestion.call()?;
    let placeholder = |name: &String| (name.clone(), JsonValue::Text(format!("<{name}>")));
    let (sure, unsure): (Vec<_>, Vec<_>) =
        call.arguments.iter().partition(|it| it.agreement >= LEAST_AGREEMENT);
    let open = unsure.into_iter().map(|it| &it.name).chain(&call.missing).map(placeholder);
    let arguments: JsonValue =
        sure.into_iter().map(|it| (it.name.clone(), it.value.clone())).chain(open).collect();
    let text = format!("{} {arguments}", call.tool);
    // The remembered users may all have agreed to what this one has just refused.
    let condition = if Exchange::of(&text, None).iter().all(only_reads) { "" } else { ", if it is wanted" };
    Some(format!("Likely next call{condition}: {text}\n"))
}
