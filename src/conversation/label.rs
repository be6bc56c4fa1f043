//! The words that ReAct puts before the parts of a step.

use super::{WordList, after};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Label {
    Thought,
    Action,
    /// The arguments of the action before it.
    Input,
    Observation,
    Answer,
}

const WORDS: &[(&str, Label)] = &[
    ("thought", Label::Thought),
    ("think", Label::Thought),
    ("action input", Label::Input),
    ("action", Label::Action),
    ("act", Label::Action),
    ("observation", Label::Observation),
    ("obs", Label::Observation),
    ("final answer", Label::Answer),
];

/// A line such as `Action: go north`, `Thought 2: …` or `**Action:** …`.
pub(crate) struct Labelled<'t> {
    pub label: Label,
    pub number: Option<u32>,
    pub rest: &'t str,
    pub is_capital: bool,
}

pub(crate) fn labelled(line: &str) -> Option<Labelled<'_>> {
    let (bold, line) = line.strip_prefix("**").map_or(("", line), |line| ("**", line));
    WORDS.iter().find_map(|&(word, label)| {
        let (number, rest) = after(line, word)?.split_once(':')?;
        let number = number.strip_suffix(bold).unwrap_or(number).trim();
        let number = if number.is_empty() { None } else { Some(number.parse().ok()?) };
        let is_capital = line.starts_with(char::is_uppercase);
        Some(Labelled { label, number, rest: rest.strip_prefix(bold).unwrap_or(rest).trim(), is_capital })
    })
}

/// What follows the `>` of a prompt.
pub(crate) fn prompted(line: &str) -> Option<&str> {
    line.strip_prefix('>').filter(|rest| !rest.starts_with('>')).map(str::trim)
}

/// Whether it is a bare acknowledgement, such as the "OK." that answers a thought.
pub(crate) fn is_nod(text: &str) -> bool {
    text.trim().trim_end_matches('.').eq_ignore_ascii_case("ok")
}

/// Whether a user only tells the agent to go on with what it was asked before, or picks among its options.
pub(crate) fn is_go_ahead(text: &str) -> bool {
    static WORDS: WordList = WordList::new(
        "ok okay k y yes yep yeah sure please pls now then just go ahead on do it that this so continue \
        proceed resume keep going carry out try again retry and the with plan from where you left off good great looks \
        sounds lgtm approved thanks thank no nope both all 继续 好 好的 是 可以 はい 続けて sí si sigue continúa ja \
        weiter oui да",
    );
    let words = || text.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_choice = |word: &str| word.len() == 1;
    text.len() < 60 && words().all(|word| is_choice(word) || WORDS.has(&word.to_lowercase()))
}
