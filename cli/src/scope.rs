//! The flag that confines a command to some episodes, and opening a database to read it.

use std::path::PathBuf;

use clap::Args;
use episodb::{Database, Result, Snapshot};

use crate::filter::pair;
use crate::terminal::progress;

#[derive(Args)]
pub struct ScopeArgs {
    /// See and change only the episodes with this metadata, and give it to all that is stored. May be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    scope: Vec<(String, String)>,
}

impl ScopeArgs {
    pub fn confine(&self, database: &Database) -> Result<Database> {
        self.scope.iter().try_fold(database.clone(), |database, (key, value)| database.scoped(key, &**value))
    }
}

#[derive(Args)]
pub struct ReaderArgs {
    /// The database file
    #[arg(value_name = "DB")]
    pub path: PathBuf,
    #[command(flatten)]
    pub scope: ScopeArgs,
}

impl ReaderArgs {
    /// For work that embeds nothing.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.scope.confine(&progress::stages(Database::options()).open_read_only(&self.path)?)?.snapshot()
    }
}
