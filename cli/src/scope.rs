//! The flags that say which episodes a command sees, and opening a database to read it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use episodb::{Database, OpenOptions, Snapshot};

use crate::filter::pair;
use crate::terminal::progress;

#[derive(Args)]
pub struct ScopeArgs {
    /// Read this database too, as if it were merged in, and never change it. May be repeated, the lowest first
    #[arg(long, value_name = "FILE")]
    pub base: Vec<PathBuf>,
    /// See and change only the episodes with this metadata, and give it to all that is stored. May be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    scope: Vec<(String, String)>,
}

impl ScopeArgs {
    pub fn over_bases(&self, options: OpenOptions) -> Result<OpenOptions> {
        self.base.iter().try_fold(options, |options, path| {
            let base = Database::open_read_only(path);
            Ok(options.base(base.with_context(|| format!("cannot open the base {}", path.display()))?))
        })
    }

    pub fn confine(&self, database: &Database) -> episodb::Result<Database> {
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
    pub fn open(&self, options: OpenOptions) -> Result<Database> {
        Ok(self.scope.confine(&self.scope.over_bases(options)?.open_read_only(&self.path)?)?)
    }

    /// For work that embeds nothing.
    pub fn snapshot(&self) -> Result<Snapshot> {
        Ok(self.open(progress::stages(Database::options()))?.snapshot()?)
    }
}
