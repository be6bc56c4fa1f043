mod saver;
mod workers;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use episodb::llm::ChatFactorizer;
use episodb::{Database, Snapshot};
use serde::Serialize;

use self::saver::{Saved, Saver};
use self::workers::{Job, Outcome};
use crate::filter::FilterArgs;
use crate::llm::LlmArgs;
use crate::model::ModelArgs;
use crate::terminal::{Output, count, escape, note, progress};
use crate::writer::{WriterArgs, change_and_close};

/// Derive states and goals from the episodes' text with a language model. Run it again to resume
#[derive(Args)]
pub struct Factorize {
    #[command(flatten)]
    database: WriterArgs,
    /// How many episodes to work on at a time
    #[arg(short, long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Replace the states and goals that episodes have, but for those already redone under this label
    /// [default: the language model's name]
    #[arg(long, value_name = "LABEL", num_args = 0..=1, require_equals = true)]
    redo: Option<Option<String>>,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    llm: LlmArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Default, Serialize)]
struct Report {
    factorized: u64,
    /// Those that needed nothing, or were deleted meanwhile.
    skipped: u64,
    failed: Vec<Failure>,
    /// Those that the run stopped before.
    remaining: u64,
}

#[derive(Serialize)]
struct Failure {
    episode: String,
    cause: String,
}

impl Factorize {
    pub fn run(self, out: &mut Output) -> Result<()> {
        change_and_close(self.database.open()?, |database| self.factorize(database, out))
    }

    fn factorize(&self, database: Database, out: &mut Output) -> Result<()> {
        let job = Job {
            factorizer: ChatFactorizer::new(self.llm.client()?),
            redo: self.redo.clone().map(|label| label.map_or_else(|| self.llm.model(), Ok)).transpose()?,
            database,
        };
        let mut report = Report::default();
        let ids = progress::during("Reading", || self.choose(&job, &job.database.snapshot()?, &mut report))?;
        let stopped = if ids.is_empty() { Ok(()) } else { self.work(Arc::new(job), ids, &mut report) };

        let (done, failed) = (count(report.factorized, "episode"), report.failed.len() as u64);
        let Report { skipped, remaining, .. } = report;
        out.summary(
            format_args!(
                "Factorized {done}; {skipped} needed nothing, {failed} failed, {remaining} not reached."
            ),
            &report,
        )?;
        stopped.context("stopped early (the same command resumes)")?;
        ensure!(
            failed == 0,
            "{} failed, and stayed as before; the same command tries again",
            count(failed, "episode")
        );
        Ok(())
    }

    fn choose(&self, job: &Job, snapshot: &Snapshot, report: &mut Report) -> Result<Vec<String>> {
        // A mistyped `--exclude` would spare nothing from `--redo`.
        for id in self.filter.ids() {
            ensure!(snapshot.episode(id)?.is_some(), "there is no episode {id:?}");
        }
        let mut ids = Vec::new();
        for episode in snapshot.episodes_where(&self.filter.to_filter())? {
            match job.starting_point(episode)? {
                Some(_) => ids.push(episode.id().to_owned()),
                None => report.skipped += 1,
            }
        }
        report.remaining = ids.len() as u64;
        Ok(ids)
    }

    fn work(&self, job: Arc<Job>, ids: Vec<String>, report: &mut Report) -> Result<()> {
        let saver = Saver::new(&job, self.model.for_database(&job.database.snapshot()?)?)?;
        let bar = progress::items("Factorizing", report.remaining);
        for (id, outcome) in workers::start(&job, ids, self.jobs.into())? {
            let saved = match outcome? {
                Outcome::Factorized { before, after } => saver.save(&id, &before, &after)?,
                Outcome::Unneeded => Saved::Unneeded,
                Outcome::Failed(cause) => Saved::Refused(cause.to_string()),
            };
            match saved {
                Saved::Committed => report.factorized += 1,
                Saved::Unneeded => report.skipped += 1,
                Saved::Refused(cause) => {
                    bar.suspend(|| note(format_args!("episode {} failed: {}", escape(&id), escape(&cause))))?;
                    report.failed.push(Failure { episode: id, cause });
                }
            }
            report.remaining -= 1;
            bar.inc(1);
        }
        ensure!(report.remaining == 0, "a worker thread died");
        Ok(())
    }
}
