//! Comparing two versions of an episode whose id is [revisable](super::entry::IdKind::Revisable).

use super::growth::{Growth, extent, settled};
use super::keys::{CHAT, PARENT, SCORE};
use super::print::prefixes;
use crate::{Episode, Value};

/// What is remembered of one version.
#[derive(Clone)]
pub(super) struct Telling {
    chat: Option<String>,
    /// A hash of the task, and of each longer run of steps.
    hashes: Vec<u64>,
    /// How many steps there are up to the last action.
    done: usize,
    start: f64,
    extent: (f64, usize, usize),
    /// The metadata that may come late, or be corrected.
    late: Vec<(String, Value)>,
    is_judged: bool,
}

impl Telling {
    pub fn of(episode: &Episode) -> Self {
        let late = episode.metadata.iter().filter(|(key, _)| *key == PARENT || key.starts_with(SCORE));
        Self {
            chat: episode.metadata.get(CHAT).map(Value::to_string),
            hashes: prefixes(episode.task.as_text(), &episode.steps).map(|hash| hash as u64).collect(),
            done: episode.steps.len().min(settled(&episode.steps) + 1),
            start: episode.start_time.unwrap_or_default(),
            extent: extent(episode),
            late: late.map(|(key, value)| (key.clone(), value.clone())).collect(),
            is_judged: episode.outcome.is_some(),
        }
    }

    /// What it is to the `old` version. If each has steps that the other lacks, it is an episode of its own, and the
    /// error is an ending for its id.
    pub fn after(&self, old: &Self) -> Result<Growth, String> {
        let is_other_chat = self.chat.is_some() && old.chat.is_some() && self.chat != old.chat;
        let is_later = if self.hashes == old.hashes {
            self.is_judged && !old.is_judged
                || !is_other_chat && self.late.iter().any(|late| !old.late.contains(late))
        } else if is_other_chat {
            // A fork has the ids of the chat that it came from.
            let size = |telling: &Self| (telling.extent.1, telling.extent.2);
            (self.begins(old) || old.begins(self))
                .then(|| size(self) > size(old))
                .ok_or(self.chat.clone().unwrap_or_default())?
        } else {
            // A trace may be imported a part at a time.
            let is_one = self.begins(old) || old.begins(self) || self.spans(old) || old.spans(self);
            is_one
                .then_some(
                    self.extent > old.extent || self.extent.0 >= old.extent.0 && self.start < old.start,
                )
                .ok_or(format!("{:.0}", self.start * 1e3))?
        };
        Ok(if is_later { Growth::Grown } else { Growth::Known })
    }

    fn begins(&self, other: &Self) -> bool {
        self.hashes.get(self.done) == other.hashes.get(self.done)
    }

    fn spans(&self, other: &Self) -> bool {
        self.start <= other.start && self.extent.0 >= other.extent.0
    }
}
