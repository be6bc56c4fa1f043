//! How close a state is to a goal.

mod assignment;
mod ceilings;
mod explanation;
mod memo;
mod names;
mod phrases;
mod routing;
mod rule;
mod scorer;
mod strict;
mod tracker;

pub(crate) use ceilings::BlockCeilings;
pub use explanation::{AttributeRoute, Explanation, ObjectRoute};
pub(crate) use rule::NEARLY_ONE;
pub use rule::Rule;
pub use scorer::{Candidate, Scorer};
pub(crate) use tracker::Tracker;
