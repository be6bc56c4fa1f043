//! Wordings that copy a text whole, where an analogy exchanges it term by term.

use super::features::Feature;
use super::terms::{Term, terms};
use super::transcript::{Present, Transcript, Turn};

/// An item of a list has no more terms than this.
const LONGEST_ITEM: usize = 8;
/// A quotation from the task has at least this many.
const SHORTEST_EXTRACT: usize = 5;

/// The other ways in which the action of `turn` might be worded here.
pub(super) fn quotations(
    present: &Present,
    voter: &Transcript,
    turn: &Turn,
    reworded: &str,
) -> Vec<(Feature, String)> {
    let all = [
        (Feature::FromList, from_list(present, voter, turn)),
        (Feature::FromTask, from_task(present, voter, turn)),
        (Feature::Verbatim, verbatim(present, voter, turn, reworded)),
    ];
    all.into_iter().filter_map(|(feature, text)| Some((feature, text?))).collect()
}

/// An analogy may be wrong. But what only their task asked for is never kept, and an admissible action that is
/// like the rewording gets its part anyway.
fn verbatim(present: &Present, voter: &Transcript, turn: &Turn, reworded: &str) -> Option<String> {
    let is_theirs = |term: &Term| term.is_named_by(&voter.task) && !term.is_named_by(present.task());
    let text = voter.text(turn.span.clone());
    (text != reworded && present.admissible.is_none() && !turn.action.arguments().iter().any(is_theirs))
        .then(|| text.into())
}

/// The action of `turn`, with `arguments` in place of its own.
fn with_arguments(voter: &Transcript, turn: &Turn, arguments: &str) -> Option<String> {
    let (first, last) = (turn.action.arguments().first()?, turn.action.arguments().last()?);
    let [before, after] = [turn.span.start..first.span().start, last.span().end..turn.span.end];
    Some([voter.text(before), arguments, voter.text(after)].concat())
}

/// If they picked an item that stood between two marks, as in `[red] [blue]`, and that their task named, I pick
/// the first new one that mine names.
fn from_list(present: &Present, voter: &Transcript, turn: &Turn) -> Option<String> {
    let (theirs, seen) = (turn.action.arguments(), &turn.observation);
    if turn.standing.in_sight < 1.0 || turn.standing.in_task < 1.0 {
        return None;
    }
    let is_mark = |char: &char| char.is_ascii_punctuation();
    let marks = (1..seen.len().saturating_sub(theirs.len())).find_map(|at| {
        let (start, end) = (at, at + theirs.len());
        seen[start..end].iter().zip(theirs).all(|(seen, term)| seen.key == term.key).then_some(())?;
        let gap = |at: usize| voter.text(seen[at - 1].span().end..seen[at].span().start).trim();
        Some((gap(start).chars().next_back().filter(is_mark)?, gap(end).chars().next().filter(is_mark)?))
    })?;
    let (first, last) = (present.observation.first()?, present.observation.last()?);
    let text = present.transcript.text(first.span().start..last.span().end);
    let mut items = text.split(marks.0).skip(1).filter_map(|rest| Some(rest.split(marks.1).next()?.trim()));
    let is_asked = |item: &[Term]| {
        present.task().windows(item.len()).any(|run| run.iter().zip(item).all(|(a, b)| a.key == b.key))
    };
    let is_wanted = |item: &&str| {
        let item = terms(item, 0, LONGEST_ITEM + 1);
        let is_used = |arguments: &[Term]| {
            arguments.len() == item.len() && item.iter().all(|term| term.is_in(arguments))
        };
        (1..=LONGEST_ITEM).contains(&item.len())
            && !item.iter().all(|term| term.is_in(seen) && term.is_in(&voter.task) && !term.is_in(theirs))
            && is_asked(&item)
            && !present.actions().any(|action| is_used(action.arguments()))
    };
    with_arguments(voter, turn, items.find(is_wanted)?)
}

/// If they quoted their task, as a search does, I quote mine, without the words that they left out.
fn from_task(present: &Present, voter: &Transcript, turn: &Turn) -> Option<String> {
    let theirs = turn.action.arguments();
    if theirs.len() < SHORTEST_EXTRACT
        || turn.standing.in_task < 0.8
        || voter.task_key == present.transcript.task_key
    {
        return None;
    }
    let (mut text, mut before) = (String::new(), None::<&Term>);
    for term in present.task().iter().filter(|term| term.is_in(theirs) || !term.is_in(&voter.task)) {
        let after = |term: &Term| theirs.windows(2).find(|pair| pair[0].key == term.key);
        let gap = |term| after(term).map_or(" ", |pair| voter.text(pair[0].span().end..pair[1].span().start));
        text.extend([before.replace(term).map_or("", gap), present.transcript.spell(term)]);
    }
    before.and(with_arguments(voter, turn, &text))
}
