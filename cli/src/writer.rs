//! Opening a database to change it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use episodb::{Database, OpenOptions, Upkeep};

use crate::numbers;
use crate::scope::ScopeArgs;
use crate::terminal::{count, progress};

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
    pub fn options(&self) -> OpenOptions {
        progress::stages(Database::options()).busy_timeout(self.busy_timeout).erasing(!self.no_erase)
    }

    /// For a command that runs for long, and should not pause for upkeep.
    pub fn serving(&self) -> OpenOptions {
        self.options().upkeep(Upkeep::Background)
    }

    /// Over bases the file need not exist yet, since their episodes may be the first thing that it changes.
    pub fn change<T>(&self, scope: &ScopeArgs, change: impl Fn(&Database) -> Result<T>) -> Result<T> {
        let options = scope.over_bases(self.options())?;
        let confined =
            |database: &Database| change(&scope.confine(database)?).inspect(|_| note_evictions(database));
        match scope.base.is_empty() {
            true => options.open(&self.path)?.close_after(confined),
            false => options.change_or_create(&self.path, confined),
        }
    }

    pub fn open(&self) -> episodb::Result<Database> {
        self.options().open(&self.path)
    }
}

pub fn note_evictions(database: &Database) {
    if let evicted @ 1.. = database.evicted() {
        progress::remark(format_args!(
            "note: evicted {} to keep the file within its bounds",
            count(evicted, "episode")
        ));
    }
}
