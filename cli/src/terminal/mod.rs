//! What the user sees: results on standard output, and notes and progress on standard error.

mod output;
pub mod progress;
mod text;

pub use output::{Output, note};
pub use text::{brief, count, escape, heading, label};
