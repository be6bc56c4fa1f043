use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use episodb::request::{Kind, Request, TextOrVector};

use crate::query::{QueryArgs, text_or_vector};
use crate::terminal::Output;
use crate::{input, numbers};

/// Find the episodes with the nearest tasks, and show their trajectories
#[derive(Args)]
#[command(group(ArgGroup::new("question").required(true)))]
pub struct Similar {
    /// The task to look for
    #[arg(long, value_name = "TEXT", group = "question")]
    task: Option<String>,
    /// A file of messages, whose task to look for, or - for standard input
    #[arg(long, value_name = "FILE", group = "question")]
    messages: Option<PathBuf>,
    /// A vector in place of the task, as numbers between commas
    #[arg(long, alias = "vector", value_name = "NUMBERS", value_parser = numbers::vector, group = "question")]
    task_vector: Option<TextOrVector>,
    /// How many episodes to show [default: 5]
    #[arg(short, value_name = "N")]
    k: Option<usize>,
    #[command(flatten)]
    common: QueryArgs,
}

impl Similar {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let task = text_or_vector(&self.task, &self.task_vector);
        let messages = input::conversation_if_given(&self.messages)?;
        self.common.answer(Kind::Similar, Request { task, messages, k: self.k, ..Request::default() }, out)
    }
}
