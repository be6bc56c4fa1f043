use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use episodb::{Database, Transaction};
use serde_json::json;

use crate::input;
use crate::scope::ScopeArgs;
use crate::terminal::{Output, count, progress};
use crate::writer::{WriterArgs, note_evictions};

/// Add the episodes of other databases, all or none, creating this one if need be
#[derive(Args)]
pub struct Merge {
    #[command(flatten)]
    database: WriterArgs,
    /// Databases with the same model, and no id in common. They are only read
    #[arg(value_name = "OTHER", required = true)]
    others: Vec<PathBuf>,
    #[command(flatten)]
    scope: ScopeArgs,
}

impl Merge {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let add_all = |transaction: &mut Transaction| {
            let add = |path: &PathBuf| {
                add(transaction, path).with_context(|| format!("cannot merge {}", path.display()))
            };
            self.others.iter().map(add).sum::<Result<u64>>()
        };
        let merge = |database: &Database| {
            self.scope.confine(database)?.transact(add_all).inspect(|_| note_evictions(database))
        };
        let permissions = || self.database.path.metadata().ok().map(|file| file.permissions());
        let before = permissions();
        let episodes = progress::during("Merging", || {
            // A model is loaded only to embed again what an outdated database misread.
            self.scope
                .over_bases(self.database.options().models(progress::models()))?
                .change_or_create(&self.database.path, merge)
        })?;
        if before.is_some() && before != permissions() {
            out.note("the database is now as private as those that were merged into it")?;
        }
        out.summary(format_args!("Merged {}.", count(episodes, "episode")), &json!({"episodes": episodes}))
    }
}

/// Returns how many episodes there were.
fn add(transaction: &mut Transaction, path: &Path) -> Result<u64> {
    let other = input::snapshot(path)?;
    transaction.merge(&other)?;
    Ok(other.info().episodes)
}
