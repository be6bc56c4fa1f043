use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use episodb::{Database, EmbedderId};
use indicatif::{HumanBytes, HumanCount};
use serde_json::json;

use crate::terminal::{Output, count, escape};

/// Print a database's counts, model and size
#[derive(Args)]
pub struct Info {
    /// The database file
    db: PathBuf,
}

impl Info {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let info = Database::open_read_only(&self.db)?.snapshot()?.info();
        let model = info.embedder.as_ref().map(EmbedderId::name);
        if out.json {
            return out.json_line(&json!({
                "episodes": info.episodes,
                "failed_episodes": info.failed_episodes,
                "steps": info.steps,
                "texts": info.texts,
                "vectors": info.vectors,
                "objects": info.objects,
                "dimension": info.dimension,
                "model": model,
                "model_fingerprint": info.embedder.as_ref().map(EmbedderId::fingerprint),
                "indexed_vectors": info.indexed_vectors,
                "reduced": info.is_reduced,
                "segments": info.segments,
                "file_bytes": info.file_bytes,
                "dead_bytes": info.dead_bytes,
                "erasure_due": info.is_erasure_due,
            }));
        }
        out.table(|table| {
            writeln!(
                table,
                "Episodes\t{} ({} failed)",
                HumanCount(info.episodes),
                HumanCount(info.failed_episodes)
            )?;
            writeln!(table, "Steps\t{}", HumanCount(info.steps))?;
            writeln!(table, "Distinct texts\t{}", HumanCount(info.texts))?;
            writeln!(table, "Distinct vectors\t{}", HumanCount(info.vectors))?;
            writeln!(table, "Distinct objects\t{}", HumanCount(info.objects))?;
            writeln!(
                table,
                "Dimension\t{}",
                info.dimension.map_or("none yet".into(), |size| size.to_string())
            )?;
            writeln!(table, "Model\t{}", escape(model.unwrap_or("none")))?;
            match info.indexed_vectors {
                0 => writeln!(table, "Index\tnone")?,
                indexed => writeln!(table, "Index\t{}", count(indexed, "vector"))?,
            }
            if info.is_reduced {
                writeln!(table, "Reduced\tyes: read-only, with approximate vectors")?;
            }
            if info.is_erasure_due {
                writeln!(
                    table,
                    "Erasure\tdue: deleted text is still in the file, until its writer closes or `compact`"
                )?;
            }
            writeln!(table, "File size\t{}", HumanBytes(info.file_bytes))?;
            Ok(writeln!(table, "Dead space\t{}", HumanBytes(info.dead_bytes))?)
        })
    }
}
