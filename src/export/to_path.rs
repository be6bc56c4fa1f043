//! Exporting to a new file.

use std::path::Path;

use crate::error::Result;
use crate::named::named;
use crate::{Filter, Snapshot};

named! {
    /// What an export is written as.
    ExportFormat {
        /// An episode a line, as [`export`](super::export) writes.
        JsonLines = "jsonl" | "native",
        /// A step a row. It needs the feature `parquet`.
        Parquet = "parquet",
        /// A chat a line, as [`export_chats`](super::export_chats) writes.
        OpenAi = "openai",
    }
}

/// Exports the episodes that pass `filter` to a new file, which appears whole or not at all, and which only
/// those who may read the database can read. With no `format`, it is Parquet if the name ends in `.parquet`.
pub fn export_to(
    snapshot: &Snapshot,
    filter: &Filter,
    path: impl AsRef<Path>,
    format: Option<ExportFormat>,
) -> Result<()> {
    let by_name = || path.as_ref().extension()?.to_str()?.parse().ok();
    let mut file = snapshot.create_file(&path)?;
    match format.or_else(by_name).unwrap_or(ExportFormat::JsonLines) {
        ExportFormat::JsonLines => super::export(snapshot, filter, &mut file),
        ExportFormat::OpenAi => super::export_chats(snapshot, filter, &mut file).map(drop),
        #[cfg(feature = "parquet")]
        ExportFormat::Parquet => super::export_parquet(snapshot, filter, &mut file),
        #[cfg(not(feature = "parquet"))]
        ExportFormat::Parquet => {
            Err(crate::Error::invalid("the export", "Parquet needs the feature `parquet`"))
        }
    }?;
    snapshot.interrupt().check()?;
    file.publish()
}
