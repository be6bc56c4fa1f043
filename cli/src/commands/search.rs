use anyhow::Result;
use clap::{ArgGroup, Args};
use episodb::request::{Kind, Request, TextOrVector};

use crate::numbers;
use crate::query::{QueryArgs, text_or_vector};
use crate::terminal::Output;

/// Find the steps with the nearest observations
#[derive(Args)]
#[command(group(ArgGroup::new("question").required(true)))]
pub struct Search {
    /// The observation to look for
    #[arg(long, value_name = "TEXT", group = "question")]
    observation: Option<String>,
    /// A vector in its place, as numbers between commas
    #[arg(long, value_name = "NUMBERS", value_parser = numbers::vector, group = "question")]
    vector: Option<TextOrVector>,
    /// How many steps to show [default: 10]
    #[arg(short, value_name = "N")]
    k: Option<usize>,
    #[command(flatten)]
    common: QueryArgs,
}

impl Search {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let observation = text_or_vector(&self.observation, &self.vector);
        self.common.answer(Kind::Search, Request { observation, k: self.k, ..Request::default() }, out)
    }
}
