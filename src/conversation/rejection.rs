//! Telling from its result that a call was rejected, and finding the line that says why.

use super::after;
use crate::JsonValue;
use crate::json::{Json, fields_of};

/// Longer JSON is data, whatever it has in it.
const JSON_BYTES: usize = 4096;
/// A longer line is data too.
const LINE_BYTES: usize = 400;
const WORDS: &[&str] = &[
    "error",
    "errors",
    "exception",
    "traceback",
    "fatal",
    "failed",
    "failure",
    "invalid",
    "denied",
    "forbidden",
    "unauthorized",
    "rejected",
    "refused",
    "cannot",
    "unable",
    "panicked",
    "insufficient",
];
const PHRASES: &[&str] =
    &["not found", "not allowed", "not permitted", "no such ", "does not exist", "timed out", "could not "];
/// Before one of the words, these say that all is well.
const NEGATIONS: &[&str] = &["0", "no", "without", "zero"];
const TELLING_KEYS: &[&str] = &["error", "errors", "success", "ok", "status"];
const EXIT_CODES: &[&str] =
    &["<returncode>", "exit code", "exit status", "exitcode", "process exited with code"];

/// Whether a tool's `result` says that its call failed.
pub(crate) fn is_rejection(result: &str) -> bool {
    let result = result.trim_start();
    if result.starts_with("[error]") {
        return true;
    }
    if result.starts_with('{') {
        return is_json_rejection(result);
    }
    // Further down, an error may be what a file or a log was read for.
    let first = first_line(result);
    let is_prose = first.starts_with(|char: char| char.is_alphanumeric() || char == '<')
        || first.strip_prefix('/').is_some_and(|path| path.starts_with(char::is_alphabetic));
    exit_code(first).map_or_else(|| is_prose && tells_of_failure(first), |code| code != 0)
}

/// The line of `text` that says best what went wrong, if any does.
pub(crate) fn error_line(text: &str) -> Option<&str> {
    let lines = || {
        let lines = text.lines().map(|line| line.trim().trim_start_matches("[error]").trim_start());
        lines.filter(|line| {
            line.len() <= LINE_BYTES && exit_code(line).is_none() && !line.starts_with("Traceback")
        })
    };
    let says_much = |line: &&str| line.split_whitespace().nth(1).is_some();
    let marked = || lines().find(says_much).filter(|_| is_rejection(text));
    let told = || lines().filter(says_much).find(|line| tells_of_failure(line));
    lines().rfind(|line| names_exception(line)).or_else(told).or_else(marked)
}

fn first_line(text: &str) -> &str {
    text[..text.floor_char_boundary(LINE_BYTES / 2)].lines().next().unwrap_or_default()
}

fn exit_code(line: &str) -> Option<i32> {
    let rest = EXIT_CODES.iter().find_map(|label| after(line, label))?.trim_start_matches([':', ' ']);
    rest.split(|char: char| !char.is_ascii_digit() && char != '-').next()?.parse().ok()
}

/// As in `KeyError: 'id'`.
fn names_exception(line: &str) -> bool {
    let is_named = |word: &str| {
        ["Error:", "Exception:"]
            .iter()
            .any(|ending| word.strip_suffix(ending).is_some_and(|name| !name.is_empty()))
    };
    line.split_whitespace().take(2).any(is_named)
}

fn tells_of_failure(line: &str) -> bool {
    let (line, mut before) = (line.replace("tool_use_error>", "error ").to_ascii_lowercase(), "");
    let is_failure = |word| {
        // As in `error[E0308]:` and `error(s)`.
        let bare = str::split(word, ['[', '(', '>'])
            .next()
            .unwrap_or_default()
            .trim_matches([':', '.', ',', '!', '<']);
        let is_negated = NEGATIONS.contains(&std::mem::replace(&mut before, word));
        !is_negated && (WORDS.contains(&bare) || word.ends_with("error:") || word.ends_with("exception:"))
    };
    line.split_whitespace().any(is_failure) || PHRASES.iter().any(|phrase| line.contains(phrase))
}

fn is_json_rejection(result: &str) -> bool {
    let fields = (result.len() <= JSON_BYTES).then(|| fields_of(result)).flatten().unwrap_or_default();
    let has_bad_code = |(key, value): &(String, Json)| match (
        &*key.to_lowercase().replace('_', ""),
        value.number::<i32>(),
    ) {
        ("status" | "statuscode", Ok(code)) => (400..600).contains(&code),
        ("exitcode" | "returncode", Ok(code)) => code != 0,
        ("iserror", _) => value.source() == "true",
        _ => false,
    };
    let telling =
        fields.iter().filter(|(key, _)| TELLING_KEYS.iter().any(|known| known.eq_ignore_ascii_case(key)));
    let telling = Vec::from_iter(telling.filter_map(|(key, value)| Some((key.clone(), value.value().ok()?))));
    fields.iter().any(has_bad_code) || is_error(&telling)
}

/// Whether a record is a tool's refusal. One with a status, such as a job that failed, is no failure of the call.
pub(crate) fn is_error(fields: &[(String, JsonValue)]) -> bool {
    let has_status = fields.iter().any(|(key, value)| key == "status" && !is_status_of_call(value));
    fields.iter().any(|(key, value)| match (&*key.to_lowercase(), value) {
        ("error" | "errors", JsonValue::Null | JsonValue::Bool(false)) => false,
        ("error" | "errors", value) => !has_status && !["", "[]", "{}"].contains(&&*value.shown()),
        ("success" | "ok", value) => *value == JsonValue::Bool(false),
        ("status", value) => value.as_text() == Some("error"),
        _ => false,
    })
}

/// Whether a status speaks of the call, and not of a thing.
pub(crate) fn is_status_of_call(status: &JsonValue) -> bool {
    let status = status.shown();
    ["success", "ok"].contains(&&*status.to_lowercase()) || status.parse::<u16>().is_ok()
}
