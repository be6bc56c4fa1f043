//! Exporting to a new file.

use std::io::{self, Write};
use std::path::Path;

use crate::import::ImportError;
use crate::{Error, Filter, NewFile, Snapshot};

/// The container that an export is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportFormat {
    /// An episode a line, as [`export`](super::export) writes.
    JsonLines,
    /// A step a row. It needs the feature `parquet`.
    Parquet,
}

/// Exports the episodes that pass `filter` to a new file, which appears whole or not at all, and which only
/// those who may read the database can read. With no `format`, it is Parquet if the name ends in `.parquet`.
pub fn export_to(
    snapshot: &Snapshot,
    filter: &Filter,
    path: impl AsRef<Path>,
    format: Option<ExportFormat>,
) -> Result<(), ImportError> {
    let is_named_parquet =
        path.as_ref().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("parquet"));
    let format =
        format.unwrap_or(if is_named_parquet { ExportFormat::Parquet } else { ExportFormat::JsonLines });
    let mut file = Interruptible { file: snapshot.create_file(path)?, snapshot, is_interrupted: false };
    let written = match format {
        ExportFormat::JsonLines => super::export(snapshot, filter, &mut file),
        #[cfg(feature = "parquet")]
        ExportFormat::Parquet => super::parquet::export_parquet(snapshot, filter, &mut file),
        #[cfg(not(feature = "parquet"))]
        ExportFormat::Parquet => {
            Err(Error::invalid("the export", "Parquet needs the feature `parquet`").into())
        }
    };
    if file.is_interrupted {
        return Err(Error::Interrupted.into());
    }
    written?;
    Ok(file.file.publish()?)
}

struct Interruptible<'a> {
    file: NewFile,
    snapshot: &'a Snapshot,
    is_interrupted: bool,
}

impl Write for Interruptible<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_interrupted = self.is_interrupted || self.snapshot.interrupt().check().is_err();
        if self.is_interrupted { Err(io::Error::other(Error::Interrupted)) } else { self.file.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
