//! Which of the actions that I may take can stand for one that was voted for.

use super::terms::{Action, Term};
use super::transcript::Present;

/// Actions that differ in more words than this are not alike.
const MOST_CHANGED: usize = 3;

pub(super) struct StandIn {
    /// Its place among the admissible actions.
    pub number: usize,
    pub changed_words: usize,
    /// Decides between actions that are otherwise as good: the less, the better.
    pub remoteness: i32,
}

/// Those with the verb of the `wanted` action, the `things` of the task that it names, and nearly its words.
pub(super) fn stand_ins(present: &Present, things: &[Term], (text, wanted): (&str, &Action)) -> Vec<StandIn> {
    let stand_in = |(number, (listed, mine)): (usize, &(&str, Action))| {
        let is_tool = wanted.is_call
            || mine.is_call
            || text.strip_prefix(listed).is_some_and(|rest| rest.starts_with('('));
        let changed_words = match is_tool || wanted.terms.is_empty() {
            true => (name(text) == name(listed)).then_some(0)?,
            false => changed_words(wanted, mine, things)?,
        };
        // Of the calls of one tool, the best has the most arguments that are spoken of here.
        let is_here = |term: &&Term| present.sees(term) || term.is_named_in(present.task());
        let spoken_of = if wanted.is_call { mine.operands().iter().filter(is_here).count() } else { 0 };
        let remoteness =
            i32::from(text != *listed) + i32::from(mine.key != wanted.key) - 3 * spoken_of as i32;
        Some(StandIn { number, changed_words, remoteness })
    };
    present.admissible.iter().flatten().enumerate().filter_map(stand_in).collect()
}

fn changed_words(wanted: &Action, mine: &Action, things: &[Term]) -> Option<usize> {
    if wanted.verb() != mine.verb()
        || things.iter().any(|thing| wanted.mentions(thing) && !mine.mentions(thing))
    {
        return None;
    }
    let lacking = |one: &Action, other: &Action| {
        one.arguments()
            .iter()
            .filter(|term| !other.arguments().iter().any(|own| own.stem == term.stem))
            .count()
    };
    Some(lacking(wanted, mine).max(lacking(mine, wanted))).filter(|&changed| changed <= MOST_CHANGED)
}

/// An admissible tool may be listed by its name, or as a call in any notation.
fn name(action: &str) -> &str {
    action.trim().split([' ', '(']).next().unwrap_or_default()
}
