//! What the query commands share: their options, and answering one query or a file of them.

mod hits;
mod options;
mod plan;
mod runner;
mod situation;

pub use hits::{ending, write_actions, write_hit_heading, write_hits};
pub use options::{EngineArgs, QueryArgs, WeightArgs, input};
pub use plan::{PlanJson, Planned};
pub use runner::{Question, answer};
pub use situation::{Setting, SituationArgs};
