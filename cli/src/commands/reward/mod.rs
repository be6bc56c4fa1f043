//! Rewards, of states that are given and of those that are stored.

mod given;
mod stored;

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use episodb::Snapshot;
use episodb::request::Request;

use crate::filter::FilterArgs;
use crate::scope::ScopeArgs;
use crate::states::ScoringArgs;
use crate::terminal::Output;
use crate::{input, numbers};

/// Score how close states are to a goal: those that you give, or else the stored ones
#[derive(Args)]
#[command(group(ArgGroup::new("subject").args(["db", "state", "queries"]).required(true).multiple(true)))]
#[command(group(ArgGroup::new("given").args(["state", "queries"]).conflicts_with(FilterArgs::GROUP)))]
#[command(group(ArgGroup::new("origin").args(["db", "from"]).multiple(true)))]
pub struct Reward {
    /// The database file. With states of your own it is optional, and only lends its model and its vectors
    db: Option<PathBuf>,
    /// A state to score, or - for standard input. May be repeated
    #[arg(long, value_name = "FILE", requires = "goal")]
    state: Vec<PathBuf>,
    /// Score each line of this JSON Lines file: a "state", and optionally an "id" and its own "goal"
    #[arg(long, visible_alias = "candidates", value_name = "FILE")]
    queries: Option<PathBuf>,
    /// The goal. For stored states it takes the place of their own
    #[arg(long, value_name = "FILE")]
    goal: Option<PathBuf>,
    /// The present state: rank the others by their gain over it
    #[arg(long, value_name = "FILE", requires = "given", requires = "goal")]
    from: Option<PathBuf>,
    /// How many of the ranked states to show [default: all]
    #[arg(short, value_name = "N", requires = "from")]
    k: Option<usize>,
    /// Give the progress since each episode's first state, or since --from
    #[arg(long, requires = "origin")]
    progress: bool,
    /// Show where each part of the goal was routed, and what is still unmet
    #[arg(long)]
    explain: bool,
    /// The score from which an object of the goal counts as met
    #[arg(long, value_name = "SCORE", value_parser = numbers::share, default_value_t = 1.0, requires = "explain")]
    met_at: f32,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    common: ScoringArgs,
}

impl Reward {
    pub fn run(self, out: &mut Output) -> Result<()> {
        self.common.engine.start()?;
        let typed = Request {
            goal: input::state_if_given(&self.goal)?,
            from: input::state_if_given(&self.from)?,
            k: self.k,
            progress: Some(self.progress),
            explain: Some(self.explain),
            met_at: Some(self.met_at),
            rule: Some(self.common.rule.to_rule()),
            filter: Some(self.common.filter.to_filter()),
            ..Request::default()
        };
        let score =
            if self.state.is_empty() && self.queries.is_none() { stored::score } else { given::score };
        score(&self, &typed, out)
    }

    fn open(&self) -> Result<Snapshot> {
        let options = self.scope.over_bases(self.common.model.options())?;
        let database = self.db.as_ref().map_or_else(|| options.in_memory(), |db| options.open_read_only(db));
        Ok(self.scope.confine(&database?)?.snapshot()?)
    }
}
