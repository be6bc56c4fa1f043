//! What to avoid: the first call in which failed runs of a task parted from successful ones.

use super::lesson::{Content, Lesson};
use super::personal::is_particular;
use super::run::{Call, Run};
use crate::json::Kind;

/// How near a run's task must be to the present one.
const SUCH_A_TASK: f32 = 0.5;
/// One run on each side is evidence only for a task that is this near. Otherwise it takes two.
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
            others.iter().any(|other| agree(path.calls[depth], other.calls[depth]))
        };
        let (strays, rest): (Vec<_>, Vec<_>) = bad.into_iter().partition(|path| !joins(path, &good));
        let ((worst, count), (best, successes)) =
            (commonest(&strays, depth).unzip(), commonest(&good, depth)?);
        if let Some((worst, count)) = worst.zip(count)
            && count >= rest.len()
            && (count.min(successes) > 1 || [worst, best].iter().all(|path| path.run.task >= Some(SAME_TASK)))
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
            .for_each(|paths| paths.retain(|path| agree(lead, path.calls[depth])));
    }
    None
}

impl<'r, 'a> Path<'r, 'a> {
    fn of(run: &'r Run<'a>) -> Self {
        let mut calls =
            Vec::from_iter(run.ahead().iter().filter(|call| !call.is_reply() && call.was_accepted()));
        // A run may have looked up five things where another had two.
        calls.dedup_by(|next, last| agree(last, next));
        Self { run, calls }
    }
}

/// Whether the two runs make the same calls in another order, or the failed one only repeats what both have just done.
fn is_only_order(failed: &Path, successful: &Path, depth: usize) -> bool {
    let makes = |calls: &[Call], call: &Call| calls.iter().any(|own| own.was_accepted() && agree(own, call));
    let (stray, right) = (failed.calls[depth], successful.calls[depth]);
    makes(&successful.run.calls[..successful.run.behind], stray)
        || makes(&successful.run.calls, stray) && makes(&failed.run.calls, right)
}

/// The first path with the call that most of them make, and how many do.
fn commonest<'p, 'r, 'a>(paths: &'p [Path<'r, 'a>], depth: usize) -> Option<(&'p Path<'r, 'a>, usize)> {
    let count =
        |path: &Path| paths.iter().filter(|other| agree(path.calls[depth], other.calls[depth])).count();
    paths.iter().rev().map(|path| (path, count(path))).max_by_key(|&(_, count)| count)
}

/// Whether two calls are alike, and make the same choices: the same flags, and the same of a few named options.
fn agree(one: &Call, other: &Call) -> bool {
    let choices = |call: &Call| {
        let fields =
            call.exchange.arguments.and_then(|arguments| arguments.fields().ok()).unwrap_or_default();
        let is_option =
            |text: &str| text.trim_matches('"').chars().all(|char| char.is_lowercase() || char == '_');
        let chosen = fields.into_iter().filter(|(key, value)| {
            value.kind() == Kind::Bool
                || value.kind() == Kind::Text && is_option(value.source()) && !is_particular(key)
        });
        Vec::from_iter(chosen.map(|(key, value)| (key, value.source().to_owned())))
    };
    one.is_like(other) && {
        let theirs = choices(other);
        choices(one).iter().all(|(key, own)| theirs.iter().all(|(other, value)| other != key || value == own))
    }
}
