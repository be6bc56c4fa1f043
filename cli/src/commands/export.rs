use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use episodb::Database;

use crate::filter::FilterArgs;
use crate::terminal::Output;

/// Print episodes as native JSON Lines, which `import` turns into the same database
#[derive(Args)]
pub struct Export {
    /// The database file
    db: PathBuf,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Export {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let snapshot = Database::open_read_only(&self.db)?.snapshot()?;
        Ok(episodb::import::export(&snapshot, &self.filter.to_filter(), out)?)
    }
}
