//! From messages, as any provider or framework writes them, to steps.

// Each group uses only those above it.
mod word_list;

pub(crate) mod keys;
pub(crate) mod vocabulary;

pub(crate) mod personal;

mod context;
pub(crate) mod label;
pub(crate) mod rejection;
pub(crate) mod reply;
pub(crate) mod task;
mod turn;

pub(crate) mod content;
mod markup;
mod sections;

pub(crate) mod exchange;
mod preamble;
mod steps;

// Apart from these: a framework's record may hold a message.
mod frameworks;
mod items;
pub(crate) mod messages;

pub(crate) use context::{Context, Remarks};
pub(crate) use frameworks::is_event;
pub(crate) use markup::looks_like_result;
pub(crate) use reply::{Call, Reply};
pub(crate) use steps::{episode, steps};
pub(crate) use task::task_in;
pub(crate) use turn::{Turn, gathered};
pub(crate) use word_list::WordList;

/// The metadata keys of a chat's system prompt, and of its tools' definitions as JSON.
pub(crate) const SYSTEM_PROMPT: &str = "system_prompt";
pub(crate) const TOOLS: &str = "tools";

/// The texts that are not blank, a line each.
pub(crate) fn joined(texts: impl IntoIterator<Item = String>) -> Option<String> {
    let mut texts: Vec<_> = texts.into_iter().filter(|text| !text.trim().is_empty()).collect();
    if texts.len() > 1 { Some(texts.join("\n")) } else { texts.pop() }
}

/// What follows `prefix`, in any letter case.
pub(crate) fn after<'t>(text: &'t str, prefix: &str) -> Option<&'t str> {
    text.split_at_checked(prefix.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
        .map(|(_, rest)| rest)
}
