//! Opening a database to change it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use episodb::Database;

use crate::numbers;
use crate::unpublished::Unpublished;

#[derive(Args)]
pub struct WriterArgs {
    /// The database file
    #[arg(value_name = "DB")]
    pub path: PathBuf,
    /// How long to wait for another writer
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = numbers::seconds)]
    busy_timeout: Duration,
}

impl WriterArgs {
    pub fn open(&self) -> Result<Database> {
        Ok(Database::open(&self.path)?.with_busy_timeout(self.busy_timeout))
    }

    /// Runs `change` on the database. If there is none, it comes to exist only when `change` succeeds.
    pub fn create_or_change<T>(&self, mut change: impl FnMut(Database) -> Result<T>) -> Result<T> {
        let open =
            |path: &Path| Database::open_or_create(path).map(|new| new.with_busy_timeout(self.busy_timeout));
        if self.path.symlink_metadata().is_err() {
            let file = Unpublished::beside(&self.path)?;
            let result = change(open(file.path())?)?;
            if file.publish(&self.path)? {
                return Ok(result);
            }
            // Another process created it meanwhile, so the change belongs in that one.
        }
        change(open(&self.path)?)
    }
}
