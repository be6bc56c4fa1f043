//! Counting the ways in which failed runs part from successful ones.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::arguments::Mismatch;
use super::diagnosis::{Argument, Comparison, Divergence, DivergenceKind as Kind};
use super::differences::{Successes, Weight};
use super::excerpt::{contrasted, error_in, excerpt};
use super::run::{Run, calls};
use crate::Snapshot;
use crate::calls::Call;
use crate::error::Result;

/// How many of the last successful runs a failed one is compared with.
const SUCCESSES: usize = 32;
/// How many of the arguments that differ are given.
const ARGUMENTS: usize = 5;

/// What the runs of one divergence have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    kind: Kind,
    tool: Option<String>,
    instead_of: Option<String>,
    argument: Option<String>,
}

struct Tally {
    runs: Vec<Comparison>,
    tasks: HashSet<usize>,
    weight: Weight,
}

#[derive(Default)]
pub(super) struct Divergences(BTreeMap<Key, Tally>);

impl Divergences {
    /// Compares each of the `failed` runs, which come with their tasks' numbers, with the nearest of the
    /// `successful`.
    pub fn add(
        &mut self,
        snapshot: &Snapshot,
        failed: &[(usize, &Run)],
        successful: &[&Run],
        same_task: bool,
    ) -> Result<()> {
        if failed.is_empty() || successful.is_empty() {
            return Ok(());
        }
        let successful = &successful[successful.len().saturating_sub(SUCCESSES)..];
        let steps = successful.iter().map(|run| run.episode.steps()).collect::<Result<Vec<_>>>()?;
        let made = Vec::from_iter(steps.iter().map(|steps| calls(steps)));
        let paths = Vec::from_iter(made.iter().map(Vec::from_iter));
        let successes = Successes::new(&paths, same_task);
        for &(task, run) in failed {
            snapshot.interrupt().check()?;
            let steps = run.episode.steps()?;
            let own = calls(&steps);
            let Some((nearest, differences)) = successes.compare(&Vec::from_iter(&own)) else { continue };
            let gravest = differences.iter().min_by_key(|difference| difference.weight);
            let (ours, theirs) =
                gravest.map_or((None, None), |it| (own.get(it.failed), made[nearest].get(it.successful)));
            let (kind, weight, mismatches) = gravest
                .map_or((Kind::Unexplained, Weight::Usual, &[][..]), |it| {
                    (it.kind, it.weight, &it.mismatches)
                });
            let tally = self.0.entry(Key::new(kind, ours, theirs, mismatches.first()));
            let tally = tally.or_insert_with(|| Tally { runs: Vec::new(), tasks: HashSet::new(), weight });
            tally.weight = tally.weight.min(weight);
            tally.tasks.insert(task);
            let call = match kind {
                Kind::Extra => ours,
                Kind::Missing | Kind::Replaced => theirs,
                _ => None,
            };
            tally.runs.push(Comparison {
                failed: run.place(ours),
                successful: successful[nearest].place(theirs),
                same_task,
                call: call.map(|call| excerpt(call.exchange.text)),
                arguments: mismatches.iter().take(ARGUMENTS).map(argument).collect(),
                error: ours
                    .filter(|call| call.was_rejected())
                    .and_then(|call| call.exchange.result)
                    .map(error_in),
            });
        }
        Ok(())
    }

    pub fn ranked(self) -> Vec<Divergence> {
        let mut all = Vec::from_iter(self.0);
        all.sort_by_key(|(key, tally)| {
            (key.kind == Kind::Unexplained, Reverse((tally.runs.len(), tally.tasks.len())), tally.weight)
        });
        let divergence = |(key, Tally { runs, tasks, .. }): (Key, Tally)| {
            let (summary, Key { kind, tool, instead_of, argument }) = (key.summary(), key);
            let (count, tasks) = (runs.len() as u64, tasks.len() as u64);
            Divergence { kind, summary, tool, instead_of, argument, count, tasks, runs }
        };
        all.into_iter().map(divergence).collect()
    }
}

fn argument(Mismatch { path, values }: &Mismatch) -> Argument {
    let [failed, successful] = contrasted(path.key(), values.each_ref().map(Option::as_deref));
    Argument { path: excerpt(&path.exact), failed, successful }
}

impl Key {
    fn new(kind: Kind, failed: Option<&Call>, successful: Option<&Call>, first: Option<&Mismatch>) -> Self {
        let [ours, theirs] = [failed, successful].map(|call| call.map(|call| excerpt(call.exchange.tool)));
        let (tool, instead_of) = match kind {
            Kind::Missing => (theirs, None),
            Kind::Replaced | Kind::Order => (ours, theirs),
            _ => (ours, None),
        };
        let path =
            first.map(|first| &first.path.general).filter(|path| kind == Kind::Arguments && !path.is_empty());
        Self { kind, tool, instead_of, argument: path.map(|path| excerpt(path)) }
    }

    fn summary(&self) -> String {
        let [tool, other] = [&self.tool, &self.instead_of].map(|name| name.as_deref().unwrap_or_default());
        match (self.kind, &self.argument) {
            (Kind::Arguments, Some(argument)) => format!("called {tool} with a different {argument}"),
            (Kind::Arguments, None) => format!("called {tool} with different arguments"),
            (Kind::Missing, _) => format!("left out a call of {tool}"),
            (Kind::Extra, _) => format!("made an extra call of {tool}"),
            (Kind::Replaced, _) => format!("called {tool} instead of {other}"),
            (Kind::Rejected, _) => format!("had a call of {tool} rejected"),
            (Kind::Order, _) => format!("called {tool} before {other}"),
            (Kind::Unexplained, _) => "made much the same calls as a successful run".into(),
        }
    }
}
