use anyhow::Result;
use clap::Args;
use episodb::request::{Kind, Request};

use crate::query::RankingArgs;
use crate::terminal::Output;

/// Find what happened next in the stored situations most like yours
#[derive(Args)]
pub struct Next {
    /// With a goal, how many of the most similar episodes to choose among [default: 10]
    #[arg(long, value_name = "N")]
    pool: Option<usize>,
    /// How many episodes to show [default: 3]
    #[arg(short, value_name = "N")]
    k: Option<usize>,
    /// How many steps to follow each for [default: 5]
    #[arg(long, value_name = "N")]
    horizon: Option<usize>,
    /// How many steps to show from before each match [default: 1]
    #[arg(long, value_name = "N")]
    preceding: Option<usize>,
    /// Print the hits for a language model's prompt, in at most this many bytes [default: 2000]
    #[arg(long, value_name = "BYTES", num_args = 0..=1, default_missing_value = "2000")]
    prompt: Option<usize>,
    #[command(flatten)]
    situation: RankingArgs,
}

impl Next {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let Self { pool, k, horizon, preceding, prompt, situation } = self;
        situation.answer(
            Kind::Next,
            Request { pool, k, horizon, preceding, prompt, ..Request::default() },
            out,
        )
    }
}
