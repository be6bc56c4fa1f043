//! The query: going through the episodes, and choosing which to compare.

use super::diagnosis::{Diagnosis, Outcomes};
use super::divergences::Divergences;
use super::run::Run;
use super::tasks::{Group, by_task, grouped};
use super::tools::Tools;
use crate::error::Result;
use crate::query::Verdict;
use crate::{Filter, Snapshot};

impl Snapshot {
    /// Says [why](crate::diagnose) the episodes that pass `filter` fail. It needs the feature `import`, and
    /// no model.
    ///
    /// Episodes are runs of one task if they have the same values of the metadata `task_keys`. If you give
    /// none, the usual ones such as `task_id` are looked for. Episodes that lack them are grouped by their
    /// task's text.
    pub fn diagnose(&self, task_keys: &[String], filter: &Filter) -> Result<Diagnosis> {
        let (full_outcome, mut runs) = (self.full_outcome()?, Vec::new());
        let (mut outcomes, mut tools) = (Outcomes::default(), Tools::default());
        for episode in self.episodes_where(filter) {
            self.interrupt().check()?;
            let episode = episode?;
            let run = Run { verdict: Verdict::of(&episode.head(), full_outcome), episode };
            outcomes.count(run.verdict);
            tools.add(&run)?;
            runs.push(run);
        }
        let groups = by_task(&runs, task_keys)?;
        let divergences = self.divergences(&groups)?.ranked();
        Ok(Diagnosis {
            outcomes,
            compared: divergences.iter().map(|divergence| divergence.count).sum(),
            divergences,
            tools: tools.ranked(outcomes),
            tasks: groups.iter().filter(|group| group.runs.len() > 1).map(Group::task).collect(),
        })
    }

    fn divergences(&self, groups: &[Group]) -> Result<Divergences> {
        let mut found = Divergences::default();
        let mut compare = |runs: &[(usize, &Run)], same_task: bool| {
            // A task that was run several times is its own best evidence.
            let is_due = |&&(task, run): &&(usize, &Run)| {
                run.has_failed() && (same_task || groups[task].runs.len() == 1)
            };
            let failed = Vec::from_iter(runs.iter().filter(is_due).copied());
            let successful =
                Vec::from_iter(runs.iter().map(|&(_, run)| run).filter(|run| run.has_succeeded()));
            found.add(self, &failed, &successful, same_task)
        };
        let all = groups
            .iter()
            .enumerate()
            .flat_map(|(task, group)| group.runs.iter().map(move |&run| (task, run)));
        let all = Vec::from_iter(all);
        all.chunk_by(|one, next| one.0 == next.0).try_for_each(|runs| compare(runs, true))?;
        let worded = all.iter().filter_map(|&(task, run)| Some((pattern(run.episode.task()?)?, (task, run))));
        grouped(worded).iter().try_for_each(|(_, runs)| compare(runs, false))?;
        Ok(found)
    }
}

/// The words of a task that have no digit, in lower case, if it has any.
fn pattern(task: &str) -> Option<String> {
    let words = task.split_whitespace().filter(|word| !word.contains(|char: char| char.is_ascii_digit()));
    Some(Vec::from_iter(words).join(" ").to_lowercase()).filter(|words| !words.is_empty())
}
