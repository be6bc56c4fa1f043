//! What can go wrong with a trajectory file, and where in it.

use std::sync::Arc;
use std::{fmt, io};

use super::memory;
use super::text::BadText;
use crate::{Error, ErrorKind};

/// How many of an unknown layout's fields are named, and how much of each.
const FIELDS_SHOWN: usize = 40;
const FIELD_BYTES: usize = 60;

/// Where a record is. It displays as `runs.json, line 14, entry 2`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file's path, or the name given to a reader.
    pub file: Arc<str>,
    /// The line on which the record begins, from 1. It is 0 for a Parquet file, or for a file as a whole.
    pub line: u64,
    /// Which entry it is, from 1, if the records are in a JSON array or are Parquet rows.
    pub entry: Option<u64>,
}

impl Place {
    pub(super) fn new(file: &str, line: u64) -> Self {
        Self { file: file.into(), line, entry: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line, self.entry) {
            (file, 0, None) => write!(f, "{file}"),
            (file, 0, Some(row)) => write!(f, "{file}, row {row}"),
            (file, line, None) => write!(f, "{file}, line {line}"),
            (file, line, Some(entry)) => write!(f, "{file}, line {line}, entry {entry}"),
        }
    }
}

/// Why a file could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields hold")]
pub enum ImportError {
    /// The operating system refused or failed to give the input, or the memory that it takes.
    #[error("cannot read {file}")]
    #[non_exhaustive]
    Read { file: String, source: io::Error },

    /// The bytes are not text, the text is not JSON, or a field is not what its layout says.
    #[error("{place}: {problem}")]
    #[non_exhaustive]
    Invalid { place: Place, problem: String },

    /// A record or a file is in none of the layouts.
    #[error("{place}: unknown layout, with the fields {fields:?}")]
    #[non_exhaustive]
    UnknownLayout { place: Place, fields: Vec<String> },

    /// Another episode has this one's id, and no [`OnConflict`](super::OnConflict) says what to do.
    #[error("{place}: duplicate id: another episode is already called {id:?}")]
    #[non_exhaustive]
    Conflict { place: Place, id: String },

    /// An episode was read, but the database does not take it.
    #[error("{place}")]
    #[non_exhaustive]
    Refused { place: Place, source: Error },

    /// The database or its embedder failed, through no fault of the input.
    #[error(transparent)]
    Database(#[from] Error),
}

impl ImportError {
    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Read { .. } => ErrorKind::Storage,
            Self::Invalid { .. } => ErrorKind::Input,
            Self::UnknownLayout { .. } => ErrorKind::UnknownLayout,
            Self::Conflict { .. } => ErrorKind::Conflict,
            Self::Refused { source, .. } | Self::Database(source) => source.kind(),
        }
    }

    /// Whether it may be over by the next try: another writer has the lock, or a file was removed as it was read.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Read { source, .. } if source.kind() == io::ErrorKind::NotFound)
            || matches!(self, Self::Database(Error::Busy { .. }))
    }

    pub(super) fn invalid(place: &Place, problem: impl ToString) -> Self {
        Self::Invalid { place: place.clone(), problem: problem.to_string() }
    }

    pub(super) fn read(file: &str, source: io::Error) -> Self {
        Self::Read { file: file.to_owned(), source }
    }

    /// Fails unless `bytes` of memory can be had for what is at `place`. A good record is never skipped for this.
    pub(super) fn check_memory(place: &Place, bytes: usize) -> Result<(), Self> {
        memory::check(bytes).map_err(|source| Self::read(&place.to_string(), source))
    }

    /// `Invalid` if the text itself is bad, and `Read` for an I/O error.
    pub(super) fn unreadable(place: &Place, cause: io::Error) -> Self {
        match cause.downcast::<BadText>() {
            Ok(bad) => Self::invalid(place, bad),
            Err(source) => Self::read(&place.file, source),
        }
    }

    pub(super) fn unknown<'f>(place: &Place, fields: impl IntoIterator<Item = &'f str>) -> Self {
        let shown = |field: &str| field[..field.floor_char_boundary(FIELD_BYTES)].to_owned();
        Self::UnknownLayout {
            place: place.clone(),
            fields: fields.into_iter().take(FIELDS_SHOWN).map(shown).collect(),
        }
    }

    /// Whether one record is to blame, so that an import can go on without it.
    pub(super) fn is_of_record(&self) -> bool {
        !matches!(self, Self::Read { .. } | Self::Database(_))
    }

    /// Attributes `source` to the episode at `place`, unless the database or the embedder itself failed.
    pub(super) fn storing(place: &Place, source: Error) -> Self {
        match source.kind() {
            ErrorKind::Input | ErrorKind::DuplicateId => Self::Refused { place: place.clone(), source },
            _ => Self::Database(source),
        }
    }
}
