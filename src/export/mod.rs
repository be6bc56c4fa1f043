//! Writing episodes in the native layouts, which an import turns into the same database, or as chats.

#[cfg(feature = "parquet")]
pub(crate) mod checksum;
pub(crate) mod names;

mod chats;
mod lines;
#[cfg(feature = "parquet")]
mod parquet;

mod to_path;

#[cfg(feature = "request")]
pub(crate) use chats::Chat;
pub use chats::export_chats;
pub use lines::export;
#[cfg(feature = "parquet")]
pub use parquet::export_parquet;
pub use to_path::{ExportFormat, export_to};
