use anyhow::Result;
use clap::Args;
use episodb::request::{Kind, Request};

use crate::numbers;
use crate::query::RankingArgs;
use crate::terminal::Output;

/// Suggest your next action, by analogy with what was done in situations like yours
#[derive(Args)]
pub struct Suggest {
    /// An action that you may take. Repeat it for each, and only these are suggested
    #[arg(long, value_name = "ACTION", conflicts_with = "queries")]
    admissible: Option<Vec<String>>,
    /// How many actions to show [default: 3]
    #[arg(short, value_name = "N")]
    k: Option<usize>,
    /// Leave out the actions whose confidence is less than this. The database must be tuned
    #[arg(long, value_name = "P", value_parser = numbers::share)]
    min_confidence: Option<f32>,
    /// How many episodes vote [default: 40]
    #[arg(long, value_name = "N")]
    voters: Option<usize>,
    /// How many steps ahead each voter looks [default: 5]
    #[arg(long, value_name = "N")]
    horizon: Option<usize>,
    /// How many of each action's votes to show [default: 3]
    #[arg(long, value_name = "N")]
    evidence: Option<usize>,
    #[command(flatten)]
    situation: RankingArgs,
}

impl Suggest {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let Self { admissible, k, min_confidence, voters, horizon, evidence, situation } = self;
        situation.answer(
            Kind::Suggest,
            Request { admissible, k, min_confidence, voters, horizon, evidence, ..Request::default() },
            out,
        )
    }
}
