//! One HTML file that shows a database.

mod contents;
mod page;
mod texts;
mod timeline;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use episodb::Database;
use serde_json::json;

use crate::filter::FilterArgs;
use crate::states::RuleArgs;
use crate::terminal::{Output, count, escape};
use contents::Contents;

/// Write one self-contained HTML page: an overview, and each episode as a timeline with its rewards
#[derive(Args)]
pub struct Report {
    /// The database file
    db: PathBuf,
    /// The file to write, or - for standard output [default: the database's name with .html, in this folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show at most this many episodes: the last ones added
    #[arg(long, value_name = "N", default_value_t = 1000)]
    max_episodes: usize,
    /// Show at most this many steps of an episode: its first and its last ones
    #[arg(long, value_name = "N", default_value_t = 200)]
    steps_shown: usize,
    #[command(flatten)]
    rule: RuleArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

impl Report {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let snapshot = Database::open_read_only(&self.db)?.snapshot()?;
        let name = Path::new(self.db.file_name().unwrap_or_default());
        let path = self.output.clone().unwrap_or_else(|| name.with_extension("html"));
        let contents = Contents::gather(&self, &name.to_string_lossy(), &snapshot)?;
        let page = page::render(&contents)?;
        if path == Path::new("-") {
            return Ok(out.write_all(page.as_bytes())?);
        }
        let shown_path = path.to_string_lossy();
        let cannot_write = || format!("cannot write {shown_path}");
        ensure!(
            is_replaceable(&path).with_context(cannot_write)?,
            "{shown_path} exists and is not a report; name another file with --output"
        );
        if path.exists() && !path.is_file() {
            // A device or a pipe is written to, and not replaced.
            fs::write(&path, page).with_context(cannot_write)?;
        } else {
            let mut file = snapshot.replace_file(&path)?;
            file.write_all(page.as_bytes()).with_context(cannot_write)?;
            file.publish()?;
        }

        let (shown, left_out) = (contents.shown(), contents.left_out());
        let rest = if left_out > 0 {
            format!(", leaving out {}", count(left_out, "earlier one"))
        } else {
            String::new()
        };
        out.summary(
            format_args!("Wrote {} with {}{rest}", escape(&shown_path), count(shown, "episode")),
            &json!({"report": shown_path, "episodes": shown, "left_out": left_out}),
        )
    }
}

/// Only an earlier report is overwritten, and so never the database, by whatever name.
fn is_replaceable(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)?.take(page::SIGNATURE.len() as u64).read_to_end(&mut start)?;
    }
    Ok(page::SIGNATURE.as_bytes().starts_with(&start))
}
