//! Which episodes are runs of one task.

use std::collections::HashMap;
use std::hash::Hash;

use super::diagnosis::{Outcomes, Task};
use super::excerpt::excerpt;
use super::run::Run;
use crate::error::{Error, Result};
use crate::types::TASK_KEYS;
use crate::{EpisodeView, Secrets};

#[derive(PartialEq, Eq, Hash)]
enum Name<'r> {
    /// Keys, and their values.
    Metadata(Vec<(&'r str, String)>),
    Text(&'r str),
}

/// The runs of one task.
pub(super) struct Group<'r> {
    name: Name<'r>,
    pub runs: Vec<&'r Run>,
}

impl Group<'_> {
    pub fn task(&self) -> Task {
        let pair = |(key, value): &(&str, String)| format!("{key}={}", Secrets::new().mask_value(key, value));
        let name = match &self.name {
            Name::Metadata(pairs) => excerpt(&Vec::from_iter(pairs.iter().map(pair)).join(" ")),
            Name::Text(text) => excerpt(text),
        };
        let mut outcomes = Outcomes::default();
        self.runs.iter().for_each(|run| outcomes.count(run.verdict));
        Task { name, runs: self.runs.iter().map(|run| run.episode.id().to_owned()).collect(), outcomes }
    }
}

/// By the metadata `keys`, or the usual ones if there are none, and else by the task's text.
pub(super) fn by_task<'r>(runs: &'r [Run], keys: &'r [String]) -> Result<Vec<Group<'r>>> {
    let given = Vec::from_iter(keys.iter().map(String::as_str));
    let choices = if given.is_empty() { TASK_KEYS } else { &[&given[..]][..] };
    let named = runs.iter().map(|run| Ok((name(&run.episode, choices)?, run))).collect::<Result<Vec<_>>>()?;
    let is_keyed = named.iter().any(|(name, _)| matches!(name, Some(Name::Metadata(_))));
    if !is_keyed && !keys.is_empty() && !runs.is_empty() {
        return Err(Error::Invalid {
            place: format!("the task key {:?}", keys.join(" and ")),
            problem: "no episode has that metadata".into(),
        });
    }
    let groups = grouped(named.into_iter().filter_map(|(name, run)| Some((name?, run))));
    Ok(groups.into_iter().map(|(name, runs)| Group { name, runs }).collect())
}

fn name<'r>(episode: &'r EpisodeView, choices: &[&[&'r str]]) -> Result<Option<Name<'r>>> {
    let metadata = episode.metadata()?;
    let pairs = |keys: &&[&'r str]| {
        keys.iter().map(|&key| Some((key, metadata.get(key)?.plain_spelling()))).collect()
    };
    let text = episode.task().map(str::trim).filter(|task| !task.is_empty());
    Ok(choices.iter().find_map(pairs).map(Name::Metadata).or(text.map(Name::Text)))
}

/// The items of each key, in the order of their first ones.
pub(super) fn grouped<K: Eq + Hash, T>(items: impl IntoIterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let mut groups = HashMap::new();
    for (index, (key, item)) in items.into_iter().enumerate() {
        groups.entry(key).or_insert((index, Vec::new())).1.push(item);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_unstable_by_key(|(_, (first, _))| *first);
    groups.into_iter().map(|(key, (_, items))| (key, items)).collect()
}
