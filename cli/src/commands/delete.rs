use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use clap::Args;
use episodb::Database;
use serde_json::json;

use crate::filter::FilterArgs;
use crate::terminal::{Output, count, progress};
use crate::writer::WriterArgs;

/// Delete episodes by id, or those that `list` shows with the same filters
#[derive(Args)]
pub struct Delete {
    #[command(flatten)]
    database: WriterArgs,
    /// The episodes' ids. If one is unknown, nothing is deleted
    #[arg(value_name = "ID", required_unless_present = FilterArgs::GROUP, conflicts_with = FilterArgs::GROUP)]
    ids: Vec<String>,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Delete {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let database = self.database.open()?;
        // A mistyped `--exclude` would spare nothing.
        let snapshot = database.snapshot()?;
        self.filter.ids().try_for_each(|id| check_found(snapshot.episode(id)?.is_some(), id))?;
        let deleted = progress::during("Deleting", || match &self.ids[..] {
            [] => Ok(database.delete_where(&self.filter.to_filter())?),
            ids => delete_all(&database, &ids.iter().collect()),
        })?;
        out.summary(
            format_args!("Deleted {}.", count(deleted as u64, "episode")),
            &json!({"deleted": deleted}),
        )
    }
}

fn check_found(found: bool, id: &str) -> Result<()> {
    ensure!(found, "there is no episode {id:?}, so nothing was deleted");
    Ok(())
}

fn delete_all(database: &Database, ids: &BTreeSet<&String>) -> Result<usize> {
    let mut transaction = database.write()?;
    for id in ids {
        check_found(transaction.delete(id)?, id)?;
    }
    transaction.commit()?;
    Ok(ids.len())
}
