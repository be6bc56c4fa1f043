//! The questions that a snapshot answers.

// What is asked, and what comes back. Each group uses only those above it.
mod plan;
mod probe;
mod view;

mod continuation;
mod filter;
mod ordering;
mod situation;

mod shared_scan;
mod weights;

mod batch;

mod deletion;
mod episodes;
mod gain;
mod prompt;
mod rank;
mod stats;

mod nearest;
mod statistics;

mod weighted;

// The queries.
mod matches;
mod next;
mod rewards;
mod search;
mod similar;
mod text;

mod suggest;

#[cfg(feature = "request")]
pub(crate) use batch::answer_in_order;
#[cfg(feature = "import")]
pub(crate) use batch::sealed::Runnable;
pub use batch::{Query, run_batch};
pub use continuation::{Continuation, FacetScores, Gain};
pub(crate) use deletion::select_for_deletion;
pub use episodes::{Cursor, Episodes, Page};
#[cfg(feature = "request")]
pub(crate) use filter::Condition;
pub use filter::Filter;
pub use matches::Matches;
pub use next::Continuations;
pub use plan::Plan;
pub use probe::Probe;
pub use prompt::render_prompt;
pub(crate) use rank::selection::Selections;
pub use rewards::{RewardCurve, Rewards};
pub use search::{Search, StepHit};
pub(crate) use shared_scan::NearestTo;
pub use similar::{EpisodeHit, Similar};
pub use situation::Situation;
pub(crate) use statistics::Statistics;
pub use stats::Stats;
#[cfg(feature = "import")]
pub(crate) use stats::Verdict;
pub(crate) use stats::group_by;
#[cfg(feature = "import")]
pub use suggest::{Argument, ToolCall};
pub(crate) use suggest::{FOLDS, Model, Readings, Trial, Validation, split_call};
pub use suggest::{Suggestion, Suggestions};
#[cfg(feature = "import")]
pub(crate) use text::familiarity;
pub use text::{Snippet, TextHit, TextSearch};
pub use view::{EpisodeView, StepView};
pub use weights::Weights;
