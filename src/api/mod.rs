//! The handles that a program holds.

mod bases;
mod database;
mod group_commit;
mod info;
mod inherited;
mod optimistic;
mod options;
mod properties;
mod recorder;
mod shared;
mod snapshot;
mod staging;
mod transaction;

pub use database::Database;
pub use info::{BaseInfo, Info};
pub use options::OpenOptions;
pub use recorder::Recorder;
pub use snapshot::Snapshot;
pub use transaction::Transaction;
