//! Opening a database to change it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use episodb::{Database, Error};

use crate::numbers;
use crate::terminal::progress;

#[derive(Args)]
pub struct WriterArgs {
    /// The database file
    #[arg(value_name = "DB")]
    pub path: PathBuf,
    /// How long to wait for another writer
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = numbers::seconds)]
    busy_timeout: Duration,
    /// Leave what is deleted or replaced in the file's bytes, and so save a rewrite of the file
    #[arg(long)]
    no_erase: bool,
}

impl WriterArgs {
    pub fn open(&self) -> Result<Database> {
        Ok(self.configure(Database::open(&self.path)?))
    }

    /// Runs `change` on the database. If there is none, it comes to exist only when `change` succeeds.
    pub fn create_or_change<T>(&self, mut change: impl FnMut(Database) -> Result<T>) -> Result<T> {
        match Database::create_with(&self.path, |new| change(self.configure(new))) {
            // If another process created it meanwhile, the change is made again, in that one.
            Err(error) if matches!(error.downcast_ref(), Some(Error::AlreadyExists { .. })) => {
                change_and_close(self.configure(Database::open_or_create(&self.path)?), change)
            }
            created => created,
        }
    }

    fn configure(&self, database: Database) -> Database {
        database.with_busy_timeout(self.busy_timeout).with_erasing(!self.no_erase)
    }
}

/// Runs `change`, and erases what it deleted.
pub fn change_and_close<T>(database: Database, change: impl FnOnce(Database) -> Result<T>) -> Result<T> {
    // A change that fails may have committed a part.
    let changed = change(database.clone());
    let closed = progress::during("Erasing", || database.close());
    changed.and_then(|changed| Ok(closed.map(|()| changed)?))
}
