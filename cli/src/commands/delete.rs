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

fn delete_all(database: &Database, ids: &BTreeSet<&String>) -> Result<usize> {
    let mut transaction = database.write()?;
    for id in ids {
        ensure!(transaction.delete(id)?, "there is no episode {id:?}, so nothing was deleted");
    }
    transaction.commit()?;
    Ok(ids.len())
}
