//! Storing a conversation, and storing it again as it grows.

use super::growth::{Leeway, begins, carry_over, settled};
use super::live::Conversation;
use crate::error::{Error, Result};
use crate::types::{DEFAULT_MODEL, now};
use crate::{Database, Episode, Step};

impl Database {
    /// Stores a conversation under `id`, durably. It needs the feature `import`.
    ///
    /// Call it again as the conversation grows, or when its outcome is known: only what is new is embedded. The
    /// messages may have lost their beginning, as long as they still have the last reply that was stored. Any
    /// other conversation under that id gets [`Error::DuplicateId`], so that nothing is lost.
    pub fn remember(&self, id: &str, conversation: Conversation) -> Result<()> {
        let mut new = Episode { id: id.into(), ..conversation.into_episode() };
        if new.steps.is_empty() {
            return Err(Error::invalid("the conversation", "it has no message of a user or of the agent"));
        }
        self.preload(|| Ok::<_, Error>(Some(DEFAULT_MODEL)))?;
        let mut transaction = self.write()?;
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
        transaction.commit()
    }
}

/// Gives `new` the steps of both, if they are one conversation.
fn join(stored: &Episode, new: &mut Episode) -> Option<()> {
    let leeway = Leeway { is_named: true, is_exact: false, derives_states: true };
    new.start_time = stored.start_time;
    if stored.has_vectors() {
        return None;
    } else if begins(new, stored, leeway) {
        // Calls from several threads may come out of order.
        (new.task, new.steps) = (stored.task.clone(), stored.steps.clone());
        new.unfinished &= stored.unfinished;
    } else if !begins(stored, new, leeway) {
        let last = settled(&stored.steps);
        let overlap =
            (0..new.steps.len()).rfind(|&end| ends_alike(&stored.steps[..=last], &new.steps[..=end]))?;
        new.steps = [&stored.steps[..=last], &new.steps[overlap + 1..]].concat();
        new.task = stored.task.clone();
    }
    new.unfinished &= stored.outcome.is_none();
    Some(())
}

/// Whether `window` is the end of `steps`. Its first observation may have been cut away, or be a summary.
fn ends_alike(steps: &[Step], window: &[Step]) -> bool {
    let Some(start) = steps.len().checked_sub(window.len()).filter(|&start| start > 0) else { return false };
    let is_same = |(index, (old, new)): (usize, (&Step, &Step))| {
        old.action == new.action && (index == 0 || old.observation == new.observation)
    };
    steps[start..].iter().zip(window).enumerate().all(is_same)
}
