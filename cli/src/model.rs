//! The flag that names a model.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use episodb::{Database, Models};

use crate::terminal::progress;

#[derive(Args)]
pub struct ModelArgs {
    /// A model's name on Hugging Face, its folder, or server:NAME for one at EPISODB_EMBED_URL [env: EPISODB_MODEL]
    #[arg(long, value_name = "NAME|DIR")]
    pub model: Option<PathBuf>,
}

impl ModelArgs {
    pub fn models(&self) -> Models {
        self.model.iter().fold(progress::models(), Models::named)
    }

    /// A database to ask.
    pub fn open(&self, path: &Path) -> Result<Database> {
        Ok(Database::options().models(self.models()).open_read_only(path)?)
    }
}
