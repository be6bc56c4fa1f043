use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use episodb::{Database, Snapshot};
use serde_json::json;

use crate::model::ModelArgs;
use crate::scope::ReaderArgs;
use crate::secrets::SecretArgs;
use crate::terminal::{Output, count, escape, progress};

/// Write a consistent, compacted copy of a database, even while it is being changed, or one with another model or no secrets
#[derive(Args)]
#[command(mut_arg("patterns", |patterns| patterns.requires("redact")))]
pub struct Copy {
    #[command(flatten)]
    database: ReaderArgs,
    /// The new file, which must not exist
    dest: PathBuf,
    /// Embed every text again, with this model: builtin, a name on Hugging Face, a folder or server:NAME
    #[arg(long, value_name = "NAME|DIR")]
    model: Option<PathBuf>,
    /// Replace keys, tokens and passwords with [redacted]
    #[arg(long, conflicts_with = "model")]
    redact: bool,
    #[command(flatten)]
    secrets: SecretArgs,
}

impl Copy {
    pub fn run(self, out: &mut Output) -> Result<()> {
        if self.redact {
            return self.redact(out);
        }
        let snapshot = self.database.snapshot()?;
        if let Some(model) = &self.model {
            return self.reembed(&snapshot, model, out);
        }
        progress::during("Copying", || snapshot.copy_to(&self.dest))?;
        let episodes = snapshot.info().episodes;
        out.summary(format_args!("Copied {}.", count(episodes, "episode")), &json!({"episodes": episodes}))
    }

    fn redact(&self, out: &mut Output) -> Result<()> {
        let (snapshot, secrets) =
            (ModelArgs { model: None }.open(&self.database)?.snapshot()?, self.secrets.secrets()?);
        let found = progress::during("Copying", || snapshot.copy_redacted_to(&self.dest, &secrets))?;
        let episodes = snapshot.info().episodes;
        out.summary(
            format_args!("Copied {}. Redacted {}.", count(episodes, "episode"), count(found, "secret")),
            &json!({"episodes": episodes, "secrets": found}),
        )
    }

    fn reembed(&self, snapshot: &Snapshot, model: &Path, out: &mut Output) -> Result<()> {
        let bar = progress::items("Embedding", snapshot.info().episodes);
        let options = Database::options().models(progress::models().named(model));
        let done = options.copy(snapshot, &self.dest, |_| bar.inc(1))?;
        drop(bar);
        done.notes().iter().try_for_each(|note| out.note(note))?;
        let (episodes, model) = (count(done.episodes, "episode"), model.to_string_lossy());
        out.summary(format_args!("Copied {episodes}, embedded with {}.", escape(&model)), &done)
    }
}
