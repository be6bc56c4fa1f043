//! The handles that a program holds.

mod database;
mod optimistic;
mod options;
mod recorder;
mod shared;
mod snapshot;
mod staging;
mod transaction;

pub use database::Database;
pub use options::OpenOptions;
pub use recorder::Recorder;
pub use snapshot::{Info, Snapshot};
pub use transaction::Transaction;
