//! What worked: the next few calls of the episodes that went well.

use super::lesson::{Content, Lesson};
use super::run::{Call, Run};

/// The most calls in a chain, replies aside.
const CALLS: usize = 4;

/// The distinct chains of `runs`, in their order.
pub(super) fn chains<'r, 'a>(runs: &'r [Run<'a>]) -> Vec<Lesson<'r, 'a>> {
    let mut lessons = Vec::<Lesson>::new();
    for run in runs.iter().filter(|run| !run.episode.failed()) {
        let chain = chain(run);
        let Some(&(call, _)) = chain.first() else { continue };
        let repeats = |lesson: &&mut Lesson| matches!(&lesson.content, Content::Chain(shown) if begins(shown, &chain));
        match lessons.iter_mut().find(repeats) {
            // The count is of episodes that ended as the one that is shown did.
            Some(lesson) => lesson.count += usize::from(lesson.run.episode.outcome() == run.episode.outcome() && run.went_well()),
            None => lessons.push(Lesson { run, call, count: 1, content: Content::Chain(chain) }),
        }
    }
    lessons
}

/// Only a reply that comes first is kept: it says to ask before acting. Later ones are long, and say little.
fn chain<'r, 'a>(run: &'r Run<'a>) -> Vec<(&'r Call<'a>, usize)> {
    let mut chain = Vec::<(&Call, usize)>::new();
    for call in run.ahead().iter().filter(|call| call.was_accepted()) {
        let length = chain.iter().filter(|(call, _)| !call.is_reply()).count();
        match chain.last_mut() {
            Some(_) if call.is_reply() => {}
            Some((last, times)) if last.is_like(call) => *times += 1,
            _ if length == CALLS => break,
            _ => chain.push((call, 1)),
        }
    }
    chain
}

/// Whether `shown` already says all that `chain` does.
fn begins(shown: &[(&Call, usize)], chain: &[(&Call, usize)]) -> bool {
    chain.len() <= shown.len() && shown.iter().zip(chain).all(|((one, _), (other, _))| one.is_like(other))
}
