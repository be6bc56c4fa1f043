//! Finding the task in a text that also holds instructions or a first observation.

use super::after;

/// What prompt templates put before the task, at the start of a line, and after it.
const SECTIONS: &[(&str, &[&str])] = &[
    ("<pr_description>", &["</pr_description>"]),
    ("<issue_description>", &["</issue_description>"]),
    ("<task>", &["</task>"]),
    ("ISSUE:\n", &["\nINSTRUCTIONS:"]),
    ("Task Description:", &["\nCurrent terminal state:"]),
    ("Your task is to:", &["\n"]),
];

/// The default prompts of frameworks: how each begins, and what it has before and after the task.
const TEMPLATES: &[(&str, &str, &str)] = &[
    // mini-swe-agent.
    ("Please solve this issue:", "Please solve this issue:", "\nYou can execute bash commands"),
    // OpenHands' resolver, and its example for models without tool calls.
    (
        "Please fix the following issue for the repository",
        "# Problem Statement",
        "\nIMPORTANT: You should ONLY",
    ),
    (
        "Here's a running example",
        "NEW TASK DESCRIPTION ---------------------",
        "--------------------- END OF NEW TASK",
    ),
    // An agent of smolagents that works for another.
    ("You're a helpful agent named", "\n---\nTask:", "\n---\nYou're helping your manager"),
];

/// The labels of a transcript's task, and whether an environment says it only once.
const LABELS: &[(&str, bool)] = &[
    ("your task is to:", true),
    ("question:", true),
    ("claim:", true),
    ("task description:", false),
    ("task:", false),
    ("instruction:", false),
    ("goal:", false),
];

/// The section of a user's turn that is marked as the task, or else all of it.
pub(crate) fn task_in(turn: &str) -> &str {
    let section = |(open, closes): &(&str, &[&str])| {
        // Any demonstration comes first, so the task is the last.
        let starts_line = |&(start, _): &(usize, _)| start == 0 || turn[..start].ends_with('\n');
        let rest = turn[turn.rmatch_indices(open).find(starts_line)?.0 + open.len()..].trim_start();
        let end = closes.iter().filter_map(|close| rest.find(close)).min();
        Some(rest[..end.unwrap_or(rest.len())].trim()).filter(|task| !task.is_empty())
    };
    SECTIONS.iter().find_map(section).or_else(|| in_template(turn.trim())).unwrap_or(turn.trim())
}

fn in_template(turn: &str) -> Option<&str> {
    let between = |&(start, open, close): &(&str, &str, &str)| {
        let rest = turn.split_once(open).filter(|_| turn.starts_with(start))?.1;
        // A person may open with a template's first words, but not with two of its parts.
        rest.rsplit_once(close).map(|(task, _)| task).or((start != open).then_some(rest))
    };
    TEMPLATES
        .iter()
        .find_map(between)
        .or_else(|| after_toolkit(turn))
        .map(str::trim)
        .filter(|task| !task.is_empty())
}

/// What follows a list of functions, each a signature with its indented description.
fn after_toolkit(turn: &str) -> Option<&str> {
    let mut rest = turn.strip_prefix("The toolkit for ")?.split_once('\n')?.1;
    while let Some((line, next)) = rest.split_once('\n') {
        let is_signature =
            line.split_once('(').is_some_and(|(name, _)| !name.contains(' ')) && next.starts_with(' ');
        if !(is_signature
            || line.trim().is_empty()
            || line.starts_with(' ')
            || line.starts_with("The toolkit for "))
        {
            break;
        }
        rest = next;
    }
    Some(rest)
}

/// Whether a user's turn says in so many words that it holds a task.
pub(crate) fn marks_task(turn: &str) -> bool {
    task_in(turn) != turn.trim() || turn.lines().any(|line| task_line(line).is_some())
}

/// A line of a transcript that states the task.
pub(crate) struct TaskLine<'t> {
    pub label: &'static str,
    pub is_said_once: bool,
    /// Empty if the task is on the next line.
    pub rest: &'t str,
}

pub(crate) fn task_line(line: &str) -> Option<TaskLine<'_>> {
    LABELS.iter().find_map(|&(label, is_said_once)| {
        Some(TaskLine { label, is_said_once, rest: after(line, label)?.trim() })
    })
}

/// The task that the first observation of a transcript states, or else all of it.
pub(crate) fn stated_task(opening: &str) -> &str {
    let lines: Vec<_> = opening.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let stated = lines.iter().enumerate().rev().find_map(|(index, line)| match task_line(line)?.rest {
        "" => lines.get(index + 1).copied(),
        task => Some(task),
    });
    stated.unwrap_or(opening)
}
