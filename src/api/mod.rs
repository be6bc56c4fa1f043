//! The handles that a program holds.

mod database;
mod snapshot;
mod transaction;

pub use database::Database;
pub use snapshot::{Info, Snapshot};
pub use transaction::Transaction;
