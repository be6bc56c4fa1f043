//! What the user sees: results on standard output, and notes and progress on standard error.

mod chart;
mod output;
pub mod progress;
mod text;

pub use chart::{bar, sparkline};
pub use episodb::text::escape;
pub use output::{Output, note};
pub use text::{brief, count, figure, heading, highlighted, label, percent, write_field, write_lines};
