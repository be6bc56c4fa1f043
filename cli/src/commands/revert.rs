use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::scope::ScopeArgs;
use crate::terminal::{Output, count};
use crate::writer::WriterArgs;

/// Undo the hiding, replacing or judging of a base's episodes
#[derive(Args)]
#[command(mut_arg("base", |base| base.required(true)), mut_arg("scope", |scope| scope.hide(true)))]
pub struct Revert {
    #[command(flatten)]
    database: WriterArgs,
    /// The episodes' ids. One that has replaced a base's is deleted
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    #[command(flatten)]
    scope: ScopeArgs,
}

impl Revert {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let database = self.scope.over_bases(self.database.options())?.open(&self.database.path)?;
        let reverted = self.scope.confine(&database)?.close_after(|database| {
            self.ids.iter().map(|id| database.revert(id).map(u64::from)).sum::<episodb::Result<u64>>()
        })?;
        out.summary(format_args!("Reverted {}.", count(reverted, "episode")), &json!({"reverted": reverted}))
    }
}
