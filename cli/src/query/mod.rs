//! What the query commands share: their options, and answering one query or a file of them.

mod hits;
mod options;
mod runner;

pub use hits::{write_actions, write_hit_heading, write_hits};
pub use options::{EngineArgs, QueryArgs, WeightArgs, input};
pub use runner::{Question, answer};
