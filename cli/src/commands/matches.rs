use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use episodb::request::{Kind, Request};

use crate::input;
use crate::query::QueryArgs;
use crate::states::RuleArgs;
use crate::terminal::Output;

/// Find the steps whose states best satisfy a partial one
#[derive(Args)]
#[command(group(ArgGroup::new("question").required(true)))]
pub struct Match {
    /// The objects and attributes to look for, or - for standard input
    #[arg(long, value_name = "FILE", group = "question")]
    state: Option<PathBuf>,
    /// How many steps to show [default: 10]
    #[arg(short, value_name = "N")]
    k: Option<usize>,
    /// Show how each part of yours was routed and scored
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    common: QueryArgs,
    #[command(flatten)]
    rule: RuleArgs,
}

impl Match {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let (state, explain, rule) =
            (input::state_if_given(&self.state)?, Some(self.explain), Some(self.rule.to_rule()));
        self.common.answer(
            Kind::Match,
            Request { state, k: self.k, explain, rule, ..Request::default() },
            out,
        )
    }
}
