//! What to avoid: calls that were rejected, and what was done about it.

use std::cmp::Reverse;

use super::lesson::{Content, Lesson};
use super::run::Run;
use crate::calls::{CHANGES, Call, SAME_ERROR, Wording};
use crate::conversation::exchange::Exchange;
use crate::conversation::rejection::error_line;
use crate::conversation::vocabulary::is_common;

/// How many calls and replies ahead of the match a rejection still concerns the present.
const AHEAD: usize = 4;
/// How many of the calls between a rejection and its success are shown.
const BETWEEN: usize = 2;
/// How far into a call a verb that changes something is looked for.
const VERB_BYTES: usize = 60;
/// How many lines of a result are compared with an error.
const LINES: usize = 200;

/// The line of a stored `result` that is the same as `error` but for ids and numbers, and how much like it it is.
pub(super) fn same_line<'r>(result: &'r str, error: &str) -> Option<(&'r str, f32)> {
    let (wording, longest) =
        (Wording::of(error), error.split(|char: char| !char.is_alphabetic()).max_by_key(|word| word.len())?);
    let overlap = |line: &str| {
        if line.contains(error) {
            1.0
        } else {
            Wording::of(line.trim_start_matches("[error]")).overlap(&wording)
        }
    };
    let lines = result.lines().filter(|line| line.contains(longest)).take(LINES).chain(error_line(result));
    let best = lines
        .map(|line| (line, overlap(line)))
        .reduce(|best, next| if next.1 > best.1 { next } else { best });
    best.filter(|&(_, overlap)| overlap >= SAME_ERROR)
}

fn has_error(call: &Call, error: &str) -> bool {
    !call.is_reply() && call.exchange.result.is_some_and(|result| same_line(result, error).is_some())
}

/// Which call before the match got the `error`, if that was no mere message.
pub(super) fn culprit(run: &Run, error: &str) -> Option<usize> {
    let is_error = error_line(error).is_some();
    let is_at_fault =
        |call: &Call| !call.exchange.is_shared && (is_error || call.was_rejected()) && has_error(call, error);
    run.calls[..run.behind].iter().position(is_at_fault)
}

/// The distinct rejections of the runs that `met` the present `error`, and then those that lie just ahead in `others`.
pub(super) fn rejections<'r, 'a>(
    error: Option<&str>,
    met: &'r [Run<'a>],
    others: &'r [Run<'a>],
) -> Vec<Lesson<'r, 'a>> {
    let met = met.iter().filter_map(|run| Some(lesson(run, culprit(run, error?)?, error)));
    let ahead = others.iter().flat_map(|run| {
        let rejected =
            (run.behind..run.calls.len()).take(AHEAD).filter(|&index| run.calls[index].was_rejected());
        rejected.map(|index| lesson(run, index, None))
    });
    let mut distinct = Vec::<(Lesson, Wording, Vec<&str>)>::new();
    for new in met.chain(ahead) {
        let result = new.call.exchange.result.unwrap_or_default();
        let wording = Wording::of(
            error.filter(|error| has_error(new.call, error)).or(error_line(result)).unwrap_or(result),
        );
        let is_same = |(lesson, known, _): &&mut (Lesson, Wording, _)| {
            lesson.call.exchange.tool == new.call.exchange.tool && known.overlap(&wording) >= SAME_ERROR
        };
        let id = new.run.episode.id();
        let Some((lesson, _, ids)) = distinct.iter_mut().find(is_same) else {
            distinct.push((new, wording, vec![id]));
            continue;
        };
        ids.extend((!ids.contains(&id)).then_some(id));
        if worth(&new) > worth(lesson) {
            *lesson = new;
        }
        lesson.count = ids.len();
    }
    distinct.into_iter().map(|(lesson, ..)| lesson).collect()
}

/// Of equal rejections, the one to show was put right, in an episode that then went well.
fn worth(lesson: &Lesson) -> (bool, bool) {
    (matches!(lesson.content, Content::Rejection { is_mended: true, .. }), lesson.run.went_well())
}

/// `present` is the error that the agent has just seen, if the call at `index` got it too.
fn lesson<'r, 'a>(run: &'r Run<'a>, index: usize, present: Option<&str>) -> Lesson<'r, 'a> {
    let (call, is_present) = (&run.calls[index], present.is_some());
    let recurs = |later: &Call| present.is_some_and(|error| has_error(later, error));
    let later = run.calls.iter().filter(|later| later.position > call.position && !later.is_reply());
    let mut then = Vec::from_iter(later.filter(|later| later.was_accepted() && !recurs(later)));
    then.dedup_by(|next, last| next.exchange.text == last.exchange.text);
    let (mended, mut left_out) = (then.iter().position(|later| later.is_like(call)), 0);
    // With a shell, the tool is the same whatever is done.
    let same_tool = || then.iter().position(|later| later.exchange.tool == call.exchange.tool);
    match mended {
        // If the same call then went through, what helped came before it.
        Some(last) if is_present || then[last].exchange.text == call.exchange.text => {
            let mut between = remedies(&then[..last], call);
            left_out = last - between.len();
            between.push(then[last]);
            then = between;
        }
        Some(last) => then = vec![then[last]],
        None if is_present && (run.went_well() || same_tool().is_some()) => then = remedies(&then, call),
        None => {
            then = Vec::from_iter(
                same_tool().or(run.went_well().then_some(0)).and_then(|at| then.get(at).copied()),
            )
        }
    }
    Lesson {
        run,
        call,
        count: 1,
        content: Content::Rejection { then, is_mended: mended.is_some(), left_out },
    }
}

/// Those of `calls` that are likeliest to have helped, in their order: the ones that change something, and that name
/// what the error does.
fn remedies<'r, 'a>(calls: &[&'r Call<'a>], rejected: &Call) -> Vec<&'r Call<'a>> {
    let error = rejected.exchange.result.and_then(error_line).unwrap_or_default();
    let named = Vec::from_iter(
        error.split(|char: char| !char.is_alphanumeric()).filter(|word| word.len() > 3 && !is_common(word)),
    );
    let merit = |index: &usize| {
        let Exchange { text, result, .. } = calls[*index].exchange;
        let (start, has_effect) =
            (text[..text.floor_char_boundary(VERB_BYTES)].to_lowercase(), result != Some(""));
        let changes = start.split(|char: char| !char.is_alphabetic()).any(|word| CHANGES.has(word));
        Reverse((changes, has_effect, named.iter().any(|word| text.contains(word))))
    };
    let mut best = Vec::from_iter(0..calls.len());
    best.sort_by_cached_key(merit);
    best.truncate(BETWEEN);
    best.sort_unstable();
    best.into_iter().map(|index| calls[index]).collect()
}
