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
    /// Compare everything by similarity, as the StateFactory paper does
    #[arg(long)]
    paper: bool,
    /// With --paper or --strict, let each object of a state serve at most one of the goal, as it does by default
    #[arg(long)]
    one_to_one: bool,
    /// The paper's rule, but a near miss earns little, the order of words counts, and progress is per object
    #[arg(long)]
    strict: bool,
}

impl RuleArgs {
    pub fn to_rule(&self) -> Rule {
        Rule::new().paper(self.paper).one_to_one(self.one_to_one).strict(self.strict)
    }
}
