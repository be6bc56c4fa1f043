//! The default rule for one pair of objects: kinds decide, and similarity only gives partial credit.

// Each uses only those above it.
pub(super) mod link;

pub(super) mod alternatives;
mod condition;
mod prose;

mod goal;

mod matching;

pub(crate) use condition::check_conditions;
pub(super) use goal::{Goal, Member};
pub(super) use matching::{Constants, Matcher, Routed, Subject};
