use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use episodb::Database;
use episodb::import::{ExportFormat, export, export_parquet, export_to};

use crate::filter::FilterArgs;
use crate::terminal::Output;

/// Write episodes as native JSON Lines or as Parquet, which `import` turns into the same database
#[derive(Args)]
pub struct Export {
    /// The database file
    db: PathBuf,
    /// Write a small, read-only database with approximate vectors to this new file instead
    #[arg(long, value_name = "OUT", conflicts_with_all = [FilterArgs::GROUP, "output", "format"])]
    reduced: Option<PathBuf>,
    /// Write to this new file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: parquet if FILE ends in .parquet, and otherwise jsonl]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One episode a line
    #[value(alias = "native")]
    Jsonl,
    /// One step a row
    Parquet,
}

impl Export {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let (snapshot, filter) = (Database::open_read_only(&self.db)?.snapshot()?, self.filter.to_filter());
        if let Some(path) = &self.reduced {
            return super::reduce::reduce(&snapshot, path, out);
        }
        let format = self.format.map(|format| match format {
            Format::Jsonl => ExportFormat::JsonLines,
            Format::Parquet => ExportFormat::Parquet,
        });
        Ok(match (&self.output, format) {
            (Some(path), _) => export_to(&snapshot, &filter, path, format),
            (None, Some(ExportFormat::Parquet)) => {
                ensure!(!io::stdout().is_terminal(), "Parquet is not for a terminal: give --output FILE");
                export_parquet(&snapshot, &filter, out)
            }
            (None, _) => export(&snapshot, &filter, out),
        }?)
    }
}
