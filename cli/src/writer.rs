//! Opening a database to change it.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use episodb::{Database, OpenOptions, Upkeep};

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
    pub fn options(&self) -> OpenOptions {
        progress::stages(Database::options()).busy_timeout(self.busy_timeout).erasing(!self.no_erase)
    }

    /// For a command that runs for long, and should not pause for upkeep.
    pub fn serving(&self) -> OpenOptions {
        self.options().upkeep(Upkeep::Background)
    }

    pub fn open(&self) -> episodb::Result<Database> {
        self.options().open(&self.path)
    }
}
