//! Why runs fail: where they part from successful runs of their tasks, and how each tool fares.
//!
//! ```
//! use episodb::{BuiltinModel, Database, Episode, Filter, Step};
//!
//! let run = |id: &str, call: &str, outcome| {
//!     Episode::new(id).task("refund order 7").outcome(outcome).step(Step::new().action(call))
//! };
//! let memory = Database::in_memory()?.with_embedder(BuiltinModel)?;
//! memory.insert([run("won", r#"refund {"sum":25}"#, 1.0), run("lost", r#"refund {"sum":250}"#, 0.0)])?;
//!
//! let diagnosis = memory.snapshot()?.diagnose(&[], &Filter::new())?;
//! assert_eq!(diagnosis.divergences[0].summary, "called refund with a different sum");
//! # Ok::<(), episodb::Error>(())
//! ```

// Each group uses only those above it.
mod diagnosis;
mod excerpt;

mod arguments;
mod run;

mod pairing;

mod differences;

mod divergences;
mod tasks;
mod tools;

mod query;

pub use diagnosis::{
    Argument, Comparison, Diagnosis, Divergence, DivergenceKind, Outcomes, Place, Task, Tool, ToolError,
};
pub(crate) use differences::Successes;
#[cfg(feature = "report")]
pub(crate) use excerpt::excerpt;
