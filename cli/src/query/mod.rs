//! What the query commands share: their options, and answering one query or a file of them.

mod answers;
mod options;
mod runner;
mod situation;

pub use options::{EngineArgs, QueryArgs, WeightArgs, text_or_vector};
pub use situation::{RankingArgs, SituationArgs};
