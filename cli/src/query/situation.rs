//! The situation that `next` and `suggest` are asked about, and how it is weighed.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use clap::{ArgGroup, Args};
use episodb::import::{QueryInput, QueryLine};
use episodb::{Situation, State, Weights};

use super::{QueryArgs, WeightArgs, input};
use crate::numbers;
use crate::states::{RuleArgs, read_state};

#[derive(Args)]
#[command(group(ArgGroup::new("question").required(true).multiple(true)))]
pub struct SituationArgs {
    /// What you are trying to do
    #[arg(long, value_name = "TEXT", group = "question", conflicts_with = "queries")]
    task: Option<String>,
    /// A vector in place of the task, as numbers between commas
    #[arg(long, value_name = "NUMBERS", value_parser = numbers::vector)]
    #[arg(group = "question", conflicts_with_all = ["queries", "task"])]
    task_vector: Option<QueryInput>,
    /// What you see now
    #[arg(long, value_name = "TEXT", group = "question", conflicts_with = "queries")]
    observation: Option<String>,
    /// A vector in place of the observation
    #[arg(long, value_name = "NUMBERS", value_parser = numbers::vector)]
    #[arg(group = "question", conflicts_with_all = ["queries", "observation"])]
    vector: Option<QueryInput>,
    /// An action that you have taken. Repeat it, oldest first
    #[arg(long, value_name = "ACTION", group = "question", conflicts_with = "queries")]
    history: Vec<String>,
    /// The world as you know it, or - for standard input
    #[arg(long, value_name = "FILE", group = "question", conflicts_with = "queries")]
    state: Option<PathBuf>,
    /// Rank by the reward gained toward this goal, whatever an episode's own task was
    #[arg(long, value_name = "FILE")]
    goal: Option<PathBuf>,
    /// Consider failed episodes too, and let outcomes only break ties
    #[arg(long)]
    pub include_failed: bool,
    /// Prefer recent steps: one this old has half the recency of a new one
    #[arg(long, value_name = "SECONDS", value_parser = numbers::positive)]
    half_life: Option<f64>,
    /// The time that recency is measured from [default: the present]
    #[arg(long, value_name = "TIME", value_parser = numbers::time, requires = "half_life")]
    now: Option<f64>,
    #[command(flatten)]
    pub common: QueryArgs,
    #[command(flatten)]
    weights: WeightArgs,
    /// How much recency counts [default: 0.10]
    #[arg(long, value_name = "WEIGHT", value_parser = numbers::weight, requires = "half_life")]
    recency_weight: Option<f32>,
    #[command(flatten)]
    pub rule: RuleArgs,
}

impl SituationArgs {
    /// The query of the command line.
    pub fn typed(&self) -> Result<QueryLine> {
        let mut typed = QueryLine::default();
        typed.task = input(&self.task, &self.task_vector);
        typed.observation = input(&self.observation, &self.vector);
        typed.history = self.history.iter().cloned().map(QueryInput::Text).collect();
        typed.state = self.state.as_deref().map(read_state).transpose()?;
        Ok(typed)
    }

    pub fn prepare(&self) -> Result<Setting> {
        let now = self.now.unwrap_or(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64());
        Ok(Setting {
            weights: self.recency_weight.into_iter().fold(self.weights.to_weights(), Weights::recency),
            now,
            half_life: self.half_life,
            goal: self.goal.as_deref().map(read_state).transpose()?,
        })
    }
}

/// What is the same for each query of a run.
pub struct Setting {
    pub weights: Weights,
    now: f64,
    half_life: Option<f64>,
    goal: Option<State>,
}

impl Setting {
    pub fn situation<'q>(&self, line: &'q QueryLine) -> Situation<'q> {
        self.half_life
            .into_iter()
            .fold(line.situation(), |situation, half_life| situation.recency(self.now, half_life))
    }

    pub fn goal<'q>(&'q self, line: &'q QueryLine) -> Option<&'q State> {
        line.goal.as_ref().or(self.goal.as_ref())
    }
}
