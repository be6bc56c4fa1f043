//! The options of the reward rule.

use clap::Args;
use episodb::Rule;

use crate::filter::FilterArgs;
use crate::model::ModelArgs;
use crate::query::EngineArgs;

/// What the commands that score whole episodes have in common.
#[derive(Args)]
pub struct ScoringArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    #[command(flatten)]
    pub engine: EngineArgs,
    #[command(flatten)]
    pub rule: RuleArgs,
    #[command(flatten)]
    pub filter: FilterArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Reward rule")]
pub struct RuleArgs {
    /// Let each object of a state serve at most one object of the goal
    #[arg(long)]
    one_to_one: bool,
    /// Give little for a near miss, heed the order of words, and measure progress object by object
    #[arg(long)]
    strict: bool,
}

impl RuleArgs {
    pub fn to_rule(&self) -> Rule {
        Rule::new().one_to_one(self.one_to_one).strict(self.strict)
    }
}
