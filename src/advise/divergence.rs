//! What to avoid: the first call in which failed runs of a task parted from successful ones.

use super::lesson::{Content, Lesson};
use super::run::{Call, Run};

/// How near a run's task must be to the present one.
const SUCH_A_TASK: f32 = 0.5;
/// One run on each side is evidence only for a task that is this near. Otherwise it takes four runs, two of them failed.
const SAME_TASK: f32 = 0.8;
/// How many calls ahead to look.
const DEPTH: usize = 6;

/// A run, and the accepted calls that it has yet to make.
struct Path<'r, 'a> {
    run: &'r Run<'a>,
    calls: Vec<&'r Call<'a>>,
}

/// Follows the runs from their matches for as long as failed and successful ones make the same calls.
pub(super) fn divergence<'r, 'a>(runs: &'r [Run<'a>]) -> Option<Lesson<'r, 'a>> {
    let runs = || runs.iter().filter(|run| run.task.is_some_and(|task| task >= SUCH_A_TASK));
    let succeeded = runs().filter(|run| run.went_well() && run.episode.outcome().is_some());
    let mut good = Vec::from_iter(succeeded.map(Path::of));
    let mut bad = Vec::from_iter(runs().filter(|run| run.episode.failed() && !good.is_empty()).map(Path::of));
    for depth in 0..DEPTH {
        good.retain(|path| depth < path.calls.len());
        bad.retain(|path| depth < path.calls.len());
        let joins = |path: &Path, others: &[Path]| {
            others.iter().any(|other| path.calls[depth].agrees(other.calls[depth]))
        };
        let (strays, rest): (Vec<_>, Vec<_>) = bad.into_iter().partition(|path| !joins(path, &good));
        let ((worst, count), (best, successes)) =
            (commonest(&strays, depth).unzip(), commonest(&good, depth)?);
        if let Some((worst, count)) = worst.zip(count)
            && count >= rest.len()
            && (count > 1 && count + successes > 3
                || [worst, best].iter().all(|path| path.run.task >= Some(SAME_TASK)))
            && !is_only_order(worst, best, depth)
        {
            let after = depth.checked_sub(1).map(|last| worst.calls[last]);
            let content =
                Content::Divergence { run: best.run, call: best.calls[depth], count: successes, after };
            return Some(Lesson { run: worst.run, call: worst.calls[depth], count, content });
        }
        // Only runs that are still together can part.
        let lead = commonest(&rest, depth)?.0.calls[depth];
        bad = rest;
        [&mut good, &mut bad]
            .into_iter()
            .for_each(|paths| paths.retain(|path| lead.agrees(path.calls[depth])));
    }
    None
}

impl<'r, 'a> Path<'r, 'a> {
    fn of(run: &'r Run<'a>) -> Self {
        let mut calls =
            Vec::from_iter(run.ahead().iter().filter(|call| !call.is_reply() && call.was_accepted()));
        // A run may have looked up five things where another had two.
        calls.dedup_by(|next, last| last.agrees(next));
        // To stop there, with a refusal or an answer, is a choice too.
        let last = run
            .ahead()
            .last()
            .filter(|last| last.is_reply() && last.position + 2 >= run.episode.step_count());
        let after = calls.last().map_or(0, |call| call.position);
        calls.extend(last.and(run.ahead().iter().find(|call| call.is_reply() && call.position >= after)));
        Self { run, calls }
    }
}

/// Whether the two runs make the same calls in another order, or the failed one only repeats what both have just done.
fn is_only_order(failed: &Path, successful: &Path, depth: usize) -> bool {
    let makes = |calls: &[Call], call: &Call| {
        !call.is_reply() && calls.iter().any(|own| own.was_accepted() && own.agrees(call))
    };
    let (stray, right) = (failed.calls[depth], successful.calls[depth]);
    makes(&successful.run.calls[..successful.run.behind], stray)
        || makes(&successful.run.calls, stray) && makes(&failed.run.calls, right)
}

/// The first path with the call that most of them make, and how many do.
fn commonest<'p, 'r, 'a>(paths: &'p [Path<'r, 'a>], depth: usize) -> Option<(&'p Path<'r, 'a>, usize)> {
    let count =
        |path: &Path| paths.iter().filter(|other| path.calls[depth].agrees(other.calls[depth])).count();
    paths.iter().rev().map(|path| (path, count(path))).max_by_key(|&(_, count)| count)
}
