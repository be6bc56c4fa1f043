//! How close a state is to a goal.

// Each group uses only those above it.
mod assignment;
mod memo;
mod overlay;
mod rule;
mod words;

mod phrases;

// What one object of a goal scores against one of a state, by each rule.
mod paper;
mod sound;

mod pairs;

mod names;
mod tracker;
mod transitions;

mod ceilings;
mod explanation;
mod progress;
mod scorer;
mod table;

pub(crate) use ceilings::BlockCeilings;
pub use explanation::{AttributeRoute, Explanation, ObjectRoute, Shortfall};
pub(crate) use progress::Progress;
pub(crate) use rule::NEARLY_ONE;
pub use rule::Rule;
pub use scorer::{Candidate, Scorer};
pub(crate) use sound::check_conditions;
#[cfg(feature = "import")]
pub(crate) use sound::link::is_identifier;
pub(crate) use table::Table;
pub(crate) use tracker::Tracker;
