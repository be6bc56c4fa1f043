//! Finding the episode that called a subagent, whose log is a file of its own.

use std::collections::{HashMap, HashSet};

use super::keys::{CHAT, PARENT, PARENT_CHAT};
use crate::{Episode, Filter, Result, Snapshot, Value};

/// When each episode of a chat began, and its id.
#[derive(Clone, Debug, Default)]
pub(super) struct Family {
    chats: HashMap<String, Vec<(f64, String)>>,
    /// The chats whose stored episodes are among those.
    looked_up: HashSet<String>,
}

impl Family {
    pub fn add(&mut self, id: &str, episode: &Episode) {
        self.note(id, episode.start_time, [CHAT, PARENT_CHAT].map(|key| episode.metadata.get(key)));
    }

    /// Claude Code's subagents share their parent's chat, and call none themselves.
    fn note(&mut self, id: &str, start: Option<f64>, [chat, parent_chat]: [Option<&Value>; 2]) {
        if let (Some(Value::Text(name)), Some(start), true) = (chat, start, chat != parent_chat) {
            self.chats.entry(name.clone()).or_default().push((start, id.to_owned()));
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other
            .chats
            .into_iter()
            .for_each(|(chat, episodes)| self.chats.entry(chat).or_default().extend(episodes));
    }

    /// A subagent's parent is the last episode of that chat to have begun before it.
    pub fn link(&mut self, episode: &mut Episode, stored: &Snapshot) -> Result<()> {
        let (Some(Value::Text(chat)), Some(start)) = (episode.metadata.get(PARENT_CHAT), episode.start_time)
        else {
            return Ok(());
        };
        if !self.chats.contains_key(chat) && self.looked_up.insert(chat.clone()) {
            for parent in stored.episodes_where(&Filter::new().metadata(CHAT, chat.as_str())) {
                let parent = parent?.to_episode()?;
                self.add(&parent.id, &parent);
            }
        }
        let earlier = self.chats.get(chat).into_iter().flatten().filter(|(began, _)| *began <= start);
        let parent = earlier.max_by(|one, other| one.0.total_cmp(&other.0));
        episode.metadata.extend(parent.map(|(_, id)| (PARENT.to_owned(), id.as_str().into())));
        Ok(())
    }
}
