use anyhow::Result;
use clap::{ArgGroup, Args};
use episodb::request::{Kind, Request, TextOrVector};
use episodb::{ErrorKind, TextField};

use crate::names::one_of;
use crate::numbers;
use crate::query::{QueryArgs, text_or_vector};
use crate::terminal::Output;

/// Search the tasks, observations, actions and thoughts, by words and by meaning
#[derive(Args)]
#[command(group(ArgGroup::new("question").required(true)))]
#[command(
    override_usage = "episodb search [OPTIONS] <DB> <TEXT|--observation <TEXT>|--vector <NUMBERS>|--queries <FILE>>"
)]
pub struct Search {
    /// Rank by words alone, which needs no model
    #[arg(long, conflicts_with_all = ["observation", "vector"])]
    words: bool,
    /// Look only in these fields, given between commas or by repeating the option
    #[arg(long, value_name = "FIELD", value_parser = one_of!(TextField), value_delimiter = ',')]
    #[arg(conflicts_with_all = ["observation", "vector"])]
    field: Option<Vec<TextField>>,
    /// In place of TEXT: find the steps with the nearest observations, by vectors alone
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
    /// What to look for. Words between "double quotes" must stand together
    #[arg(group = "question", allow_hyphen_values = true, help_heading = None)]
    text: Option<String>,
}

impl Search {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let Self { text, words, field: fields, k, .. } = self;
        let observation = text_or_vector(&self.observation, &self.vector);
        let request = Request { text, words: Some(words), fields, observation, k, ..Request::default() };
        let is_by_meaning = request.text.is_some() && !words;
        self.common.answer(Kind::Search, request, out).map_err(|error| match ErrorKind::of(&*error) {
            Some(ErrorKind::Embedder | ErrorKind::UnknownModel) if is_by_meaning => {
                error.context("cannot search by meaning (--words needs no model)")
            }
            _ => error,
        })
    }
}
