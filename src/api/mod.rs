//! The handles that a program holds.

mod database;
mod recorder;
mod shared;
mod snapshot;
mod transaction;

pub use database::Database;
pub use recorder::Recorder;
pub use snapshot::{Info, Snapshot};
pub use transaction::Transaction;
