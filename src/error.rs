//! Everything that can go wrong, by cause.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

/// The result of a database operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Unless a variant says otherwise, it changed nothing.
///
/// A `place` says where in the caller's input the fault is: `episode "e1", step 3, observation`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields hold")]
pub enum Error {
    /// The operating system refused or failed.
    #[error("cannot {action} {}", path.display())]
    #[non_exhaustive]
    Io { action: &'static str, path: PathBuf, source: io::Error },

    /// There is no file to open.
    #[error("there is no database at {}", path.display())]
    #[non_exhaustive]
    NotFound { path: PathBuf },

    /// A new file was asked for where one already is.
    #[error("{} already exists", path.display())]
    #[non_exhaustive]
    AlreadyExists { path: PathBuf },

    /// The bytes are something else.
    #[error("not an episodb file: {reason}")]
    #[non_exhaustive]
    NotADatabase { reason: String },

    /// A later release wrote the file, and this one would misread or spoil it.
    #[error("the file is in a newer format: upgrade episodb to {action} it (it uses {feature})")]
    #[non_exhaustive]
    NewerFormat { action: &'static str, feature: String },

    /// The file's bytes are not those that were written.
    #[error("the file is corrupt at byte {offset}: {problem}")]
    #[non_exhaustive]
    Corrupt { offset: u64, problem: String },

    /// The database was opened for reading.
    #[error("the database is open read-only")]
    ReadOnly,

    /// The file is a [reduced copy](crate::Snapshot::copy_reduced_to), which can only be read.
    #[error("the file is a read-only copy with approximate vectors; use the database that it was made from")]
    Reduced,

    /// Another transaction, in this process or another, held the write lock for the whole timeout.
    #[error("the database is busy: another writer still held it after {timeout:?}")]
    #[non_exhaustive]
    Busy { timeout: Duration },

    /// The disk failed while a commit was being published. The commit is either whole or absent.
    #[error(
        "the disk failed during a commit, which may or may not have been kept; reopen the database to see"
    )]
    #[non_exhaustive]
    CommitUncertain { source: Box<Error> },

    /// An earlier sync failed, so this handle cannot tell what is on the disk and writes no more.
    #[error("an earlier sync failed; reopen the database to write to it again")]
    Poisoned,

    /// A write failed earlier in this transaction, which can now only be dropped.
    #[error("a write failed earlier in this transaction; drop it and begin another")]
    TransactionFailed,

    /// The id is taken.
    #[error("duplicate id: episode {id:?} already exists")]
    #[non_exhaustive]
    DuplicateId { id: String },

    /// No episode has the id.
    #[error("there is no episode {id:?}")]
    #[non_exhaustive]
    NoSuchEpisode { id: String },

    /// Steps cannot be added to a finished episode.
    #[error("episode {id:?} is finished and takes no more steps")]
    #[non_exhaustive]
    Finished { id: String },

    /// A vector's length is not the file's.
    #[error("{place}: wrong dimension: the vector has {found} numbers, the database's have {expected}")]
    #[non_exhaustive]
    Dimension { place: String, expected: usize, found: usize },

    /// A vector has no direction.
    #[error("{place}: the vector is empty or all zero, so it has no direction")]
    #[non_exhaustive]
    ZeroVector { place: String },

    /// A number, in a vector or elsewhere, is NaN or infinite.
    #[error("{place}: not a finite number")]
    #[non_exhaustive]
    NonFinite { place: String },

    /// The input is past one of the [`limits`](crate::limits).
    #[error("{place}: {found} {unit} is over the limit of {limit}")]
    #[non_exhaustive]
    OverLimit { place: String, unit: &'static str, found: usize, limit: usize },

    /// The input makes no sense.
    #[error("{place}: {problem}")]
    #[non_exhaustive]
    Invalid { place: String, problem: String },

    /// The file's vectors came from elsewhere, and comparing the two would give nonsense.
    #[error("wrong embedder: the database uses {file}, not {given}")]
    #[non_exhaustive]
    EmbedderMismatch { file: String, given: String },

    /// A text has to be embedded, and the handle has no embedder.
    #[error("text cannot be embedded without a model: the database uses {file}")]
    #[non_exhaustive]
    EmbedderRequired { file: String },

    /// The embedder failed.
    #[error("the embedder failed")]
    #[non_exhaustive]
    Embedding { source: Box<dyn std::error::Error + Send + Sync> },
}

impl Error {
    #[cold]
    pub(crate) fn corrupt(offset: u64, problem: impl Into<String>) -> Self {
        Self::Corrupt { offset, problem: problem.into() }
    }

    #[cold]
    pub(crate) fn invalid(place: impl ToString, problem: &'static str) -> Self {
        Self::Invalid { place: place.to_string(), problem: problem.into() }
    }
}
