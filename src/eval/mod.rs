//! Measuring how well a database answers, on its own episodes, and [fitting](crate::Database::tune) it to them.
//!
//! ```
//! use episodb::eval::{Actions, Query};
//! # use episodb::{Database, Episode, Step};
//! # let memory = Database::options().embedder(episodb_testkit::WordEmbedder(32)).in_memory()?;
//! let step = Step::new().observation("The kettle is empty.").action("fill kettle");
//! memory.insert(["monday", "tuesday"].map(|id| Episode::new(id).step(step.clone())))?;
//!
//! let accuracy = Actions { query: Query::Next, ..Default::default() }.run(&memory.snapshot()?, || {})?;
//! assert_eq!((accuracy.action_accuracy, accuracy.steps), (1.0, 2));
//! # Ok::<(), episodb::Error>(())
//! ```

// Each group uses only those above it.
mod epic;
mod questions;
mod representation;
mod verdicts;

mod facets;

mod tuning;

mod actions;
mod rewards;

pub use actions::{Accuracy, Actions, Query};
pub use representation::Representation;
pub use rewards::{Epic, Rewards};
#[cfg(feature = "unstable")]
#[doc(hidden)]
pub use tuning::fit_defaults;
pub use tuning::{Fit, Tuning};

fn nothing_to_evaluate(lack: &'static str) -> crate::Error {
    crate::Error::invalid("there is nothing to evaluate", lack)
}
