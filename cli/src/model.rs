//! The flag that names a model.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use episodb::{Database, Models, OpenOptions};

use crate::scope::ReaderArgs;
use crate::terminal::progress;

#[derive(Args)]
pub struct ModelArgs {
    /// builtin, a model's name on Hugging Face, its folder, or server:NAME for one at EPISODB_EMBED_URL [env: EPISODB_MODEL]
    #[arg(long, value_name = "NAME|DIR")]
    pub model: Option<PathBuf>,
}

impl ModelArgs {
    pub fn models(&self) -> Models {
        self.model.iter().fold(progress::models(), Models::named)
    }

    /// The options for a database to ask.
    pub fn options(&self) -> OpenOptions {
        let warn = |warning: &str| progress::remark(format_args!("warning: {warning}"));
        progress::stages(Database::options()).models(self.models()).on_warning(warn)
    }

    pub fn open(&self, database: &ReaderArgs) -> Result<Database> {
        database.open(self.options())
    }
}
