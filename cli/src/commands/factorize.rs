use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use episodb::Database;
use episodb::OpenOptions;
use episodb::factorize::{Factorize as Options, Failure, Summary};
use episodb::import::ToolResults;
use episodb::llm::{ChatFactorizer, Factorizer, LlmError};

use crate::filter::FilterArgs;
use crate::llm::LlmArgs;
use crate::model::ModelArgs;
use crate::scope::ScopeArgs;
use crate::terminal::{Output, count, escape, progress};
use crate::writer::WriterArgs;

/// Derive states and goals from the episodes' text with a language model. Run it again to resume
#[derive(Args)]
pub struct Factorize {
    #[command(flatten)]
    database: WriterArgs,
    /// Derive the states from the JSON that tools returned, with no language model
    #[arg(long, conflicts_with_all = ["url", "llm"])]
    states_from_results: bool,
    /// How many episodes to work on at a time
    #[arg(short, long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Replace the states and goals that episodes have, but for those already redone under this label
    /// [default: the language model's name]
    #[arg(long, value_name = "LABEL", num_args = 0..=1, require_equals = true)]
    redo: Option<Option<String>>,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    llm: LlmArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Factorize {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let options = self.scope.over_bases(self.database.serving().models(self.model.models()))?;
        let open = if self.scope.base.is_empty() { OpenOptions::open } else { OpenOptions::open_or_create };
        self.scope.confine(&open(&options, &self.database.path)?)?.close_after(|database| {
            match self.states_from_results {
                true => self.work(database, ToolResults, "tool results".into(), out),
                false => self.work(database, ChatFactorizer::new(self.llm.client()?), self.llm.model()?, out),
            }
        })
    }

    fn work<F>(&self, database: &Database, factorizer: F, name: String, out: &mut Output) -> Result<()>
    where
        F: Factorizer<Error = LlmError> + Send + Sync + 'static,
    {
        let redo = self.redo.clone().map(|label| label.unwrap_or(name));
        let options = Options { filter: self.filter.to_filter(), redo, jobs: self.jobs.into() };
        let (bar, mut told) = (progress::items("Factorizing", 0), 0);
        let summary = options.run(database, factorizer, move |so_far| {
            for Failure { episode, cause, .. } in &so_far.failed[told..] {
                progress::remark(format_args!("episode {} failed: {}", escape(episode), escape(cause)));
            }
            told = so_far.failed.len();
            bar.set_position(so_far.factorized + told as u64);
            bar.set_length(bar.position() + so_far.remaining);
        })?;
        let Summary { skipped, remaining, .. } = summary;
        let (done, failed) = (count(summary.factorized, "episode"), summary.failed.len() as u64);
        let rest = format!("{skipped} needed nothing, {failed} failed, {remaining} not reached");
        out.summary(format_args!("Factorized {done}; {rest}."), &summary)?;
        summary.stopped_by.map_or(Ok(()), Err).context("stopped early (the same command resumes)")?;
        let episodes = count(failed, "episode");
        ensure!(failed == 0, "{episodes} failed, and stayed as before; the same command tries again");
        Ok(())
    }
}
