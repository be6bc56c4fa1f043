use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use episodb::embed::DEFAULT_MODEL;
use serde_json::json;

use crate::terminal::{Output, escape, progress};

/// Manage embedding models
#[derive(Subcommand)]
pub enum Model {
    /// Fill a folder with a model, for `--model DIR` on a machine with no network
    Fetch {
        /// The folder. Any model in it is replaced
        dir: PathBuf,
        /// The model's name on Hugging Face: owner/name or owner/name@revision
        #[arg(long, value_name = "NAME", default_value = DEFAULT_MODEL)]
        model: String,
    },
}

impl Model {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let Self::Fetch { dir, model } = self;
        let id = progress::models().hub().fetch(&model, &dir)?;
        out.summary(
            format_args!("Fetched {} into {}.", id.name(), escape(&dir.to_string_lossy())),
            &json!({"model": id.name(), "fingerprint": id.fingerprint(), "dimension": id.dimension()}),
        )
    }
}
