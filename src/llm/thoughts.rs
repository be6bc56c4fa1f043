//! Telling a reasoning model's answer from the thoughts that some servers leave before it.

use serde::de::IgnoredAny;

/// What ends the thoughts of one family of models or another.
const ENDINGS: [&str; 5] = ["</think>", "</thinking>", "</thought>", "[/THINK]", "<|message|>"];

/// Drops a leading `<think>` block. A chat template may have opened it, so that only its end is in `text`.
pub(super) fn without_thoughts(text: &str) -> &str {
    let text = text.trim();
    let is_opened = text.starts_with("<think>");
    let is_json = || serde_json::from_str::<IgnoredAny>(text).is_ok();
    match text.split_once("</think>") {
        Some((before, answer)) if is_opened || !(before.contains("<think>") || is_json()) => answer.trim(),
        None if is_opened => "",
        _ => text,
    }
}

/// The text after each end-of-reasoning marker, longest first. Both the reasoning and the answer may quote a
/// marker, so only a caller who knows the answer's form can tell which is the real one.
pub(super) fn after_thoughts(text: &str) -> impl Iterator<Item = &str> {
    let after_ending =
        |(at, _): (usize, &str)| ENDINGS.iter().find_map(|ending| text[at..].strip_prefix(ending));
    text.match_indices(['<', '[']).filter_map(after_ending).map(str::trim)
}
