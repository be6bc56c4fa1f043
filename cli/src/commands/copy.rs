use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::input;
use crate::terminal::{Output, count, progress};

/// Write a consistent, compacted copy of a database, even while it is being changed
#[derive(Args)]
pub struct Copy {
    /// The database file
    db: PathBuf,
    /// The new file, which must not exist
    dest: PathBuf,
}

impl Copy {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let snapshot = input::snapshot(&self.db)?;
        progress::during("Copying", || snapshot.copy_to(&self.dest))?;
        let episodes = snapshot.info().episodes;
        out.summary(format_args!("Copied {}.", count(episodes, "episode")), &json!({"episodes": episodes}))
    }
}
