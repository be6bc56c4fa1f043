use anyhow::Result;
use clap::Args;
use indicatif::HumanBytes;
use serde_json::json;

use crate::terminal::{Output, progress};
use crate::writer::WriterArgs;

/// Rewrite a database without its dead space
#[derive(Args)]
pub struct Compact {
    #[command(flatten)]
    database: WriterArgs,
}

impl Compact {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let database = self.database.open()?;
        let before = database.snapshot()?.info().file_bytes;
        progress::during("Compacting", || database.compact())?;
        let after = database.snapshot()?.info().file_bytes;
        out.summary(
            format_args!("Compacted from {} to {}.", HumanBytes(before), HumanBytes(after)),
            &json!({"bytes_before": before, "bytes_after": after}),
        )
    }
}
