//! Telling from its result that a call was rejected, and finding the line that says why.

use serde_json::value::RawValue;

use super::{WordList, after};
use crate::JsonValue;
use crate::json::{Json, fields_of};

/// Longer JSON is data, whatever it has in it.
const JSON_BYTES: usize = 4096;
/// A longer line is data too.
const LINE_BYTES: usize = 400;
static WORDS: WordList = WordList::new(
    "err error errors exception traceback fatal failed failure failures invalid denied forbidden unauthorized \
    rejected declined refused cannot unable panicked insufficient fehler erreur errore erro ошибка 错误 エラー",
);
const PHRASES: &[&str] =
    &["not found", "not allowed", "not permitted", "no such ", "does not exist", "timed out", "could not "];
/// Beside one of the words, these say that all is well.
const NEGATIONS: &[&str] = &["0", "no", "without", "zero", "none"];
const TELLING_KEYS: &[&str] = &["error", "errors", "success", "ok", "status"];
const EXIT_CODES: &[&str] =
    &["<returncode>", "exit code", "exit status", "exitcode", "process exited with code"];
/// How many lines a tool may put before a command's exit code.
const HEADER_LINES: usize = 4;

/// Whether a tool's `result` says that its call failed.
pub(crate) fn is_rejection(result: &str) -> bool {
    let result = result.trim_start();
    if result.strip_prefix('[').unwrap_or(result).starts_with('{') {
        return is_json_rejection(result);
    }
    let header = &result[..result.floor_char_boundary(LINE_BYTES)];
    // Further down, an error may be what a file or a log was read for.
    let first = header.lines().next().unwrap_or_default();
    let is_comment = ["//", "/*", "#", "*", "-- "].iter().any(|start| first.starts_with(start));
    after(result, "[error]").is_some()
        || header
            .lines()
            .take(HEADER_LINES)
            .find_map(exit_code)
            .map_or_else(|| !is_comment && tells_of_failure(first), |code| code != 0)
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

/// A word of failure counts where it opens or closes a clause. Inside one, it is only what the line is about.
fn tells_of_failure(line: &str) -> bool {
    let line = line.replace("<tool_use_error>", "error: ").replace("(s)", "").to_lowercase();
    let clauses = Vec::from_iter(
        line.split([':', '：', ',', '!', '[', ']']).flat_map(|part| part.split(". ")).map(str::trim),
    );
    let is_failure = |word: &str| WORDS.has(word);
    let tells = |(index, clause): (usize, &&str)| {
        let words =
            clause.split_whitespace().map(|word| word.trim_matches(|char: char| !char.is_alphanumeric()));
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let next = clauses.get(index + 1).and_then(|next| next.split(' ').next());
        // Unlike "Error: no error", "Error: no seats left" says what is wrong.
        let lacking = clauses.get(index + 1).and_then(|next| next.strip_prefix("no "));
        let denial = next.filter(|_| lacking.is_none_or(|thing| thing.split([' ', '.']).any(is_failure)));
        let is_negated =
            words.iter().rev().skip(1).take(2).copied().chain(denial).any(|word| NEGATIONS.contains(&word));
        match words[..] {
            ["http", code, ..] | [code, "bad" | "too" | "internal" | "service", ..] => {
                code.parse().is_ok_and(|code: u16| (400..600).contains(&code))
            }
            // A class of exceptions, and not a file's name.
            [name] if name.ends_with("error") || name.ends_with("exception") => {
                (next.is_some() || is_failure(name)) && !is_negated
            }
            [first, .., last] => is_failure(first) || is_failure(last) && !is_negated,
            [only] => is_failure(only) && !is_negated,
            [] => false,
        }
    };
    clauses.iter().enumerate().any(tells) || PHRASES.iter().any(|phrase| line.contains(phrase))
}

fn is_json_rejection(result: &str) -> bool {
    // Python prints a dict with single quotes.
    if ["{'error': '", "{'error': {", "{'success': False"].iter().any(|start| result.starts_with(start)) {
        return true;
    }
    // Most results can be passed over unparsed. In a list, only a block of text can tell of a failure.
    let signs: &[&str] = if result.starts_with('[') { &["\"text\""] } else { &["rror", "false", "ode\""] };
    if result.len() > JSON_BYTES
        || result.len() > LINE_BYTES && !signs.iter().any(|sign| result.contains(sign))
    {
        return false;
    }
    // The user may have spoken after it.
    let first = || serde_json::Deserializer::from_str(result).into_iter::<&RawValue>().next()?.ok().map(Json);
    if result.starts_with('[') {
        let block = first().and_then(|list| list.first()?.object().ok()).filter(|block| block.has("type"));
        return block.and_then(|block| block.text(&["text"])).is_some_and(|text| is_rejection(&text));
    }
    let fields = fields_of(result).or_else(|| first()?.fields().ok()).unwrap_or_default();
    let is_record = fields.iter().any(|(key, _)| key.to_lowercase().ends_with("id"));
    let is_refusal = |(key, value): &(String, Json)| match (
        &*key.to_lowercase().replace('_', ""),
        value.number::<i32>(),
    ) {
        ("status" | "statuscode" | "code", Ok(code)) => (400..600).contains(&code),
        ("exitcode" | "returncode", Ok(code)) => code != 0,
        ("errorcode", _) => !["0", "null", "\"\""].contains(&value.source()),
        ("iserror", _) => value.source() == "true",
        ("status" | "detail" | "message" | "result", _) => {
            !is_record && value.text().is_ok_and(|text| is_rejection(&text))
        }
        _ => false,
    };
    let telling =
        fields.iter().filter(|(key, _)| TELLING_KEYS.iter().any(|known| known.eq_ignore_ascii_case(key)));
    let telling = Vec::from_iter(telling.filter_map(|(key, value)| Some((key.clone(), value.value().ok()?))));
    fields.iter().any(is_refusal) || is_error(&telling)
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
