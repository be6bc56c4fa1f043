//! The suggestion query: given what happened next to others, what should I do?

// Each uses only those above it.
mod terms;
mod tuning;

mod alignment;
mod scene;

mod usage;

mod analogy;

mod fit;
mod likeness;
mod milestones;
mod relevance;
mod rewriting;

mod ballot;
mod prospects;

mod outcomes;

mod election;

mod suggestion;

mod query;

pub use query::Suggestions;
pub use suggestion::Suggestion;
