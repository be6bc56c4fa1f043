//! Factorizing many episodes, each in a commit of its own.

use super::pending::{Redo, starting_point};
use super::saver::{Saved, Saver};
use super::summary::{FactorizeError, Failure, Summary};
use super::workers::{Outcome, Workers};
use crate::error::Result;
use crate::llm::{Factorizer, LlmError};
use crate::{Database, Error, Filter, limits};

/// Which episodes to factorize, and how. End a literal with `..Default::default()`, since fields may be added.
#[derive(Clone, Debug)]
pub struct Factorize {
    /// The episodes to consider. An id that the database lacks is refused.
    pub filter: Filter,
    /// Replaces the states and goals that episodes have, but for those already redone under this label.
    pub redo: Option<String>,
    /// How many episodes to work on at a time. The default is 4.
    pub jobs: usize,
}

impl Default for Factorize {
    fn default() -> Self {
        Self { filter: Filter::new(), redo: None, jobs: 4 }
    }
}

impl Factorize {
    /// Gives states to the steps that lack them, and commits each episode as it is done.
    ///
    /// An error means that nothing was asked or stored. Once the work has begun, what ends it early is in
    /// [`Summary::stopped_by`]. `on_progress` is called at the start, and after each episode.
    pub fn run(
        &self,
        database: &Database,
        factorizer: impl Factorizer<Error = LlmError> + Send + Sync + 'static,
        mut on_progress: impl FnMut(&Summary),
    ) -> Result<Summary> {
        if self.jobs == 0 {
            return Err(Error::invalid("the jobs", "there must be at least one"));
        }
        limits::check("the run", self.jobs, "jobs", limits::JOBS)?;
        let mut summary = Summary::default();
        let redo = self.redo.as_deref().map(|label| Redo { label, goals: factorizer.derives_goals() });
        let ids = self.choose(database, redo, &mut summary)?;
        if !ids.is_empty() {
            summary.stopped_by = self
                .work(database, redo, ids, Workers::new(factorizer), &mut summary, &mut on_progress)
                .err();
        }
        Ok(summary)
    }

    fn choose(&self, database: &Database, redo: Option<Redo>, summary: &mut Summary) -> Result<Vec<String>> {
        let (snapshot, mut ids) = (database.snapshot()?, Vec::new());
        // A mistyped exclusion would spare nothing from a redo.
        self.filter.check_ids(snapshot.catalog())?;
        for episode in snapshot.episodes_where(&self.filter) {
            snapshot.interrupt().check()?;
            let episode = episode?;
            // A copy of a base's episode would stand in the way of the base's later versions.
            match starting_point(&episode, redo)?.filter(|_| episode.base().is_none()) {
                Some(episode) => ids.push(episode.id),
                None => summary.skipped += 1,
            }
        }
        summary.remaining = ids.len() as u64;
        Ok(ids)
    }

    fn work(
        &self,
        database: &Database,
        redo: Option<Redo>,
        ids: Vec<String>,
        mut workers: Workers,
        summary: &mut Summary,
        on_progress: &mut dyn FnMut(&Summary),
    ) -> Result<(), FactorizeError> {
        let (saver, mut waiting) = (Saver::new(database, redo)?, ids.into_iter());
        let interrupt = database.snapshot()?.interrupt().clone();
        on_progress(summary);
        while summary.remaining > 0 {
            let (episode, saved) = match (workers.busy < self.jobs).then(|| waiting.next()).flatten() {
                Some(id) if begin(database, redo, &id, &mut workers)? => continue,
                Some(id) => (id, Saved::Unneeded),
                None => match workers.wait(&interrupt)? {
                    Outcome { before, after: Ok(after) } => (after.id.clone(), saver.save(&before, after)?),
                    Outcome { before, after: Err(failure) } => {
                        (before.id, Saved::Refused { cause: failure.to_string(), kind: failure.cause.kind() })
                    }
                },
            };
            match saved {
                Saved::Committed => summary.factorized += 1,
                Saved::Unneeded => summary.skipped += 1,
                Saved::Refused { cause, kind } => summary.failed.push(Failure { episode, cause, kind }),
            }
            summary.remaining -= 1;
            on_progress(summary);
        }
        Ok(())
    }
}

/// False if another writer has deleted or factorized the episode since it was chosen.
fn begin(
    database: &Database,
    redo: Option<Redo>,
    id: &str,
    workers: &mut Workers,
) -> Result<bool, FactorizeError> {
    let Some(stored) = database.snapshot()?.episode(id)? else { return Ok(false) };
    let Some(episode) = starting_point(&stored, redo)? else { return Ok(false) };
    workers.start(stored.to_episode()?, episode).map(|()| true)
}
