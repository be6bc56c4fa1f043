//! Telling what a user typed from what a coding agent's program puts into the user's turn.

use super::jobs::Said;
use crate::conversation::Turn;
use crate::conversation::label::is_go_ahead;

/// How the names of the elements that these programs insert begin, or end.
const PREFIXES: &[&str] =
    &["system-", "system_", "local-command", "command-", "bash-", "ide_", "user-", "turn_", "skill"];
const SUFFIXES: &[&str] = &[
    "context",
    "instructions",
    "notification",
    "reminder",
    "hook",
    "shell_command",
    "user_action",
    "teammate-message",
    "state_snapshot",
];
/// How a turn begins that is all the program's.
const NOTICES: &[&str] = &[
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    "Unknown slash command:",
    "Unknown skill:",
    "# AGENTS.md instructions",
    "Another language model started to solve this problem",
    "You were originally given instructions from a user over one or more turns",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
    "System: Please continue.",
    "This is the Gemini CLI. We are setting up the context",
];
const INTERRUPTION: &str = "[Request interrupted by user";
/// Codex's editor extension lists the open files before this.
const REQUESTS: [&str; 2] = ["\n## My request for Codex:", "\n## My request:"];
/// Gemini CLI appends the files that a request names.
const ATTACHED: &str = "--- Content from referenced files ---";

/// What a user's turn is.
pub(super) fn classified(text: String) -> Said {
    let inside = |tag: &str| Some(text.split_once(&format!("<{tag}>"))?.1.split_once("</")?.0.trim());
    let typed = without_inserted(&text);
    if typed.is_empty()
        && let Some(name) = inside("command-name")
    {
        return Said::Command(format!("{name} {}", inside("command-args").unwrap_or_default()).trim().into());
    } else if typed.is_empty() && text.contains("<local-command-std") {
        return Said::Handled;
    } else if typed.is_empty() || NOTICES.iter().any(|notice| typed.starts_with(notice)) {
        return Said::Turn(Turn::System(text));
    }
    let typed = match typed.strip_prefix(INTERRUPTION).and_then(|rest| rest.split_once(']')) {
        Some((_, rest)) if rest.trim().is_empty() => return Said::Turn(Turn::User(typed.to_owned())),
        Some((_, rest)) => rest,
        None => REQUESTS
            .iter()
            .find_map(|heading| typed.split_once(heading).filter(|_| typed.starts_with("# ")))
            .map_or(typed, |(_, request)| request),
    };
    let typed = typed.split_once(ATTACHED).map_or(typed, |(request, _)| request).trim().to_owned();
    let is_command =
        typed.strip_prefix('/').is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_lowercase()));
    match () {
        _ if is_command => Said::Command(typed),
        _ if is_go_ahead(&typed) => Said::GoAhead(typed),
        _ => Said::Request(typed),
    }
}

/// Whether one block of a user's turn is all Codex's, which gives each thing that it inserts a block.
pub(super) fn is_inserted_block(block: &str) -> bool {
    let (block, is_compound) = (block.trim(), |name: &&str| name.contains(['_', '-']));
    let name = block.strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    name.filter(is_compound).is_some_and(|name| block.ends_with(&format!("</{name}>")))
        || name.is_some_and(|name| name.trim_start_matches('/') == "image")
        || NOTICES.iter().any(|notice| block.starts_with(notice))
}

/// `text` without the inserted elements at its start and its end.
fn without_inserted(text: &str) -> &str {
    let mut text = text.trim();
    for without in [after_first, before_last] {
        while let Some(rest) = without(text) {
            text = rest.trim();
        }
    }
    text
}

fn after_first(text: &str) -> Option<&str> {
    let (tag, rest) = text.strip_prefix('<')?.split_once('>')?;
    // The tag may have attributes, or a space in its name.
    let names = [tag, tag.split(' ').next()?].into_iter().filter(|name| is_inserted(name));
    names.filter_map(|name| Some(rest.split_once(&format!("</{name}>"))?.1)).next()
}

fn before_last(text: &str) -> Option<&str> {
    let (rest, name) = text.strip_suffix('>')?.rsplit_once("</").filter(|(_, name)| is_inserted(name))?;
    Some(rest.rsplit_once(&format!("<{name}>"))?.0)
}

fn is_inserted(name: &str) -> bool {
    // A person may well put `<context>` or `<instructions>` in a request.
    let is_compound = name.contains(['-', '_', ' ']) || name == "skill";
    is_compound
        && (PREFIXES.iter().any(|start| name.starts_with(start))
            || SUFFIXES.iter().any(|end| name.ends_with(end)))
}
