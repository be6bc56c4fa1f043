//! The situation that `next`, `advise` and `suggest` are asked about, and how it is weighed.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use episodb::Weights;
use episodb::import::parse_time;
use episodb::request::{Kind, Request, TextOrVector};

use super::{QueryArgs, WeightArgs, text_or_vector};
use crate::states::RuleArgs;
use crate::terminal::Output;
use crate::{input, numbers};

#[derive(Args)]
#[command(group(ArgGroup::new("question").required(true).multiple(true)))]
pub struct SituationArgs {
    /// Your messages so far, in any shape that `import` reads, or - for standard input
    #[arg(long, value_name = "FILE", group = "question", conflicts_with = "queries")]
    messages: Option<PathBuf>,
    /// What you are trying to do
    #[arg(long, value_name = "TEXT", group = "question", conflicts_with = "queries")]
    task: Option<String>,
    /// A vector in place of the task, as numbers between commas
    #[arg(long, value_name = "NUMBERS", value_parser = numbers::vector)]
    #[arg(group = "question", conflicts_with_all = ["queries", "task"])]
    task_vector: Option<TextOrVector>,
    /// What you see now
    #[arg(long, value_name = "TEXT", group = "question", conflicts_with = "queries")]
    observation: Option<String>,
    /// A vector in place of the observation
    #[arg(long, value_name = "NUMBERS", value_parser = numbers::vector)]
    #[arg(group = "question", conflicts_with_all = ["queries", "observation"])]
    vector: Option<TextOrVector>,
    /// An action that you have taken. Repeat it, oldest first
    #[arg(long, value_name = "ACTION", group = "question", conflicts_with = "queries")]
    history: Vec<String>,
    /// The world as you know it, or - for standard input
    #[arg(long, value_name = "FILE", group = "question", conflicts_with = "queries")]
    state: Option<PathBuf>,
    #[command(flatten)]
    common: QueryArgs,
    #[command(flatten)]
    weights: WeightArgs,
}

impl SituationArgs {
    /// Answers with these options, and those of `own`.
    pub fn answer(&self, kind: Kind, own: Request, out: &mut Output) -> Result<()> {
        let typed = Request {
            messages: input::conversation_if_given(&self.messages)?,
            task: text_or_vector(&self.task, &self.task_vector),
            observation: text_or_vector(&self.observation, &self.vector),
            history: Some(self.history.iter().cloned().map(TextOrVector::Text).collect()),
            state: input::state_if_given(&self.state)?,
            weights: own.weights.or(Some(self.weights.to_weights())),
            ..own
        };
        self.common.answer(kind, typed, out)
    }
}

/// A situation, and the further ways in which `next` and `suggest` can rank.
#[derive(Args)]
pub struct RankingArgs {
    /// Rank by the reward gained toward this goal, whatever an episode's own task was
    #[arg(long, value_name = "FILE")]
    goal: Option<PathBuf>,
    /// Consider failed episodes too, and let outcomes only break ties
    #[arg(long)]
    include_failed: bool,
    /// Prefer recent steps: one this old has half the recency of a new one
    #[arg(long, value_name = "SECONDS", value_parser = numbers::positive)]
    half_life: Option<f64>,
    /// The time that recency is measured from [default: the present]
    #[arg(long, value_name = "TIME", value_parser = parse_time, requires = "half_life")]
    now: Option<f64>,
    #[command(flatten)]
    situation: SituationArgs,
    /// How much recency counts [default: 0.10]
    #[arg(long, value_name = "WEIGHT", value_parser = numbers::weight, requires = "half_life")]
    recency_weight: Option<f32>,
    #[command(flatten)]
    rule: RuleArgs,
}

impl RankingArgs {
    pub fn answer(&self, kind: Kind, own: Request, out: &mut Output) -> Result<()> {
        let weights = self.situation.weights.to_weights();
        let typed = Request {
            goal: input::state_if_given(&self.goal)?,
            include_failed: Some(self.include_failed),
            half_life: self.half_life,
            now: self.now,
            weights: Some(self.recency_weight.into_iter().fold(weights, Weights::recency)),
            rule: Some(self.rule.to_rule()),
            ..own
        };
        self.situation.answer(kind, typed, out)
    }
}
