//! The suggestion query: given what happened next to others, what should I do?
//!
//! The best hits of `next` are the voters. Each of their steps is compared with the present by a list of named
//! features, and the strongest vote for their actions, reworded by analogy. That is a poll. A model weighs its votes,
//! with the default weights or with those fitted to the file, and a tool's call then gets its arguments.

// Each group uses only those above it. Reading an episode:
mod terms;

mod history;

mod transcript;

// Relating it to the present.
mod alignment;
mod features;
mod usage;

mod analogy;

mod admissible;
mod milestones;
mod quoting;
mod rewriting;

// Voting.
mod votes;

mod outcomes;
mod steering;

mod ballot;

mod poll;

// Counting, and learning to count.
mod calibration;
mod fitting;

mod model;

mod validation;

// Asking a file.
#[cfg(feature = "import")]
mod arguments;
mod relevance;

mod reading;
mod suggestion;

mod cosines;

mod voters;

mod query;

#[cfg(feature = "import")]
pub use arguments::{Argument, ToolCall};
pub(crate) use model::Model;
pub use query::Suggestions;
pub(crate) use reading::Readings;
pub use suggestion::Suggestion;
pub(crate) use terms::split_call;
pub(crate) use validation::{FOLDS, Trial, Validation};
