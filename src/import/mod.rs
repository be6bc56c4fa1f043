//! Reading and writing trajectory files.
//!
//! An [`Import`] reads episodes in any [`Format`], from JSON, JSON Lines, CSV, text or (with the
//! feature `parquet`) Parquet, and [`export`] writes the native layout. Exporting and importing again changes nothing.
//!
//! ```
//! use episodb::import::{Import, export};
//! use episodb::{Database, Filter};
//!
//! let line = r#"{"id":"tea","steps":[{"vector":[1.0,0.0],"action":"fill kettle"}]}"#;
//! let mut import = Import::new();
//! import.add_reader("the example", line.as_bytes())?;
//!
//! let memory = Database::in_memory()?;
//! let mut transaction = memory.write()?;
//! import.store(&mut transaction)?;
//! transaction.commit()?;
//!
//! let mut written = Vec::new();
//! export(&memory.snapshot()?, &Filter::new(), &mut written)?;
//! assert_eq!(written.trim_ascii_end(), line.as_bytes());
//! # Ok::<(), episodb::import::ImportError>(())
//! ```

// From bytes to episodes: each group uses only those above it.
mod keys;
mod memory;
mod options;
mod source;
mod text;
mod tool_results;
mod workload;

mod error;

mod entry;
mod partition;
mod records;
mod spool;

mod outcome;

mod react;
mod state;

#[cfg(feature = "request")]
pub(crate) mod deserialize;
mod table;

mod logs;
mod trace;

mod layout;

mod reader;

mod ahead;
mod container;
mod folder;
mod growth;
mod print;

mod telling;

mod family;
mod identity;
mod receipts;
mod review;
mod summary;

mod input;
mod pass;

mod files;
mod storing;
mod watch;

mod live;
mod remembering;

pub use crate::json::time::{TimeError, format_time, parse_time};
pub use error::{ImportError, Place};
pub use files::Import;
pub use live::Conversation;
pub use options::{Field, Format, OnConflict};
pub use state::read_state;
pub use summary::Summary;
pub use tool_results::ToolResults;
pub use watch::Watch;

#[cfg(feature = "parquet")]
pub use crate::export::export_parquet;
pub use crate::export::{ExportFormat, export, export_chats, export_to};
