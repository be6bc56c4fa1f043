//! What to avoid: the first call in which failed runs of a task parted from successful ones.

use std::cmp::Reverse;

use super::lesson::{Content, Lesson};
use super::run::Run;
use crate::calls::{Call, only_reads};
use crate::diagnose::Successes;

/// How near a run's task must be to the present one.
const SUCH_A_TASK: f32 = 0.5;
/// One run on each side is evidence only for a task that is this near, and for more than two ways of looking
/// something up. Otherwise it takes four runs, two of them failed.
const SAME_TASK: f32 = 0.8;
/// How many calls ahead to look.
const DEPTH: usize = 6;

/// The first place at which a failed run made another call than the nearest successful one.
struct Fork<'r, 'a> {
    failed: (&'r Run<'a>, &'r Call<'a>),
    successful: (&'r Run<'a>, &'r Call<'a>),
    /// The failed run's call before, and how many it had made.
    after: Option<&'r Call<'a>>,
    depth: usize,
}

/// Compares the runs from their matches on, and gives the commonest of the earliest divergences.
pub(super) fn divergence<'r, 'a>(runs: &'r [Run<'a>]) -> Option<Lesson<'r, 'a>> {
    let runs = || runs.iter().filter(|run| run.task.is_some_and(|task| task >= SUCH_A_TASK));
    let good = Vec::from_iter(runs().filter(|run| run.went_well() && run.episode.outcome().is_some()));
    let bad = Vec::from_iter(runs().filter(|run| run.episode.failed() && !good.is_empty()));
    let paths = Vec::from_iter(good.iter().filter(|_| !bad.is_empty()).map(|run| path(run)));
    let successes = Successes::of_similar_tasks(&paths);
    let fork = |run: &'r Run<'a>| {
        let calls = path(run);
        let (nearest, differences) = successes.compare(&calls)?;
        let first = differences.iter().find(|difference| difference.is_telling())?;
        let (depth, other) = (first.failed, good[nearest]);
        let (stray, right) = (*calls.get(depth)?, *paths[nearest].get(first.successful)?);
        let is_stray = |call: &Call| call.was_accepted() && call.agrees(stray);
        // It may only repeat what the successful run has just done, or do what another does here.
        let is_harmless = !stray.is_reply() && other.calls[..other.behind].iter().any(is_stray)
            || paths.iter().any(|path| path.get(depth).is_some_and(|call| is_stray(call)));
        let after = depth.checked_sub(1).map(|last| calls[last]);
        (depth < DEPTH && !is_harmless).then_some(Fork {
            failed: (run, stray),
            successful: (other, right),
            after,
            depth,
        })
    };
    let forks = Vec::from_iter(bad.iter().filter_map(|run| fork(run)));
    let lesson = |fork: &Fork<'r, 'a>| {
        let Fork { failed: (run, call), successful: (other, right), after, depth } = *fork;
        let count = forks.iter().filter(|it| it.depth == depth && it.failed.1.agrees(call)).count();
        let successes = paths.iter().filter(|path| path.iter().any(|call| call.agrees(right))).count();
        let went_on = bad.len() - forks.iter().filter(|it| it.depth <= depth).count();
        let is_evidence = count > 1 && count + successes > 3
            || [run, other].iter().all(|run| run.task >= Some(SAME_TASK))
                && ![call, right].iter().all(|call| only_reads(&call.exchange));
        let content = Content::Divergence { run: other, call: right, count: successes, after };
        (is_evidence && count >= went_on).then_some((depth, Lesson { run, call, count, content }))
    };
    let best = forks.iter().filter_map(lesson).min_by_key(|(depth, lesson)| (*depth, Reverse(lesson.count)));
    best.map(|(_, lesson)| lesson)
}

/// The accepted calls that a run has yet to make.
fn path<'r, 'a>(run: &'r Run<'a>) -> Vec<&'r Call<'a>> {
    let mut calls = Vec::from_iter(run.ahead().iter().filter(|call| !call.is_reply() && call.was_accepted()));
    // A run may have looked up five things where another had two.
    calls.dedup_by(|next, last| last.agrees(next));
    // To stop there, with a refusal or an answer, is a choice too.
    let last =
        run.ahead().last().filter(|last| last.is_reply() && last.position + 2 >= run.episode.step_count());
    let after = calls.last().map_or(0, |call| call.position);
    calls.extend(last.and(run.ahead().iter().find(|call| call.is_reply() && call.position >= after)));
    calls
}
