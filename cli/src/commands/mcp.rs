use std::path::PathBuf;
use std::{fs, thread};

use anyhow::{Context, Result};
use clap::Args;
use episodb::import::{Import, Summary};
use episodb::{Database, Secrets};

use crate::mcp::Memory;
use crate::model::ModelArgs;
use crate::scope::ScopeArgs;
use crate::secrets::StoringArgs;
use crate::terminal::{Output, count, escape, progress};
use crate::watching::keep_importing;
use crate::writer::WriterArgs;

/// Serve a database to an agent by the Model Context Protocol, on standard input and output
///
/// Its tools are advise, search, show and record. A new file gets the built-in model.
#[derive(Args)]
pub struct Mcp {
    #[command(flatten)]
    database: WriterArgs,
    /// Offer no tool that writes, and do not create the file
    #[arg(long)]
    read_only: bool,
    /// Keep importing the logs in this folder or file, such as ~/.claude/projects. May be repeated
    #[arg(long, value_name = "PATH", conflicts_with = "read_only")]
    watch: Vec<PathBuf>,
    /// Let advise show other conversations' ids, names and addresses as they are, as a coding agent wants
    #[arg(long)]
    no_placeholders: bool,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    secrets: StoringArgs,
}

impl Mcp {
    pub fn run(self, _: &mut Output) -> Result<()> {
        let secrets = self.secrets.secrets()?;
        for path in &self.watch {
            fs::metadata(path).with_context(|| format!("cannot watch {}", path.display()))?;
        }
        let options = self.database.serving().models(self.model.models().builtin_by_default());
        let (options, path) = (self.scope.over_bases(options)?, &self.database.path);
        let opened = if self.read_only { options.open_read_only(path) } else { options.open_or_create(path) };
        self.scope.confine(&opened?)?.close_after(|database| {
            if !self.watch.is_empty() {
                let (database, paths, secrets) = (database.clone(), self.watch.clone(), secrets.clone());
                thread::spawn(move || {
                    // The tools still work, on what has been imported.
                    let Err(error) = watch(&database, paths, secrets) else { return };
                    progress::remark(format_args!(
                        "error: no longer watching: {}",
                        escape(&format!("{error:#}"))
                    ));
                });
            }
            Memory { database: database.clone(), secrets, placeholders: !self.no_placeholders }
                .serve(self.read_only)
        })
    }
}

fn watch(database: &Database, paths: Vec<PathBuf>, secrets: Secrets) -> Result<()> {
    let report = |summary: &Summary, ()| {
        summary.notes.iter().for_each(|note| progress::remark(format_args!("note: {}", escape(note))));
        progress::remark(format_args!(
            "Imported {}, and extended {}.",
            count(summary.episodes, "episode"),
            summary.extended
        ));
        Ok(())
    };
    let watch = Import::new().secrets(secrets).since(&database.snapshot()?).watch(paths);
    keep_importing(watch, |files| Ok((files.run(database, |_| {})?, ())), report)
}
