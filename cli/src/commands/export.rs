use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use episodb::Snapshot;
use episodb::import::{ExportFormat, export, export_chats, export_parquet, export_to};
use indicatif::HumanBytes;
use serde_json::json;

use crate::filter::FilterArgs;
use crate::input;
use crate::names::one_of;
use crate::scope::ReaderArgs;
use crate::terminal::{Output, count, progress};

/// Write episodes as native JSON Lines or Parquet, which `import` turns into the same database, or as chats to train on
#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    database: ReaderArgs,
    /// Write a small, read-only database with approximate vectors to this new file instead
    #[arg(long, value_name = "OUT", conflicts_with_all = [FilterArgs::GROUP, "output", "format"])]
    reduced: Option<PathBuf>,
    /// Write to this new file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// An episode a line, a step a row, or a chat a line for fine-tuning [default: parquet if FILE ends in .parquet, and otherwise jsonl]
    #[arg(long, value_parser = one_of!(ExportFormat))]
    format: Option<ExportFormat>,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Export {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let (snapshot, filter) = (self.database.snapshot()?, self.filter.to_filter());
        let info = snapshot.info();
        if info.overrides > 0 && info.bases.is_empty() && self.reduced.is_none() {
            out.note(
                "what the file does to the episodes of its bases is left out: give --base, or use `copy`",
            )?;
        }
        Ok(match (&self.reduced, &self.output, self.format) {
            (Some(path), ..) => return reduce(&snapshot, path, out),
            (_, Some(path), format) => export_to(&snapshot, &filter, path, format),
            (.., Some(ExportFormat::Parquet)) => {
                ensure!(!io::stdout().is_terminal(), "Parquet is not for a terminal: give --output FILE");
                export_parquet(&snapshot, &filter, out)
            }
            (.., Some(ExportFormat::OpenAi)) => export_chats(&snapshot, &filter, out).map(drop),
            _ => export(&snapshot, &filter, out),
        }?)
    }
}

fn reduce(snapshot: &Snapshot, path: &Path, out: &mut Output) -> Result<()> {
    progress::during("Reducing", || snapshot.copy_reduced_to(path))?;
    let (before, after) = (snapshot.info(), input::snapshot(path)?.info());
    let (episodes, [from, to]) =
        (count(after.episodes, "episode"), [before.file_bytes, after.file_bytes].map(HumanBytes));
    out.summary(
        format_args!("Wrote {episodes} to a read-only file of {to}, from one of {from}."),
        &json!({"episodes": after.episodes, "bytes_before": before.file_bytes, "bytes_after": after.file_bytes}),
    )
}
