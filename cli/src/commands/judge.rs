use anyhow::Result;
use clap::{ArgGroup, Args};
use episodb::request::Edit;
use serde_json::json;

use crate::metadata::MetadataArgs;
use crate::numbers::{self, OrNone};
use crate::scope::ScopeArgs;
use crate::terminal::{Output, count};
use crate::writer::WriterArgs;

/// Change the outcome or the metadata of episodes, all or none
#[derive(Args)]
#[command(group(ArgGroup::new("changes").required(true).multiple(true)))]
pub struct Judge {
    #[command(flatten)]
    database: WriterArgs,
    /// The episodes' ids
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// How well they went: 1 for a success, 0 for a failure; or none
    #[arg(long, value_name = "NUMBER", value_parser = numbers::outcome, group = "changes")]
    outcome: Option<OrNone<f64>>,
    #[command(flatten)]
    metadata: MetadataArgs,
    #[command(flatten)]
    scope: ScopeArgs,
}

impl Judge {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let outcome = self.outcome.map(|OrNone(outcome)| outcome);
        let judge = |id: &String| Edit::Judge { id: id.clone(), outcome, metadata: self.metadata.changes() };
        let edits = Vec::from_iter(self.ids.iter().map(judge));
        self.database.change(&self.scope, |database| Ok(database.edit(&edits)?))?;
        let judged = edits.len() as u64;
        out.summary(format_args!("Judged {}.", count(judged, "episode")), &json!({"judged": judged}))
    }
}
