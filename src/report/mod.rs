//! One self-contained HTML page that shows a database: an overview with its [diagnosis](crate::diagnose), and each
//! episode as a timeline.
//!
//! ```
//! use episodb::report::Report;
//! # let memory = episodb::Database::in_memory()?;
//! # memory.insert([episodb::Episode::new("monday")])?;
//!
//! let page = Report { name: "Tea".into(), ..Default::default() }.render(&memory.snapshot()?)?;
//! assert!(page.html.starts_with("<!doctype html>") && page.episodes == 1);
//! # Ok::<(), episodb::Error>(())
//! ```

// Each uses only those above it.
mod options;
mod texts;

mod findings;
mod timeline;

mod contents;

mod page;

mod writing;

pub use options::Report;
pub use writing::Page;
