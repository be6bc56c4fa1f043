//! A trial of a Harbor job, which keeps the verdict in `result.json`, beside the folder `agent`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use serde::Deserialize;

use crate::Episode;
use crate::import::entry::Context;
use crate::import::keys::SCORE;
use crate::import::records::read_value;
use crate::json::{Fault, Parsed};

#[derive(Deserialize)]
struct Trial {
    task_name: Option<String>,
    trial_name: Option<String>,
    verifier_result: Option<Verdict>,
}

#[derive(Deserialize)]
struct Verdict {
    rewards: Option<BTreeMap<String, f64>>,
}

/// Adds what the trial's result says, if the trajectory that is being read has one yet.
pub(super) fn judge(episode: &mut Episode, context: &Context) -> Parsed<()> {
    let path = context.path.and_then(|path| std::path::absolute(path).ok()).unwrap_or_default();
    let Some(folder) = path.parent().filter(|folder| folder.ends_with("agent")) else { return Ok(()) };
    let path = folder.with_file_name("result.json");
    let trial: Trial = match File::open(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(Fault::new(format!("cannot read {}: {error}", path.display()))),
        Ok(mut file) => read_value(&path.display().to_string(), &mut file, |trial| trial.parse())
            .map_err(|error| Fault::new(error.to_string()))?,
    };
    let names = [("task_name", trial.task_name), ("trial_name", trial.trial_name)];
    episode.metadata.extend(names.into_iter().filter_map(|(key, name)| Some((key.to_owned(), name?.into()))));
    let rewards = trial.verifier_result.and_then(|verdict| verdict.rewards).unwrap_or_default();
    let only = rewards.values().next().filter(|_| rewards.len() == 1);
    episode.outcome = rewards.get("reward").or(only).copied().or(episode.outcome);
    if rewards.len() > 1 {
        episode
            .metadata
            .extend(rewards.into_iter().map(|(name, reward)| (format!("{SCORE}{name}"), reward.into())));
    }
    Ok(())
}
