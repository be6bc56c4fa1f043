//! The options of queries.

use std::num::NonZeroU16;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use episodb::Weights;
use episodb::request::TextOrVector;

use crate::filter::FilterArgs;
use crate::model::ModelArgs;
use crate::numbers;
use crate::scope::ReaderArgs;

#[derive(Args)]
pub struct QueryArgs {
    #[command(flatten)]
    pub database: ReaderArgs,
    /// Answer each query of this JSON Lines file or, for -, each line of standard input as it comes
    #[arg(long, value_name = "FILE", group = "question")]
    pub queries: Option<PathBuf>,
    /// The share of the true best hits to find, where an index saves time [default: 0.95, or 1 for match]
    #[arg(long, value_name = "R", value_parser = numbers::recall, conflicts_with = "exact")]
    pub recall: Option<f32>,
    /// Leave out what scores less than this
    #[arg(long, value_name = "SCORE", value_parser = numbers::score)]
    pub min_score: Option<f32>,
    /// Say how the hits were found
    #[arg(long)]
    pub plan: bool,
    #[command(flatten)]
    pub model: ModelArgs,
    #[command(flatten)]
    pub engine: EngineArgs,
    #[command(flatten)]
    pub filter: FilterArgs,
}

#[derive(Args)]
pub struct EngineArgs {
    /// Find the true best hits, and use no index. Rewards and evaluations are always exact
    #[arg(long)]
    pub exact: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroU16>,
}

impl EngineArgs {
    pub fn start(&self) -> Result<()> {
        if let Some(threads) = self.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads.get().into()).build_global()?;
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Weights (a tuned database may have other defaults)")]
pub struct WeightArgs {
    /// How much the task counts [default: 0.30]
    #[arg(long, value_name = "WEIGHT", value_parser = numbers::weight)]
    task_weight: Option<f32>,
    /// How much the observation counts [default: 0.35]
    #[arg(long, value_name = "WEIGHT", value_parser = numbers::weight)]
    observation_weight: Option<f32>,
    /// How much the recent actions count [default: 0.35]
    #[arg(long, value_name = "WEIGHT", value_parser = numbers::weight)]
    history_weight: Option<f32>,
    /// How much the state counts [default: 0.35]
    #[arg(long, value_name = "WEIGHT", value_parser = numbers::weight)]
    state_weight: Option<f32>,
}

impl WeightArgs {
    pub fn to_weights(&self) -> Weights {
        let weights = self.task_weight.into_iter().fold(Weights::new(), Weights::task);
        let weights = self.observation_weight.into_iter().fold(weights, Weights::observation);
        let weights = self.state_weight.into_iter().fold(weights, Weights::state);
        self.history_weight.into_iter().fold(weights, Weights::history)
    }
}

/// A facet that has one flag for its text and another for its vector.
pub fn text_or_vector(text: &Option<String>, vector: &Option<TextOrVector>) -> Option<TextOrVector> {
    vector.clone().or_else(|| text.as_deref().map(Into::into))
}
