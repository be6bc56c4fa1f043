//! Whether an episode is a stored one that has gone on since, and what then becomes of the two.

use std::collections::HashSet;

use super::keys::END_TIME;
use crate::conversation::reply::RESPOND;
use crate::json::time;
use crate::{Episode, Step, Value};

/// What a log may say differently each time that it is saved, besides its numbers and times.
const PASSING: &[&str] =
    &["status", "state", "title", "summary", "reason", "error", "output", "result", "response"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Growth {
    /// The new one has more.
    Grown,
    /// The stored one has all that it has.
    Known,
}

/// How far a layout lets two episodes differ and still be one.
#[derive(Clone, Copy)]
pub(super) struct Leeway {
    /// The id names one episode, so its outcome and metadata may change as it goes on.
    pub is_named: bool,
    /// A backup is stored exactly, so only more steps count.
    pub is_exact: bool,
    pub derives_states: bool,
}

pub(super) fn growth(stored: &Episode, new: &Episode, leeway: Leeway) -> Option<Growth> {
    // The stored vectors have been scaled, and those of a text that has grown would be stale.
    if stored.task != new.task || stored.steps.is_empty() || stored.has_vectors() || new.has_vectors() {
        return None;
    }
    let differ = |is_telling: fn(&str, &Value) -> bool| {
        let changed = |(key, old): (&String, &Value)| {
            new.metadata.get(key).is_some_and(|now| now != old) && is_telling(key, old)
        };
        stored.metadata.iter().any(changed) || !agree(&stored.goal, &new.goal)
    };
    match (begins(stored, new, leeway), begins(new, stored, leeway)) {
        (true, false) if leeway.is_named && !leeway.is_exact => Some(Growth::Grown),
        (true, false) => {
            let has_ended = stored.outcome.is_some() && new.outcome.is_some();
            (!has_ended && !differ(tells_apart)).then_some(Growth::Grown)
        }
        _ if leeway.is_exact => None,
        (false, true) => (new.outcome.is_none() && !differ(tells_apart)).then_some(Growth::Known),
        (true, true) if agree(&stored.outcome, &new.outcome) && !differ(|_, _| true) => {
            let is_judged = stored.outcome.is_none() && new.outcome.is_some();
            let adds_keys = new.metadata.keys().any(|key| !stored.metadata.contains_key(key));
            let adds_to_steps = stored.steps.iter().zip(&new.steps).any(|(old, now)| {
                old.reward.is_none() && now.reward.is_some()
                    || old.progress.is_none() && now.progress.is_some()
                    || old.thought != now.thought
                    || old.state.is_none() && now.state.is_some()
            });
            (!adds_to_steps).then_some(if is_judged || adds_keys { Growth::Grown } else { Growth::Known })
        }
        _ => None,
    }
}

fn agree<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_none() || other.is_none() || one == other
}

/// Whether two chats that open alike are two, if they differ in this. One customer's is not another's.
fn tells_apart(key: &str, value: &Value) -> bool {
    let key = key.to_ascii_lowercase();
    let is_passing = PASSING.iter().any(|word| key.ends_with(word));
    key.ends_with("id") || matches!(value, Value::Text(text) if !is_passing && time::read(text).is_err())
}

/// How many steps are over. The rest may have been cut off in the midst of a reply or of its results.
pub(super) fn settled(steps: &[Step]) -> usize {
    steps.iter().rposition(|step| step.action.text.is_some()).unwrap_or(0)
}

/// Whether `later` says all that `earlier` does.
pub(super) fn begins(earlier: &Episode, later: &Episode, leeway: Leeway) -> bool {
    let settled = settled(&earlier.steps);
    let goes_on = |(position, (old, now)): (usize, (&Step, &Step))| {
        let (seen, done, sees) = (old.observation.as_text(), old.action.as_text(), now.observation.as_text());
        let is_open = position >= settled && !leeway.is_exact;
        let is_seen = seen == sees
            || is_open && done.is_empty() && {
                let lines: HashSet<_> = sees.lines().collect();
                seen.lines().all(|line| lines.contains(line))
            };
        // The words before a call pass for a reply until the call has been written.
        let was_preface = || {
            let said = done
                .strip_prefix(RESPOND)
                .and_then(|json| serde_json::from_str::<serde_json::Value>(json).ok());
            said.is_some_and(|said| {
                said["content"]
                    .as_str()
                    .zip(now.thought.as_ref())
                    .is_some_and(|(said, all)| all.contains(said))
            })
        };
        let is_done = done == now.action.as_text()
            || position >= settled && done.is_empty()
            || is_open
                && (now.action.as_text().strip_prefix(done).is_some_and(|more| more.starts_with('\n'))
                    || was_preface());
        let thought = [old, now].map(|step| step.thought.as_deref().unwrap_or_default());
        let is_thought = thought[0] == thought[1] || is_open && thought[1].starts_with(thought[0]);
        let numbers = [(old.time, now.time), (old.reward, now.reward), (old.progress, now.progress)];
        is_seen
            && is_done
            && is_thought
            && (done.is_empty() || numbers.iter().all(|(old, now)| agree(old, now)))
            && (leeway.derives_states || agree(&old.state, &now.state) && agree(&old.goal, &now.goal))
    };
    // A chat takes its start from its first reply, once it has one.
    let has_acted = earlier.steps.iter().any(|step| step.action.text.is_some());
    earlier.steps.len() <= later.steps.len()
        && (!has_acted || agree(&earlier.start_time, &later.start_time))
        && earlier.steps.iter().zip(&later.steps).enumerate().all(goes_on)
}

/// Gives `new` what was added to the stored episode, such as an outcome that its user set, or states.
pub(super) fn carry_over(stored: Episode, new: &mut Episode) {
    new.outcome = new.outcome.or(stored.outcome);
    new.goal = new.goal.take().or(stored.goal);
    new.metadata = stored.metadata.into_iter().chain(std::mem::take(&mut new.metadata)).collect();
    let pairs = stored.steps.into_iter().zip(&mut new.steps);
    for (old, step) in pairs.take_while(|(old, step)| old.observation.text == step.observation.text) {
        (step.state, step.goal) = (old.state.or(step.state.take()), old.goal.or(step.goal.take()));
        (step.reward, step.progress) = (step.reward.or(old.reward), step.progress.or(old.progress));
    }
}

/// How far an episode of a log has got. Of two tellings, the one that has got further holds.
pub(super) fn extent(episode: &Episode) -> (f64, usize, usize) {
    let end = if let Some(Value::Float(time)) = episode.metadata.get(END_TIME) { *time } else { 0.0 };
    let texts =
        episode.steps.iter().flat_map(|step| [&step.observation.text, &step.action.text, &step.thought]);
    (end, episode.steps.len(), texts.flatten().map(String::len).sum())
}
