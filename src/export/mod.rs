//! Writing episodes in the native layouts, which an import turns into the same database.

#[cfg(feature = "parquet")]
pub(crate) mod checksum;
pub(crate) mod names;

mod lines;
#[cfg(feature = "parquet")]
mod parquet;

mod to_path;

pub use lines::export;
#[cfg(feature = "parquet")]
pub use parquet::export_parquet;
pub use to_path::{ExportFormat, export_to};
