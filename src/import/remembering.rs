//! Storing a conversation, and storing it again as it grows.

use super::growth::{Leeway, begins, carry_over, settled};
use super::live::Conversation;
use crate::conversation::reply::RESPOND;
use crate::error::{Error, Result};
use crate::types::now;
use crate::{Database, Episode, Step, Transaction};

/// How many of the last stored steps are looked for in messages that have been trimmed.
const ANCHORS: usize = 16;

impl Database {
    /// Stores a conversation under `id`, durably. It needs the feature `import`.
    ///
    /// Call it again as the conversation grows, or when its outcome is known: only what is new is embedded. The
    /// messages may have been trimmed or summarised, as long as they still have one of the last turns that were
    /// stored. A reply that was generated again is stored after the first. Any other conversation under that id gets
    /// [`Error::DuplicateId`], so that nothing is lost.
    pub fn remember(&self, id: &str, conversation: Conversation) -> Result<()> {
        let given = Episode { id: id.into(), ..conversation.into_episode() };
        if given.steps.is_empty() {
            return Err(Error::invalid("the conversation", "it has no message of a user or of the agent"));
        }
        self.transact(|transaction| store(transaction, id, given.clone()))
    }
}

fn store(transaction: &mut Transaction, id: &str, mut new: Episode) -> Result<()> {
    match transaction.before()?.episode(id)?.map(|stored| stored.to_episode()).transpose()? {
        None => transaction.insert(Episode { start_time: new.start_time.or_else(now), ..new })?,
        Some(stored) => {
            join(&stored, &mut new).ok_or_else(|| Error::DuplicateId { id: id.into() })?;
            let (metadata, before) = (std::mem::take(&mut new.metadata), stored.clone());
            carry_over(stored, &mut new);
            if new != before {
                transaction.extend(new)?;
            }
            // Set apart, a value that is replaced is erased.
            for (key, value) in
                metadata.into_iter().filter(|(key, value)| before.metadata.get(key) != Some(value))
            {
                transaction.set_metadata(id, &key, value)?;
            }
        }
    }
    Ok(())
}

/// Gives `new` the steps of both, if they are one conversation.
fn join(stored: &Episode, new: &mut Episode) -> Option<()> {
    let (old, now) = (&stored.steps[..], &new.steps[..]);
    let from_the_start = || rest(old, now).filter(|_| stored.task == new.task);
    let from_anchor = || {
        let (shared, known) = anchor(old, now)?;
        Some([&old[..shared], &rest(&old[shared..], &now[known..])?].concat())
    };
    let steps = (!stored.has_vectors()).then(|| from_the_start().or_else(from_anchor)).flatten()?;
    // Calls from several threads may come out of order.
    new.unfinished &= stored.outcome.is_none() && (stored.unfinished || steps != old);
    (new.task, new.start_time, new.steps) = (stored.task.clone(), stored.start_time, steps);
    Some(())
}

/// What follows a point that the two share: the longer telling, or both if the last reply was generated again.
fn rest(old: &[Step], now: &[Step]) -> Option<Vec<Step>> {
    let leeway = Leeway { is_named: true, is_exact: false, derives_states: true };
    let [earlier, later] = [old, now].map(|steps| Episode::new("").steps(steps.to_vec()));
    if begins(&later, &earlier, leeway) {
        Some(earlier.steps)
    } else if begins(&earlier, &later, leeway) {
        Some(later.steps)
    } else {
        (settled(old) == 0 && old[0].observation == now[0].observation).then(|| [old, now].concat())
    }
}

/// How many steps of each lead up to, and include, the last of the stored steps that `now` has too.
fn anchor(old: &[Step], now: &[Step]) -> Option<(usize, usize)> {
    (old.len().saturating_sub(ANCHORS)..old.len()).rev().filter(|&at| old[at].has_acted()).find_map(|at| {
        let run = |end: usize| {
            old[..=at]
                .iter()
                .rev()
                .zip(now[..=end].iter().rev())
                .take(ANCHORS)
                .take_while(|(old, now)| old.action == now.action)
                .count()
        };
        let (end, length) =
            (0..now.len()).rev().map(|end| (end, run(end))).max_by_key(|&(_, length)| length)?;
        // A reply alone is no evidence: an agent says the same to many.
        let is_told = now[end].observation == old[at].observation || now[end].observation.text.is_none();
        (length > 1 || length == 1 && (is_told || !old[at].action.as_text().starts_with(RESPOND)))
            .then_some((at + 1, end + 1))
    })
}
