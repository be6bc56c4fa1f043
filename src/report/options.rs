//! What a report is to show.

use crate::{Filter, Rule};

/// What a report shows. End a literal with `..Default::default()`, since fields may be added.
#[derive(Clone, Debug)]
pub struct Report {
    /// The page's title, such as the database's name.
    pub name: String,
    /// The episodes to report on.
    pub filter: Filter,
    /// The metadata keys that say which episodes are runs of one task, as for
    /// [`Snapshot::diagnose`](crate::Snapshot::diagnose).
    pub task_keys: Vec<String>,
    /// How states are scored.
    pub rule: Rule,
    /// The most episodes to show, which are the last ones added. The default is 1,000.
    pub max_episodes: usize,
    /// The most steps to show of an episode, which are its first and its last ones. The default is 200.
    pub steps_shown: usize,
}

impl Default for Report {
    fn default() -> Self {
        Self {
            name: "Episodes".into(),
            filter: Filter::new(),
            task_keys: Vec::new(),
            rule: Rule::new(),
            max_episodes: 1000,
            steps_shown: 200,
        }
    }
}
