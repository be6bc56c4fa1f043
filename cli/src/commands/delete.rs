use anyhow::{Context, Result};
use clap::Args;
use episodb::{Database, ErrorKind, Filter};
use serde_json::json;

use crate::filter::FilterArgs;
use crate::scope::ScopeArgs;
use crate::terminal::{Output, count, progress};
use crate::writer::WriterArgs;

/// Delete episodes by id or by filter, and erase them from the file
///
/// A filter deletes the episodes that `list` shows with it, but for those that go on past its --until or --max-step.
/// An episode of a base is only hidden.
#[derive(Args)]
pub struct Delete {
    #[command(flatten)]
    database: WriterArgs,
    /// The episodes' ids. If one is unknown, nothing is deleted
    #[arg(value_name = "ID", required_unless_present_any = [FilterArgs::GROUP, "all"], conflicts_with = FilterArgs::GROUP)]
    ids: Vec<String>,
    /// Delete every episode
    #[arg(long, conflicts_with_all = [FilterArgs::GROUP, "ids"])]
    all: bool,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Delete {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let delete = || self.database.change(&self.scope, |database| self.delete(database));
        let deleted = progress::during("Deleting", delete)?;
        out.summary(
            format_args!("Deleted {}.", count(deleted as u64, "episode")),
            &json!({"deleted": deleted}),
        )
    }

    fn delete(&self, database: &Database) -> Result<usize> {
        let filter =
            if self.ids.is_empty() { self.filter.to_filter() } else { Filter::new().episodes(&self.ids) };
        let deleted = match if self.all { database.delete_all() } else { database.delete_where(&filter) } {
            Err(refusal) if matches!(refusal.kind(), ErrorKind::NoSuchEpisode | ErrorKind::Input) => {
                Err(refusal).context("nothing was deleted")?
            }
            deleted => deleted?,
        };
        if let kept @ 1.. = database.snapshot()?.episodes_where(&filter).count() as u64 {
            progress::remark(format_args!("note: kept {} with later steps", count(kept, "matching episode")));
        }
        Ok(deleted)
    }
}
