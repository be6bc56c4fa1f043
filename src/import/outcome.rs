//! How an episode went, from the scores, flags and statuses that other tools write.

use super::entry::Context;
use crate::json::{Fields, Json, Object, Parsed, same_name};

const SCORES: &[&str] = &["outcome", "reward"];
pub(super) const SUCCESSES: &[&str] = &[
    "success",
    "resolved",
    "won",
    "is_success",
    "is_successful",
    "is_resolved",
    "successful",
    "succeeded",
    "task_success",
];
/// These may also be counts, such as of tests.
const CHECKS: &[&str] = &["correct", "is_correct", "passed", "solved", "is_solved"];
const FAILURES: &[&str] = &["failed", "is_failed", "failure", "is_failure"];
const STATUSES: &[&str] = &["outcome", "status", "final_status", "task_status", "result", "verdict"];
const JUDGEMENTS: &[&str] = &[
    "correctness",
    "accuracy",
    "pass",
    "exact_match",
    "task_completion",
    "task_completed",
    "goal_achieved",
    "verdict",
];
const THUMBS: &[&str] = &["user_feedback", "user_score", "feedback", "thumbs", "thumbs_up"];
/// What a status says of a run that was cut short. Its work may have been judged good all the same.
const BREAKDOWNS: &[&str] =
    &["error", "errored", "timeout", "timed_out", "crashed", "aborted", "cancelled", "canceled"];
/// What a status says of a run that has not ended yet.
const UNDER_WAY: &[&str] = &["running", "in_progress", "pending", "started", "ongoing", "active"];
/// It may be the answer to a question, so every other field takes precedence.
const RESULT: &str = "result";
/// As a number, this is likelier a class than a verdict.
const TARGET: &str = "target";

/// The number that the fields give as the outcome.
pub(super) fn stated(fields: &Fields, context: &Context) -> Parsed<Option<f64>> {
    for name in [SCORES, SUCCESSES].concat() {
        if let Some((path, value)) = fields.find(name) {
            let outcome = context.usual_outcome(name, value, value.mark());
            if let Some(outcome) = outcome.map_err(|fault| fault.in_field(path))? {
                return Ok(Some(outcome));
            }
        }
    }
    let flags = || [RESULT].iter().chain(CHECKS);
    let flag = flags().chain([&TARGET]).find_map(|name| fields.value(name)?.boolean().ok());
    let score = || fields.value("score").and_then(number);
    let bit =
        || flags().find_map(|name| fields.value(name)?.number().ok().filter(|bit| [0.0, 1.0].contains(bit)));
    Ok(flag.map(f64::from).or_else(score).or_else(bit))
}

/// The outcome in the field that the caller named.
pub(super) fn named(record: &Object, name: &str, context: &Context) -> Parsed<Option<f64>> {
    if record.value(name).is_none() {
        context.note(format!("some episodes have no {name:?}, and so no outcome"));
    }
    Ok(record.get(name, |value| value.verdict(value.mark()))?.flatten())
}

/// The outcome among the scores that judges gave, each under a name of their choosing.
pub(super) fn of_scores(scores: &Object) -> Option<f64> {
    let score = |name: &&str| {
        scores.value(scores.spelling(name)?).and_then(|value| value.verdict(value.mark()).ok()?)
    };
    let plain = [SCORES, SUCCESSES, CHECKS, JUDGEMENTS].into_iter().flatten().find_map(score);
    // Beyond a thumb up or down, the scale is unknown.
    plain.or_else(|| THUMBS.iter().find_map(score).filter(|thumb| thumb.abs() <= 1.0))
}

/// The value of a flag or a status in lower case, for comparing rows. Other fields, and `running`, give none.
pub(super) fn verdict_word(name: &str, value: Json) -> Option<String> {
    [SUCCESSES, CHECKS, FAILURES, STATUSES].into_iter().flatten().find(|usual| same_name(name, usual))?;
    let word = value.words().ok()?.trim().to_lowercase();
    (!UNDER_WAY.iter().any(|usual| same_name(&word, usual))).then_some(word)
}

/// Makes `outcome` agree with the flags and statuses: at most 0 for a failure, even one that earned a little
/// reward, and above 0 for a success.
pub(super) fn reconciled(outcome: Option<f64>, fields: &Fields) -> Option<f64> {
    let each = |names: &'static [&str]| names.iter().filter_map(|name| fields.value(name));
    let is_zero = |value| number(value).filter(|&number| number <= 0.0).map(|_| false);
    let successes = each(SUCCESSES).filter_map(|value| Some(value.verdict(value.mark()).ok()?? > 0.0));
    let checks = each(CHECKS).filter_map(|value| value.truth().or_else(|| is_zero(value)));
    let has_failed = each(FAILURES).find_map(Json::truth);
    // One flag may say that the run ended well, and another that its answer was wrong.
    let flagged = successes.chain(checks).chain(has_failed.filter(|&yes| yes).map(|_| false)).min();
    // A good status may only mean that nothing crashed, so it overrules no number.
    // Nor does `"failed": 1` overrule a flag, as it may count tests.
    let failed_once = each(FAILURES).filter(|&value| number(value) == Some(1.0)).map(|_| false);
    let status = each(STATUSES).filter_map(Json::success).chain(failed_once).min();
    let is_breakdown = |status: Json| {
        status
            .text()
            .is_ok_and(|status| BREAKDOWNS.iter().any(|word| word.eq_ignore_ascii_case(status.trim())))
    };
    match (flagged.or(status.filter(|&is_good| !is_good)), outcome) {
        (Some(succeeded), Some(outcome)) if succeeded == (outcome > 0.0) => Some(outcome),
        (Some(succeeded), _) => Some(succeeded.into()),
        (None, None) if each(STATUSES).any(is_breakdown) => Some(0.0),
        (None, _) => outcome.or(status.or(has_failed.map(|yes| !yes)).map(f64::from)),
    }
}

fn number(value: Json) -> Option<f64> {
    value.figure(value.mark()).ok()?
}
